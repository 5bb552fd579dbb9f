"""The topics by name, and a seeded set of exercises.

drafts        what a topic's function takes and returns, and numbers that suit hand work
definitions   the formulas that a statement gives, so that it can be answered by itself
perceptrons   a perceptron's output, its learning, and its limit
passes        forward and backward passes through sigmoids
descent       batches, momentum and a decaying rate
design        a network's sizes and initial weights
deep          vanishing gradients, ReLU and dropout
losses        softmax and cross-entropy
"""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from glassnet.errors import GlassnetError, check_count, suggestion
from glassnet.lessons.quiz.exercise import Exercise
from glassnet.lessons.quiz.slip_search import hides_a_slip
from glassnet.lessons.quiz.topics import deep, descent, design, losses, passes, perceptrons
from glassnet.lessons.quiz.topics.drafts import Draft


@dataclass(frozen=True)
class Topic:
    title: str
    draft: Callable[[Random, Random], Draft | None]

    def exercise(self, structure_seed: str, numbers: Random) -> Exercise:
        """Draw numbers until they suit the structure, and show up every common slip."""
        while True:
            draft = self.draft(Random(structure_seed), numbers)
            if draft is None:
                continue
            exercise = Exercise(self.title, draft.statement, draft.questions)
            if not hides_a_slip(exercise):
                return exercise


TOPICS = {
    "neuron": Topic("A perceptron's output", perceptrons.neuron),
    "epoch": Topic("One epoch of a perceptron", perceptrons.epoch),
    "separability": Topic("Separability", perceptrons.separability),
    "forward": Topic("A forward pass", passes.forward),
    "backpropagation": Topic("Deltas and updates", passes.backpropagation),
    "hidden-delta": Topic("A hidden delta from two outputs", passes.hidden_delta),
    "input-weight": Topic("An input weight's update", passes.input_weight),
    "batches": Topic("A batch of examples", descent.batches),
    "momentum": Topic("Momentum", descent.momentum),
    "decay": Topic("A decaying rate", descent.decay),
    "sizing": Topic("Sizing the layers", design.sizing),
    "xavier": Topic("Xavier initialisation", design.xavier),
    "vanishing": Topic("A vanishing gradient", deep.vanishing),
    "relu": Topic("ReLU against sigmoid", deep.relu),
    "dropout": Topic("Dropout and its scaling", deep.dropout),
    "softmax": Topic("Softmax and cross-entropy", losses.softmax),
    "cross-entropy": Topic("Cross-entropy against squared error", losses.cross_entropy),
}
_COUNT_FOR_ONE_TOPIC = 3
_TRIES_TO_AVOID_A_REPEAT = 20


def exercises(topics: list[str], seed: int, count: int | None = None, variant: str = "") -> list[Exercise]:
    """Return `count` exercises, taking the topics in turn, or all topics if none is named.

    By default there is one exercise for each topic, or three for a single topic. Each `variant` of one seed asks the
    same questions about other numbers.
    """
    for topic in topics:
        if topic not in TOPICS:
            raise GlassnetError(f"unknown topic {topic!r}; {suggestion(topic, TOPICS, most=len(TOPICS))}")
    topics = topics or list(TOPICS)
    if count is None:
        count = _COUNT_FOR_ONE_TOPIC if len(topics) == 1 else len(topics)
    check_count("the number of exercises", count)
    made: list[Exercise] = []
    for number in range(count):
        topic = topics[number % len(topics)]
        structure_seed = f"structure {seed} {topic} {number}"
        numbers = Random(f"{seed} {topic} {number} {variant}".rstrip())
        for _ in range(_TRIES_TO_AVOID_A_REPEAT):
            exercise = TOPICS[topic].exercise(structure_seed, numbers)
            if all(exercise.statement != earlier.statement for earlier in made):
                break
        made.append(exercise)
    return made
