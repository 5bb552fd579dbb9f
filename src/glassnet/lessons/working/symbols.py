"""The names of a network's values. Neurons are numbered from 1, inputs first, so that w46 leads from 4 to 6.

A layer is counted from 0, for the inputs, and a unit from 0 within its layer.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate

from glassnet.core.layers import Parameters
from glassnet.core.perceptron import Number
from glassnet.lessons.document import Drawing, DrawnLayer
from glassnet.lessons.notation import Expression, Term
from glassnet.lessons.problem import Problem
from glassnet.lessons.trace import NOISE, Pass

NEURONS_SHOWN = 4  # of a layer that is cut
EXAMPLES_SHOWN = 4  # of a batch or a pass that is cut
_SATURATING = ("sigmoid", "tanh", "softmax")
_SLACK = 2  # nothing is cut to save so few


def first_few(count: int, most: int) -> range:
    return range(count if count <= most + _SLACK else most)


class Symbols:
    def __init__(self, problem: Problem, neurons: int | None = None) -> None:
        self.problem, self.sizes, self.last = problem, problem.sizes, len(problem.layers)
        self.shown = [range(min(size, neurons)) if neurons else first_few(size, NEURONS_SHOWN) for size in self.sizes]
        self._firsts = list(accumulate(self.sizes, initial=1))
        self._separator = "," if sum(self.sizes) > 9 else ""
        # A perceptron has its own letters, and a lone neuron needs no number.
        self._net, self._output, self._delta, self._bias = "naeb" if problem.is_perceptron else "zoδθ"
        self._is_lone = problem.is_perceptron and self.sizes[-1] == 1

    @property
    def is_cut(self) -> bool:
        return any(len(shown) < size for shown, size in zip(self.shown, self.sizes, strict=True))

    def number(self, layer: int, unit: int) -> int:
        return self._firsts[layer] + unit

    def index(self, layer: int, unit: int) -> str:
        return "" if self._is_lone and layer else str(self.number(layer, unit))

    def link(self, layer: int, source: int, unit: int) -> str:
        start = str(self.number(layer - 1, source))
        return start if self._is_lone else f"{start}{self._separator}{self.number(layer, unit)}"

    def _quiet(self, value: Number) -> Number:
        """Floating point's noise is shown as the 0 that it stands for. Behind a saturated output, it may be real."""
        return value if abs(value) >= NOISE or self.problem.layers[-1].activation in _SATURATING else 0

    def _of_neuron(self, name: str, slot: str, layer: int, unit: int, value: Number, kind: str) -> Term:
        places = self.problem.rounding.get(kind, 0)
        return Term(name, value, self.index(layer, unit), slot=f"{slot}-{self.number(layer, unit)}", places=places)

    def net(self, run: Pass, row: int, layer: int, unit: int) -> Term:
        return self._of_neuron(self._net, "z", layer, unit, run.values.nets[layer - 1][row, unit], "nets")

    def output(self, run: Pass, row: int, layer: int, unit: int) -> Term:
        if not layer:
            term = self._of_neuron("x", "o", layer, unit, run.values.inputs[row, unit], "")
            return term if self.problem.origin.input_scaling else given(term)
        term = self._of_neuron(self._output, "o", layer, unit, run.outputs[layer - 1][row, unit], "outputs")
        if self.problem.layers[layer - 1].activation in _SATURATING and 0 < (gap := 1 - abs(term.value)) < 5e-5:
            return replace(term, places=min(15, 2 - math.floor(math.log10(gap))))  # or 1 − o would read as 0
        return term

    def delta(self, layer: int, unit: int, value: Number) -> Term:
        return self._of_neuron(self._delta, "d", layer, unit, self._quiet(value), "deltas")

    def target(self, run: Pass, row: int, unit: int) -> Term:
        assert self.problem.targets is not None
        index = self.index(self.last, unit) if self.sizes[-1] > 1 else ""
        return given(Term("t", self.problem.targets[run.examples[row], unit], index))

    def mask(self, run: Pass, layer: int, unit: int) -> Term | None:
        mask = run.values.masks[layer - 1]
        return None if mask is None else self._of_neuron("m", "m", layer, unit, mask[0, unit], "")

    def weight(self, network: Parameters, layer: int, source: int, unit: int) -> Term:
        """From `source` in the layer before."""
        start, end = self.number(layer - 1, source), self.number(layer, unit)
        value, places = network.weights[layer - 1][source, unit], self.problem.rounding.get("weights", 0)
        term = Term("w", self._quiet(value), self.link(layer, source, unit), slot=f"w-{start}-{end}", places=places)
        return given(term) if value == self.problem.layers[layer - 1].weights[source, unit] else term

    def bias(self, network: Parameters, layer: int, unit: int) -> Term | None:
        biases, typed = network.biases[layer - 1], self.problem.layers[layer - 1].biases
        if biases is None or typed is None:
            return None
        term = self._of_neuron(self._bias, "b", layer, unit, self._quiet(biases[unit]), "weights")
        return given(term) if biases[unit] == typed[unit] else term

    def change(self, parameter: Term) -> Term:
        """From a `weight` or a `bias` of the tree of changes."""
        return replace(parameter, name=f"Δ{parameter.name}", places=self.problem.rounding.get("changes", 0))

    def parameters(self, network: Parameters, layer: int, unit: int) -> list[Term]:
        """A neuron's weights that are shown, and its bias."""
        bias = self.bias(network, layer, unit)
        return [*(self.weight(network, layer, source, unit) for source in self.shown[layer - 1]), *filter(None, [bias])]

    def over(
        self, layer: int, term: Callable[[int], Expression], values: Callable[[slice], Number]
    ) -> list[Expression]:
        """A term for each unit that is shown, and one for all the rest, whose `values` are added up."""
        shown = self.shown[layer]
        rest = [Term("rest", values(slice(len(shown), None)).sum())] if len(shown) < self.sizes[layer] else []
        return [*map(term, shown), *rest]

    def drawing(self, network: Parameters) -> Drawing:
        titles = ["inputs", *(layer.activation.replace("_", " ") for layer in self.problem.layers)]
        columns, weights, biases = [], {}, {}
        for layer, (title, shown) in enumerate(zip(titles, self.shown, strict=True)):
            name = self._output if layer else "x"
            neurons = [(self.number(layer, unit), Term(name, None, self.index(layer, unit))) for unit in shown]
            columns.append(DrawnLayer(title, neurons, self.sizes[layer] - len(shown)))
            for unit in shown if layer else ():
                end = self.number(layer, unit)
                for source in self.shown[layer - 1]:
                    weights[self.number(layer - 1, source), end] = self.weight(network, layer, source, unit)
                if bias := self.bias(network, layer, unit):
                    biases[end] = bias
        return Drawing(columns, weights, biases)


def given(term: Term) -> Term:
    """A number that was typed is shown whole, if it is short."""
    return replace(term, places=8) if round(float(term.value), 8) == term.value else term
