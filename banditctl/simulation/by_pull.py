"""A world that plays one pull at a time, with its games along the vector lanes.

The n-th pull of an arm has the same outcome whichever algorithm makes it, and whenever. So algorithms,
delays and horizons face the same games.
"""

import functools
from typing import Any

import numpy as np

from banditctl.compiler import memory
from banditctl.compiler.jit import inline, kernel
from banditctl.compiler.simd import LANES, as_word, lanes_of, load, prefetch, ramp, store, where
from banditctl.model.state import PULLS
from banditctl.model.streams import Purpose, counter, mix, subkey
from banditctl.policies.policy import Policy
from banditctl.simulation.ages import Ages
from banditctl.simulation.calendar import Calendar
from banditctl.simulation.cell import Cell
from banditctl.simulation.events import FEW_ARMS, add_events
from banditctl.simulation.ring import Ring
from banditctl.simulation.unreported import Unreported
from banditctl.simulation.world import World

_OUTCOME = int(Purpose.OUTCOME)
_TILE = 1024
_U32 = np.uint32


@inline
def _select(arms: Any, start: int, count: int, games: int, rates: np.ndarray, pulls: np.ndarray) -> Any:
    """Among few arms: the rate of each lane's arm, and the number of its pull, which is then counted."""
    chances = numbers = lanes_of(_U32, 0)
    for arm in range(FEW_ARMS if rates.size > 2 * games else 2):  # so that the loop unrolls
        is_pulled, so_far = arms == arm, load(pulls, arm * games + start, count)
        chances = where(is_pulled, load(rates, arm * games + start, count), chances)
        numbers = where(is_pulled, so_far, numbers)
        store(pulls, arm * games + start, count, so_far + is_pulled)
    return chances, as_word(numbers)


@inline
def pull_tile(
    chosen: np.ndarray,
    start: int,
    keys: np.ndarray,
    rates: np.ndarray,
    pulls: np.ndarray,
    chances: np.ndarray,
    won: np.ndarray,
    events: np.ndarray,
    words: np.ndarray,
) -> None:
    """Make the pulls of the games from `start` on, and fill the last four arrays from their beginnings.

    `rates` and `pulls` are flat, by arm and then game.
    """
    games, whole = keys.size, chosen.size // LANES * LANES
    has_few = rates.size <= FEW_ARMS * games
    if not has_few:
        for game in range(chosen.size):  # until the outcomes are drawn, an event is the pull's place
            events[game] = _U32(_U32(chosen[game]) * _U32(games)) + _U32(start + game)
        for game in range(chosen.size):
            place = events[game]
            rate, number = rates[place], pulls[place]
            chances[game], words[game], pulls[place] = rate, number, number + 1

    def fill_keys(x: int, count: int) -> None:
        arms = load(chosen, x, count)
        if has_few:
            chance, number = _select(arms, start + x, count, games, rates, pulls)
            store(chances, x, count, chance)
        else:
            number = load(words, x, count)
        store(words, x, count, subkey(load(keys, start + x, count), counter(_OUTCOME, arms, number)))

    def fill_outcomes(x: int, count: int) -> None:
        wins = load(chances, x, count) > mix(load(words, x, count)) >> 33
        failures = load(chosen, x, count) * games + ramp(chosen, start + x)
        store(won, x, count, wins)
        store(events, x, count, where(wins, failures + rates.size, failures))
        prefetch(events, x + games)  # a ring's next row

    for x in range(0, whole, LANES):  # two short loops keep the pipelines fuller than one long one
        fill_keys(x, LANES)
    for x in range(0, whole, LANES):
        fill_outcomes(x, LANES)
    if whole < chosen.size:
        fill_keys(whole, chosen.size - whole)
        fill_outcomes(whole, chosen.size - whole)


@kernel
def _pull(
    arms: np.ndarray,
    keys: np.ndarray,
    rates: np.ndarray,
    pulls: np.ndarray,
    chances: np.ndarray,
    won: np.ndarray,
    events: np.ndarray,
    words: np.ndarray,
) -> None:
    for start in range(0, arms.size, _TILE):
        outputs = chances[start:], won[start:], events[start:], words
        pull_tile(arms[start : start + _TILE], start, keys, rates, pulls, *outputs)


class ByPull(World):
    def __init__(
        self, cell: Cell, seed: object, numbers: range, last: int | None = None, end: int | None = None
    ) -> None:
        super().__init__(cell, seed, numbers, last, end)
        arms, games, block = cell.problem.arms, len(numbers), cell.algorithm.block
        self.transit: Ring | Calendar
        if cell.delay.constant is not None and block == 1:
            self.end = min(self.end, self.last + cell.delay.constant)  # no pull is due later
            self.transit = Ring(cell.delay.constant, self.end, games)
        else:
            self.transit = Calendar(cell.delay, block, self.end, arms, self.state.keys)
        self.ages = Ages(cell, games) if cell.algorithm.entry.reads_ages(cell.setting) else None
        self.unreported = Unreported(cell, games) if cell.setting.lateness else None
        self.pulled_rates = memory.empty((games,), _U32)  # of the last pull
        self._wins, self._words = memory.empty((games,), np.uint8), memory.empty((_TILE,), np.uint64)

    def deliver(self) -> None:
        state, transit, t = self.state, self.transit, self.state.t
        transit.deliver(t, state.counts)
        if isinstance(transit, Ring):
            state.most_pending = min(t, transit.delay)
            state.oldest_pending = functools.partial(transit.oldest_pending, t)
        if self.ages:
            state.pending_by_age = functools.partial(self.ages.pending, t)
            state.pulls_by_age = functools.partial(self.ages.pulls, t)
        if self.unreported:
            state.lateness = self.unreported.at(t)

    def advance(self, policy: Policy) -> None:
        state, t = self.state, self.state.t
        if t < self.last:
            arms, events = policy.choose(state), self.transit.outbox(t)
            rates, pulls = self.truth.rates_at(t).ravel(), state.counts[PULLS].ravel()
            _pull(arms, state.keys, rates, pulls, self.pulled_rates, self._wins, events, self._words)
            lags = self.ages.lags_of(t, arms) if self.ages else None
            if self.unreported:
                self.unreported.send(self.transit, t, arms, lags)
            else:
                self.transit.send(t, arms, lags)
        state.t = t + 1

    def add_last_outcomes(self, counts: np.ndarray, successes: np.ndarray) -> None:
        if self.state.t <= self.last:
            add_events(self.transit.outbox(self.state.t - 1), counts)
            successes += self._wins

    def elapsed(self) -> np.ndarray:
        arrivals = self.transit.arrivals if isinstance(self.transit, Calendar) else None
        return arrivals.now if arrivals else super().elapsed()
