"""The names of a network's values. Neurons are numbered from 1, inputs first, so that w46 leads from 4 to 6.

A layer is counted from 0, for the inputs, and a unit from 0 within its layer.
"""

import math
from dataclasses import replace
from itertools import accumulate

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.core.perceptron import Number
from glassnet.lessons.document import Drawing, DrawnLayer
from glassnet.lessons.notation import Term
from glassnet.lessons.problem import Problem
from glassnet.lessons.trace import NOISE, Pass

NEURONS_SHOWN = 4  # of a layer that is cut
EXAMPLES_SHOWN = 4  # of a batch or a pass that is cut
_SATURATING = ("sigmoid", "tanh", "softmax")
_NOT_WORTH_CUTTING = 2  # nothing is cut to save so few

# The letters for each kind of value, by its prefix in the drawing: net, output, delta, bias and mask.
_NETWORK_LETTERS = {"z": "z", "o": "o", "d": "δ", "b": "θ", "m": "m"}
_PERCEPTRON_LETTERS = {"z": "n", "o": "a", "d": "e", "b": "b", "m": "m"}


def first_few(count: int, most: int, requested: int | None = None) -> range:
    """Return the positions to show out of `count`: as many as the user requested, or else about `most`."""
    if requested:
        return range(min(count, requested))
    if count <= most + _NOT_WORTH_CUTTING:
        return range(count)
    return range(most)


def unrounded(term: Term) -> Term:
    """Mark a number that the user typed, so that it is shown in full if it has at most eight places."""
    if round(float(term.value), 8) == term.value:
        return replace(term, places=8)
    return term


