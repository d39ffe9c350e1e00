"""PARDI-S (Fig. 8 of the paper): any score X, averaged over an arm's pending outcomes.

    X_pardi(s, f, u) = Σ_δ P(δ) · X(s + δ, f + u − δ)

`average` takes that sum for the states that games occupy. `tabulate` takes it for every state at once,
one pending pull at a time, which is cheaper when there are many games. Both work in double precision
and round to single, so games come out the same either way.
"""

from collections.abc import Callable

import numpy as np

from banditctl.model.jit import kernel
from banditctl.model.layout import triangle
from banditctl.model.pending import NEGLIGIBLE_IN_DOUBLE, NEGLIGIBLE_IN_SINGLE, fill_weights
from banditctl.model.problem import Prior
from banditctl.model.simd import LANES, load, ramp, store
from banditctl.model.streams import draw

_TERMS_AT_ONCE = 1 << 15


@kernel
def _list_terms(
    s: np.ndarray,
    f: np.ndarray,
    pending: np.ndarray,
    alpha: float,
    beta: float,
    negligible: float,
    terms: np.ndarray,
    weights: np.ndarray,
    law: np.ndarray,
) -> tuple[int, int]:
    """List (s + δ, f + u − δ, the state it belongs to) and P(δ) until the buffer is full."""
    size = np.uint64(0)
    for state in range(s.size):
        u = pending[state]
        if size >= _TERMS_AT_ONCE:
            return state, np.int64(size)
        low, high, weight_sum, law[0] = 0, 1, 1.0, 1.0
        if u:
            low, high, weight_sum = fill_weights(alpha + s[state], beta + f[state], u, negligible, law)
        successes, failures, scale = s[state], f[state] + u, 1 / weight_sum
        for delta in range(low, high):
            terms[0, size], terms[1, size], terms[2, size] = successes + delta, failures - delta, state
            weights[size] = law[np.uint64(delta)] * scale
            size += np.uint64(1)
    return s.size, np.int64(size)


@kernel
def _fill_term_keys(keys: np.ndarray, s: np.ndarray, owners: np.ndarray, out: np.ndarray) -> None:
    for term in range(out.size):
        out[term] = draw(keys[np.uint32(owners[term])], s[term])


@kernel
def _sum_terms(values: np.ndarray, weights: np.ndarray, owners: np.ndarray, out: np.ndarray) -> None:
    running, owner = 0.0, -1
    for term in range(values.size):
        running = (running if owners[term] == owner else 0.0) + weights[term] * values[term]
        owner = owners[term]
        out[np.uint32(owner)] = running


def average(
    score: Callable[..., np.ndarray],
    s: np.ndarray,
    f: np.ndarray,
    pending: np.ndarray,
    keys: np.ndarray | None,
    belief: Prior,
    out: np.ndarray,
) -> None:
    """Fill `out` with X_pardi of each state. With `keys`, each term is an independent random draw."""
    room = int(pending.max()) + 1
    terms = np.empty((3, min(_TERMS_AT_ONCE, s.size * room) + room), np.int32)
    weights, law = np.empty(terms.shape[1]), np.empty(room)
    negligible = NEGLIGIBLE_IN_DOUBLE if keys is None else NEGLIGIBLE_IN_SINGLE
    done = 0
    while done < s.size:
        states, size = _list_terms(
            s[done:], f[done:], pending[done:], *belief, negligible, terms, weights, law
        )
        term_s, term_f, owners = terms[:, :size]
        term_keys = None
        if keys is not None:
            term_keys = np.empty(size, np.uint64)
            _fill_term_keys(keys[done:], term_s, owners, term_keys)
        values = score(s=term_s, f=term_f, pending=np.zeros(size, np.int32), keys=term_keys)
        _sum_terms(values, weights, owners, out[done:])
        done += states


@kernel
def _fill_levels(
    base: np.ndarray, t: int, alpha: float, beta: float, table: np.ndarray, row: np.ndarray
) -> None:
    """T[u](s, f) = p·T[u − 1](s + 1, f) + (1 − p)·T[u − 1](s, f + 1), for one total s + f + u at a time."""
    for pulls in range(t + 1):
        for s in range(0, pulls + 1, LANES):
            scores = load(base, triangle(pulls) + s, pulls + 1 - s)
            store(row, s, LANES, scores)
            store(table[0], triangle(pulls) + s, pulls + 1 - s, scores)
        for u in range(1, min(pulls + 1, table.shape[0])):
            n, level = pulls - u, table[u]
            scale = 1 / (alpha + beta + n)
            for s in range(0, n + 1, LANES):
                successes = ramp(row, s)
                win, lose = (successes + alpha) * scale, (n - successes + beta) * scale
                scores = win * load(row, s + 1, LANES) + lose * load(row, s, LANES)
                store(row, s, LANES, scores)
                store(level, triangle(n) + s, n + 1 - s, scores)


def tabulate(base: np.ndarray, t: int, belief: Prior, table: np.ndarray) -> None:
    """Fill `table[u, triangle(s + f) + s]` for s + f + u ≤ t, from X in the same order."""
    _fill_levels(base, t, *belief, table, np.zeros(t + 2 * LANES))
