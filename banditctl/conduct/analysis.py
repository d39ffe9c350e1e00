"""A real trial's analysis: the design's own test, and estimates that allow for the design."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from banditctl.conduct.course import Course, at_looks
from banditctl.conduct.design import RealTrial
from banditctl.conduct.intervals import Difference, difference_of
from banditctl.conduct.record import Record
from banditctl.errors import InputError
from banditctl.execution.runner import Runner
from banditctl.model.state import FAILURES, LOST, PULLS, SUCCESSES
from banditctl.trial import nulls
from banditctl.trial.comparison import rivals_of
from banditctl.trial.rules import Fate
from banditctl.trial.simulator import CALIBRATION, Simulator

_NULL_RUNS = 100_000  # for the p-value of a posterior chance


@dataclass(frozen=True)
class ArmResult:
    name: str
    against: str
    difference: float  # in the rate that the design states, so of the bad event if lower is better
    low: float  # with `high`, a 95% interval
    high: float
    p_value: float  # it allows for the other arms and for the looks
    status: str  # better, worse, dropped or equivalent; or else open


@dataclass(frozen=True)
class ArmCounts:
    name: str
    successes: int
    failures: int
    pending: int
    lost: int


@dataclass(frozen=True)
class Analysis:
    arms: tuple[ArmResult, ...]  # all but the control
    counts: tuple[ArmCounts, ...]
    finished: bool
    conclusion: str
    algorithm: str
    alpha: float | None
    better: str  # higher or lower
    good: str
    notes: tuple[str, ...]


def _counts(real: RealTrial) -> np.ndarray:
    log, counts = real.log, np.zeros((PULLS + 1, len(real.names)), np.int32)
    columns = np.array([log.successes, log.failures, log.lost, log.pending])[
        :, list(map(log.names.index, real.names))
    ]
    counts[[SUCCESSES, FAILURES, LOST]], counts[PULLS] = columns[:3], columns.sum(axis=0)
    return counts


def _p_values(simulator: Simulator, real: RealTrial, course: Course, counts: np.ndarray) -> list[float]:
    """The chance, with no true difference, that some arm at some look would have as much evidence."""
    protocol, design = simulator.protocol, real.design
    seen = np.nan_to_num(np.array([np.zeros(len(real.names)), *course.evidence]))
    evidence = (abs(seen) if protocol.is_two_sided else seen).max(axis=0)
    if protocol.critical:
        return [
            math.erfc(value * protocol.critical / math.sqrt(2)) / (1 if protocol.is_two_sided else 2)
            for value in evidence
        ]
    if protocol.superiority is None:
        boundary = simulator.boundary(design)
        # With coarse counts the test cannot use its whole level. What it refuses still stays above that.
        return [
            max(boundary.p_value(value), np.nextafter(protocol.alpha, 1) * (value <= 1)) for value in evidence
        ]
    pooled = round(float(counts[SUCCESSES].sum() / counts[[SUCCESSES, FAILURES]].sum()), 2)
    rates = (
        (real.trial.null_rates or nulls.first_arms_rates(real.trial, design)) if protocol.tuned else [pooled]
    )
    cells = [
        nulls.at(design, [rate] * len(real.names), drift)
        for rate in rates
        for drift in {None, protocol.drift}
    ]
    highest = [
        np.nan_to_num(kept["evidence"][0]).max(axis=0)
        for _, kept in simulator.kept(cells, _NULL_RUNS, CALIBRATION)
    ]
    return [max((1 + (null >= value).sum()) / (1 + null.size) for null in highest) for value in evidence]


def _agreeing(found: Difference, fate: int) -> Difference:
    """With two arms and a two-sided test at 5%, that test itself says whether the interval holds 0."""
    estimate, low, high = found
    if fate == Fate.BETTER:
        return Difference(max(estimate, 0), max(low, 0), max(high, 0))
    if fate == Fate.WORSE:
        return Difference(min(estimate, 0), min(low, 0), min(high, 0))
    return Difference(estimate, min(low, 0), max(high, 0))


def _looks(real: RealTrial, record: Record | None) -> Sequence[np.ndarray]:
    if not real.trial.protocol.looks_before(real.design.horizon):
        return []
    recorded = record.entries[-1].situation.looks if record and record.entries else []
    return [*map(np.array, recorded), *at_looks(real, real.log.pulls())[len(recorded) :]]


def analyse(real: RealTrial, runner: Runner, is_final: bool, record: Record | None) -> Analysis:
    """`is_final` closes a trial that has not run its course, for reasons unrelated to its outcomes."""
    trial, design, names, counts, notes = (
        real.trial,
        real.design,
        real.names,
        _counts(real),
        list(real.log.notes),
    )
    protocol, enrolled, pending = trial.protocol, int(counts[PULLS].sum()), sum(real.log.pending)
    if enrolled > design.horizon:
        raise InputError(
            f"The log has {enrolled:,} patients, and the design at most {design.horizon:,}. Raise horizons"
        )
    if not counts[[SUCCESSES, FAILURES]].any():
        raise InputError("The log has no outcomes yet")

    simulator, looks = Simulator(trial, runner), _looks(real, record)
    simulator.calibrate([design] if looks else [])
    course = Course.followed(simulator.rules(design), looks)
    stopped_at = len(course.states) if course.is_over else 0
    finished = bool(stopped_at) or is_final or (enrolled == design.horizon and not pending)
    as_enrolled = (
        simulator if stopped_at or enrolled == design.horizon else Simulator(trial, runner, enrolled)
    )
    if not stopped_at and (finished or not (protocol.spending or (protocol.superiority and protocol.looks))):
        simulator = as_enrolled
        simulator.calibrate([design])
        course.rules = simulator.rules(design)
        course.judge(len(course.rules.looks), counts)

    p_values, rivals = (
        _p_values(simulator, real, course, counts),
        rivals_of(counts[..., None], protocol)[:, 0],
    )
    is_dual = protocol.controls_size and protocol.is_two_sided and protocol.alpha == 0.05 and len(names) == 2
    sign, arms = -1 if trial.lower_is_better else 1, []
    for arm in range(protocol.has_control, len(names)):
        found = difference_of(as_enrolled, design, counts, arm, rivals[arm])
        found = _agreeing(found, course.fates[arm, 0]) if is_dual and simulator is as_enrolled else found
        estimate, *ends = (round(sign * value, 4) + 0.0 for value in found)
        status = course.statuses[arm] if finished or course.fates[arm, 0] > Fate.WORSE else "open"
        arms.append(
            ArmResult(
                names[arm], names[rivals[arm]], estimate, min(ends), max(ends), float(p_values[arm]), status
            )
        )

    if stopped_at:
        conclusion = f"The trial stopped at look {stopped_at}: {course.decisions(names)}."
        settled = enrolled - pending
        notes += [f"The test is look {stopped_at}'s. The estimates use all {settled:,} settled patients."]
    elif finished:
        shown = "" if "better" in course.statuses else "No arm is shown better"
        conclusion = "; ".join(filter(None, [shown, course.decisions(names)])) + "."
    else:
        conclusion = (
            f"The trial is not over, so nothing is concluded: {enrolled:,} of {design.horizon:,} patients "
            f"are enrolled, and {pending:,} outcomes are pending. If it was closed for reasons unrelated "
            "to its outcomes, pass --final."
        )
    if protocol.critical:
        notes.append(
            "With a fixed Wald threshold, p-values are the textbook's, and do not allow for adaptation."
        )
    columns = (
        *counts[[SUCCESSES, FAILURES]].tolist(),
        (counts[PULLS] - counts[:PULLS].sum(axis=0)).tolist(),
        counts[LOST].tolist(),
    )
    return Analysis(
        arms=tuple(arms),
        counts=tuple(map(ArmCounts, names, *columns, strict=True)),
        finished=finished,
        conclusion=conclusion,
        algorithm=design.algorithm.label,
        alpha=protocol.alpha if protocol.controls_size else None,
        better="lower" if trial.lower_is_better else "higher",
        good=real.log.good,
        notes=tuple(notes),
    )
