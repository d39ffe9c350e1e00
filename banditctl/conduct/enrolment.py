"""The next patient's arm, by exactly the design that was simulated."""

import logging
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from banditctl import __version__
from banditctl.conduct.audit import Audit, audit, unpadded
from banditctl.conduct.course import Course, Patients, at_looks
from banditctl.conduct.design import RealTrial
from banditctl.conduct.record import Entry, Record, Situation
from banditctl.errors import InputError
from banditctl.live.allocation import Allocation, allocate
from banditctl.live.updates import at_update
from banditctl.logs.counts import Pull
from banditctl.model.best import chance_of_best
from banditctl.model.state import FAILURES, LOST, PULLS, SUCCESSES, State
from banditctl.system.cache import digest
from banditctl.trial.simulator import Simulator

log = logging.getLogger(__name__)

_SAME = 1e-6  # for probabilities that are computed again, perhaps on another machine


@dataclass(frozen=True)
class ArmStanding:
    name: str
    successes: int
    failures: int
    pending: int
    lost: int
    p_best: float
    weight: float  # the chance that the next patient gets it
    status: str  # open, better, worse, dropped or equivalent


@dataclass(frozen=True)
class Assignment:
    arm: str | None  # none once the trial has stopped, or is full
    batch: tuple[str, ...]
    arms: tuple[ArmStanding, ...]
    patient: str | None
    stop: str | None  # why nobody is to be enrolled
    winner: str | None
    looks: int  # that have been reached
    algorithm: str
    seed: int
    good: str
    notes: tuple[str, ...]


