"""At one time step, a deterministic score is a small table over the states, which many games can share."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from banditctl.compiler.simd import LANES
from banditctl.model.problem import Prior
from banditctl.policies import pardi, pardi_in_double
from banditctl.policies.formula import Formula
from banditctl.policies.lookup import ScoreTable, fill_relative

_KEPT_ENTRIES = 1 << 24  # scores that a policy keeps for later batches of games
_TABLE_ENTRIES = 1 << 25
_ENTRIES_AHEAD = 1 << 23  # in PARDI's tables for several steps
_FORMULA_BYTES = 64  # of temporaries, for each state that it scores
_RELATIVE_COST = 10  # of one entry of a relative table, in look-ups
_LEVEL_COST = 0.1  # of one entry of PARDI's table, against one call of a formula


@functools.lru_cache(maxsize=1)
def _triangle_states(rows: int) -> tuple[np.ndarray, np.ndarray]:
    n, s = np.tril_indices(rows)
    return s.astype(np.int16), (n - s).astype(np.int16)


def most_levels(formula: Formula, t: int) -> int:
    """That a table can have at this time."""
    return 0 if formula.is_random or "pending" in formula.declared else _TABLE_ENTRIES // math.comb(t + 2, 2)


def table_bytes(horizon: int, levels: int, arms: int, itemsize: int, ahead: int) -> int:
    """Roughly the most that tables take, for so many arms over all games. `levels` is 0 without PARDI.

    A policy may be asked for the tables of `ahead` steps together.
    """
    last = min(horizon, math.isqrt(2 * min(arms * max(levels, 1), _TABLE_ENTRIES // max(levels, 1))))
    states, kept = math.comb(last + 2, 2), min(math.comb(last + 2, 3), _KEPT_ENTRIES)
    sums = max(states * levels, min(states * levels * ahead, _ENTRIES_AHEAD))
    return kept * (8 if levels else itemsize) + sums * itemsize + states * _FORMULA_BYTES


class ScoreTables:
    """Bases, the scores with nothing pending, are kept in `base_type`. Sums are in `precision`."""

    def __init__(self, base_type: np.dtype, precision: np.dtype, expected_games: int) -> None:
        self.base_type, self.expected_games = base_type, expected_games
        self._kept: dict[tuple[Formula, int], np.ndarray] = {}
        self._relative: dict[tuple[Formula, int, int], ScoreTable | None] = {}
        self._kept_entries = 0
        self._buffer = np.empty(0, precision)

    def pay(self, formula: Formula, t: int, games: int, pending: int, calls_saved: float) -> bool:
        """Whether a table for up to so many pending pulls costs these games less than it saves."""
        if pending >= most_levels(formula, t):
            return False
        calls: float = (states := math.comb(t + 2, 2))
        if (formula, t) in self._kept:
            calls = 0
        elif self._kept_entries + states <= _KEPT_ENTRIES:
            calls /= max(1, self.expected_games / games)
        return calls + _LEVEL_COST * states * pending < calls_saved

    def _scored(self, formula: Formula, t: int, states: int) -> np.ndarray:
        s, f = _triangle_states(1 << t.bit_length())
        return np.array(formula(s=s[:states], f=f[:states], t=t), self.base_type)

    def relative(self, formula: Formula, t: int, known: int) -> ScoreTable | None:
        """For two arms with so many known outcomes in all, if it pays. A choice is then one look-up."""
        key, states = (formula, t, known), math.comb(known + 2, 2)
        if key not in self._relative:
            if self._kept_entries + states > _KEPT_ENTRIES or _RELATIVE_COST * states > self.expected_games:
                return None
            table = ScoreTable(np.empty(states, self.base_type), is_relative=True)
            is_valid = fill_relative(self._scored(formula, t, states), known, table.values)
            self._relative[key] = table if is_valid else None
            self._kept_entries += states * is_valid
        return self._relative[key]

    def base(self, formula: Formula, t: int) -> np.ndarray:
        base, states = self._kept.get((formula, t)), math.comb(t + 2, 2)
        if base is None:
            base = self._scored(formula, t, states)
            if self._kept_entries + states <= _KEPT_ENTRIES:
                self._kept[formula, t] = base
                self._kept_entries += states
        return base

    def averaged(
        self, formula: Formula, t: int, pending: int, belief: Prior, beside: Sequence[ScoreTable] = ()
    ) -> ScoreTable | None:
        """PARDI's table. It overwrites all but those `beside` it, and is None if they leave no room."""
        stride = math.comb(t + 2, 2) + LANES
        start, entries = sum(table.values.size for table in beside), stride * (pending + 1)
        if beside and start + entries > _ENTRIES_AHEAD:
            return None
        if self._buffer.size < start + entries:
            self._buffer = np.empty(2 * (start + entries), self._buffer.dtype)
        base, table = self.base(formula, t), ScoreTable(self._buffer[start : start + entries], stride)
        (pardi if self._buffer.dtype == np.float32 else pardi_in_double).tabulate(base, t, belief, table)
        return table
