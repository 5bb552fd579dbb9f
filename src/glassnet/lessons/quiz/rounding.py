"""Evaluate a formula, and bound what a person gets who rounds on the way.

After any operation they may round to three places, or to more, or not at all. Rounding keeps numbers in order, so it is
enough to follow the lowest and the highest result. Where nothing is rounded off, as in a perceptron, the two are equal.
"""

import math
import operator
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import combinations
from itertools import product as every_choice
from typing import NamedTuple

from glassnet.core.perceptron import THRESHOLDS
from glassnet.lessons.notation import (
    EULER,
    Call,
    Expression,
    Negative,
    Power,
    Product,
    Quotient,
    Sum,
    Term,
    product,
    total,
)
from glassnet.lessons.quiz.typed import TypedNumber
from glassnet.lessons.trace import NOISE

_PLACES = (3, 4, 5, 6)
_FUNCTIONS: dict[str, Callable[..., float]] = {
    "ln": math.log,
    "log₁₀": math.log10,
    "tanh": math.tanh,
    "√": math.sqrt,
    "max": lambda *values: max(values),
    "relu′": lambda net: net > 0,
    "differ": operator.ne,
    "count": lambda *truths: sum(truths),
    **THRESHOLDS,
}


class Estimate(NamedTuple):
    """A value in full precision, and the least and the most that rounding on the way can make of it."""

    value: float
    low: float
    high: float

    @classmethod
    def exactly(cls, value: float) -> "Estimate":
        return cls(value, value, value)

    def allows(self, number: TypedNumber) -> bool:
        """Return whether a number is this value, but for rounding on the way and at the end."""
        return number.is_rounded_from(self.low, self.high)

    def rounds_to(self, number: TypedNumber) -> bool:
        """Return whether a number is this value, rounded only at the end."""
        return number.is_rounded_from(self.value, self.value)

    def including(self, others: Iterable["Estimate"]) -> "Estimate":
        """Return this value, with bounds that also cover the others'."""
        estimates = [self, *others]
        return Estimate(self.value, min(each.low for each in estimates), max(each.high for each in estimates))

    def rounded(self) -> "Estimate":
        """Return this, with bounds that allow for one more rounding. A final 5 may go either way."""
        return Estimate(self.value, _lowest_rounding(self.low), -_lowest_rounding(-self.high))


@lru_cache(maxsize=4096)
def _lowest_rounding(value: float) -> float:
    roundings: list[float] = [math.floor(value * 10**places + 0.499999) / 10**places for places in _PLACES]
    return min(value, *roundings)


def evaluate(formula: Expression, estimate_of: Callable[[Term], Estimate]) -> Estimate:
    """Return what a formula comes to. Raise ArithmeticError or ValueError if it has no value, as with ln(0)."""

    def each(parts: Iterable[Expression]) -> list[Estimate]:
        return [evaluate(part, estimate_of) for part in parts]

    match formula:
        case Term(written_as=Call(function) as meaning) if function in _FUNCTIONS:
            return evaluate(meaning, estimate_of)
        case Term() if formula == EULER:
            return Estimate.exactly(math.e)
        case Term():
            return estimate_of(formula)
        case Negative(operand):
            value, low, high = evaluate(operand, estimate_of)
            return Estimate(-value, -high, -low)
        case Sum(items):
            result, *rest = each(items)
            for item in rest:
                result = _apply(_add, result, item).rounded()
            return result
        case Product(factors):
            return _multiply(tuple(each(factors))).including(each(_multiplied_out(formula)))
        case Quotient(numerator, denominator):
            factors = numerator.factors if isinstance(numerator, Product) else (numerator,)
            reciprocal = _apply(lambda value: 1 / value, evaluate(denominator, estimate_of))
            return _multiply((*each(factors), reciprocal))
        case Power(base, exponent):
            return _apply(math.pow, *each([base, exponent])).rounded()
        case Call(function, arguments) if function in _FUNCTIONS:
            return _apply(_FUNCTIONS[function], *each(arguments)).rounded()
    raise ValueError(f"{formula} cannot be evaluated")


def _add(first: float, second: float) -> float:
    """Add, and drop floating point's noise, which would matter at a step or a ReLU."""
    result = first + second
    return 0.0 if abs(result) < NOISE * abs(first) else result


def _apply(function: Callable[..., float], *arguments: Estimate) -> Estimate:
    """Apply a function that is lowest and highest at its arguments' bounds."""
    value = float(function(*(argument.value for argument in arguments)))
    results = [value]
    for bounds in every_choice(*({argument.low, argument.high} for argument in arguments)):
        with suppress(ArithmeticError, ValueError):  # nobody divides by what they have rounded to 0
            results.append(float(function(*bounds)))
    return Estimate(value, min(results), max(results))


@lru_cache(maxsize=4096)
def _multiply(factors: tuple[Estimate, ...]) -> Estimate:
    """Multiply the factors, in any order and any grouping."""
    if len(factors) == 1:
        return factors[0]
    results = []
    for size in range(1, len(factors)):
        for chosen in combinations(range(1, len(factors)), size):
            left = tuple(factor for index, factor in enumerate(factors) if index not in chosen)
            right = tuple(factors[index] for index in chosen)
            results.append(_apply(operator.mul, _multiply(left), _multiply(right)))
    return results[0].including(results).rounded()


def _multiplied_out(formula: Product) -> list[Expression]:
    """Return η·δ·x + η·δ·x for η·(δ·x + δ·x), since people work it both ways. For any other product, return none."""
    *others, last = formula.factors
    if isinstance(last, Sum) and all(isinstance(item, Product) for item in last.items):
        return [total(product([*others, item]) for item in last.items)]
    return []
