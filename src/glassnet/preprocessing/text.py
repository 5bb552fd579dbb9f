"""Text columns: reviews, titles and names. `TextVectorizer` makes their numbers."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.data.table import Column, Table
from glassnet.errors import Notify, counted, ignore
from glassnet.io.numbers import common_unit
from glassnet.io.text import MISSING
from glassnet.preprocessing.base import AS_ASKED, N_CROSS_FITTING_FOLDS, ColumnEncoder, Extracted, Parts
from glassnet.preprocessing.category import CategoryEncoder
from glassnet.preprocessing.text_detection import FEWEST_TEXTS, holds_words, typical_words
from glassnet.preprocessing.text_vectorizer import TextVectorizer
from glassnet.preprocessing.vocabulary import FEWEST_WRITTEN

if TYPE_CHECKING:
    from glassnet.onnx_graph import Value

_SAMPLE_ROWS = 20_000
_FEWEST_CATEGORIES = 100  # below which words add nothing to them
_OFTEN_REPEATED = 0.25  # of the filled rows, that share their text with two or more others
_OFTEN_NEW = 0.05  # of the filled rows, that share it with none
_SELDOM_NEW = 0.01
_SENTENCE = 6  # words
_FIELD_BYTES = 6  # of the whole numbers that a float64 holds exactly

_CAVEAT = (
    'The graph needs ONNX Runtime, whose Tokenizer operator reads text. Give it as it is, with "" if missing, in {}.'
)


@dataclass(frozen=True)
class _ReadsWords(ColumnEncoder):
    """What both kinds of text do."""

    is_text = True
    uses_targets = True
    onnx_dtype = object

    vectorizer: TextVectorizer = field(default_factory=TextVectorizer, kw_only=True)

    @property
    def numeric_parts(self) -> tuple[str, ...]:
        return self.vectorizer.parts

    def _symbols(self, column: Column) -> Iterator[Array]:
        """Yield each row's symbols, a block at a time."""
        spellings, codes = column.text()
        return self.vectorizer.read([spellings[code] for code in codes.tolist()])

    def _numbers(self, column: Column) -> dict[str, Array]:
        """Return each row's numbers. A text that repeats is read once."""
        spellings, codes = column.text()
        by_spelling = self.vectorizer.numbers(self.vectorizer.read(spellings))
        return {part: values[codes] for part, values in by_spelling.items()}

    def learn(self, parsed: Column, rows: Dataset) -> Self:
        folds = np.random.default_rng(0).permutation(len(rows)) % N_CROSS_FITTING_FOLDS
        return replace(self.cross_fit(parsed, rows, folds), without_fold=[])

    def cross_fit(self, parsed: Column, rows: Dataset, folds: Array) -> Self:
        *others, average = self.vectorizer.cross_fit(self._symbols(parsed), rows, folds.astype(np.intp))
        copies: list[ColumnEncoder] = [replace(self, vectorizer=each) for each in others if each.n_scores]
        return replace(self, vectorizer=average, without_fold=copies)

    def check(self) -> None:
        if not self.vectorizer.is_valid:
            raise ValueError(f"column {self.name!r} has malformed terms")
        super().check()


