"""Numbers and formulas as text. The other formats change only how the pieces are spelt."""

from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from typing import NamedTuple

from glassnet.core.perceptron import Number
from glassnet.lessons.document import Line, Words
from glassnet.lessons.notation import Call, Expression, Negative, Power, Product, Quotient, Sum, Term

_RAISED = str.maketrans("0123456789-()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁽⁾")
_WIDE = Context(prec=60, rounding=ROUND_HALF_UP)


class Numeral(NamedTuple):
    is_negative: bool
    digits: str
    denominator: int = 1
    exponent: int = 0  # of ten


def numeral(term: Term, digits: int) -> Numeral:
    """A short decimal or a simple exact fraction is given whole. Anything else keeps all its places, even zeros."""
    value = term.value if isinstance(term.value, Fraction) else float(term.value)
    places = max(digits, term.places)
    size: Number = abs(value)
    if isinstance(size, Fraction):
        if 10**8 % size.denominator == 0:
            places = max(places, 8)
        elif size.denominator < 10_000 and 10**16 % size.denominator:
            return Numeral(value < 0, str(size.numerator), size.denominator)
    # Fifteen digits drop the noise of floating point, which would hide that a number is short or ends in 5.
    exact = Decimal(f"{float(size):.15g}") if not isinstance(size, Fraction) else _WIDE.divide(*size.as_integer_ratio())
    if exact and not Decimal(10) ** -places / 2 <= exact < 10**9 and (places or exact > 1):
        mantissa, exponent = f"{exact:.{1 if exact < 1 else places}e}".split("e")
        return Numeral(value < 0, mantissa, exponent=int(exponent))
    shown = exact.quantize(Decimal(10) ** -places, context=_WIDE)
    is_whole = abs(shown - exact) < Decimal(10) ** -(places + 9)
    return Numeral(value < 0 and bool(shown), f"{shown.normalize(_WIDE) if is_whole else shown:f}")


class Typesetter:
    minus, times, arrow = "−", "·", "←"

    def __init__(self, digits: int) -> None:
        self.digits = digits

    # The pieces.

    def escaped(self, text: str) -> str:
        return text

    def inline(self, formula: str) -> str:
        return formula

    def symbol(self, term: Term) -> str:
        index = f"_({term.index})" if self.minus in term.index else term.index
        mark = f"({term.mark})" * bool(term.mark)
        return term.name + index + (mark.translate(_RAISED) if term.mark.isdigit() else mark)

    def bracketed(self, text: str) -> str:
        return f"({text})"

    def raised(self, base: str, exponent: str, is_simple: bool) -> str:
        if (plain := exponent.replace(self.minus, "-")).lstrip("-").isdigit() and base != "e":
            return base + plain.translate(_RAISED)
        return f"{base}^{exponent}" if is_simple else f"{base}^({exponent})"

    def call(self, function: str, arguments: str) -> str:
        return f"{function}({arguments})"

    def fraction(self, above: Expression, below: Expression, with_numbers: bool) -> str:
        top = self._inside(above, with_numbers, (Sum, Quotient))
        return f"{top}/{self._inside(below, with_numbers, (Sum, Quotient, Product, Negative))}"

    def scientific(self, mantissa: str, power: str) -> str:
        return f"{mantissa}×{power}"

    # Putting them together.

    def number(self, term: Term) -> str:
        is_negative, digits, denominator, exponent = numeral(term, self.digits)
        if exponent:
            digits = self.scientific(digits, self.raised("10", str(exponent).replace("-", self.minus), True))
        return self.minus * is_negative + digits + (f"/{denominator}" if denominator > 1 else "")

    def formula(self, node: Expression, with_numbers: bool = False) -> str:
        if isinstance(node, Term):
            if _is_number(node, with_numbers):
                return self.number(node)
            return self.formula(node.spelled) if node.spelled else self.symbol(node)
        if isinstance(node, Sum):
            first, *rest = node.items
            return self.formula(first, with_numbers) + "".join(self._added(item, with_numbers) for item in rest)
        if isinstance(node, Negative):
            return self.minus + self._inside(node.of, with_numbers, (Sum, Negative))
        if isinstance(node, Product):
            return self.times.join(self._inside(each, with_numbers, (Sum, Negative, Quotient)) for each in node.factors)
        if isinstance(node, Quotient):
            return self.fraction(node.above, node.below, with_numbers)
        if isinstance(node, Power):
            base = self._inside(node.base, with_numbers, (Sum, Negative, Quotient, Product, Power))
            exponent = self.formula(node.exponent, with_numbers)
            return self.raised(base, exponent, exponent.replace(".", "").isalnum())
        assert isinstance(node, Call)
        return self.call(node.function, ", ".join(self.formula(each, with_numbers) for each in node.arguments))

    def stages(self, line: Line) -> list[str]:
        """The result's symbol, then "= formula", "= numbers" and "= value", less any that would repeat."""
        texts = [self.formula(line.formula), self.formula(line.formula, True), self.number(line.result)]
        first, *rest = [text for text, following in zip(texts, [*texts[1:], None], strict=True) if text != following]
        return [self.formula(line.result), f"{self.arrow if line.replaces else '='} {first}", *(f"= {x}" for x in rest)]

    def line(self, line: Line) -> str:
        return self.inline(" ".join(self.stages(line))) + self.words(line.remark)

    def words(self, words: Words) -> str:
        return "".join(self.escaped(word) if isinstance(word, str) else self.inline(self._said(word)) for word in words)

    def _said(self, node: Expression) -> str:
        is_given = isinstance(node, Term) and node.name and node.value is not None
        return f"{self.formula(node)} = {self.formula(node, True)}" if is_given else self.formula(node)

    def _added(self, item: Expression, with_numbers: bool) -> str:
        if isinstance(item, Negative):
            return f" {self.minus} {self._inside(item.of, with_numbers, (Sum, Negative))}"
        return f" + {self._inside(item, with_numbers, (Sum,))}"

    def _inside(self, node: Expression, with_numbers: bool, looser: tuple[type, ...]) -> str:
        """An operand, in brackets if it binds more loosely than its operator, or is a number that needs them."""
        text, needs_brackets = self.formula(node, with_numbers), isinstance(node, looser)
        if isinstance(node, Term) and _is_number(node, with_numbers):
            parts = numeral(node, self.digits)
            needs_brackets = parts.is_negative or (
                Quotient in looser and (parts.denominator > 1 or parts.exponent != 0)
            )
        return self.bracketed(text) if needs_brackets else text


def _is_number(term: Term, with_numbers: bool) -> bool:
    return not term.name or (with_numbers and term.value is not None)
