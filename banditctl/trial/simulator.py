"""Simulated trials, and the rules that they are judged by.

Three separate families of games are played: one calibrates the rules, one checks their type I error, and one
measures everything else.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from banditctl.config.trial import Trial
from banditctl.execution.jobs import Job
from banditctl.execution.runner import Runner
from banditctl.simulation.cell import Cell
from banditctl.trial import nulls, stored_rules
from banditctl.trial.boundary import Boundary, NullTrials, calibrate
from banditctl.trial.characteristics import Trials
from banditctl.trial.comparison import BANDS
from banditctl.trial.monitor import Monitoring, Statistics, tested_looks
from banditctl.trial.rules import NEVER, Rules

CALIBRATION, CHECK = "calibration", "check"

_CALIBRATING_ERRORS = 20_000  # the false claims to expect in a family of nulls
_CALIBRATING_RUNS = 100_000, 1_000_000  # the least and the most
_MOST_STATISTICS = 20_000_000  # that one family keeps
_CHECKING_ERRORS = 100
_TUNING_RUNS, _TUNING_STEPS = 100_000, 8
_COPIES, _CALIBRATING_COPIES = 4, 2  # of what was kept of each trial, while it is summed up


def designs_of(cells: Iterable[Cell]) -> list[Cell]:
    return list(dict.fromkeys(cell.design for cell in cells))


def held_bytes(jobs: Mapping[Job, range]) -> int:
    """The memory that summing up takes. Cells are summed one by one, but a design's nulls all together."""
    held: Counter[Cell | Job] = Counter()
    for job, runs in jobs.items():
        key, copies = (
            (job.cell.design, _CALIBRATING_COPIES) if isinstance(job.watch, Statistics) else (job, _COPIES)
        )
        held[key] += copies * len(runs) * job.kept_bytes_per_game
    return max(held.values(), default=0)


