"""The matrix that a network reads: dense columns first, then sparse ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassnet.core import Array


@dataclass(frozen=True, eq=False)
class SparseRows:
    """Compressed sparse rows: row r holds `values[starts[r]:starts[r + 1]]`, in the matching `columns`."""

    starts: Array  # (rows + 1,), int64
    columns: Array  # (entries,), int32
    values: Array  # (entries,)
    width: int

    def __post_init__(self) -> None:
        # Compiled code follows these indices unchecked.
        for array in (self.starts, self.columns, self.values):
            if array.ndim != 1 or not array.flags.c_contiguous:
                raise ValueError("sparse rows need contiguous vectors")
        if self.starts.dtype != np.int64 or self.columns.dtype != np.int32:
            raise ValueError("sparse rows need int64 starts and int32 columns")
        if self.starts[0] != 0 or (np.diff(self.starts) < 0).any():
            raise ValueError("sparse rows' starts must rise from 0")
        if not self.starts[-1] == len(self.columns) == len(self.values):
            raise ValueError("sparse rows' last start must be their number of entries")
        if len(self.columns) and not 0 <= self.columns.min() <= self.columns.max() < self.width:
            raise ValueError("a sparse column is out of range")

    @classmethod
    def one_hot(cls, active: Array, width: int, dtype: np.dtype[np.floating]) -> "SparseRows":
        """Return one-hot rows from a (rows, features) matrix of the column that each turns on, or −1 for none."""
        present = active >= 0
        starts = np.concatenate([[0], np.cumsum(present.sum(axis=1))]).astype(np.int64)
        return cls(starts, active[present].astype(np.int32), np.ones(starts[-1], dtype), width)

    @classmethod
    def joined(cls, parts: Sequence["SparseRows"]) -> "SparseRows":
        """Return the parts' rows, one part after another."""
        starts = np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)]), dtype=np.int64)
        columns = np.concatenate([part.columns for part in parts])
        values = np.concatenate([part.values for part in parts])
        return cls(starts, columns, values, parts[0].width)


@dataclass(frozen=True, eq=False)
class Rows:
    """Encoded rows. The sparse part holds one-hot categories, or a sparse matrix that the user gave."""

    dense: Array  # (rows, dense columns), C-contiguous; may have no columns
    sparse: SparseRows | None = None

    def __post_init__(self) -> None:
        if self.dense.ndim != 2 or not self.dense.flags.c_contiguous or self.dense.dtype not in (np.float32, float):
            raise ValueError("dense rows must be a C-contiguous matrix of float32 or float64")
        if self.sparse and (len(self.sparse.starts) != len(self) + 1 or self.sparse.values.dtype != self.dense.dtype):
            raise ValueError("the dense and the sparse part must have the same rows and dtype")

    @classmethod
    def of(cls, matrix: Any) -> "Rows":
        """Return the rows of an array or a SciPy CSR matrix, with no copy of what already fits."""
        if isinstance(matrix, np.ndarray):
            return cls(np.ascontiguousarray(matrix))
        n_rows, n_columns = matrix.shape
        sparse = SparseRows(
            np.ascontiguousarray(matrix.indptr, np.int64),
            np.ascontiguousarray(matrix.indices[: matrix.nnz], np.int32),
            np.ascontiguousarray(matrix.data[: matrix.nnz]),
            n_columns,
        )
        return cls(np.empty((n_rows, 0), matrix.dtype), sparse)

    def __len__(self) -> int:
        return len(self.dense)

    @property
    def width(self) -> int:
        return int(self.dense.shape[1]) + (self.sparse.width if self.sparse else 0)

    def only(self, dense_columns: Array) -> "Rows":
        """Return the rows with only these dense columns, which must be in order, and all of the sparse ones."""
        is_whole = len(dense_columns) == self.dense.shape[1]
        return self if is_whole else Rows(self.dense.take(dense_columns, axis=1), self.sparse)

    def matrix(self, rows: Array) -> Array:
        """Return the chosen rows as one dense matrix, with their zeros written out."""
        matrix = np.zeros((len(rows), self.width), self.dense.dtype)
        matrix[:, : self.dense.shape[1]] = self.dense[rows]
        sparse = self.sparse
        if sparse:
            for out, row in zip(matrix[:, self.dense.shape[1] :], rows, strict=True):
                entries = slice(sparse.starts[row], sparse.starts[row + 1])
                np.add.at(out, sparse.columns[entries], sparse.values[entries])
        return matrix

    def __matmul__(self, weights: Array) -> Array:
        """Return rows @ weights, with each sparse entry a look-up."""
        dense_width = self.dense.shape[1]
        product: Array = self.dense @ weights[:dense_width]
        sparse = self.sparse
        if sparse:
            lengths = np.diff(sparse.starts)
            for position in range(lengths.max(initial=0)):  # every row's first entry, then every row's second
                rows = np.flatnonzero(lengths > position)
                entries = sparse.starts[rows] + position
                looked_up = weights.take(dense_width + sparse.columns[entries], axis=0)
                looked_up *= sparse.values[entries, None]
                product[rows if len(rows) < len(self) else slice(None)] += looked_up  # a slice adds in place
        return product
