"""The topics by name, and a seeded set of exercises."""

from random import Random

from glassnet.errors import GlassnetError, check_count, suggestion
from glassnet.lessons.quiz import design, worked
from glassnet.lessons.quiz.exercise import Exercise

TOPICS = {
    "neuron": worked.neuron,
    "epoch": worked.epoch,
    "separability": worked.separability,
    "forward": worked.forward,
    "backpropagation": worked.backpropagation,
    "momentum": worked.momentum,
    "decay": worked.decay,
    "xavier": design.xavier,
    "softmax": worked.softmax,
    "sizing": design.sizing,
    "vanishing": worked.vanishing,
}
_OF_ONE_TOPIC = 3
_TRIES_FOR_A_NEW_ONE = 20


def exercises(topics: list[str], seed: int, count: int | None = None) -> list[Exercise]:
    """The topics take turns. With none named they all do, and by default each has one turn, or a lone one has three."""
    for topic in topics:
        if topic not in TOPICS:
            raise GlassnetError(f"unknown topic {topic!r}; {suggestion(topic, TOPICS, most=len(TOPICS))}")
    topics = topics or list(TOPICS)
    count = count if count is not None else _OF_ONE_TOPIC if len(topics) == 1 else len(topics)
    check_count("the number of exercises", count)
    made: list[Exercise] = []
    for number in range(count):
        topic = topics[number % len(topics)]
        random = Random(f"{seed} {topic} {number}")
        for _ in range(_TRIES_FOR_A_NEW_ONE):
            exercise = TOPICS[topic](random)
            if all(exercise.statement != earlier.statement for earlier in made):
                break
        made.append(exercise)
    return made
