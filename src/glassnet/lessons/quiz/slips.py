"""The common slips, each as a rewriting of a line's formula."""

from collections.abc import Iterator
from dataclasses import replace

from glassnet.lessons.notation import ONE, Call, Expression, Negative, Power, Product, Quotient, Sum, Term, product
from glassnet.lessons.quiz.exercise import Slip
from glassnet.lessons.quiz.working import UPDATED, Working

TOO_EARLY = "an updated weight used too early"
# What it means to leave out a part, by the name of its first term.
_ADDENDS = {"θ": "the bias left out", "b": "the bias left out", "μ": "the momentum left out"}
_FACTORS = {"η": "the learning rate left out", "m": "the dropout mask left out", "p": "the dropout scaling left out"}


def slips(working: Working, position: int) -> Iterator[Slip]:
    """Yield the ways in which a line is often got wrong, the most telling first."""
    line = working.lines[position]
    yield from working.special_slips.get(position, [])
    if line.result.name == "δ":
        yield from _updated_weights(working, position)
        yield from _wrong_derivatives(working, position)
        yield from _derivative_that_cancels(working, position)
    yield from _flipped_signs(line.formula)
    yield from _parts_left_out(line.formula)
    yield from _wrong_scales(line.formula)
    yield from _wrong_functions(line.formula)
    yield from _nets_for_outputs(working, position)


def _updated_weights(working: Working, position: int) -> Iterator[Slip]:
    def updated(part: Expression) -> Expression | None:
        if not isinstance(part, Term) or part.name != "w":
            return None
        update = working.next_update(part, position)
        return None if update is None else replace(working.lines[update].result, superscript=UPDATED)

    formula = working.lines[position].formula
    can_update = any(given.name == "η" for given in working.givens)
    if can_update and formula.rewritten(updated) != formula:
        yield Slip(TOO_EARLY, formula.rewritten(updated))


def _wrong_derivatives(working: Working, position: int) -> Iterator[Slip]:
    """Yield a delta without its derivative, with one of the derivative's two factors, and with the next neuron's."""
    formula = working.lines[position].formula
    derivative = _derivative_factors(formula)
    if not derivative or not isinstance(formula, Product):
        return
    others = [factor for factor in formula.factors if factor not in derivative]
    yield Slip("a missing derivative", product(others))
    if len(derivative) > 1:
        for factor in derivative:
            yield Slip("a missing factor of the derivative", product([factor, *others]))
    sources = [working.source(term, position) for term in formula.terms() if term.name == "δ"]
    if len(sources) == 1 and sources[0] is not None:
        next_derivative = _derivative_factors(working.lines[sources[0]].formula)
        if next_derivative:
            yield Slip("the derivative of the wrong neuron", product([*next_derivative, *others]))


def _derivative_that_cancels(working: Working, position: int) -> Iterator[Slip]:
    """Yield the bare t − o of cross-entropy, times the slope that belongs to squared error."""
    formula = working.lines[position].formula
    if not isinstance(formula, Sum) or _names(formula) != {"t", "o"}:
        return
    output = next(term for term in formula.terms() if term.name == "o")
    source = working.source(output, position)
    if source is not None and isinstance(working.lines[source].formula, Quotient):  # a sigmoid or softmax
        yield Slip("a derivative that should have cancelled", formula * output * (ONE - output))


def _derivative_factors(delta: Expression) -> list[Expression]:
    """Return the factors of a delta's formula that are made of the neuron's own net and output."""
    factors = delta.factors if isinstance(delta, Product) else ()
    return [factor for factor in factors if _names(factor) and _names(factor) <= {"o", "z", "e", "slope"}]


def _flipped_signs(formula: Expression) -> Iterator[Slip]:
    """Yield the formula with the opposite sign, and with the opposite sign on one addend or on an exponent."""
    name = "a flipped sign"
    yield Slip(name, _negated(formula))
    for part in formula.parts():
        if isinstance(part, Sum) and _is_sum_of_values(part):
            for item in part.items:
                yield Slip(name, _swapped(formula, item, _negated(item)))
        elif isinstance(part, Power) and isinstance(part.exponent, Negative):
            yield Slip(name, _swapped(formula, part.exponent, part.exponent.operand))


def _parts_left_out(formula: Expression) -> Iterator[Slip]:
    """Yield the formula without one of its addends, or without one of the factors that are easily forgotten."""
    for part in formula.parts():
        if isinstance(part, Sum) and _is_sum_of_values(part) and _first_name(part) != "t":
            for item in part.items:
                rest = Sum(tuple(other for other in part.items if other is not item))
                yield Slip(_ADDENDS.get(_first_name(item), "a term left out"), _swapped(formula, part, rest))
        elif isinstance(part, Product):
            for factor in part.factors:
                if _first_name(factor) in _FACTORS:
                    others = product(other for other in part.factors if other is not factor)
                    yield Slip(_FACTORS[_first_name(factor)], _swapped(formula, part, others))


def _wrong_scales(formula: Expression) -> Iterator[Slip]:
    """Yield the formula with a batch's sum and mean confused, with p for 1 − p, and without the loss's ½."""
    examples = {term.superscript for term in formula.terms() if term.name == "δ" and term.superscript.isdigit()}
    if examples and "N" not in _names(formula):
        yield Slip("a mean in place of the sum", formula / Term("N", len(examples)))
    for part in formula.parts():
        match part:
            case Quotient(numerator, Term("N")):
                yield Slip("a sum in place of the mean", _swapped(formula, part, numerator))
            case Sum((Term("", 1), Negative(Term("p") as rate))):
                yield Slip("the share dropped in place of the share kept", _swapped(formula, part, rate))
            case Product((Term("", 0.5), errors)):
                yield Slip("the ½ left out", _swapped(formula, part, errors))


def _wrong_functions(formula: Expression) -> Iterator[Slip]:
    def to_base_ten(part: Expression) -> Expression | None:
        return replace(part, function="log₁₀") if isinstance(part, Call) and part.function == "ln" else None

    if formula.rewritten(to_base_ten) != formula:
        yield Slip("a logarithm to base 10", formula.rewritten(to_base_ten))
    if isinstance(formula, Call) and formula.function == "√":
        yield Slip("a missing square root", formula.arguments[0])


def _nets_for_outputs(working: Working, position: int) -> Iterator[Slip]:
    """Yield the formula with each neuron's net where its output should be."""

    def net(part: Expression) -> Expression | None:
        if not isinstance(part, Term) or part.name != "o":
            return None
        source = working.source(part, position)
        if source is None or source in working.stated:
            return None
        terms = working.lines[source].formula.terms()
        nets = [term for term in terms if (term.name, term.index) == ("z", part.index)]
        return replace(nets[0], superscript=part.superscript) if nets else None

    formula = working.lines[position].formula
    if formula.rewritten(net) != formula:
        yield Slip("a net in place of an output", formula.rewritten(net))


def _is_sum_of_values(part: Sum) -> bool:
    """Return whether a sum is one such as x·w + θ, and not a piece of a function such as 1 − o."""
    return all(_names(item) for item in part.items)


def _names(part: Expression) -> set[str]:
    return {term.name for term in part.terms() if term.name}


def _first_name(part: Expression) -> str:
    return next((term.name for term in part.terms() if term.name), "")


def _negated(part: Expression) -> Expression:
    return part.operand if isinstance(part, Negative) else Negative(part)


def _swapped(formula: Expression, old: Expression, new: Expression) -> Expression:
    return formula.rewritten(lambda part: new if part is old else None)
