"""The topics about a network's shape, which need no pass through it."""

from random import Random

from glassnet.core.initialisers import xavier_sigma
from glassnet.lessons.document import Line, note
from glassnet.lessons.notation import Term, call, constant, total
from glassnet.lessons.quiz.exercise import Exercise, Question


def xavier(random: Random) -> Exercise:
    fan_in, fan_out = (
        Term("N", random.choice((2, 3, 4, 5, 8, 10, 16, 20, 30, 50, 100)), side) for side in ("in", "out")
    )
    line = Line(Term("σ", xavier_sigma(fan_in.value, fan_out.value)), call("√", constant(2) / (fan_in + fan_out)))
    statement = note(
        f"The weights from a layer of {fan_in.value} neurons to a layer of {fan_out.value} are drawn from a normal"
        " distribution, by Xavier's rule."
    )
    question = Question(["What is their standard deviation ", line.result.symbol, "?"], line.result, [line], slack=5e-4)
    return Exercise("Xavier initialisation", [statement], [question])


def sizing(random: Random) -> Exercise:
    numbers, classes = random.randint(2, 9), random.choice((2, 3, 4, 5, 10))
    levels = [random.randint(3, 7) for _ in range(2)]
    statement = note(
        f"A table has {numbers} numerical attributes, and two categorical ones with {levels[0]} and {levels[1]} values,"
        f" which are one-hot encoded. The task is to tell {classes} classes apart."
    )
    inputs = Line(Term("inputs", numbers + sum(levels)), total(map(constant, [numbers, *levels])))
    why = (
        "One sigmoid gives one class's probability, and so the other's."
        if classes == 2
        else "Each class gets a neuron."
    )
    prompt = "What is the fewest output neurons that will do?" if classes == 2 else "How many output neurons, one-hot?"
    questions = [
        Question(
            ["How many input neurons?"], inputs.result, [note("One for each number, and one for each value."), inputs]
        ),
        Question([prompt], Term("outputs", 1 if classes == 2 else classes), [note(why)]),
    ]
    return Exercise("Sizing the layers", [statement], questions)
