"""exp, sigmoid and tanh on vectors, to a few units in the last place. The C library's take one number at a time."""

import math

from glassnet.engines.compiled.jit import inlined
from glassnet.engines.compiled.machine import Vector, is_float32, low_bits_as_exponent, spread, where

_LN2 = math.log(2)
# ln 2 in two parts. The first has so few bits that its product with any exponent is exact.
_LN2_HIGH = 0.693359375
_LN2_LOW = -2.121944400546905827679e-4
_TAYLOR = tuple(1 / math.factorial(n) for n in range(14))


@inlined
def _split_exp(x: Vector) -> tuple[Vector, Vector]:
    """(2^k, e^r − 1), where x = k·ln 2 + r and |r| ≤ ½ ln 2. Out of range, 2^k is 0 or ∞."""
    bias = 127 if is_float32(x) else 1023
    x = where(x < -bias * _LN2, -bias * _LN2, x)
    x = where(x > (bias + 1.25) * _LN2, (bias + 1.25) * _LN2, x)
    # A float this large has no bits for a fraction, so adding it rounds, and leaves k + bias in the lowest bits.
    rounder = (1.5 * 2**23 if is_float32(x) else 1.5 * 2**52) + bias
    shifted = x * (1 / _LN2) + rounder
    k = shifted - rounder
    r = x - k * _LN2_HIGH - k * _LN2_LOW
    degree = 7 if is_float32(x) else 13
    series = spread(_TAYLOR[degree], x)
    for n in range(degree - 1, 0, -1):
        series = series * r + _TAYLOR[n]
    return low_bits_as_exponent(shifted), series * r


@inlined
def exp(x: Vector) -> Vector:
    power, rest = _split_exp(x)
    return power * (rest + 1.0)


@inlined
def sigmoid(x: Vector) -> Vector:
    return 1.0 / (exp(0.0 - x) + 1.0)


@inlined
def tanh(x: Vector) -> Vector:
    """(e^2x − 1) / (e^2x + 1), arranged so that nothing cancels near 0."""
    power, rest = _split_exp(where(x > 20.0, 20.0, x) * 2.0)
    less_one = power * rest + (power - 1.0)
    return less_one / (less_one + 2.0)
