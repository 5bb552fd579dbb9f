"""Feature attributions for single predictions, by integrated gradients (Sundararajan, Taly and Yan, 2017).

The gradient is averaged along the straight path to a row from a neutral one, whose inputs are at their training means.
An input's contribution is that mean gradient times its change, so the contributions add up to the change in the output.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Layer, Parameters
from glassnet.core.propagation import backward, forward
from glassnet.data.table import Table
from glassnet.data.targets import NumericTarget
from glassnet.errors import check_count, counted, ignore
from glassnet.extrapolation import changes
from glassnet.model import Model, sigmoid_count
from glassnet.rows import Rows

_STEPS = (16, 64, 256, 1024)  # a row gets more until its sum is near enough
_TOLERANCE = 0.01  # of the contributions' total size
_BLOCK_ROWS = 256
_BLOCK_NUMBERS = 2**17
_MOST_PRINTED = 5  # rows


@dataclass(frozen=True, eq=False, repr=False)
class Reasons:
    """Feature attributions: how far each column pushed each predicted value, or the predicted class's probability.

    As with SHAP values, a row's contributions add up to its output less a base value.

    Attributes
    ----------
    columns : list of str
    contributions : ndarray of shape (n_rows, n_columns)
    neutral : ndarray of shape (n_rows,)
        The base value: the output for a row whose inputs are all at their training means.
    output : ndarray of shape (n_rows,)

    Examples
    --------
    >>> import glassnet, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> reasons = glassnet.TabularRegressor(effort="fast").fit(X, 3 * X[:, 0] - X[:, 1]).reasons(X[:5])
    >>> np.allclose(reasons.neutral + reasons.contributions.sum(axis=1), reasons.output)
    True
    """

    columns: list[str]
    contributions: Array
    neutral: Array
    output: Array

    def ranked(self, count: int) -> tuple[Array, Array]:
        """Return the indices and the contributions of the columns that pushed most, either way, as (rows, count).

        Examples
        --------
        >>> import glassnet, numpy as np
        >>> X = np.random.default_rng(0).normal(size=(200, 2))
        >>> model = glassnet.TabularRegressor(effort="fast", random_state=0).fit(X, 3 * X[:, 0] - X[:, 1])
        >>> indices, contributions = model.reasons([[1, 1], [0, 1]]).ranked(1)
        >>> indices.tolist()
        [[0], [1]]
        """
        check_count("the number of reasons", count)
        indices = np.argsort(-np.abs(self.contributions), axis=1, kind="stable")[:, :count]
        return indices, np.take_along_axis(self.contributions, indices, axis=1)

    def top(self, count: int = 3) -> list[dict[str, float]]:
        """Return, for each row, the columns that pushed most and their contributions, largest first.

        Examples
        --------
        >>> import glassnet, numpy as np
        >>> X = np.random.default_rng(0).normal(size=(200, 2))
        >>> model = glassnet.TabularRegressor(effort="fast", random_state=0).fit(X, 3 * X[:, 0] - X[:, 1])
        >>> [row] = model.reasons([[1, 1]]).top(2)
        >>> {name: round(contribution) for name, contribution in row.items()}
        {'x0': 3, 'x1': -1}
        """
        all_indices, all_contributions = self.ranked(count)
        rows = []
        for indices, contributions in zip(all_indices.tolist(), all_contributions.tolist(), strict=True):
            pairs = zip(indices, contributions, strict=True)
            rows.append({self.columns[index]: contribution for index, contribution in pairs if contribution})
        return rows

    def __repr__(self) -> str:
        lines = [f"Reasons for {counted(len(self.output), 'row')}:"]
        for row in self.top()[:_MOST_PRINTED]:
            lines.append(", ".join(f"{name} {contribution:+.3g}" for name, contribution in row.items()))
        if len(self.output) > _MOST_PRINTED:
            lines.append("…")
        return "\n".join(lines)


def find_reasons(model: Model, table: Table, outputs: Array, target: int, threshold: float | None = None) -> Reasons:
    """Return the attributions for one target. `outputs` are the model's for this table."""
    classes = model.choices(outputs, threshold)[target] if model.class_counts else np.zeros(table.n_rows, np.intp)
    contributions, neutral, output = model.by_group(table, lambda each: _explain(each, table, target, classes))
    return Reasons(model.encoder.names, contributions, neutral, output)


