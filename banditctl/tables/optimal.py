"""V_H, the best expected reward to come when outcomes are immediate (Section II-C of the paper).

With pᵢ the posterior mean of arm i, and V = 0 after the last pull:

    V(x) = maxᵢ  pᵢ·(1 + γ·V(x + success on i)) + (1 − pᵢ)·γ·V(x + failure on i)

Layer t depends on layer t + 1 alone. `model.layout` numbers the states.
"""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from banditctl.compiler.jit import inline, kernel
from banditctl.compiler.simd import LANES, Vector, gather, load, maximum, prefetch, ramp, store
from banditctl.model.layout import Layout, layer_sizes, locate
from banditctl.model.precision import precision_for
from banditctl.model.problem import Prior
from banditctl.tables.table import Piece, Table, in_threads

MAX_ARMS, MAX_HORIZON = 8, 5000
_ENTRIES_PER_CALL = 1 << 22
_AHEAD = 1024  # entries that are fetched early, as large layers lie in main memory


@inline
def _action_value(
    later: np.ndarray, start: int, count: int, stride: int, step: int, mean: Vector, gamma: np.floating
) -> Vector:
    """Pulling one arm, from a vector of states. `stride` leads along the row, and `step` to a success."""
    if stride == 1:
        lose, win = load(later, start, count), load(later, start + step, count)
        prefetch(later, start + step + _AHEAD)
    else:  # the pull puts this arm ahead of the innermost one
        lose, win = gather(later, start, count, stride), gather(later, start + step, count, stride)
    return lose * gamma + mean * ((win - lose) * gamma + 1)


@inline
def _better(first: Vector, second: Vector, floor: np.floating | None) -> Vector:
    """With a floor, the worse arm is pulled that often."""
    best = maximum(first, second)
    if floor is None:  # settled when compiling
        return best
    return best + ((first - best) + (second - best)) * floor


