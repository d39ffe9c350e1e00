"""Several turns of the loop at once, for a sweep under a constant delay whose choices come from tables.

A world that is large enough to pay for tables does not fit in the CPU's cache. So each tile of its games
takes all the turns before the next tile is fetched. A turn is made of the same parts as the loop's own.
"""

import numpy as np

from banditctl.compiler import memory
from banditctl.compiler.jit import kernel
from banditctl.model.state import LOST, PULLS
from banditctl.policies.lookup import ScoreTable
from banditctl.policies.policy import Policy
from banditctl.policies.tabled_choice import (
    LEAST_TILE,
    MOST_AHEAD,
    Scratch,
    fill_best,
    steps_ahead,
    tile_scratch,
)
from banditctl.simulation import choices_ahead
from banditctl.simulation.by_pull import ByPull, pull_tile
from banditctl.simulation.choices_ahead import Ahead, deliver_and_choose
from banditctl.simulation.events import add_tile
from banditctl.simulation.ring import Ring
from banditctl.simulation.tally import sum_pull

_TILE_ARMS = 1 << 14  # summed over a tile's games
_DUE, _SENT = range(2)  # for each turn, rows of the ring


@kernel
def _play(
    t: int,
    tables: tuple[ScoreTable, ...],
    rows: np.ndarray,
    ring: np.ndarray,
    counts: np.ndarray,
    flat: np.ndarray,
    keys: np.ndarray,
    rates: np.ndarray,
    best_rates: np.ndarray,
    regrets: np.ndarray,
    steps: np.ndarray,
    scratch: Scratch,
    ahead: Ahead | None,
    arms: np.ndarray,
    chances: np.ndarray,
    won: np.ndarray,
    words: np.ndarray,
) -> tuple[int, int]:
    """Returns the turns taken, and the first game of the tile that a score of NaN stopped, if any did."""
    pulls = flat[PULLS * rates.size :]
    for start in range(0, keys.size, won.size):
        stop = min(start + won.size, keys.size)
        if ahead is not None:  # settled when compiling
            deliver_and_choose(counts, ring, rows[:, _DUE], keys, t, start, ahead, arms)
        for turn in range(len(steps)):
            chosen = arms[0 if ahead is None else turn, : stop - start]
            if ahead is None:
                if rows[turn, _DUE] >= 0:
                    add_tile(ring[rows[turn, _DUE], start:stop], start, counts, LOST, flat)
                if not fill_best(counts, start, tables[turn], keys, t + turn, chosen, scratch):
                    return turn, start
            events = ring[rows[turn, _SENT], start:]
            pull_tile(chosen, start, keys, rates, pulls, chances, won, events, words)
            sum_pull(regrets[start:stop], chances, best_rates[start:], steps[turn])
    return len(steps), 0


def leap(world: ByPull, policy: Policy, regrets: np.ndarray, steps: np.ndarray) -> int:
    """Take a turn for each of the first of these steps of a tally. Returns how many, which can be 0."""
    state, ring, truth = world.state, world.transit, world.truth
    if not isinstance(ring, Ring) or world.ages or world.unreported or truth.drifts:
        return 0
    if not (lookups := policy.lookups(state, ring.delay, min(len(steps), steps_ahead(state.arms)))):
        return 0
    tables, times = lookups.tables, range(state.t, state.t + len(lookups.tables))
    tile = max(_TILE_ARMS // state.arms // LEAST_TILE, 1) * LEAST_TILE
    if ahead := choices_ahead.prepare(state, ring.delay, lookups):
        tile = choices_ahead.TILE
    turns, start = _play(
        state.t,
        tuple((tables * MOST_AHEAD)[:MOST_AHEAD]),  # of one length, so that it is compiled once
        np.array([(ring.due_row(t), ring.row(t)) for t in times]),
        ring.rows,
        state.counts,
        state.counts.ravel(),
        state.keys,
        truth.rates_at(0).ravel(),
        truth.best_rates_at(0),
        regrets,
        steps[: len(times)],
        tile_scratch(state.arms, tables[0], lookups.random_ties),
        ahead,
        memory.scratch("chosen", (len(tables) if ahead else 1, tile), np.int32),
        memory.scratch("chances", (tile,), np.uint32),
        memory.scratch("won", (tile,), np.uint8),
        memory.scratch("words", (tile,), np.uint64),
    )
    state.t += turns
    if turns < len(times):  # the policy raises an error that names the state
        state.most_pending = min(state.t, ring.delay)
        policy.probabilities(state.select(np.arange(start, state.games)[:tile]))
    return turns
