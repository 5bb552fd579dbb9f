"""The topics about a network's shape, which need no pass through it."""

from random import Random

from glassnet.core.initialisers import xavier_sigma
from glassnet.lessons.document import Line, note
from glassnet.lessons.notation import Term, call, constant, total
from glassnet.lessons.quiz.exercise import Exercise, Question


def xavier(random: Random) -> Exercise:
    """Ask for the standard deviation of a layer's initial weights."""
    sizes = (2, 3, 4, 5, 8, 10, 16, 20, 30, 50, 100)
    fan_in = Term("N", random.choice(sizes), "in")
    fan_out = Term("N", random.choice(sizes), "out")
    sigma = Term("σ", xavier_sigma(fan_in.value, fan_out.value))
    line = Line(sigma, call("√", constant(2) / (fan_in + fan_out)))
    statement = note(
        f"The weights from a layer of {fan_in.value} neurons to a layer of {fan_out.value} are drawn from a normal"
        " distribution, by Xavier's rule."
    )
    question = Question(["What is their standard deviation ", sigma.symbol, "?"], sigma, [line], tolerance=5e-4)
    return Exercise("Xavier initialisation", [statement], [question])


def sizing(random: Random) -> Exercise:
    """Ask how many input and output neurons a table needs."""
    numeric = random.randint(2, 9)
    classes = random.choice((2, 3, 4, 5, 10))
    categories = [random.randint(3, 7) for _ in range(2)]
    statement = note(
        f"A table has {numeric} numerical attributes, and two categorical ones with {categories[0]} and"
        f" {categories[1]} values, which are one-hot encoded. The task is to tell {classes} classes apart."
    )

    counts = [numeric, *categories]
    line = Line(Term("inputs", sum(counts)), total(map(constant, counts)))
    reason = note("One for each number, and one for each value.")
    inputs = Question(["How many input neurons?"], line.result, [reason, line])

    if classes == 2:
        reason = note("One sigmoid gives one class's probability, and so the other's.")
        outputs = Question(["What is the fewest output neurons that will do?"], Term("outputs", 1), [reason])
    else:
        reason = note("Each class gets a neuron.")
        outputs = Question(["How many output neurons, one-hot?"], Term("outputs", classes), [reason])
    return Exercise("Sizing the layers", [statement], [inputs, outputs])