class Simulator:
    """With `patients`, every trial is cut short there."""

    def __init__(self, trial: Trial, runner: Runner, patients: int | None = None) -> None:
        self.trial, self.runner, self.protocol, self.patients = trial, runner, trial.protocol, patients
        least_runs = math.ceil(_CHECKING_ERRORS / self.protocol.alpha) if self.protocol.controls_size else 0
        self.checking_runs = max(trial.runs, least_runs)
        self._rules: dict[Cell, Rules] = {}
        self._latest: tuple[Cell, Boundary] | None = None

    def rules(self, design: Cell) -> Rules:
        """As calibrated so far."""
        plain = Rules(self.protocol, design.problem.priors, self.patients or design.horizon)
        return self._rules.get(design, plain)

    def job(self, cell: Cell, family: str = "") -> Job:
        seed = (self.trial.seed, family) if family else self.trial.seed
        return Job(cell, seed, Monitoring(self.rules(cell.design)))

    def _play(self, jobs: Mapping[Job, range]) -> Iterator[tuple[Job, dict[str, np.ndarray]]]:
        self.runner.plan({}, held=held_bytes(jobs))
        return ((job, tally.per_game) for job, tally in self.runner.play(jobs))

    def kept(
        self, cells: Sequence[Cell], runs: int, family: str = ""
    ) -> Iterator[tuple[Cell, dict[str, np.ndarray]]]:
        """What `Monitoring` keeps of so many trials of each cell, under its calibrated rules."""
        self.calibrate(designs_of(cells))
        return (
            (job.cell, kept)
            for job, kept in self._play({self.job(cell, family): range(runs) for cell in cells})
        )

    def trials(self, cells: Sequence[Cell], runs: int, family: str = "") -> Iterator[tuple[Cell, Trials]]:
        return (
            (cell, Trials(cell, self.rules(cell.design), kept))
            for cell, kept in self.kept(cells, runs, family)
        )

    def calibration_jobs(self, design: Cell) -> dict[Job, range]:
        """For a posterior threshold, these are the first of a few rounds."""
        if self.protocol.tuned:
            rates = self.trial.null_rates or nulls.first_arms_rates(self.trial, design)
            drifts = dict.fromkeys([None, self.protocol.drift])
            cells = [
                nulls.at(design, [rate] * design.problem.arms, drift) for rate in rates for drift in drifts
            ]
            return {self.job(cell, CALIBRATION): range(max(self.trial.runs, _TUNING_RUNS)) for cell in cells}
        if not self.protocol.controls_size:
            return {}
        jobs = self._null_jobs(design, ())
        if self._shares_out_patients(design):  # until it is found, any boundary gives the cost
            jobs |= self._null_jobs(design, self.rules(design).boundary or ((NEVER,) * BANDS,))
        return jobs

    def _shares_out_patients(self, design: Cell) -> bool:
        """A dropped arm's patients go to the others. With a rare outcome, that can treble their errors."""
        return self.protocol.drops_arms and design.problem.arms > 2 and bool(self.rules(design).looks)

    def _null_jobs(self, design: Cell, boundary: tuple[tuple[float, ...], ...]) -> dict[Job, range]:
        """With a boundary, these trials drop arms."""
        rules = replace(self.rules(design), boundary=boundary)
        statistics = len(tested_looks(self.protocol, rules.patients)) * (design.problem.arms - 1)
        runs = np.clip(
            min(_CALIBRATING_ERRORS / self.protocol.alpha, _MOST_STATISTICS / statistics), *_CALIBRATING_RUNS
        )
        cycle = nulls.COMMON_RATES.size
        return {
            Job(cell, (self.trial.seed, CALIBRATION), Statistics(rules, arms)): range(
                math.ceil(runs * share / cycle) * cycle
            )
            for cell, arms, share in nulls.families(design, self.protocol, dropping=bool(boundary))
        }

    def calibrate(self, designs: Iterable[Cell]) -> None:
        for design in designs:
            if design in self._rules or not self.protocol.controls_size:
                continue
            identity = stored_rules.identity(self.calibration_jobs(design))
            if stored := stored_rules.load(design, identity, self.rules(design)):
                self._rules[design] = stored
                continue
            if self.protocol.tuned:
                self._tune(design)
            else:
                self.boundary(design)
            stored_rules.save(design, identity, self.rules(design))

    def boundary(self, design: Cell) -> Boundary:
        """Calibrate a design's z test, for trials that keep every arm and for those that drop some."""
        if self._latest and self._latest[0] == design:
            return self._latest[1]
        families = self._families(self._null_jobs(design, ()))
        boundary = self._set_boundary(design, families)
        if self._shares_out_patients(design):
            families += self._families(self._null_jobs(design, self.rules(design).boundary))
            boundary = self._set_boundary(design, families)
        self._latest = design, boundary
        return boundary

    def _families(self, jobs: Mapping[Job, range]) -> list[NullTrials]:
        played = dict(self._play(jobs))
        size = np.abs if self.protocol.is_two_sided else np.asarray
        return [NullTrials(size(played[job].pop("z")), played[job]["bands"]) for job in jobs]

    def _set_boundary(self, design: Cell, families: Sequence[NullTrials]) -> Boundary:
        rules = self.rules(design)
        looks = tested_looks(self.protocol, rules.patients)
        shares = [*(rules.looks[look] / design.horizon for look in looks[:-1]), 1.0]
        boundary = calibrate(families, self.protocol, shares)
        thresholds = [*[(NEVER,) * BANDS] * looks.start, *map(tuple, boundary.thresholds.tolist())]
        self._rules[design] = replace(rules, boundary=tuple(thresholds), covariance=boundary.covariance)
        return boundary

    def _tune(self, design: Cell) -> None:
        """Find the laxest posterior threshold that holds the size, which grows about as its tail does."""
        alpha, rules = self.protocol.alpha, self.rules(design)
        safe, unsafe, tail = 0.0, 0.5, 1 - (self.protocol.superiority or 0)

        def set_tail(tail: float) -> None:
            values = {"superiority": 1 - tail, "inferiority": tail}
            tuned = {name: round(values[name], 9) for name in self.protocol.tuned}
            self._rules[design] = replace(rules, protocol=replace(self.protocol, **tuned))  # type: ignore[arg-type]

        for _ in range(_TUNING_STEPS):
            set_tail(tail)
            played = self._play(self.calibration_jobs(design))
            size, error = max(Trials(job.cell, self._rules[design], kept).error() for job, kept in played)
            safe, unsafe = (tail, unsafe) if size <= alpha else (safe, tail)
            if alpha - error <= size <= alpha:
                break
            tail *= ((alpha - error / 2) / max(size, alpha / 10)) ** 1.15
            tail = tail if safe < tail < unsafe else (safe + unsafe) / 2
        set_tail(safe)
        score = -NormalDist().inv_cdf(min(max(safe, 1e-12), 0.3))  # a tail's share changes by z² times z's
        self._rules[design] = replace(
            self._rules[design], covariance=np.full((BANDS, BANDS), (error / alpha / score**2) ** 2)
        )
