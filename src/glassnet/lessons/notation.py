"""Formulas as trees. Each leaf has a symbol and a value, so one tree gives both the formula and its numbers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

from glassnet.core.perceptron import Number


class Expression:
    def __add__(self, other: "Operand") -> "Expression":
        return Sum((*(self.items if isinstance(self, Sum) else [self]), _leaf(other)))

    def __sub__(self, other: "Operand") -> "Expression":
        return self + Negative(_leaf(other))

    def __mul__(self, other: "Operand") -> "Expression":
        return product([self, _leaf(other)])

    def __truediv__(self, other: "Operand") -> "Expression":
        return Quotient(self, _leaf(other))

    def __pow__(self, other: "Operand") -> "Expression":
        return Power(self, _leaf(other))

    def __neg__(self) -> "Expression":
        return Negative(self)

    def terms(self) -> Iterator["Term"]:
        for child in vars(self).values():
            for each in child if isinstance(child, tuple) else [child]:
                if isinstance(each, Expression):
                    yield from each.terms()


Operand: TypeAlias = Expression | int


@dataclass(frozen=True)
class Term(Expression):
    """With no name it is always written as its value, and with no value always as its symbol."""

    name: str
    value: Number = None
    index: str = ""
    mark: str = ""  # an example's number, or a word such as "prev"
    slot: str = ""  # its place in the network's drawing
    places: int = 0  # that it must be shown to, however few digits are asked for
    spelled: Expression | None = None  # in place of the name, as in relu′(z4)

    @property
    def symbol(self) -> "Term":
        return replace(self, value=None)

    @property
    def number(self) -> "Term":
        return replace(self, name="")

    def terms(self) -> Iterator["Term"]:
        yield self


@dataclass(frozen=True)
class Sum(Expression):
    items: tuple[Expression, ...]


@dataclass(frozen=True)
class Negative(Expression):
    of: Expression


@dataclass(frozen=True)
class Product(Expression):
    factors: tuple[Expression, ...]


@dataclass(frozen=True)
class Quotient(Expression):
    above: Expression
    below: Expression


@dataclass(frozen=True)
class Power(Expression):
    base: Expression
    exponent: Expression


@dataclass(frozen=True)
class Call(Expression):
    function: str
    arguments: tuple[Expression, ...]


def constant(value: Number) -> Term:
    return Term("", value)


ONE, EULER = constant(1), Term("e")


def _leaf(operand: Operand) -> Expression:
    return operand if isinstance(operand, Expression) else constant(operand)


def call(function: str, *arguments: Operand) -> Expression:
    return Call(function, tuple(map(_leaf, arguments)))


def total(items: Iterable[Expression]) -> Expression:
    items = tuple(items)
    return Sum(items) if len(items) > 1 else items[0] if items else constant(0)


def product(factors: Iterable[Expression]) -> Expression:
    flat = tuple(each for factor in factors for each in (factor.factors if isinstance(factor, Product) else [factor]))
    return Product(flat) if len(flat) > 1 else flat[0]
