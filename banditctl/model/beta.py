"""A Beta sampler that runs along the vector lanes, in single precision.

Beta(a, b) is G(a) / (G(a) + G(b)). The two gammas are proposed together, by the method of Marsaglia
and Tsang (2000) from one Box-Muller pair, and accepted together. The few rejected draws are packed
and go through the same pass again. A shape below 1 uses G(a) = G(a + 1) · U^(1/a).
"""

import math

import numpy as np

from banditctl.model.jit import inline, kernel
from banditctl.model.streams import draw, mix

_F32, _U32, _U64 = np.float32, np.uint32, np.uint64
_ONE, _HALF, _THIRD = _F32(1), _F32(0.5), _F32(1 / 3)
_REJECTED = _F32(-1)
_TILE = 1024


@inline
def _log(x: np.float32) -> np.float32:
    """ln x to a few units in the last place: split off the power of two, then sum atanh's series."""
    bits = _F32(x).view(np.int32)
    exponent = np.int32(bits - 0x3F3504F3) >> 23  # leaves a mantissa between 1/√2 and √2
    mantissa = np.int32(bits - (exponent << 23)).view(_F32)
    z = (mantissa - _ONE) / (mantissa + _ONE)
    zz = z * z
    series = _F32(2) + zz * (_F32(2 / 3) + zz * (_F32(2 / 5) + zz * (_F32(2 / 7) + zz * _F32(2 / 9))))
    return z * series + _F32(np.int32(exponent)) * _F32(math.log(2))


@inline
def _uniform(bits: np.uint64) -> np.float32:
    """A positive uniform number from the low 32 bits."""
    return (_F32(_U32(bits)) + _HALF) * _F32(2.0**-32)


@inline
def _to_normals(first: np.ndarray, second: np.ndarray, size: int) -> None:
    """Turn two rows of uniform numbers into two rows of normal ones."""
    for i in range(size):
        first[i] = np.sqrt(_F32(-2) * _log(first[i]))
    for i in range(size):
        # Taylor series at a quarter of the angle, which is then doubled twice.
        x = (second[i] - _HALF) * _F32(math.pi / 2)
        xx = x * x
        sin = x + x * xx * (
            _F32(-1 / 6) + xx * (_F32(1 / 120) + xx * (_F32(-1 / 5040) + xx * _F32(1 / 362880)))
        )
        cos = _ONE + xx * (-_HALF + xx * (_F32(1 / 24) + xx * (_F32(-1 / 720) + xx * _F32(1 / 40320))))
        sin, cos = (sin + sin) * cos, (cos - sin) * (cos + sin)
        first[i], second[i] = first[i] * (sin + sin) * cos, first[i] * (cos - sin) * (cos + sin)


@inline
def _to_gammas(shapes: np.ndarray, row: np.ndarray, slack: np.ndarray, size: int) -> None:
    """Turn normal numbers into candidates, and add the logarithm of the chance to accept each to `slack`."""
    for i in range(size):
        d = (shapes[i] if shapes[i] >= _ONE else shapes[i] + _ONE) - _THIRD
        row[i] = _ONE + row[i] / np.sqrt(_F32(9) * d)
    for i in range(size):
        d = (shapes[i] if shapes[i] >= _ONE else shapes[i] + _ONE) - _THIRD
        root, y = row[i], row[i] - _ONE
        log_chance = _F32(3) * d * (_log(root) - y + y * y * (_HALF - y * _THIRD))
        slack[i] += log_chance if root > _F32(0) else _F32(-np.inf)
        row[i] = d * root * root * root


@inline
def _attempt(a: np.ndarray, b: np.ndarray, keys: np.ndarray, odds: np.ndarray, work: np.ndarray) -> None:
    """Fill `odds` with G(b) / G(a), or mark the draw as rejected. Short loops keep the pipelines full."""
    first, second, slack = work[0], work[1], work[2]
    for i in range(odds.size):
        first[i], second[i], slack[i] = (
            _uniform(keys[i]),
            _uniform(keys[i] >> _U64(32)),
            _uniform(mix(keys[i])),
        )
    for i in range(odds.size):
        slack[i] = -_log(slack[i])
    _to_normals(first, second, odds.size)
    _to_gammas(a, first, slack, odds.size)
    _to_gammas(b, second, slack, odds.size)
    for i in range(odds.size):
        ratio = second[i] / first[i]
        odds[i] = ratio if slack[i] >= _F32(0) else _REJECTED


@kernel
def _fill_odds(
    a: np.ndarray, b: np.ndarray, keys: np.ndarray, odds: np.ndarray, work: np.ndarray, words: np.ndarray
) -> None:
    places, retry_keys = words[0], words[1]
    retry_a, retry_b, retry_odds = work[3], work[4], work[5]
    for start in range(0, odds.size, _TILE):
        left = min(_TILE, odds.size - start)
        tile = a[start:], b[start:], keys[start:], odds[start : start + left]
        attempt = 0
        while left:
            _attempt(tile[0], tile[1], tile[2], tile[3], work)
            rejected = _U64(0)
            if attempt == 0:
                for i in range(left):
                    places[rejected] = start + i
                    rejected += _U64(tile[3][i] < 0)
            else:
                for i in range(left):
                    odds[places[i]] = retry_odds[i]
                    places[rejected] = places[i]
                    rejected += _U64(retry_odds[i] < 0)
            attempt, left = attempt + 1, np.int64(rejected)
            for i in range(left):
                retry_a[i], retry_b[i] = a[places[i]], b[places[i]]
                retry_keys[i] = draw(keys[places[i]], attempt)
            # Whole vectors only: the surplus lanes hold stale numbers, and are ignored.
            tile = retry_a, retry_b, retry_keys, retry_odds[: (left + 15) & ~15]


@inline
def _exp(x: np.float32) -> np.float32:
    x = min(max(x, _F32(-87)), _F32(87))
    exponent = np.floor(x * _F32(1 / math.log(2)) + _HALF)
    r = x - exponent * _F32(0.693359375) + exponent * _F32(0.693359375 - math.log(2))
    tail = _F32(1 / 24) + r * (_F32(1 / 120) + r * (_F32(1 / 720) + r * _F32(1 / 5040)))
    series = _ONE + r * (_ONE + r * (_HALF + r * (_F32(1 / 6) + r * tail)))
    return series * np.int32((np.int32(exponent) + 127) << 23).view(_F32)


@kernel
def _finish(a: np.ndarray, b: np.ndarray, keys: np.ndarray, small_shapes: bool, draws: np.ndarray) -> None:
    """Turn odds into rates, in place."""
    if small_shapes:
        for i in range(draws.size):
            bits = draw(keys[i], 0)
            shrink_a = _log(_uniform(bits)) / a[i] if a[i] < _ONE else _F32(0)
            shrink_b = _log(_uniform(bits >> _U64(32))) / b[i] if b[i] < _ONE else _F32(0)
            draws[i] *= _exp(shrink_b - shrink_a)
    for i in range(draws.size):
        draws[i] = _ONE / (_ONE + draws[i])


def beta_draws(s: np.ndarray, f: np.ndarray, alpha: float, beta: float, keys: np.ndarray) -> np.ndarray:
    """One draw from Beta(alpha + s, beta + f) for each key."""
    a, b = np.add(s, alpha, dtype=_F32), np.add(f, beta, dtype=_F32)
    draws = np.empty(keys.size, _F32)
    _fill_odds(a, b, keys, draws, np.ones((6, _TILE), _F32), np.zeros((2, _TILE), _U64))
    _finish(a, b, keys, min(alpha, beta) < 1, draws)
    return draws
