"""Index policies: each arm is scored by its own counts.

When there are many games, the formula is called once on a table of the states, and each arm is a look-up.
Otherwise it is called on the games.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from banditctl.compiler import memory
from banditctl.model.choice import Scores
from banditctl.model.state import FAILURES, SUCCESSES, State
from banditctl.model.streams import Purpose, arm_keys
from banditctl.policies.formula import Formula
from banditctl.policies.lookup import ScoreTable, look_up
from banditctl.policies.policy import Scorer
from banditctl.policies.score_tables import ScoreTables, most_levels
from banditctl.policies.tabled_choice import Lookups, look_up_best

_SCORES_AT_ONCE = 1 << 15


class IndexPolicy(Scorer):
    """`formulas` has one entry for each arm. `law` gives a random score's probabilities, if a formula can."""

    def __init__(
        self,
        formulas: Sequence[Formula],
        random_ties: bool,
        expected_games: int,
        law: Callable[[State], np.ndarray] | None = None,
    ) -> None:
        self.law, self.draws_scores, self.random_ties = law, formulas[0].is_random, random_ties
        self.groups: list[tuple[Formula, slice]] = []  # neighbouring arms that share a formula
        for formula, members in itertools.groupby(range(len(formulas)), formulas.__getitem__):
            arms = list(members)
            self.groups.append((formula, slice(arms[0], arms[-1] + 1)))
        self.precision = formulas[0].precision
        self.tables = ScoreTables(self.precision, self.precision, expected_games)

    def probabilities(self, state: State) -> np.ndarray:
        return self.law(state) if self.law else super().probabilities(state)

    def choose(self, state: State) -> np.ndarray:
        if len(self.groups) == 1 and state.in_play is None and (table := self._table(state, *self.groups[0])):
            chosen = look_up_best(state, table, self.random_ties)
        else:
            chosen = self._choose_untabled(state)
        return super().choose(state) if chosen is None else chosen

    def lookups(self, state: State, delay: int, steps: int) -> Lookups | None:
        if len(self.groups) > 1 or not most_levels(self.groups[0][0], state.t):
            return None
        tables: list[ScoreTable] = []
        for t in range(state.t, state.t + steps):
            later = replace(state, t=t, most_pending=min(t, delay))
            if not (table := self._relative(later, delay) or self._table(later, *self.groups[0], tables)):
                break
            tables.append(table)
        return Lookups(tables, self.random_ties) if tables else None

    def _relative(self, state: State, delay: int) -> ScoreTable | None:
        """From the second outcome on, when a warm start is over. Ties in double precision are not exact."""
        if state.arms > 2 or state.t < delay + 2 or self.precision != np.float32:
            return None
        return _fetched(self.tables.relative(self.groups[0][0], state.t, state.t - delay))

    def _choose_untabled(self, state: State) -> np.ndarray | None:
        """None leaves the choice to the scores."""
        return None

    def scores(self, state: State) -> Scores:
        values = memory.empty((state.arms, state.games), self.precision)
        for formula, arms in self.groups:
            if table := self._table(state, formula, arms):
                look_up(state, arms, table, values)
            else:
                self._score_games(state, formula, arms, values)
        return Scores(values, self.random_ties)

    def _table(
        self, state: State, formula: Formula, arms: slice, beside: Sequence[ScoreTable] = ()
    ) -> ScoreTable | None:
        """If one pays. Of the tables that came before, only those `beside` it stay as they were."""
        if self.tables.pay(formula, state.t, state.games, 0, state.games * (arms.stop - arms.start)):
            return _fetched(ScoreTable(self.tables.base(formula, state.t)))
        return None

    def _score_games(self, state: State, formula: Formula, arms: slice, values: np.ndarray) -> None:
        arrays = {"s": state.counts[SUCCESSES, arms], "f": state.counts[FAILURES, arms]}
        if "keys" in formula.declared:
            arrays["keys"] = arm_keys(state.keys, Purpose.SCORE, state.t, range(state.arms)[arms])
        if "pending" in formula.declared:
            arrays["pending"] = state.pending[arms]
        fill_scores(at_state(formula, state), arrays, values[arms])


def _fetched(table: ScoreTable | None) -> ScoreTable | None:
    """Reading a table in order brings it from main memory far sooner than look-ups would."""
    if table:
        table.values.max()
    return table


def at_state(formula: Formula, state: State) -> Callable[..., np.ndarray]:
    """The formula as a function of counts and keys alone."""
    score = functools.partial(formula, t=state.t, log_odds=state.t >= formula.log_odds_from)
    if "rng" in formula.declared:
        if "rng" not in state.memory:
            state.memory["rng"] = np.random.default_rng(state.keys[0])
        score.keywords["rng"] = state.memory["rng"]
    return score


def fill_scores(score: Callable[..., np.ndarray], arrays: dict[str, np.ndarray], out: np.ndarray) -> None:
    """In parts that stay in the CPU's cache."""
    for start in range(0, out.size, _SCORES_AT_ONCE):
        part = slice(start, start + _SCORES_AT_ONCE)
        out.ravel()[part] = score(**{name: array.ravel()[part] for name, array in arrays.items()})
