"""PARDI-S for scores that are compared in double precision, where no final rounding hides the order of sums.

The table and the games' own states take the same recurrence, so they agree to the last bit:

    T[u](s, f) = p·T[u − 1](s + 1, f) + (1 − p)·T[u − 1](s, f + 1)
"""

from collections.abc import Callable

import numpy as np

from banditctl.compiler.jit import inline, kernel
from banditctl.model.choice import RELATIVE_TIE
from banditctl.model.layout import triangle
from banditctl.model.problem import Prior
from banditctl.model.state import State
from banditctl.policies.lookup import ScoreTable

_TERMS_AT_ONCE = 1 << 15


@inline
def _one_more_pending(
    row: np.ndarray, out: np.ndarray, least_s: int, n: int, alpha: float, beta: float
) -> None:
    """For the states with n outcomes, from `least_s` successes up. What cancels but for rounding is 0."""
    scale = 1 / (alpha + beta + n)
    for i in range(out.size):
        s = np.int32(least_s + i)
        win, lose = (s + alpha) * row[i + 1], (np.int32(n - s) + beta) * row[i]
        out[i] = 0.0 if abs(win + lose) < RELATIVE_TIE * abs(win) else (win + lose) * scale


@kernel
def _fill_levels(base: np.ndarray, t: int, alpha: float, beta: float, table: np.ndarray, stride: int) -> None:
    for pulls in range(t + 1):
        row = table[triangle(pulls) :]
        for s in range(pulls + 1):
            row[s] = base[triangle(pulls) + s]
        for u in range(1, min(pulls + 1, table.size // stride)):
            deeper = table[u * stride + triangle(pulls - u) :]
            _one_more_pending(row, deeper[: pulls - u + 1], 0, pulls - u, alpha, beta)
            row = deeper


def tabulate(base: np.ndarray, t: int, belief: Prior, table: ScoreTable) -> None:
    _fill_levels(base, t, *belief, table.values, table.stride)


@kernel
def _list_terms(s: np.ndarray, f: np.ndarray, pending: np.ndarray, terms: np.ndarray) -> None:
    start = 0
    for state in range(s.size):
        u = int(np.int64(pending[state]))
        wins, losses = terms[0, start:], terms[1, start:]
        for delta in range(u + 1):
            wins[delta], losses[delta] = s[state] + delta, f[state] + u - delta
        start += u + 1


@kernel
def _fold_terms(
    s: np.ndarray,
    f: np.ndarray,
    pending: np.ndarray,
    alpha: float,
    beta: float,
    values: np.ndarray,
    spare: np.ndarray,
    out: np.ndarray,
) -> None:
    start = 0
    for state in range(s.size):
        u, least_s, row, other = int(np.int64(pending[state])), np.int64(s[state]), values[start:], spare
        for left in range(u, 0, -1):
            _one_more_pending(row, other[:left], least_s, least_s + f[state] + left - 1, alpha, beta)
            row, other = other, row
        out[state], start = row[0], start + u + 1


def average(
    score: Callable[..., np.ndarray],
    state: State,
    places: np.ndarray,
    levels: int,
    belief: Prior,
    out: np.ndarray,
) -> np.ndarray:
    """Write X_pardi to the places with u below `levels`, in u² steps each. Returns the other places."""
    pending = state.at(places)[2]
    if not (tabled := pending < levels).any():
        return places
    ends = np.cumsum(pending[tabled] + 1, dtype=np.int64)
    for part in np.split(places[tabled], ends.searchsorted(range(_TERMS_AT_ONCE, ends[-1], _TERMS_AT_ONCE))):
        counts = state.at(part)
        terms, means = np.empty((2, part.size + counts[2].sum()), pending.dtype), np.empty(part.size)
        _list_terms(*counts, terms)
        values = np.array(score(s=terms[0], f=terms[1]), np.float64)
        _fold_terms(*counts, *belief, values, np.empty_like(values), means)
        out[part] = means
    return places[~tabled]
