"""Joint policies: one function scores all of a game's arms at once, with or without PARDI."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from banditctl.model.choice import Scores
from banditctl.model.precision import check_resolved
from banditctl.model.problem import Prior
from banditctl.model.state import FAILURES, SUCCESSES, State
from banditctl.policies import general_pardi
from banditctl.policies.entry import Cost, Entry, Setting, Supplies
from banditctl.policies.formula import Formula, Score, arguments_of
from banditctl.policies.policy import Scorer

_HISTORY = ("memory", "pending_by_age")  # what the counts do not hold


class JointPolicy(Scorer):
    """`beliefs` are the priors that PARDI predicts with."""

    def __init__(self, formula: Formula, beliefs: tuple[Prior, ...] | None, random_ties: bool) -> None:
        self.formula, self.beliefs, self.random_ties = formula, beliefs, random_ties

    def probabilities(self, state: State) -> np.ndarray:
        self.draws_scores = self.formula.is_random or (self.beliefs is not None and _may_sample(state))
        return super().probabilities(state)

    def scores(self, state: State) -> Scores:
        if "rng" in self.formula.declared and "rng" not in state.memory:
            state.memory["rng"] = np.random.default_rng(state.keys[0])
        if self.beliefs and (reported := state.as_reported()).pending.any():
            values = general_pardi.average(functools.partial(self._score, state), reported, self.beliefs)
        else:
            values = self._score(state, state.counts[SUCCESSES], state.counts[FAILURES])
        return Scores(values, self.random_ties)

    def _score(
        self, state: State, s: np.ndarray, f: np.ndarray, games: np.ndarray | None = None
    ) -> np.ndarray:
        """[arm, game], or with `games`, for imagined states of those games in which nothing is pending."""
        declared, more = self.formula.declared, dict[str, Any]()
        if "pending" in declared:
            more["pending"] = (state.pending if games is None else np.zeros_like(s)).T
        if "in_play" in declared:
            if state.in_play is None:
                more["in_play"] = np.ones(s.shape, bool).T
            else:
                more["in_play"] = (state.in_play.copy() if games is None else state.in_play.take(games, 1)).T
        if "pending_by_age" in declared and state.pending_by_age:
            more["pending_by_age"] = state.pending_by_age().T
        if "memory" in declared:
            more["memory"] = state.memory.setdefault("joint", {})
        return self.formula(s=s.T, f=f.T, t=state.t, rng=state.memory.get("rng"), **more).T


def _may_sample(state: State) -> bool:
    terms = np.log(state.as_reported().pending + 1.0).sum(axis=0)
    return bool(terms.max() > np.log(general_pardi.MOST_TERMS + 0.5))


@dataclass(frozen=True, kw_only=True)
class JointEntry(Entry):
    score: Score
    nanoseconds: float  # for one arm's score
    forms: tuple[str, ...] = ("pardi",)

    def __post_init__(self) -> None:
        """What the function declares says the rest."""
        vars(self).update(
            knows_horizon=self._declares("horizon"),
            randomises=self._declares("rng"),
            shares_generator=self._declares("rng"),
            needs_history=self._declares(*_HISTORY),
            reads_outcomes_alone=not self._declares("t", "pending", *_HISTORY),
        )

    def _declares(self, *names: str) -> bool:
        return not arguments_of(self.score).keys().isdisjoint(names)

    def check(self, setting: Setting) -> None:
        check_resolved(setting.priors)

    def has_formula(self, form: str) -> bool:
        return not self.randomises and not self.needs_history

    def samples_sums(self, setting: Setting) -> bool:
        pending = min(setting.delay.constant or 0, setting.horizon - 1) if setting.form else 0
        return general_pardi.most_terms(setting.arms, pending) > general_pardi.MOST_TERMS

    def reads_ages(self, setting: Setting) -> bool:
        return self._declares("pending_by_age")

    def formula(self, setting: Setting, shapes: Prior) -> Formula:
        return Formula(self.score, shapes, setting.horizon, setting.parameters)

    def build(self, setting: Setting, supplies: Supplies) -> JointPolicy:
        formula = self.formula(setting, Prior(*np.array(setting.priors, float).T.copy()))
        return JointPolicy(formula, setting.priors if setting.form else None, setting.random_ties)

    def cost(self, setting: Setting) -> Cost:
        arms, pending = setting.arms, round(setting.typical_pending) if setting.form else 0
        pending *= 3 if setting.lateness else 1  # slow failures, and missed successes, stay unknown
        terms = min(general_pardi.most_terms(min(arms, 3), pending) // 3 + 1, general_pardi.SAMPLES)
        nanoseconds = arms * terms * (self.nanoseconds + 2 * bool(pending))
        return Cost(nanoseconds, bytes_per_game=arms * (96 + 16 * pending))
