"""The first layers of all the networks as one look-up table.

Of a number's piecewise-linear inputs, all are 0 or 1 but one. So their product with the weights is a point between two
running sums of those weights: two rows of a table, where the matrix has up to 32 columns.
"""

import math
from collections.abc import Sequence

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Layer, Parameters
from glassnet.prediction.entries import CategoryLookup, CrossLookup, KeyLookup, NumberLookup
from glassnet.preprocessing.crosses import PRIME
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.preprocessing.features import NumericFeature

STRIP = 64  # neurons, whose sums fit in the registers and whose part of the table stays in the cache
_ALIGNMENT = 64  # bytes
_BUCKETS_PER_CELL = 4  # at least, so that a search seldom takes a step


class Lookup:
    """The table, with all that `entries` needs to find a row's places in it."""

    def __init__(self, encoder: TableEncoder, networks: Sequence[Parameters]) -> None:
        self.n_parts = 0
        self.n_entries = 0
        self.numbers: list[NumberLookup] = []
        self.categories: list[CategoryLookup] = []
        self.edges: list[float] = []
        self.part_of: dict[tuple[str, str], int] = {}  # by the column's name and the part's
        self._n_rows = 0
        for column in encoder.used:
            for number in column.numeric:
                self.part_of[column.name, number.part] = self.n_parts
                self._add_number(number)
            for category in column.one_hot:
                self.part_of[column.name, category.part] = self.n_parts
                self.n_parts += 1
        self.n_column_parts = self.n_parts
        self._add_crosses(encoder)
        for column in encoder.used:
            for category in column.one_hot_inputs:
                part = self.part_of[column.name, category.part]
                self.categories.append(CategoryLookup(part, self.n_entries, self._n_rows))
                self.n_entries += 1
                self._n_rows += 1 + category.width

        widths = [network.sizes[1] for network in networks]
        self.first_neurons: list[int] = np.cumsum([0, *widths[:-1]]).tolist()  # of each network, in the table
        self.table, self.biases = self._tabulate(encoder, networks)

    def _add_number(self, feature: NumericFeature) -> None:
        places = self.n_parts, self.n_entries, self._n_rows, len(self.edges), feature.n_bins
        self.numbers.append(NumberLookup(*places, feature.median, feature.scale, feature.clip, *feature.limits))
        self.n_parts += 1
        self.n_entries += 1
        self._n_rows += 2
        if feature.n_bins:
            self.edges += feature.quantiles
            self.n_entries += 2
            self._n_rows += feature.n_bins + 1

    def _add_crosses(self, encoder: TableEncoder) -> None:
        self.crosses: list[CrossLookup] = []
        self.keys: list[KeyLookup] = []
        self.buckets = np.empty(0, np.int32)
        self.hashes = np.empty(0, np.int32)
        self.totals = np.empty(0)
        for cross in encoder.crosses:
            hashes = cross.cell_hashes
            shift = max(0, PRIME.bit_length() - (_BUCKETS_PER_CELL * len(hashes)).bit_length())
            sizes = len(cross.numeric), len(self.keys), len(cross.keys), cross.n_grids, cross.smoothing
            firsts = len(self.hashes), len(self.totals), len(self.buckets)
            self.crosses.append(CrossLookup(self.n_parts, *sizes, *firsts, shift))
            for shifts in np.transpose([cross.shifts(index) for index in range(len(cross.keys))]).tolist():
                for key, key_shift in zip(cross.keys, shifts, strict=True):
                    low, high = key.ends or [-math.inf, math.inf]
                    self.keys.append(KeyLookup(self.part_of[key.column, key.part], key.step, key_shift, low, high))
            counts = np.bincount(hashes >> shift, minlength=(PRIME >> shift) + 1)
            self.buckets = np.concatenate([self.buckets, counts.cumsum() - counts], dtype=np.int32)
            self.hashes = np.concatenate([self.hashes, hashes, [PRIME]], dtype=np.int32)
            self.totals = np.append(self.totals, cross.cell_totals)
            for feature in cross.numeric:
                self._add_number(feature)

    def _tabulate(self, encoder: TableEncoder, networks: Sequence[Parameters]) -> tuple[Array, Array]:
        """Return the table as (strips, rows, `STRIP`), and the biases, which take in the inputs' means."""
        layers = [network.layers[0] for network in networks]
        weights = np.hstack([layer.weights for layer in layers])
        n_strips = math.ceil(weights.shape[1] / STRIP)
        weights = np.pad(weights, [(0, 0), (0, n_strips * STRIP - weights.shape[1])])
        weights = weights.reshape(len(weights), n_strips, STRIP).swapaxes(0, 1)
        table = aligned_zeros((n_strips, self._n_rows, STRIP))
        offsets = np.zeros((n_strips, STRIP))

        first = 0
        for number, feature in zip(self.numbers, encoder.numeric_features, strict=True):
            own = weights[:, first : first + feature.width].astype(np.float64)
            offsets += feature.means @ own
            table[:, number.row] = own[:, 0]
            table[:, number.row + 1] = feature.uncentred(np.array([np.nan]))[:, 0] @ own
            n_bins = feature.n_bins
            table[:, number.row + 3 : number.row + 3 + n_bins] = own[:, 1 : 1 + n_bins].cumsum(axis=1)
            first += feature.width
        for category, one_hot in zip(self.categories, encoder.one_hot_features, strict=True):
            table[:, category.row + 1 : category.row + 1 + one_hot.width] = weights[:, first : first + one_hot.width]
            first += one_hot.width

        biases = np.concatenate([biases_of(layer) for layer in layers])
        return table, biases - offsets.ravel()[: len(biases)]


def biases_of(layer: Layer) -> Array:
    return np.zeros(layer.weights.shape[1]) if layer.biases is None else layer.biases


def aligned_zeros(shape: tuple[int, ...]) -> Array:
    """Return float64 zeros that begin on a cache line. A vector that straddles two takes twice as long to load."""
    size = math.prod(shape)
    memory = np.zeros(size + _ALIGNMENT // 8)
    start = -memory.ctypes.data % _ALIGNMENT // 8
    return memory[start : start + size].reshape(shape)
