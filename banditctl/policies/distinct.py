"""Most games share their state with another game, so a costly score is computed once for each state."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from banditctl.compiler import memory
from banditctl.compiler.jit import kernel
from banditctl.compiler.simd import LANES, load, store, where
from banditctl.model.choice import Scores
from banditctl.model.problem import Prior
from banditctl.model.state import FAILURES, LOST, PULLS, SUCCESSES, State
from banditctl.model.streams import GOLDEN
from banditctl.policies.policy import Scorer

_U64 = np.uint64
_TILE = 2048
_READ = FAILURES, SUCCESSES, PULLS
_ORIGIN = LOST  # in sorted counts, this unread plane has each arm's own number


@kernel
def _fill_codes(digits: np.ndarray, rows: np.ndarray, base: int, codes: np.ndarray) -> None:
    for start in range(0, codes.size, _TILE):
        tile = codes[start : start + _TILE]
        tile[:] = 0
        for row in rows:
            own = digits[row, start:]
            for i in range(tile.size):
                tile[i] = tile[i] * _U64(base) + _U64(own[i])


def _codes(digits: np.ndarray, rows: np.ndarray, base: int) -> np.ndarray:
    """Each column of these rows, read as one number."""
    codes = np.empty(digits.shape[1], _U64)
    _fill_codes(digits, rows, base, codes)
    return codes


@kernel
def _number(
    codes: np.ndarray, seen: np.ndarray, shift: int, numbers: np.ndarray, firsts: np.ndarray
) -> np.uint32:
    """`seen` is a hash table. A code that another pushes out gets a second number, which only costs time."""
    found, numbers[0], firsts[0] = np.uint32(1), 0, 0
    for i in range(_U64(1), _U64(codes.size)):  # the front of `codes` is reused, for the code of each number
        code = codes[i]
        place = code * GOLDEN >> _U64(shift)
        number = seen[place]
        is_new = codes[number] != code
        codes[found], firsts[found] = code, i  # whether new or not, since a branch would cost more
        numbers[i] = seen[place] = found if is_new else number
        found = np.uint32(found + is_new)
    return found


def _numbered(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct codes, and use them up. Returns each code's number, and a place for each number."""
    (numbers, firsts), bits = np.empty((2, codes.size), np.uint32), codes.size.bit_length()
    return numbers, firsts[: _number(codes, np.zeros(1 << bits, np.uint32), 64 - bits, numbers, firsts)]


def distinct_arms(state: State, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some of these places, with all their states. And for each place, the one of those that is like it."""
    if not places.size or (state.t + 1) ** 3 > 1 << 64:
        return places, places
    numbers, firsts = _numbered(_codes(np.array(state.at(places)), np.arange(3), state.t + 1))
    distinct = places.take(firsts)
    return distinct, distinct.take(numbers)


@kernel
def _put_in_order(counts: np.ndarray, is_like_next: np.ndarray, out: np.ndarray) -> None:
    """Sort like arms by their pulls, most first, and note where each came from.

    Those within one pull of each other keep their order, since it decides how a table's values are added up.
    """
    _, arms, games = counts.shape
    for start in range(0, games, _TILE):
        size = min(games - start, _TILE)
        for plane in range(len(counts)):
            for arm in range(arms):
                given, row = counts[plane, arm, start:], out[plane, arm, start:]
                for i in range(size):
                    row[i] = arm if plane == _ORIGIN else given[i]
        for unsorted in range(arms - 1, 0, -1):
            for arm in range(unsorted):
                for x in range(start, start + size * is_like_next[arm], LANES):
                    count = games - x
                    swaps = load(out[PULLS, arm], x, count) + 1 < load(out[PULLS, arm + 1], x, count)
                    for plane in range(len(counts)):
                        first, second = load(out[plane, arm], x, count), load(out[plane, arm + 1], x, count)
                        store(out[plane, arm], x, count, where(swaps, second, first))
                        store(out[plane, arm + 1], x, count, where(swaps, first, second))


@kernel
def _fill_ranks(counts: np.ndarray, base: int, firsts: np.ndarray, ranks: np.ndarray) -> None:
    """By pulls and then by known outcomes, with each state's number in the low half."""
    for i in range(firsts.size):
        game, rank = firsts[i], np.int64(0)
        for arm in range(counts.shape[1] - 1):
            rank = rank * base + counts[PULLS, arm, game]
        for arm in range(counts.shape[1] - 1):
            rank = rank * base + counts[SUCCESSES, arm, game] + counts[FAILURES, arm, game]
        ranks[i] = _U64(rank) << _U64(32) | _U64(i)


@kernel
def _take(counts: np.ndarray, games: np.ndarray, out: np.ndarray) -> None:
    for plane in _READ:
        for arm in range(counts.shape[1]):
            given, row = counts[plane, arm], out[plane, arm]
            for i in range(games.size):
                row[i] = given[games[i]]


@kernel
def _hand_out(
    scores: np.ndarray,
    order: np.ndarray,
    numbers: np.ndarray,
    origins: np.ndarray,
    by_number: np.ndarray,
    out: np.ndarray,
) -> None:
    """`scores` are of the states whose numbers are in `order`. Each game gets its own, in its own order."""
    for i in range(order.size):
        for arm in range(len(scores)):
            by_number[order[i], arm] = scores[arm, i]
    for game in range(numbers.size):
        for arm in range(len(scores)):
            out[np.uint16(origins[arm, game]), game] = by_number[numbers[game], arm]


class Distinct(Scorer):
    """For a policy that reads the successes, failures and pulls alone, and treats arms with one prior alike.

    It gets similar states side by side, so that its branches and its reads of memory are predictable.
    """

    def __init__(self, inner: Scorer, priors: Sequence[Prior]) -> None:
        self.inner = inner
        self.is_like_next = np.array([prior == other for prior, other in itertools.pairwise(priors)])

    def scores(self, state: State) -> Scores:
        arms, base = state.arms, state.t + 1
        if base ** (3 * arms - 1) > 1 << 64:
            return self.inner.scores(state)
        counts = memory.empty(state.counts.shape, state.counts.dtype)
        _put_in_order(state.counts, self.is_like_next, counts)
        rows = np.arange(4 * arms).reshape(4, arms).take(_READ, axis=0).ravel()
        numbers, firsts = _numbered(_codes(counts.reshape(4 * arms, -1), rows[:-1], base))  # t gives the last
        ranks, distinct = np.empty(firsts.size, _U64), np.zeros((4, arms, firsts.size), counts.dtype)
        _fill_ranks(counts, base, firsts, ranks)
        ranks.sort()
        order = ranks.astype(np.uint32)
        _take(counts, firsts.take(order), distinct)
        scores, ties = self.inner.scores(replace(state, counts=distinct, keys=state.keys[: firsts.size]))
        values = memory.empty((arms, state.games), scores.dtype)
        _hand_out(scores, order, numbers, counts[_ORIGIN], np.empty(scores.T.shape, scores.dtype), values)
        return Scores(values, ties)
