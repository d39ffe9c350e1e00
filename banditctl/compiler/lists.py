"""Picking a few entries out of a row, a vector at a time."""

import numpy as np

from banditctl.compiler.jit import inline
from banditctl.compiler.simd import LANES, load, negative_lanes, store, take, trailing_zeros

_U64 = np.uint64


@inline
def fill_taken(values: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    """`out[:] = values[places[: out.size]]`, for places that are `uint32`."""
    whole = out.size // LANES * LANES
    for x in range(0, whole, LANES):
        store(out, x, LANES, take(values, places, x))
    for i in range(whole, out.size):
        out[i] = values[places[i]]


@inline
def _negatives(row: np.ndarray, start: int, count: int) -> np.uint64:
    """One bit for each of up to 64 entries."""
    marks = _U64(0)
    for x in range(0, 4 * LANES, LANES):
        marks |= negative_lanes(load(row, start + x, count - x)) << _U64(x)
    return marks


@inline
def list_negatives(row: np.ndarray, first: int, places: np.ndarray, found: int) -> int:
    """Add the places of negative entries, numbered from `first`, after those found. Returns the new count."""
    for start in range(0, row.size, 4 * LANES):
        is_whole = row.size - start >= 4 * LANES  # apart from the rest, since masks are slow on some CPUs
        marks = _negatives(row, start, 4 * LANES) if is_whole else _negatives(row, start, row.size - start)
        while marks:
            places[_U64(found)] = _U64(first + start) + trailing_zeros(marks)
            found, marks = found + 1, marks & (marks - _U64(1))
    return found
