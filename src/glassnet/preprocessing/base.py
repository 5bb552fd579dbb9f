"""What every kind of column does.

To add a kind, subclass `ColumnEncoder` in a file of its own and list it in `inference.KINDS`. It needs `kind`, its
parts' names, `infer`, `parse` and `split`; the rest has defaults. Training, streaming, the model file, the commands and
the report then work with it, and ONNX does once it has `split_onnx`.

- A kind whose values are text that repeats subclasses `CategoryEncoder` instead, and needs no `split`. Free text must
  parse to numbers, such as its words' hashes, since a streamed table keeps only the categories that repeat.
- What `split` needs from the training rows, such as a vocabulary, comes from `learn`, and is saved by `file_keys`.
- If that reads the targets, set `uses_targets`. Training rows then get out-of-fold values, so that none leaks its own.

`tests/preprocessing/test_new_kind.py` has a whole example of each.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np

from glassnet import limits
from glassnet.core import Array
from glassnet.data.dataset import Dataset, row_counts
from glassnet.data.table import Column, Table
from glassnet.data.targets import Targets
from glassnet.errors import CountedNotice, GlassnetError, Notify, ignore
from glassnet.io.dates import seconds_of
from glassnet.options import as_typed
from glassnet.preprocessing.features import NumericFeature, OneHotFeature

if TYPE_CHECKING:
    from glassnet.onnx_graph import Value

Categories: TypeAlias = tuple[list[str], Array]  # as `Column.categories` returns them
Parts: TypeAlias = tuple[dict[str, Array], dict[str, Categories]]  # a column's numbers and categories, by name
Extracted: TypeAlias = tuple[list[Array], list[Array]]  # values for each numeric feature; positions for each one-hot

AS_ASKED = "as asked"
N_CROSS_FITTING_FOLDS = 5


class EncoderContext(NamedTuple):
    """What fitting an encoder may know besides its column."""

    n_bins: int
    predicts_later_rows: bool = False
    # For a streamed table's categorical columns: a spelling of each category, and its rows in the whole table.
    category_counts: Mapping[str, tuple[list[str], Array]] | None = None
    folds: Array | None = None  # each row's fold for cross-fitting, if any column `uses_targets`
    weights: Array | None = None  # the rows' sample weights, which say how many rows each stands for; no class weights
    category_weights: Mapping[str, Array] | None = None  # beside `category_counts`: each one's sum of those weights


@dataclass(frozen=True)
class ColumnEncoder:
    """How one column is read and encoded. `infer` makes one that can parse. After `learn` and `fit`, it can encode."""

    kind: ClassVar[str]  # its name for `column_kinds`, and in the model file
    file_keys: ClassVar[dict[str, str]] = {}  # the model file's key for each field that the subclass adds, and its name

    is_used: ClassVar[bool] = True
    is_categorical: ClassVar[bool] = False  # only a `CategoryEncoder` is: it parses to text, whose values have no order
    is_text: ClassVar[bool] = False  # like a categorical column, it must be read as it is spelt
    uses_targets: ClassVar[bool] = False  # in `learn`
    is_temporal: ClassVar[bool] = False  # it says when a row happened
    onnx_dtype: ClassVar[type] = np.float64  # of its input in a graph

    name: str
    reason: str = ""  # why it is of this kind, where that is not plain; only for showing
    numeric: list[NumericFeature] = field(default_factory=list, kw_only=True)
    one_hot: list[OneHotFeature] = field(default_factory=list, kw_only=True)
    # For each cross-fitting fold, a copy that has learned without it. A field that is not compared is not saved.
    without_fold: list["ColumnEncoder"] = field(default_factory=list, kw_only=True, compare=False, repr=False)

    @property
    def numeric_parts(self) -> tuple[str, ...]:
        """The names of the numbers that `split` returns. They may depend on what it has learned."""
        return ()

    @property
    def categorical_parts(self) -> tuple[str, ...]:
        return ()

    @property
    def one_hot_inputs(self) -> list[OneHotFeature]:
        """The one-hot features that the networks read: all of them, or none if they are only keys of crosses."""
        return self.one_hot

    # Reading

    @classmethod
    def infer(cls, column: Column, table: Table) -> Self | None:
        """Return an encoder for the column, or None if it is not of this kind."""
        raise NotImplementedError

    @classmethod
    def as_asked(cls, column: Column, table: Table) -> Self:
        """Return an encoder for a column that the user says is of this kind."""
        return cls(column.name, AS_ASKED)

    def parse(self, column: Column, table: Table) -> Column:
        """Return the column as numbers of any width or datetime64[s]; if it `is_categorical`, as text.

        A column that is already parsed must come back as it is. A streamed table is kept on disk in this form.
        """
        return column

    def why_ignored(self, parsed: Column, table: Table, weights: Array | None = None) -> "IgnoredColumn | None":
        """Return what replaces this encoder if there is nothing to learn from the column."""
        values = self.sort_keys(parsed).astype(np.float64, copy=False)
        present = values[~np.isnan(values)]
        if not len(present) or (len(present) == len(values) and present.min() == present.max()):
            return IgnoredColumn.constant(self.name, table, is_empty=not len(present))
        return None

    def is_row_number(self, parsed: Column, table: Table, targets: Sequence[Targets]) -> bool:
        """Return whether the column only numbers the rows. `table` is parsed. There may be no `targets`."""
        return False

    def sort_keys(self, parsed: Column) -> Array:
        """Return a number for each row, equal where cells mean the same in any table. It finds duplicates and leaks."""
        if parsed.is_datetime:
            return seconds_of(parsed.values)
        if parsed.values.ndim == 1:
            return parsed.values
        factors = np.random.default_rng(0).random(parsed.values.shape[1])  # so that unequal rows get unequal sums
        return np.asarray((parsed.values * factors).sum(axis=1))

    def refuse_invalid(self, column: Column, table: Table, is_invalid: Array) -> None:
        """Raise an error that names the first cell that `parse` could not read, if there is one."""
        if not is_invalid.any():
            return
        cure = "mend those cells, or empty them"
        if not (self.numeric or self.one_hot):  # so this is training, where the kind can still be set
            cure = f"mend those cells, or read them as missing with {as_typed('column_kinds', {self.name: self.kind})}"
            if self.kind == "number":
                cure += f"; if it holds codes, use {as_typed('column_kinds', {self.name: 'category'})}"
        table.refuse_invalid(column, is_invalid, self.kind, cure)

    # Encoding

    def learn(self, parsed: Column, rows: Dataset) -> Self:
        """Return a copy with what `split` needs from the training rows, or from the sample of a streamed table.

        `rows` has their targets and weights.
        """
        return self

    def cross_fit(self, parsed: Column, rows: Dataset, folds: Array) -> Self:
        """Learn from all of the rows, and also without each fold."""
        copies: list[ColumnEncoder] = []
        for fold in range(N_CROSS_FITTING_FOLDS):
            others = np.flatnonzero(folds != fold)
            copies.append(self.learn(parsed.take(others), rows.take(others)))
        return replace(self.learn(parsed, rows), without_fold=copies)

    def split(self, parsed: Column) -> Parts:
        """Return the numbers (float64, with NaN for missing) and the categories that the column is made of."""
        raise NotImplementedError

    def _split_out_of_fold(self, parsed: Column, folds: Array | None) -> Parts:
        """Split training rows. After `cross_fit`, a row's numbers come from the copy that has not seen its target."""
        if not self.without_fold:
            return self.split(parsed)
        out_of_fold: dict[str, Array] = defaultdict(lambda: np.empty(len(parsed.values)))
        for fold, encoder in enumerate(self.without_fold):
            rows = np.flatnonzero(folds == fold)
            for part, values in encoder.split(parsed.take(rows))[0].items():
                out_of_fold[part][rows] = values
        categories = self.split(parsed)[1] if self.categorical_parts else {}
        return dict(out_of_fold), categories

    def fit(self, parsed: Column, context: EncoderContext) -> Self:
        """Return a copy with a feature for each part, fitted on the training rows."""
        numbers, categories = self._split_out_of_fold(parsed, context.folds)
        numeric = [NumericFeature.fit(part, values, context.n_bins) for part, values in numbers.items()]
        one_hot = self.fit_one_hot(parsed, categories, context)
        limits.CATEGORIES.check(sum(feature.width for feature in one_hot), f"column {self.name!r}")
        return replace(self, numeric=numeric, one_hot=one_hot)

    def fit_one_hot(
        self, parsed: Column, categories: dict[str, Categories], context: EncoderContext
    ) -> list[OneHotFeature]:
        weights = row_counts(context.weights)
        return [OneHotFeature.fit(part, *values, weights) for part, values in categories.items()]

    def extract(self, column: Column, table: Table, notify: Notify) -> Extracted:
        """Return what each feature reads from a column, which need not be parsed. Notify of unfamiliar values."""
        numbers, categories = self.split(self.parse(column, table))
        values = [numbers[feature.part] for feature in self.numeric]
        positions = [feature.positions(*categories[feature.part]) for feature in self.one_hot]
        if values:
            _notify_of_unfamiliar_numbers(column, self.numeric[0], values[0], table, notify)
        return values, positions

    def extract_cell(self, cell: object) -> Sequence[float] | None:
        """Return `extract`'s values and then its positions for one ordinary cell, if there is a quick way to."""
        return None

    def extract_training_rows(self, parsed: Column, table: Table, folds: Array | None) -> Extracted:
        """Do as `extract` does, with out-of-fold values where they depend on the targets."""
        values, positions = self.extract(parsed, table, ignore)
        if self.without_fold:
            numbers, _ = self._split_out_of_fold(parsed, folds)
            values = [numbers[feature.part] for feature in self.numeric]
        return values, positions

    @property
    def part_keys(self) -> list[tuple[str, str]]:
        """The column's name and the part's, for each numeric feature and then each one-hot."""
        parts = [each.part for each in self.numeric] + [each.part for each in self.one_hot]
        return [(self.name, part) for part in parts]

    def by_part(self, values: list[Array], positions: list[Array]) -> dict[tuple[str, str], Array]:
        """Return what `extract` gave, by the column's name and the part's, as a cross reads it."""
        return dict(zip(self.part_keys, values + positions, strict=True))

    def check(self) -> None:
        """Raise ValueError if it is malformed, or could not be read back from a file."""
        saved = {*_BASE_FIELDS, *self.file_keys.values()}
        unsaved = [each.name for each in fields(self) if each.compare and each.name not in saved]
        if unsaved:
            raise ValueError(f"the kind {self.kind!r} has no `file_keys` for {unsaved}")
        has_its_parts = tuple(feature.part for feature in self.numeric) == self.numeric_parts
        has_its_parts &= all(feature.part in self.categorical_parts for feature in self.one_hot)
        has_its_parts &= len(set(self.part_keys)) == len(self.part_keys)  # compiled code finds each by its position
        are_valid = all(each.is_valid for each in self.numeric) and all(each.is_valid for each in self.one_hot)
        if not (has_its_parts and are_valid):
            raise ValueError(f"column {self.name!r} has features that do not fit it")

    # Showing

    def details(self) -> list[str]:
        """Return what the user should know of how the column is read, as a few short phrases."""
        return [self.reason] if self.reason else []

    def describe(self) -> str:
        """Return what was done with the column, in a few words."""
        phrases = [self.kind, *self.details()]
        if any(feature.has_missing_indicator for feature in self.numeric):
            phrases.append("missing values imputed, with an indicator")
        return ", ".join(phrases)

    def summarize(self, parsed: Column) -> dict[str, Any]:
        """Return what `glassnet columns` shows: the values as the model will get them, so that a misreading shows."""
        is_missing = np.isnan(self.sort_keys(parsed))
        present = parsed.values[~is_missing]
        ends = [present.min(), present.max()] if present.ndim == 1 and len(present) else []
        shown = [str(np.datetime_as_string(end, "auto")) if parsed.is_datetime else f"{end:.10g}" for end in ends]
        why = ", ".join(self.details()) or f"every value is a {self.kind}"
        return {"kind": self.kind, "why": why, "missing": int(is_missing.sum()), "range": shown}

    def grid(self, parsed: Column) -> Column | None:
        """Return a parsed column of values to plot partial dependence over, or None. None may be a single row's own."""
        return None

    # Exporting

    def split_onnx(self, given: "Value") -> "dict[str, Value]":
        """Return the graph of `split`, from a (rows, 1) input. A categorical part must give one of its `onnx_keys`."""
        raise GlassnetError(f"column {self.name!r} is of the kind {self.kind!r}, which cannot be exported to ONNX")

    def onnx_keys(self, feature: OneHotFeature) -> tuple[list[str] | list[int], Array]:
        """Return the values that a categorical part may have in a graph, and the position of each, or −1."""
        return list(feature.written), np.array(list(feature.written.values()), np.intp)

    def onnx_caveat(self) -> str | None:
        """Return what a graph leaves to its caller for this column, with {} for the names of all such columns."""
        return None


