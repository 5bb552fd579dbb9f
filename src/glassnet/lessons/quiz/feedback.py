"""What a student is told: a hint, a verdict on an answer, and the score."""

from glassnet.lessons.document import Block, Line, Words, comma_separated, note
from glassnet.lessons.notation import Expression, Term
from glassnet.lessons.quiz.exercise import Question
from glassnet.lessons.quiz.marking import Mark


def how_to_answer(question: Question) -> str:
    """Say what to type, to someone who typed something else."""
    if isinstance(question.answer, bool):
        return "Type yes or no."
    return "Type one number, such as 0.5, 0,5 or 1/2."


def hint(question: Question) -> list[Block]:
    """Return the question's own hint, or else its solution's formulas without their numbers."""
    if question.hint:
        return [note(question.hint)]
    formulas: list[Block] = []
    for line in question.solution:
        if isinstance(line, Line):
            sign = " ← " if line.is_update else " = "
            formula = note(line.result.symbol, sign, line.formula.rewritten(_without_value))
            if formula not in formulas:
                formulas.append(formula)
    return formulas


def _without_value(part: Expression) -> Expression | None:
    if isinstance(part, Term) and part.name and not part.written_as:
        return Term(part.name, None, part.index, part.superscript)
    return None


def verdict(mark: Mark) -> Words:
    """Say how a try went. The answer is kept back while there is another try to come."""
    answer = mark.question.answer_word
    if mark.outcome == "skipped":
        return ["Skipped: the answer is ", answer, "."]
    if mark.is_right:
        words: Words = ["Right"]
        if mark.carried:
            words += [", carrying forward your ", *comma_separated(mark.carried)]
        words.append(", for half a mark." if mark.is_second_try else ".")
        if mark.carried:
            words += [" The true answer is ", answer, "."]
        return words
    if mark.can_try_again:
        return [f"Not {mark.typed}.", *_slip_words(mark), " Try once more."]
    return [f"Not {mark.typed}: the answer is ", answer, ".", *_slip_words(mark)]


def _slip_words(mark: Mark) -> Words:
    if not mark.slip:
        return [" It is rounded to too few places."] if mark.is_too_coarse else []
    symbols = comma_separated(line.result.symbol for line in mark.slip_lines)
    ending = ", unless it is rounded to too few places." if mark.is_too_coarse else "."
    return [f" It looks like {mark.slip}, in ", *symbols, ending]


def working(mark: Mark) -> list[Block]:
    """Return the working to show after a last try that missed."""
    if mark.is_right or mark.can_try_again:
        return []
    blocks = list(mark.question.solution)
    if mark.slip:
        blocks += [note("Your answer would come from this instead:"), *mark.slip_lines]
    return blocks


def score(marks: list[Mark], out_of: int) -> str:
    """Return a score such as "2.5 of 3"."""
    return f"{sum(mark.score for mark in marks):g} of {out_of}"
