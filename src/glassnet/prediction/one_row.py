"""A single row, from its plain values. Here the time goes on Python's and NumPy's calls, so there are few of them."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import Activation
from glassnet.core.layers import Parameters
from glassnet.data.from_frame import as_array, column_from_array
from glassnet.data.table import Table
from glassnet.prediction.entries import write_crosses, write_entries
from glassnet.prediction.lookup import Lookup, biases_of
from glassnet.preprocessing.base import ColumnEncoder
from glassnet.preprocessing.encoder import TableEncoder

_REMEMBERED_CELLS = 4096  # for each column
_LONGEST_REMEMBERED = 100  # characters
_EXACT_TYPES = str, int, bool, type(None)  # which are read alike in a list and in any dataframe


class RowReader:
    """Turns a row's cells into the columns' parts."""

    def __init__(self, encoder: TableEncoder) -> None:
        remembering = lru_cache(_REMEMBERED_CELLS, typed=True)
        self._columns = [(each.name, each.extract_cell, remembering(partial(_extract, each))) for each in encoder.used]

    def read(self, cells: dict[Any, Any], notices: list[str]) -> list[float] | None:
        """Return the parts, and add to the notices. Return None if the row must be read as a table."""
        parts: list[float] = []
        for name, extract_cell, extract in self._columns:
            cell = cells.get(name, self)
            own = extract_cell(cell)
            if own is None:
                if type(cell) is float and cell != cell:
                    cell = math.nan  # the one object, since a NaN equals no other
                elif type(cell) not in _EXACT_TYPES:
                    return None
                is_long = type(cell) is str and len(cell) > _LONGEST_REMEMBERED
                own, own_notices = extract.__wrapped__(cell) if is_long else extract(cell)
                notices += own_notices
            parts += own
        return parts


def _extract(encoder: ColumnEncoder, cell: object) -> tuple[list[float], list[str]]:
    """Return a cell's parts and notices, from a table that has only that cell."""
    column = column_from_array(encoder.name, as_array([cell]))
    notices: list[str] = []
    values, positions = encoder.extract(column, Table([column], 1), notices.append)
    return [each.item() for each in values + positions], notices


class Stack(NamedTuple):
    """Networks with the same activations, padded to the same widths, so that one product serves them all."""

    members: list[int]  # their positions in the ensemble
    neurons: Array  # (networks, 1, width): their first layers' places in the look-up table
    biases: Array
    layers: list[tuple[Activation, Array, Array]]  # the activation before each later layer, its weights and its biases

    @classmethod
    def of(cls, lookup: Lookup, networks: Sequence[Parameters], members: list[int]) -> "Stack":
        own = [networks[member] for member in members]
        places = [lookup.first_neurons[member] + np.arange(networks[member].sizes[1])[None] for member in members]
        neurons = _stacked(places).astype(np.intp)  # the padding is some neuron, whose weights onward are 0
        layers = []
        for depth, before in enumerate(own[0].layers[:-1], start=1):
            weights = _stacked([network.layers[depth].weights for network in own])
            biases = _stacked([biases_of(network.layers[depth])[None] for network in own])
            layers.append((before.activation, weights, biases))
        return cls(members, neurons, lookup.biases[neurons], layers)


def _stacked(matrices: Sequence[Array]) -> Array:
    """Return matrices as one float64 array, padded with zeros."""
    stack = np.zeros((len(matrices), *np.max([each.shape for each in matrices], axis=0)))
    for out, matrix in zip(stack, matrices, strict=True):
        out[: len(matrix), : matrix.shape[1]] = matrix
    return stack


class OneRowPass:
    def __init__(self, lookup: Lookup, networks: Sequence[Parameters]) -> None:
        self._lookup = lookup
        self._cross_parts = [0.0] * (lookup.n_parts - lookup.n_column_parts)
        self._cells = lookup.buckets.data, lookup.hashes.data, lookup.totals.data  # which give plain numbers
        by_activations: dict[tuple[Activation, ...], list[int]] = {}
        for member, network in enumerate(networks):
            by_activations.setdefault(tuple(layer.activation for layer in network.layers), []).append(member)
        self._stacks = [Stack.of(lookup, networks, members) for members in by_activations.values()]
        self._order = np.argsort([member for stack in self._stacks for member in stack.members])

    def logits(self, column_parts: list[float]) -> Array:
        """Return (networks, 1, outputs)."""
        lookup = self._lookup
        parts = column_parts + self._cross_parts
        write_crosses(parts, lookup.crosses, lookup.keys, *self._cells)
        rows = np.zeros(lookup.n_entries, np.intp)
        factors = np.ones(lookup.n_entries)
        write_entries(parts, lookup.numbers, lookup.edges, lookup.categories, rows.data, factors.data)
        products = factors @ lookup.table.take(rows, axis=1)

        all_logits = []
        for stack in self._stacks:
            values = products.take(stack.neurons)
            values += stack.biases
            for activation, weights, biases in stack.layers:
                values = activation(values) @ weights
                values += biases
            all_logits.append(values)
        return np.concatenate(all_logits).take(self._order, axis=0)
