"""A game's next `LANES` deliveries and choices at once, with time along the vector.

Under a long delay, the outcomes that those turns will see are already on their way, and each changes one arm.
So one load reads an arm's score at every turn, and one more rewrites it from each outcome onwards. Lanes run
backwards in time, which makes "from this turn onwards" the front of a vector.
"""

from typing import NamedTuple

import numpy as np

from banditctl.compiler import memory
from banditctl.compiler.jit import inline, kernel
from banditctl.compiler.simd import (
    LANES,
    RUN,
    as_word,
    lanes_of,
    load,
    overwrite,
    prefetch,
    ramp,
    store,
    take_runs,
)
from banditctl.model.choice import choose_lanes, tie_scratch
from banditctl.model.layout import triangle
from banditctl.model.state import FAILURES, SUCCESSES, State
from banditctl.policies.lookup import ScoreTable
from banditctl.policies.tabled_choice import Lookups

TILE = 256  # games, or states
_U32, _U64 = np.uint32, np.uint64
_FEW_ARMS = 7  # each arm beyond these saves a game about what half a state costs in the table
_PLACE_BITS = 20  # an arm's code has its place in the table, and above that n, its known outcomes
_PLACE = (1 << _PLACE_BITS) - 1
_PITCH = LANES + 1  # a slot is arm · _PITCH + game. With an even pitch, the arms would crowd in the cache


class Ahead(NamedTuple):
    """The table, and the arrays in which `LANES` games are scored."""

    table: np.ndarray  # flat, by state and then lane
    random_ties: np.uint8
    codes: np.ndarray  # [slot]
    scores: np.ndarray  # [arm, game and then lane]
    flat_scores: np.ndarray  # [slot and then lane]
    slots: np.ndarray  # [turn, game]: where the outcome arrives
    gains: np.ndarray  # [turn, game]: what it adds to the code, besides n
    ties: np.ndarray
    chosen: np.ndarray  # [game and then lane]
    firsts: np.ndarray  # of each game in `chosen`


@kernel
def _interleave(tables: tuple[ScoreTable, ...], out: np.ndarray) -> None:
    for start in range(0, len(out), TILE):
        rows = out[start : start + TILE]
        for turn in range(LANES):
            scores = tables[turn].values[start:]
            for state in range(len(rows)):
                rows[state, LANES - 1 - turn] = scores[state]


def prepare(state: State, delay: int, lookups: Lookups) -> Ahead | None:
    """If it is possible, and pays."""
    (values, stride, _), arms = lookups.tables[0], state.arms
    if stride or len(lookups.tables) < LANES or not LANES - 1 <= delay < state.t:
        return None
    states = triangle(state.t + LANES - delay)
    if states > min((arms - _FEW_ARMS) * state.games // 2, _PLACE):
        return None
    _interleave(tuple(lookups.tables), table := memory.empty((states, LANES), values.dtype))
    if np.isnan(table.max()):  # one turn at a time will name the state, if any game reaches it
        return None
    scores = memory.scratch("scores ahead", (arms, _PITCH * LANES), values.dtype)
    return Ahead(
        table.ravel(),
        np.uint8(lookups.random_ties),
        np.empty(arms * _PITCH, _U32),
        scores,
        scores.ravel(),
        memory.scratch("slots", (LANES, LANES), _U32),
        memory.scratch("gains", (LANES, LANES), _U32),
        tie_scratch(arms),
        memory.scratch("chosen ahead", (LANES * LANES,), np.int32),
        np.arange(LANES, dtype=_U32) * LANES,
    )


@inline
def _enter(counts: np.ndarray, start: int, count: int, codes: np.ndarray) -> None:
    for arm in range(counts.shape[1]):
        s = lanes_of(_U32, load(counts[SUCCESSES, arm], start, count))
        n = s + load(counts[FAILURES, arm], start, count)
        store(codes, arm * _PITCH, LANES, n << _PLACE_BITS | triangle(n) + s)
        prefetch(counts[SUCCESSES, arm], start + 4 * LANES)
        prefetch(counts[FAILURES, arm], start + 4 * LANES)


@inline
def _leave(counts: np.ndarray, start: int, count: int, codes: np.ndarray) -> None:
    for arm in range(counts.shape[1]):
        code = load(codes, arm * _PITCH, LANES)
        n = code >> _PLACE_BITS
        s = (code & _PLACE) - triangle(n)
        store(counts[SUCCESSES, arm], start, count, s)
        store(counts[FAILURES, arm], start, count, n - s)


@inline
def _read_events(
    events: np.ndarray, start: int, count: int, arms: int, slots: np.ndarray, gains: np.ndarray
) -> None:
    """A failure moves its arm n + 1 places on in the table, and a success one further."""
    lanes, reciprocal = ramp(events, 0), 2**32 // events.size + 1
    row = lanes_of(_U32, as_word(load(events, start, count) - lanes - start) * reciprocal >> 32)  # of counts
    won = lanes_of(_U32, row >= arms)
    store(slots, 0, LANES, (row - won * arms) * _PITCH + lanes)
    store(gains, 0, LANES, won + (1 + (1 << _PLACE_BITS)))
    prefetch(events, start + 2 * LANES)


@inline
def _fill_scores(arms: int, count: int, ahead: Ahead) -> None:
    table, codes, scores = ahead.table, ahead.codes, ahead.flat_scores
    for arm in range(arms):
        for slot in range(_U64(arm * _PITCH), _U64(arm * _PITCH + LANES)):
            store(scores, slot * LANES, LANES, load(table, (codes[slot] & _PLACE) * LANES, LANES))
    for turn in range(LANES):
        for game in range(count):
            slot = ahead.slots[turn, game]
            code = codes[slot] = codes[slot] + (codes[slot] >> _PLACE_BITS) + ahead.gains[turn, game]
            overwrite(scores, slot * LANES, LANES - turn, load(table, (code & _PLACE) * LANES, LANES))


@inline
def deliver_and_choose(
    counts: np.ndarray,
    ring: np.ndarray,
    due: np.ndarray,
    keys: np.ndarray,
    t: int,
    first: int,
    ahead: Ahead,
    out: np.ndarray,
) -> None:
    """For the games from `first` on. `due` has each turn's row of the ring, and `out` is [turn, game]."""
    arms, times = counts.shape[1], t + LANES - 1 - ramp(out[0], 0)
    for start in range(first, min(first + TILE, keys.size), LANES):
        count = min(keys.size - start, LANES)
        _enter(counts, start, count, ahead.codes)
        for turn in range(LANES):
            _read_events(ring[due[turn]], start, count, arms, ahead.slots[turn], ahead.gains[turn])
        _fill_scores(arms, count, ahead)
        for game in range(count):
            key, at = keys[_U64(start + game)], game * LANES
            chosen, _ = choose_lanes(ahead.scores, at, LANES, ahead.random_ties, key, times, ahead.ties)
            store(ahead.chosen, at, LANES, chosen)
        _leave(counts, start, count, ahead.codes)
        for lane in range(0, LANES, RUN):
            for step, chosen in enumerate(take_runs(ahead.chosen[lane:], ahead.firsts, 0)):
                store(out[LANES - 1 - lane - step], start - first, LANES, chosen)
