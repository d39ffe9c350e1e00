"""Reading the scores of games from a table [pending pulls, triangle(s + f) + s]."""

import numpy as np

from banditctl.model.choice import TILE, choose_tile
from banditctl.model.jit import inline, kernel
from banditctl.model.state import FAILURES, LOST, PULLS, SUCCESSES, State

_U32 = np.uint32


@inline
def _look_up_tile(
    counts: np.ndarray, arm: int, start: int, table: np.ndarray, scores: np.ndarray, places: np.ndarray
) -> None:
    s, f = counts[SUCCESSES, arm, start:], counts[FAILURES, arm, start:]
    for game in range(scores.size):
        n = _U32(s[game] + f[game])
        places[game] = (_U32(n * _U32(n + _U32(1))) >> _U32(1)) + _U32(s[game])
    if table.shape[0] > 1:
        pulls, lost = counts[PULLS, arm, start:], counts[LOST, arm, start:]
        for game in range(scores.size):
            places[game] += (pulls[game] - lost[game] - s[game] - f[game]) * table.shape[1]
    entries = table[0]  # and on into the later rows
    for game in range(scores.size):
        scores[game] = entries[_U32(places[game])]


@kernel
def _fill_scores(
    counts: np.ndarray, first: int, last: int, table: np.ndarray, out: np.ndarray, places: np.ndarray
) -> None:
    for arm in range(first, last):
        for start in range(0, out.shape[1], TILE):
            _look_up_tile(counts, arm, start, table, out[arm, start : start + TILE], places)


def look_up(state: State, arms: slice, table: np.ndarray, out: np.ndarray) -> None:
    _fill_scores(state.counts, arms.start, arms.stop, table, out, np.empty(TILE, np.int32))


@kernel
def _fill_best(
    counts: np.ndarray,
    table: np.ndarray,
    random: np.ndarray,
    keys: np.ndarray,
    t: int,
    arms: np.ndarray,
    scores: np.ndarray,
    work: np.ndarray,
) -> bool:
    valid = True
    for start in range(0, arms.size, TILE):
        chosen = arms[start : start + TILE]
        for arm in range(scores.shape[0]):
            _look_up_tile(counts, arm, start, table, scores[arm, : chosen.size], work[0])
        valid &= choose_tile(scores, 0, random, keys[start:], t, chosen, work)
    return valid


def look_up_best(state: State, table: np.ndarray, random_ties: bool) -> np.ndarray | None:
    """`look_up` and `choose` in one pass, so that the scores never leave the CPU's cache."""
    arms, random = np.empty(state.games, np.int32), np.full(TILE, random_ties)
    scratch = np.empty((state.arms, TILE + 16), np.float32), np.empty((2, TILE), np.int32)
    return arms if _fill_best(state.counts, table, random, state.keys, state.t, arms, *scratch) else None


@kernel
def largest_pending(counts: np.ndarray) -> np.int32:
    """The last row of the table that these games need."""
    most = np.int32(0)
    for arm in range(counts.shape[1]):
        for game in range(counts.shape[2]):
            settled = counts[SUCCESSES, arm, game] + counts[FAILURES, arm, game] + counts[LOST, arm, game]
            most = max(most, np.int32(counts[PULLS, arm, game] - settled))
    return most
