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
    """The parts of a number as it is written."""

    is_negative: bool
    digits: str
    denominator: int = 1
    exponent: int = 0  # of ten


def numeral(term: Term, digits: int) -> Numeral:
    """Round a value for display. A short decimal or a simple fraction is exact; the rest keep even trailing zeros."""
    value = term.value if isinstance(term.value, Fraction) else float(term.value)
    is_negative = value < 0
    size: Number = abs(value)
    places = max(digits, term.places)
    if isinstance(size, Fraction):
        if 10**8 % size.denominator == 0:  # a decimal of up to eight places
            places = max(places, 8)
        elif size.denominator < 10_000 and 10**16 % size.denominator:  # a recurring decimal
            return Numeral(is_negative, str(size.numerator), size.denominator)
        exact = _WIDE.divide(size.numerator, size.denominator)
    else:
        # Fifteen digits drop the noise of floating point, which would hide that a number is short or ends in 5.
        exact = Decimal(f"{size:.15g}")

    last_place = Decimal(10) ** -places
    is_tiny = places > 0 and 0 < exact < last_place / 2
    if is_tiny or exact >= 10**9:
        mantissa_places = 1 if is_tiny else places
        mantissa, exponent = f"{exact:.{mantissa_places}e}".split("e")
        return Numeral(is_negative, mantissa, exponent=int(exponent))

    shown = exact.quantize(last_place, context=_WIDE)
    if abs(shown - exact) < last_place / 10**9:  # nothing was rounded off
        shown = shown.normalize(_WIDE)
    return Numeral(is_negative and shown != 0, f"{shown:f}")


class Typesetter:
    """Writes formulas in Unicode. The other formats override the methods that spell the pieces."""

    minus = "−"
    times = "·"
    arrow = "←"

    def __init__(self, digits: int) -> None:
        self.digits = digits

    # The pieces.

    def escaped(self, text: str) -> str:
        """Make plain text safe for the format."""
        return text

    def inline(self, formula: str) -> str:
        """Wrap a formula to stand in a line of text."""
        return formula

    def symbol(self, term: Term) -> str:
        index = f"_({term.index})" if self.minus in term.index else term.index
        text = term.name + index
        if term.superscript.isdigit():
            text += f"({term.superscript})".translate(_RAISED)
        elif term.superscript:
            text += f"({term.superscript})"
        return text

    def bracketed(self, text: str) -> str:
        return f"({text})"

    def raised(self, base: str, exponent: str, is_simple: bool) -> str:
        """Write a power. A simple exponent is a single number or symbol, which needs no brackets."""
        plain = exponent.replace(self.minus, "-")
        if plain.lstrip("-").isdigit() and base != "e":
            return base + plain.translate(_RAISED)
        return f"{base}^{exponent}" if is_simple else f"{base}^({exponent})"

    def call(self, function: str, arguments: str) -> str:
        return f"{function}({arguments})"

    def fraction(self, numerator: Expression, denominator: Expression, with_numbers: bool) -> str:
        top = self._operand(numerator, with_numbers, (Sum, Quotient))
        bottom = self._operand(denominator, with_numbers, (Sum, Quotient, Product, Negative))
        return f"{top}/{bottom}"

    def scientific(self, mantissa: str, power: str) -> str:
        return f"{mantissa}×{power}"

    # Putting them together.

    def number(self, term: Term) -> str:
        """Write a term's value."""
        parts = numeral(term, self.digits)
        text = parts.digits
        if parts.exponent:
            exponent = str(parts.exponent).replace("-", self.minus)
            text = self.scientific(text, self.raised("10", exponent, is_simple=True))
        if parts.denominator > 1:
            text += f"/{parts.denominator}"
        return self.minus + text if parts.is_negative else text

    def formula(self, node: Expression, with_numbers: bool = False) -> str:
        """Write a formula with its symbols, or with their values in their place."""
        if isinstance(node, Term):
            if _is_number(node, with_numbers):
                return self.number(node)
            return self.formula(node.written_as) if node.written_as else self.symbol(node)
        if isinstance(node, Sum):
            first, *rest = node.items
            return self.formula(first, with_numbers) + "".join(self._addend(item, with_numbers) for item in rest)
        if isinstance(node, Negative):
            return self.minus + self._operand(node.operand, with_numbers, (Sum, Negative))
        if isinstance(node, Product):
            factors = [self._operand(factor, with_numbers, (Sum, Negative, Quotient)) for factor in node.factors]
            return self.times.join(factors)
        if isinstance(node, Quotient):
            return self.fraction(node.numerator, node.denominator, with_numbers)
        if isinstance(node, Power):
            base = self._operand(node.base, with_numbers, (Sum, Negative, Quotient, Product, Power))
            exponent = self.formula(node.exponent, with_numbers)
            return self.raised(base, exponent, is_simple=exponent.replace(".", "").isalnum())
        assert isinstance(node, Call)
        return self.call(node.function, ", ".join(self.formula(each, with_numbers) for each in node.arguments))

    def stages(self, line: Line) -> list[str]:
        """Return the result's symbol, then "= formula", "= numbers" and "= value", less any that would repeat."""
        formula = self.formula(line.formula)
        numbers = self.formula(line.formula, with_numbers=True)
        value = self.number(line.result)
        sign = self.arrow if line.is_update else "="
        stages = [self.formula(line.result), f"{sign} {formula}"]
        if numbers != formula:
            stages.append(f"= {numbers}")
        if value != numbers:
            stages.append(f"= {value}")
        return stages

    def line(self, line: Line) -> str:
        return self.inline(" ".join(self.stages(line))) + self.words(line.remark)

    def words(self, words: Words) -> str:
        """Write text with formulas in it. A term with both a name and a value is written as "name = value"."""
        pieces = []
        for word in words:
            if isinstance(word, str):
                pieces.append(self.escaped(word))
            elif isinstance(word, Term) and word.name and word.value is not None:
                pieces.append(self.inline(f"{self.formula(word)} = {self.number(word)}"))
            else:
                pieces.append(self.inline(self.formula(word)))
        return "".join(pieces)

    def _addend(self, item: Expression, with_numbers: bool) -> str:
        """Write one of a sum's later items, after its plus or minus sign."""
        if isinstance(item, Negative):
            return f" {self.minus} {self._operand(item.operand, with_numbers, (Sum, Negative))}"
        return f" + {self._operand(item, with_numbers, (Sum,))}"

    def _operand(self, node: Expression, with_numbers: bool, looser: tuple[type, ...]) -> str:
        """Write an operand, in brackets if it is of a `looser` kind than its operator, or a number that needs them."""
        text = self.formula(node, with_numbers)
        needs_brackets = isinstance(node, looser)
        if isinstance(node, Term) and _is_number(node, with_numbers):
            parts = numeral(node, self.digits)
            has_operator = parts.denominator > 1 or parts.exponent != 0
            needs_brackets = parts.is_negative or (has_operator and Quotient in looser)
        return self.bracketed(text) if needs_brackets else text


def _is_number(term: Term, with_numbers: bool) -> bool:
    """Return whether a term is written as its value."""
    return not term.name or (with_numbers and term.value is not None)
