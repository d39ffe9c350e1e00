"""PARDI-S (Fig. 8 of the paper): any score X, averaged over an arm's pending outcomes.

    X_pardi(s, f, u) = Σ_δ P(δ) · X(s + δ, f + u − δ)

`average` takes that sum for the states that games occupy. Under the paper's law, `tabulate` takes it for
every state at once, one pending pull at a time, which is cheaper when there are many games. Both work in
double precision and round to single, so games come out the same either way.
"""

from collections.abc import Callable, Iterator

import numpy as np

from banditctl.compiler import memory
from banditctl.compiler.jit import kernel
from banditctl.compiler.lists import list_negatives
from banditctl.compiler.simd import LANES, count_up, load, ramp, store, total
from banditctl.model.beta import from_log_odds
from banditctl.model.choice import RELATIVE_TIE, TILE
from banditctl.model.lateness import Young
from banditctl.model.layout import triangle
from banditctl.model.pending import NEGLIGIBLE_IN_DOUBLE, NEGLIGIBLE_IN_SINGLE, SLACK
from banditctl.model.problem import Prior
from banditctl.model.state import FAILURES, LOST, PULLS, SUCCESSES, State
from banditctl.model.streams import GOLDEN
from banditctl.model.unknown import fill_law
from banditctl.policies import short_sums
from banditctl.policies.lookup import ScoreTable

_TERMS_AT_ONCE = 1 << 15
_FEW_SUMS = 500  # are not worth sorting
# A span is one sum: where its weights and its values start, its length, and the s, f and δ of its first term.
_WEIGHT, _VALUE, _SIZE, _S, _F, _DELTA = range(6)


@kernel
def _list_pending(counts: np.ndarray, start: int, stop: int, places: np.ndarray, signs: np.ndarray) -> int:
    found = 0
    for first in range(start, stop, signs.size):
        s, f, tile = counts[SUCCESSES, first:], counts[FAILURES, first:], signs[: stop - first]
        pulls, lost = counts[PULLS, first:], counts[LOST, first:]
        for i in range(tile.size):
            tile[i] = np.int32(s[i] + f[i] + lost[i] - pulls[i])
        found = list_negatives(tile, first, places, found)
    return found


def pending_places(counts: np.ndarray, arms: slice) -> np.ndarray:
    """Where these arms have pulls pending. A place is arm · games + game."""
    start, stop = arms.start * counts.shape[2], arms.stop * counts.shape[2]
    places = np.empty(stop - start, np.int32)
    return places[: _list_pending(counts.reshape(4, -1), start, stop, places, np.empty(TILE, np.float32))]


@kernel
def _fill_spans(
    counts: np.ndarray,
    young: Young | None,
    places: np.ndarray,
    start: int,
    alpha: float,
    beta: float,
    negligible: float,
    weights: np.ndarray,
    spans: np.ndarray,
) -> tuple[int, int]:
    """Write the laws from `start` on, until the buffer is full. Returns how many, and how many terms."""
    terms = used = 0
    for number in range(places.size - start):
        if used >= _TERMS_AT_ONCE or number == len(spans):
            return number, terms
        place = np.uint64(places[start + number])
        s, f = np.int64(counts[SUCCESSES, place]), np.int64(counts[FAILURES, place])
        u = counts[PULLS, place] - s - f - counts[LOST, place]
        law = weights[np.uint64(used) :]
        low, high = fill_law(alpha + s, beta + f, u, negligible, law, young, start + number)
        span = spans[number]
        span[_WEIGHT], span[_VALUE], span[_SIZE] = used + low, terms, high - low
        span[_S], span[_F], span[_DELTA] = s + low, f + u - low, low
        terms, used = terms + high - low, used + high
    return places.size - start, terms


