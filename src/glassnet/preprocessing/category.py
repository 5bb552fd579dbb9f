"""Categorical columns: text, a categorical dtype, or codes with leading zeros. They are one-hot encoded."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import hash_text
from glassnet.data.table import Column, Table
from glassnet.errors import CountedNotice, Notify, counted, listed
from glassnet.io.numbers import ParsedNumbers, common_unit, looks_numeric
from glassnet.io.text import MISSING, case_matters
from glassnet.preprocessing.base import (
    AS_ASKED,
    Categories,
    ColumnEncoder,
    EncoderContext,
    Extracted,
    IgnoredColumn,
    Parts,
)
from glassnet.preprocessing.features import FEWEST_PER_CATEGORY, OneHotFeature

if TYPE_CHECKING:
    from glassnet.onnx_graph import Value

_FEWEST_DISTINCT = 20  # with fewer rows, values that never repeat are no sign of anything
_EXAMPLES = 3
_MOST_PLOTTED = 8


@dataclass(frozen=True)
class CategoryEncoder(ColumnEncoder):
    kind = "category"
    categorical_parts = ("value",)
    file_keys: ClassVar[dict[str, str]] = {"keep_case": "keep_case"}
    is_categorical = True
    onnx_dtype = object

    keep_case: bool = False

    @classmethod
    def infer(cls, column: Column, table: Table) -> Self | None:
        if column.is_categorical:
            return cls._for(column, "")
        if column.spellings is None:
            return None
        bare = column.without_unit(common_unit(column.spellings))
        if not bare.holds_numbers():
            encoder = cls._for(column, _stray_word_among_numbers(bare))
        elif bare.has_leading_zeros():
            encoder = cls._for(column, "codes with leading zeros")
        else:
            return None
        # Measurements with many words among them are no names, though they repeat as seldom.
        if _has_fractions(bare) and _almost_never_repeat(*column.categories(encoder.keep_case)):
            return None
        return encoder

    @classmethod
    def as_asked(cls, column: Column, table: Table) -> Self:
        return cls._for(column, AS_ASKED)

    @classmethod
    def _for(cls, column: Column, reason: str) -> Self:
        spellings, _ = column.text()
        return cls(column.name, reason, keep_case=case_matters(spellings))

    def why_ignored(self, parsed: Column, table: Table) -> IgnoredColumn | None:
        categories, codes = parsed.categories(self.keep_case)
        if len(categories) == 1:
            return IgnoredColumn.constant(self.name, table, is_empty=categories == [""])
        if _almost_never_repeat(categories, codes):
            return IgnoredColumn(self.name, "its values almost never repeat, like names or IDs", is_surprising=True)
        return None

    def sort_keys(self, parsed: Column) -> Array:
        categories, codes = parsed.categories(self.keep_case)
        return hash_text(categories)[codes]

    def split(self, parsed: Column) -> Parts:
        return {}, {"value": parsed.categories(self.keep_case)}

    def fit_one_hot(
        self, parsed: Column, categories: dict[str, Categories], context: EncoderContext
    ) -> list[OneHotFeature]:
        sources = [(parsed, categories["value"])]
        if context.category_counts:
            all_spellings, n_rows = context.category_counts[self.name]
            whole = Column.from_text(self.name, all_spellings)
            whole_categories = whole.categories(self.keep_case)
            sources.append((whole, whole_categories))
            feature = OneHotFeature.fit("value", *whole_categories, n_rows)
        else:
            feature = OneHotFeature.fit("value", *categories["value"])

        known: set[str] = set()
        for column, its_categories in sources:
            spellings, codes = column.text()
            is_known = feature.positions(*its_categories) >= 0
            known.update(spellings[code] for code in np.unique(codes[is_known]))
        return [replace(feature, spellings=sorted(known - {*feature.categories, *MISSING}))]

    def extract(self, column: Column, table: Table, notify: Notify) -> Extracted:
        values = super().extract(column, table, notify)[0] if self.numeric else []  # which a subclass may add
        categories, codes = self.parse(column, table).categories(self.keep_case)
        positions = self.one_hot[0].positions(categories, codes)
        is_unknown = positions < 0
        if is_unknown.any():
            unknown = listed((categories[code] or "(empty)" for code in np.unique(codes[is_unknown])), 3)
            rest = f" with a category that training saw rarely or never: {unknown}. The column is ignored for those."
            notify(CountedNotice(f"Column {column.name!r} has", is_unknown.sum(), "row", rest))
        return values, [positions]

    def check(self) -> None:
        super().check()
        if len(self.one_hot) != 1:
            raise ValueError(f"column {self.name!r} must have one list of categories")

    def describe(self) -> str:
        categories = set(self.one_hot[0].categories)
        phrases = [self.kind, *self.details(), counted(len(categories - {""}), "category")]
        if "" in categories:
            phrases.append("and one for missing values")
        if self.keep_case:
            phrases.append("case-sensitive")
        return ", ".join(phrases)

    def summarize(self, parsed: Column) -> dict[str, Any]:
        categories, codes = parsed.categories(self.keep_case)
        counts = dict(enumerate(np.bincount(codes).tolist()))
        n_missing = counts.pop(0) if categories[0] == "" else 0
        commonest = sorted(counts, key=counts.__getitem__, reverse=True)[:_EXAMPLES]
        return {
            "kind": self.kind,
            "why": f"{self.reason or 'text'}, {counted(len(counts), 'category')}",
            "missing": n_missing,
            "categories": len(counts),
            "values": [_first_spelling(parsed, codes == code) for code in commonest],
        }

    def grid(self, parsed: Column) -> Column | None:
        categories, codes = parsed.categories(self.keep_case)
        commonest = Counter(codes.tolist()).most_common(_MOST_PLOTTED)
        shown = [code for code, count in commonest if count >= FEWEST_PER_CATEGORY]
        spellings = [_first_spelling(parsed, codes == code) if categories[code] else "" for code in shown]
        return Column.from_text(self.name, spellings)

    def split_onnx(self, given: "Value") -> "dict[str, Value]":
        if type(self).parse is not ColumnEncoder.parse:  # a subclass that parses must say how a graph does that
            return super().split_onnx(given)
        return {"value": given}

    def onnx_keys(self, feature: OneHotFeature) -> tuple[list[str], Array]:
        cased = (form(each) for each in feature.categories for form in (str, str.upper, str.title, str.capitalize))
        spellings = sorted({*cased, *feature.spellings, *MISSING})
        return spellings, feature.positions(*Column.from_text("", spellings).categories(self.keep_case))

    def onnx_caveat(self) -> str:
        return (
            "The graph folds no letter case, spaces or Unicode form. It knows each category as training spelt it, and"
            ' in lower, upper and title case; any other text is unknown to it. Give text, with "" if missing, in {}.'
        )


def _first_spelling(column: Column, is_row: Array) -> str:
    spellings, codes = column.text()
    return str(spellings[codes[is_row.argmax()]])


def _almost_never_repeat(categories: list[str], codes: Array) -> bool:
    counts = np.bincount(codes)[[each != "" for each in categories]]
    has_enough = counts.sum() >= max(_FEWEST_DISTINCT, len(codes) / 2)
    return bool(has_enough and (counts == 1).sum() > 0.9 * counts.sum())


def _has_fractions(column: Column) -> bool:
    """Return whether most of its spellings are numbers that are not whole."""
    spellings, _ = column.text()
    sample = ParsedNumbers.read(spellings[:: max(1, len(spellings) // 200)])
    fractions, _ = np.modf(np.fmax(sample.point, sample.comma))
    return bool((fractions != 0)[sample.is_number].sum() > len(fractions) / 2)


def _stray_word_among_numbers(column: Column) -> str:
    """Return the reason for a category that may be small numbers with a typing mistake, or ""."""
    spellings, codes = column.text()
    if not looks_numeric(spellings) or not column.parsed_numbers.is_number.any():
        return ""
    is_invalid = column.parsed_numbers.is_invalid[codes]
    if not 0 < is_invalid.mean() <= 0.05:
        return ""
    word = listed([_first_spelling(column, is_invalid)])
    return f"for {word} among its numbers (the kind 'number' reads that as missing)"
