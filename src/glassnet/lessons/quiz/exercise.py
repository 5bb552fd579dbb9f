"""An exercise, and its questions."""

from dataclasses import dataclass

from glassnet.lessons.document import Block, Words
from glassnet.lessons.notation import Term

INSTRUCTIONS = "Give answers to three places, and carry three or more on the way."


@dataclass(frozen=True)
class Question:
    """A prompt, its answer, and the lines that lead to the answer."""

    prompt: Words
    answer: Term | bool  # a number, or yes or no
    solution: list[Block]
    tolerance: float | None = None  # how far carrying rounded values can take an answer; None if it must be exact

    @property
    def answer_word(self) -> str | Term:
        """The answer, to put in a sentence."""
        if isinstance(self.answer, bool):
            return "yes" if self.answer else "no"
        return self.answer.number

    def solution_without(self, shown: list[Block]) -> list[Block]:
        """Return the solution, less the very blocks that have been shown for another question."""
        shown_ids = {id(block) for block in shown}
        return [block for block in self.solution if id(block) not in shown_ids]


@dataclass(frozen=True)
class Exercise:
    """A problem statement, and the questions about it."""

    title: str
    statement: list[Block]
    questions: list[Question]

    def labelled_questions(self, number: int) -> list[tuple[str, Question]]:
        """Return each question after its label: 3a, 3b and so on in exercise 3, or just 3 if it is the only one."""
        if len(self.questions) == 1:
            return [(str(number), self.questions[0])]
        return [(f"{number}{chr(ord('a') + part)}", question) for part, question in enumerate(self.questions)]
