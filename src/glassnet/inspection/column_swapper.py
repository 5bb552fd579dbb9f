"""Quick predictions for some rows with one column's values replaced.

The first layer's product is a sum over the columns, so only one column's term has to be worked out again, and
those of the crosses that read it.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.data.table import Column, Table
from glassnet.errors import ignore
from glassnet.model import Model
from glassnet.prediction.forward import row_slices
from glassnet.rows import Rows

_MOST_CELLS = 20_000_000  # of the encoded rows
_BLOCK_NUMBERS = 2**16  # of the widest layer, which then stays in the cache


def sample_rows(model: Model, data: Dataset, n_rows: int) -> Dataset:
    """Return up to so many rows: the same ones every time, and fewer if they are very wide."""
    affordable = _MOST_CELLS // max(1, model.encoder.dense_width)
    n_rows = max(1, min(n_rows, affordable))
    order = np.random.default_rng(0).permutation(len(data))
    return data.take(np.sort(order[:n_rows]))


class ColumnSwapper:
    """A model and some rows. A column is known by its index among the encoder's."""

    def __init__(self, model: Model, table: Table) -> None:
        encoder = model.encoder
        self.model = model.in_float64()
        self.table = table
        self.names = encoder.names
        self._source_of_input = encoder.source_of_input
        n_inputs = np.bincount(self._source_of_input + 1, minlength=1 + len(self.names) + len(encoder.crosses))[1:]
        self.used: list[int] = np.flatnonzero(encoder.by_column(n_inputs.astype(float))).tolist()
        by_name = dict(zip(encoder.schema.used, encoder.schema.match(table, ignore), strict=True))
        self._columns = {index: by_name[self.names[index]] for index in self.used}

    @cached_property
    def rows(self) -> Rows:
        [rows] = self.model.encoder.encode(self.table, np.float64, ignore)
        return rows

    @cached_property
    def _products(self) -> list[Array]:
        products = [self.rows @ network.layers[0].weights for network in self.model.networks]
        if self.model.extrapolation:
            products.append(self.model.extrapolation.total_terms(self.model.extrapolated_values(self.table)))
        return products

    def parsed(self, index: int) -> Column:
        return self.model.encoder.columns[index].parse(self._columns[index], self.table)

    def terms(self, index: int, column: Column) -> list[Array]:
        """Return what these values of one column add to each network's first product, and to any extrapolation."""
        table = self._table_of(column)
        [rows] = self.model.encoder.only(index).encode(table, np.float64, ignore)
        is_its_input = self._source_of_input == index
        if not is_its_input.any():  # only crosses read it
            rows = Rows(rows.dense[:, :0])
        terms = [rows @ network.layers[0].weights[is_its_input] for network in self.model.networks]
        lines = self.model.extrapolation
        if lines and index in lines.columns:
            [values, *_], _ = self.model.encoder.columns[index].extract(column, table, ignore)
            terms.append(lines.terms(lines.columns.index(index), values))
        elif lines:
            terms.append(np.zeros((len(rows), 2 * len(self.model.targets))))
        return terms

    def _table_of(self, column: Column) -> Table:
        return replace(self.table, columns=[column], n_rows=len(column.values), is_named=False, row_numbers=None)

    def _parts(self, index: int, column: Column, rows: Array) -> dict[tuple[str, str], Array]:
        """Return what crosses read from these rows of one column."""
        encoder = self.model.encoder.columns[index]
        parts = encoder.by_part(*encoder.extract(column, self._table_of(column), ignore))
        return {key: values[rows] for key, values in parts.items()}

    def add_crosses(self, products: list[Array], swapped: Mapping[int, tuple[Column, Array]]) -> None:
        """Add to each network's product the terms of the crosses that read a swapped column.

        `swapped` has those columns' values, and which of them each row of the products has. Any other column has the
        table's rows, over and over.
        """
        encoder = self.model.encoder
        parts: dict[tuple[str, str], Array] = {}
        own_rows = np.arange(len(products[0])) % self.table.n_rows
        for source, cross in enumerate(encoder.crosses, len(self.names)):
            indices = [self.names.index(name) for name in cross.columns]
            if swapped.keys().isdisjoint(indices):
                continue
            for index in indices:
                if not any(name == self.names[index] for name, _ in parts):
                    parts |= self._parts(index, *swapped.get(index, (self._columns[index], own_rows)))
            inputs = cross.encode(parts)
            for product, network in zip(products, self.model.networks, strict=False):
                product += inputs @ network.layers[0].weights[self._source_of_input == source]

    def _without(self, index: int) -> list[Array]:
        """Return the products less the terms of one column, and of the crosses that read it."""
        column = self._columns[index]
        terms = self.terms(index, column)
        self.add_crosses(terms, {index: (column, np.arange(self.table.n_rows))})
        return [product - term for product, term in zip(self._products, terms, strict=True)]

    def outputs(self, n_repeats: int = 1) -> Array:
        """Return the outputs for the rows as they are, so many times over."""
        return self.outputs_from([np.tile(product, (n_repeats, 1)) for product in self._products])

    def outputs_with(self, index: int, column: Column) -> Array:
        """Return the outputs with every row given each of these values of one column in turn."""
        rows = np.arange(len(column.values))[:, None].repeat(self.table.n_rows, axis=1)
        return self._outputs_swapped(index, column, rows)

    def outputs_shuffled(self, index: int, orders: Array) -> Array:
        """Return the outputs with one column's values in each of these orders in turn."""
        return self._outputs_swapped(index, self._columns[index], orders)

    def _outputs_swapped(self, index: int, column: Column, rows: Array) -> Array:
        """`rows` is (turns, the table's rows): which of the column's values each one gets."""
        products = []
        for others, term in zip(self._without(index), self.terms(index, column), strict=True):
            products.append((others + term[rows]).reshape(-1, others.shape[1]))
        self.add_crosses(products, {index: (column, rows.ravel())})
        return self.outputs_from(products)

    def outputs_from(self, products: list[Array]) -> Array:
        """Return `Model.outputs_from` these products, a block at a time."""
        widest = max(size for network in self.model.networks for size in network.sizes[1:])
        blocks = row_slices(len(products[0]), 1 + _BLOCK_NUMBERS // widest)
        return np.concatenate([self.model.outputs_from([each[rows] for each in products]) for rows in blocks])

    def variance_by_column(self) -> Array:
        """Return roughly how much each column varies the first layer: a quick guess at which ones matter."""
        variances = self.rows.dense.var(axis=0)
        sparse = self.rows.sparse
        if sparse:
            frequencies = np.bincount(sparse.columns, minlength=sparse.width) / len(self.rows)
            variances = np.append(variances, frequencies * (1 - frequencies))
        squared_weights = sum(np.square(network.layers[0].weights).sum(axis=1) for network in self.model.networks)
        encoder = self.model.encoder
        n_sources = len(self.names) + len(encoder.crosses)
        return encoder.by_column(np.bincount(self._source_of_input.clip(0), variances * squared_weights, n_sources))
