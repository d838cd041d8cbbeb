"""Logarithm and exponential in plain arithmetic, so that loops over them compile to vector instructions.

They are good to eleven digits, and give the same bits on every processor.
"""

import math

import numpy as np

from learners.kernels.compiler import inlined

_LN_2 = math.log(2)
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_MANTISSA_BITS = 52
_ROUNDER = 1.5 * 2.0**_MANTISSA_BITS  # adding it leaves the nearest integer in the low bits
_LARGEST_EXPONENT = 690.0


@inlined
def log(x: float) -> float:
    """Returns the natural logarithm of x, which must be at least 1.

    With x = 2ᵉ·m and s = (m − 1)/(m + 1), it is e·ln 2 + 2·(s + s³/3 + s⁵/5 + ...).
    """
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _SQRT_HALF_BITS) >> _MANTISSA_BITS
    mantissa = np.int64(bits - (exponent << _MANTISSA_BITS)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    s2 = s * s
    s4 = s2 * s2
    low = (2 + s2 * (2 / 3)) + s4 * (2 / 5 + s2 * (2 / 7))
    high = (2 / 9 + s2 * (2 / 11)) + s4 * (2 / 13)
    return float(np.int32(exponent) * _LN_2 + s * (low + s4 * s4 * high))


@inlined
def exp(x: float) -> float:
    """Returns eˣ, levelled off short of overflow and underflow.

    With x = n·ln 2 + r, it is 2ⁿ times Taylor's series of r.
    """
    x = min(max(x, -_LARGEST_EXPONENT), _LARGEST_EXPONENT)
    shifted = x * (1 / _LN_2) + _ROUNDER
    r = x - (shifted - _ROUNDER) * _LN_2
    r2 = r * r
    r4 = r2 * r2
    low = (1 + r) + r2 * (1 / 2 + r * (1 / 6))
    middle = (1 / 24 + r * (1 / 120)) + r2 * (1 / 720 + r * (1 / 5040))
    series = np.float64(low + r4 * middle + r4 * r4 * (1 / 40320 + r * (1 / 362880)))
    power = np.float64(shifted).view(np.int64) << _MANTISSA_BITS
    return float(np.int64(series.view(np.int64) + power).view(np.float64))
