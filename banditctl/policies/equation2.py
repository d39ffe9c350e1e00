"""Equation (2) of the paper: PARDI in its general form (Fig. 7), applied to the no-delay action values.

Averaging arm i's action value over all pending outcomes is the same as giving arm i one more pending
pull and averaging V:

    Qᵢ = pᵢ + γ · Σ_δ V(s + δ, f + u + eᵢ − δ) · Πⱼ Pⱼ(δⱼ)

Every term lies in one slab of layer t + 1. A lost outcome stays pending here, as the layer requires.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from banditctl.compiler.jit import inline, kernel
from banditctl.compiler.simd import LANES, load, prefetch, ramp, store, total
from banditctl.model.choice import TIE, Scores
from banditctl.model.lateness import Young
from banditctl.model.layout import locate
from banditctl.model.pending import NEGLIGIBLE_IN_DOUBLE, NEGLIGIBLE_IN_SINGLE, SLACK
from banditctl.model.state import FAILURES, PULLS, SUCCESSES, State
from banditctl.model.streams import GOLDEN
from banditctl.model.unknown import fill_law
from banditctl.policies.policy import Scorer
from banditctl.tables.optimal import OptimalTable

_U64 = np.uint64  # an unsigned index needs no check for negative values
_TILE = 64  # games whose laws are written before any is read
_AHEAD = 2  # games, by which a box is fetched before it is summed
_HASH_BITS, _KEPT_LAWS, _KEPT_WEIGHTS = 14, 4096, 1 << 19  # the most that are kept for arms to share
_CODE, _LEAST, _SIZE = range(3)  # for each law: its arm's state, its first δ, and how many follow
_LAW, _SLAB, _CORNER = range(3)  # for each arm of a game: its law, and its box's slab and start
_AXES, _STRIDES, _OFFSET = range(3)  # of a slab


@inline
def _fill_laws(
    a: float, b: float, u: int, weights: np.ndarray, low: int, size: int, laws: np.ndarray
) -> None:
    """From the weights, P for u and for u + 1 pending pulls, starting at δ = low. `weights[low]` is spare."""
    if u == 0:
        laws[0, 0], laws[1, 0], laws[1, 1] = 1, b / (a + b), a / (a + b)
        return
    sums = load(weights, low + 1, size)
    for x in range(LANES, size, LANES):
        sums = sums + load(weights, low + 1 + x, size - x)
    scale = 1 / total(sums)
    for x in range(0, size + 1, LANES):
        delta = ramp(weights, low + x)
        same, one_fewer = load(weights, low + x + 1, size - x), load(weights, low + x, size - x + 1)
        store(laws[0], x, LANES, same * scale)
        store(
            laws[1], x, LANES, (same * (u - delta + b) + one_fewer * (delta - 1 + a)) * (scale / (a + b + u))
        )


@inline
def _mean(law: np.ndarray, low: int, size: int) -> float:
    mean = 0.0
    for x in range(0, size, LANES):
        mean += total(load(law, x, size - x) * ramp(law, low + x))
    return mean


@inline
def _box_mean(
    layer: np.ndarray,
    corner: int,
    pulled: int,
    axes: np.ndarray,
    strides: np.ndarray,
    numbers: np.ndarray,
    spans: np.ndarray,
    laws: np.ndarray,
    at: np.ndarray,
    arms: int,
) -> float:
    """The weighted sum of a box of values, one contiguous row at a time."""

    def along(axis: int) -> tuple[np.ndarray, int]:
        number, is_pulled = _U64(numbers[_U64(axes[axis])]), axes[axis] == pulled
        return laws[number, _U64(is_pulled)], spans[number, _SIZE] + is_pulled

    (inner_law, length), (second_law, rows) = along(0), along(1)
    stride, sums = strides[_U64(axes[1])], load(layer, 0, 0)
    while True:
        weight = 1.0
        for axis in range(2, arms):
            weight *= along(axis)[0][_U64(at[axis])]
        for x in range(0, length, LANES):
            column = load(layer, corner + x, length - x) * second_law[0]
            for row in range(1, rows):
                column = column + load(layer, corner + x + row * stride, length - x) * second_law[row]
            sums = sums + column * load(inner_law, x, length - x) * weight
        for axis in range(2, arms):  # on to the next plane, like an odometer
            move = 1 if at[axis] + 1 < along(axis)[1] else -at[axis]
            at[axis] += move
            corner += move * strides[_U64(axes[axis])]
            if move == 1:
                break
        else:
            return total(sums)


@inline
def _prefetch_box(
    layer: np.ndarray,
    corner: int,
    pulled: int,
    slab: np.ndarray,
    numbers: np.ndarray,
    spans: np.ndarray,
    arms: int,
) -> None:
    """Most boxes are a few short rows, far apart in a large layer. A masked load waits for all its lanes."""

    def along(axis: int) -> tuple[int, int]:
        arm = _U64(slab[_AXES, axis])
        return spans[_U64(numbers[arm]), _SIZE] + (arm == pulled), slab[_STRIDES, arm]

    (length, _), (rows, stride), (planes, plane_stride) = along(0), along(1), along(arms - 1)
    for plane in range(planes if arms > 2 else 1):
        for row in range(rows):
            start = corner + plane * plane_stride + row * stride
            for x in (0, LANES, (length - 1) | (LANES - 1)):
                prefetch(layer, start + x)


@kernel
def _fill_action_values(
    counts: np.ndarray,
    young: Young | None,
    order: tuple[int, ...],
    groups: np.ndarray,
    priors: np.ndarray,
    gamma: float,
    negligible: float,
    layer: np.ndarray,
    offsets: np.ndarray,
    ranks: np.ndarray,
    out: np.ndarray,
    integers: np.ndarray,
    tiled: np.ndarray,
    slabs: np.ndarray,
    weights: np.ndarray,
    hashed: np.ndarray,
    spans: np.ndarray,
    rates: np.ndarray,
    laws: np.ndarray,
) -> None:
    """Arms in the same state share a law, and neighbouring games with the same pulls share their slabs."""
    arms = len(order)  # known when compiling, so the loops over arms unroll
    pulls, at, kept, located = integers[0], integers[1], 0, 0

    def seen(arm: int, game: int) -> tuple[np.int64, ...]:
        place, column = _U64(order[arm]), _U64(game)
        s, f = np.int64(counts[SUCCESSES, place, column]), np.int64(counts[FAILURES, place, column])
        return s, f, counts[PULLS, place, column] - s - f

    for start in range(0, out.shape[1], _TILE):
        tile = range(min(_TILE, out.shape[1] - start))
        first = kept = kept if kept + _TILE * arms <= len(laws) else 0  # once full, forget them all
        for i in tile:
            for arm in range(arms):
                s, f, u = seen(arm, start + i)
                code = groups[arm] << 48 | s << 32 | f << 16 | u  # no horizon needs more bits
                slot = _U64(code) * GOLDEN >> _U64(64 - _HASH_BITS)
                number: Any = np.int64(hashed[slot])
                if young is not None or number >= kept or spans[_U64(number), _CODE] != code:
                    number, hashed[slot], kept = kept, kept, kept + 1
                    own, span = weights[_U64(number - first)], spans[_U64(number)]
                    a, b = priors[arm, 0] + s, priors[arm, 1] + f
                    place = order[arm] * out.shape[1] + start + i
                    low, high = fill_law(a, b, u, negligible, own[1:], young, place)
                    span[_CODE], span[_LEAST], span[_SIZE], own[_U64(low)] = code, low, high - low, 0
                tiled[i, _LAW, arm] = number
        for new in range(_U64(first), _U64(kept)):
            code, low, size = spans[new, _CODE], spans[new, _LEAST], spans[new, _SIZE]
            prior, u = priors[_U64(code >> 48)], code & 0xFFFF
            a, b = prior[0] + (code >> 32 & 0xFFFF), prior[1] + (code >> 16 & 0xFFFF)
            _fill_laws(a, b, u, weights[new - _U64(first)], low, size, laws[new])
            rates[new] = a / (a + b) if young is None else (a + _mean(laws[new, 0], low, size)) / (a + b + u)
        for i in tile:
            game, numbers, is_new = _U64(start + i), tiled[i, _LAW], i == 0
            for arm in range(arms):
                is_new |= pulls[arm] != counts[PULLS, _U64(order[arm]), game]
                pulls[arm] = counts[PULLS, _U64(order[arm]), game]
            if is_new:
                located = i
                for arm in range(arms):
                    axes, strides = slabs[i, arm, _AXES], slabs[i, arm, _STRIDES]
                    pulls[arm] += 1
                    slabs[i, arm, _OFFSET, 0] = locate(arms, pulls, groups, offsets, ranks, axes, strides)
                    pulls[arm] -= 1
            for arm in range(arms):
                slab = slabs[_U64(located), arm]
                axes, strides, corner = slab[_AXES], slab[_STRIDES], slab[_OFFSET, 0]
                for other in range(arms):
                    least = counts[SUCCESSES, _U64(order[other]), game] + spans[_U64(numbers[other]), _LEAST]
                    corner += least * strides[other]
                tiled[i, _SLAB, arm], tiled[i, _CORNER, arm] = located, corner
        for i in range(-_AHEAD, len(tile)):
            for arm in range(arms if i + _AHEAD < len(tile) else 0):
                coming = tiled[_U64(i + _AHEAD)]
                slab = slabs[_U64(coming[_SLAB, arm]), arm]
                _prefetch_box(layer, coming[_CORNER, arm], arm, slab, coming[_LAW], spans, arms)
            if i < 0:
                continue
            game, numbers = _U64(start + i), tiled[i, _LAW]
            for arm in range(arms):
                number, twin = _U64(numbers[arm]), arm
                for other in range(arm):  # arms in the same state must tie, whatever the rounding
                    rival = _U64(numbers[other])
                    if spans[rival, _CODE] == spans[number, _CODE] and rates[rival] == rates[number]:
                        twin = other
                if twin < arm:
                    out[order[arm], game] = out[order[twin], game]
                else:
                    slab, corner = slabs[_U64(tiled[i, _SLAB, arm]), arm], tiled[i, _CORNER, arm]
                    axes, strides = slab[_AXES], slab[_STRIDES]
                    later = _box_mean(layer, corner, arm, axes, strides, numbers, spans, laws, at, arms)
                    out[_U64(order[arm]), game] = rates[number] + gamma * later


class Equation2(Scorer):
    """`layer(t)` gives V's layer t, from a stored table or from a stream, in either precision."""

    def __init__(self, table: OptimalTable, layer: Callable[[int], np.ndarray], random_ties: bool) -> None:
        self.table, self.layer, self.random_ties = table, layer, random_ties

    def scores(self, state: State) -> Scores:
        layout, layer = self.table.layout, self.layer(state.t + 1).view()
        layer.flags.writeable = False  # as a mapped table is, so that one compiled kernel serves both
        _, _, offsets, ranks = layout.layer(state.t + 1)
        is_double = layer.dtype == np.float64
        values = np.empty((state.arms, state.games), layer.dtype)
        room = (state.t if state.most_pending is None else state.most_pending) + 2 + SLACK
        kept = max(0 if state.lateness else min(_KEPT_LAWS, _KEPT_WEIGHTS // room), _TILE * state.arms)
        _fill_action_values(
            state.as_reported().counts,
            state.young(),
            order=tuple(layout.order.tolist()),
            groups=layout.groups,
            priors=layout.priors,
            gamma=float(self.table.gamma),
            negligible=NEGLIGIBLE_IN_DOUBLE if is_double else NEGLIGIBLE_IN_SINGLE,
            layer=layer,
            offsets=offsets,
            ranks=ranks,
            out=values,
            integers=np.zeros((2, state.arms), np.int64),
            tiled=np.empty((_TILE, 3, state.arms), np.int64),
            slabs=np.empty((_TILE, state.arms, 3, state.arms), np.int64),
            weights=np.empty((_TILE * state.arms, room)),
            hashed=np.zeros(1 << _HASH_BITS, np.uint16),
            spans=np.empty((kept, 3), np.int64),
            rates=np.empty(kept),
            laws=np.empty((kept, 2, room), layer.dtype),
        )
        if is_double:  # keep the precision as a shortfall from the best arm
            values -= (best := values.max(axis=0))
            values[values > -TIE * np.minimum(best, 1)] = 0
        return Scores(values.astype(np.float32, copy=False), self.random_ties)
