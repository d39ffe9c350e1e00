"""An event is a settled pull: the flat position in `State.counts` that it will add one to."""

import numpy as np

from banditctl.compiler.jit import inline, kernel
from banditctl.compiler.simd import LANES, load, ramp, store
from banditctl.model.state import PULLS

FEW_ARMS = 3  # up to here, a vector pass over every arm is faster than visiting one arm of each game
_TILE = 2048


@inline
def add_tile(events: np.ndarray, start: int, counts: np.ndarray, planes: int, flat: np.ndarray) -> None:
    """The events of the games from `start` on, all in the first so many planes. `flat` is `counts`."""
    _, arms, games = counts.shape
    if arms > FEW_ARMS:
        for event in events:
            flat[event] += 1
        return

    def add(x: int, count: int) -> None:
        row_starts = load(events, x, count) - ramp(events, start + x)
        for row in range(planes * arms):
            at = row * games + start + x
            store(flat, at, count, load(flat, at, count) + (row_starts == row * games))

    whole = events.size // LANES * LANES
    for x in range(0, whole, LANES):
        add(x, LANES)
    if whole < events.size:
        add(whole, events.size - whole)


@kernel
def _add(events: np.ndarray, counts: np.ndarray, planes: int, flat: np.ndarray) -> None:
    for start in range(0, events.size, _TILE):
        add_tile(events[start : start + _TILE], start, counts, planes, flat)


def add_events(events: np.ndarray, counts: np.ndarray, planes: int = PULLS) -> None:
    """One event for each game, all in the first so many planes."""
    _add(events, counts, planes, counts.ravel())
