"""The Python API. The commands are thin wrappers of these functions."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from banditctl.config.arguments import LiveConfig, StateConfig, figure_changes
from banditctl.config.document import Document
from banditctl.config.load import Source, load_requests, load_sweep, load_trial_or_plan
from banditctl.config.plan import Plan
from banditctl.config.schema import validate
from banditctl.errors import InputError
from banditctl.execution.runner import Progress, Runner, build_tables
from banditctl.execution.table_choice import choose_tables
from banditctl.policies.formula import Score
from banditctl.report import sweep_files, trial_files
from banditctl.report.folder import OutputFolder
from banditctl.simulation import exact
from banditctl.sweep.results import SweepResult
from banditctl.sweep.run import run_sweep
from banditctl.system import limits
from banditctl.tables import optimal, whittle
from banditctl.tables.table import Table
from banditctl.trial.results import TrialResult
from banditctl.trial.run import run_trial

if TYPE_CHECKING:
    from banditctl.live.advice import Recommendation
    from banditctl.logs.counts import LogCounts
    from banditctl.planning.run import PlanResult

Location = str | os.PathLike[str]
Whole = int | str  # such as 1000 or "1e6"
Shapes = str | Sequence[float]  # "Beta(3,7)" or (3, 7)


class Machine(TypedDict, total=False):
    """Where and how games are played. None of this changes a result."""

    workers: int | None
    memory: str | float | None  # such as "12GB", or in bytes
    scheduler: str | None  # the address of a Dask scheduler
    progress: Progress | None


def _checked(out: Location | None, names: Sequence[str]) -> OutputFolder | None:
    if out is None:
        return None
    folder = OutputFolder(Path(out))
    folder.check(names)
    return folder


def run(
    config: Source,
    out: Location | None = None,
    *,
    runs: Whole | None = None,
    seed: Whole | None = None,
    **machine: Unpack[Machine],
) -> SweepResult:
    """Run a sweep, from a YAML file or a dict with the same keys. With `out`, also write its files."""
    started, sweep = time.perf_counter(), load_sweep(config, runs=runs, seed=seed)
    with Runner(**machine) as runner:
        folder = _checked(out, sweep_files.NAMES)
        result = run_sweep(sweep, runner)
    if folder:
        sweep_files.write_sweep(result, folder, time.perf_counter() - started, runner.workers)
    return result


def design_trial(
    config: Source,
    out: Location | None = None,
    *,
    runs: Whole | None = None,
    seed: Whole | None = None,
    **machine: Unpack[Machine],
) -> "TrialResult | PlanResult":
    """The operating characteristics of a trial's designs. With `out`, also write its CSVs and report.

    A config with `visitors` plans a live test instead.
    """
    started, trial = time.perf_counter(), load_trial_or_plan(config, runs=runs, seed=seed)
    if isinstance(trial, Plan):
        return _plan(trial, out, machine)
    with Runner(**machine) as runner:
        folder = _checked(out, trial_files.NAMES)
        result = run_trial(trial, runner)
    if folder:
        from banditctl.report.trial_report import write_trial  # it imports matplotlib, which is slow

        write_trial(result, folder, time.perf_counter() - started)
    return result


def _plan(plan: Plan, out: Location | None, machine: Machine) -> "PlanResult":
    from banditctl.planning.run import run_plan  # it imports SciPy, which is slow
    from banditctl.report import plan_files

    started = time.perf_counter()
    with Runner(**machine) as runner:
        folder = _checked(out, plan_files.NAMES)
        result = run_plan(plan, runner)
    if folder:
        plan_files.write_plan(result, folder, time.perf_counter() - started)
    return result


def precompute(
    configs: Source | Sequence[Source], *, workers: int | None = None, memory: str | float | None = None
) -> tuple[Sequence[Table], Sequence[Table]]:
    """Build the tables that the configs need. Returns those stored, and those that sweeps will stream."""
    configs = [configs] if isinstance(configs, str | os.PathLike | Mapping) else configs
    requests = [request for config in configs for request in load_requests(config)]
    needed = [
        table
        for request in requests
        for table in (exact.tables_used(request.cell) if request.exact else request.cell.tables)
    ]
    with Runner(workers, memory) as runner:
        stored, streamed = choose_tables(needed, runner.resources.memory)
        build_tables(stored, runner.resources.workers, for_later=True)
    return stored, streamed


def plot(
    folder: Location,
    *,
    size: Sequence[float] | None = None,
    font_size: float | None = None,
    kind: str | None = None,
) -> list[Path]:
    """Draw a results folder, and return the files written. `size` is in inches, and `font_size` in points."""
    from banditctl.report.plot import plot_folder  # it imports matplotlib, which is slow

    return plot_folder(Path(folder), **figure_changes(size, font_size, kind)).files


def _arguments(schema: Any, **arguments: Any) -> Any:
    return validate(Document.of("", arguments), schema)


def recommend(
    algorithm: str | Score | Mapping[str, Any],
    successes: "Sequence[int] | LogCounts",
    failures: Sequence[int] | None = None,
    pending: Sequence[int] | None = None,
    *,
    names: Sequence[str] | None = None,
    prior: Shapes | Sequence[Shapes] | None = None,
    horizon: Whole | None = None,
    batch: Whole = 1,
    traffic: Whole | None = None,
    floor: float | str = 0.0,
    seed: Whole | None = None,
    figure: Location | None = None,
) -> "Recommendation":
    """An experiment's next arms, weights and verdict. `algorithm` is as in a config.

    Give plain counts, or the whole result of `read_counts`, which keeps the dates.
    """
    from banditctl.live.advice import advise  # it imports SciPy, which is slow
    from banditctl.live.experiment import Experiment

    log: Any = successes if hasattr(successes, "cohorts") else None
    if log:
        if not (failures is pending is names is None):
            raise InputError("a log holds its own counts and names, so give it alone")
        successes, failures, pending, names = log.successes, log.failures, log.pending, log.names
    elif failures is None:
        raise InputError("give each arm's successes and failures, or the result of read_counts")
    arms = {"successes": successes, "failures": failures, "pending": pending, "names": names, "prior": prior}
    request = {"algorithm": algorithm, "horizon": horizon, "batch": batch, "floor": floor, "seed": seed}
    config = _arguments(LiveConfig, **arms, **request, traffic=traffic)
    experiment = Experiment.of(config, log)
    advice = advise(config, experiment)
    if figure is not None:
        from banditctl.report.live_figures import write_advice_figure  # it imports matplotlib, which is slow

        write_advice_figure(advice, experiment.cohorts, Path(figure))
    return advice


def read_counts(log: Location | Any, **options: Any) -> "LogCounts":
    """Each arm's successes, failures and pending pulls in a file or data frame. See `logs.options`."""
    from banditctl.logs import counts  # it imports Polars, which is slow

    return counts.read_counts(log, **options)


