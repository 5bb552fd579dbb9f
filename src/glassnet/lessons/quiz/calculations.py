"""The topics whose answers are lines of a worked example."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from itertools import pairwise, product
from random import Random
from typing import Any

from glassnet.lessons.document import Block, Line, Words, comma_separated, note
from glassnet.lessons.explanation import trace_problem
from glassnet.lessons.notation import EULER, ONE, Product, Term
from glassnet.lessons.parsing import parse_problem
from glassnet.lessons.quiz.exercise import Exercise, Question
from glassnet.lessons.quiz.marking import mark
from glassnet.lessons.quiz.solved import SolvedProblem
from glassnet.lessons.solution.perceptron import describe_cycle
from glassnet.lessons.solution.symbols import Symbols
from glassnet.lessons.trace import TracedStep

# A smaller answer would show too little of itself at three places.
_LEAST_ANSWER = 0.005


def _avoid_tiny_answers(make: Callable[[Random], Exercise]) -> Callable[[Random], Exercise]:
    """Make a topic draw again until no answer is too small to mark."""

    @wraps(make)
    def make_until_large_enough(random: Random) -> Exercise:
        while True:
            exercise = make(random)
            answers = [question.answer for question in exercise.questions]
            if all(isinstance(answer, Term) and abs(answer.value) >= _LEAST_ANSWER for answer in answers):
                return exercise

    return make_until_large_enough


def _random_tenths(random: Random, count: int, most: int = 9) -> list[float]:
    """Return numbers such as 0.3 and −0.7, none of them 0 or larger than `most` tenths."""
    return [random.choice((-1, 1)) * random.randint(1, most) / 10 for _ in range(count)]


def _random_layers(random: Random, sizes: Sequence[int], activation: str) -> list[dict[str, Any]]:
    return [
        {
            "activation": activation,
            "weights": [_random_tenths(random, neurons) for _ in range(inputs)],
            "biases": _random_tenths(random, neurons, most=5),
        }
        for inputs, neurons in pairwise(sizes)
    ]


def _small_network(random: Random) -> dict[str, Any]:
    """Return the keys of a 2-2-1 sigmoid network with one example."""
    return {
        "inputs": [[random.choice((1, 2, -1, 0.5)), random.choice((0, 1, 1))]],
        "layers": _random_layers(random, (2, 2, 1), "sigmoid"),
    }


def _one_weight_problem(random: Random, **training: Any) -> SolvedProblem:
    layer = {"activation": "identity", "weights": [_random_tenths(random, 1)]}
    inputs = [[random.choice((1, 2))]]
    targets = [random.choice((1, 2, 3))]
    return SolvedProblem({"inputs": inputs, "targets": targets, "layers": [layer]} | training)


def neuron(random: Random) -> Exercise:
    """Ask for a perceptron's net and output."""
    size = random.randint(2, 3)
    inputs = [random.choice((1, 2, 3, -1, -2, 0.5)) for _ in range(size)]
    solved = SolvedProblem({"inputs": [inputs], "layers": _random_layers(random, (size, 1), "step"), "epochs": 0})
    questions = [solved.ask("n", "", "the net"), solved.ask("a", "", "the output")]
    return Exercise("A perceptron's output", solved.statement(), questions)


def epoch(random: Random) -> Exercise:
    """Ask for a perceptron's weights after an epoch that has at least two errors and moves at least two weights."""
    rows = [row for row in product((0, 1), repeat=3) if any(row)]
    while True:
        keys = {
            "inputs": random.sample(rows, 3),
            "targets": random.sample([0, 0, 1, 1], 3),
            "layers": _random_layers(random, (3, 1), "step"),
            "learning_rate": random.choice((1, 1, 0.5)),
        }
        solved = SolvedProblem(keys)
        trace = solved.trace
        errors = sum(step.deltas[0].any() for step in trace.steps)
        weights_moved = (trace.end.weights[0] != trace.start.weights[0]).sum()
        if errors >= 2 and weights_moved >= 2:
            break

    _statement, *examples, check_pass, _result = solved.document.sections
    solution: list[Block] = []
    for section in examples:
        solution += [note(f"{section.title}:"), *section.lines]
    terms = solved.symbols.parameters(trace.end, 1, 0)
    questions = [Question(["What is ", term.symbol, " after one epoch?"], term, solution) for term in terms]
    prompt: Words = ["Does the check pass then find every example right?"]
    questions.append(Question(prompt, bool(trace.converged), check_pass.blocks))
    return Exercise("One epoch of a perceptron", solved.statement(), questions)


