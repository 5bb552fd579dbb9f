"""Ask and mark questions at a terminal."""

from collections.abc import Callable
from dataclasses import dataclass

from glassnet.lessons.document import Block, Words
from glassnet.lessons.output.text import block_lines
from glassnet.lessons.output.typesetting import Typesetter
from glassnet.lessons.quiz.exercise import INSTRUCTIONS, Exercise, Question
from glassnet.lessons.quiz.marking import mark

_DIGITS = 4


@dataclass(frozen=True)
class _Response:
    label: str
    question: Question
    typed: str  # empty if the question was skipped
    is_right: bool


def run_quiz(
    exercises: list[Exercise], is_exam: bool, read: Callable[[str], str], write: Callable[[str], None]
) -> None:
    """Ask every question, and give the score. `read` raises EOFError to stop early.

    Practice marks each answer at once, and an exam marks them all at the end.
    """
    write(f"{INSTRUCTIONS} An empty line skips a question, and q stops.")
    responses: list[_Response] = []
    try:
        for number, exercise in enumerate(exercises, start=1):
            write(f"\n{number}. {exercise.title}\n{_format_blocks(exercise.statement)}")
            for label, question in exercise.labelled_questions(number):
                response = _ask(label, question, read, write)
                responses.append(response)
                if not is_exam:
                    write("Right." if response.is_right else _correction(response, responses[:-1]))
    except (EOFError, KeyboardInterrupt):
        write("")

    if is_exam:
        misses = [response for response in responses if not response.is_right]
        for index, miss in enumerate(misses):
            write(f"\n{miss.label}. {_format_words(miss.question.prompt)}\n{_correction(miss, misses[:index])}")
    questions = sum(len(exercise.questions) for exercise in exercises)
    write(f"\n{_score(responses, questions, is_exam)}")


def _ask(label: str, question: Question, read: Callable[[str], str], write: Callable[[str], None]) -> _Response:
    """Ask until the answer is of the right kind, or the question is skipped. Raise EOFError if the user quits."""
    prompt = f"\n{label}. {_format_words(question.prompt)} "
    if isinstance(question.answer, bool):
        prompt += "(yes or no) "
        hint = "Type yes or no."
    else:
        hint = "Type one number, such as 0.5, 0,5 or 1/2."
    while True:
        typed = read(prompt).strip()
        if not typed:
            return _Response(label, question, typed, is_right=False)
        if typed.lower() in ("q", "quit", "exit"):
            raise EOFError
        is_right = mark(question, typed)
        if is_right is not None:
            return _Response(label, question, typed, is_right)
        write(hint)


def _correction(response: _Response, earlier: list[_Response]) -> str:
    """Return the right answer and its solution, less any lines that a recent correction showed."""
    shown: list[Block] = []
    for recent in earlier[-3:]:
        if not recent.is_right:
            shown += recent.question.solution
    opening = f"Not {response.typed}:" if response.typed else "Skipped:"
    answer = _format_words([response.question.answer_word])
    solution = _format_blocks(response.question.solution_without(shown))
    return f"{opening} the answer is {answer}.\n{solution}"


def _score(responses: list[_Response], questions: int, is_exam: bool) -> str:
    """Return the score as a sentence. Only in an exam do the questions that were not reached count against it."""
    right = sum(response.is_right for response in responses)
    out_of = questions if is_exam else len(responses)
    not_reached = questions - len(responses)
    if not_reached:
        return f"Score: {right} of {out_of}, with {not_reached} not reached."
    return f"Score: {right} of {out_of}."


def _format_words(words: Words) -> str:
    return Typesetter(_DIGITS).words(words)


def _format_blocks(blocks: list[Block]) -> str:
    return "\n".join(block_lines(blocks, _DIGITS))
