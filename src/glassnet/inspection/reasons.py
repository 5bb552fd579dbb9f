"""What pushed each prediction, by integrated gradients (Sundararajan, Taly and Yan, 2017).

The gradient is averaged along the straight path to a row from a neutral one, whose inputs are at their training means.
An input's contribution is that mean gradient times its change, so the contributions add up to the change in the output.
"""

from dataclasses import dataclass

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Layer, Parameters
from glassnet.core.propagation import backward, forward
from glassnet.data.table import Table
from glassnet.errors import check_count, ignore
from glassnet.model import Model, sigmoid_count
from glassnet.rows import Rows

STEPS = 16, 64, 256, 1024  # a row gets more until the sum is near enough
TOLERANCE = 0.01  # of the contributions' total size
_BLOCK_ROWS, _BLOCK_NUMBERS = 256, 2**17


@dataclass(frozen=True, eq=False, repr=False)
class Reasons:
    """Of the predicted value, or of the predicted class's probability: `neutral` + a row's contributions = `output`."""

    columns: list[str]
    contributions: Array  # (rows, columns)
    neutral: Array  # (rows,)
    output: Array  # (rows,)

    def ranked(self, count: int) -> tuple[Array, Array]:
        """(rows, count): the places and the contributions of the columns that pushed most, either way."""
        check_count("the number of reasons", count)
        places = np.argsort(-np.abs(self.contributions), axis=1, kind="stable")[:, :count]
        return places, np.take_along_axis(self.contributions, places, axis=1)

    def top(self, count: int = 3) -> list[dict[str, float]]:
        """For each row, those columns and their contributions, largest first."""
        rows = zip(*(each.tolist() for each in self.ranked(count)), strict=True)
        return [{self.columns[place]: push for place, push in zip(*row, strict=True) if push} for row in rows]

    def __repr__(self) -> str:
        lines = (", ".join(f"{name} {push:+.3g}" for name, push in row.items()) for row in self.top()[:5])
        return "\n".join([f"Reasons for {len(self.output):,} rows:", *lines, *["…"] * (len(self.output) > 5)])


def find_reasons(model: Model, table: Table, outputs: Array, target: int, threshold: float | None = None) -> Reasons:
    """`outputs` are the model's for this table."""
    chosen = model.choices(outputs, threshold)[target] if model.class_counts else np.zeros(table.n_rows, np.intp)
    path, parts = Integrator(model.in_float64(), target), []
    for at, rows in enumerate(model.encoder.encode(table, np.float64, ignore, _BLOCK_ROWS)):
        parts.append(path.explain(rows, chosen[at * _BLOCK_ROWS :][:_BLOCK_ROWS]))
    return Reasons(model.encoder.names, *(np.concatenate(each) for each in zip(*parts, strict=True)))


