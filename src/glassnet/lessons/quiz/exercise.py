"""An exercise, and its questions."""

from dataclasses import dataclass, field
from typing import NamedTuple

from glassnet.lessons.document import Block, Line, Words
from glassnet.lessons.notation import Expression, Term

INSTRUCTIONS = "Give answers to three places, and carry three or more on the way."


class Slip(NamedTuple):
    """A wrong way to work a line."""

    name: str  # to follow "It looks like"
    formula: Expression


@dataclass(frozen=True)
class Question:
    """A prompt, its answer, and the lines that lead to the answer."""

    prompt: Words
    answer: Term | bool  # a number, or yes or no
    solution: list[Block]
    problem_lines: list[Line] = field(default_factory=list, kw_only=True)  # all of its problem's, if it has one
    hint: str = field(default="", kw_only=True)  # in place of the solution's formulas
    slips: list[Slip] = field(default_factory=list, kw_only=True)  # besides those that any such line may have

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
