"""What an estimator's parameters may be, and the error in scikit-learn's words for one that is not."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from glassnet.errors import GlassnetError


@dataclass(frozen=True)
class Constraint:
    words: str
    allows: Callable[[Any], bool]

    def __or__(self, other: "Constraint") -> "Constraint":
        return Constraint(f"{self.words} or {other.words}", lambda value: self.allows(value) or other.allows(value))


def among(*names: str) -> Constraint:
    words = f"a str among {{{', '.join(map(repr, names))}}}"
    return Constraint(words, lambda value: isinstance(value, str) and value in names)


def number(low: float = 0, high: float = math.inf, ends: str = "[)") -> Constraint:
    def allows(value: Any) -> bool:
        return isinstance(value, float | int | Real) and bool(
            low < float(value) < high or (value == low and ends[0] == "[") or (value == high and ends[1] == "]")
        )

    return Constraint(f"a float in the range {ends[0]}{float(low)}, {float(high)}{ends[1]}", allows)


def whole(low: int = 1, high: float = math.inf) -> Constraint:
    words = f"an int in the range [{low}, {high})"
    return Constraint(words, lambda value: isinstance(value, int | Integral) and low <= int(value) < high)


def instance(kind: Any, name: str) -> Constraint:
    return Constraint(f"an instance of {name!r}", lambda value: isinstance(value, kind))


def list_of(each: Constraint) -> Constraint:
    def allows(value: Any) -> bool:
        is_list = isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1
        return is_list and all(map(each.allows, value))

    return Constraint("a sequence of those", allows)


NONE = Constraint("None", lambda value: value is None)
BOOLEAN = instance(bool | np.bool_, "bool")
SEED = whole(0, 2**32) | instance(np.random.RandomState, "numpy.random.RandomState") | NONE


def check_parameters(estimator: object, constraints: Mapping[str, Constraint]) -> None:
    for name, constraint in constraints.items():
        if not constraint.allows(value := getattr(estimator, name)):
            raise GlassnetError(
                f"The {name!r} parameter of {type(estimator).__name__} must be {constraint.words}."
                f" Got {value!r} instead."
            )
