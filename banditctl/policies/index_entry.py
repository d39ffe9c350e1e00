"""The catalogue entry of an index policy: one formula, from which its PARDI and QPM-D forms follow."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from banditctl.model.lateness import ring_bytes
from banditctl.model.precision import check_resolved, precision_for
from banditctl.model.problem import Prior
from banditctl.model.state import State
from banditctl.policies.entry import Cost, Entry, Parameter, Setting, Supplies
from banditctl.policies.formula import Formula, Score, arguments_of
from banditctl.policies.index import IndexPolicy
from banditctl.policies.pardi_policy import PardiPolicy
from banditctl.policies.policy import Policy
from banditctl.policies.qpmd import Queued
from banditctl.policies.score_tables import table_bytes
from banditctl.policies.tabled_choice import steps_ahead
from banditctl.policies.warm_start import WarmStart
from banditctl.tables.indices import IndexTable
from banditctl.tables.store import open_table

EXPLORATION = Parameter("The exploration constant", 1.0)

_TABLED_HORIZON = 1500  # past this, scores mostly come from the formula and not from a table
_UNTABLED_ARMS = 60_000  # in a world, summed over its games
_SINGLE_HORIZON = 1_000_000  # only a real experiment is longer, and its counts need double precision
# Nanoseconds for: reading a score; one entry of PARDI's table, for each game that shares it;
# listing and adding a term of its sum; and QPM-D's queues at a step, and for an arm.
_LOOK_UP, _LEVEL, _TERM, _QUEUES, _QUEUE = 0.8, 1 / 3000, 1.5, 30, 5
_LAW = 30  # nanoseconds for a game's laws, where lateness is evidence
_SUMMED = 0.15  # the share of the terms that bounds on a rising score leave
_SUM_BYTES = 40  # for an arm's bounds, key and place


@dataclass(frozen=True, kw_only=True)
class IndexEntry(Entry):
    score: Score
    law: Callable[..., np.ndarray] | None = None  # a random score's probabilities, from (a, b, in_play)
    table: Callable[[int, Prior, float], IndexTable] | None = None  # which `score` reads as `indices`
    rises: bool = False  # its score never falls when a failure is swapped for a success
    frequentist: bool = False  # it needs an observed mean, so it takes a warm start
    paper_prior: Prior | None = None  # what it believes under the paper's conventions
    paper_belief: Prior | None = None  # and what its PARDI form then predicts with
    nanoseconds: float = 2  # for one score
    forms: tuple[str, ...] = ("pardi", "qpmd")

    def __post_init__(self) -> None:
        """What the formula declares says the rest."""
        declared = arguments_of(self.score).keys()
        vars(self).update(
            knows_horizon="horizon" in declared,
            randomises=not declared.isdisjoint({"keys", "rng"}),
            shares_generator="rng" in declared,
            reads_outcomes_alone=declared.isdisjoint({"t", "pending"}) and not self.frequentist,
        )

    def _compares_posteriors(self) -> bool:
        return not self.randomises and bool(self.table or "alpha" in arguments_of(self.score))

    def precision(self, setting: Setting) -> np.dtype:
        return precision_for(setting.priors) if self._compares_posteriors() else np.dtype(np.float32)

    def check(self, setting: Setting) -> None:
        if self._compares_posteriors():
            check_resolved(setting.priors)

    def has_formula(self, form: str) -> bool:
        return form != "qpmd" and (not self.randomises or (self.law is not None and not form))

    def tables(self, setting: Setting) -> list[IndexTable]:
        if not self.table:
            return []
        gamma = setting.parameters["gamma"]
        return [self.table(setting.horizon, prior, gamma) for prior in dict.fromkeys(setting.priors)]

    def formula(self, setting: Setting, prior: Prior, stored: bool) -> Formula:
        parameters: dict[str, Any] = dict(setting.parameters)
        if self.table:
            table = self.table(setting.horizon, prior, parameters["gamma"])
            parameters["indices"] = functools.partial(table.indices, open_table(table) if stored else None)
        formula = Formula(self.score, prior, setting.horizon, parameters)
        is_long = not stored and not self.randomises and setting.horizon > _SINGLE_HORIZON
        formula.precision = np.dtype(np.float64) if is_long else self.precision(setting)
        formula.rises = self.rises and (stored or not self.table)  # on the spot, scattered indices are slow
        return formula

    def build(self, setting: Setting, supplies: Supplies) -> Policy:
        priors = (self.paper_prior,) * setting.arms if setting.paper and self.paper_prior else setting.priors
        beliefs = (self.paper_belief,) * setting.arms if setting.paper and self.paper_belief else priors
        formulas = {prior: self.formula(setting, prior, supplies.stored) for prior in dict.fromkeys(priors)}

        def law(state: State) -> np.ndarray:
            assert self.law
            return self.law(*state.posteriors(priors), state.in_play)

        by_arm = [formulas[prior] for prior in priors]
        options = setting.random_ties, supplies.expected_games, law if self.law else None
        policy = (
            PardiPolicy(by_arm, beliefs, *options)
            if setting.form == "pardi"
            else IndexPolicy(by_arm, *options)
        )
        if setting.form == "qpmd":
            return Queued(policy, setting.horizon)
        return WarmStart(policy) if self.frequentist else policy

    def cost(self, setting: Setting) -> Cost:
        cost = self._cost_of_play(setting)
        if self.randomises or setting.form == "qpmd":
            return cost
        levels = math.ceil(setting.typical_pending * (1 if setting.delay.constant else 2)) + 1
        arms = (cost.games_at_once or _UNTABLED_ARMS // setting.arms) * setting.arms
        ahead = 1 if setting.delay.constant is None else steps_ahead(setting.arms)
        size = table_bytes(
            setting.horizon, levels * bool(setting.form), arms, self.precision(setting).itemsize, ahead
        )
        return cost._replace(shared_bytes=size)

    def _cost_of_play(self, setting: Setting) -> Cost:
        arms, horizon, pending = setting.arms, setting.horizon, setting.typical_pending
        if setting.form == "qpmd":
            queues = arms * (16 + horizon // 8)
            return Cost(_QUEUES + arms * (self.nanoseconds + _QUEUE), bytes_per_game=queues)
        is_tabled = not self.randomises and horizon <= _TABLED_HORIZON and not setting.lateness
        if not setting.form:
            return (
                Cost(arms * _LOOK_UP, min(125_000, 1_000_000 // arms))
                if is_tabled
                else Cost(arms * self.nanoseconds)
            )
        terms = min(pending, 20 * math.sqrt(pending))  # the rest are negligible
        summing = terms * (self.nanoseconds + _TERM) * (_SUMMED if self.rises else 1)
        direct = arms * self.nanoseconds * (1 + self.rises) + summing + _LAW * setting.lateness
        if is_tabled:
            tabled = 1.6 * arms * _LOOK_UP + pending * horizon * _LEVEL
            sharing = 1_000_000 if setting.delay.constant is None else 2_500_000  # arms, over all the games
            return Cost(min(tabled, direct), min(250_000, sharing // arms))
        ring = ring_bytes(setting.delay, setting.block, horizon) if setting.lateness else 0
        games = min(30_000, 120_000 // arms) * (3 if setting.lateness and self.rises else 1)  # share a table
        return Cost(direct, games, _SUM_BYTES * arms + ring)
