"""The Homework page's call: a student's own problem, and their values for its lines.

The page's fields are text, by name: the settings, `w2.0.1` for the weight in layer 2 from unit 0 to unit 1, `b2.1` for
a bias, `x0.1` and `t0.1` for an example's inputs and targets, and a line's key for the student's value of it.
"""

import re
from collections import Counter
from fractions import Fraction
from itertools import pairwise
from typing import Any

from glassnet.core.perceptron import THRESHOLDS
from glassnet.errors import GlassnetError
from glassnet.lab.practise import describe_mark
from glassnet.lessons.notation import Term
from glassnet.lessons.output.html import as_words
from glassnet.lessons.output.picture import edge_style
from glassnet.lessons.parsing import parse_problem
from glassnet.lessons.quiz import feedback
from glassnet.lessons.quiz.homework import Homework
from glassnet.lessons.quiz.marking import Marker
from glassnet.lessons.quiz.typed import read_number
from glassnet.lessons.solution.symbols import Symbols
from glassnet.lessons.trace import starting_network

_MOST_NEURONS = 6  # in a layer, beyond which a solution leaves some out
_MOST_LAYERS = 5
_MOST_EXAMPLES = 6
_MOST_EPOCHS = 20


def homework(fields: dict[str, str]) -> dict[str, Any]:
    """Return the boxes to fill in, and each line with its mark. While the problem has a fault, there are no lines."""
    reply: dict[str, Any] = {}
    try:
        form = _Form(fields)
        reply = {"drawing": form.drawing(), "examples": form.example_boxes(), "is_perceptron": form.is_perceptron}
        problem = Homework(form.problem_keys())
    except GlassnetError as error:
        fault = str(error).rstrip(".")
        return reply | {"fault": f"{fault[0].upper()}{fault[1:]}."}
    return reply | _check(problem, fields)


