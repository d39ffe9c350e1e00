"""Thompson sampling under PARDI, with only the draws that can change the choice.

An arm's score is a weighted mean of draws, which lie between 0 and 1. So the terms drawn so far bound it, to
within the weight that is left. Each arm draws its heaviest terms first, a few in each lap, and stops once it
is beaten or has no rival. A draw depends on its key alone, so the winner is that of the whole sums.

Games race in tiles of `width`, a power of two. A place is arm · width + game.
"""

from typing import Any

import numpy as np

from banditctl.compiler import memory
from banditctl.compiler.jit import inline, kernel, stage
from banditctl.compiler.simd import (
    LANES,
    any_lane,
    lanes_of,
    load,
    maximum,
    pack,
    ramp,
    store,
    where,
)
from banditctl.model.beta import draw_scratch, fill_draws
from banditctl.model.problem import Prior
from banditctl.model.state import FAILURES, LOST, PULLS, SUCCESSES, State
from banditctl.model.streams import GOLDEN, Purpose, counter, subkey
from banditctl.policies.contest import standings
from banditctl.policies.formula import Formula

TOO_CLOSE = -1  # in place of an arm

_F32, _U32, _U64 = np.float32, np.uint32, np.uint64
_SCORE = int(Purpose.SCORE)
MOST_PENDING = 100  # with many more, a weight could underflow on its way
_TILE_PLACES = 4096
_ROUNDING = 2.0**-19  # more than each pending pull can add to the error of a bound
# The rows of `runners`, the arms that are still drawing. Of a runner's _U pending pulls, its next term up has
# _WINS successes and its next term down has _LOSSES failures. _UP and _DOWN are the weights of those terms.
_RUNNER_ROWS = 8
_PLACE, _S, _F, _U, _WINS, _LOSSES, _UP, _DOWN = range(_RUNNER_ROWS)
_TERM_S, _TERM_F, _DELTA, _WEIGHT, _DRAW = range(5)  # the rows of `terms`, by term and then by runner
_WORST, _BEST, _BAR = range(3)  # the rows of `bounds`


@inline
def _enter(counts: np.ndarray, start: int, games: int, width: int, runners: np.ndarray) -> None:
    """At first, every place has a runner."""
    for arm in range(counts.shape[1]):
        s, f = counts[SUCCESSES, arm, start:], counts[FAILURES, arm, start:]
        pulls, lost = counts[PULLS, arm, start:], counts[LOST, arm, start:]
        own_s, own_f, u = runners[_S, arm * width :], runners[_F, arm * width :], runners[_U, arm * width :]
        for game in range(games):
            own_s[game], own_f[game] = s[game], f[game]
        for game in range(games):
            u[game] = np.int32(pulls[game] - lost[game] - s[game] - f[game])
        for game in range(games, width):
            own_s[game] = own_f[game] = u[game] = 0


@inline
def _list_central_terms(size: int, alpha: float, beta: float, runners: np.ndarray, terms: np.ndarray) -> None:
    for i in range(size):
        s, f, u = runners[_S, i], runners[_F, i], runners[_U, i]
        terms[_DELTA, i] = min(np.floor((u + _F32(1)) * (s + alpha) / (s + f + alpha + beta)), u)
    for x in range(0, size, LANES):
        delta = load(terms[_DELTA], x, LANES)
        store(terms[_TERM_S], x, LANES, load(runners[_S], x, LANES) + delta)
        store(terms[_TERM_F], x, LANES, load(runners[_F], x, LANES) + load(runners[_U], x, LANES) - delta)


@stage
def _keep_pending(size: int, runners: np.ndarray, terms: np.ndarray, bounds: np.ndarray) -> int:
    """With nothing pending, the first draw is the score. Returns how many runners are left."""
    kept = 0
    for x in range(0, size, LANES):
        u, draws = load(runners[_U], x, LANES), load(terms[_DRAW], x, LANES)
        margin, is_pending = (u + 2) * _ROUNDING, u > 0
        store(bounds[_WORST], x, LANES, where(is_pending, 0 - margin, draws))
        store(bounds[_BEST], x, LANES, where(is_pending, 1 + margin, draws))
        for row in (_S, _F, _U):
            pack(runners[row], kept, is_pending, load(runners[row], x, LANES))
        for row in (_DELTA, _DRAW):
            pack(terms[row], kept, is_pending, load(terms[row], x, LANES))
        kept += pack(runners[_PLACE], kept, is_pending, ramp(bounds[_BEST], x))
    return kept


@inline
def _ratio(k: Any, u: Any, own: Any, other: Any) -> Any:
    """P(k + 1) / P(k), where k counts the outcome whose shape in the posterior is `own`."""
    return (u - k) * (own + k) / ((k + 1) * (maximum(u - k - 1, 0) + other))


