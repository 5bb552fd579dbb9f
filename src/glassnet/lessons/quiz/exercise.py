"""A question, its answer and its working."""

from dataclasses import dataclass

from glassnet.lessons.document import Block, Words
from glassnet.lessons.notation import Term


@dataclass(frozen=True)
class Question:
    prompt: Words
    answer: Term | bool  # a number, or yes or no
    working: list[Block]
    slack: float | None = None  # how far carrying rounded values can take an answer; None if it must be exact


@dataclass(frozen=True)
class Exercise:
    title: str
    statement: list[Block]
    questions: list[Question]