def separability(random: Random) -> Exercise:
    """Ask whether a line separates five points on a grid. Half of the time, one does."""
    is_separable = random.random() < 0.5
    grid = list(product(range(3), repeat=2))
    layer = {"activation": "step", "weights": [0, 0], "biases": [0]}
    while True:
        points = random.sample(grid, 5)
        targets = [1, 1, 0, 0, random.randint(0, 1)]
        problem = parse_problem({"inputs": points, "targets": targets, "layers": [layer], "epochs": 999})
        trace = trace_problem(problem)
        if trace.converged == is_separable and (trace.converged or trace.cycle):
            break

    statement: list[Block] = []
    for label in (0, 1):
        members = sorted(point for point, target in zip(points, targets, strict=True) if target == label)
        statement.append(note(f"Class {label} has the points {', '.join(map(str, members))}."))
    if trace.cycle:
        reason = note(
            "Plot them, and shade between each class's points: the two shapes meet. A perceptron shows it too."
            f" From weights of 0, {describe_cycle(trace.cycle)}, so it never converges."
        )
    else:
        weights = comma_separated(Symbols(problem).parameters(trace.end, 1, 0))
        reason = note("From weights of 0, a perceptron finds ", *weights, ", which gets every point right.")
    question = Question(["Can one line separate the classes?"], is_separable, [reason])
    return Exercise("Separability", statement, [question])


@_avoid_tiny_answers
def forward(random: Random) -> Exercise:
    """Ask for a net and two outputs in a 2-2-1 network."""
    solved = SolvedProblem(_small_network(random) | {"epochs": 0})
    questions = [
        solved.ask("z", 3, "the net"),
        solved.ask("o", 3, "the output"),
        solved.ask("o", 5, "the network's output"),
    ]
    return Exercise("A forward pass", solved.statement(), questions)


@_avoid_tiny_answers
def backpropagation(random: Random) -> Exercise:
    """Ask for the deltas and some updates of one step in a 2-2-1 network."""
    training = {"targets": [random.randint(0, 1)], "learning_rate": random.choice((0.5, 0.8, 0.9, 1))}
    solved = SolvedProblem(_small_network(random) | training)
    hidden = random.choice((3, 4))
    questions = [
        solved.ask("o", 5, "the output"),
        solved.ask("δ", 5, "the output's delta", only=()),
        solved.ask("δ", hidden, "the hidden delta", only=()),
        solved.ask("Δw", f"{hidden}5", "the change", only=()),
        solved.ask("w", f"{hidden}5", "the new weight"),
        solved.ask("θ", 5, "the new bias", only=["Δθ"]),
    ]
    # A classic mistake must not pass for rounding.
    for mistake in _mistaken_hidden_deltas(solved.trace.steps[0], unit=hidden - 3):
        if any(mark(questions[2], f"{mistake:.{places}f}") for places in (2, 3, 4)):
            return backpropagation(random)
    return Exercise("Deltas and updates", solved.statement(), questions)


def _mistaken_hidden_deltas(step: TracedStep, unit: int) -> list[float]:
    """Return a hidden delta as it comes out with the updated weight, and with the output neuron's slope."""
    delta = step.deltas[0][0, unit]
    weight_ratio = step.after.weights[1][unit, 0] / step.before.network.weights[1][unit, 0]
    hidden = step.before.outputs[0][0, unit]
    output = step.before.outputs[1][0, 0]
    slope_ratio = output * (1 - output) / hidden / (1 - hidden)
    return [delta * weight_ratio, delta * slope_ratio]