def _laws(
    state: State, places: np.ndarray, belief: Prior, negligible: float
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, int]]:
    """In parts: the places, their weights and spans, and the number of terms."""
    if not places.size:
        return
    room, counts = (state.most_pending or 0) + SLACK, state.counts.reshape(4, -1)
    weights = np.empty(min(_TERMS_AT_ONCE, places.size * room) + room)
    spans = np.empty((min(_TERMS_AT_ONCE // 2, places.size), 6), np.int32)
    young, start = state.young(places), 0
    while start < places.size:
        listed, terms = _fill_spans(counts, young, places, start, *belief, negligible, weights, spans)
        yield places[start : start + listed], weights, spans[:listed], terms
        start += listed


@kernel
def _list_terms(spans: np.ndarray, keys: np.ndarray, terms: np.ndarray, term_keys: np.ndarray) -> None:
    """(s + δ, f + u − δ), and a key for each term if there is one for each span."""
    for number in range(len(spans)):
        span = spans[number]
        for x in range(0, span[_SIZE], LANES):
            count_up(terms[0], span[_VALUE] + x, span[_S] + x, 1)
            count_up(terms[1], span[_VALUE] + x, span[_F] - x, -1)
            if keys.size:
                first_key = keys[number] + np.uint64(span[_DELTA] + x) * GOLDEN
                count_up(term_keys, span[_VALUE] + x, first_key, GOLDEN)


@kernel
def _sum_terms(
    values: np.ndarray,
    is_table: bool,
    weights: np.ndarray,
    spans: np.ndarray,
    places: np.ndarray,
    out: np.ndarray,
) -> None:
    for number in range(places.size):
        start, term, size, s, f, _ = spans[number]
        if is_table:
            term = triangle(s + f) + s
        weight_sum = load(weights, start, size)
        weighted = weight_sum * load(values, term, size)
        for x in range(LANES, size, LANES):
            chunk = load(weights, start + x, size - x)
            weight_sum, weighted = weight_sum + chunk, weighted + chunk * load(values, term + x, size - x)
        net = total(weighted)
        if out.itemsize == 8:  # what cancels but for rounding is 0
            gross = 0.0
            for x in range(size):
                gross += abs(weights[start + x] * values[term + x])
            net = 0.0 if abs(net) < RELATIVE_TIE * gross else net
        out[np.uint64(places[number])] = net / total(weight_sum)


def _scored_terms(
    score: Callable[..., np.ndarray],
    state: State,
    places: np.ndarray,
    spans: np.ndarray,
    size: int,
    keys: np.ndarray,
) -> np.ndarray:
    terms, term_keys = np.empty((2, size + LANES), state.counts.dtype), np.empty(size + LANES, np.uint64)
    _list_terms(spans, keys.take(places) if keys.size else keys, terms, term_keys)
    s, f = terms[:, :size]
    return score(s=s, f=f, pending=np.zeros(size, s.dtype), keys=term_keys[:size])


def _negligible_for_draws(belief: Prior) -> float:
    return NEGLIGIBLE_IN_SINGLE if min(belief) >= 1 else NEGLIGIBLE_IN_DOUBLE


def average(
    score: Callable[..., np.ndarray] | np.ndarray,
    state: State,
    places: np.ndarray,
    belief: Prior,
    keys: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write X_pardi to these places of `out`. X is a function, or its table with nothing pending.

    Unless `keys` is empty, it has one for every place, and each term is an independent draw.
    """
    is_single = out.dtype == np.float32  # a plug-in's is not, and with `rng` its terms must keep their order
    if places.size > _FEW_SUMS and callable(score) and is_single and not state.lateness:
        places = short_sums.average(score, state, places, belief, keys, out)
    if keys.size:
        negligible = _negligible_for_draws(belief)
    else:  # a sum that PARDI's table could take instead must round as that would
        negligible = NEGLIGIBLE_IN_SINGLE if state.lateness and is_single else NEGLIGIBLE_IN_DOUBLE
    for part, weights, spans, size in _laws(state, places, belief, negligible):
        if isinstance(score, np.ndarray):
            _sum_terms(score, True, weights, spans, part, out)
        else:
            _sum_terms(_scored_terms(score, state, part, spans, size, keys), False, weights, spans, part, out)


def average_log_odds(
    score: Callable[..., np.ndarray],
    state: State,
    places: np.ndarray,
    belief: Prior,
    keys: np.ndarray,
    out: np.ndarray,
) -> None:
    """With draws and their mean as log-odds. X and 1 − X are averaged apart, so neither rounds away."""
    means = np.empty((2, out.size))
    for part, weights, spans, size in _laws(state, places, belief, _negligible_for_draws(belief)):
        log_odds = _scored_terms(score, state, part, spans, size, keys)
        _sum_terms(from_log_odds(log_odds), False, weights, spans, part, means[0])
        _sum_terms(from_log_odds(-log_odds), False, weights, spans, part, means[1])
    out[places] = np.log(means[0, places] / means[1, places])


@kernel
def _fill_levels(
    base: np.ndarray, t: int, alpha: float, beta: float, table: np.ndarray, stride: int, row: np.ndarray
) -> None:
    """T[u](s, f) = p·T[u − 1](s + 1, f) + (1 − p)·T[u − 1](s, f + 1), for one total s + f + u at a time."""
    for pulls in range(t + 1):  # a row's last vector spills into the next row, which is written later
        place = triangle(pulls)
        for s in range(0, pulls + 1, LANES):
            scores = load(base, place + s, pulls + 1 - s)
            store(row, s, LANES, scores)
            store(table, place + s, LANES, scores)
        for u in range(1, min(pulls + 1, table.size // stride)):
            n, place = pulls - u, u * stride + triangle(pulls - u)
            scale = 1 / (alpha + beta + n)
            for s in range(0, n + 1, LANES):
                successes = ramp(row, s)
                win, lose = load(row, s + 1, LANES), load(row, s, LANES)
                scores = ((successes + alpha) * win + (n - successes + beta) * lose) * scale
                store(row, s, LANES, scores)
                store(table, place + s, LANES, scores)


def tabulate(base: np.ndarray, t: int, belief: Prior, table: ScoreTable) -> None:
    """Fill the table for s + f + u ≤ t, from X with nothing pending. A level needs LANES entries to spare."""
    _fill_levels(base, t, *belief, table.values, table.stride, memory.zeros((t + 2 * LANES,), np.float64))
