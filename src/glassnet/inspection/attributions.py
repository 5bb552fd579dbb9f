"""Feature attributions for single predictions, by integrated gradients (Sundararajan, Taly and Yan, 2017).

The gradient is averaged along the straight path to a row from a neutral one, whose inputs are at their training means.
An input's contribution is that mean gradient times its change, so the contributions add up to the change in the output.
Each step's gradient comes from secants, which keeps that sum exact, so that a few steps are enough.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from glassnet.core import Array
from glassnet.data.table import Table
from glassnet.data.targets import ClassTarget, NumericTarget, TargetSummary
from glassnet.errors import GlassnetError, ignore, listed
from glassnet.extrapolation import changes
from glassnet.inspection.reasons import Reasons
from glassnet.inspection.secants import backward_along, forward_along
from glassnet.model import Model, sigmoid_count
from glassnet.rows import Rows
from glassnet.threads import map_in_threads, thread_count

_STEPS_FOR_NUMBERS = 4
_STEPS_FOR_CLASSES = 8  # since a sure classifier's probability turns sharply
_MOST_BLOCK_ROWS = 256
_BLOCK_NUMBERS = 2**18  # rows times neurons
_BLOCKS_AT_ONCE = 32
_KEPT_BYTES = 30_000_000


def find_reasons(
    model: Model, table: Table, outputs: Array, target: int, label: object = None, n_jobs: int | None = None
) -> Reasons:
    """Return the attributions for one target. `outputs` are the model's for this table."""
    summary = model.targets[target]
    position = explained_class(summary, label)
    if isinstance(summary, ClassTarget) and position is None:
        classes = model.choices(outputs)[target]
    else:
        classes = np.full(table.n_rows, position or 0)
    contributions, neutral, output = model.by_group(table, lambda each: _explain(each, table, target, classes, n_jobs))

    if isinstance(summary, ClassTarget) and position is not None:
        label = summary.labels.tolist()[position]
    schema = model.encoder.schema
    pairs = zip(schema.used, schema.match(table, ignore), strict=True)
    cells = {name: replace(column, values=column.values.copy()) for name, column in pairs}  # which the user may change
    return Reasons(model.encoder.names, contributions, neutral, output, label, cells)


def explained_class(target: TargetSummary, label: object) -> int | None:
    """Return the position of the class to explain in every row: the label's or, of two, the threshold's."""
    if not isinstance(target, ClassTarget):
        if label is not None:
            raise GlassnetError(f"reasons for {listed([label])} need classes, and {target.name!r} is numeric")
        return None
    if label is not None:
        return target.position_of(label)
    if len(target.labels) != 2:
        return None
    return target.threshold.positive if target.threshold else 1