@_avoid_tiny_answers
def momentum(random: Random) -> Exercise:
    """Ask for one weight's changes over two steps with momentum."""
    rates = {"learning_rate": random.choice((0.1, 0.2)), "momentum": random.choice((0.2, 0.5, 0.8, 0.9))}
    solved = _one_weight_problem(random, epochs=2, **rates)
    questions = [
        solved.ask("Δw", 12, "the change", " in the first step"),
        solved.ask("Δw", 12, "the change", " in the second step, on the same example"),
        solved.ask("w", 12, "the weight", " after both"),
    ]
    return Exercise("Momentum", solved.statement(), questions)


@_avoid_tiny_answers
def decay(random: Random) -> Exercise:
    """Ask for the learning rates of two later epochs."""
    schedule = random.choice(("time", "exponential"))
    first_rate = Term("η", random.choice((0.4, 0.5, 0.6, 0.8, 0.9)), "0")
    d = Term("d", random.choice((0.1, 0.2, 0.25, 0.5)))
    solved = _one_weight_problem(random, epochs=4, learning_rate=first_rate.value, schedule=schedule, decay=d.value)
    if schedule == "time":
        rule = Term("η", None, "n−1") / (ONE + d * Term("n"))
    else:
        rule = first_rate * EULER ** -(d * Term("n"))
    words: Words = ["The first epoch's learning rate is ", first_rate, ". "]
    words += ["After that, ", Term("η", None, "n"), " is ", rule, ", with ", d, "."]
    questions = [replace(solved.ask("η", n, "the rate", only=["η"]), tolerance=5e-4) for n in (1, 3)]
    return Exercise("A decaying rate", [note(*words)], questions)


@_avoid_tiny_answers
def softmax(random: Random) -> Exercise:
    """Ask for a probability, the cross-entropy and a delta, from three nets."""
    nets = [tenths / 10 for tenths in random.sample(range(-10, 21), 3)]
    true_class = random.randrange(3)
    targets = [int(unit == true_class) for unit in range(3)]
    layer = {"activation": "softmax", "weights": [nets]}
    solved = SolvedProblem({"inputs": [[1]], "targets": [targets], "loss": "cross_entropy", "layers": [layer]})
    statement = note(
        "Output neurons 2, 3 and 4 have softmax, and the nets ",
        *comma_separated(line.result for line in solved.lines[:3]),
        f". The target is 1 for neuron {true_class + 2}, and 0 for the others.",
    )
    questions = [
        solved.ask("o", true_class + 2, "the probability", only=["S"]),
        solved.ask("E", "", "the cross-entropy", ", with the natural logarithm", only=()),
        solved.ask("δ", random.randint(2, 4), "the delta", only=["o"]),
    ]
    return Exercise("Softmax and cross-entropy", [statement], questions)


@_avoid_tiny_answers
def vanishing(random: Random) -> Exercise:
    """Ask how a delta shrinks down a chain of four sigmoids."""
    weights = [random.choice((0.8, 1, 1.2, 1.6, 2)) for _ in range(3)]
    # Each bias cancels its one input, so that every sigmoid is at its steepest.
    layers = [{"activation": "sigmoid", "weights": [[weight]], "biases": [-weight / 2]} for weight in [1, *weights]]
    solved = SolvedProblem({"inputs": [[0.5]], "targets": [1], "layers": layers})
    delta_lines = {int(line.result.index): line for line in solved.lines if line.result.name == "δ"}
    statement = note(
        "Sigmoid neurons 2, 3, 4 and 5 form a chain, with ",
        *comma_separated(solved.symbols.weight(solved.trace.start, layer, 0, 0) for layer in (2, 3, 4)),
        ". Each has an output of 0.5, where the sigmoid is steepest. The last has ",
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
    questions.append(Question(prompt, factor.result, [factor], tolerance=1e-9))
    return Exercise("A vanishing gradient", [statement], questions)
