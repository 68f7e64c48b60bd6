"""exp and log on vectors, to about float32 precision. LLVM would call libm lane by lane."""

import math

from layersweep_engine.kernels.compiler import inlined
from layersweep_engine.kernels.vector import Vector, at_least, at_most, bits_to_exponent, exponent

_LN2 = math.log(2)
# Adding this rounds a float32 to a whole number n, and leaves n + 127 in its lowest bits.
_ROUNDER = 1.5 * 2**23 + 127


@inlined
def exp(x: Vector) -> Vector:
    """e^x = 2^n e^r, with r small enough for a short series."""
    x = at_most(at_least(x, -87.0), 87.0)
    rounded = x * (1 / _LN2) + _ROUNDER
    r = x - (rounded - _ROUNDER) * _LN2
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * bits_to_exponent(rounded)


@inlined
def log(x: Vector) -> Vector:
    """log(2^n m) = n log 2 + 2 artanh((m - 1) / (m + 1)), with m near 1."""
    n = exponent(x * math.sqrt(2))
    m = x * bits_to_exponent(_ROUNDER - n)
    s = (m - 1) / (m + 1)
    square = s * s
    return n * _LN2 + s * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))


@inlined
def logistic(z: Vector) -> Vector:
    return 1 / (1 + exp(z * -1))
