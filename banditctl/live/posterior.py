"""What the arms' Beta posteriors say."""

import numpy as np
from scipy import special

_QUANTILES = special.ndtr(np.linspace(-6, 6, 801))
_MOST_POINTS = 4000


def intervals(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """[arm, end]: the central 95%."""
    return special.betaincinv(a[:, None], b[:, None], [0.025, 0.975])


def chance_of_best(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """∫ Πⱼ≠ᵢ Fⱼ dFᵢ by the trapezium rule, on a grid of all the arms' quantiles."""
    levels = _QUANTILES[:: 1 + a.size // 50]
    grid = np.unique(special.betaincinv(a[:, None], b[:, None], levels))
    grid = np.concatenate([[0], grid[:: 1 + grid.size // _MOST_POINTS], [1]])
    below = special.betainc(a[:, None], b[:, None], grid)
    middle = np.log(np.maximum((below[:, 1:] + below[:, :-1]) / 2, 1e-300))
    chances = (np.diff(below) * np.exp(middle.sum(axis=0) - middle)).sum(axis=1)
    return chances / chances.sum()
