"""The topics whose answers and working are lines of a worked example."""

from collections.abc import Callable, Sequence
from itertools import pairwise, product
from random import Random
from typing import Any

from glassnet.lessons.checking import problem_from
from glassnet.lessons.document import Block, Line, Words, note, series
from glassnet.lessons.explanation import trace_of
from glassnet.lessons.notation import EULER, ONE, Product, Term
from glassnet.lessons.quiz.exercise import Exercise, Question
from glassnet.lessons.quiz.marking import mark
from glassnet.lessons.working.opening import describe_network, describe_training, example_notes, parameter_notes
from glassnet.lessons.working.story import tell
from glassnet.lessons.working.symbols import Symbols

# Ways in which a careful person might round. An answer may be as far from the truth as these are, and a little more.
_HABITS = (
    3,
    4,
    {"outputs": 3, "deltas": 4},
    {"nets": 3, "outputs": 3},
    {"deltas": 3},
    {"outputs": 3, "deltas": 3, "changes": 3},
)
# A smaller answer would show too little of itself at three places.
_LEAST_ANSWER = 0.005


class Worked:
    """A problem with its lines, to ask about in order. A question's working is the lines since the last one's."""

    def __init__(self, keys: dict[str, Any]) -> None:
        self.trace = trace_of(problem := problem_from(keys))
        self.symbols, self.sections = Symbols(problem), tell(self.trace).sections[1:]
        self.lines = [line for section in self.sections for line in section.lines]
        habits = () if problem.is_exact else _HABITS
        documents = [tell(trace_of(problem_from(keys | {"round": habit}))) for habit in habits]
        self._by_hand = [[line for section in each.sections for line in section.lines] for each in documents]
        self._next = 0

    def statement(self) -> list[Block]:
        symbols, trace = self.symbols, self.trace
        blocks: list[Block] = [describe_network(symbols), symbols.drawing(trace.start)]
        blocks += [*parameter_notes(symbols, trace.start), *([describe_training(symbols)] if trace.steps else [])]
        return [*blocks, *example_notes(symbols, trace.final)]

    def ask(
        self, name: str, index: object, before: str, after: str = "", only: Sequence[str] | None = None
    ) -> Question:
        """About the next line with this result. `only` names the earlier results that its working needs."""
        found = (n for n, line in enumerate(self.lines) if (line.result.name, line.result.index) == (name, str(index)))
        place = next(n for n in found if n >= self._next)
        *earlier, line = self.lines[self._next : place + 1]
        working: list[Block] = [each for each in earlier if only is None or each.result.name in only]
        self._next = place + 1
        errors = [abs(lines[place].result.value - line.result.value) for lines in self._by_hand]
        slack = 1.5 * max(errors) + 1.5e-4 if errors else None
        return Question([f"What is {before} ", line.result.symbol, f"{after}?"], line.result, [*working, line], slack)


def _until_sizeable(make: Callable[[Random], Exercise]) -> Callable[[Random], Exercise]:
    def sizeable(random: Random) -> Exercise:
        while True:
            exercise = make(random)
            answers = [question.answer for question in exercise.questions]
            if all(isinstance(each, Term) and abs(each.value) >= _LEAST_ANSWER for each in answers):
                return exercise

    return sizeable


def _tenths(random: Random, count: int, most: int = 9) -> list[float]:
    return [random.choice((-1, 1)) * random.randint(1, most) / 10 for _ in range(count)]


def _layers(random: Random, sizes: Sequence[int], activation: str) -> list[dict[str, Any]]:
    return [
        {
            "activation": activation,
            "weights": [_tenths(random, neurons) for _ in range(inputs)],
            "biases": _tenths(random, neurons, most=5),
        }
        for inputs, neurons in pairwise(sizes)
    ]


def _small_network(random: Random) -> dict[str, Any]:
    return {
        "inputs": [[random.choice((1, 2, -1, 0.5)), random.choice((0, 1, 1))]],
        "layers": _layers(random, (2, 2, 1), "sigmoid"),
    }


def neuron(random: Random) -> Exercise:
    inputs = [random.choice((1, 2, 3, -1, -2, 0.5)) for _ in range(random.randint(2, 3))]
    worked = Worked({"inputs": [inputs], "layers": _layers(random, (len(inputs), 1), "step"), "epochs": 0})
    questions = [worked.ask("n", "", "the net"), worked.ask("a", "", "the output")]
    return Exercise("A perceptron's output", worked.statement(), questions)


