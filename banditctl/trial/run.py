"""From a trial's config to its operating characteristics.

Three separate families of games are played: one calibrates the threshold, one checks its type I error,
and one measures everything else.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from banditctl.config.load import Trial
from banditctl.errors import InputError
from banditctl.model.problem import Problem
from banditctl.policies.cell import Cell
from banditctl.sweep.jobs import Job
from banditctl.sweep.results import Row
from banditctl.sweep.runner import Runner
from banditctl.system.limits import size_text
from banditctl.trial import analysis
from banditctl.trial.analysis import Estimate

DEFAULT_ALPHA = 0.05
_DEFAULT_NULL_RATES = [round(0.05 + 0.1 * step, 2) for step in range(10)]
_EXPECTED_REJECTIONS = 100  # calibration plays at least enough games for this many


@dataclass(frozen=True)
class TrialRow:
    """One line of trial.csv."""

    algorithm: str
    rates: str
    prior: str
    delay: int | str
    horizon: int
    runs: int
    critical_value: float
    estimates: dict[str, Estimate]


@dataclass(frozen=True)
class NullCheck:
    """The family-wise error at one set of null rates, on games that calibration never saw."""

    row: Row
    error: Estimate


@dataclass(frozen=True)
class TrialResult:
    trial: Trial = field(repr=False)
    rows: list[TrialRow]
    null_checks: list[NullCheck]
    searches: list[TrialRow]  # at the fewest patients that reach the target power, or else at the most


def _design(cell: Cell) -> Cell:
    """A threshold belongs to a design, and cannot depend on the true rates."""
    return replace(cell, problem=Problem(cell.problem.priors))


def _at(design: Cell, rates: Sequence[float]) -> Cell:
    return replace(design, problem=replace(design.problem, rates=tuple(rates)))


def _nulls(trial: Trial, design: Cell, midpoints: bool) -> list[Cell]:
    """All arms equal, at each null rate; and each scenario with only one arm left different."""
    arms = design.problem.arms
    scenarios = [
        cell.problem.rates for cell in trial.cells if cell.problem.rates and cell.problem.arms == arms
    ]
    common = sorted({*(trial.test.null_rates or _DEFAULT_NULL_RATES), *(rates[0] for rates in scenarios)})
    if midpoints:
        common = sorted({*common, *(round((low + high) / 2, 9) for low, high in itertools.pairwise(common))})
    found = [(rate,) * arms for rate in common] + [rates for rates in scenarios if rates[0] in rates[1:]]
    for rates in scenarios if arms > 2 else ():
        found += [(*[rates[0]] * (arms - 1), extreme) for extreme in (min(rates), max(rates))]
    return [_at(design, rates) for rates in dict.fromkeys(found)]


class _Simulator:
    def __init__(self, trial: Trial, runner: Runner) -> None:
        self.trial, self.runner = trial, runner
        self.alpha = trial.test.alpha or DEFAULT_ALPHA
        self.null_runs = (
            trial.runs
            if trial.test.critical
            else max(trial.runs, math.ceil(_EXPECTED_REJECTIONS / self.alpha))
        )
        self.thresholds: dict[Cell, float] = {}

    def _play(
        self, cells: Sequence[Cell], seed: object, runs: int
    ) -> Iterator[tuple[Cell, dict[str, np.ndarray]]]:
        jobs = {Job(cell, seed, follow_up=True): range(runs) for cell in cells}
        needed = 8 * runs * max((job.kept_bytes_per_game for job in jobs), default=0)
        if needed > (memory := self.runner.resources.memory):
            fits = runs * memory // needed
            raise InputError(f"{runs:,} runs need {size_text(needed)} of memory. About {fits:,} would fit")
        return ((job.cell, tally.per_game) for job, tally in self.runner.play(jobs))

    def _null_statistics(self, designs: Sequence[Cell], family: str) -> Iterator[tuple[Cell, np.ndarray]]:
        nulls = [
            null for design in designs for null in _nulls(self.trial, design, midpoints=family == "check")
        ]
        for cell, games in self._play(nulls, (self.trial.seed, family), self.null_runs):
            yield cell, analysis.largest(analysis.wald(games["counts"]), analysis.null_arms(cell.problem))

    def _calibrate(self, cells: Sequence[Cell]) -> None:
        designs = [design for design in dict.fromkeys(map(_design, cells)) if design not in self.thresholds]
        self.thresholds |= dict.fromkeys(designs, self.trial.test.critical or 0.0)
        for cell, statistics in (
            () if self.trial.test.critical else self._null_statistics(designs, "calibration")
        ):
            design = _design(cell)
            self.thresholds[design] = max(
                self.thresholds[design], analysis.critical_value(statistics, self.alpha)
            )

    def measure(self, cells: Sequence[Cell]) -> dict[Cell, dict[str, Estimate]]:
        self._calibrate(cells)
        return {
            cell: analysis.characteristics(
                cell.problem, games["counts"], games["successes"], self.thresholds[_design(cell)]
            )
            for cell, games in self._play(cells, self.trial.seed, self.trial.runs)
        }

    def check(self, cells: Sequence[Cell]) -> dict[Cell, Estimate]:
        """The type I error at each null of these cells' designs."""
        return {
            cell: analysis.mean_of(statistics > self.thresholds[_design(cell)])
            for cell, statistics in self._null_statistics(list(dict.fromkeys(map(_design, cells))), "check")
        }

    def search(self, target: float, measured: Mapping[Cell, dict[str, Estimate]]) -> list[Cell]:
        """Bisect on the horizon, for all designs and scenarios at once."""
        longest = max(cell.horizon for cell in self.trial.cells)
        cells = [
            cell
            for cell in self.trial.cells
            if cell.horizon == longest and not analysis.null_arms(cell.problem).all()
        ]
        bounds = {cell: [1, longest] for cell in cells if measured[cell]["power"].value >= target}
        while probes := {
            cell: replace(cell, horizon=(low + high) // 2)
            for cell, (low, high) in bounds.items()
            if high - low > 1
        }:
            results = self.measure(list(probes.values()))
            for cell, probe in probes.items():
                bounds[cell][results[probe]["power"].value >= target] = probe.horizon
        return [replace(cell, horizon=bounds[cell][1]) if cell in bounds else cell for cell in cells]


def run_trial(trial: Trial, runner: Runner) -> TrialResult:
    simulator = _Simulator(trial, runner)
    measured = simulator.measure(trial.cells)
    found = simulator.search(trial.power, measured) if trial.power else []
    measured |= simulator.measure(found)
    errors = simulator.check([*trial.cells, *found])
    worst: dict[Cell, Estimate] = defaultdict(lambda: Estimate(0.0, 0.0))
    for null, error in errors.items():
        worst[_design(null)] = max(worst[_design(null)], error)

    def row(cell: Cell) -> TrialRow:
        labels, design = Row.of(cell), _design(cell)
        estimates = measured[cell] | {"type1_error": worst[design]}
        threshold = simulator.thresholds[design]
        return TrialRow(
            labels.algorithm,
            labels.rates,
            labels.prior,
            labels.delay,
            cell.horizon,
            trial.runs,
            threshold,
            estimates,
        )

    designs = {(design, design.algorithm.label): design for design in map(_design, trial.cells)}.values()
    checks = [
        NullCheck(Row.of(null), errors[null])
        for design in designs
        for null in _nulls(trial, design, midpoints=True)
    ]
    return TrialResult(trial, [row(cell) for cell in trial.cells], checks, [row(cell) for cell in found])