class _Form:
    """Reads the page's fields."""

    def __init__(self, fields: dict[str, str]) -> None:
        self.fields = fields
        self.sizes = _read_shape(fields.get("shape", ""))
        self.examples = range(self._count("examples", 1, _MOST_EXAMPLES))
        self.is_perceptron = fields.get("output") in THRESHOLDS and len(self.sizes) == 2
        # A network of zeros in this shape, for the names that the solution will use.
        activation = "step" if self.is_perceptron else "sigmoid"
        layers = [
            {"activation": activation, "weights": [[0] * neurons] * inputs, "biases": [0] * neurons}
            for inputs, neurons in pairwise(self.sizes)
        ]
        blank = parse_problem({"inputs": [[0] * self.sizes[0]], "layers": layers, "epochs": 0})
        self.symbols = Symbols(blank)
        self.network = starting_network(blank)

    def drawing(self) -> list[list[dict[str, Any]]]:
        """Return each layer's neurons, with a box for each weight into them and for their bias."""
        drawn = self.symbols.drawing(self.network)
        layers = []
        for layer, column in enumerate(drawn.columns):
            neurons = []
            for unit, (_, symbol) in enumerate(column.neurons):
                boxes = [self._box(key, term) for key, term in self._parameters(layer, unit).items()]
                neurons.append({"symbol": as_words([symbol]), "weights": boxes[:-1], "biases": boxes[-1:]})
            layers.append(neurons)
        return layers

    def example_boxes(self) -> list[list[dict[str, Any]]]:
        return [[self._box(key, term) for key, term in self._example(row).items()] for row in self.examples]

    def problem_keys(self) -> dict[str, Any]:
        """Return the problem as a problem file would give it."""
        epochs = self._count("epochs", 0, _MOST_EPOCHS)
        keys: dict[str, Any] = {"layers": [self._layer(layer) for layer in range(1, len(self.sizes))]}
        keys["epochs"] = epochs
        keys["inputs"] = [self._example_values(row, "x") for row in self.examples]
        if epochs or any(self._text(key) for row in self.examples for key in self._example(row) if key[0] == "t"):
            keys["targets"] = [self._example_values(row, "t") for row in self.examples]
        if epochs:
            keys["learning_rate"] = self._number("rate", "the learning rate")
        if not self.is_perceptron:
            keys["loss"] = self._text("loss") or "half_sse"
            keys["momentum"] = self._number("momentum", "the momentum") if self._text("momentum") else 0
            if self._text("batch"):
                keys |= {"batch_size": "full", "reduction": self._text("batch")}
        return keys

    def _layer(self, layer: int) -> dict[str, Any]:
        """Return a layer's keys. If all of its biases are empty, it has none."""
        neurons = [list(self._parameters(layer, unit).items()) for unit in range(self.sizes[layer])]
        *weight_rows, bias_row = zip(*neurons, strict=True)
        keys: dict[str, Any] = {"activation": self._text("output" if layer == len(self.sizes) - 1 else "hidden")}
        keys["weights"] = [[self._number(key, _name(term)) for key, term in row] for row in weight_rows]
        if any(self._text(key) for key, _ in bias_row):
            keys["biases"] = [self._number(key, _name(term)) for key, term in bias_row]
        return keys

    def _parameters(self, layer: int, unit: int) -> dict[str, Term]:
        """Return a neuron's weights and then its bias, by their fields' names. An input has none."""
        if not layer:
            return {}
        keys = [f"w{layer}.{source}.{unit}" for source in range(self.sizes[layer - 1])]
        keys.append(f"b{layer}.{unit}")
        return dict(zip(keys, self.symbols.parameters(self.network, layer, unit), strict=True))

    def _example(self, row: int) -> dict[str, Term]:
        """Return an example's inputs and then its targets, by their fields' names."""
        terms = {f"x{row}.{unit}": Term("x", None, str(unit + 1)) for unit in range(self.sizes[0])}
        for unit in range(self.sizes[-1]):
            index = self.symbols.index(len(self.sizes) - 1, unit) if self.sizes[-1] > 1 else ""
            terms[f"t{row}.{unit}"] = Term("t", None, index)
        return terms

    def _example_values(self, row: int, name: str) -> list[Fraction]:
        terms = {key: term for key, term in self._example(row).items() if term.name == name}
        return [self._number(key, f"{_name(term)} of example {row + 1}") for key, term in terms.items()]

    def _box(self, key: str, term: Term) -> dict[str, Any]:
        box = {"key": key, "name": _name(term), "symbol": as_words([term.symbol])}
        number = read_number(self._text(key))
        return box | (edge_style(number.value) if number else {"sign": "empty", "width": 1})

    def _text(self, key: str) -> str:
        return self.fields.get(key, "").strip()

    def _number(self, key: str, name: str) -> Fraction:
        number = read_number(self._text(key))
        if number is None:
            raise GlassnetError(f"Type a number for {name}.")
        return number.value

    def _count(self, key: str, least: int, most: int) -> int:
        text = self._text(key) or "1"
        if text not in map(str, range(least, most + 1)):
            raise GlassnetError(f"The number of {key} must be from {least} to {most}.")
        return int(text)


def _read_shape(text: str) -> list[int]:
    sizes = re.split(r"[-–−,x×\s]+", text.strip())
    if not 2 <= len(sizes) <= _MOST_LAYERS + 1 or not set(sizes) <= set(map(str, range(1, _MOST_NEURONS + 1))):
        raise GlassnetError(
            f"Give the shape as in 3-2-1: the inputs, and then up to {_MOST_LAYERS} layers, each of 1 to"
            f" {_MOST_NEURONS} neurons."
        )
    return [int(size) for size in sizes]


def _name(term: Term) -> str:
    return term.name + term.index


def _check(problem: Homework, fields: dict[str, str]) -> dict[str, Any]:
    """Mark the lines that have a value, and say which is the first that is wrong."""
    marker = Marker(problem.exercise)
    parts = []
    first_wrong = None
    right = 0
    for number, part in enumerate(problem.parts, start=1):
        seen: Counter[str] = Counter()
        lines = []
        for question in part.questions:
            assert isinstance(question.answer, Term)
            name = _name(question.answer)
            key = f"v{number}.{name}.{seen[name]}"  # a check pass has a net for each example
            seen[name] += 1
            line: dict[str, Any] = {"key": key, "name": name, "symbol": as_words(question.prompt)}
            mark = marker.mark(question, fields.get(key, ""))
            if mark is None:
                line["fault"] = feedback.how_to_answer(question)
            elif mark.outcome != "skipped":
                line["mark"] = describe_mark(mark)
                right += mark.is_right
                if mark.outcome == "wrong" and first_wrong is None:
                    first_wrong = line | {"part": part.title}
            lines.append(line)
        parts.append({"title": part.title, "lines": lines})
    return {"parts": parts, "first_wrong": first_wrong, "summary": problem.summary(right)}
