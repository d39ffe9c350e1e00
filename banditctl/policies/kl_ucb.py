"""KL-UCB (Garivier and Cappé, 2011): the largest q with n·KL(m, q) ≤ c·ln t."""

import math

import numpy as np

from banditctl.model.jit import inline, kernel


@inline
def _upper_bound(mean: float, level: float) -> float:
    """Newton's method in x = −ln(1 − q). KL is convex in x, so it descends from any upper bound."""
    entropy = -(1 - mean) * math.log1p(-mean) - (mean * math.log(mean) if mean else 0.0)
    x, pinsker = (level + entropy) / (1 - mean), mean + math.sqrt(level / 2)
    if pinsker < 1:
        x = min(x, -math.log1p(-pinsker))
    step = 1.0
    while step > 1e-7 * x:
        q = -math.expm1(-x)
        step = ((1 - mean) * x - mean * math.log(q) - entropy - level) / (1 - mean / q)
        x -= step
    return -math.expm1(-x)


@kernel
def _fill(s: np.ndarray, f: np.ndarray, out: np.ndarray) -> None:
    for i in range(out.size):  # `out` comes in holding c·ln t
        n = s[i] + f[i]
        if n == 0:
            out[i] = np.inf
        else:
            out[i] = _upper_bound(s[i] / n, out[i] / n) if f[i] and out[i] else s[i] / n


def score(s: np.ndarray, f: np.ndarray, t: int, c: float) -> np.ndarray:
    out = np.full(s.size, c * np.log(np.maximum(t, 1)))
    _fill(s, f, out)
    return out