class Symbols:
    """Makes the `Term` for any value in a problem's network, and knows which neurons are shown."""

    def __init__(self, problem: Problem, neurons: int | None = None) -> None:
        self.problem = problem
        self.sizes = problem.sizes
        self.output_layer = len(problem.layers)
        self.shown = [first_few(size, NEURONS_SHOWN, neurons) for size in self.sizes]
        self._first_numbers = list(accumulate(self.sizes, initial=1))
        self._separator = "," if sum(self.sizes) > 9 else ""
        self._letters = _PERCEPTRON_LETTERS if problem.is_perceptron else _NETWORK_LETTERS
        self._is_single_neuron = problem.is_perceptron and self.sizes[-1] == 1

    def is_cut(self, layer: int) -> bool:
        """Return whether some of a layer's neurons are not shown."""
        return len(self.shown[layer]) < self.sizes[layer]

    def layer_titles(self) -> list[str]:
        """Return the activation of each layer after the inputs, in words."""
        return [layer.activation.replace("_", " ") for layer in self.problem.layers]

    def number(self, layer: int, unit: int) -> int:
        """Return a neuron's number in the whole network."""
        return self._first_numbers[layer] + unit

    def index(self, layer: int, unit: int) -> str:
        """Return a neuron's subscript. A single perceptron needs none."""
        if self._is_single_neuron and layer:
            return ""
        return str(self.number(layer, unit))

    def weight_index(self, layer: int, source: int, unit: int) -> str:
        """Return the subscript of the weight from `source`, in the layer before, to `unit`."""
        start = self.number(layer - 1, source)
        if self._is_single_neuron:
            return str(start)
        return f"{start}{self._separator}{self.number(layer, unit)}"

    def net(self, run: Pass, row: int, layer: int, unit: int) -> Term:
        value = run.values.nets[layer - 1][row, unit]
        return self._neuron_term("z", layer, unit, value, "nets")

    def input(self, run: Pass, row: int, unit: int) -> Term:
        term = Term("x", run.values.inputs[row, unit], self.index(0, unit), slot=f"o-{self.number(0, unit)}")
        return term if self.problem.model_info.input_scaling else unrounded(term)

    def output(self, run: Pass, row: int, layer: int, unit: int) -> Term:
        """Return a neuron's output, or in layer 0 an input."""
        if layer == 0:
            return self.input(run, row, unit)
        value = run.outputs[layer - 1][row, unit]
        term = self._neuron_term("o", layer, unit, value, "outputs")
        distance_from_one = 1 - abs(value)
        if self.problem.layers[layer - 1].activation in _SATURATING and 0 < distance_from_one < 5e-5:
            # Without more places, 1 − o would read as 0.
            places = 2 - math.floor(math.log10(distance_from_one))
            return replace(term, places=min(15, places))
        return term

    def delta(self, layer: int, unit: int, value: Number) -> Term:
        return self._neuron_term("d", layer, unit, self._without_noise(value), "deltas")

    def target(self, run: Pass, row: int, unit: int) -> Term:
        assert self.problem.targets is not None
        index = self.index(self.output_layer, unit) if self.sizes[-1] > 1 else ""
        return unrounded(Term("t", self.problem.targets[run.examples[row], unit], index))

    def mask(self, run: Pass, layer: int, unit: int) -> Term | None:
        """Return a neuron's dropout mask, or None if its layer has none."""
        mask = run.values.masks[layer - 1]
        if mask is None:
            return None
        return self._neuron_term("m", layer, unit, mask[0, unit])

    def weight(self, network: Parameters, layer: int, source: int, unit: int) -> Term:
        """Return the weight from `source`, in the layer before, to `unit`."""
        value = network.weights[layer - 1][source, unit]
        term = Term(
            "w",
            self._without_noise(value),
            self.weight_index(layer, source, unit),
            slot=f"w-{self.number(layer - 1, source)}-{self.number(layer, unit)}",
            places=self.problem.rounding.get("weights", 0),
        )
        initial = self.problem.layers[layer - 1].weights[source, unit]
        return unrounded(term) if value == initial else term

    def bias(self, network: Parameters, layer: int, unit: int) -> Term | None:
        """Return a neuron's bias, or None if its layer has none."""
        biases = network.biases[layer - 1]
        initial = self.problem.layers[layer - 1].biases
        if biases is None or initial is None:
            return None
        term = self._neuron_term("b", layer, unit, self._without_noise(biases[unit]), "weights")
        return unrounded(term) if biases[unit] == initial[unit] else term

    def parameters(self, network: Parameters, layer: int, unit: int) -> list[Term]:
        """Return a neuron's weights that are shown, and then its bias."""
        terms = [self.weight(network, layer, source, unit) for source in self.shown[layer - 1]]
        bias = self.bias(network, layer, unit)
        if bias is not None:
            terms.append(bias)
        return terms

    def changes(self, changes: Parameters, layer: int, unit: int) -> list[Term]:
        """Return the change in each of a neuron's `parameters`: Δw, and then Δθ."""
        places = self.problem.rounding.get("changes", 0)
        return [replace(term, name=f"Δ{term.name}", places=places) for term in self.parameters(changes, layer, unit)]

    def rest(self, layer: int, values: Array) -> list[Term]:
        """Return one term for the sum of the `values` of the units that are not shown, or none if all are."""
        if not self.is_cut(layer):
            return []
        return [Term("rest", values[len(self.shown[layer]) :].sum())]

    def drawing(self, network: Parameters) -> Drawing:
        """Return the neurons, weights and biases to draw."""
        columns = []
        for layer, title in enumerate(["inputs", *self.layer_titles()]):
            name = self._letters["o"] if layer else "x"
            shown = self.shown[layer]
            neurons = [(self.number(layer, unit), Term(name, None, self.index(layer, unit))) for unit in shown]
            columns.append(DrawnLayer(title, neurons, self.sizes[layer] - len(shown)))

        weights = {}
        biases = {}
        for layer in range(1, self.output_layer + 1):
            for unit in self.shown[layer]:
                end = self.number(layer, unit)
                for source in self.shown[layer - 1]:
                    start = self.number(layer - 1, source)
                    weights[start, end] = self.weight(network, layer, source, unit)
                bias = self.bias(network, layer, unit)
                if bias is not None:
                    biases[end] = bias
        return Drawing(columns, weights, biases)

    def _neuron_term(self, prefix: str, layer: int, unit: int, value: Number, rounded_as: str = "") -> Term:
        """Return one of a neuron's values. `rounded_as` is its key in the problem's `rounding`."""
        return Term(
            self._letters[prefix],
            value,
            self.index(layer, unit),
            slot=f"{prefix}-{self.number(layer, unit)}",
            places=self.problem.rounding.get(rounded_as, 0),
        )

    def _without_noise(self, value: Number) -> Number:
        """Return 0 for floating point's noise. Behind a saturating output, so small a value may be real."""
        if abs(value) >= NOISE or self.problem.layers[-1].activation in _SATURATING:
            return value
        return 0
