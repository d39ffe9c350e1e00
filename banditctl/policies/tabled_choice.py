"""A table's look-ups and the choice in one pass, over a tile of games whose scores stay in the cache."""

from typing import Any, NamedTuple

import numpy as np

from banditctl.compiler import memory
from banditctl.compiler.jit import inline, kernel
from banditctl.compiler.simd import LANES
from banditctl.model.choice import choose_tile, tie_scratch
from banditctl.model.state import State
from banditctl.policies.lookup import ScoreTable, look_up_tile

MOST_AHEAD = LANES
LEAST_TILE = 128  # games
_TILE_SCORES = 4096  # which stay in the first cache, beside the table's busiest part


class Lookups(NamedTuple):
    """At each of some steps in a row, a policy pulls the arm whose state has the highest score in a table."""

    tables: list[ScoreTable]
    random_ties: bool


def steps_ahead(arms: int) -> int:
    """The most tables that are worth having at once. With few arms, they soon outweigh the games."""
    return min(2 * arms - 2, MOST_AHEAD)


class Scratch(NamedTuple):
    """The arrays in which a tile of games is scored."""

    random: np.ndarray  # [game]: whether ties are broken at random
    scores: np.ndarray
    places: np.ndarray
    ties: np.ndarray


def tile_scratch(arms: int, table: ScoreTable, random_ties: bool) -> Scratch:
    games = max(_TILE_SCORES // arms // LEAST_TILE, 1) * LEAST_TILE
    scores = memory.scratch("scores", (arms, games + LANES), table.values.dtype)
    places = memory.scratch("places", (games,), np.uint32)
    return Scratch(np.full(games, random_ties, np.uint8), scores, places, tie_scratch(arms))


@inline
def fill_best(
    counts: np.ndarray,
    first: int,
    table: ScoreTable,
    keys: np.ndarray,
    t: int,
    arms: np.ndarray,
    scratch: Scratch,
) -> bool:
    """The choices of the games from `first` on. False if a score is NaN."""
    valid, width = True, scratch.places.size
    for start in range(0, arms.size, width):
        chosen = arms[start : start + width]
        for arm in range(len(scratch.scores)):
            look_up_tile(
                counts, arm, first + start, table, scratch.scores[arm, : chosen.size], scratch.places
            )
        valid &= choose_tile(scratch.scores, scratch.random, keys[first + start :], t, chosen, scratch.ties)
    return valid


@kernel
def _fill_best(*arguments: Any) -> bool:
    return fill_best(*arguments)


def look_up_best(state: State, table: ScoreTable, random_ties: bool) -> np.ndarray | None:
    """Each game's best arm, or None if a score is NaN."""
    arms, scratch = memory.empty((state.games,), np.int32), tile_scratch(state.arms, table, random_ties)
    return arms if _fill_best(state.counts, 0, table, state.keys, state.t, arms, scratch) else None