@inline
def _chance(wins: Any, losses: Any, a: Any, b: Any) -> Any:
    """By Pólya's urn: the commoner outcomes in a row, and then the few others, each put in any position."""
    won = losses < wins
    many, few = where(won, wins, losses), where(won, losses, wins)
    common, rare, one = where(won, a, b), where(won, b, a), lanes_of(_F32, 1)
    k, chance = one - 1, one
    while any_lane(k < many):  # the body tests k afresh: to carry a mask round a loop is slow
        factor = (common + k) / (a + b + k)
        k, chance = k + 1, chance * where(k + 1 > many, 1, factor)
    k = one - 1
    while any_lane(k < few):
        factor = (rare + k) * (many + (k + 1)) / ((a + b + many + k) * (k + 1))
        k, chance = k + 1, chance * where(k + 1 > few, 1, factor)
    return chance


@stage
def _weigh_central_terms(
    size: int, alpha: float, beta: float, runners: np.ndarray, terms: np.ndarray
) -> None:
    for x in range(0, size, LANES):
        a, b = load(runners[_S], x, LANES) + alpha, load(runners[_F], x, LANES) + beta
        u, wins = load(runners[_U], x, size - x), load(terms[_DELTA], x, size - x)
        weight = _chance(wins, u - wins, a, b)
        store(terms[_WEIGHT], x, LANES, weight)
        store(runners[_UP], x, LANES, weight * _ratio(wins, u, a, b))
        store(runners[_DOWN], x, LANES, weight * _ratio(u - wins, u, b, a))
        store(runners[_WINS], x, LANES, wins + 1)
        store(runners[_LOSSES], x, LANES, u - wins + 1)


@stage
def _list_next_terms(
    size: int, each: int, alpha: float, beta: float, runners: np.ndarray, terms: np.ndarray
) -> None:
    """A runner that has run out of terms repeats one, with no weight."""
    for term in range(each):
        for x in range(0, size, LANES):
            s, f, u = load(runners[_S], x, LANES), load(runners[_F], x, LANES), load(runners[_U], x, LANES)
            wins, losses = load(runners[_WINS], x, LANES), load(runners[_LOSSES], x, LANES)
            up, down = load(runners[_UP], x, LANES), load(runners[_DOWN], x, LANES)
            a, b, goes_up, at = s + alpha, f + beta, down < up, term * size + x
            delta = where(goes_up, wins, maximum(u - losses, 0))
            store(terms[_TERM_S], at, LANES, s + delta)
            store(terms[_TERM_F], at, LANES, f + u - delta)
            store(terms[_DELTA], at, LANES, delta)
            store(terms[_WEIGHT], at, LANES, maximum(up, down))
            store(runners[_UP], x, LANES, where(goes_up, up * _ratio(wins, u, a, b), up))
            store(runners[_DOWN], x, LANES, where(goes_up, down, down * _ratio(losses, u, b, a)))
            store(runners[_WINS], x, LANES, where(goes_up, wins + 1, wins))
            store(runners[_LOSSES], x, LANES, where(goes_up, losses, losses + 1))


@inline
def _number_places(size: int, runners: np.ndarray, places: np.ndarray) -> None:
    for i in range(size):
        places[i] = np.int32(runners[_PLACE, i])


@stage
def _tighten(size: int, each: int, places: np.ndarray, terms: np.ndarray, bounds: np.ndarray) -> None:
    gains, shortfalls, worst, best = terms[_TERM_S], terms[_TERM_F], bounds[_WORST], bounds[_BEST]
    for x in range(0, size, LANES):
        gain = shortfall = load(gains, 0, 0)
        for term in range(each):
            weight = load(terms[_WEIGHT], term * size + x, LANES)
            draw = load(terms[_DRAW], term * size + x, LANES)
            gain, shortfall = gain + weight * draw, shortfall + weight * (1 - draw)
        store(gains, x, LANES, gain)
        store(shortfalls, x, LANES, shortfall)
    for i in range(size):
        place = places[i]
        worst[place], best[place] = worst[place] + gains[i], best[place] - shortfalls[i]


@inline
def _fill_bars(arms: int, width: int, bounds: np.ndarray) -> None:
    """The score that an arm must be able to reach to stay in each game, or infinity if only one can."""
    worst, best = bounds[_WORST], bounds[_BEST]
    for x in range(0, width, LANES):
        bar, second = standings(worst, best, arms, width, x, LANES)
        store(bounds[_BAR], x, LANES, where(second < bar, np.inf, bar))


