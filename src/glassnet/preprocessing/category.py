"""Categorical columns: text, a categorical dtype, or codes with leading zeros. They are one-hot encoded."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import hash_text, row_counts
from glassnet.data.table import Column, Table
from glassnet.errors import CountedNotice, Notify, counted, listed
from glassnet.io.numbers import ParsedNumbers, common_unit, looks_numeric
from glassnet.io.text import MISSING, case_matters, normalize
from glassnet.limits import LARGEST_EXACT
from glassnet.preprocessing.base import (
    AS_ASKED,
    Categories,
    ColumnEncoder,
    EncoderContext,
    Extracted,
    IgnoredColumn,
    Parts,
)
from glassnet.preprocessing.features import FEWEST_PER_CATEGORY, RARE, SMALL_TABLE, OneHotFeature
from glassnet.preprocessing.personal import is_personal, may_be_personal
from glassnet.preprocessing.terms import FEWEST_ROWS_WRITTEN
from glassnet.preprocessing.text_detection import typical_words
from glassnet.preprocessing.vocabulary import COMMON_SHARE, FEWEST_WRITTEN, Vocabulary, near_unique

if TYPE_CHECKING:
    from glassnet.onnx_graph import Value

_FEWEST_DISTINCT = 20  # with fewer rows, values that never repeat are no sign of anything
_EXAMPLES = 3
_MOST_PLOTTED = 8
_SAMPLE_ROWS = 1000
_MOST_TOTALS = 100  # rows, each of which stands for many; a longer weighted table is more likely a survey of people

_MAY_BE_VALUES = frozenset({"NA", "N/A", "n/a", "NULL", "null"})  # of the ways to write a missing value
_REGIONS = frozenset({"EU", "EMEA", "APAC", "LATAM"})  # beside which NA is North America
_POSTCODE = re.compile(r"\d{5}(?:[- ]\d{4})?")
_STRAY_WORD = "for {} among its numbers (the kind 'number' reads that as missing)"

V = TypeVar("V", bound=Vocabulary)


@dataclass(frozen=True)
class CategoryEncoder(ColumnEncoder):
    kind = "category"
    categorical_parts = ("value",)
    file_keys: ClassVar[dict[str, str]] = {
        key: key for key in ("keep_case", "not_missing", "short_postcodes", "is_key")
    }
    is_categorical = True
    onnx_dtype = object

    keep_case: bool = False
    not_missing: list[str] = field(default_factory=list)  # words such as NA that are categories here
    short_postcodes: bool = False  # 98126-2920 is 98126
    is_key: bool = field(default=False, kw_only=True)  # only crosses read it, and it knows even the rarest category
    # Only for fitting.
    learns_personal_data: bool = field(default=False, compare=False)
    stray_word: str = field(default="", compare=False)  # which the `reason` quotes
    rare_size: float = field(default=0, compare=False, kw_only=True)  # a category of no more rows gets no input

    @classmethod
    def infer(cls, column: Column, table: Table) -> Self | None:
        if column.is_categorical:
            return cls.for_column(column, table, "")
        if are_long_codes(column):
            return cls.for_column(column, table, "codes too long to be numbers")
        if column.spellings is None:
            return None
        if _has_long_postcodes(column.spellings) and _are_postcodes(column):
            return cls.for_column(column, table, "postcodes")
        bare = column.without_unit(common_unit(column.spellings))
        if not bare.holds_numbers():
            word = _stray_word_among_numbers(bare)
            encoder = replace(
                cls.for_column(column, table, word and _STRAY_WORD.format(listed([word]))), stray_word=word
            )
        elif bare.has_leading_zeros():
            encoder = cls.for_column(column, table, "codes with leading zeros")
        else:
            return None
        # Measurements with many words among them are no names, though they repeat as seldom.
        if _has_fractions(bare) and _almost_never_repeat(*encoder.categories(column)):
            return None
        return encoder

    @classmethod
    def as_asked(cls, column: Column, table: Table) -> Self:
        return replace(cls.for_column(column, table, AS_ASKED), learns_personal_data=True)

    @classmethod
    def for_column(cls, column: Column, table: Table, reason: str) -> Self:
        spellings, codes = column.text()
        not_missing = _words_that_are_values(spellings, np.bincount(codes, minlength=len(spellings)), table)
        return cls(column.name, reason, case_matters(spellings), not_missing, _are_postcodes(column))

    def categories(self, column: Column) -> Categories:
        """Return the sorted, normalized categories and each row's code among them. A missing value is ""."""
        categories, codes = column.categories(self.keep_case, MISSING.difference(self.not_missing))
        if not self.short_postcodes:
            return categories, codes
        distinct, new_codes = np.unique(np.array(self._shortened(categories), object), return_inverse=True)
        return distinct.tolist(), new_codes[codes]

    def normalized(self, spellings: Iterable[str]) -> list[str]:
        """Return the category of each spelling."""
        missing = MISSING.difference(self.not_missing)
        categories = ["" if each.strip() in missing else normalize(each, self.keep_case) for each in spellings]
        return self._shortened(categories)

    def _shortened(self, categories: list[str]) -> list[str]:
        if self.short_postcodes:
            return [each[:5] if _POSTCODE.fullmatch(each) else each for each in categories]
        return categories

    @property
    def vocabulary(self) -> Vocabulary:
        return self.one_hot[0]

    @property
    def one_hot_inputs(self) -> list[OneHotFeature]:
        return [] if self.is_key else self.one_hot

    def as_key(self, parsed: Column) -> Self:
        """Return a copy that has no inputs of its own, and a position for every category of these training rows."""
        names, codes = self.categories(parsed)
        if not self.learns_personal_data:
            names = [RARE if is_personal(each) else each for each in names]
        feature = OneHotFeature.fit("value", names, codes, weights=np.full(len(codes), FEWEST_PER_CATEGORY))
        return replace(self, is_key=True, one_hot=[self.safe_to_store(feature, parsed, EncoderContext(0))])

    def why_ignored(self, parsed: Column, table: Table, weights: Array | None = None) -> IgnoredColumn | None:
        categories, codes = self.categories(parsed)
        if len(categories) == 1:
            return IgnoredColumn.constant(self.name, table, is_empty=categories == [""])
        if _almost_never_repeat(categories, codes) and not _are_totals(weights):
            return IgnoredColumn(self.name, "its values almost never repeat, like names or IDs", is_surprising=True)
        return None

    def sort_keys(self, parsed: Column) -> Array:
        categories, codes = self.categories(parsed)
        return hash_text(categories)[codes]

    def split(self, parsed: Column) -> Parts:
        return {}, {"value": self.categories(parsed)}

    def fit(self, parsed: Column, context: EncoderContext) -> Self:
        reason = _STRAY_WORD.format("a word") if self.stray_word else self.reason
        return replace(super().fit(parsed, context), reason=reason, stray_word="")

    def fit_one_hot(
        self, parsed: Column, categories: dict[str, Categories], context: EncoderContext
    ) -> list[OneHotFeature]:
        whole, weights, n_rows = self.whole_column(parsed, context)
        names, codes = self.categories(whole) if context.category_counts else categories["value"]
        if self.rare_size:
            pairs = zip(names, self.category_sizes(parsed, context), strict=True)
            names = [name if size > self.rare_size else RARE for name, size in pairs]
        if not self.learns_personal_data:
            names = _without_personal_data(names, OneHotFeature.fit("value", names, codes, weights, n_rows))
        feature = OneHotFeature.fit("value", names, codes, weights, n_rows)
        return [self.safe_to_store(feature, parsed, context)]

    def category_sizes(self, parsed: Column, context: EncoderContext) -> Array:
        """Return how many training rows each category has, or how many those stand for if that is more."""
        whole, weights, n_rows = self.whole_column(parsed, context)
        categories, codes = self.categories(whole)
        sizes = np.bincount(codes, n_rows, len(categories))
        return sizes if weights is None else np.maximum(sizes, np.bincount(codes, weights, len(categories)))

    def whole_column(self, parsed: Column, context: EncoderContext) -> tuple[Column, Array | None, Array | None]:
        """Return the training rows with their `row_counts`. A streamed table's come as one for each category, and
        then also with how many they are.
        """
        if not context.category_counts:
            return parsed, row_counts(context.weights), None
        spellings, n_rows = context.category_counts[self.name]
        weights = context.category_weights[self.name] if context.category_weights else None
        return Column.from_text(self.name, spellings), row_counts(weights, context.weights), n_rows

    def safe_to_store(self, vocabulary: V, parsed: Column, context: EncoderContext) -> V:
        """Return it with the spellings that a graph must know, and with hashes for all that may point to a person."""
        whole, _, n_rows = self.whole_column(parsed, context)
        private = self._private_categories(vocabulary, whole, n_rows)
        hidden = {vocabulary.written[category] for category in private}
        forms = vocabulary.written | vocabulary.aliases
        public_forms = _usual_forms(text for text, position in forms.items() if position not in hidden)
        private_forms = _usual_forms(text for text, position in forms.items() if position in hidden)

        spellings, codes = parsed.text()
        common = {spellings[code] for code in np.flatnonzero(np.bincount(codes) >= FEWEST_WRITTEN)}
        others = sorted({*spellings, *whole.text()[0], *private_forms} - public_forms - MISSING)
        written = []
        hashed = {}
        for spelling, category in zip(others, self.normalized(others), strict=True):
            position = vocabulary.position(category)
            if position < 0:
                continue
            if spelling in common and position not in hidden and not may_be_personal(spelling):
                written.append(spelling)
            else:
                hashed[spelling] = position
        return replace(vocabulary.hiding(private, hashed), spellings=written)

    def _private_categories(self, vocabulary: Vocabulary, whole: Column, n_rows: Array | None) -> set[str]:
        categories, codes = self.categories(whole)
        counts = np.bincount(codes, n_rows, len(categories))
        public = set(categories) - near_unique(categories, counts)
        rare = (categories[code] for code in np.flatnonzero(counts < FEWEST_ROWS_WRITTEN))
        public -= {each for each in rare if each in public and self._is_text(each)}
        return {each for each in vocabulary.written if each and (each not in public or may_be_personal(each))}

    def _is_text(self, category: str) -> bool:
        """Return whether it is to be kept as private as text is, like a name or a sentence."""
        return self.is_text or typical_words([category]) > 1

    def extract(self, column: Column, table: Table, notify: Notify) -> Extracted:
        values = super().extract(column, table, notify)[0] if self.numeric else []  # which a subclass may add
        return values, [self.positions(self.parse(column, table), notify)]

    def positions(self, parsed: Column, notify: Notify) -> Array:
        """Return each row's position in the vocabulary. Notify of those that have none, and so get −1."""
        categories, codes = self.categories(parsed)
        positions = self.vocabulary.positions(categories, codes)
        is_unknown = positions < 0
        if is_unknown.any():
            unknown = listed((categories[code] or "(empty)" for code in np.unique(codes[is_unknown])), 3)
            rest = f" with a category that training saw rarely or never: {unknown}. The column is ignored for those."
            notify(CountedNotice(f"Column {parsed.name!r} has", is_unknown.sum(), "row", rest))
        return positions

    def check(self) -> None:
        super().check()
        if len(self.one_hot) != 1:
            raise ValueError(f"column {self.name!r} must have one list of categories")

    def describe(self) -> str:
        has_missing = "" in self.vocabulary.written
        phrases = [self.kind, *self.details(), counted(self.vocabulary.width - has_missing, "category")]
        if has_missing:
            phrases.append("and one for missing values")
        if self.keep_case:
            phrases.append("case-sensitive")
        return ", ".join(phrases)

    def summarize(self, parsed: Column) -> dict[str, Any]:
        categories, codes = self.categories(parsed)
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
        categories, codes = self.categories(parsed)
        shown = []
        for code, count in Counter(codes.tolist()).most_common(_MOST_PLOTTED):
            if count >= FEWEST_WRITTEN and self._may_be_shown(categories[code]):
                shown.append(_common_spelling(parsed, codes == code, categories[code]))
        return Column.from_text(self.name, shown) if shown else None

    def _may_be_shown(self, category: str) -> bool:
        """A tiny table's equal rows are merged before it is fitted, so there even a common category has a hash."""
        if not category or category in self.vocabulary.written:
            return True
        feature = self.one_hot[0]
        position = feature.position(category) if feature is self.vocabulary and feature.frequencies else -1
        return position >= 0 and feature.frequencies[position] >= COMMON_SHARE and not may_be_personal(category)

    def split_onnx(self, given: "Value") -> "dict[str, Value]":
        if type(self).parse is not ColumnEncoder.parse:  # a subclass that parses must say how a graph does that
            return super().split_onnx(given)
        return {"value": given}

    def onnx_keys(self, feature: OneHotFeature) -> tuple[list[str] | list[int], Array]:
        return self.graph_spellings()

    def graph_spellings(self) -> tuple[list[str], Array]:
        """Return the spellings that a graph has as text, and the position of each in the vocabulary."""
        vocabulary = self.vocabulary
        spellings = sorted({*_usual_forms([*vocabulary.written, *vocabulary.aliases]), *vocabulary.spellings, *MISSING})
        return spellings, np.array([vocabulary.position(each) for each in self.normalized(spellings)])

    def onnx_caveat(self) -> str:
        return (
            "The graph folds no letter case, spaces or Unicode form. It knows each category as training spelt it, and"
            ' in lower, upper and title case; any other text is unknown to it. Give text, with "" if missing, in {}.'
        )


