"""Vanishing gradients, ReLU and dropout."""

from dataclasses import replace
from random import Random

from glassnet.lessons.document import Block, Line, Words, comma_separated, note
from glassnet.lessons.explanation import trace_problem
from glassnet.lessons.notation import ONE, Product, Term
from glassnet.lessons.parsing import parse_problem
from glassnet.lessons.quiz.exercise import Question
from glassnet.lessons.quiz.solved import SolvedProblem
from glassnet.lessons.quiz.topics.definitions import (
    DELTA,
    HIDDEN_DELTA,
    IDENTITY,
    NET,
    RELU,
    RELU_SLOPE,
    SIGMOID,
    SIGMOID_SLOPE,
    paragraph,
)
from glassnet.lessons.quiz.topics.drafts import Draft, has_tiny_answer, random_layers, signed_tenths, tenths


def vanishing(structure: Random, numbers: Random) -> Draft:
    """Ask how a delta shrinks down a chain of four sigmoids."""
    weights = [tenths(numbers, 9, 25) for _ in range(3)]
    # Each bias cancels its one input, so that every sigmoid is at its steepest.
    layers = [{"activation": "sigmoid", "weights": [[weight]], "biases": [-weight / 2]} for weight in [1, *weights]]
    solved = SolvedProblem({"inputs": [[0.5]], "targets": [numbers.randint(0, 1)], "layers": layers})
    delta_lines = {int(line.result.index): line for line in solved.lines if line.result.name == "δ"}
    statement = note(
        "Sigmoid neurons 2, 3, 4 and 5 form a chain, with ",
        *comma_separated(solved.symbols.weight(solved.trace.start, layer, 0, 0) for layer in (2, 3, 4)),
        ". Each is where the sigmoid is steepest, at ",
        *comma_separated(line.result for line in solved.lines if line.result.name == "o"),
        ". The last has ",
        delta_lines[5].result,
        ".",
    )
    questions = [solved.ask("δ", number, "the delta", only=()) for number in (4, 3)]

    # δ2's formula is a product that ends in δ3, so the rest of it is the factor between them.
    delta2 = delta_lines[2].result
    delta3 = delta_lines[3].result
    formula = delta_lines[2].formula
    assert isinstance(formula, Product)
    factor = Line(Term("factor", delta2.value / delta3.value), Product(formula.factors[:-1]))
    prompt: Words = ["By what factor is ", delta3.symbol, " multiplied to give ", delta2.symbol, "?"]
    questions.append(Question(prompt, factor.result, [factor], problem_lines=solved.lines))
    return Draft([statement, paragraph(DELTA, SIGMOID_SLOPE, HIDDEN_DELTA)], questions)


def relu(structure: Random, numbers: Random) -> Draft:
    """Ask what comes back of one delta through a large net and a negative one, with sigmoids and then with ReLUs."""
    nets = [tenths(numbers, 21, 35), -tenths(numbers, 3, 15)]
    weights = signed_tenths(numbers, 2, least=7, most=19)
    [delta] = signed_tenths(numbers, 1, least=4)
    sigmoids = _behind_one_delta("sigmoid", nets, weights, delta)
    relus = _behind_one_delta("relu", nets, weights, delta)
    symbols = relus.symbols
    statement = note(
        "Hidden neurons 2 and 3 have the nets ",
        *comma_separated(symbols.net(relus.trace.steps[0].before, 0, 1, unit) for unit in (0, 1)),
        ". They feed only neuron 4, through ",
        *comma_separated(symbols.parameters(relus.trace.start, 2, 0)),
        ". Whatever their activation, take its delta to be ",
        symbols.delta(2, 0, delta),
        ".",
    )
    questions = [sigmoids.ask("o", number, "the output", " of a sigmoid", only=()) for number in (2, 3)]
    questions += [sigmoids.ask("δ", number, "the delta", " of a sigmoid", only=()) for number in (2, 3)]
    questions += [relus.ask("δ", number, "the delta", " of a ReLU", only=()) for number in (2, 3)]
    return Draft([statement, paragraph(SIGMOID, SIGMOID_SLOPE, RELU, RELU_SLOPE, DELTA, HIDDEN_DELTA)], questions)


def _behind_one_delta(activation: str, nets: list[float], weights: list[float], delta: float) -> SolvedProblem:
    """Return a 1-2-1 network with these hidden nets and output weights, whose target gives the output this delta."""
    layers = [{"activation": activation, "weights": [nets]}, {"activation": "identity", "weights": weights}]
    keys = {"inputs": [[1]], "layers": layers}
    output = trace_problem(parse_problem(keys | {"epochs": 0})).final.outputs[-1].item()
    return SolvedProblem(keys | {"targets": [output + delta]})


def dropout(structure: Random, numbers: Random) -> Draft | None:
    """Ask for an output with a neuron dropped and at test time, and for both ways of scaling."""
    dropped, scaled = structure.sample((2, 3, 4), 2)
    # Not 0.5, at which p could not be told from 1 − p.
    rate = Term("p", numbers.choice((0.1, 0.2, 0.3, 0.4)))
    # A positive input and positive weights keep each ReLU on, so that only dropout silences one.
    hidden_layer = {
        "activation": "relu",
        "weights": [[tenths(numbers, 2, 9) for _ in range(3)]],
        "mask": [int(number != dropped) for number in (2, 3, 4)],
        "dropout": rate.value,
    }
    layers = [hidden_layer, *random_layers(numbers, (3, 1), "identity", least=3)]
    solved = SolvedProblem({"inputs": [[numbers.choice((2, 3, 4))]], "layers": layers, "epochs": 0})
    questions = [
        solved.ask("o", 5, "the output", f" in training, when neuron {dropped} is dropped"),
        solved.ask("w", f"{scaled}5", "the weight", " at test time"),
        solved.ask("o", 5, "the output", " at test time"),
    ]
    if has_tiny_answer(questions):
        return None
    nets = [solved.symbols.net(solved.trace.final, 0, 1, unit) for unit in range(3)]
    given_symbols = [net.symbol for net in nets]
    given_lines: list[Block] = [line for line in solved.lines if line.result.symbol in given_symbols]
    questions = [replace(question, solution=question.solution_without(given_lines)) for question in questions]

    factor = Line(Term("factor", 1 / (1 - rate.value)), ONE / (ONE - rate))
    prompt: Words = [
        "Inverted dropout leaves the weights alone. It multiplies the kept outputs in training instead, so that on"
        " average each is as at test time. By what factor?"
    ]
    questions.append(Question(prompt, factor.result, [factor]))
    rule = note(
        "In training, each hidden neuron is dropped with the probability ",
        rate,
        ". Its output is multiplied by a mask ",
        Term("m"),
        ", which is 0 if it is dropped and 1 if it is kept. At test time all are kept, and the weights out of them are"
        " multiplied by ",
        ONE - rate,
        ".",
    )
    given = note("The hidden nets are ", *comma_separated(nets), ".")
    return Draft([*solved.statement(), given, rule, paragraph(NET, RELU, IDENTITY)], questions)