_BASE_FIELDS = [each.name for each in fields(ColumnEncoder)]


def _notify_of_unfamiliar_numbers(
    column: Column, feature: NumericFeature, values: Array, table: Table, notify: Notify
) -> None:
    subject = f"Column {column.name!r} has"
    is_far_out = feature.is_far_out(values)
    if is_far_out.any():
        row = table.name_first_row(is_far_out)
        rest = f" far outside the range seen in training, first in {row}. The effect is capped."
        notify(CountedNotice(subject, is_far_out.sum(), "value", rest))
    n_missing = 0 if feature.has_missing_indicator else np.isnan(values).sum()
    if n_missing:
        notify(CountedNotice(subject, n_missing, "missing value", ", and had none in training. The median is imputed."))


def trimmed_range(values: Array) -> Array:
    """Return the lowest and highest value, short of the few most extreme, which may be mistakes."""
    tail = np.clip(2.5 / len(values), 0.003, 0.05)
    return np.asarray(np.quantile(values, [tail, 1 - tail]))


@dataclass(frozen=True)
class IgnoredColumn(ColumnEncoder):
    """A column that the model does not read."""

    kind = "ignore"
    file_keys: ClassVar[dict[str, str]] = {"has_role": "has_role"}
    is_used = False

    is_surprising: bool = field(default=False, compare=False)  # it seems to hold something, so the user is told
    has_role: bool = field(default=False, kw_only=True)  # it held weights or groups, so new rows need not have it

    @classmethod
    def infer(cls, column: Column, table: Table) -> None:
        return None

    @classmethod
    def constant(cls, name: str, table: Table, is_empty: bool) -> "IgnoredColumn":
        reason = "empty" if is_empty else "always the same"
        if table.is_sample:
            return cls(name, f"{reason} in the sample", is_surprising=True)
        return cls(name, reason)

    def parse(self, column: Column, table: Table) -> Column:
        return Column(column.name, np.zeros(table.n_rows, np.int8))

    def split(self, parsed: Column) -> Parts:
        return {}, {}

    def describe(self) -> str:
        return f"left out: {self.reason}"

    def summarize(self, parsed: Column) -> dict[str, Any]:
        return {"kind": self.kind, "why": self.reason}