def _usual_forms(categories: Iterable[str]) -> set[str]:
    """Return each category as it is, in upper and title case, and as a float if it is a whole number."""
    forms = set()
    for category in categories:
        forms |= {category, category.upper(), category.title(), category.capitalize()}
        if category.removeprefix("-").isdecimal():
            forms.add(f"{category}.0")
    return forms


def _without_personal_data(categories: list[str], feature: OneHotFeature) -> list[str]:
    """Return the categories with `RARE` for any address or phone number that would get an input."""
    return [RARE if each in feature.written and is_personal(each) else each for each in categories]


def _words_that_are_values(spellings: list[str], n_rows: Array, table: Table) -> list[str]:
    """Return the words such as NA that cannot mean a missing value, since the column writes that in another way."""
    counts: Counter[str] = Counter()
    for code in [code for code, spelling in enumerate(spellings) if spelling.strip() in MISSING]:
        counts[spellings[code].strip()] += int(n_rows[code])
    if counts.total() == n_rows.sum():
        return []
    fewest = FEWEST_PER_CATEGORY if n_rows.sum() >= SMALL_TABLE else 1
    words = sorted(word for word in _MAY_BE_VALUES if counts[word] >= fewest)
    if len({each.casefold() for each in +counts}) > 1:
        return words
    is_region = words == ["NA"] and "NA" not in table.missing_markers and not _REGIONS.isdisjoint(spellings)
    return words if is_region else []