class Enrolment:
    def __init__(self, real: RealTrial, simulator: Simulator) -> None:
        self.real, self.simulator, self.design, self.names = real, simulator, real.design, real.names
        trial, algorithm = real.trial, self.design.algorithm
        rule = algorithm.label, algorithm.form, algorithm.parameters, algorithm.floors(len(self.names))
        safeguards = algorithm.burn_in, algorithm.burn_in_rounds, algorithm.block, algorithm.at_looks
        game = self.design.horizon, str(self.design.delay), self.design.problem.prior_label
        stopping = (
            ([item for item in vars(trial.protocol).items() if item[1]], trial.seed)
            if trial.protocol.looks
            else ()
        )
        self.digest = digest((rule, safeguards, game, stopping, sorted(self.names)))

    def _situation(self, pulls: Sequence[Pull], earlier: Sequence[Entry] = ()) -> Situation:
        """A look stands as it was first recorded, whatever has reached the log since."""
        patients, algorithm = Patients.of(pulls, self.names), self.design.algorithm
        looks = [counts.tolist() for counts in at_looks(self.real, pulls)]
        recorded = earlier[-1].situation.looks if earlier else []
        seen = at_update(pulls, self.names, algorithm.block, self.real.log.window)
        return Situation(
            counts=patients.all_counts(len(self.names)).tolist(),
            at_update=seen.tolist() if algorithm.block > 1 else None,
            order=patients.arms.tolist() if len(pulls) < algorithm.burn_in else [],
            looks=recorded + looks[len(recorded) :],
        )

    def _decide(self, situation: Situation, patients: int, seed: int) -> tuple[Course, Allocation | None]:
        if situation.looks:
            self.simulator.calibrate([self.design])
        course = Course.followed(self.simulator.rules(self.design), list(map(np.array, situation.looks)))
        counts = np.array(situation.counts)
        if course.is_over or (room := self.design.horizon - counts[PULLS].sum()) <= 0:
            return course, None
        if patients > room:
            raise InputError(f"The design has room for {room:,} more patients, not {patients:,}")
        seen = None if situation.at_update is None else np.array(situation.at_update)
        look = course.states[-1] if course.states else None
        in_play = None if look is None or look.in_play is None else look.in_play[:, 0]
        return course, allocate(self.design, counts, patients, seed, seen, in_play, situation.order, look)

    def _assignment(self, situation: Situation, patients: int, seed: int, patient: str | None) -> Assignment:
        course, allocation = self._decide(situation, patients, seed)
        counts, names, decisions = np.array(situation.counts), self.names, course.decisions(self.names)
        state = State(0, counts[..., None], np.zeros(1, np.uint64))
        figures = (
            *(counts[SUCCESSES], counts[FAILURES], state.pending[:, 0], counts[LOST]),
            chance_of_best(*state.posteriors(self.design.problem.priors))[:, 0],
            allocation.weights if allocation else np.zeros(len(names)),
        )
        columns = [column.tolist() for column in figures]
        batch, looks = tuple(names[arm] for arm in allocation.arms) if allocation else (), len(course.states)
        stop = (
            f"at look {looks}, {decisions}"
            if course.is_over
            else f"all {self.design.horizon:,} patients are enrolled"
        )
        return Assignment(
            arm=batch[0] if batch else None,
            batch=batch,
            arms=tuple(map(ArmStanding, names, *columns, course.statuses, strict=True)),
            patient=patient,
            stop=None if batch else stop,
            winner=names[course.statuses.index("better")] if "better" in course.statuses else None,
            looks=looks,
            algorithm=self.design.algorithm.label,
            seed=seed,
            good=self.real.log.good,
            notes=self.real.log.notes,
        )

    def advise(self, patients: int, seed: int | None) -> Assignment:
        """With no record."""
        return self._assignment(self._situation(self.real.log.pulls()), patients, _fresh(seed), None)

    def enrol(
        self, patient: str, record: Record, seed: int | None, log_checksum: str, corrected: Sequence[str]
    ) -> Assignment:
        pulls, news, notes = self._audit(record, corrected)
        if entry := next(
            (one for one in record.allocations if one.patient.casefold() == patient.casefold()), None
        ):
            again = self._assignment(entry.situation, 1, entry.seed, entry.patient)
            note = f"{entry.patient} was allocated at {entry.time}. The counts are as they were then."
            return replace(again, arm=entry.arm, batch=(str(entry.arm),), notes=(*again.notes, note))
        _check_is_new(patient, record, pulls)
        situation = self._situation(pulls, record.entries)
        assignment = self._assignment(situation, 1, _fresh(seed), patient)
        recorded = record.entries[-1].situation.looks if record.entries else []
        if assignment.arm is not None or assignment.looks > len(recorded):
            entry = Entry(
                patient=patient,
                time=datetime.now(UTC).isoformat(timespec="seconds"),
                arm=assignment.arm,
                probabilities={arm.name: arm.weight for arm in assignment.arms},
                seed=assignment.seed,
                version=__version__,
                design=self.digest,
                log_checksum=log_checksum,
                situation=situation,
                outcomes=news,
            )
            record.append(entry)
        return replace(assignment, notes=assignment.notes + notes)

    def _audit(self, record: Record, corrected: Sequence[str]) -> Audit:
        for number, entry in enumerate(record.allocations, 1):
            if entry.design != self.digest:
                raise InputError(
                    f"{record.path}, line {number}: {entry.patient} was allocated by another design"
                )
        return audit(self.real, record, corrected)

    def replay(self, record: Record, corrected: Sequence[str]) -> int:
        """Compute each allocation again, and compare it with the record and the log. Returns how many."""
        pulls, news, notes = self._audit(record, corrected)
        for note in notes:
            log.warning("%s", note)
        now = Patients.of(pulls, self.names).all_counts(len(self.names))
        reports = [patient for entry in record.entries for patient in entry.outcomes] + list(news)
        corrections = len(reports) - len(set(reports))
        for number, entry in enumerate(record.allocations, 1):
            where, then = f"{record.path}, line {number}: {entry.patient}", np.array(entry.situation.counts)
            if then.shape != now.shape or (then - now)[:PULLS].clip(0).sum() > corrections:
                raise InputError(f"{where} was allocated on outcomes that the log no longer holds")
            _, allocation = self._decide(entry.situation, 1, entry.seed)
            if not allocation or not np.allclose(
                allocation.weights, list(entry.probabilities.values()), 0, _SAME
            ):
                raise InputError(f"{where}'s probabilities are not those that the design gives")
            if self.names[allocation.arms[0]] != entry.arm:
                raise InputError(f"{where}'s seed does not give the arm {entry.arm}")
        return len(record.allocations)


def _check_is_new(patient: str, record: Record, pulls: Sequence[Pull]) -> None:
    plain = unpadded(patient)
    for entry in record.allocations:
        if unpadded(entry.patient) == plain:
            raise InputError(
                f"The record has {entry.patient}, who was given {entry.arm}. "
                f"If {patient} is someone else, choose an id that differs by more than leading zeros"
            )
    for pull in pulls:
        if pull.id and unpadded(pull.id) == plain:
            raise InputError(f"{pull.id} is already in the log, on line {pull.line}, with the arm {pull.arm}")


def _fresh(seed: int | None) -> int:
    """Unless one is given, nobody can know a seed before the patient is enrolled."""
    return secrets.randbits(48) if seed is None else seed