class Integrator:
    """The first layer is linear along the path, so its product is worked out once, and scaled."""

    def __init__(self, model: Model, target: int) -> None:
        self._model, self._target = model, target
        self._owners, self._columns = model.encoder.column_of_input.clip(0), len(model.encoder.names)
        shares = np.ones(len(model.networks)) if model.ensemble_weights is None else model.ensemble_weights
        self._shares, self._stacks = shares / shares.sum(), []
        self._offsets = []  # (columns, neurons): what each column's mean inputs add to a network's first product
        width = model.encoder.dense_width
        for first, *others in (network.layers for network in model.networks):
            self._offsets.append(offsets := np.zeros((self._columns, first.weights.shape[1])))
            np.add.at(offsets, self._owners[width:], model.encoder.sparse_means[:, None] * first.weights[width:])
            biases = offsets.sum(axis=0) + (0 if first.biases is None else first.biases)
            self._stacks.append(Parameters([Layer(np.eye(len(biases)), biases, first.activation), *others]))

    def products(self, rows: Rows) -> list[Array]:
        """Each network's first product, less the neutral row's."""
        pairs = zip(self._model.networks, self._offsets, strict=True)
        return [rows @ network.layers[0].weights - offsets.sum(axis=0) for network, offsets in pairs]

    def explain(self, rows: Rows, chosen: Array) -> tuple[Array, Array, Array]:
        """The contributions, and the output at each end."""
        products = self.products(rows)
        neutral, output = (self._slopes([share * each for each in products], chosen)[0] for share in (0, 1))
        slopes, rough = [np.empty_like(each) for each in products], np.arange(len(rows))
        for steps in STEPS:
            for whole, part in zip(
                slopes, self.mean_slopes([each[rough] for each in products], chosen[rough], steps), strict=True
            ):
                whole[rough] = part
            pushes = self.by_column(rows, slopes)
            sizes, remainders = np.abs(pushes).sum(axis=1), output - neutral - pushes.sum(axis=1)
            if not len(rough := np.flatnonzero(np.abs(remainders) > TOLERANCE * sizes + 1e-12 * np.abs(output))):
                break
        # What a finite number of steps leaves over is shared out by size.
        return pushes + np.abs(pushes) * (remainders / np.where(sizes > 0, sizes, 1))[:, None], neutral, output

    def mean_slopes(self, products: list[Array], chosen: Array, steps: int) -> list[Array]:
        """∂output/∂product for each network, averaged over the middles of so many steps."""
        totals, middles = [np.zeros_like(each) for each in products], (np.arange(steps) + 0.5) / steps
        at_once = max(1, _BLOCK_NUMBERS // max(each.size for each in products))
        for shares in np.array_split(middles, -(-steps // at_once)):
            points = [(shares[:, None, None] * each).reshape(-1, each.shape[1]) for each in products]
            for total, slopes in zip(totals, self._slopes(points, np.tile(chosen, len(shares)))[1], strict=True):
                total += slopes.reshape(len(shares), *total.shape).sum(axis=0) / steps
        return totals

    def by_column(self, rows: Rows, slopes: list[Array]) -> Array:
        pushes: Array = -np.sum([each @ offsets.T for each, offsets in zip(slopes, self._offsets, strict=True)], axis=0)
        width = rows.dense.shape[1]
        pairs = [(each, network.layers[0].weights) for each, network in zip(slopes, self._model.networks, strict=True)]
        np.add.at(
            pushes.T, self._owners[:width], (rows.dense * sum(each @ weights[:width].T for each, weights in pairs)).T
        )
        if sparse := rows.sparse:
            places, inputs = np.repeat(np.arange(len(rows)), np.diff(sparse.starts)), width + sparse.columns
            gradient = sum((each[places] * weights[inputs]).sum(axis=1) for each, weights in pairs)
            np.add.at(pushes, (places, self._owners[inputs]), sparse.values * gradient)
        return pushes

    def _slopes(self, products: list[Array], chosen: Array) -> tuple[Array, list[Array]]:
        passes = [forward(stack, each) for stack, each in zip(self._stacks, products, strict=True)]
        mean = np.sum([share * each.outputs[-1] for share, each in zip(self._shares, passes, strict=True)], axis=0)
        value, slope = self._read(mean, chosen)
        slopes = []
        for stack, share, values in zip(self._stacks, self._shares, passes, strict=True):
            delta = stack.layers[-1].activation.delta(values.nets[-1], values.outputs[-1], share * slope)
            slopes.append(backward(stack, values, delta)[0])
        return value, slopes

    def _read(self, outputs: Array, chosen: Array) -> tuple[Array, Array]:
        """The number to be explained, from the networks' mean outputs, and its slope with each of those."""
        model, target, slope = self._model, self._target, np.zeros_like(outputs)
        if not model.class_counts:
            scaling = model.output_scaling
            slope[:, target] = scaling.spread[target] if scaling else 1
            return (scaling.undo(outputs) if scaling else outputs)[:, target], slope
        start = sum(map(sigmoid_count, model.class_counts[:target]))
        own = slice(start, start + sigmoid_count(model.class_counts[target])) if len(model.targets) > 1 else slice(None)
        part = outputs[:, own]
        if part.shape[1] == 1:  # which stands for the second class
            slope[:, own] = sign = 2.0 * chosen[:, None] - 1
            return (sign * part)[:, 0] + (1 - chosen) * model.gives_probabilities, slope
        is_chosen = chosen[:, None] == np.arange(part.shape[1])
        if not model.gives_probabilities:
            return part[is_chosen], is_chosen * 1.0
        total = part.sum(axis=1, keepdims=True).clip(1e-300)
        share = part[is_chosen] / total[:, 0]
        slope[:, own] = (is_chosen - share[:, None]) / total
        return share, slope
