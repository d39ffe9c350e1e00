"""What a real trial knew at each of its looks, and what its rules decided there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from banditctl.conduct.design import RealTrial
from banditctl.logs.counts import Pull
from banditctl.logs.log import FATES
from banditctl.model.cohorts import PENDING
from banditctl.model.state import PULLS, State
from banditctl.trial.rules import Fate, Rules

_PLANES = {name: plane for plane, name in FATES.items()}


class Patients(NamedTuple):
    """In order of enrolment."""

    arms: np.ndarray
    fates: np.ndarray  # a plane of the counts, or PENDING

    @classmethod
    def of(cls, pulls: Sequence[Pull], names: Sequence[str]) -> Patients:
        columns = [names.index(pull.arm) for pull in pulls], [_PLANES[pull.outcome] for pull in pulls]
        return cls(*np.array(columns, int))

    def counts(self, arms: int, settled: np.ndarray, enrolled: int) -> np.ndarray:
        """[plane, arm], with the outcomes of these patients alone."""
        counts = np.zeros((PULLS + 1, arms), np.int32)
        np.add.at(counts, (self.fates[settled], self.arms[settled]), 1)
        counts[PULLS] = np.bincount(self.arms[:enrolled], minlength=arms)
        return counts

    def all_counts(self, arms: int) -> np.ndarray:
        return self.counts(arms, np.flatnonzero(self.fates != PENDING), self.arms.size)


def _times(real: RealTrial, pulls: Sequence[Pull]) -> tuple[np.ndarray, np.ndarray]:
    """When each patient was enrolled, and settled. What has no date takes the usual time."""
    assigned, observed = np.array([(pull.assigned, pull.observed) for pull in pulls], float).reshape(-1, 2).T
    if real.log.window is not None:
        observed = assigned + real.log.window
    if np.isnan(assigned).any() or np.isnan(observed).all():
        numbers = np.arange(len(pulls))
        return numbers, numbers + real.design.delay.law(0, 1).mean_wait(real.design.horizon)
    return assigned, np.where(np.isnan(observed), assigned + np.nanmedian(observed - assigned), observed)


def at_looks(real: RealTrial, pulls: Sequence[Pull]) -> list[np.ndarray]:
    """[plane, arm]: the counts at each interim look that has been reached."""
    design, patients, found = real.design, Patients.of(pulls, real.names), []
    assigned, known = _times(real, pulls)
    settled = np.flatnonzero(patients.fates != PENDING)
    settled = settled[known[settled].argsort(kind="stable")]
    enrolled = assigned.searchsorted(known[settled], "right")  # when each was settled
    for look in real.trial.protocol.looks_before(min(settled.size + 1, design.horizon)):
        seen, then, block = look, enrolled[look - 1], design.algorithm.block
        if block > 1 and (update := -(-then // block) * block) <= len(pulls):  # a look waits for an update
            seen, then = enrolled.searchsorted(update, "right"), update
        elif block > 1 and len(pulls) < design.horizon:
            break
        found.append(patients.counts(design.problem.arms, settled[:seen], then))
    return found


@dataclass
class Course:
    """The rules' decisions so far."""

    rules: Rules
    fates: np.ndarray  # [arm, 1]
    evidence: list[np.ndarray]  # [arm], at each look
    states: list[State]  # at each look, with the arms that it left in play

    @classmethod
    def followed(cls, rules: Rules, looks: Sequence[np.ndarray]) -> Course:
        course = cls(rules, np.zeros((len(rules.priors), 1), np.int8), [], [])
        for look, counts in enumerate(looks):
            if not course.is_over:
                course.judge(look, counts)
        return course

    def judge(self, look: int, counts: np.ndarray) -> None:
        state = State(int(counts[PULLS].sum()), np.array(counts, np.int32)[..., None], np.zeros(1, np.uint64))
        self.evidence.append(self.rules.judge(state, np.array([look]), self.fates)[:, 0])
        state.in_play = self.fates == Fate.OPEN
        self.states.append(state)

    @property
    def is_over(self) -> bool:
        return bool(self.rules.are_over(self.fates)[0])

    @property
    def statuses(self) -> list[str]:
        return [Fate(fate).name.lower() for fate in self.fates[:, 0]]

    def decisions(self, names: Sequence[str]) -> str:
        """In words, such as "drug is shown better; gel was dropped at look 1"."""
        words = {
            "better": "shown better",
            "worse": "shown worse",
            "dropped": "dropped",
            "equivalent": "equivalent",
        }
        earlier = [state.in_play for state in self.states[:-1] if state.in_play is not None]
        decided = []
        for arm, (name, status) in enumerate(zip(names, self.statuses, strict=True)):
            looks = [look for look, in_play in enumerate(earlier, 1) if not in_play[arm, 0]]
            if status in words:
                when = f"was {words[status]} at look {looks[0]}" if looks else f"is {words[status]}"
                decided.append((bool(looks), f"{name} {when}"))
        return "; ".join(text for _, text in sorted(decided, key=lambda pair: pair[0]))