@dataclass(frozen=True)
class TextEncoder(_ReadsWords):
    """Text that seldom repeats. It parses to a checksum and then its symbols, so that a streamed table can keep it."""

    kind = "text"
    file_keys: ClassVar[dict[str, str]] = {"vectorizer": "vectorizer"}

    @classmethod
    def infer(cls, column: Column, table: Table) -> Self | None:
        repeats = _Repeats.of(column)
        if repeats.n_texts < FEWEST_TEXTS or repeats.repeated_share >= _OFTEN_REPEATED:
            return None
        cells = _filled_cells(column)
        return cls(column.name, vectorizer=TextVectorizer.for_texts(cells)) if _is_text(column, cells) else None

    @classmethod
    def as_asked(cls, column: Column, table: Table) -> Self:
        return cls(column.name, AS_ASKED, vectorizer=TextVectorizer.for_texts(_filled_cells(column)))

    @property
    def _symbol_dtype(self) -> np.dtype[Any]:
        return np.dtype("u1" if self.vectorizer.alphabet.size < 256 else "<u2")

    def parse(self, column: Column, table: Table) -> Column:
        if column.values.ndim == 2:
            return column
        n_fields = math.ceil(self.vectorizer.length * self._symbol_dtype.itemsize / _FIELD_BYTES)
        values = np.empty((len(column.values), 1 + n_fields))
        values[:, 0] = self.sort_keys(column)
        for block, symbols in zip(self.vectorizer.blocks(len(values)), self._symbols(column), strict=True):
            values[block, 1:] = _packed(symbols.astype(self._symbol_dtype), n_fields)
        return Column(column.name, values)

    def _symbols(self, column: Column) -> Iterator[Array]:
        if column.values.ndim == 1:
            yield from super()._symbols(column)
            return
        for block in self.vectorizer.blocks(len(column.values)):
            yield _unpacked(column.values[block, 1:], self._symbol_dtype)

    def sort_keys(self, parsed: Column) -> Array:
        if parsed.values.ndim == 2:
            return parsed.values[:, 0]
        spellings, codes = parsed.text()
        return np.asarray(np.array([_checksum(each) for each in spellings], float)[codes])

    def split(self, parsed: Column) -> Parts:
        if parsed.values.ndim == 1:
            return self._numbers(parsed), {}
        return self.vectorizer.numbers(self._symbols(parsed)), {}

    def extract(self, column: Column, table: Table, notify: Notify) -> Extracted:
        numbers, _ = self.split(column)
        return [numbers[feature.part] for feature in self.numeric], []

    def extract_training_rows(self, parsed: Column, table: Table, folds: Array | None) -> Extracted:
        numbers, _ = self._split_out_of_fold(parsed, folds)
        return [numbers[feature.part] for feature in self.numeric], []

    def describe(self) -> str:
        return ", ".join([self.kind, *self.details(), _terms_used(self.vectorizer)])

    def summarize(self, parsed: Column) -> dict[str, Any]:
        why = self.reason or "words, in cells that seldom repeat"
        return {"kind": self.kind, "why": why, "missing": int(np.isnan(self.sort_keys(parsed)).sum())}

    def split_onnx(self, given: "Value") -> "dict[str, Value]":
        return self.vectorizer.to_onnx(given)

    def onnx_caveat(self) -> str:
        return _CAVEAT


@dataclass(frozen=True)
class TextCategoryEncoder(_ReadsWords, CategoryEncoder):
    """Text that often repeats is a category. Its words speak for the texts that are rare or new."""

    kind = "text_category"
    file_keys: ClassVar[dict[str, str]] = CategoryEncoder.file_keys | {"vectorizer": "vectorizer"}

    @classmethod
    def infer(cls, column: Column, table: Table) -> Self | None:
        repeats = _Repeats.of(column)
        if repeats.n_texts < _FEWEST_CATEGORIES or repeats.repeated_share < _OFTEN_REPEATED:
            return None
        cells = _filled_cells(column)
        if (repeats.new_share < _OFTEN_NEW and typical_words(cells) < _SENTENCE) or not _is_text(column, cells):
            return None
        return replace(cls.for_column(column, table, ""), vectorizer=TextVectorizer.for_texts(cells))

    @classmethod
    def as_asked(cls, column: Column, table: Table) -> Self:
        return replace(
            cls.for_column(column, table, AS_ASKED), vectorizer=TextVectorizer.for_texts(_filled_cells(column))
        )

    @property
    def numeric_parts(self) -> tuple[str, ...]:
        return self.vectorizer.parts if self.vectorizer.n_scores else ()

    def without_categories(self) -> TextEncoder:
        """Return an encoder that reads only the words of the same parsed column."""
        return TextEncoder(self.name, self.reason, vectorizer=self.vectorizer)

    def cross_fit(self, parsed: Column, rows: Dataset, folds: Array) -> Self:
        """Where other folds have nearly every row's text, its words would only add noise to its category."""
        _, codes = self.categories(parsed)
        pairs = codes * N_CROSS_FITTING_FOLDS + folds.astype(np.intp)
        is_new = np.bincount(pairs)[pairs] == np.bincount(codes)[codes]
        return super().cross_fit(parsed, rows, folds) if is_new.mean() >= _SELDOM_NEW else self

    def split(self, parsed: Column) -> Parts:
        numbers, categories = super().split(parsed)
        return self._numbers(parsed) if self.numeric_parts else numbers, categories

    def extract(self, column: Column, table: Table, notify: Notify) -> Extracted:
        if not self.numeric:
            return super().extract(column, table, notify)
        numbers = self._numbers(column)
        positions = self.positions(column, ignore)  # a new text is no surprise, and its words are read
        return [numbers[feature.part] for feature in self.numeric], [positions]

    def describe(self) -> str:
        return f"{super().describe()}, {_terms_used(self.vectorizer)}" if self.numeric else super().describe()

    def split_onnx(self, given: "Value") -> "dict[str, Value]":
        return super().split_onnx(given) | (self.vectorizer.to_onnx(given) if self.numeric else {})

    def onnx_caveat(self) -> str:
        return (
            f"{super().onnx_caveat()} It needs ONNX Runtime for their words." if self.numeric else super().onnx_caveat()
        )


