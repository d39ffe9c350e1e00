"""Reading the scores of games from a table of all the states at one time step."""

from typing import Any, NamedTuple

import numpy as np

from banditctl.compiler import memory
from banditctl.compiler.jit import inline, kernel
from banditctl.compiler.lists import fill_taken
from banditctl.compiler.simd import LANES, lanes_of, load, store
from banditctl.model.choice import TILE
from banditctl.model.layout import triangle
from banditctl.model.state import FAILURES, LOST, PULLS, SUCCESSES, State

_U32 = np.uint32


class ScoreTable(NamedTuple):
    """With n = s + f, the score of (s, f, u) is at u·stride + triangle(n) + s."""

    values: np.ndarray
    stride: int = 0  # from each level of pending pulls to the next. A policy that ignores them has one level
    is_relative: bool = False  # it scores the first of two arms, and the second's score is its successes


@inline
def _places(counts: np.ndarray, arm: int, start: int, count: int, stride: int) -> Any:
    s = lanes_of(_U32, load(counts[SUCCESSES, arm], start, count))
    n = s + load(counts[FAILURES, arm], start, count)
    places = triangle(n) + s
    if not stride:
        return places
    unlost = load(counts[PULLS, arm], start, count) - load(counts[LOST, arm], start, count)
    return places + (lanes_of(_U32, unlost) - n) * stride


@inline
def look_up_tile(
    counts: np.ndarray, arm: int, start: int, table: ScoreTable, scores: np.ndarray, places: np.ndarray
) -> None:
    if arm and table.is_relative:
        successes = counts[SUCCESSES, arm, start:]
        for game in range(scores.size):
            scores[game] = successes[game]
        return
    whole, left = scores.size // LANES * LANES, scores.size % LANES
    for x in range(0, whole, LANES):
        store(places, x, LANES, _places(counts, arm, start + x, LANES, table.stride))
    if left:
        store(places, whole, left, _places(counts, arm, start + whole, left, table.stride))
    fill_taken(table.values, places, scores)


@kernel
def _fill_scores(
    counts: np.ndarray, first: int, last: int, table: ScoreTable, out: np.ndarray, places: np.ndarray
) -> None:
    for arm in range(first, last):
        for start in range(0, out.shape[1], TILE):
            look_up_tile(counts, arm, start, table, out[arm, start : start + TILE], places)


def look_up(state: State, arms: slice, table: ScoreTable, out: np.ndarray) -> None:
    _fill_scores(state.counts, arms.start, arms.stop, table, out, np.empty(TILE, _U32))


@inline
def end_places(counts: np.ndarray, start: int, count: int) -> tuple[Any, Any]:
    """In a table of one level, if all pending pulls fail and if all succeed. `counts` is [plane, place]."""
    n = lanes_of(_U32, load(counts[PULLS], start, count) - load(counts[LOST], start, count))
    row = triangle(n)
    return row + load(counts[SUCCESSES], start, count), row + n - load(counts[FAILURES], start, count)


@kernel
def _fill_ends(
    counts: np.ndarray, first: int, last: int, base: np.ndarray, out: np.ndarray, places: np.ndarray
) -> None:
    worst_places, best_places = places[0], places[1]
    for arm in range(first, last):
        for start in range(0, out.shape[2], TILE):
            worst, best = out[0, arm, start : start + TILE], out[1, arm, start : start + TILE]
            for x in range(0, worst.size, LANES):
                lowest, highest = end_places(counts, arm * out.shape[2] + start + x, worst.size - x)
                store(worst_places, x, LANES, lowest)
                store(best_places, x, LANES, highest)
            fill_taken(base, worst_places, worst)
            fill_taken(base, best_places, best)


def look_up_ends(state: State, arms: slice, base: np.ndarray, out: np.ndarray) -> None:
    """From a table of one level, the scores if all the pending pulls fail, and if all succeed."""
    places = memory.scratch("ends", (2, TILE), _U32)
    _fill_ends(state.counts.reshape(4, -1), arms.start, arms.stop, base, out, places)


@kernel
def rises(values: np.ndarray, t: int) -> bool:
    """Whether, in a table of one level, no score falls when a failure is swapped for a success."""
    holds = True
    for n in range(t + 1):
        row = values[triangle(n) :]
        for s in range(n):
            holds &= row[s + 1] >= row[s]
    return holds


@kernel
def fill_relative(values: np.ndarray, known: int, out: np.ndarray) -> bool:
    """Rescore the first of two arms as the successes with which the second would draw level.

    They have so many known outcomes between them. False unless every success raises a score.
    """
    holds = values[0] == values[0]
    for n in range(known + 1):
        row, rival, relative = values[triangle(n) :], values[triangle(known - n) :], out[triangle(n) :]
        level = np.uint64(0)
        for s in range(n + 1):
            while level <= known - n and rival[level] < row[s]:
                level += np.uint64(1)
            relative[s] = level if level <= known - n and rival[level] == row[s] else level - 0.5
        for s in range(n):
            holds &= row[s + 1] > row[s]
    return holds


@kernel
def largest_pending(counts: np.ndarray) -> np.int32:
    """The deepest level of the table that these games need."""
    most = np.int32(0)
    for arm in range(counts.shape[1]):
        for game in range(counts.shape[2]):
            settled = counts[SUCCESSES, arm, game] + counts[FAILURES, arm, game] + counts[LOST, arm, game]
            most = max(most, np.int32(counts[PULLS, arm, game] - settled))
    return most
