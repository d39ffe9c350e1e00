"""A Beta sampler that runs along the vector lanes, in single precision.

Beta(a, b) is G(a) / (G(a) + G(b)). The two gammas are proposed together, by the method of Marsaglia
and Tsang (2000) from one Box-Muller pair, and accepted together. A bound that needs no logarithm
accepts nearly all of them. The rest are packed, and get the exact test. A shape below 1 uses
G(a) = G(a + 1) · U^(1/a).
"""

import math
from typing import Any

import numpy as np

from banditctl.compiler import memory
from banditctl.compiler.jit import inline, kernel, stage
from banditctl.compiler.lists import list_negatives
from banditctl.compiler.simd import LANES, fma
from banditctl.model import elementary
from banditctl.model.streams import draw, mix

_F32, _U32, _U64 = np.float32, np.uint32, np.uint64
_ONE, _HALF, _THIRD = _F32(1), _F32(0.5), _F32(1 / 3)
_NOT_ACCEPTED = _F32(-1)
_TILE, _SUBTILE = 4096, 512  # draws that are settled together, and attempted together
_FIRST, _SECOND, _SLACK, _SPARE, _SPREAD, _A, _B, _RETRY_A, _RETRY_B, _RETRY_ODDS = _ROWS = range(10)
_PLACES, _RETRY_KEYS, _BITS = _WORDS = range(3)


@inline
def _reduced(x: np.float32) -> tuple[np.float32, np.float32]:
    """z and c such that ln x = 2 atanh z + c, with z small: c is the log of a power of two."""
    bits = _F32(x).view(np.int32)
    exponent = np.int32(bits - 0x3F3504F3) >> 23  # leaves a mantissa between 1/√2 and √2
    mantissa = np.int32(bits - (exponent << 23)).view(_F32)
    return (mantissa - _ONE) / (mantissa + _ONE), _F32(np.int32(exponent)) * _F32(math.log(2))


@inline
def _log_of_reduced(z: np.float32, c: np.float32) -> np.float32:
    zz = z * z
    return fma(z, fma(zz, fma(zz, fma(zz, fma(zz, 2 / 9, 2 / 7), 2 / 5), 2 / 3), 2), c)


@inline
def _log(x: np.float32) -> np.float32:
    """ln x to a few units in the last place."""
    return _log_of_reduced(*_reduced(x))


@inline
def _uniform(bits: np.uint64) -> np.float32:
    """A positive uniform number from the low 32 bits."""
    return fma(_F32(_U32(bits)), 2.0**-32, 2.0**-33)


@stage
def _fill_uniforms(keys: np.ndarray, bits: np.ndarray, rows: np.ndarray, size: int, exact: bool) -> None:
    """32 bits make the radius, 24 the angle, and 8 lead the test's uniform, which leaves a slack."""
    radii, angles, slack, halves = rows[_FIRST], rows[_SECOND], rows[_SLACK], bits.view(_U32)  # low first
    for i in range(size):
        bits[i] = mix(keys[i])
    for i in range(size):
        low, high = halves[2 * i], halves[2 * i + 1]
        radii[i], angles[i] = _uniform(low), fma(_F32(np.int32(high >> 8)), 2.0**-24, 2.0**-33)
        slack[i] = _F32(np.uint8(high)) if exact else fma(_F32(np.uint8(high)), -1 / 256, 255 / 256)
    if exact:
        rest = rows[_SPARE].view(np.int32)
        for i in range(size):
            rest[i] = np.int32(mix(bits[i]))
        for i in range(size):
            slack[i] = -_log((slack[i] + _uniform(rest[i])) * _F32(1 / 256))


