"""An exercise's lines, each linked to the earlier lines that it uses, so that it can be worked from other values."""

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from typing import TypeAlias

from glassnet.lessons.document import Line, Note
from glassnet.lessons.notation import Expression, Term
from glassnet.lessons.quiz.exercise import Exercise, Question, Slip
from glassnet.lessons.quiz.rounding import Estimate, evaluate

# Values to use in place of some lines' results, by the lines' positions.
Values: TypeAlias = dict[int, Estimate]
UPDATED = "new"  # the superscript of a weight that is taken from a later line


class Working:
    """The lines behind an exercise's answers, asked or not. A line is known by its position among them."""

    def __init__(self, exercise: Exercise) -> None:
        self.lines: list[Line] = []
        self._by_identity: dict[int, int] = {}
        self._problems: list[set[int]] = []  # for each line, the lines of its problem
        self._answer_lines = {id(question): _answer_line(question) for question in exercise.questions}
        self.special_slips: dict[int, list[Slip]] = {}  # those that a question names for itself
        for question in exercise.questions:
            answer_line = self._answer_lines[id(question)]
            if answer_line is None:
                continue
            if id(answer_line) not in self._by_identity:
                self._add([*question.problem_lines, answer_line])
            self.special_slips[self.position(question)] = question.slips

        self._by_symbol: dict[tuple[str, str], list[int]] = defaultdict(list)
        for position, line in enumerate(self.lines):
            self._by_symbol[line.result.name, line.result.index].append(position)
        words = [word for block in exercise.statement if isinstance(block, Note) for word in block.words]
        self.givens = [word for word in words if isinstance(word, Term) and word.value is not None]
        # The lines whose results the statement gives, so that nobody works them out.
        self.stated = {position for position, line in enumerate(self.lines) if self._is_stated(line)}
        self.source = cache(self._source)
        self._sources = [self._find_sources(position) for position in range(len(self.lines))]
        self._truths: Values = {}

    def _add(self, lines: list[Line]) -> None:
        """Add a problem's lines. If it begins as the first problem did, as under another loss, they share that part."""
        problem: set[int] = set()
        is_shared = True
        for index, line in enumerate(lines):
            is_shared = is_shared and self.lines[index : index + 1] == [line]
            if id(line) not in self._by_identity:
                self._by_identity[id(line)] = index if is_shared else len(self.lines)
                if not is_shared:
                    self.lines.append(line)
                    self._problems.append(problem)
            problem.add(self._by_identity[id(line)])

    def position(self, question: Question) -> int:
        """Return the line that answers a question with a number."""
        return self._by_identity[id(self._answer_lines[id(question)])]

    def _source(self, term: Term, position: int) -> int | None:
        """Return the line that works out a term of the line at `position`, or None if the term is given."""
        if term.superscript == UPDATED:
            return self.next_update(term, position)
        earlier = [each for each in self._lines_for(term, position) if each < position]
        terms = self.lines[position].formula.terms()
        examples = list(dict.fromkeys(each.superscript for each in terms if each.superscript.isdigit()))
        if term.superscript in examples:  # of a batch, whose later examples have the later lines
            later_examples = examples[examples.index(term.superscript) + 1 :]
            earlier = earlier[: len(earlier) - len(later_examples)]
        return next((each for each in reversed(earlier) if _is_same(term, self.lines[each].result)), None)

    def next_update(self, term: Term, position: int) -> int | None:
        """Return the first later line that gives a term a new value."""
        return next((each for each in self._lines_for(term, position) if each > position), None)

    def _lines_for(self, term: Term, position: int) -> list[int]:
        """Return the lines that work out a term's symbol, in the same problem as the line at `position`."""
        return [each for each in self._by_symbol[term.name, term.index] if each in self._problems[position]]

    def lines_behind(self, position: int, stop_at: Collection[int]) -> list[int]:
        """Return the lines that lead to a line, latest first, going no further back than any in `stop_at`."""
        found = set(self._sources[position])
        for earlier in range(position - 1, -1, -1):
            if earlier in found and earlier not in stop_at:
                found |= self._sources[earlier]
        return sorted(found, reverse=True)

    def truth(self, position: int) -> Estimate:
        """Return a line's true result, and what rounding on the way can make of it."""
        for each in range(len(self._truths), position + 1):
            line = self.lines[each]
            result = Estimate.exactly(float(line.result.value)).rounded()
            is_given_in_full = each in self.stated and math.isclose(result.low, result.high)
            worked = None if is_given_in_full else self._evaluate(line.formula, each, {})
            self._truths[each] = result.including([worked] if worked else [])
        return self._truths[position]

    def estimate(self, position: int, values: Values, formula: Expression | None = None) -> Estimate | None:
        """Work a line, or another formula in its place, from these values. Return None if that has no result."""
        return self._evaluate(formula or self.lines[position].formula, position, self._follow(position, values))

    def line(self, position: int, values: Values, formula: Expression | None = None) -> Line:
        """Return what `estimate` works, as a line to show."""
        line = self.lines[position]
        followed = self._follow(position, values)

        def with_value(part: Expression) -> Expression | None:
            if not isinstance(part, Term):
                return None
            if part.written_as:
                slope = self._evaluate(part, position, followed)
                return replace(part, value=slope.value) if slope else part
            source = self.source(part, position)
            return replace(part, value=followed[source].value) if source in followed else part

        estimate = self.estimate(position, values, formula)
        assert estimate is not None
        result = replace(line.result, value=estimate.value)
        return Line(result, (formula or line.formula).rewritten(with_value), line.is_update)

    def _follow(self, position: int, values: Values) -> Values:
        """Return the values, and the results that they change on the way to a line."""
        followed = dict(values)
        for earlier in reversed(self.lines_behind(position, values)):
            if earlier not in followed and self._sources[earlier] & followed.keys():
                estimate = self._evaluate(self.lines[earlier].formula, earlier, followed)
                followed[earlier] = estimate or self.truth(earlier)
        return followed

    def _evaluate(self, formula: Expression, position: int, values: Values) -> Estimate | None:
        """Return a formula's result, which may be rounded once more as it is written down, or None if it has none."""
        try:
            return evaluate(formula, lambda term: self._estimate_of(term, position, values)).rounded()
        except (ArithmeticError, ValueError):
            return None

    def _estimate_of(self, term: Term, position: int, values: Values) -> Estimate:
        if term.value is None:
            raise ValueError(f"{term.name} has no value")
        source = self.source(term, position)
        if source is None:
            given = Estimate.exactly(float(term.value))
            return given if term.places else given.rounded()
        if source > position:
            return values.get(source) or self.estimate(source, values) or self.truth(source)
        return values.get(source) or self.truth(source)

    def _is_stated(self, line: Line) -> bool:
        return not line.is_update and any(_is_same(given, line.result) for given in self.givens)

    def _find_sources(self, position: int) -> set[int]:
        if position in self.stated:
            return set()
        terms = list(self.lines[position].formula.terms())
        terms += [inner for term in terms if term.written_as for inner in term.written_as.terms()]
        sources = [self.source(term, position) for term in terms]
        return {source for source in sources if source is not None}


def _answer_line(question: Question) -> Line | None:
    """Return the line that gives a question's answer. A number with no line is given one that only states it."""
    if isinstance(question.answer, bool):
        return None
    for block in reversed([*question.problem_lines, *question.solution]):
        if isinstance(block, Line) and _is_same(block.result, question.answer):
            return block
    return Line(question.answer, question.answer.number)


def _is_same(first: Term, second: Term) -> bool:
    """Return whether two terms have the same symbol and the same value."""
    if (first.name, first.index) != (second.name, second.index) or None in (first.value, second.value):
        return False
    return math.isclose(first.value, second.value)
