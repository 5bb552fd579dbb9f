"""The topics about a network's shape, which need no pass through it."""

from random import Random

from glassnet.core.initialisers import xavier_sigma
from glassnet.lessons.document import Line, note
from glassnet.lessons.notation import Term, call, constant, total
from glassnet.lessons.quiz.exercise import Question
from glassnet.lessons.quiz.topics.drafts import Draft


def xavier(structure: Random, numbers: Random) -> Draft:
    """Ask for the standard deviation of a layer's initial weights."""
    fan_in = Term("N", numbers.randint(2, 60), "in")
    fan_out = Term("N", numbers.randint(2, 60), "out")
    sigma = Term("σ", xavier_sigma(fan_in.value, fan_out.value))
    variance = constant(2) / (fan_in + fan_out)
    line = Line(sigma, call("√", variance))
    statement = note(
        "The weights from a layer of ",
        fan_in,
        " neurons to a layer of ",
        fan_out,
        " are drawn from a normal distribution. By Xavier's rule its variance is ",
        variance,
        ".",
    )
    question = Question(["What is their standard deviation ", sigma.symbol, "?"], sigma, [line], tolerance=5e-4)
    return Draft([statement], [question])


def sizing(structure: Random, numbers: Random) -> Draft:
    """Ask how many input and output neurons a table needs."""
    is_binary = structure.random() < 0.25
    classes = 2 if is_binary else numbers.randint(3, 12)
    numeric = numbers.randint(2, 20)
    categories = numbers.sample(range(3, 13), 2)
    statement = note(
        f"A table has {numeric} numerical attributes, and two categorical ones with {categories[0]} and"
        f" {categories[1]} values, which are one-hot encoded: each value has a neuron. The task is to tell"
        f" {classes} classes apart."
    )

    counts = [numeric, *categories]
    line = Line(Term("inputs", sum(counts)), total(map(constant, counts)))
    reason = note("One for each number, and one for each value.")
    inputs = Question(["How many input neurons?"], line.result, [reason, line])

    if is_binary:
        reason = note("One sigmoid gives one class's probability, and so the other's.")
        outputs = Question(["What is the fewest output neurons that will do?"], Term("outputs", 1), [reason])
    else:
        reason = note("Each class gets a neuron.")
        outputs = Question(["How many output neurons, one-hot?"], Term("outputs", classes), [reason])
    return Draft([statement], [inputs, outputs])