def epoch(random: Random) -> Exercise:
    while True:
        inputs = random.sample([row for row in product((0, 1), repeat=3) if any(row)], 3)
        keys = {"inputs": inputs, "targets": random.sample([0, 0, 1, 1], 3), "layers": _layers(random, (3, 1), "step")}
        worked = Worked(keys | {"learning_rate": random.choice((1, 1, 0.5))})
        moved = worked.trace.end.weights[0][:, 0] != worked.trace.start.weights[0][:, 0]
        if sum(step.deltas[0].any() for step in worked.trace.steps) >= 2 and moved.sum() >= 2:
            break
    *examples, check = worked.sections[:4]
    working: list[Block] = []
    for section in examples:
        working += [note(f"{section.title}:"), *section.lines]
    terms = worked.symbols.parameters(worked.trace.end, 1, 0)
    questions = [Question(["What is ", term.symbol, " after one epoch?"], term, working) for term in terms]
    prompt: Words = ["Does the check pass then find every example right?"]
    questions.append(Question(prompt, bool(worked.trace.converged), check.blocks))
    return Exercise("One epoch of a perceptron", worked.statement(), questions)


def separability(random: Random) -> Exercise:
    is_separable, start = random.random() < 0.5, {"activation": "step", "weights": [0, 0], "biases": [0]}
    while True:
        points, targets = random.sample(list(product(range(3), repeat=2)), 5), [1, 1, 0, 0, random.randint(0, 1)]
        trace = trace_of(
            problem := problem_from({"inputs": points, "targets": targets, "layers": [start], "epochs": 999})
        )
        if trace.converged == is_separable and (trace.converged or trace.cycle):
            break
    classes = [
        ", ".join(str(point) for point, t in sorted(zip(points, targets, strict=True)) if t == c) for c in (0, 1)
    ]
    if trace.cycle:
        repeat = f"as epoch {trace.cycle[0]} did" if trace.cycle[0] else "as they began"
        reason = note(
            "Plot them, and shade between each class's points: the two shapes meet. A perceptron shows it too."
            f" From weights of 0, epoch {trace.cycle[1]} leaves them {repeat}, so it never converges."
        )
    else:
        weights = series(Symbols(problem).parameters(trace.end, 1, 0))
        reason = note("From weights of 0, a perceptron finds ", *weights, ", which gets every point right.")
    statement: list[Block] = [note(f"Class {label} has the points {text}.") for label, text in enumerate(classes)]
    return Exercise(
        "Separability", statement, [Question(["Can one line separate the classes?"], is_separable, [reason])]
    )


@_until_sizeable
def forward(random: Random) -> Exercise:
    worked = Worked(_small_network(random) | {"epochs": 0})
    asked = [("z", 3, "the net"), ("o", 3, "the output"), ("o", 5, "the network's output")]
    return Exercise("A forward pass", worked.statement(), [worked.ask(*each) for each in asked])


@_until_sizeable
def backpropagation(random: Random) -> Exercise:
    training = {"targets": [random.randint(0, 1)], "learning_rate": random.choice((0.5, 0.8, 0.9, 1))}
    worked, hidden = Worked(_small_network(random) | training), random.choice((3, 4))
    questions = [
        worked.ask("o", 5, "the output"),
        worked.ask("δ", 5, "the output's delta", only=()),
        worked.ask("δ", hidden, "the hidden delta", only=()),
        worked.ask("Δw", f"{hidden}5", "the change", only=()),
        worked.ask("w", f"{hidden}5", "the new weight"),
        worked.ask("θ", 5, "the new bias", only=["Δθ"]),
    ]
    # The two classic slips must not pass for rounding: the weight after its update, and the output neuron's slope.
    [step], unit, truth = worked.trace.steps, hidden - 3, worked.trace.steps[0].deltas[0][0, hidden - 3]
    own, last = step.before.outputs[0][0, unit], step.before.outputs[1][0, 0]
    factors = (
        step.after.weights[1][unit, 0] / step.before.network.weights[1][unit, 0],
        last * (1 - last) / own / (1 - own),
    )
    if any(mark(questions[2], f"{truth * factor:.{places}f}") for factor in factors for places in (2, 3, 4)):
        return backpropagation(random)
    return Exercise("Deltas and updates", worked.statement(), questions)


