"""A model on some rows. The first layer's product is a sum over columns, so one can be changed without the others."""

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


def sample_for(model: Model, data: Dataset, rows: int) -> Dataset:
    """The same ones every time, and fewer if they are very wide."""
    most = max(1, min(rows, _MOST_CELLS // max(1, model.encoder.dense_width)))
    return data.take(np.sort(np.random.default_rng(0).permutation(len(data))[:most]))


def encoded(model: Model, table: Table) -> Rows:
    [rows] = model.encoder.encode(table, np.float64, ignore)
    return rows


class Probe:
    def __init__(self, model: Model, table: Table) -> None:
        self.model, self.table = model.in_float64(), table
        encoder, self._owners = model.encoder, model.encoder.column_of_input
        self.names = encoder.names
        self.used = np.unique(self._owners[self._owners >= 0]).tolist()
        found = dict(zip(encoder.schema.used, encoder.schema.match(table, ignore), strict=True))
        self.columns = {index: found[self.names[index]] for index in self.used}

    @cached_property
    def rows(self) -> Rows:
        return encoded(self.model, self.table)

    @cached_property
    def products(self) -> list[Array]:
        return [self.rows @ network.layers[0].weights for network in self.model.networks]

    def part(self, index: int, column: Column) -> list[Array]:
        """What these values of one column add to each network's first product."""
        table = replace(self.table, columns=[column], n_rows=len(column.values), is_named=False, row_numbers=None)
        [rows] = self.model.encoder.only(index).encode(table, np.float64, ignore)
        return [rows @ network.layers[0].weights[self._owners == index] for network in self.model.networks]

    def outputs_with(self, index: int, column: Column) -> Array:
        """With every row given each of these values of one column in turn."""
        return self._swapped(
            self.part(index, self.columns[index]), [each[:, None] for each in self.part(index, column)]
        )

    def outputs_shuffled(self, index: int, orders: Array) -> Array:
        """With one column's values in each of these orders in turn."""
        own = self.part(index, self.columns[index])
        return self._swapped(own, [each[orders] for each in own])

    def _swapped(self, own: list[Array], others: list[Array]) -> Array:
        changed = zip(self.products, own, others, strict=True)
        return self.model.outputs_from([(whole - old + new).reshape(-1, whole.shape[1]) for whole, old, new in changed])

    def weight_by_column(self) -> Array:
        """How much each column varies the first layer's nets: a quick guess at which ones matter."""
        variances = self.rows.dense.var(axis=0)
        if sparse := self.rows.sparse:
            shares = np.bincount(sparse.columns, minlength=sparse.width) / len(self.rows)
            variances = np.append(variances, shares * (1 - shares))
        sizes = sum(np.square(network.layers[0].weights).sum(axis=1) for network in self.model.networks)
        return np.bincount(self._owners.clip(0), variances * sizes, len(self.names))
