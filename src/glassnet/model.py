"""A trained model: an encoder, its networks, and what they predict. It needs NumPy alone."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import sigmoid, softmax
from glassnet.core.layers import Parameters
from glassnet.core.perceptron import rounded_nets
from glassnet.data.table import Table
from glassnet.data.targets import ClassTarget, TargetSummary
from glassnet.errors import GlassnetError, Notify, check_choice, check_range, listed
from glassnet.intervals import Intervals
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.preprocessing.matrix import MatrixEncoder
from glassnet.rows import Rows
from glassnet.scaling import Scaling

# The numbers in one block of the widest layer. Memory stays bounded, and a block stays near the cache.
_BLOCK_NUMBERS = 2**18
FEWEST_BLOCK_ROWS = 256


@dataclass(frozen=True, eq=False)
class Model:
    """Classes have softmax or sigmoid outputs, or a perceptron's bare nets. Two classes may share one output."""

    encoder: TableEncoder | MatrixEncoder
    networks: list[Parameters]  # plain stacks with no input scale, whose outputs are averaged
    targets: list[
        TargetSummary
    ]  # several are all numeric, with an output each, or all classes, with `sigmoid_count` each
    output_scaling: Scaling | None = None
    ensemble_weights: Array | None = None  # of the networks in that average, if unequal
    intervals: list[Intervals] = field(default_factory=list)  # one for each target, or none
    is_interrupted: bool = False  # its training was stopped, and this was the best so far

    @property
    def gives_probabilities(self) -> bool:
        return self.networks[0].layers[-1].activation.name in ("softmax", "sigmoid")

    def outputs(self, table: Table, notify: Notify) -> Array:
        """Probabilities, (rows, classes), or values in the target's own units, (rows,). Several targets get a column
        for each output, and a perceptron gives 1 to the class that it picks.

        In float32, BLAS would round a row differently depending on the rows around it, so this works in float64.
        """
        wide = self.in_float64()
        block = block_rows([self.encoder.dense_width, *self.networks[0].sizes[1:]])
        return np.concatenate(
            [wide._block_outputs(rows) for rows in self.encoder.encode(table, np.float64, notify, block)]
        )

    def in_float64(self) -> "Model":
        return replace(
            self, networks=[each.map(lambda array: array.astype(np.float64, copy=False)) for each in self.networks]
        )

    def outputs_from(self, products: Iterable[Array]) -> Array:
        """As `outputs`, from each network's product of the inputs and its first weights. It writes over those."""
        pairs = zip(self.networks, products, strict=True)
        mean = np.average(
            [self._read_nets(forward_logits(each, None, product)) for each, product in pairs], 0, self.ensemble_weights
        )
        values = self.output_scaling.undo(mean) if self.output_scaling else mean
        return values if isinstance(self.targets[0], ClassTarget) or len(self.targets) > 1 else values[:, 0]

    def target_index(self, name: str | None) -> int:
        names = [target.name for target in self.targets]
        if name is None and len(names) > 1:
            raise GlassnetError(f"this model has several targets; give one of {listed(names)} as the target")
        check_choice("target", names[0] if name is None else name, names)
        return 0 if name is None else names.index(name)

    def by_target(self, outputs: Array) -> list[Array]:
        """What `outputs` would be for each target alone."""
        if len(self.targets) == 1:
            return [outputs]
        if not isinstance(self.targets[0], ClassTarget):
            return list(outputs.T)
        parts = np.split(outputs, np.cumsum(self._output_counts)[:-1], axis=1)
        return [
            np.hstack([1 - part, part]) if count == 2 else part / part.sum(axis=1, keepdims=True)
            for part, count in zip((part.clip(1e-300) for part in parts), self.class_counts, strict=True)
        ]

    def choices(self, outputs: Array, threshold: float | None = None) -> list[Array]:
        """For each target, every row's place in the labels: the likeliest, or the second if it reaches `threshold`."""
        if threshold is None:
            return [part.argmax(axis=1) for part in self.by_target(outputs)]
        if not self.gives_probabilities:
            raise GlassnetError("a threshold is on the probabilities of two classes, and this model gives none")
        for target, classes in zip(self.targets, self.class_counts, strict=True):
            if classes > 2:
                raise GlassnetError(f"a threshold decides between two classes, and {target.name!r} has {classes}")
        if not (isinstance(threshold, Real) and 0 <= threshold <= 1):
            raise GlassnetError(f"the threshold must be a probability, from 0 to 1, not {threshold!r}")
        return [(part[:, -1] >= threshold) * (part.shape[1] - 1) for part in self.by_target(outputs)]

    def decide(self, outputs: Array, threshold: float | None = None) -> Array:
        """The chosen labels, or the values as they are. Several targets get a column each."""
        if not self.class_counts:
            return outputs
        labels = [target.labels for target in self.targets if isinstance(target, ClassTarget)]
        columns = [each.take(places) for each, places in zip(labels, self.choices(outputs, threshold), strict=True)]
        is_mixed = len({each.dtype.kind for each in labels}) > 1
        return columns[0] if len(columns) == 1 else np.stack(columns, axis=1, dtype=object if is_mixed else None)

    def bounds(self, outputs: Array, coverage: float) -> list[Array]:
        """For each target, (rows, 2): a range that holds about this share of new rows' true values."""
        if self.class_counts:
            raise GlassnetError("an interval is for a model that predicts numbers; this one gives classes")
        if not self.intervals:
            raise GlassnetError(
                "this model has no intervals; they need a table model with rows enough to hold some out"
            )
        check_range("an interval's coverage, such as 0.9,", coverage, low=0.01, below=1)
        return [each.around(part, coverage) for each, part in zip(self.intervals, self.by_target(outputs), strict=True)]

    @property
    def class_counts(self) -> list[int]:
        return [len(target.labels) for target in self.targets if isinstance(target, ClassTarget)]

    @property
    def _output_counts(self) -> list[int]:
        return [sigmoid_count(classes) for classes in self.class_counts]

    def check(self) -> None:
        """Refuse parts that do not fit together."""
        target, count = self.targets[0], len(self.targets)
        if not isinstance(target, ClassTarget):
            heads = {(count, "identity"), (count, "exp")}
        elif count > 1:
            heads = {(sum(self._output_counts), "sigmoid")}
        else:
            classes = len(target.labels)
            heads = {(classes, "softmax"), *((classes if classes > 2 else 1, name) for name in ("sigmoid", "identity"))}
        for network in self.networks:
            network.check_shapes()
        scalings = filter(None, [self.output_scaling, getattr(self.encoder, "scaling", None)])
        arrays = [array for network in self.networks for array in network.arrays()]
        arrays += [array for each in scalings for array in (each.offset, each.spread)]
        arrays += [array for each in self.intervals for array in (each.predictions, each.sizes, each.quantiles)]
        for array in arrays if self.ensemble_weights is None else [*arrays, self.ensemble_weights]:
            if array.dtype not in (np.float32, np.float64) or not np.isfinite(array).all():
                raise ValueError("its weights and scalings must be finite, in float32 or float64")
        ends = {(each.sizes[0], each.sizes[-1], each.layers[-1].activation.name) for each in self.networks}
        if not any(ends == {(self.encoder.dense_width + self.encoder.sparse_width, *head)} for head in heads):
            raise ValueError("its networks do not fit its encoder and its targets")
        if self.output_scaling and (isinstance(target, ClassTarget) or not self.output_scaling.fits(count)):
            raise ValueError("its output scaling does not fit its targets")
        if len(self.class_counts) not in (0, count) or len(self.intervals) not in (0, count - len(self.class_counts)):
            raise ValueError("its targets are of mixed kinds, or its intervals do not fit them")
        if self.ensemble_weights is not None and not (
            self.ensemble_weights.shape == (len(self.networks),) and (self.ensemble_weights > 0).all()
        ):
            raise ValueError("it must have one ensemble weight, above 0, for each network")

    def _block_outputs(self, rows: Rows) -> Array:
        if self.gives_probabilities or not self.class_counts:
            return self.outputs_from(rows @ each.layers[0].weights for each in self.networks)
        layer = self.networks[0].layers[-1]
        return self._read_nets(
            rounded_nets(rows.dense, layer.weights, np.zeros(1) if layer.biases is None else layer.biases)
        )

    def _read_nets(self, nets: Array) -> Array:
        target, activation = self.targets[0], self.networks[0].layers[-1].activation
        if not isinstance(target, ClassTarget) or len(self.targets) > 1:
            return activation(nets)
        if self.gives_probabilities:
            return class_probabilities(nets, activation.name, len(target.labels))
        return np.asarray(perceptron_classes(nets)[:, None] == np.arange(len(target.labels)), float)


