"""Equation (2) of the paper: PARDI in its general form (Fig. 7), applied to the no-delay action values.

Averaging arm i's action value over all pending outcomes is the same as giving arm i one more pending
pull and averaging V:

    Qᵢ = pᵢ + γ · Σ_δ V(s + δ, f + u + eᵢ − δ) · Πⱼ Pⱼ(δⱼ)

Every term lies in one block of layer t + 1. A lost outcome stays pending here, as the layer requires.
"""

from collections.abc import Callable

import numpy as np

from banditctl.model.choice import Scores
from banditctl.model.jit import inline, kernel
from banditctl.model.layout import locate
from banditctl.model.pending import NEGLIGIBLE_IN_DOUBLE, NEGLIGIBLE_IN_SINGLE, fill_weights
from banditctl.model.simd import LANES, load, ramp, store, total
from banditctl.model.state import FAILURES, PULLS, SUCCESSES, State
from banditctl.policies.policy import Policy
from banditctl.tables.bayes import TIE
from banditctl.tables.optimal import OptimalTable


@inline
def _fill_laws(
    a: float, b: float, u: int, negligible: float, law: np.ndarray, laws: np.ndarray
) -> tuple[int, int]:
    """P for u and for u + 1 pending pulls, from the first δ that matters. Returns that δ, and how many do."""
    if u == 0:
        laws[0, 0], laws[1, 0], laws[1, 1] = 1, b / (a + b), a / (a + b)
        return 0, 1
    low, high, weight_sum = fill_weights(a, b, u, negligible, law[1:])
    law[low] = 0
    scale, step_scale = 1 / weight_sum, 1 / (weight_sum * (a + b + u))
    for x in range(0, high - low + 1, LANES):
        left, delta = high - low - x, ramp(law, low + x)
        same, one_fewer = load(law, low + x + 1, left), load(law, low + x, left + 1)
        store(laws[0], x, LANES, same * scale)
        store(laws[1], x, LANES, (same * (u - delta + b) + one_fewer * (delta - 1 + a)) * step_scale)
    return low, high - low


@inline
def _box_mean(
    layer: np.ndarray,
    corner: int,
    pulled: int,
    axes: np.ndarray,
    strides: np.ndarray,
    sizes: np.ndarray,
    laws: np.ndarray,
    at: np.ndarray,
) -> float:
    """The weighted sum of a box of values, one contiguous row at a time."""
    inner, second = axes[0], axes[1]
    inner_law, length = laws[inner, np.int64(inner == pulled)], sizes[inner] + (inner == pulled)
    second_law, rows = laws[second, np.int64(second == pulled)], sizes[second] + (second == pulled)
    stride, result = strides[second], 0.0
    while True:
        weight = 1.0
        for axis in range(2, axes.size):
            weight *= laws[axes[axis], np.int64(axes[axis] == pulled), at[axis]]
        for x in range(0, length, LANES):
            column = load(layer, corner + x, length - x) * second_law[0]
            for row in range(1, rows):
                column = column + load(layer, corner + x + row * stride, length - x) * second_law[row]
            result += weight * total(column * load(inner_law, x, length - x))
        for axis in range(2, axes.size):  # on to the next plane, like an odometer
            arm = axes[axis]
            move = 1 if at[axis] + 1 < sizes[arm] + (arm == pulled) else -at[axis]
            at[axis] += move
            corner += move * strides[arm]
            if move == 1:
                break
        else:
            return result


@kernel
def _fill_action_values(
    counts: np.ndarray,
    order: np.ndarray,
    groups: np.ndarray,
    priors: np.ndarray,
    gamma: float,
    negligible: float,
    layer: np.ndarray,
    offsets: np.ndarray,
    ranks: np.ndarray,
    out: np.ndarray,
    integers: np.ndarray,
    law: np.ndarray,
    laws: np.ndarray,
) -> None:
    arms = order.size
    s, f, pulls, least, sizes = integers[0], integers[1], integers[2], integers[3], integers[4]
    axes, strides, at = integers[5], integers[6], integers[7]
    for game in range(out.shape[1]):
        for arm in range(arms):
            s[arm], f[arm] = counts[SUCCESSES, order[arm], game], counts[FAILURES, order[arm], game]
            pulls[arm] = counts[PULLS, order[arm], game]
            a, b = priors[arm, 0] + s[arm], priors[arm, 1] + f[arm]
            low, sizes[arm] = _fill_laws(a, b, pulls[arm] - s[arm] - f[arm], negligible, law, laws[arm])
            least[arm] = s[arm] + low
        for arm in range(arms):
            twin = groups[arm]  # arms in the same state must tie, whatever the rounding
            while s[twin] != s[arm] or f[twin] != f[arm] or pulls[twin] != pulls[arm]:
                twin += 1
            if twin < arm:
                out[order[arm], game] = out[order[twin], game]
                continue
            pulls[arm] += 1
            corner = locate(pulls, groups, offsets, ranks, axes, strides)
            pulls[arm] -= 1
            for other in range(arms):
                corner += least[other] * strides[other]
            mean = (priors[arm, 0] + s[arm]) / (priors[arm, 0] + priors[arm, 1] + s[arm] + f[arm])
            out[order[arm], game] = mean + gamma * _box_mean(
                layer, corner, arm, axes, strides, sizes, laws, at
            )


class Optimal(Policy):
    """`layer(t)` gives V's layer t, from a stored table or from a stream, in either precision."""

    def __init__(self, table: OptimalTable, layer: Callable[[int], np.ndarray], random_ties: bool) -> None:
        self.table, self.layer, self.random_ties = table, layer, random_ties

    def scores(self, state: State) -> Scores:
        layout, layer = self.table.layout, self.layer(state.t + 1).view()
        layer.flags.writeable = False  # as a mapped table is, so that one compiled kernel serves both
        _, _, offsets, ranks = layout.layer(state.t + 1)
        is_double = layer.dtype == np.float64
        values = np.empty((state.arms, state.games), layer.dtype)
        room = state.t + 2 + LANES
        _fill_action_values(
            *(state.counts, layout.order, layout.groups, layout.priors, float(self.table.gamma)),
            NEGLIGIBLE_IN_DOUBLE if is_double else NEGLIGIBLE_IN_SINGLE,
            *(layer, offsets, ranks, values),
            *(
                np.zeros((8, state.arms), np.int64),
                np.empty(room),
                np.empty((state.arms, 2, room), layer.dtype),
            ),
        )
        if is_double:  # keep the precision as a shortfall from the best arm
            values -= values.max(axis=0)
            values[values > -TIE] = 0
        return Scores(values.astype(np.float32, copy=False), self.random_ties)