@stage
def _to_normals(rows: np.ndarray, size: int) -> None:
    """Turn the two rows of uniform numbers into normal ones."""
    first, second, spare = rows[_FIRST], rows[_SECOND], rows[_SPARE]
    for i in range(size):
        first[i], spare[i] = _reduced(first[i])
    for i in range(size):
        spare[i] = np.sqrt(_F32(-2) * _log_of_reduced(first[i], spare[i]))
    for i in range(size):
        x = fma(second[i], math.pi / 2, -math.pi / 4)  # a quarter of the angle, which is then doubled twice
        xx = x * x
        first[i] = fma(x * xx, fma(xx, fma(xx, fma(xx, 1 / 362880, -1 / 5040), 1 / 120), -1 / 6), x)
        second[i] = fma(xx, fma(xx, fma(xx, fma(xx, 1 / 40320, -1 / 720), 1 / 24), -1 / 2), 1)
    for i in range(size):
        sin, cos, radius = first[i], second[i], spare[i]
        twice = sin + sin
        sin, cos = twice * cos, fma(twice, -sin, 1)
        twice = (sin + sin) * radius
        first[i], second[i] = twice * cos, fma(twice, -sin, radius)


@stage
def _to_gammas(shapes: np.ndarray, row: np.ndarray, rows: np.ndarray, size: int, exact: bool) -> None:
    """Turn normal numbers into candidates, and add the log of the chance to accept each to the slack."""
    slack, scales, spreads = rows[_SLACK], rows[_SPARE], rows[_SPREAD]
    for i in range(size):
        d = scales[i] = shapes[i] - (_THIRD if shapes[i] >= _ONE else _THIRD - _ONE)
        spreads[i] = np.sqrt(_F32(9) * d)
    for i in range(size):
        d, root = scales[i], _ONE + row[i] / spreads[i]
        y = root - _ONE
        if exact:
            log_chance = _F32(3) * d * (_log(root) - y + y * y * (_HALF - y * _THIRD))
            slack[i] += log_chance if root > _F32(0) else _F32(-np.inf)
        else:  # the series' remainder is −y⁴/4 times a convex function, which is below 1 − 7y/3 on (−3/4, 0)
            factor = fma(min(y, _F32(0)), 1.75, -0.75)
            bounded = fma(d * (y * y) * (y * y), factor, slack[i])
            slack[i] = bounded if root > _F32(0.25) else _F32(-np.inf)
        row[i] = d * root * root * root


@inline
def _attempt(
    a: np.ndarray,
    b: np.ndarray,
    keys: np.ndarray,
    odds: np.ndarray,
    rows: np.ndarray,
    words: np.ndarray,
    exact: bool,
) -> None:
    """Fill `odds` with G(b) / G(a), or mark it as not accepted. Short loops keep the pipelines full."""
    first, second, slack = rows[_FIRST], rows[_SECOND], rows[_SLACK]
    _fill_uniforms(keys, words[_BITS], rows, odds.size, exact)
    _to_normals(rows, odds.size)
    _to_gammas(a, first, rows, odds.size, exact)
    _to_gammas(b, second, rows, odds.size, exact)
    for i in range(odds.size):
        ratio = second[i] / first[i]
        odds[i] = ratio if slack[i] >= _F32(0) else _NOT_ACCEPTED


