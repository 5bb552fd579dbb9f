"""Softmax and cross-entropy."""

from random import Random

from glassnet.lessons.document import comma_separated, note
from glassnet.lessons.quiz.solved import SolvedProblem
from glassnet.lessons.quiz.topics.definitions import (
    BINARY_CROSS_ENTROPY,
    CROSS_ENTROPY,
    CROSS_ENTROPY_DELTA,
    DELTA,
    NET,
    OUTPUT_DELTA,
    SIGMOID,
    SIGMOID_SLOPE,
    SOFTMAX,
    SQUARED_ERROR,
    paragraph,
)
from glassnet.lessons.quiz.topics.drafts import INPUTS, Draft, random_layers


def softmax(structure: Random, numbers: Random) -> Draft:
    """Ask for the denominator, a probability, the cross-entropy and a delta, from three nets."""
    true_neuron = structure.randint(2, 4)
    asked_neuron = structure.randint(2, 4)
    nets = numbers.sample([count / 10 for count in range(-9, 20) if count % 10], 3)
    targets = [int(number == true_neuron) for number in (2, 3, 4)]
    layer = {"activation": "softmax", "weights": [nets]}
    solved = SolvedProblem({"inputs": [[1]], "targets": [targets], "loss": "cross_entropy", "layers": [layer]})
    statement = note(
        "Output neurons 2, 3 and 4 have softmax, and the nets ",
        *comma_separated(line.result for line in solved.lines[:3]),
        f". The target is 1 for neuron {true_neuron}, and 0 for the others.",
    )
    questions = [
        solved.ask("S", "", "softmax's denominator", only=()),
        solved.ask("o", true_neuron, "the probability", only=()),
        solved.ask("E", "", "the cross-entropy", only=()),
        solved.ask("δ", asked_neuron, "the delta", only=["o"]),
    ]
    rule = paragraph(SOFTMAX, ["The cross-entropy is ", *CROSS_ENTROPY, "."], DELTA, CROSS_ENTROPY_DELTA)
    return Draft([statement, rule], questions)


def cross_entropy(structure: Random, numbers: Random) -> Draft | None:
    """Ask for both losses and both deltas of a sigmoid that is confidently wrong."""
    target = structure.randint(0, 1)
    value = numbers.choice(INPUTS)
    [layer] = random_layers(numbers, (1, 1), "sigmoid", least=7, most=19)
    net = value * layer["weights"][0][0] + layer["biases"][0]
    wrong_by = -net if target else net
    if not 1.8 <= wrong_by <= 3:
        return None

    keys = {"inputs": [[value]], "targets": [target], "layers": [layer]}
    squared = SolvedProblem(keys)
    logarithmic = SolvedProblem(keys | {"loss": "binary_cross_entropy"})
    symbols = squared.symbols
    run = squared.trace.steps[0].before
    statement = note(
        "Neuron 2 is a sigmoid output, with the input ",
        symbols.input(run, 0, 0),
        ", the weight and bias ",
        *comma_separated(symbols.parameters(run.network, 1, 0)),
        ", and the target ",
        symbols.target(run, 0, 0),
        ".",
    )
    questions = [
        squared.ask("o", 2, "the output"),
        squared.ask("E", "", "the loss", " under squared error"),
        squared.ask("δ", 2, "the delta", " under squared error"),
        logarithmic.ask("E", "", "the loss", " under cross-entropy", only=()),
        logarithmic.ask("δ", 2, "the delta", " under cross-entropy"),
    ]
    losses = note("Squared error is ", *SQUARED_ERROR, ", and cross-entropy is ", *BINARY_CROSS_ENTROPY, ".")
    rule = paragraph(NET, SIGMOID, SIGMOID_SLOPE, DELTA, OUTPUT_DELTA, CROSS_ENTROPY_DELTA)
    return Draft([statement, losses, rule], questions)
