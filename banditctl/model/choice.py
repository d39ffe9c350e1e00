"""From scores, or probabilities, to arms.

Scores in single precision tie when they are equal. Those in double tie when they differ by rounding alone.
"""

from typing import Any, NamedTuple

import numpy as np

from banditctl.compiler import memory
from banditctl.compiler.jit import anywhere, inline, kernel
from banditctl.compiler.simd import LANES, any_lane, lanes_of, load, maximum, store, where
from banditctl.model.streams import Purpose, counter, draw, to_uniform

TILE = 512
TIE = 1e-12  # for the values of whole games: those that are closer than this differ by rounding alone
RELATIVE_TIE = 2.0**-44
_TIE_BREAK = int(Purpose.TIE)


class Scores(NamedTuple):
    values: np.ndarray  # [arm, game]
    random_ties: np.ndarray | bool  # for all games or for each; otherwise the first arm wins a tie


@anywhere
def _tied_range(best: Any) -> tuple[Any, Any]:
    return best * (1 - RELATIVE_TIE), best * (1 + RELATIVE_TIE)


@inline
def choose_lanes(
    values: np.ndarray, start: int, count: int, random: Any, keys: Any, t: Any, ties: np.ndarray
) -> tuple[Any, Any]:
    """Each lane's arm, and whether it has a NaN. `ties` counts the best arms up to each one.

    Lanes may be games at one time, or times in one game: either `keys` or `t` is a vector.
    """
    best = load(values[0], start, count)
    invalid = best != best
    for arm in range(1, len(values)):
        scores = load(values[arm], start, count)
        best, invalid = maximum(best, scores), invalid | (scores != scores)
    if values.itemsize == 8:
        shrunk, grown = _tied_range(best)
        best = where(best < 0, grown, shrunk)
    tied = chosen = lanes_of(np.int16, 0)
    for arm in range(len(values)):
        tied = where(load(values[arm], start, count) < best, tied, tied + 1)
        store(ties, arm * LANES, LANES, tied)
    rank = chosen + 1  # of the arm to take, among the best
    if any_lane(tied > 1):
        bits = draw(keys, counter(_TIE_BREAK, 0, t)) >> 32
        rank = rank + (bits * tied >> 32) * random
    for arm in range(len(values) - 1):
        chosen = chosen + (load(ties, arm * LANES, LANES) < rank)
    return chosen, invalid


@inline
def choose_tile(
    values: np.ndarray, random: np.ndarray, keys: np.ndarray, t: int, chosen: np.ndarray, ties: np.ndarray
) -> bool:
    """Fill `chosen` from the first columns of `values`. False if a score is NaN."""
    whole, invalid = chosen.size // LANES * LANES, lanes_of(np.bool_, False)

    def fill(x: int, count: int) -> Any:
        given = load(random, x, count), load(keys, x, count)
        arms, invalid = choose_lanes(values, x, count, *given, t, ties)
        store(chosen, x, count, arms)
        return invalid

    for x in range(0, whole, LANES):  # apart from the rest, since masks are slow on some CPUs
        invalid = invalid | fill(x, LANES)
    if whole < chosen.size:
        invalid = invalid | fill(whole, chosen.size - whole)
    return not any_lane(invalid)


def tie_scratch(arms: int) -> np.ndarray:
    return memory.scratch("ties", (arms * LANES,), np.int16)


@kernel
def _fill_choices(*arguments: Any) -> bool:
    return choose_tile(*arguments)


def choose(scores: Scores, keys: np.ndarray, t: int) -> np.ndarray | None:
    """Each game's best arm, or None if a score is NaN."""
    arms, random = memory.empty(keys.shape, np.int32), np.full(keys.size, scores.random_ties, np.uint8)
    values = np.ascontiguousarray(scores.values)
    return arms if _fill_choices(values, random, keys, t, arms, tie_scratch(len(values))) else None


def chances(scores: Scores) -> np.ndarray:
    """[arm, game]: the probability that `choose` picks the arm."""
    best = scores.values.max(axis=0)
    tied = scores.values >= (np.minimum(*_tied_range(best)) if best.itemsize == 8 else best)
    tied &= scores.random_ties | (np.cumsum(tied, axis=0, dtype=np.int16) == 1)
    return tied / tied.sum(axis=0)


@kernel
def _fill_drawn(
    shares: np.ndarray, keys: np.ndarray, stream: int, t: int, arms: np.ndarray, levels: np.ndarray
) -> None:
    for start in range(0, arms.size, TILE):
        chosen, tile_keys = arms[start : start + TILE], keys[start:]
        for game in range(chosen.size):
            levels[game] = to_uniform(draw(tile_keys[game], counter(stream, 0, t)))
        for arm in range(shares.shape[0]):
            row = shares[arm, min(start, shares.shape[1] - chosen.size) :]
            for game in range(chosen.size):
                is_drawn = (levels[game] >= 0) & (levels[game] < row[game])
                chosen[game] += np.int32(is_drawn) * (np.int32(arm) - chosen[game])
                levels[game] -= row[game]


def draw_arms(
    shares: np.ndarray, keys: np.ndarray, purpose: Purpose, t: int, otherwise: np.ndarray
) -> np.ndarray:
    """Each game draws an arm with these probabilities, and keeps `otherwise` with whatever they leave.

    `shares` is [arm, game], or has one column for all games.
    """
    if shares.shape[1] == 1:
        shares = shares.repeat(min(keys.size, TILE), axis=1)
    arms = otherwise.astype(np.int32)
    _fill_drawn(np.ascontiguousarray(shares, float), keys, int(purpose), t, arms, np.empty(TILE))
    return arms
