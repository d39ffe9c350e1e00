"""An index policy under PARDI, which takes its sums in the cheapest of three ways. All choose alike.

1. With many short games, one table holds the sum for every state.
2. Otherwise, bounds on a rising score rule out most arms, and only the contenders' sums are taken.
3. Any other score is summed for every arm.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from banditctl.compiler import memory
from banditctl.model.choice import Scores, choose
from banditctl.model.problem import Prior
from banditctl.model.state import State
from banditctl.model.streams import Purpose, arm_keys
from banditctl.policies import contest, pardi, pardi_in_double, race, rough_sums
from banditctl.policies.distinct import distinct_arms
from banditctl.policies.formula import ROUGHNESS, Formula
from banditctl.policies.index import IndexPolicy, at_state, fill_scores
from banditctl.policies.lookup import ScoreTable, largest_pending, look_up_ends, rises
from banditctl.policies.policy import Scorer
from banditctl.policies.score_tables import most_levels

_LONG_SUM = 100  # terms, from which it pays to look for equal states
_GRIDS = 16, 128  # steps, of each grid that narrows the bounds in turn
_LAWS = 30  # calls of a formula that cost as much as the laws of a game, which a table mostly spares
_CONTESTED = 0.4  # roughly, the share of the terms that bounds leave to be summed


def _bounded(state: State) -> State:
    """As PARDI counts it, and with a bound on the pending pulls."""
    if state.most_pending is not None:
        return state
    state = state.as_reported()
    return replace(state, most_pending=largest_pending(state.counts))


def _for_bounds(formula: Formula, state: State) -> tuple[Callable[..., np.ndarray], float]:
    """The cheapest form of the score, and its relative error."""
    is_rough = formula.rises and "rough" in formula.declared and formula.precision == np.float32
    score = at_state(formula, state)
    return (functools.partial(score, rough=True), ROUGHNESS) if is_rough else (score, 0)


class PardiPolicy(IndexPolicy):
    """`beliefs` has the prior that it predicts with, for each arm."""

    def __init__(
        self,
        formulas: Sequence[Formula],
        beliefs: Sequence[Prior],
        random_ties: bool,
        expected_games: int,
        law: Callable[[State], np.ndarray] | None = None,
    ) -> None:
        super().__init__(formulas, random_ties, expected_games, law)
        self.beliefs, self.tables.base_type = beliefs, np.dtype(np.float64)

    def probabilities(self, state: State) -> np.ndarray:
        state = _bounded(state)
        return Scorer.probabilities(self, state) if state.most_pending else super().probabilities(state)

    def choose(self, state: State) -> np.ndarray:
        state = _bounded(state)
        if len(self.groups) > 1 or not race.suits(self.groups[0][0], state):
            return super().choose(state)
        chosen = race.winners(state, self.beliefs[0])
        if (close := np.flatnonzero(chosen == race.TOO_CLOSE)).size:
            chosen[close] = super().choose(state.select(close))
        return chosen

    def scores(self, state: State) -> Scores:
        return super().scores(_bounded(state))

    def _pays(self, state: State, formula: Formula, arms: slice, levels: int) -> bool:
        """Whether a table with so many levels of pending pulls costs less than calling the formula."""
        pending = state.most_pending or 0
        calls: float = state.arms + pending
        if formula.rises:
            calls = 2 * state.arms + _CONTESTED * min(pending, 2 * _LONG_SUM) + _LAWS * bool(state.lateness)
        saved = calls * state.games * (arms.stop - arms.start) / state.arms
        return self.tables.pay(formula, state.t, state.games, levels, saved)

    def _table(
        self, state: State, formula: Formula, arms: slice, beside: Sequence[ScoreTable] = ()
    ) -> ScoreTable | None:
        pending = state.most_pending or 0
        if state.lateness or not self._pays(state, formula, arms, pending):
            return None
        return self.tables.averaged(formula, state.t, pending, self.beliefs[arms.start], beside)

    def _relative(self, state: State, delay: int) -> None:
        """A rival's pending pulls count too."""

    def _base(self, state: State, formula: Formula, arms: slice) -> np.ndarray | None:
        """Where there is no table of sums, their terms may still come from one."""
        return self.tables.base(formula, state.t) if self._pays(state, formula, arms, 0) else None

    def _score_games(self, state: State, formula: Formula, arms: slice, values: np.ndarray) -> None:
        super()._score_games(state, formula, arms, values)
        if state.most_pending:
            places = pardi.pending_places(state.counts, arms)
            self._average(state, formula, arms, self._base(state, formula, arms), places, values.ravel())

    def _choose_untabled(self, state: State) -> np.ndarray | None:
        pending = state.most_pending or 0
        if state.in_play is not None or not pending:
            return None
        if self.draws_scores:
            return self._choose_by_first_draws(state)
        worst, best = bounds = memory.empty((2, state.arms, state.games), self.precision)
        groups = [(formula, arms, self._base(state, formula, arms)) for formula, arms in self.groups]
        rounded = []
        for formula, arms, base in groups:
            if base is not None and (formula.rises or rises(base, state.t)):
                rounded.append((arms, base.astype(self.precision, copy=False)))
                look_up_ends(state, *rounded[-1], bounds)
            elif formula.rises and 2 * pending > state.arms + 2:  # or the bounds cost more than the sums
                score, roughness = _for_bounds(formula, state)
                for end, (s, f) in enumerate(contest.ends(state, arms)):
                    fill_scores(score, {"s": s, "f": f}, bounds[end, arms])
                contest.widened(bounds[:, arms], roughness)
            else:
                return None
        if state.lateness and len(state.lateness.odds) == 1 and self.precision == np.float32:
            places = contest.contenders(worst, best)
            for arms, table in rounded:
                rough_sums.narrow(table, state, _of(arms, state, places), self.beliefs[arms.start], bounds)
        for formula, arms, base in groups:
            score, roughness = _for_bounds(formula, state)
            if formula.is_concave and roughness and base is None and not state.lateness:
                places = _of(arms, state, contest.contenders(worst, best))
                contest.narrow_concave(score, state, places, self.beliefs[arms.start], bounds)
        for steps in _GRIDS:
            if pending < 8 * steps or state.lateness:
                break
            places = contest.contenders(worst, best)
            for formula, arms, _ in groups:
                distinct, twins = distinct_arms(state, own := _of(arms, state, places))
                score, roughness = _for_bounds(formula, state)
                contest.narrow(score, state, distinct, self.beliefs[arms.start], steps, roughness, bounds)
                worst.ravel()[own], best.ravel()[own] = worst.take(twins), best.take(twins)
        places = contest.contenders(worst, best)
        for formula, arms, base in groups:
            self._average(state, formula, arms, base, _of(arms, state, places), worst.ravel())
        return choose(Scores(worst, self.random_ties), state.keys, state.t)

    def _choose_by_first_draws(self, state: State) -> np.ndarray | None:
        (formula, arms), *others = self.groups
        is_plain = (
            formula.draws_posterior and state.t < formula.log_odds_from and self.precision == np.float32
        )
        if others or not is_plain or not rough_sums.are_short(state):
            return None
        worst, best = bounds = np.empty((2, state.arms, state.games), self.precision)
        rough_sums.bound_draws(at_state(formula, state), state, self.beliefs[0], bounds)
        self._average(state, formula, arms, None, contest.contenders(worst, best), worst.ravel())
        return choose(Scores(worst, self.random_ties), state.keys, state.t)

    def _average(
        self,
        state: State,
        formula: Formula,
        arms: slice,
        base: np.ndarray | None,
        places: np.ndarray,
        out: np.ndarray,
    ) -> None:
        """Write X_pardi to these places of `out`, which is flat by arm and then game."""
        score, belief, summed, twins = at_state(formula, state), self.beliefs[arms.start], places, None
        if (state.most_pending or 0) >= _LONG_SUM and not (formula.is_random or state.lateness):
            summed, twins = distinct_arms(state, places)
        if self.precision == np.float64 and not state.lateness:  # where a table can be, agree with it
            summed = pardi_in_double.average(score, state, summed, most_levels(formula, state.t), belief, out)
        keys = state.keys[:0]
        if "keys" in formula.declared:
            keys = arm_keys(state.keys, Purpose.SCORE, state.t, range(state.arms)).ravel()
        if state.t >= formula.log_odds_from:
            pardi.average_log_odds(score, state, summed, belief, keys, out)
        else:
            pardi.average(score if base is None else base, state, summed, belief, keys, out)
        if twins is not None:
            out[places] = out.take(twins)


def _of(arms: slice, state: State, places: np.ndarray) -> np.ndarray:
    if arms.stop - arms.start == state.arms:
        return places
    return places[(places >= arms.start * state.games) & (places < arms.stop * state.games)]
