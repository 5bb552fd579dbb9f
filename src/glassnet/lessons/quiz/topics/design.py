"""The topics about a network's shape, which need no pass through it."""

from random import Random

from glassnet.core.initialisers import xavier_sigma
from glassnet.lessons.document import Line, note
from glassnet.lessons.notation import Term, call, constant, total
from glassnet.lessons.quiz.exercise import Question, Slip
from glassnet.lessons.quiz.topics.drafts import Draft

_LAYER_SIZES = (2, 3, 4, 5, 8, 10, 16, 20, 30, 50, 100)


def xavier(structure: Random, numbers: Random) -> Draft:
    """Ask for the standard deviation of a layer's initial weights."""
    fan_in = Term("N", numbers.choice(_LAYER_SIZES), "in")
    fan_out = Term("N", numbers.choice(_LAYER_SIZES), "out")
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
    question = Question(["What is their standard deviation ", sigma.symbol, "?"], sigma, [line])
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
    hint = "A number needs one neuron. How many does an attribute with several values need?"
    slip = Slip("one neuron for each attribute", constant(numeric) + 1 + 1)
    inputs = Question(["How many input neurons?"], line.result, [reason, line], hint=hint, slips=[slip])

    if is_binary:
        reason = note("One sigmoid gives one class's probability, and so the other's.")
        hint = "The two classes' probabilities add up to 1."
        prompt = "What is the fewest output neurons that will do?"
    else:
        reason = note("Each class gets a neuron.")
        hint = "A one-hot target has a 1 for the true class, and a 0 for each of the others."
        prompt = "How many output neurons, one-hot?"
    outputs = Question([prompt], Term("outputs", 1 if is_binary else classes), [reason], hint=hint)
    return Draft([statement], [inputs, outputs])
