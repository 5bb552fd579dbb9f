"""Formulas as trees. Each leaf has a symbol and a value, so one tree gives both the formula and its numbers."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

from glassnet.core.perceptron import Number


class Expression:
    """A formula. Python's operators build larger ones."""

    def __add__(self, other: "Operand") -> "Expression":
        items = self.items if isinstance(self, Sum) else (self,)
        return Sum((*items, _as_expression(other)))

    def __sub__(self, other: "Operand") -> "Expression":
        return self + Negative(_as_expression(other))

    def __mul__(self, other: "Operand") -> "Expression":
        return product([self, _as_expression(other)])

    def __truediv__(self, other: "Operand") -> "Expression":
        return Quotient(self, _as_expression(other))

    def __pow__(self, other: "Operand") -> "Expression":
        return Power(self, _as_expression(other))

    def __neg__(self) -> "Expression":
        return Negative(self)

    def terms(self) -> Iterator["Term"]:
        """Yield the leaves, from left to right."""
        return (part for part in self.parts() if isinstance(part, Term))

    def rewritten(self, rewrite: Callable[["Expression"], "Expression | None"]) -> "Expression":
        """Return a copy in which each part is what `rewrite` gives for it. Where that is None, it looks deeper."""
        replacement = rewrite(self)
        if replacement is not None:
            return replacement
        fields = dict(vars(self))
        for name, value in fields.items():
            if isinstance(value, tuple):
                fields[name] = tuple(child.rewritten(rewrite) for child in value)
            elif isinstance(value, Expression):
                fields[name] = value.rewritten(rewrite)
        return type(self)(**fields)

    def parts(self) -> Iterator["Expression"]:
        """Yield this formula and every formula inside it, outermost first."""
        yield self
        for value in vars(self).values():
            children = value if isinstance(value, tuple) else (value,)
            for child in children:
                if isinstance(child, Expression):
                    yield from child.parts()


Operand: TypeAlias = Expression | int


@dataclass(frozen=True)
class Term(Expression):
    """A leaf. With no name it is always written as its value, and with no value always as its symbol."""

    name: str
    value: Number = None
    index: str = ""
    superscript: str = ""  # an example's number, or a word such as "prev"
    slot: str = ""  # its place in the network's drawing
    places: int = 0  # the fewest decimal places to show, however few are asked for
    written_as: Expression | None = None  # in place of the name, as in relu′(z4)

    @property
    def symbol(self) -> "Term":
        """This term, always written as its symbol."""
        return replace(self, value=None)

    @property
    def number(self) -> "Term":
        """This term, always written as its value."""
        return replace(self, name="")

    def parts(self) -> Iterator[Expression]:
        yield self


@dataclass(frozen=True)
class Sum(Expression):
    items: tuple[Expression, ...]


@dataclass(frozen=True)
class Negative(Expression):
    operand: Expression


@dataclass(frozen=True)
class Product(Expression):
    factors: tuple[Expression, ...]


@dataclass(frozen=True)
class Quotient(Expression):
    numerator: Expression
    denominator: Expression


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


ONE = constant(1)
EULER = Term("e")


def _as_expression(operand: Operand) -> Expression:
    return operand if isinstance(operand, Expression) else constant(operand)


def call(function: str, *arguments: Operand) -> Expression:
    return Call(function, tuple(map(_as_expression, arguments)))


def total(items: Iterable[Expression]) -> Expression:
    """Return the sum of the items. A single item is returned as it is, and none give 0."""
    items = tuple(items)
    if not items:
        return constant(0)
    if len(items) == 1:
        return items[0]
    return Sum(items)


def product(factors: Iterable[Expression]) -> Expression:
    """Return the product of the factors, with nested products flattened."""
    flat: list[Expression] = []
    for factor in factors:
        if isinstance(factor, Product):
            flat += factor.factors
        else:
            flat.append(factor)
    if len(flat) == 1:
        return flat[0]
    return Product(tuple(flat))
