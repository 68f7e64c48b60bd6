"""exp and log on vectors, to about float32 precision. LLVM would call libm lane by lane."""

import math

from layersweep_engine.kernels.compiler import inlined
from layersweep_engine.kernels.vector import Vector, at_least, at_most, bits_to_exponent, exponent

_LN2 = math.log(2)
# Adding this rounds a float32 to a whole number n, and leaves n + 127 in its lowest bits.
_ROUNDER = 1.5 * 2**23 + 127
# The polynomial that is nearest to 2^r for |r| <= 1/2: its relative error is under 1e-7.
_A, _B, _C, _D, _E = 0.693146978, 0.240222421, 0.0555073374, 0.00967151281, 0.00132647272


@inlined
def exp(x: Vector) -> Vector:
    return _exp2(x * (1 / _LN2))


@inlined
def logistic(z: Vector, gain: float) -> Vector:
    return 1 / (1 + _exp2(z * (gain * (-1 / _LN2))))


@inlined
def _exp2(x: Vector) -> Vector:
    """2^x = 2^n 2^r, where n is the nearest whole number."""
    x = at_most(at_least(x, -126.0), 126.0)
    rounded = x + _ROUNDER
    r = x - (rounded - _ROUNDER)
    return (1 + r * (_A + r * (_B + r * (_C + r * (_D + r * _E))))) * bits_to_exponent(rounded)


@inlined
def log(x: Vector) -> Vector:
    """log(2^n m) = n log 2 + 2 artanh((m - 1) / (m + 1)), with m near 1."""
    n = exponent(x * math.sqrt(2))
    m = x * bits_to_exponent(_ROUNDER - n)
    s = (m - 1) / (m + 1)
    square = s * s
    return n * _LN2 + s * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))
