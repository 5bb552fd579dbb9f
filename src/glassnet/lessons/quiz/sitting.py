"""Asking and marking, a question at a time."""

from collections.abc import Callable
from dataclasses import dataclass

from glassnet.lessons.document import Block, Section, Words
from glassnet.lessons.output.text import section_lines
from glassnet.lessons.output.typesetting import Typesetter
from glassnet.lessons.quiz.exercise import Exercise, Question
from glassnet.lessons.quiz.marking import mark

DIGITS = 4
ADVICE = "Give answers to three places, and carry three or more on the way."


@dataclass(frozen=True)
class _Answered:
    label: str
    question: Question
    typed: str
    is_right: bool


def label(number: int, part: int, exercise: Exercise) -> str:
    return f"{number}{chr(ord('a') + part) * (len(exercise.questions) > 1)}"


def answer_words(question: Question) -> Words:
    return ["yes" if question.answer else "no"] if isinstance(question.answer, bool) else [question.answer.number]


def sit(exercises: list[Exercise], is_exam: bool, read: Callable[[str], str], write: Callable[[str], None]) -> None:
    """Practice marks each answer at once, and an exam marks them all at the end. `read` raises EOFError to stop."""
    write(f"{ADVICE} An empty line skips a question, and q stops.")
    answers: list[_Answered] = []
    try:
        for number, exercise in enumerate(exercises, start=1):
            write(f"\n{number}. {exercise.title}\n{_text(exercise.statement)}")
            for part, question in enumerate(exercise.questions):
                answers.append(_ask(label(number, part, exercise), question, read, write))
                if not is_exam:
                    write("Right." if answers[-1].is_right else _correction(answers[-1], answers[:-1]))
    except (EOFError, KeyboardInterrupt):
        write("")
    misses = [answer for answer in answers if not answer.is_right]
    for index, answer in enumerate(misses if is_exam else []):
        write(f"\n{answer.label}. {_words(answer.question.prompt)}\n{_correction(answer, misses[:index])}")
    asked = sum(len(exercise.questions) for exercise in exercises)
    out_of, unasked = asked if is_exam else len(answers), asked - len(answers)
    write(f"\nScore: {len(answers) - len(misses)} of {out_of}" + f", with {unasked} not reached" * bool(unasked) + ".")


def _ask(name: str, question: Question, read: Callable[[str], str], write: Callable[[str], None]) -> _Answered:
    is_yes_or_no = isinstance(question.answer, bool)
    while typed := read(f"\n{name}. {_words(question.prompt)}{' (yes or no)' * is_yes_or_no} ").strip():
        if typed.lower() in ("q", "quit", "exit"):
            raise EOFError
        if (is_right := mark(question, typed)) is not None:
            return _Answered(name, question, typed, is_right)
        write("Type yes or no." if is_yes_or_no else "Type one number, such as 0.5, 0,5 or 1/2.")
    return _Answered(name, question, "", False)


def _correction(answer: _Answered, earlier: list[_Answered]) -> str:
    opening = f"Not {answer.typed}:" if answer.typed else "Skipped:"
    shown = [block for each in earlier[-3:] if not each.is_right for block in each.question.working]
    working = [block for block in answer.question.working if not any(block is each for each in shown)]
    return f"{opening} the answer is {_words(answer_words(answer.question))}.\n{_text(working)}"


def _words(words: Words) -> str:
    return Typesetter(DIGITS).words(words)


def _text(blocks: list[Block]) -> str:
    return "\n".join(section_lines(Section("", "", blocks), DIGITS))