def sigmoid_count(classes: int) -> int:
    """Beside other targets, each class has a sigmoid, but two share one."""
    return 1 if classes == 2 else classes


def wanted_outputs(positions: Array, classes: int, outputs: int) -> Array:
    """One-hot rows, less the first class's column where two share one output."""
    return np.asarray(positions[:, None] == np.arange(classes - outputs, classes))


def block_rows(widths: list[int]) -> int:
    """How many rows to predict at once."""
    return max(FEWEST_BLOCK_ROWS, _BLOCK_NUMBERS // max(widths))


def forward_logits(network: Parameters, rows: Any, first_product: Array | None = None) -> Array:
    """`core.propagation.forward` without its record or its last activation. `rows` may be sparse."""
    signal = rows
    for layer in network.layers:
        net: Array = signal @ layer.weights if signal is not rows or first_product is None else first_product
        if layer.biases is not None:
            net += layer.biases
        if layer is network.layers[-1]:
            break
        if layer.activation.name == "relu":  # in place, and against a row, which NumPy does twice as fast as a lone 0
            signal = np.maximum(net, np.zeros(net.shape[1], net.dtype), out=net)
        else:
            signal = layer.activation(net)
    return net


def class_probabilities(nets: Array, output: str, classes: int) -> Array:
    """A column for each class, from softmax or sigmoid outputs. A sigmoid for each class is scaled to sum to 1."""
    if nets.shape[1] < classes:
        return sigmoid(np.hstack([-nets, nets]))
    return softmax(nets if output == "softmax" else -np.logaddexp(0, -nets))


def perceptron_classes(nets: Array) -> Array:
    """step(net) for one neuron, and otherwise the neuron with the largest net."""
    return np.asarray(nets[:, 0] >= 0 if nets.shape[1] == 1 else nets.argmax(axis=1), np.intp)
