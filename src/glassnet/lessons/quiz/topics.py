"""The topics by name, and a seeded set of exercises."""

from random import Random

from glassnet.errors import GlassnetError, check_count, suggestion
from glassnet.lessons.quiz import calculations, design
from glassnet.lessons.quiz.exercise import Exercise

TOPICS = {
    "neuron": calculations.neuron,
    "epoch": calculations.epoch,
    "separability": calculations.separability,
    "forward": calculations.forward,
    "backpropagation": calculations.backpropagation,
    "momentum": calculations.momentum,
    "decay": calculations.decay,
    "xavier": design.xavier,
    "softmax": calculations.softmax,
    "sizing": design.sizing,
    "vanishing": calculations.vanishing,
}
_COUNT_FOR_ONE_TOPIC = 3
_TRIES_TO_AVOID_A_REPEAT = 20


def exercises(topics: list[str], seed: int, count: int | None = None) -> list[Exercise]:
    """Return `count` exercises, taking the topics in turn, or all topics if none is named.

    By default there is one exercise for each topic, or three for a single topic.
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
        random = Random(f"{seed} {topic} {number}")
        for _ in range(_TRIES_TO_AVOID_A_REPEAT):
            exercise = TOPICS[topic](random)
            if all(exercise.statement != earlier.statement for earlier in made):
                break
        made.append(exercise)
    return made
