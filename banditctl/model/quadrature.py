"""Several Beta densities and distribution functions, tabulated on one grid for quadrature.

In the log-odds y, each density f is smooth and log-concave, so the trapezium rule on an even grid converges
very fast. Each F is a running sum, with Euler-Maclaurin corrections from f's derivatives.
"""

import math

import numpy as np

from banditctl.compiler.jit import inline
from banditctl.model.elementary import exp, log

LEAST_SHAPE = 0.05  # that an even grid always holds
_DEPTH = 14.0  # the grid ends where the log-density has fallen this far
MOST_POINTS = 1024
_ROUNDED = 8  # grids are whole vectors long
# The rows of a grid. An arm's f is scaled by the grid's spacing.
RATE, LOG_RATE, PRODUCT, SHIFTED = range(4)
DENSITY, CDF, BETWEEN = range(3)


@inline
def _reach(a: float, b: float) -> tuple[float, float, float]:
    """The least and the greatest log-odds that matter, and a spacing that resolves the density."""
    mode, spread = log(a / b), math.sqrt(2 * _DEPTH * (1 / a + 1 / b))
    spacing = 0.55 * math.sqrt(1 / (a + 3) + 1 / (b + 3))
    return mode - spread - 0.7 * _DEPTH / a, mode + spread + 0.7 * _DEPTH / b, spacing


@inline
def _log_gamma(x: float) -> float:
    """Stirling's series, after a shift that makes it converge."""
    product = 1.0
    while x < 6:
        product, x = product * x, x + 1
    r = 1 / x
    series = r * (1 / 12 - r * r * (1 / 360 - r * r / 1260))
    return (
        (x - 0.5) * log(x)
        - x
        + 0.5 * math.log(2 * math.pi)
        + series
        - (log(product) if product != 1 else 0.0)
    )


@inline
def _lay_grid(low: float, spacing: float, points: int, grid: np.ndarray) -> None:
    rates, log_rates = grid[RATE], grid[LOG_RATE]
    for i in range(points):
        rates[i] = 1 / (1 + exp(-low - np.int32(i) * spacing))
    for i in range(points):
        log_rates[i] = log(rates[i])


@inline
def _tabulate(
    a: float, b: float, low: float, spacing: float, points: int, grid: np.ndarray, out: np.ndarray
) -> None:
    """One arm's f and F. F is summed from the top, where the grid covers every arm."""
    rates, log_rates, density, cdf = grid[RATE], grid[LOG_RATE], out[DENSITY], out[CDF]
    n, offset = a + b, _log_gamma(a + b) - _log_gamma(a) - _log_gamma(b)
    for i in range(points):
        density[i] = spacing * exp(offset + n * log_rates[i] - b * (low + np.int32(i) * spacing))
    above = 0.0
    for back in range(points):
        place = np.uint64(points - 1 - back)
        cdf[place], above = above, above + density[place]
    for i in range(points):
        x = rates[i]
        slope, bend = spacing * (a - n * x), -spacing * spacing * n * x * (1 - x)  # of ln f
        third = slope * (slope * slope + 3 * bend) + bend * spacing * (1 - 2 * x)
        cdf[i] = max(1 - cdf[i] - density[i] * (0.5 + slope / 12 - third / 720), 1e-300)


@inline
def lay_out(
    a: np.ndarray,
    b: np.ndarray,
    in_play: np.ndarray,
    game: int,
    whole: bool,
    grid: np.ndarray,
    tables: np.ndarray,
) -> tuple[float, float, int]:
    """Tabulate a game's arms, wherever the best one can lie, or any one if `whole`. 0 points: too many."""
    low, high, spacing = np.inf if whole else -np.inf, -np.inf, np.inf
    for arm in range(a.shape[0]):
        if in_play[arm, game]:
            least, greatest, fine = _reach(a[arm, game], b[arm, game])
            low, high, spacing = (
                min(low, least) if whole else max(low, least),
                max(high, greatest),
                min(spacing, fine),
            )
    spacing /= max(1, math.sqrt(0.6 * math.log(a.shape[0])))  # the best of many is narrower
    if not (high - low) / spacing + _ROUNDED < grid.shape[1] or max(high, -low) > 600:
        return low, spacing, 0
    points = (int((high - low) / spacing) // _ROUNDED + 1) * _ROUNDED
    spacing = (high - low) / (points - 1)
    _lay_grid(low, spacing, points, grid)
    for arm in range(a.shape[0]):
        if in_play[arm, game]:
            _tabulate(a[arm, game], b[arm, game], low, spacing, points, grid, tables[arm])
    return low, spacing, points


def prepared(a: np.ndarray, b: np.ndarray, in_play: np.ndarray | None, points: int) -> tuple[np.ndarray, ...]:
    playing = np.ones(a.shape, np.bool_) if in_play is None else np.ascontiguousarray(in_play)
    shapes = np.ascontiguousarray(a, float), np.ascontiguousarray(b, float)
    return *shapes, playing, np.empty((4, points + _ROUNDED)), np.empty((len(a), 3, points + _ROUNDED))