class _Repeats(NamedTuple):
    """How a column's filled cells repeat."""

    n_texts: int
    new_share: float
    repeated_share: float

    @classmethod
    def of(cls, column: Column) -> "_Repeats":
        spellings = column.spellings or []
        if len(spellings) < FEWEST_TEXTS:
            return cls(0, 0, 0)
        counts = np.bincount(column.values, minlength=len(spellings))[[each not in MISSING for each in spellings]]
        n_rows = max(1, counts.sum())
        return cls(
            int(np.count_nonzero(counts)), (counts == 1).sum() / n_rows, counts[counts >= FEWEST_WRITTEN].sum() / n_rows
        )


def _filled_cells(column: Column) -> list[str]:
    """Return the cells of some of the rows that have one."""
    spellings, codes = column.text()
    filled = codes[np.array([each not in MISSING for each in spellings], bool)[codes]]
    return [spellings[code] for code in filled[:: 1 + len(filled) // _SAMPLE_ROWS].tolist()]


def _is_text(column: Column, cells: list[str]) -> bool:
    return holds_words(cells) and not column.without_unit(common_unit(column.text()[0])).holds_numbers()


def _terms_used(vectorizer: TextVectorizer) -> str:
    if not vectorizer.n_scores:
        return "only its length, since its words predict nothing"
    return counted(vectorizer.term_weights.n_terms, "term")


def _checksum(text: str) -> float:
    """Return a number that texts share if they differ only in case and spaces, or NaN for a missing value."""
    if text in MISSING:
        return math.nan
    return zlib.crc32(" ".join(text.casefold().split()).encode(errors="replace"))


def _packed(symbols: Array, n_fields: int) -> Array:
    """Return each row's bytes as whole numbers, several to a number."""
    own = symbols.view(np.uint8)
    padded = np.pad(own, [(0, 0), (0, n_fields * _FIELD_BYTES - own.shape[1])])
    fields = np.zeros((len(symbols), n_fields, 8), np.uint8)
    fields[:, :, :_FIELD_BYTES] = padded.reshape(len(symbols), n_fields, _FIELD_BYTES)
    return np.asarray(fields.view("<i8")[:, :, 0])


def _unpacked(fields: Array, dtype: np.dtype[Any]) -> Array:
    n_rows, n_fields = fields.shape
    own = fields.astype("<i8", order="C").view(np.uint8).reshape(n_rows, n_fields, 8)[:, :, :_FIELD_BYTES]
    return np.ascontiguousarray(own).reshape(n_rows, n_fields * _FIELD_BYTES).view(dtype)
