"""Forward and backward passes through sigmoids."""

from dataclasses import replace
from random import Random
from typing import Any

from glassnet.lessons.document import Note, comma_separated, note
from glassnet.lessons.notation import ONE
from glassnet.lessons.quiz.exercise import Slip
from glassnet.lessons.quiz.solved import SolvedProblem
from glassnet.lessons.quiz.topics.definitions import (
    BIAS_CHANGE,
    CHANGE,
    DELTA,
    HIDDEN_DELTA,
    NET,
    OUTPUT_DELTA,
    SIGMOID,
    SIGMOID_SLOPE,
    paragraph,
)
from glassnet.lessons.quiz.topics.drafts import INPUTS, Draft, has_tiny_answer, random_layers, tenths

_DELTAS = [DELTA, SIGMOID_SLOPE, OUTPUT_DELTA, HIDDEN_DELTA]


def _network(numbers: Random, outputs: int = 1) -> dict[str, Any]:
    """Return the keys of a sigmoid network with two inputs, two hidden neurons and one example."""
    hidden_layers = random_layers(numbers, (2, 2), "sigmoid")
    # Larger weights keep the hidden deltas large enough to mark.
    output_layers = random_layers(numbers, (2, outputs), "sigmoid", least=5, most=15)
    return {"inputs": [numbers.sample(INPUTS, 2)], "layers": hidden_layers + output_layers}


def _one_step(numbers: Random, outputs: int = 1) -> SolvedProblem:
    training = {"targets": [numbers.sample((0, 1), outputs)], "learning_rate": tenths(numbers, 5, 9)}
    return SolvedProblem(_network(numbers, outputs) | training)


def _given_outputs(solved: SolvedProblem) -> Note:
    """Give the forward pass, so that the work is all in the backward one."""
    outputs = [line.result for line in solved.lines if line.result.name == "o"]
    return note("The forward pass gives ", *comma_separated(outputs), ".")


def _has_zero_net(solved: SolvedProblem) -> bool:
    """Return whether some sigmoid gives 0.5, which would spare a student the work."""
    return any(line.result.name == "z" and line.result.value == 0 for line in solved.lines)


def forward(structure: Random, numbers: Random) -> Draft | None:
    """Ask for a net and two outputs in a 2-2-1 network."""
    solved = SolvedProblem(_network(numbers) | {"epochs": 0})
    questions = [
        solved.ask("z", 3, "the net"),
        solved.ask("o", 3, "the output"),
        solved.ask("o", 5, "the network's output"),
    ]
    if has_tiny_answer(questions) or _has_zero_net(solved):
        return None
    return Draft([*solved.statement(), paragraph(NET, SIGMOID)], questions)


def backpropagation(structure: Random, numbers: Random) -> Draft | None:
    """Ask for two outputs, the deltas and some updates of one step in a 2-2-1 network."""
    hidden = structure.choice((3, 4))
    solved = _one_step(numbers)
    questions = [
        solved.ask("o", hidden, "the hidden output"),
        solved.ask("o", 5, "the network's output"),
        solved.ask("δ", 5, "the output's delta", only=()),
        solved.ask("δ", hidden, "the hidden delta", only=()),
        solved.ask("Δw", f"{hidden}5", "the change", only=()),
        solved.ask("w", f"{hidden}5", "the new weight"),
        solved.ask("θ", 5, "the new bias", only=["Δθ"]),
    ]
    if has_tiny_answer(questions) or _has_zero_net(solved):
        return None

    # The other hidden neuron's lines lead to the network's output, even where they come first.
    hidden_lines = questions[0].solution
    questions[0] = replace(questions[0], solution=hidden_lines[-2:])
    questions[1] = replace(questions[1], solution=hidden_lines[:-2] + questions[1].solution)
    return Draft([*solved.statement(), paragraph(NET, SIGMOID, *_DELTAS, CHANGE, BIAS_CHANGE)], questions)


def hidden_delta(structure: Random, numbers: Random) -> Draft | None:
    """Ask for the deltas of two outputs, and of a hidden neuron that feeds both."""
    hidden = structure.choice((3, 4))
    solved = _one_step(numbers, outputs=2)
    questions = [
        solved.ask("δ", 5, "the output's delta", only=()),
        solved.ask("δ", 6, "the output's delta", only=()),
        solved.ask("δ", hidden, "the hidden delta", only=()),
    ]
    if has_tiny_answer(questions):
        return None

    # The weights into one output, in place of those out of the hidden neuron.
    symbols = solved.symbols
    step = solved.trace.steps[0]
    unit = hidden - 3
    output = symbols.output(step.before, 0, 1, unit)
    weights = [symbols.weight(step.before.network, 2, source, unit) for source in (0, 1)]
    deltas = [symbols.delta(2, end, step.deltas[1][0, end]) for end in (0, 1)]
    transposed = output * (ONE - output) * (weights[0] * deltas[0] + weights[1] * deltas[1])
    questions[2] = replace(questions[2], slips=[Slip("another neuron's weight", transposed)])
    return Draft([*solved.statement(), _given_outputs(solved), paragraph(*_DELTAS)], questions)


def input_weight(structure: Random, numbers: Random) -> Draft | None:
    """Ask for the two deltas on the way back to an input's weight, and for its update."""
    source = structure.choice((1, 2))
    hidden = structure.choice((3, 4))
    solved = _one_step(numbers)
    questions = [
        solved.ask("δ", 5, "the output's delta", only=()),
        solved.ask("δ", hidden, "the hidden delta", only=()),
        solved.ask("Δw", f"{source}{hidden}", "the change", only=()),
        solved.ask("w", f"{source}{hidden}", "the new weight"),
    ]
    if has_tiny_answer(questions):
        return None
    return Draft([*solved.statement(), _given_outputs(solved), paragraph(*_DELTAS, CHANGE)], questions)
