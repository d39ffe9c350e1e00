"""The trial command."""

from pathlib import Path
from typing import TYPE_CHECKING

from banditctl.cli.dry_run import needs, show_lines
from banditctl.cli.options import Config, DryRun, Memory, Out, Runs, Scheduler, Seed, Workers, results_folder
from banditctl.cli.terminal import printable, progress_bar, say, show

if TYPE_CHECKING:
    from banditctl.planning.run import PlanResult


def trial(
    config: Config,
    out: Out = None,
    runs: Runs = None,
    seed: Seed = None,
    workers: Workers = None,
    memory: Memory = None,
    scheduler: Scheduler = None,
    dry_run: DryRun = False,
) -> None:
    """Design a trial, or plan an A/B test.

    Finds each design's benefit, power and errors by simulation.
    """
    from banditctl import api
    from banditctl.report import best_design, trial_tables
    from banditctl.trial.results import TrialResult

    if dry_run:
        _dry_run(config, runs, seed, workers, memory)
        return
    folder = results_folder(config, out)
    with progress_bar() as progress:
        result = api.design_trial(
            config,
            folder,
            runs=runs,
            seed=seed,
            workers=workers,
            memory=memory,
            scheduler=scheduler,
            progress=progress,
        )
    if not isinstance(result, TrialResult):
        _show_plan(result, folder)
        return
    for scenario in trial_tables.scenarios(result):
        show(scenario.comparison("type1_error", "drift_error"))
        if len(scenario.names) > 2:
            show(scenario.arms())
        if result.trial.protocol.looks:
            show(scenario.endings())
    print(result.trial.direction, end="\n\n")
    for statement in best_design.statements(result):
        print(printable(statement), end="\n\n")
    if result.searches:
        show(trial_tables.search_table(result))
    say(f"Wrote {folder / 'trial.csv'} and {folder / 'report.html'}.")


def _dry_run(
    config: Path, runs: str | None, seed: str | None, workers: int | None, memory: str | None
) -> None:
    from banditctl.config.load import load_trial_or_plan
    from banditctl.config.trial import Trial
    from banditctl.execution.runner import Runner
    from banditctl.trial.run import plan_trial

    loaded = load_trial_or_plan(config, runs=runs, seed=seed)
    if not isinstance(loaded, Trial):
        show_lines(
            {"plan": f"a valid A/B test, to be played {loaded.test.runs:,} times. It needs no tables or disk"}
        )
        return
    with Runner(workers, memory) as runner:
        plan, trials = plan_trial(loaded, runner)
    lines = {
        "designs": "; ".join(dict.fromkeys(cell.algorithm.label for cell in loaded.cells)),
        "cells": f"{len(loaded.cells):,}",
        "trials": f"{trials:,}, with calibration and checks",
        **needs(plan, runner.resources),
    }
    if loaded.power or loaded.protocol.tuned:
        lines["time"] += ", and several times that to search"
    show_lines(lines)


def _show_plan(result: PlanResult, folder: Path) -> None:
    from banditctl.report import plan_files

    for table in plan_files.tables(result):
        show(table)
    print(plan_files.LEGEND)
    say(f"Wrote {folder / 'plan.csv'}, by_day.csv and plan.png.")
