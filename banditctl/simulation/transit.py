"""Outcomes on their way to the player.

An event is the flat position in `State.counts` that it will add one to.
"""

import numpy as np

from banditctl.model.delays import Delay
from banditctl.model.jit import kernel
from banditctl.model.state import LOST
from banditctl.model.streams import Purpose, counter, draw

_DELAY = int(Purpose.DELAY)
_CHUNK = 128
_LAG_BITS, _LOSS_BITS = 40, 24


@kernel
def add_events(events: np.ndarray, counts: np.ndarray) -> None:
    for event in events:
        counts[event] += 1


class Ring:
    """A constant delay: each step's events are one row, delivered together."""

    def __init__(self, delay: int, horizon: int, games: int) -> None:
        self.delay, self.games = delay, games
        self.last_in_time = horizon - delay - 2  # later pulls share a spare row
        self.rows = np.empty((max(min(delay, self.last_in_time), 0) + 2, games), np.uint32)

    def outbox(self, t: int) -> np.ndarray:
        return self.rows[t % (len(self.rows) - 1) if t <= self.last_in_time else -1]

    def send(self, t: int, arms: np.ndarray) -> None:
        pass

    def deliver(self, t: int, counts: np.ndarray) -> None:
        if t > self.delay:
            add_events(self.outbox(t - self.delay - 1), counts.ravel())

    def oldest_pending(self, t: int, length: int) -> np.ndarray:
        queues, oldest = np.zeros(self.games, np.int64), max(t - self.delay, 0)
        for pull in range(oldest, oldest + length):
            events = self.outbox(pull)
            on_second_arm = np.minimum(events, events - np.uint32(2 * self.games)) >= self.games
            queues += queues + (on_second_arm if pull <= self.last_in_time else 0)
        return queues


@kernel
def _draw_lags(
    events: np.ndarray,
    arms: np.ndarray,
    keys: np.ndarray,
    t: int,
    laws: np.ndarray,
    cdfs: np.ndarray,
    guides: np.ndarray,
    guide_shift: int,
    losses: np.ndarray,
    waits: np.ndarray,
    bits: np.ndarray,
    lags: np.ndarray,
) -> None:
    """Invert each law's distribution function, and redirect the events that are lost."""
    plane = np.uint32(laws.shape[1] * events.size)
    for game in range(events.size):
        bits[game] = draw(keys[game], counter(_DELAY, 0, t))
    for game in range(events.size):
        success = np.uint32(events[game] >= plane)
        law = laws[success, np.uint32(arms[game])]
        level = bits[game] >> np.uint64(_LOSS_BITS)
        lag = np.uint64(guides[law, level >> np.uint64(guide_shift)])
        while level >= cdfs[law, lag]:
            lag += np.uint64(1)
        lags[game] = lag + waits[law]
        lost = np.uint32(bits[game] & np.uint64((1 << _LOSS_BITS) - 1) < losses[law])
        events[game] += lost * (np.uint32(LOST) - success) * plane


@kernel
def _file(
    events: np.ndarray, lags: np.ndarray, ends: np.ndarray, pool: np.ndarray, free: np.ndarray, spare: int
) -> int:
    """Append each event to the chain of chunks for its lag. A chunk starts with a link to the one before."""
    for game in range(events.size):
        lag = lags[game]
        if lag < ends.size:
            end = ends[lag]
            if end % np.uint32(_CHUNK) == 0:
                spare -= 1
                pool[free[spare]] = end
                end = free[spare] + np.uint32(1)
            pool[end] = events[game]
            ends[lag] = end + np.uint32(1)
    return spare


@kernel
def _deliver_chain(end: int, pool: np.ndarray, free: np.ndarray, spare: int, counts: np.ndarray) -> int:
    while end:
        start = (end - 1) // _CHUNK * _CHUNK
        for event in pool[start + 1 : end]:
            counts[event] += 1
        free[spare], spare, end = start, spare + 1, np.int64(pool[start])
    return spare


class Calendar:
    """Any delay: events are filed under the time when they fall due, and released every `block` pulls."""

    def __init__(self, delay: Delay, block: int, horizon: int, arms: int, keys: np.ndarray) -> None:
        self.block, self.keys = block, keys
        by_outcome = [[delay.law(arm, success) for arm in range(arms)] for success in (0, 1)]
        distinct = list(dict.fromkeys(law for row in by_outcome for law in row))
        laws = np.array([[distinct.index(law) for law in row] for row in by_outcome], np.uint32)
        cdfs = np.array([[*law.cdf(horizon), 1] for law in distinct])
        cdfs = np.rint(np.minimum(cdfs, 1) * 2**_LAG_BITS).astype(np.uint64)
        shift = _LAG_BITS - max(12, horizon.bit_length())
        levels = np.arange(0, 1 << _LAG_BITS, 1 << shift, np.uint64)
        guides = np.array([cdf.searchsorted(levels, "right") for cdf in cdfs], np.uint32)
        losses = np.array([round(law.lost * 2**_LOSS_BITS) for law in distinct], np.uint64)
        self.sampler = laws, cdfs, guides, shift, losses
        self.batches = np.array([law.batch for law in distinct])
        self.events, self.lags = np.empty((2, keys.size), np.uint32)
        self.bits = np.empty(keys.size, np.uint64)
        self.ends = np.zeros(horizon, np.uint32)  # by due time: just past its last event in the pool
        self.pool, self.free, self.spare = np.empty(0, np.uint32), np.empty(0, np.uint32), 0

    def outbox(self, t: int) -> np.ndarray:
        return self.events

    def send(self, t: int, arms: np.ndarray) -> None:
        needed = self.events.size // (_CHUNK - 1) + min(self.events.size, self.ends.size) + 1
        if self.spare < needed:
            self._grow(max(needed, self.free.size // 2))
        waits = (-(t + 1) % self.batches).astype(np.uint64)
        _draw_lags(self.events, arms, self.keys, t, *self.sampler, waits, self.bits, self.lags)
        self.spare = _file(self.events, self.lags, self.ends[t + 1 :], self.pool, self.free, self.spare)

    def _grow(self, chunks: int) -> None:
        added = (self.pool.size + _CHUNK * np.arange(chunks, dtype=np.uint32))[::-1]
        self.free = np.concatenate([added, self.free])
        self.pool = np.concatenate([self.pool, np.empty(chunks * _CHUNK, np.uint32)])
        self.spare += chunks

    def deliver(self, t: int, counts: np.ndarray) -> None:
        if t and t % self.block == 0:
            for end in self.ends[t - self.block + 1 : t + 1].tolist():
                self.spare = _deliver_chain(end, self.pool, self.free, self.spare, counts.ravel())
