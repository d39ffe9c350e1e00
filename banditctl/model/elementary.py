"""exp and ln in double precision, in plain arithmetic that vectorises and rounds alike on every CPU."""

import math

import numpy as np

from banditctl.compiler.jit import inline
from banditctl.compiler.simd import fma

_LN2_HIGH = float(np.float32(math.log(2)))
_LN2_LOW = math.log(2) - _LN2_HIGH
_BIAS = 2.0**52 + 1023  # leaves an exponent in the low bits: AVX2 converts no 64-bit integers
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(19, 0, -2))


@inline
def exp(x: float) -> float:
    """Held between e⁻⁷⁰⁰ and e⁷⁰⁰."""
    x = min(max(x, -700.0), 700.0)
    exponent = np.floor(x * (1 / math.log(2)) + 0.5)
    rest, series = x - exponent * _LN2_HIGH - exponent * _LN2_LOW, 0.0
    for coefficient in _EXP_SERIES:
        series = fma(series, rest, coefficient)
    return series * np.int64(np.float64(exponent + _BIAS).view(np.int64) << 52).view(np.float64)


@inline
def log(x: float) -> float:
    """For a positive, normal x: split off the power of two, then sum atanh's series."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - 0x3FE6A09E667F3BCD) >> 52  # leaves a mantissa between 1/√2 and √2
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    z, series = (mantissa - 1) / (mantissa + 1), 0.0
    for coefficient in _ATANH_SERIES:
        series = fma(series, z * z, coefficient)
    return fma(z, series, np.int32(exponent) * math.log(2))
