"""What a topic's function takes and returns, and numbers that suit hand work.

It takes two random generators. `structure` chooses all that changes the work: sizes, rules, and which values are asked
for. It is the same for a whole class. `numbers` chooses the rest, and differs between students. The function returns
a `Draft`, or None to be called again with other numbers.

A line that two questions need must be asked for, or given in the statement. Otherwise a mistake in it could not be
carried forward, and would cost two marks.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from random import Random
from typing import Any, NamedTuple

from glassnet.lessons.document import Block
from glassnet.lessons.notation import Term
from glassnet.lessons.quiz.exercise import Question

# Neither 0 nor 1, which would spare some students a product, and hide a factor that was left out.
INPUTS = (-2, -1.5, -0.5, 0.5, 1.5, 2)
# A smaller answer would show too little of itself at three places.
LEAST_ANSWER = 0.005


class Draft(NamedTuple):
    statement: list[Block]
    questions: list[Question]


def has_tiny_answer(questions: Iterable[Question]) -> bool:
    """Return whether any answer is too small to mark."""
    answers = [question.answer for question in questions]
    return any(isinstance(answer, Term) and abs(answer.value) < LEAST_ANSWER for answer in answers)


def tenths(numbers: Random, least: int, most: int) -> float:
    """Return from `least` to `most` tenths, but never a whole number."""
    return numbers.choice([count for count in range(least, most + 1) if count % 10]) / 10


def signed_tenths(numbers: Random, count: int, least: int = 1, most: int = 9) -> list[float]:
    """Return numbers such as 0.3 and −0.7, whose sizes are from `least` to `most` tenths."""
    return [numbers.choice((-1, 1)) * tenths(numbers, least, most) for _ in range(count)]


def random_layers(
    numbers: Random, sizes: Sequence[int], activation: str, least: int = 1, most: int = 9
) -> list[dict[str, Any]]:
    """Return the keys of layers whose weights' sizes are from `least` to `most` tenths."""
    return [
        {
            "activation": activation,
            "weights": [signed_tenths(numbers, neurons, least, most) for _ in range(inputs)],
            "biases": signed_tenths(numbers, neurons, most=5),
        }
        for inputs, neurons in pairwise(sizes)
    ]
