"""Find the slips that would give a wrong answer."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from glassnet.lessons.document import Line
from glassnet.lessons.quiz.exercise import Exercise, Slip
from glassnet.lessons.quiz.rounding import Estimate
from glassnet.lessons.quiz.slips import slips
from glassnet.lessons.quiz.typed import TypedNumber, read_number
from glassnet.lessons.quiz.working import Values, Working

_MOST_LINES_SEARCHED = 10  # back from the line that is asked


class SlipResult(NamedTuple):
    """One slip, in one line or several, and what the line that is asked then comes to."""

    slips: dict[int, Slip]  # by the line's position
    values: Values  # that the student started from
    slipped: Values  # the results of the lines that have the slip
    answer: Estimate

    @property
    def name(self) -> str:
        return next(iter(self.slips.values())).name

    def lines(self, working: Working) -> list[Line]:
        """Return the lines that have the slip, as the student would have worked them."""
        values = self.values | self.slipped
        return [working.line(position, values, slip.formula) for position, slip in self.slips.items()]


def find_slips(
    working: Working, asked: int, number: TypedNumber, values: Values, answered: Collection[int]
) -> list[SlipResult]:
    """Return the simplest slips that give a number, from the student's `values` or from the true ones.

    It looks in the line that is asked, then in each that was not `answered` on the way to it, then in several at once.
    """
    known = {*working.stated, *answered}
    earlier = [each for each in working.lines_behind(asked, known) if each not in known][:_MOST_LINES_SEARCHED]
    searches = [_alone(working, [asked]), _alone(working, earlier), _repeated(working, [asked, *earlier])]
    near: list[SlipResult] = []
    for search in searches:
        fitting = [result for result in _results(working, asked, search, values) if result.answer.allows(number)]
        exact = [result for result in fitting if result.answer.rounds_to(number)]
        if exact:
            return exact + [result for result in fitting if result not in exact]
        near += fitting
    return near


def slips_in_line(working: Working, asked: int, values: Values) -> Iterator[SlipResult]:
    """Yield what each slip in a line makes of it, from the student's `values` and from the true ones."""
    return _results(working, asked, _alone(working, [asked]), values)


def hides_a_slip(exercise: Exercise) -> bool:
    """Return whether a slip in some question's line changes its answer by so little that it would pass for rounding."""
    working = Working(exercise)
    for question in exercise.questions:
        if isinstance(question.answer, bool):
            continue
        position = working.position(question)
        truth = working.truth(position)
        for result in slips_in_line(working, position, {}):
            if abs(result.answer.value - truth.value) < 1e-12:  # such as leaving out a rate of 1
                continue
            for places in (2, 3, 4):
                number = read_number(f"{result.answer.value:.{places}f}")
                if number and result.answer.rounds_to(number) and truth.allows(number):
                    return True
    return False


def _alone(working: Working, positions: list[int]) -> Iterator[dict[int, Slip]]:
    """Yield each slip in each of the lines."""
    for position in positions:
        for slip in slips(working, position):
            yield {position: slip}


def _repeated(working: Working, positions: list[int]) -> Iterator[dict[int, Slip]]:
    """Yield each slip as it is made in all the lines of one kind, such as the bias left out of every net."""
    groups: dict[tuple[str, str, int], dict[int, Slip]] = defaultdict(dict)
    for position in sorted(positions):
        kind = working.lines[position].result.name
        seen: Counter[str] = Counter()  # a line has several signs to flip
        for slip in slips(working, position):
            groups[kind, slip.name, seen[slip.name]][position] = slip
            seen[slip.name] += 1
    yield from (group for group in groups.values() if len(group) > 1)


def _results(working: Working, asked: int, search: Iterator[dict[int, Slip]], values: Values) -> Iterator[SlipResult]:
    starts = [values, {}] if values else [values]
    for made in search:
        for start in starts:
            result = _result(working, asked, made, start)
            if result is not None:
                yield result


def _result(working: Working, asked: int, made: dict[int, Slip], values: Values) -> SlipResult | None:
    """Work the lines with their slips, and go on to the line that is asked. Return None if one has no result."""
    slipped: Values = {}
    for position, slip in made.items():
        estimate = working.estimate(position, values | slipped, slip.formula)
        if estimate is None:
            return None
        slipped[position] = estimate
    answer = slipped.get(asked) or working.estimate(asked, values | slipped)
    return None if answer is None else SlipResult(made, values, slipped, answer)
