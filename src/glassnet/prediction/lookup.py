"""The first layers of all the networks as one look-up table.

Of a number's piecewise-linear inputs, all are 0 or 1 but one. So their product with the weights is a point between two
running sums of those weights: two rows of a table, where the matrix has up to 32 columns.

A row of data has *parts*, which are what its features read: the columns' own, and then the crosses'. From those come
its *entries*, each a row of the table with a factor: the dense ones, then the categories', then the bins'.
"""

import math
from collections.abc import Sequence

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Layer, Parameters
from glassnet.prediction.entries import CategoryLookup, CrossLookup, KeyLookup, NumberLookup
from glassnet.preprocessing.crosses import HASH_BITS, LARGEST_HASH, Cross
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.preprocessing.features import NumericFeature

STRIP = 64  # neurons, whose sums fit in the registers and whose part of the table stays in the cache
PADDING = 8  # numbers, which fill the widest vector
_ALIGNMENT = 64  # bytes
_BUCKETS_PER_CELL = 2  # at least, so that a search seldom takes two steps


class Lookup:
    """The table, with all that `entries` needs to find a row's places in it. The first rows are the dense entries'."""

    def __init__(self, encoder: TableEncoder, networks: Sequence[Parameters]) -> None:
        self.part_of = {key: part for part, key in enumerate(encoder.part_keys)}  # by the column's name and the part's
        self.n_parts = len(self.part_of)
        # With no number to read, one entry has a row of zeros, so that the dense product has something to write.
        self.n_dense = sum(1 + feature.has_missing_indicator for feature in encoder.numeric_features) or 1
        self.n_entries = self.n_dense
        self._n_rows = self.n_dense

        self.categories: list[CategoryLookup] = []
        for column in encoder.used:
            for one_hot in column.one_hot_inputs:
                part = self.part_of[column.name, one_hot.part]
                self.categories.append(CategoryLookup(part, self.n_entries, self._n_rows + 1))
                self.n_entries += 1
                self._n_rows += 1 + one_hot.width
        self._first_bin_row = self._n_rows

        self.numbers: list[NumberLookup] = []
        self.edges: list[float] = []
        for column in encoder.used:
            for feature in column.numeric:
                self._add_number(feature, self.part_of[column.name, feature.part])

        self.crosses: list[CrossLookup] = []
        self.keys: list[KeyLookup] = []
        self.buckets = np.empty(0, np.int32)
        self.hashes = np.empty(0, np.int32)
        self.totals = np.empty(0)
        for cross in encoder.crosses:
            self._add_cross(cross)

        n_strips = [math.ceil(network.sizes[1] / STRIP) for network in networks]
        self.first_strips: list[int] = np.cumsum([0, *n_strips]).tolist()  # of each network, and last their number
        self.table = aligned_zeros((sum(n_strips), self._n_rows, STRIP))
        self.biases = []  # of each first layer. They take in the inputs' means
        for network, first, count in zip(networks, self.first_strips, n_strips, strict=False):
            self.biases.append(self._tabulate(encoder, network.layers[0], self.table[first : first + count]))

    def _add_number(self, feature: NumericFeature, part: int) -> None:
        last = self.numbers[-1] if self.numbers else None
        self.numbers.append(
            NumberLookup(
                part,
                dense_entry=last.dense_entry + 1 + last.has_missing_indicator if last else 0,
                has_missing_indicator=feature.has_missing_indicator,
                bin_entry=self.n_entries,
                first_row=self._n_rows,
                first_edge=len(self.edges),
                n_bins=feature.n_bins,
                median=feature.median,
                scale=feature.scale,
                clip=feature.clip,
                low=feature.limits[0],
                high=feature.limits[1],
            )
        )
        if feature.n_bins:
            self.edges += [*feature.quantiles, *[math.inf] * PADDING]
            self.n_entries += 2
            self._n_rows += feature.n_bins + 1

    def _add_cross(self, cross: Cross) -> None:
        hashes = cross.cell_hashes
        bucket_shift = max(0, HASH_BITS - (_BUCKETS_PER_CELL * len(hashes)).bit_length())
        self.crosses.append(
            CrossLookup(
                self.n_parts,
                width=len(cross.numeric),
                first_key=len(self.keys),
                n_keys=len(cross.keys),
                n_grids=cross.n_grids,
                smoothing=cross.smoothing,
                first_cell=len(self.hashes),
                n_cells=len(hashes),
                first_total=len(self.totals),
                first_bucket=len(self.buckets),
                bucket_shift=bucket_shift,
            )
        )
        shifts_by_key = [cross.shifts(index).tolist() for index in range(len(cross.keys))]
        for grid in range(cross.n_grids):
            for key, shifts in zip(cross.keys, shifts_by_key, strict=True):
                self.keys.append(KeyLookup(self.part_of[key.column, key.part], key.step, shifts[grid], *key.limits))
        counts = np.bincount(hashes >> bucket_shift, minlength=(LARGEST_HASH >> bucket_shift) + 1)
        self.buckets = np.concatenate([self.buckets, counts.cumsum() - counts], dtype=np.int32)
        self.hashes = np.concatenate([self.hashes, hashes, [LARGEST_HASH]], dtype=np.int32)
        self.totals = np.append(self.totals, cross.cell_totals)
        for feature in cross.numeric:
            self._add_number(feature, self.n_parts)
            self.n_parts += 1

    def _tabulate(self, encoder: TableEncoder, layer: Layer, strips: Array) -> Array:
        """Fill one network's strips of the table, and return its biases."""
        n_inputs, n_neurons = layer.weights.shape
        padded = np.pad(layer.weights, [(0, 0), (0, len(strips) * STRIP - n_neurons)])
        weights = padded.reshape(n_inputs, len(strips), STRIP).swapaxes(0, 1)
        offsets = np.zeros((len(strips), STRIP))
        first = 0
        for number, feature in zip(self.numbers, encoder.numeric_features, strict=True):
            own = weights[:, first : first + feature.width].astype(np.float64)
            first += feature.width
            offsets += feature.means @ own
            strips[:, number.dense_entry] = own[:, 0]
            if feature.has_missing_indicator:
                strips[:, number.dense_entry + 1] = own[:, -1]
            sums = own[:, 1 : 1 + number.n_bins].cumsum(axis=1)
            strips[:, number.first_row + 1 : number.first_row + 1 + number.n_bins] = sums
        for category, one_hot in zip(self.categories, encoder.one_hot_features, strict=True):
            own = weights[:, first : first + one_hot.width]
            first += one_hot.width
            strips[:, category.first_row : category.first_row + one_hot.width] = own
        return np.asarray(biases_of(layer) - offsets.ravel()[:n_neurons])

    def entries_read(self, network: int) -> int:
        """Return how many of a row's entries matter to a network. A smooth one has no weights for the bins."""
        strips = self.table[self.first_strips[network] : self.first_strips[network + 1]]
        return self.n_entries if strips[:, self._first_bin_row :].any() else self.n_dense + len(self.categories)


def biases_of(layer: Layer) -> Array:
    return np.zeros(layer.weights.shape[1]) if layer.biases is None else layer.biases


def aligned_zeros(shape: tuple[int, ...]) -> Array:
    """Return float64 zeros that begin on a cache line. A vector that straddles two takes twice as long to load."""
    size = math.prod(shape)
    memory = np.zeros(size + _ALIGNMENT // 8)
    start = -memory.ctypes.data % _ALIGNMENT // 8
    return memory[start : start + size].reshape(shape)