@inline
def _settle(
    a: np.ndarray, b: np.ndarray, keys: np.ndarray, odds: np.ndarray, rows: np.ndarray, words: np.ndarray
) -> None:
    """Give the draws that the bound did not accept the exact test, and then new candidates."""
    places, retry_keys, rejected = words[_PLACES], words[_RETRY_KEYS], words[_BITS]
    retry_a, retry_b, retry_odds = rows[_RETRY_A], rows[_RETRY_B], rows[_RETRY_ODDS]
    left, attempt = list_negatives(odds, 0, places, 0), 0
    while left:
        for i in range(left):
            place = places[i]
            retry_a[i], retry_b[i], retry_keys[i] = a[place], b[place], keys[place]
        for i in range(left if attempt else 0):
            retry_keys[i] = draw(mix(retry_keys[i]), attempt)
        # Whole vectors only: the surplus lanes hold stale numbers, and are ignored.
        _attempt(retry_a, retry_b, retry_keys, retry_odds[: -(-left // LANES) * LANES], rows, words, True)
        for i in range(left):
            odds[places[i]] = retry_odds[i]
        attempt, left = attempt + 1, list_negatives(retry_odds[:left], 0, rejected, 0)
        for i in range(left):
            places[i] = places[rejected[i]]


@inline
def _exp(x: np.float32) -> np.float32:
    x = min(max(x, _F32(-87)), _F32(87))
    exponent = np.floor(x * _F32(1 / math.log(2)) + _HALF)
    r = x - exponent * _F32(0.693359375) + exponent * _F32(0.693359375 - math.log(2))
    tail = _F32(1 / 24) + r * (_F32(1 / 120) + r * (_F32(1 / 720) + r * _F32(1 / 5040)))
    series = _ONE + r * (_ONE + r * (_HALF + r * (_F32(1 / 6) + r * tail)))
    return series * np.int32((np.int32(exponent) + 127) << 23).view(_F32)


@stage
def fill_draws(
    s: np.ndarray,
    f: np.ndarray,
    alpha: float,
    beta: float,
    keys: np.ndarray,
    as_log_odds: bool,
    draws: np.ndarray,
    rows: np.ndarray,
    words: np.ndarray,
) -> None:
    a, b, shrink = rows[_A], rows[_B], rows[_SPARE]
    for start in range(0, draws.size, _TILE):
        tile_s, tile_f, tile_keys, odds = s[start:], f[start:], keys[start:], draws[start : start + _TILE]
        for i in range(odds.size):
            a[i], b[i] = _F32(tile_s[i]) + _F32(alpha), _F32(tile_f[i]) + _F32(beta)
        for x in range(0, odds.size, _SUBTILE):
            _attempt(a[x:], b[x:], tile_keys[x:], odds[x : x + _SUBTILE], rows, words, False)
        _settle(a, b, tile_keys, odds, rows, words)
        if min(alpha, beta) < 1:
            first, second = rows[_FIRST], rows[_SECOND]
            for i in range(odds.size):
                bits = draw(mix(tile_keys[i]), 0)
                first[i], second[i] = _uniform(bits), _uniform(bits >> _U64(32))
            for i in range(odds.size):
                shrink[i] = _log(second[i]) / b[i] if b[i] < _ONE else _F32(0)
                shrink[i] -= _log(first[i]) / a[i] if a[i] < _ONE else _F32(0)
        else:
            shrink[: odds.size if as_log_odds else 0] = 0
        if as_log_odds:
            for i in range(odds.size):
                odds[i] = -_log(odds[i]) - shrink[i]
            continue
        for i in range(odds.size if min(alpha, beta) < 1 else 0):
            odds[i] *= _exp(shrink[i])
        for i in range(odds.size):
            odds[i] = _ONE / (_ONE + odds[i])


@kernel
def _fill_draws(*arguments: Any) -> None:
    fill_draws(*arguments)


def draw_scratch() -> tuple[np.ndarray, np.ndarray]:
    """The last two arguments of `fill_draws`."""
    rows = memory.scratch("draw rows", (len(_ROWS), _TILE + LANES), _F32)
    return rows, memory.scratch("draw words", (len(_WORDS), _TILE), _U64)


def beta_draws(
    s: np.ndarray, f: np.ndarray, alpha: float, beta: float, keys: np.ndarray, as_log_odds: bool = False
) -> np.ndarray:
    """One draw from Beta(alpha + s, beta + f) for each key. Log-odds stay apart however near 0 or 1."""
    draws = np.empty(keys.size, _F32)
    _fill_draws(s, f, float(alpha), float(beta), keys, as_log_odds, draws, *draw_scratch())
    return draws


def from_log_odds(log_odds: np.ndarray) -> np.ndarray:
    """Rates, in double precision."""
    rates = np.empty(log_odds.shape)
    _fill_rates(log_odds.ravel(), rates.ravel())
    return rates


@kernel
def _fill_rates(log_odds: np.ndarray, rates: np.ndarray) -> None:
    for i in range(rates.size):
        rates[i] = 1 / (1 + elementary.exp(-np.float64(log_odds[i])))
