"""From a trial's config to its operating characteristics.

Three separate families of games are played: one calibrates the threshold, one checks its type I error,
and one measures everything else.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from banditctl.config.trial import Trial
from banditctl.errors import InputError
from banditctl.model.problem import Problem
from banditctl.policies.cell import Cell
from banditctl.sweep.jobs import Job
from banditctl.sweep.results import Row
from banditctl.sweep.runner import Runner
from banditctl.system.limits import size_text
from banditctl.trial import analysis
from banditctl.trial.analysis import Estimate

Rates = tuple[float, ...]

DEFAULT_ALPHA = 0.05
_DEFAULT_NULL_RATES = [round(0.05 + 0.1 * step, 2) for step in range(10)]
_REFINEMENTS = 4  # each halves the spacing of the null rates around the worst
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


def _scenarios(trial: Trial, design: Cell) -> list[Rates]:
    cells = (cell for cell in trial.cells if cell.problem.arms == design.problem.arms)
    return [cell.problem.rates for cell in cells if cell.problem.rates]


def _common_rates(trial: Trial, design: Cell) -> list[float]:
    controls = (rates[0] for rates in _scenarios(trial, design))
    return sorted({*(trial.test.null_rates or _DEFAULT_NULL_RATES), *controls})


def _midpoints(rates: Sequence[float]) -> list[float]:
    return [round((low + high) / 2, 9) for low, high in itertools.pairwise(rates)]


def _all_at(design: Cell, rate: float) -> Cell:
    return _at(design, [rate] * design.problem.arms)


def _nulls(trial: Trial, design: Cell, common: Iterable[float]) -> list[Cell]:
    """All arms at each common rate, and the scenarios in which only some arms equal the control."""
    arms, scenarios = design.problem.arms, _scenarios(trial, design)
    partial = [rates for rates in scenarios if rates[0] in rates[1:]]
    for rates in scenarios if arms > 2 else ():
        partial += [(*[rates[0]] * (arms - 1), extreme) for extreme in (min(rates), max(rates))]
    nulls = [*(_all_at(design, rate) for rate in sorted(common)), *(_at(design, rates) for rates in partial)]
    return list(dict.fromkeys(nulls))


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
        self.worst_rates: dict[Cell, list[float]] = {}

    def _play(
        self, cells: Sequence[Cell], seed: object, runs: int
    ) -> Iterator[tuple[Cell, dict[str, np.ndarray]]]:
        jobs = {Job(cell, seed, follow_up=True): range(runs) for cell in cells}
        needed = 8 * runs * max((job.kept_bytes_per_game for job in jobs), default=0)
        if needed > (memory := self.runner.resources.memory):
            fits = runs * memory // needed
            raise InputError(f"{runs:,} runs need {size_text(needed)} of memory. About {fits:,} would fit")
        return ((job.cell, tally.per_game) for job, tally in self.runner.play(jobs))

    def _null_statistics(self, nulls: Sequence[Cell], family: str) -> Iterator[tuple[Cell, np.ndarray]]:
        for cell, games in self._play(nulls, (self.trial.seed, family), self.null_runs):
            yield cell, analysis.largest(analysis.wald(games["counts"]), analysis.null_arms(cell.problem))

    def _calibrate(self, cells: Sequence[Cell]) -> None:
        """The error can peak sharply between two rates, so the grid closes in on the worst one."""
        designs = [design for design in dict.fromkeys(map(_design, cells)) if design not in self.thresholds]
        self.thresholds |= dict.fromkeys(designs, self.trial.test.critical or 0.0)
        grids = {design: _common_rates(self.trial, design) for design in designs}
        needed: dict[Cell, float] = {}  # the threshold that each null needs
        for _ in range(0 if self.trial.test.critical else 1 + _REFINEMENTS):
            nulls = [null for design, grid in grids.items() for null in _nulls(self.trial, design, grid)]
            for null, statistics in self._null_statistics(
                [n for n in nulls if n not in needed], "calibration"
            ):
                needed[null] = analysis.critical_value(statistics, self.alpha)
                self.thresholds[_design(null)] = max(self.thresholds[_design(null)], needed[null])
            for design, grid in grids.items():
                worst = int(np.argmax([needed[_all_at(design, rate)] for rate in grid]))
                self.worst_rates[design] = [grid[worst]]
                grids[design] = sorted({*grid, *_midpoints(grid[max(worst - 1, 0) : worst + 2])})

    def checked_nulls(self, design: Cell) -> list[Cell]:
        grid = _common_rates(self.trial, design)
        return _nulls(self.trial, design, {*grid, *_midpoints(grid), *self.worst_rates.get(design, [])})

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
        nulls = [null for design in dict.fromkeys(map(_design, cells)) for null in self.checked_nulls(design)]
        return {
            null: analysis.mean_of(statistics > self.thresholds[_design(null)])
            for null, statistics in self._null_statistics(nulls, "check")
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
        for null in simulator.checked_nulls(design)
    ]
    return TrialResult(trial, [row(cell) for cell in trial.cells], checks, [row(cell) for cell in found])
