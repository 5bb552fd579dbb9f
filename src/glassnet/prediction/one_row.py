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
from glassnet.prediction.entries import CrossLookup, find_totals, key_code, write_number
from glassnet.prediction.lookup import STRIP, Lookup, biases_of
from glassnet.preprocessing.base import ColumnEncoder
from glassnet.preprocessing.crosses import mixed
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
        places = [STRIP * lookup.first_strips[each] + np.arange(networks[each].sizes[1])[None] for each in members]
        neurons = _stacked(places).astype(np.intp)  # the padding is some neuron, whose weights onward are 0
        layers = []
        for depth, before in enumerate(own[0].layers[:-1], start=1):
            weights = _stacked([network.layers[depth].weights for network in own])
            biases = _stacked([biases_of(network.layers[depth])[None] for network in own])
            layers.append((before.activation, weights, biases))
        return cls(members, neurons, _stacked([lookup.biases[each][None] for each in members]), layers)


def _stacked(matrices: Sequence[Array]) -> Array:
    """Return matrices as one float64 array, padded with zeros."""
    stack = np.zeros((len(matrices), *np.max([each.shape for each in matrices], axis=0)))
    for out, matrix in zip(stack, matrices, strict=True):
        out[: len(matrix), : matrix.shape[1]] = matrix
    return stack


class OneRowPass:
    def __init__(self, lookup: Lookup, networks: Sequence[Parameters]) -> None:
        self._lookup = lookup
        self._first_rows = np.arange(lookup.n_entries)  # which the dense entries keep
        self._first_factors = np.ones(lookup.n_entries)  # and the categories
        # Memory views give plain numbers, sooner than arrays give theirs.
        self._buckets = lookup.buckets.data
        self._hashes = lookup.hashes.data
        self._totals = lookup.totals.data
        alike: dict[object, list[int]] = {}
        for member, network in enumerate(networks):
            activations = tuple(layer.activation for layer in network.layers)
            can_be_padded = all(each.name != "softmax" for each in activations[:-1])
            alike.setdefault(activations if can_be_padded else member, []).append(member)
        self._stacks = [Stack.of(lookup, networks, members) for members in alike.values()]
        self._order = np.argsort([member for stack in self._stacks for member in stack.members])

    def logits(self, column_parts: list[float]) -> Array:
        """Return (networks, 1, outputs)."""
        parts = column_parts.copy()
        for cross in self._lookup.crosses:
            parts += self._cross_parts(cross, parts)
        products = self._first_products(parts)
        all_logits = []
        for stack in self._stacks:
            values = products.take(stack.neurons)
            values += stack.biases
            for activation, weights, biases in stack.layers:
                values = activation(values) @ weights
                values += biases
            all_logits.append(values)
        return np.concatenate(all_logits).take(self._order, axis=0)

    def _cross_parts(self, cross: CrossLookup, parts: list[float]) -> list[float]:
        keys = self._lookup.keys
        totals = self._totals
        sums = [0.0] * cross.width
        for grid in range(cross.n_grids):
            cell_hash = grid
            first_key = cross.first_key + grid * cross.n_keys
            for key in keys[first_key : first_key + cross.n_keys]:
                cell_hash = mixed(cell_hash, key_code(parts[key.part], key))
            first = find_totals(cell_hash, cross, self._buckets, self._hashes)
            for index in range(cross.width):
                sums[index] += totals[first + index]
        count = sums[-1] + cross.n_grids * cross.smoothing
        return [each / count for each in sums]

    def _first_products(self, parts: list[float]) -> Array:
        """Return the products of every first layer, strip by strip."""
        lookup = self._lookup
        rows = self._first_rows.copy()
        factors = self._first_factors.copy()
        row_view = rows.data
        factor_view = factors.data
        for number in lookup.numbers:
            write_number(parts[number.part], number, lookup.edges, row_view, factor_view)
        for part, entry, first_row in lookup.categories:
            row_view[entry] = first_row + int(parts[part])
        products: Array = factors @ lookup.table.take(rows, axis=1)
        return products
