"""The law of an arm's pending outcomes (Fig. 4 of the paper).

With posterior Beta(a, b) and u pulls pending, the number δ of successes among them is beta-binomial:

    P(δ + 1) / P(δ) = (u − δ)(a + δ) / ((δ + 1)(b + u − δ − 1))
"""

import numpy as np

from banditctl.model.jit import inline, kernel

# Weights below this share of the central one cannot change a sum of that precision.
NEGLIGIBLE_IN_DOUBLE = 2.0**-60
NEGLIGIBLE_IN_SINGLE = 2.0**-28


@inline
def fill_weights(
    a: float, b: float, u: int, negligible: float, weights: np.ndarray
) -> tuple[int, int, float]:
    """Write numbers proportional to P(δ) to `weights[δ]`, and return δ's range and their sum.

    The walk goes outwards from the mean, so nothing overflows however large u is.
    """
    low = high = int(u * a / (a + b) + 0.5)
    weights[np.uint64(low)] = weight_sum = 1.0
    weight, successes, failures = 1.0, float(high), float(u - high)
    while high < u and weight > negligible:
        weight *= failures * (a + successes) / ((successes + 1.0) * (b + (failures - 1.0)))
        high, successes, failures = high + 1, successes + 1.0, failures - 1.0
        weights[np.uint64(high)] = weight
        weight_sum += weight
    weight, successes, failures = 1.0, float(low), float(u - low)
    while low > 0 and weight > negligible:
        weight *= successes * (b + failures) / ((failures + 1.0) * (a + (successes - 1.0)))
        low, successes, failures = low - 1, successes - 1.0, failures + 1.0
        weights[np.uint64(low)] = weight
        weight_sum += weight
    return low, high + 1, weight_sum


@kernel
def _fill_law(a: float, b: float, law: np.ndarray) -> None:
    weight_sum = fill_weights(a, b, law.size - 1, NEGLIGIBLE_IN_DOUBLE, law)[2]
    for successes in range(law.size):
        law[successes] /= weight_sum


def pending_law(a: float, b: float, u: int) -> np.ndarray:
    """P(δ) for δ = 0 … u."""
    law = np.zeros(u + 1)
    _fill_law(float(a), float(b), law)
    return law
