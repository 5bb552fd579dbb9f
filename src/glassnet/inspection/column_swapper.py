"""Quick predictions for some rows with one column's values replaced.

The first layer's product is a sum over the columns, so only one column's term has to be worked out again.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.data.table import Column, Table
from glassnet.errors import ignore
from glassnet.model import Model
from glassnet.rows import Rows

_MOST_CELLS = 20_000_000  # of the encoded rows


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
        self._column_of_input = encoder.column_of_input
        self.used: list[int] = np.unique(self._column_of_input[self._column_of_input >= 0]).tolist()
        by_name = dict(zip(encoder.schema.used, encoder.schema.match(table, ignore), strict=True))
        self._columns = {index: by_name[self.names[index]] for index in self.used}

    @cached_property
    def rows(self) -> Rows:
        [rows] = self.model.encoder.encode(self.table, np.float64, ignore)
        return rows

    @cached_property
    def _products(self) -> list[Array]:
        return [self.rows @ network.layers[0].weights for network in self.model.networks]

    def parsed(self, index: int) -> Column:
        return self.model.encoder.columns[index].parse(self._columns[index], self.table)

    def terms(self, index: int, column: Column) -> list[Array]:
        """Return what these values of one column add to each network's first product."""
        table = replace(self.table, columns=[column], n_rows=len(column.values), is_named=False, row_numbers=None)
        [rows] = self.model.encoder.only(index).encode(table, np.float64, ignore)
        is_its_input = self._column_of_input == index
        return [rows @ network.layers[0].weights[is_its_input] for network in self.model.networks]

    def outputs(self, n_repeats: int = 1) -> Array:
        """Return the outputs for the rows as they are, so many times over."""
        return self.model.outputs_from([np.tile(product, (n_repeats, 1)) for product in self._products])

    def outputs_with(self, index: int, column: Column) -> Array:
        """Return the outputs with every row given each of these values of one column in turn."""
        old_terms = self.terms(index, self._columns[index])
        new_terms = [term[:, None] for term in self.terms(index, column)]
        return self._outputs_swapped(old_terms, new_terms)

    def outputs_shuffled(self, index: int, orders: Array) -> Array:
        """Return the outputs with one column's values in each of these orders in turn."""
        old_terms = self.terms(index, self._columns[index])
        new_terms = [term[orders] for term in old_terms]
        return self._outputs_swapped(old_terms, new_terms)

    def _outputs_swapped(self, old_terms: list[Array], new_terms: list[Array]) -> Array:
        products = []
        for product, old, new in zip(self._products, old_terms, new_terms, strict=True):
            products.append((product - old + new).reshape(-1, product.shape[1]))
        return self.model.outputs_from(products)

    def variance_by_column(self) -> Array:
        """Return roughly how much each column varies the first layer: a quick guess at which ones matter."""
        variances = self.rows.dense.var(axis=0)
        sparse = self.rows.sparse
        if sparse:
            frequencies = np.bincount(sparse.columns, minlength=sparse.width) / len(self.rows)
            variances = np.append(variances, frequencies * (1 - frequencies))
        squared_weights = sum(np.square(network.layers[0].weights).sum(axis=1) for network in self.model.networks)
        return np.bincount(self._column_of_input.clip(0), variances * squared_weights, len(self.names))
