"""exp, log, sigmoid and tanh on vectors, to a few units in the last place. The C library's take one number each."""

import math

from glassnet.engines.compiled.jit import inlined
from glassnet.engines.compiled.machine import (
    Vector,
    exponent_field,
    is_float32,
    low_bits_as_exponent,
    polynomial,
    where,
)

_LN2 = math.log(2)
# ln 2 in two parts. The first has so few bits that its product with any exponent is exact.
_LN2_HIGH = 0.693359375
_LN2_LOW = -2.121944400546905827679e-4
# Taylor's series for (e^r − 1) / r and for 2·artanh(s) / s, as far as each dtype needs.
_EXP_32, _EXP_64 = (tuple(1 / math.factorial(n + 1) for n in range(terms)) for terms in (7, 13))
_LOG_32, _LOG_64 = (tuple(2 / (2 * n + 1) for n in range(terms)) for terms in (5, 11))


@inlined
def _rounder(x: Vector) -> float:
    """A float this large has no bits for a fraction. Adding it rounds a number, and leaves that in the lowest bits."""
    return 1.5 * 2**23 if is_float32(x) else 1.5 * 2**52


@inlined
def _split_exp(x: Vector) -> tuple[Vector, Vector]:
    """(2^k, e^r − 1), where x = k·ln 2 + r and |r| ≤ ½ ln 2. Out of range, 2^k is 0 or ∞."""
    bias = 127 if is_float32(x) else 1023
    x = where(x < -bias * _LN2, -bias * _LN2, x)
    x = where(x > (bias + 1.25) * _LN2, (bias + 1.25) * _LN2, x)
    rounder = _rounder(x) + bias
    shifted = x * (1 / _LN2) + rounder
    k = shifted - rounder
    r = x - k * _LN2_HIGH - k * _LN2_LOW
    series = polynomial(r, _EXP_32) if is_float32(x) else polynomial(r, _EXP_64)
    return low_bits_as_exponent(shifted), series * r


@inlined
def exp(x: Vector) -> Vector:
    power, rest = _split_exp(x)
    return power * (rest + 1.0)


@inlined
def log(x: Vector) -> Vector:
    """For x > 0: k·ln 2 + 2·artanh((m − 1) / (m + 1)), where x = 2^k·m and m is between √½ and √2."""
    bias = 127 if is_float32(x) else 1023
    k = exponent_field(x * math.sqrt(2)) - bias
    m = x * low_bits_as_exponent((_rounder(x) + bias) - k)
    s = (m - 1.0) / (m + 1.0)
    series = polynomial(s * s, _LOG_32) if is_float32(x) else polynomial(s * s, _LOG_64)
    return series * s + k * _LN2


@inlined
def sigmoid(x: Vector) -> Vector:
    return 1.0 / (exp(0.0 - x) + 1.0)


@inlined
def tanh(x: Vector) -> Vector:
    """(e^2x − 1) / (e^2x + 1), arranged so that nothing cancels near 0."""
    power, rest = _split_exp(where(x > 20.0, 20.0, x) * 2.0)
    less_one = power * rest + (power - 1.0)
    return less_one / (less_one + 2.0)
