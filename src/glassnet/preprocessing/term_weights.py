"""Linear functions of a text's TF-IDF vector, as one table of small whole numbers with a row for each known term."""

from dataclasses import dataclass, field
from functools import lru_cache, reduce
from operator import add
from typing import TYPE_CHECKING, Self

import numpy as np

from glassnet.core import Array
from glassnet.preprocessing.terms import HASH_BITS, rows_and_hashes

if TYPE_CHECKING:
    from glassnet.onnx_graph import Value

MOST_TERMS = 50_000
LARGEST_WEIGHT = 127
NORM_FLOOR = 4 * LARGEST_WEIGHT  # added to a squared norm, so that one or two words do not count as a whole text


@dataclass(frozen=True)
class TermWeights:
    """The table's first row is for any unknown term. Its first column is the squared inverse document frequency.

    Sums of whole numbers are exact, so they depend neither on the rows beside a text, nor on who adds them up.
    """

    hashes: bytes = field(default=b"", repr=False)  # of the known terms, as little-endian uint32
    weights: bytes = field(default=bytes([LARGEST_WEIGHT]), repr=False)  # the table, as int8, row by row
    scales: list[float] = field(default_factory=list)  # of each column after the first

    @classmethod
    def of(cls, hashes: Array, squared_idf: Array, weights: Array) -> Self:
        """Round the known terms' weights, which are (terms, outputs)."""
        scales = np.abs(weights).max(axis=0) / LARGEST_WEIGHT
        table = np.zeros((1 + len(hashes), 1 + len(scales)), np.int8)
        table[0, 0] = LARGEST_WEIGHT
        table[1:, 0] = squared_idf
        table[1:, 1:] = np.rint(weights / np.where(scales > 0, scales, 1))
        return cls(hashes.astype("<u4").tobytes(), table.tobytes(), scales.tolist())

    @property
    def n_terms(self) -> int:
        return len(self.hashes) // 4

    @property
    def is_valid(self) -> bool:
        if self.n_terms > MOST_TERMS or len(self.weights) != (1 + self.n_terms) * (1 + len(self.scales)):
            return False
        are_bounded = (self._hashes < 2**HASH_BITS).all() and (np.abs(self.scales) < 1e30).all()
        return bool(are_bounded and (self._table[:, 0] >= 0).all())

    @property
    def _hashes(self) -> Array:
        return np.frombuffer(self.hashes, "<u4")

    @property
    def _table(self) -> Array:
        return np.frombuffer(self.weights, np.int8).reshape(1 + self.n_terms, -1)

    def apply(self, all_terms: list[Array], n_rows: int) -> Array:
        """Return columns of the root of each text's number of words and pairs, their rarity, and then the outputs.

        Words and character n-grams each have their own norm.
        """
        counts, sums = zip(*(self._sums(terms, n_rows) for terms in all_terms), strict=True)
        outputs = sum(each[:, 1:] / np.sqrt(each[:, :1] + NORM_FLOOR) for each in sums)
        rarity = sums[0][:, 0] / np.maximum(counts[0], 1)
        return np.column_stack([np.sqrt(counts[0]), rarity, outputs * np.array(self.scales)])

    def _sums(self, terms: Array, n_rows: int) -> tuple[Array, Array]:
        """Return how many terms each text has, and the sum of their rows of the table."""
        rows, hashes = rows_and_hashes(terms)
        counts = np.bincount(rows, minlength=n_rows)
        starts = np.cumsum(counts) - counts
        looked_up = self._table.take(_row_of_hash(self.hashes).take(hashes), axis=0)
        sums = np.zeros((n_rows, looked_up.shape[1]))
        sums[counts > 0] = np.add.reduceat(looked_up, starts[counts > 0], dtype=np.int32)
        return counts, sums

    def to_onnx(self, all_terms: "list[Value]", n_rows: "Value") -> "Value":
        """Return the graph of `apply`. It looks up all terms at once, since the keys are most of its size."""
        graph = n_rows.graph
        width = 1 + len(self.scales)
        hashes = graph.apply("Concat", *all_terms, axis=0)("Mod", [2**HASH_BITS])
        positions = hashes.look_up(self._hashes.tolist(), range(1, 1 + self.n_terms), 0)
        with_ones = np.pad(self._table, [(0, 0), (0, 1)], constant_values=1)  # whose sums are the counts
        looked_up = positions.take_from(with_ones).cast(np.float64)

        sums = []
        start = graph.constant([0])
        for terms in all_terms:
            stop = start + terms.n_rows()
            sums.append(looked_up("Slice", start, stop).sums_by_row(terms / [2**HASH_BITS], n_rows))
            start = stop
        outputs = reduce(add, (each.columns(1, width) / (each.columns(0, 1) + NORM_FLOOR)("Sqrt") for each in sums))
        counts = sums[0].columns(width, width + 1)
        rarity = sums[0].columns(0, 1) / counts("Max", 1)
        return graph.joined([counts("Sqrt"), rarity, outputs * np.array(self.scales)])


@lru_cache(maxsize=8)
def _row_of_hash(hashes: bytes) -> Array:
    """Return the table's row for every hash. It takes 8 MB, so the folds' copies share it, and a pickle lacks it."""
    known = np.frombuffer(hashes, "<u4")
    rows = np.zeros(2**HASH_BITS, np.uint16)
    rows[known] = 1 + np.arange(len(known))
    return rows