def _explain(model: Model, table: Table, target: int, classes: Array) -> list[Array]:
    method = IntegratedGradients(model.in_float64(), target)
    all_values = model.extrapolated_values(table)
    blocks = []
    for number, rows in enumerate(model.encoder.encode(table, np.float64, ignore, _BLOCK_ROWS)):
        block = slice(number * _BLOCK_ROWS, (number + 1) * _BLOCK_ROWS)
        blocks.append(method.explain(rows, classes[block], [values[block] for values in all_values]))
    return [np.concatenate(parts) for parts in zip(*blocks, strict=True)]


class IntegratedGradients:
    """The first layer is linear along the path, so its product is worked out once, and scaled.

    `classes` is always the class to explain in each row, which a numeric target ignores.
    """

    def __init__(self, model: Model, target: int) -> None:
        self._model = model
        self._target = target
        self._source_of_input = model.encoder.source_of_input.clip(0)
        weights = np.ones(len(model.networks)) if model.ensemble_weights is None else model.ensemble_weights
        self._ensemble_weights = weights / weights.sum()

        self._offsets = []  # (sources, neurons): what each source of the neutral row adds to a network's first product
        self._networks = []  # each takes its first product, less the neutral row's, as its input
        dense_width = model.encoder.dense_width
        n_sources = len(model.encoder.names) + len(model.encoder.crosses)
        for network in model.networks:
            first, *others = network.layers
            offsets = np.zeros((n_sources, first.weights.shape[1]))
            mean_terms = model.encoder.sparse_means[:, None] * first.weights[dense_width:]
            np.add.at(offsets, self._source_of_input[dense_width:], mean_terms)
            biases = offsets.sum(axis=0)
            if first.biases is not None:
                biases += first.biases
            self._offsets.append(offsets)
            self._networks.append(Parameters([Layer(np.eye(len(biases)), biases, first.activation), *others]))

    @np.errstate(over="ignore")  # near the largest float, the contributions' total size may be infinite
    def explain(self, rows: Rows, classes: Array, extrapolated: Sequence[Array] = ()) -> tuple[Array, Array, Array]:
        """Return the contributions, the neutral row's output, and each row's own.

        `extrapolated` is what `Model.extrapolated_values` gives for these rows.
        """
        products = self.products(rows)
        neutral, _ = self._output_and_gradients([np.zeros_like(each) for each in products], classes)
        output, _ = self._output_and_gradients(products, classes)

        gradients = [np.empty_like(each) for each in products]
        inexact = np.arange(len(rows))
        for steps in _STEPS:
            refined = self.mean_gradients([each[inexact] for each in products], classes[inexact], steps)
            for gradient, better in zip(gradients, refined, strict=True):
                gradient[inexact] = better
            contributions = self.contributions(rows, gradients)
            sizes = np.abs(contributions).sum(axis=1)
            remainders = output - neutral - contributions.sum(axis=1)
            inexact = np.flatnonzero(np.abs(remainders) > _TOLERANCE * sizes + 1e-12 * np.abs(output))
            if not len(inexact):
                break

        # What a finite number of steps leaves over is shared out by size.
        corrections = remainders / np.where(sizes > 0, sizes, 1)
        contributions += np.abs(contributions) * corrections[:, None]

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

    def products(self, rows: Rows) -> list[Array]:
        """Return each network's first product, less the neutral row's."""
        pairs = zip(self._model.networks, self._offsets, strict=True)
        return [rows @ network.layers[0].weights - offsets.sum(axis=0) for network, offsets in pairs]

    def mean_gradients(self, products: list[Array], classes: Array, steps: int) -> list[Array]:
        """Return ∂output/∂product for each network, averaged over the midpoints of so many steps."""
        means = [np.zeros_like(each) for each in products]
        midpoints = (np.arange(steps) + 0.5) / steps
        steps_at_once = max(1, _BLOCK_NUMBERS // max(each.size for each in products))
        for fractions in np.array_split(midpoints, math.ceil(steps / steps_at_once)):
            points = [(fractions[:, None, None] * each).reshape(-1, each.shape[1]) for each in products]
            _, gradients = self._output_and_gradients(points, np.tile(classes, len(fractions)))
            for mean, gradient in zip(means, gradients, strict=True):
                mean += gradient.reshape(len(fractions), *mean.shape).sum(axis=0) / steps
        return means

    def contributions(self, rows: Rows, gradients: list[Array]) -> Array:
        """Return (rows, columns): each input's gradient times its change from the neutral row, summed by column."""
        neutral_terms = [gradient @ offsets.T for gradient, offsets in zip(gradients, self._offsets, strict=True)]
        contributions: Array = -np.sum(neutral_terms, axis=0)

        first_weights = [network.layers[0].weights for network in self._model.networks]
        pairs = list(zip(gradients, first_weights, strict=True))
        width = rows.dense.shape[1]
        dense_gradients = sum(gradient @ weights[:width].T for gradient, weights in pairs)
        np.add.at(contributions.T, self._source_of_input[:width], (rows.dense * dense_gradients).T)

        sparse = rows.sparse
        if sparse:
            entry_rows = np.repeat(np.arange(len(rows)), np.diff(sparse.starts))
            inputs = width + sparse.columns
            entry_gradients = sum((gradient[entry_rows] * weights[inputs]).sum(axis=1) for gradient, weights in pairs)
            np.add.at(contributions, (entry_rows, self._source_of_input[inputs]), sparse.values * entry_gradients)
        return self._model.encoder.by_column(contributions)

    def _output_and_gradients(self, products: list[Array], classes: Array) -> tuple[Array, list[Array]]:
        """Return the number to explain in each row, and its gradient with each network's product."""
        passes = [forward(network, product) for network, product in zip(self._networks, products, strict=True)]
        weighted = [weight * each.outputs[-1] for weight, each in zip(self._ensemble_weights, passes, strict=True)]
        mean_outputs = np.sum(weighted, axis=0)
        if self._model.class_counts:
            output, slopes = self._class_output(mean_outputs, classes)
        else:
            output, slopes = self._numeric_output(mean_outputs)

        gradients = []
        for network, weight, values in zip(self._networks, self._ensemble_weights, passes, strict=True):
            delta = network.layers[-1].activation.delta(values.nets[-1], values.outputs[-1], weight * slopes)
            gradients.append(backward(network, values, delta)[0])
        return output, gradients

    def _numeric_output(self, outputs: Array) -> tuple[Array, Array]:
        """Return the predicted value, and its slope with each of the ensemble's outputs."""
        scaling = self._model.output_scaling
        slopes = np.zeros_like(outputs)
        slopes[:, self._target] = scaling.spread[self._target] if scaling else 1
        values = scaling.undo(outputs) if scaling else outputs
        return values[:, self._target], slopes

    def _class_output(self, outputs: Array, classes: Array) -> tuple[Array, Array]:
        """Return the class's probability, or a perceptron's logit, and its slope with each of the outputs."""
        model = self._model
        own = slice(None)
        if len(model.targets) > 1:
            widths = [sigmoid_count(n_classes) for n_classes in model.class_counts]
            start = sum(widths[: self._target])
            own = slice(start, start + widths[self._target])
        own_outputs = outputs[:, own]
        slopes = np.zeros_like(outputs)

        if own_outputs.shape[1] == 1:  # which stands for the second class
            signs = 2.0 * classes - 1
            slopes[:, own] = signs[:, None]
            values = signs * own_outputs[:, 0]
            if model.gives_probabilities:
                values += 1 - classes
            return values, slopes

        is_explained = classes[:, None] == np.arange(own_outputs.shape[1])
        if not model.gives_probabilities:
            return own_outputs[is_explained], is_explained.astype(float)
        totals = own_outputs.sum(axis=1, keepdims=True).clip(1e-300)
        probabilities = own_outputs[is_explained] / totals[:, 0]
        slopes[:, own] = (is_explained - probabilities[:, None]) / totals
        return probabilities, slopes