@stage
def _keep_contenders(
    size: int, width: int, places: np.ndarray, bounds: np.ndarray, leads: np.ndarray, runners: np.ndarray
) -> int:
    """Drop the runners that are beaten, have won, or have no terms left. Returns how many stay."""
    best, bars, kept = bounds[_BEST], bounds[_BAR], 0
    for i in range(size):
        leads[i] = best[places[i]] - bars[_U32(places[i] & (width - 1))]
    for x in range(0, size, LANES):
        weight = load(runners[_UP], x, size - x) + load(runners[_DOWN], x, size - x)
        stays = (load(leads, x, LANES) >= 0) & (weight > 0)
        for row in range(_RUNNER_ROWS):
            staying = pack(runners[row], kept, stays, load(runners[row], x, LANES))
        kept += staying
    return kept


@inline
def _name_winners(arms: int, width: int, bounds: np.ndarray, chosen: np.ndarray) -> None:
    worst, bars = bounds[_WORST], bounds[_BAR]
    for x in range(0, width, LANES):
        top, leader = load(worst, x, LANES), load(worst, 0, 0)
        for arm in range(1, arms):
            low = load(worst, arm * width + x, LANES)
            top, leader = maximum(top, low), where(top < low, arm, leader)
        store(bars, x, LANES, where(top >= load(bars, x, LANES), TOO_CLOSE, leader))
    for game in range(chosen.size):
        chosen[game] = bars[game]


@kernel
def _fill_winners(
    counts: np.ndarray,
    keys: np.ndarray,
    t: int,
    alpha: float,
    beta: float,
    width: int,
    out: np.ndarray,
    runners: np.ndarray,
    terms: np.ndarray,
    bounds: np.ndarray,
    places: np.ndarray,
    words: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray],
) -> None:
    arms, place_keys, runner_keys, term_keys = counts.shape[1], words[0], words[1], words[2]
    for start in range(0, out.size, width):
        chosen, game_keys = out[start : start + width], keys[start:]
        for arm in range(arms):
            row = place_keys[arm * width :]
            for game in range(chosen.size):
                row[game] = subkey(game_keys[game], counter(_SCORE, arm, t))
        size, each, lap = arms * width, 1, 1
        _enter(counts, start, chosen.size, width, runners)
        _list_central_terms(size, alpha, beta, runners, terms)
        while size:
            own_keys = place_keys if lap == 1 else runner_keys
            for term in range(each):
                row, deltas = term_keys[term * size :], terms[_DELTA, term * size :]
                for i in range(size):
                    row[i] = own_keys[i] + _U64(_U32(np.int32(deltas[i]))) * GOLDEN
            draws = terms[_DRAW, : each * size]
            fill_draws(terms[_TERM_S], terms[_TERM_F], alpha, beta, term_keys, False, draws, *scratch)
            if lap == 1:
                size = _keep_pending(size, runners, terms, bounds)
                _weigh_central_terms(size, alpha, beta, runners, terms)
                _number_places(size, runners, places)
            _tighten(size, each, places, terms, bounds)
            _fill_bars(arms, width, bounds)
            size = _keep_contenders(size, width, places, bounds, terms[_DRAW], runners)
            _number_places(size, runners, places)
            for i in range(size):
                runner_keys[i] = place_keys[places[i]]
            lap += 1
            each = min(lap, (term_keys.size - LANES) // max(size, 1))
            _list_next_terms(size, each, alpha, beta, runners, terms)
        _name_winners(arms, width, bounds, chosen)


def suits(formula: Formula, state: State) -> bool:
    if not formula.draws_posterior or state.t >= formula.log_odds_from:
        return False
    return not state.lateness and state.in_play is None and 0 < (state.most_pending or 0) <= MOST_PENDING


def winners(state: State, prior: Prior) -> np.ndarray:
    """Each game's arm, or TOO_CLOSE where rounding or a tie may decide."""
    games = max(min(_TILE_PLACES // state.arms, state.games), LANES)
    width = 1 << (games.bit_length() - 1)
    room, out = state.arms * width + LANES, memory.empty((state.games,), np.int32)
    _fill_winners(
        state.counts,
        state.keys,
        state.t,
        _F32(prior.alpha),
        _F32(prior.beta),
        width,
        out,
        runners=memory.scratch("runners", (_RUNNER_ROWS, room), _F32),
        terms=memory.scratch("terms", (5, 3 * room), _F32),
        bounds=memory.scratch("bounds", (3, room), _F32),
        places=memory.scratch("runners' places", (room,), _U32),
        words=memory.scratch("term keys", (3, 3 * room), _U64),
        scratch=draw_scratch(),
    )
    return out