def whittle_index(
    successes: int, failures: int, pulls_left: int, *, prior: Shapes = (1, 1), gamma: float = 1.0
) -> float:
    """The Whittle index of one arm, in double precision."""
    state = _arguments(
        StateConfig,
        successes=[successes],
        failures=[failures],
        pulls_left=pulls_left,
        prior=prior,
        gamma=gamma,
    )
    return whittle.whittle_index(state.posteriors()[0], state.pulls_left, state.gamma)


def optimal_value(
    successes: Sequence[int],
    failures: Sequence[int],
    pulls_left: int,
    *,
    prior: Shapes | Sequence[Shapes] = (1, 1),
    gamma: float = 1.0,
) -> float:
    """The best expected reward still to come when outcomes are immediate, in double precision."""
    state = _arguments(
        StateConfig, successes=successes, failures=failures, pulls_left=pulls_left, prior=prior, gamma=gamma
    )
    if not 2 <= len(state.successes) <= optimal.MAX_ARMS or state.pulls_left > optimal.MAX_HORIZON:
        raise InputError(
            f"optimal_value takes 2 to {optimal.MAX_ARMS} arms, and at most {optimal.MAX_HORIZON} pulls"
        )
    table = optimal.OptimalTable(state.pulls_left, state.posteriors(), state.gamma)
    if 2 * table.build_memory > limits.memory_budget():
        raise InputError(f"This value needs {limits.size_text(2 * table.build_memory)} of memory")
    return table.value(threads=1 if table.entries < 1e8 else limits.cpus())