def _one_weight(random: Random, **training: Any) -> Worked:
    layer = {"activation": "identity", "weights": [_tenths(random, 1)]}
    return Worked(
        {"inputs": [[random.choice((1, 2))]], "targets": [random.choice((1, 2, 3))], "layers": [layer]} | training
    )


@_until_sizeable
def momentum(random: Random) -> Exercise:
    rates = {"learning_rate": random.choice((0.1, 0.2)), "momentum": random.choice((0.2, 0.5, 0.8, 0.9))}
    worked = _one_weight(random, epochs=2, **rates)
    questions = [
        worked.ask("Δw", 12, "the change", " in the first step"),
        worked.ask("Δw", 12, "the change", " in the second step, on the same example"),
        worked.ask("w", 12, "the weight", " after both"),
    ]
    return Exercise("Momentum", worked.statement(), questions)


@_until_sizeable
def decay(random: Random) -> Exercise:
    schedule, rate = random.choice(("time", "exponential")), random.choice((0.4, 0.5, 0.6, 0.8, 0.9))
    d = random.choice((0.1, 0.2, 0.25, 0.5))
    worked = _one_weight(random, epochs=4, learning_rate=rate, schedule=schedule, decay=d)
    previous = Term("η", None, "n−1")
    n, first, factor = Term("n"), Term("η", rate, "0"), Term("d", d)
    rule = previous / (ONE + factor * n) if schedule == "time" else first * EULER ** -(factor * n)
    words: Words = ["The first epoch's learning rate is ", first, ". After that, ", Term("η", None, "n"), " is ", rule]
    questions = [worked.ask("η", each, "the rate", only=["η"]) for each in (1, 3)]
    questions = [Question(each.prompt, each.answer, each.working, slack=5e-4) for each in questions]
    return Exercise("A decaying rate", [note(*words, ", with ", factor, ".")], questions)


@_until_sizeable
def softmax(random: Random) -> Exercise:
    nets, truth = [each / 10 for each in random.sample(range(-10, 21), 3)], random.randrange(3)
    keys = {"inputs": [[1]], "targets": [[int(unit == truth) for unit in range(3)]], "loss": "cross_entropy"}
    worked = Worked(keys | {"layers": [{"activation": "softmax", "weights": [nets]}]})
    given = series(line.result for line in worked.lines[:3])
    statement = note(
        "Output neurons 2, 3 and 4 have softmax, and the nets ",
        *given,
        f". The target is 1 for neuron {truth + 2}, and 0 for the others.",
    )
    questions = [
        worked.ask("o", truth + 2, "the probability", only=["S"]),
        worked.ask("E", "", "the cross-entropy", ", with the natural logarithm", only=()),
        worked.ask("δ", random.randint(2, 4), "the delta", only=["o"]),
    ]
    return Exercise("Softmax and cross-entropy", [statement], questions)


@_until_sizeable
def vanishing(random: Random) -> Exercise:
    # Each bias cancels its one input, so that every sigmoid is at its steepest.
    weights = [random.choice((0.8, 1, 1.2, 1.6, 2)) for _ in range(3)]
    layers = [{"activation": "sigmoid", "weights": [[w]], "biases": [-w / 2]} for w in [1, *weights]]
    worked = Worked({"inputs": [[0.5]], "targets": [1], "layers": layers})
    deltas = {line.result.index: line.result for line in worked.lines if line.result.name == "δ"}
    links = series(worked.symbols.weight(worked.trace.start, layer, 0, 0) for layer in (2, 3, 4))
    steepest = ". Each has an output of 0.5, where the sigmoid is steepest. The last has "
    statement = note("Sigmoid neurons 2, 3, 4 and 5 form a chain, with ", *links, steepest, deltas["5"], ".")
    questions = [worked.ask("δ", neuron, "the delta", only=()) for neuron in (4, 3)]
    [first] = [line.formula for line in worked.lines if line.result is deltas["2"]]
    assert isinstance(first, Product)
    factor = Line(Term("factor", deltas["2"].value / deltas["3"].value), Product(first.factors[:-1]))
    prompt: Words = ["By what factor is ", deltas["3"].symbol, " multiplied to give ", deltas["2"].symbol, "?"]
    questions.append(Question(prompt, factor.result, [factor], slack=1e-9))
    return Exercise("A vanishing gradient", [statement], questions)