@inline
def _fill_plane(
    plane: np.ndarray,
    length: int,
    later: np.ndarray,
    origin: np.ndarray,
    strides: np.ndarray,
    means: np.ndarray,
    gamma: np.floating,
    floor: np.floating | None,
) -> None:
    """The better of the two innermost arms."""
    first, second, first_means, second_means = origin[0], origin[1], means[0], means[1]
    first_step, stride, step = strides[0, 1], strides[1, 0], strides[1, 1]

    def fill(row: int, x: int, count: int) -> None:
        inner = _action_value(
            later, first + row * first_step + x, count, 1, 1, load(first_means, x, LANES), gamma
        )
        outer = _action_value(
            later, second + row * step + x * stride, count, stride, step, second_means[row], gamma
        )
        prefetch(plane, row * length + x + _AHEAD)
        store(plane, row * length + x, count, _better(inner, outer, floor))

    last = (length - 1) // LANES * LANES
    for row in range(plane.size // length):
        for x in range(0, last, LANES):  # unmasked, which is faster
            fill(row, x, LANES)
        fill(row, last, length - last)


@inline
def _raise_plane(
    plane: np.ndarray,
    length: int,
    later: np.ndarray,
    start: int,
    strides: np.ndarray,
    step: int,
    mean: np.floating,
    gamma: np.floating,
) -> None:
    """Let one more arm compete."""
    stride, row_stride = strides[0], strides[1]
    if stride == 1 and row_stride == length:
        length = plane.size  # one long row

    def raise_lanes(place: int, start: int, count: int) -> None:
        value = _action_value(later, start, count, stride, step, mean, gamma)
        store(plane, place, count, maximum(load(plane, place, count), value))

    last = (length - 1) // LANES * LANES
    for place in range(0, plane.size, length):
        for x in range(0, last, LANES):
            raise_lanes(place + x, start + x * stride, LANES)
        raise_lanes(place + last, start + last * stride, length - last)
        start += row_stride


@kernel
def _fill_slabs(
    slabs: np.ndarray,
    out: np.ndarray,
    later: np.ndarray,
    later_offsets: np.ndarray,
    ranks: np.ndarray,
    groups: np.ndarray,
    priors: np.ndarray,
    gamma: np.floating,
    floor: np.floating | None,
    integers: np.ndarray,
    means: np.ndarray,
) -> None:
    arms = groups.size
    child, axes, successes, origin = integers[0], integers[1], integers[2], integers[3]
    strides = integers[4:]  # [arm pulled, arm]: strides in the slab that the pull leads to
    place = 0
    for pulls in slabs:
        length, planes = pulls[0] + 1, 1
        for arm in range(arms):
            for other in range(arms):
                child[other] = pulls[other] + (other == arm)
            origin[arm] = locate(arms, child, groups, later_offsets, ranks, axes, strides[arm])
            for s in range(0, pulls[arm] + 1, LANES):
                alpha, beta = priors[arm, 0], priors[arm, 1]
                store(means[arm], s, LANES, (ramp(out, s) + alpha) / (alpha + beta + pulls[arm]))
            successes[arm] = 0
            planes *= pulls[arm] + 1 if arm > 1 else 1

        for _ in range(planes):
            plane = out[place : place + length * (pulls[1] + 1)]
            place += plane.size
            _fill_plane(plane, length, later, origin, strides, means, gamma, floor)
            for arm in range(2, arms):
                mean = means[arm, successes[arm]]
                _raise_plane(plane, length, later, origin[arm], strides[arm], strides[arm, arm], mean, gamma)

            for axis in range(2, arms):  # on to the next plane, like an odometer
                move = 1 if successes[axis] < pulls[axis] else -pulls[axis]
                successes[axis] += move
                for arm in range(arms):
                    origin[arm] += move * strides[arm, axis]
                if move == 1:
                    break


@dataclass(frozen=True)
class OptimalTable(Table):
    """Layers 1 … horizon of V_H, in order: the decision at time t reads layer t + 1."""

    priors: tuple[Prior, ...]
    gamma: float = 1.0

    kind = "optimal"

    @property
    def dtype(self) -> np.dtype:
        return precision_for(self.priors)

    @functools.cached_property
    def layout(self) -> Layout:
        return Layout(self.priors)

    @functools.cached_property
    def sizes(self) -> list[int]:
        return [round(size) for size in layer_sizes(self.priors, self.horizon)]

    @functools.cached_property
    def starts(self) -> list[int]:
        return [-1, *itertools.accumulate(self.sizes[1:], initial=0)]

    @property
    def entries(self) -> int:
        return self.starts[-1]

    @property
    def build_seconds(self) -> float:
        return self.entries * len(self.priors) * 2.5e-10

    @property
    def build_memory(self) -> int:
        return 2 * self.sizes[-1] * self.dtype.itemsize

    def layer(self, values: np.ndarray, t: int) -> np.ndarray:
        return values[self.starts[t] : self.starts[t + 1]]

    def _fill_last(self, out: np.ndarray, threads: int) -> None:
        in_threads(lambda part: part.fill(0), np.array_split(out, threads), threads)

    def _floor(self) -> float:
        """The least chance of each of two arms."""
        return 0.0

    def step_back(self, t: int, later: np.ndarray, out: np.ndarray, threads: int) -> np.ndarray:
        """Compute layer t into the front of `out`, from layer t + 1."""
        out = out[: self.sizes[t]]
        if t == self.horizon:
            self._fill_last(out, threads)
            return out
        layout, arms = self.layout, len(self.priors)
        slabs, starts, _, _ = layout.layer(t)
        _, _, later_offsets, ranks = layout.layer(t + 1)
        priors, gamma = layout.priors.astype(out.dtype), out.dtype.type(self.gamma)
        floor = out.dtype.type(self._floor()) or None
        calls = max(out.size // _ENTRIES_PER_CALL, threads)
        cuts = starts.searchsorted([out.size * call // calls for call in range(calls + 1)])

        def fill(part: slice) -> None:
            scratch = np.empty((4 + arms, arms), np.int64), np.empty((arms, t + LANES), out.dtype)
            into = out[starts[part.start] :]
            _fill_slabs(
                slabs[part], into, later, later_offsets, ranks, layout.groups, priors, gamma, floor, *scratch
            )

        in_threads(
            fill, itertools.starmap(slice, itertools.pairwise(cuts)), threads if out.size > 1 << 20 else 1
        )
        return out

    def backwards(self, last: int, threads: int, dtype: np.dtype) -> Iterator[tuple[int, np.ndarray]]:
        """Layers horizon … last, in two alternating buffers."""
        buffers = np.empty((2, self.sizes[-1]), dtype)
        layer = buffers[0]
        for t in range(self.horizon, last - 1, -1):
            layer = self.step_back(t, layer, buffers[t % 2], threads)
            yield t, layer

    def pieces(self, threads: int) -> Iterator[Piece]:
        return ((self.starts[t], layer) for t, layer in self.backwards(1, threads, self.dtype))

    def value(self, threads: int) -> float:
        """V at the start of the game, in double precision."""
        *_, (_, root) = self.backwards(0, threads, np.dtype(np.float64))
        return float(root[0])
