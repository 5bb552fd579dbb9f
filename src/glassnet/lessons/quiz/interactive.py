"""Ask and mark questions at a terminal."""

from collections.abc import Callable
from dataclasses import dataclass

from glassnet.lessons.document import Block, Words
from glassnet.lessons.output.text import block_lines
from glassnet.lessons.output.typesetting import Typesetter
from glassnet.lessons.quiz import feedback
from glassnet.lessons.quiz.exercise import INSTRUCTIONS, Exercise, Question
from glassnet.lessons.quiz.homework import Homework
from glassnet.lessons.quiz.marking import Mark, Marker

_DIGITS = 4


@dataclass(frozen=True)
class _Terminal:
    read: Callable[[str], str]
    write: Callable[[str], None]
    has_hints: bool

    def ask(self, prompt: str, question: Question, marker: Marker) -> Mark:
        """Ask until the answer is of the right kind, or the question is skipped. Raise EOFError if the user quits."""
        while True:
            typed = self.read(prompt).strip()
            if typed.lower() in ("q", "quit", "exit"):
                raise EOFError
            if self.has_hints and typed.lower() in ("?", "h", "hint"):
                self.write_blocks(feedback.hint(question))
                continue
            mark = marker.mark(question, typed)
            if mark is not None:
                return mark
            self.write(feedback.how_to_answer(question))

    def write_blocks(self, blocks: list[Block]) -> None:
        if blocks:
            self.write("\n".join(block_lines(blocks, _DIGITS)))

    def write_verdict(self, mark: Mark) -> None:
        self.write(_format_words(feedback.verdict(mark)))
        self.write_blocks(feedback.working(mark))


def run_quiz(
    exercises: list[Exercise], is_exam: bool, read: Callable[[str], str], write: Callable[[str], None]
) -> None:
    """Ask every question, and give the score. `read` raises EOFError to stop early.

    Practice marks each answer at once, with a hint and a second try. An exam marks them all at the end.
    """
    terminal = _Terminal(read, write, has_hints=not is_exam)
    write(f"{INSTRUCTIONS} An empty line skips a question, and q stops.")
    if not is_exam:
        write("Type ? for a hint. A second try earns half a mark, and a wrong answer may be carried forward.")
    marks: dict[str, Mark] = {}  # by the question's label
    try:
        for number, exercise in enumerate(exercises, start=1):
            write(f"\n{number}. {exercise.title}")
            terminal.write_blocks(exercise.statement)
            marker = Marker(exercise, has_second_try=not is_exam)
            for label, question in exercise.labelled_questions(number):
                while label not in marks or marks[label].can_try_again:
                    marks[label] = terminal.ask(_prompt(label, question), question, marker)
                    if not is_exam:
                        terminal.write_verdict(marks[label])
    except (EOFError, KeyboardInterrupt):
        write("")

    if is_exam:
        for label, mark in marks.items():
            if mark.outcome != "right":
                write(f"\n{label}. {_format_words(mark.question.prompt)}")
                terminal.write_verdict(mark)
    questions = sum(len(exercise.questions) for exercise in exercises)
    write(f"\n{_score(list(marks.values()), questions, is_exam)}")


def check_homework(homework: Homework, read: Callable[[str], str], write: Callable[[str], None]) -> None:
    """Ask for the student's value of each line in turn, and stop at the first that is wrong."""
    terminal = _Terminal(read, write, has_hints=True)
    marker = Marker(homework.exercise)
    write(f"Type your own value for each line. An empty line skips it, and q stops.\n\n{homework.exercise.title}")
    terminal.write_blocks(homework.exercise.statement)
    right = 0
    try:
        for part in homework.parts:
            write(f"\n{part.title}")
            for question in part.questions:
                mark = terminal.ask(f"  {_format_words(question.prompt)} = ", question, marker)
                if mark.outcome == "wrong":
                    write(f"\nThe first line that is wrong is {_format_words(question.prompt)}.")
                    terminal.write_verdict(mark)
                    return
                right += mark.is_right
    except (EOFError, KeyboardInterrupt):
        write("")
    write(f"\n{homework.summary(right)}")


def _prompt(label: str, question: Question) -> str:
    prompt = f"\n{label}. {_format_words(question.prompt)} "
    return f"{prompt}(yes or no) " if isinstance(question.answer, bool) else prompt


def _score(marks: list[Mark], questions: int, is_exam: bool) -> str:
    """Return the score as a sentence. Only in an exam do the questions that were not reached count against it."""
    score = feedback.score(marks, questions if is_exam else len(marks))
    not_reached = questions - len(marks)
    if not_reached:
        return f"Score: {score}, with {not_reached} not reached."
    return f"Score: {score}."


def _format_words(words: Words) -> str:
    return Typesetter(_DIGITS).words(words)