def _are_postcodes(column: Column) -> bool:
    """Return whether most of its filled cells are written like 98126 or 98126-2920, and many the short way."""
    spellings, codes = column.text()
    sample = [spellings[code].strip() for code in codes[:: max(1, len(codes) // _SAMPLE_ROWS)]]
    filled = [each for each in sample if each not in MISSING]
    lengths = [len(each) for each in filled if _POSTCODE.fullmatch(each)]
    return len(lengths) > len(filled) / 2 and lengths.count(5) > len(lengths) / 10


def _has_long_postcodes(spellings: list[str]) -> bool:
    return any(len(each) >= 10 and _POSTCODE.fullmatch(each.strip()) for each in spellings)


def are_long_codes(column: Column) -> bool:
    """Return whether these are whole numbers past a float's precision that repeat, or would run together as floats."""
    if column.spellings is not None:
        filled = (each.strip() for each in column.spellings if each not in MISSING)
        if not all(len(each) < 100 and each.isdecimal() for each in filled):
            return False
        distinct = [int(each) for each in column.spellings if each not in MISSING]
    elif column.values.dtype.kind in "iu" and (column.values >= LARGEST_EXACT).any():
        distinct = np.unique(column.values).tolist()
    else:
        return False
    if max(distinct, default=0) < LARGEST_EXACT:
        return False
    run_together = len(set(map(float, distinct))) < 0.9 * len(distinct)
    are_round = not any(each % 1000 for each in distinct)  # as amounts are, or times in nanoseconds
    return run_together or (len(distinct) <= len(column.values) / 2 and not are_round)


def _are_totals(weights: Array | None) -> bool:
    """Return whether these are the weights of a short table, in which many a row stands for several."""
    counts = row_counts(weights)
    return counts is not None and len(counts) <= _MOST_TOTALS and (counts >= FEWEST_PER_CATEGORY).mean() > 0.1


def _common_spelling(column: Column, is_row: Array, category: str) -> str:
    """Return how most of these rows spell their category, or the category itself if that could single one out."""
    spellings, codes = column.text()
    [(code, count)] = Counter(codes[is_row].tolist()).most_common(1)
    is_safe = count >= FEWEST_WRITTEN and not may_be_personal(spellings[code])
    return str(spellings[code]) if category and is_safe else category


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
    """Return the word that may be a typing mistake in a column of small numbers, or ""."""
    spellings, codes = column.text()
    if not looks_numeric(spellings) or not column.parsed_numbers.is_number.any():
        return ""
    is_invalid = column.parsed_numbers.is_invalid[codes]
    if not 0 < is_invalid.mean() <= 0.05:
        return ""
    return _first_spelling(column, is_invalid)
