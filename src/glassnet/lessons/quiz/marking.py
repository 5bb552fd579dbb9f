"""Mark an exercise's answers. A wrong answer is carried forward, and its slip is named if it is a common one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, product
from typing import Literal

from glassnet.lessons.document import Line
from glassnet.lessons.notation import Term
from glassnet.lessons.quiz.exercise import Exercise, Question
from glassnet.lessons.quiz.rounding import Estimate
from glassnet.lessons.quiz.slip_search import SlipResult, find_slips, slips_in_line
from glassnet.lessons.quiz.typed import TypedNumber, read_number, read_yes_or_no
from glassnet.lessons.quiz.working import Values, Working

_MOST_MIXTURES = 32  # of the student's values and the true ones
_FEW_VALUED = ("a", "e", "errors")  # a perceptron's results, for which 0 is as likely an answer as any


@dataclass(frozen=True)
class Mark:
    """What one try at a question came to. An answer is "carried" if it is right but for an earlier mistake."""

    question: Question
    typed: str
    outcome: Literal["right", "carried", "wrong", "skipped"]
    slip: str = ""
    slip_lines: list[Line] = field(default_factory=list)  # as the student seems to have worked them
    carried: list[Term] = field(default_factory=list)  # the earlier mistakes that the answer follows from
    is_too_coarse: bool = False  # the true answer would round to it, at too few places
    is_second_try: bool = False
    can_try_again: bool = False

    @property
    def is_right(self) -> bool:
        return self.outcome in ("right", "carried")

    @property
    def score(self) -> float:
        """One for a right answer, and a half if it took a second try."""
        if not self.is_right:
            return 0
        return 0.5 if self.is_second_try else 1


class Marker:
    """Marks one exercise's answers, in the order of its questions, and remembers them for the later ones."""

    def __init__(self, exercise: Exercise, has_second_try: bool = False) -> None:
        self._working = Working(exercise)
        self._has_second_try = has_second_try
        self._own: Values = {}  # the student's value for each line that they have answered
        self._right: set[int] = set()  # the lines for which that is the true value
        self._slips: dict[int, list[SlipResult]] = {}  # what may lie behind each wrong answer
        self._missed_once: Question | None = None

    def mark(self, question: Question, typed: str) -> Mark | None:
        """Mark one try. Nothing typed is a skip. Return None, and count no try, if it is not of the right kind."""
        typed = typed.strip()
        if not is_readable(question, typed):
            return None
        if not typed:
            return Mark(question, typed, "skipped")
        if isinstance(question.answer, bool):
            return Mark(question, typed, "right" if read_yes_or_no(typed) == question.answer else "wrong")
        number = read_number(typed)
        assert number is not None

        mark = self._mark_number(question, typed, number)
        is_second_try = self._missed_once is question
        can_try_again = self._has_second_try and not mark.is_right and not is_second_try
        self._missed_once = question if can_try_again else None
        return replace(mark, is_second_try=is_second_try, can_try_again=can_try_again)

    def _mark_number(self, question: Question, typed: str, number: TypedNumber) -> Mark:
        position = self._working.position(question)
        self._slips.pop(position, None)  # of a first try
        mistakes = self._mistakes_behind(position, number)

        # They may go on with more places than they typed. Until there is a mistake, those are the true value's.
        has_mistake = mistakes is None or bool(self._slips)
        error = number.rounding_error if has_mistake else 0
        value = float(number.value)
        self._own[position] = Estimate(value, value - error, value + error).rounded()
        if mistakes == []:
            self._right.add(position)
            return Mark(question, typed, "right")
        if mistakes:
            return Mark(question, typed, "carried", carried=mistakes)

        found = find_slips(self._working, position, number, next(self._mixtures(position)), self._own)
        self._slips[position] = found
        is_too_coarse = number.is_too_coarse_for(self._working.truth(position).value)
        if is_too_coarse:  # so short a number may be near some slip by chance
            found = [result for result in found if math.isclose(result.answer.value, number.value)]
        mark = Mark(question, typed, "wrong", is_too_coarse=is_too_coarse)
        if not found or not self._is_telling(position, number, found):
            return mark
        return replace(mark, slip=found[0].name, slip_lines=found[0].lines(self._working))

    def _mistakes_behind(self, position: int, number: TypedNumber) -> list[Term] | None:
        """Return the earlier mistakes from which a number follows: none if it is right, and None if it is wrong."""
        working = self._working
        results = [(values, working.estimate(position, values)) for values in self._readings(position)]
        results.insert(0, ({}, working.truth(position)))
        fitting = [(values, estimate) for values, estimate in results if estimate and estimate.allows(number)]
        if not fitting:
            return None
        is_exact = any(estimate.rounds_to(number) for _, estimate in fitting)
        if not is_exact and self._is_small_slip(position, number):
            return None

        mistakes = min((self._mistakes_in(values) for values, _ in fitting), key=len)
        # Zeros all the way would follow from one another, and earn marks for no work.
        is_all_zeros = number.value == 0 and all(own.value == 0 for own in self._own.values())
        is_perceptron = any(line.result.name in _FEW_VALUED for line in working.lines)
        if mistakes and is_all_zeros and not is_perceptron:
            return None
        return mistakes

    def _mistakes_in(self, values: Values) -> list[Term]:
        working = self._working
        wrong = [each for each in sorted(values) if each not in self._right and values[each] != working.truth(each)]
        return [replace(working.lines[each].result, value=values[each].value) for each in wrong]

    def _is_small_slip(self, position: int, number: TypedNumber) -> bool:
        """Return whether a number that could pass for rounding is, to four places or more, what a slip gives."""
        if round(number.value, 3) == number.value:
            return False
        results = slips_in_line(self._working, position, next(self._mixtures(position)))
        return any(result.answer.rounds_to(number) for result in results)

    def _is_telling(self, position: int, number: TypedNumber, found: list[SlipResult]) -> bool:
        """Return whether the first slip is likely enough to name. Far back, many may give one number by chance."""
        if position in found[0].slips:
            return True
        if self._working.lines[position].result.name in _FEW_VALUED:
            return False
        likeliest = [result for result in found if result.answer.rounds_to(number)] or found
        return len({result.name for result in likeliest}) == 1

    def _mixtures(self, position: int) -> Iterator[Values]:
        """Yield, for the earlier answers that a line uses, the student's values, and then some true ones instead."""
        used = [each for each in self._working.lines_behind(position, self._own) if each in self._own]
        choices = [(self._own[each], self._working.truth(each)) for each in used]
        for chosen in islice(product(*choices), _MOST_MIXTURES):
            yield dict(zip(used, chosen, strict=True))

    def _readings(self, position: int) -> Iterator[Values]:
        """Yield the values that a line may have been worked from, which include those of slips in unanswered lines."""
        mixtures = list(self._mixtures(position))
        yield from mixtures
        unanswered = set(self._working.lines_behind(position, self._own)) - self._own.keys()
        for found in self._slips.values():
            for result in found:
                slipped = {each: result.slipped[each] for each in unanswered & result.slipped.keys()}
                if slipped:
                    yield mixtures[0] | slipped


def is_readable(question: Question, typed: str) -> bool:
    """Return whether text is an answer of the kind that a question needs, or is empty."""
    read = read_yes_or_no if isinstance(question.answer, bool) else read_number
    return not typed.strip() or read(typed) is not None
