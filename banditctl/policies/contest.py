"""Most games have a clear leader, and need no sum over their pending outcomes.

If a score rises when a failure is swapped for a success, its average lies between its values when all the
pending pulls fail and when all succeed. An arm whose best is below another's worst cannot be chosen, and an
arm that has no rival left is the choice. For both, the worst score can stand in for the average.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from banditctl.compiler.jit import inline, kernel
from banditctl.compiler.simd import LANES, any_lane, lanes_of, load, maximum, pack, ramp, where
from banditctl.model.problem import Prior
from banditctl.model.state import FAILURES, LOST, PULLS, SUCCESSES, State
from banditctl.policies.formula import ROUGHNESS

_MARGIN = 2.0**-19  # of a score: well above any rounding, so that no tie is missed
_BELOW, _ABOVE = np.float32(1 - _MARGIN), np.float32(1 + _MARGIN)
_SCORES_AT_ONCE = 1 << 15


@kernel
def _fill_ends(counts: np.ndarray, first: int, ends: np.ndarray) -> None:
    for arm in range(ends.shape[2]):
        s, f = counts[SUCCESSES, first + arm], counts[FAILURES, first + arm]
        pulls, lost = counts[PULLS, first + arm], counts[LOST, first + arm]
        worst_s, worst_f, best_s, best_f = ends[0, 0, arm], ends[0, 1, arm], ends[1, 0, arm], ends[1, 1, arm]
        for game in range(s.size):
            worst_s[game], worst_f[game] = s[game], pulls[game] - lost[game] - s[game]
        for game in range(s.size):
            best_s[game], best_f[game] = pulls[game] - lost[game] - f[game], f[game]


def ends(state: State, arms: slice) -> np.ndarray:
    """[worst or best, s or f, arm, game]"""
    out = np.empty((2, 2, arms.stop - arms.start, state.games), state.counts.dtype)
    _fill_ends(state.counts, arms.start, out)
    return out


def widened(bounds: np.ndarray, roughness: float) -> np.ndarray:
    """In place, to allow for a relative error in scores that are not negative."""
    if roughness:
        bounds[0] *= 1 - roughness
        bounds[1] *= 1 + roughness
    return bounds


@inline
def standings(
    worst: np.ndarray, best: np.ndarray, arms: int, games: int, x: int, count: int
) -> tuple[Any, Any]:
    """For a vector of games, the highest worst and the second highest best. Bounds are flat, by arm."""
    bar, first = load(worst, x, count), load(best, x, count)
    second = lanes_of(worst.dtype.type, -np.inf)
    for arm in range(1, arms):
        low, high = load(worst, arm * games + x, count), load(best, arm * games + x, count)
        second = maximum(second, where(high < first, high, first))
        bar, first = maximum(bar, low), maximum(first, high)
    return bar, second


@inline
def _list_lanes(
    worst: np.ndarray,
    best: np.ndarray,
    arms: int,
    games: int,
    x: int,
    count: int,
    found: np.ndarray,
    size: int,
) -> int:
    bar, second = standings(worst, best, arms, games, x, count)
    bar = where(bar < 0, bar * _ABOVE, bar * _BELOW)
    if any_lane(second >= bar):
        for arm in range(arms):
            place = arm * games + x
            low, high = load(worst, place, count), load(best, place, count)
            size += pack(found, size, (second >= bar) & (high >= bar) & (low < high), ramp(found, place))
    return size


@kernel
def _list_contenders(worst: np.ndarray, best: np.ndarray, arms: int, games: int, found: np.ndarray) -> int:
    size, left = 0, games % LANES
    for x in range(0, games - left, LANES):
        size = _list_lanes(worst, best, arms, games, x, LANES, found, size)
    return _list_lanes(worst, best, arms, games, games - left, left, found, size)


def contenders(worst: np.ndarray, best: np.ndarray) -> np.ndarray:
    """From bounds on the scores, as [arm, game]: the flat places of those that must be worked out."""
    found = np.empty(worst.size + LANES, np.int32)
    return found[: _list_contenders(worst.ravel(), best.ravel(), *worst.shape, found)]


@kernel
def _list_grid(s: np.ndarray, f: np.ndarray, u: np.ndarray, grid: np.ndarray) -> None:
    steps = grid.shape[1] - 1
    for step in range(steps + 1):
        wins, losses = grid[0, step], grid[1, step]
        for i in range(s.size):
            delta = np.int32(u[i] * (step / steps))
            wins[i], losses[i] = s[i] + delta, f[i] + u[i] - delta


@kernel
def _fill_narrowed(
    wins: np.ndarray, scores: np.ndarray, means: np.ndarray, slopes: np.ndarray, out: np.ndarray
) -> None:
    lows, highs = out[0], out[1]
    for i in range(means.size):
        slopes[i] = (scores[-1, i] - scores[0, i]) / (wins[-1, i] - wins[0, i])
        lows[i], highs[i] = scores[-1, i], scores[0, i]
    for step in range(len(wins) - 1):
        here, there, at_here, at_there = wins[step], wins[step + 1], scores[step], scores[step + 1]
        for i in range(means.size):
            lows[i] = min(lows[i], at_here[i] - slopes[i] * (there[i] - means[i]))
        for i in range(means.size):
            highs[i] = max(highs[i], at_there[i] - slopes[i] * (here[i] - means[i]))


def narrow(
    score: Callable[..., np.ndarray],
    state: State,
    places: np.ndarray,
    belief: Prior,
    steps: int,
    roughness: float,
    bounds: np.ndarray,
) -> None:
    """Tighten the bounds at these places, from scores on a grid of so many steps in δ.

    Between two points, a rising score lies between theirs. That puts it between two lines in δ, and a line's
    average is its value at the mean of δ.
    """
    worst, best = bounds.reshape(2, -1)
    places = places[np.isfinite(best.take(places) + worst.take(places))]
    for start in range(0, places.size, _SCORES_AT_ONCE // steps):
        part = places[start : start + _SCORES_AT_ONCE // steps]
        s, f, u = state.at(part)
        grid, narrowed = np.empty((2, steps + 1, part.size), s.dtype), np.empty((2, part.size))
        _list_grid(s, f, u, grid)
        scores = score(s=grid[0].ravel(), f=grid[1].ravel()).reshape(steps + 1, -1)
        means = s + u * ((belief.alpha + s) / (belief.alpha + s + belief.beta + f))
        _fill_narrowed(grid[0], scores, means, np.empty(part.size), narrowed)
        worst[part], best[part] = widened(narrowed, roughness)


@kernel
def _list_means(counts: np.ndarray, places: np.ndarray, alpha: float, beta: float, rows: np.ndarray) -> None:
    wins, losses, rates = rows[0], rows[1], rows[2]
    for i in range(places.size):  # at first the rates are the pending pulls
        place = np.uint64(places[i])
        s, f = counts[SUCCESSES, place], counts[FAILURES, place]
        wins[i], losses[i], rates[i] = s, f, counts[PULLS, place] - counts[LOST, place] - s - f
    for i in range(places.size):
        u, rate = rates[i], (alpha + wins[i]) / (alpha + wins[i] + beta + losses[i])
        wins[i], losses[i], rates[i] = wins[i] + u * rate, losses[i] + u * (1 - rate), rate


@kernel
def _fill_bent(
    places: np.ndarray, rates: np.ndarray, scores: np.ndarray, worst: np.ndarray, best: np.ndarray
) -> None:
    for i in range(places.size):
        place = np.uint64(places[i])
        worst[place] = (worst[place] + rates[i] * (best[place] - worst[place])) * (1 - 3 * ROUGHNESS)
        best[place] = scores[i] * (1 + 2 * ROUGHNESS)


def narrow_concave(
    score: Callable[..., np.ndarray], state: State, places: np.ndarray, belief: Prior, bounds: np.ndarray
) -> None:
    """Tighten bounds that are the two ends. At the mean of δ, the average lies between chord and score."""
    wins, losses, rates = rows = np.empty((3, places.size), np.float32)
    _list_means(state.counts.reshape(4, -1), places, *belief, rows)
    _fill_bent(places, rates, score(s=wins, f=losses), *bounds.reshape(2, -1))