def _explain(model: Model, table: Table, target: int, classes: Array, n_jobs: int | None) -> list[Array]:
    method = IntegratedGradients(model, target)
    all_values = model.extrapolated_values(table)
    n_neurons = sum(sum(network.sizes[1:]) for network in model.networks)
    step = min(_MOST_BLOCK_ROWS, 1 + _BLOCK_NUMBERS // n_neurons)
    # Once it has freed this much, glibc keeps a block's memory for the next. Page faults are slow.
    np.empty(_KEPT_BYTES, np.uint8)

    def explain(numbered: tuple[int, Rows]) -> tuple[Array, Array, Array]:
        number, rows = numbered
        block = slice(number * step, (number + 1) * step)
        return method.explain(rows, classes[block], [values[block] for values in all_values])

    blocks = enumerate(model.encoder.encode(table, np.float64, ignore, step))
    results = []
    while some_blocks := list(islice(blocks, _BLOCKS_AT_ONCE)):
        results += map_in_threads(explain, some_blocks, thread_count(n_jobs))
    return [np.concatenate(parts) for parts in zip(*results, strict=True)]


class IntegratedGradients:
    """The first layer is linear along the path, so its product is worked out once, and scaled.

    The networks' first layers stand side by side, as one. `classes` is always the class to explain in each row, which a
    numeric target ignores.
    """

    def __init__(self, model: Model, target: int) -> None:
        self._model = model
        self._target = target
        self._source_of_input = model.encoder.source_of_input.clip(0)
        weights = np.ones(len(model.networks)) if model.ensemble_weights is None else model.ensemble_weights
        self._ensemble_weights = weights / weights.sum()

        firsts = [network.layers[0] for network in model.networks]
        self._weights = np.hstack([layer.weights for layer in firsts], dtype=float)
        self._splits = np.cumsum([network.sizes[1] for network in model.networks])[:-1]

        # (sources, neurons): what each source of the neutral row adds to the first product
        self._offsets = np.zeros((len(model.encoder.names) + len(model.encoder.crosses), self._weights.shape[1]))
        width = model.encoder.dense_width
        means = model.encoder.sparse_means
        sources, starts, counts = np.unique(self._source_of_input[width:], return_index=True, return_counts=True)
        for source, start, stop in zip(sources, starts, starts + counts, strict=True):
            self._offsets[source] = means[start:stop] @ self._weights[width + start : width + stop]
        self._neutral_product = self._offsets.sum(axis=0)

        self._neutral_logits = np.split(self._neutral_product.copy(), self._splits)
        for logits, layer in zip(self._neutral_logits, firsts, strict=True):
            if layer.biases is not None:
                logits += layer.biases

    @np.errstate(over="ignore")
    def explain(self, rows: Rows, classes: Array, extrapolated: Sequence[Array] = ()) -> tuple[Array, Array, Array]:
        """Return the contributions, the neutral row's output, and each row's own.

        `extrapolated` is what `Model.extrapolated_values` gives for these rows.
        """
        steps = _STEPS_FOR_CLASSES if self._model.class_counts else _STEPS_FOR_NUMBERS
        outputs, gradients = self.along_path(self.products(rows), classes, steps)
        contributions = self.contributions(rows, gradients)
        neutral = outputs[0]
        output = outputs[-1]

        target = self._model.targets[self._target]
        if not isinstance(target, NumericTarget):
            return contributions, neutral, output
        if lines := self._model.extrapolation:
            predictions = np.tile(output[:, None], len(self._model.targets))
            for place, values in enumerate(extrapolated):
                added = changes(lines.terms(place, values), predictions)[:, self._target]
                contributions[:, lines.columns[place]] += added
                output = output + added
        # Where the target's bounds cut a prediction short, its contributions all shrink alike.
        bounded_neutral = neutral.clip(target.least_prediction, target.upper)
        bounded_output = output.clip(target.least_prediction, target.upper)
        totals = output - neutral
        shares = np.divide(bounded_output - bounded_neutral, totals, out=np.ones(len(rows)), where=totals != 0)
        return contributions * shares[:, None], bounded_neutral, bounded_output

    def products(self, rows: Rows) -> Array:
        """Return the first product, less the neutral row's."""
        return np.asarray(rows @ self._weights - self._neutral_product)

    def contributions(self, rows: Rows, gradients: Array) -> Array:
        """Return (rows, columns): each input's gradient times its change from the neutral row, summed by column."""
        contributions: Array = -(gradients @ self._offsets.T)
        width = rows.dense.shape[1]
        terms = rows.dense * (gradients @ self._weights[:width].T)
        sources, starts = np.unique(self._source_of_input[:width], return_index=True)
        contributions[:, sources] += np.add.reduceat(terms, starts, axis=1)

        sparse = rows.sparse
        if sparse:
            lengths = np.diff(sparse.starts)
            for position in range(lengths.max(initial=0)):  # every row's first entry, then every row's second
                having = np.flatnonzero(lengths > position)
                inputs = width + sparse.columns[sparse.starts[having] + position]  # which are 1
                own_gradients = gradients if len(having) == len(rows) else gradients[having]
                terms = np.einsum("ij,ij->i", own_gradients, self._weights[inputs])
                contributions[having, self._source_of_input[inputs]] += terms
        return self._model.encoder.by_column(contributions)

    def along_path(self, products: Array, classes: Array, steps: int) -> tuple[Array, Array]:
        """Return the number to explain as (points, rows), and its mean gradient with the product."""
        networks = self._model.networks
        fractions = np.linspace(0, 1, steps + 1)[:, None, None]
        all_passes = []
        parts = np.split(products, self._splits, axis=1)
        for network, product, neutral in zip(networks, parts, self._neutral_logits, strict=True):
            logits = fractions * np.ascontiguousarray(product)
            logits += neutral
            all_passes.append(forward_along(network.layers, logits))
        means = np.average([passes[-1][1] for passes in all_passes], 0, self._ensemble_weights)
        values, slopes = self._class_output(means, classes) if self._model.class_counts else self._numeric_output(means)

        gradients = []
        for network, weight, passes in zip(networks, self._ensemble_weights, all_passes, strict=True):
            gradients.append(backward_along(network.layers, passes, weight / steps * slopes).sum(axis=0))
        return values, np.hstack(gradients)

    def _numeric_output(self, outputs: Array) -> tuple[Array, Array]:
        """Return the predicted value at each point, and its slope with each of the ensemble's outputs at each step."""
        scaling = self._model.output_scaling
        slopes = np.zeros_like(outputs[1:])
        slopes[..., self._target] = scaling.spread[self._target] if scaling else 1
        values = scaling.undo(outputs) if scaling else outputs
        return values[..., self._target], slopes

    def _class_output(self, outputs: Array, classes: Array) -> tuple[Array, Array]:
        """Return the same for the class's probability, or a perceptron's logit."""
        model = self._model
        own = slice(None)
        if len(model.targets) > 1:
            widths = [sigmoid_count(n_classes) for n_classes in model.class_counts]
            start = sum(widths[: self._target])
            own = slice(start, start + widths[self._target])
        own_outputs = outputs[..., own]
        slopes = np.zeros_like(outputs[1:])

        if own_outputs.shape[2] == 1:  # which stands for the second class
            signs = 2.0 * classes - 1
            slopes[..., own] = signs[:, None]
            values = signs * own_outputs[..., 0]
            if model.gives_probabilities:
                values += 1 - classes
            return values, slopes

        is_explained = classes[:, None] == np.arange(own_outputs.shape[2])
        if not model.gives_probabilities:
            return own_outputs[:, is_explained], slopes + is_explained
        totals = own_outputs.sum(axis=2).clip(1e-300)
        probabilities = own_outputs[:, is_explained] / totals
        # An output is its probability times the total, and the product rule is exact with each step's means.
        slopes[..., own] = (is_explained - _step_means(probabilities)) / _step_means(totals)
        return probabilities, slopes


def _step_means(values: Array) -> Array:
    """Return the mean of each step's two ends, as (steps, rows, 1)."""
    return np.asarray((values[1:] + values[:-1])[..., None] / 2)
