"""Finding personal data from its values: e-mail, street and IP addresses, and phone, card and identity numbers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from glassnet.core import Array
from glassnet.data.dependence import goes_with_order
from glassnet.data.table import Column, Table
from glassnet.data.targets import Targets
from glassnet.io.text import MISSING, name_words
from glassnet.preprocessing.base import IgnoredColumn
from glassnet.preprocessing.text_detection import FEWEST_TEXTS, holds_words, typical_words

_SAMPLE_ROWS = 200
_SOME = 0.1  # of the filled cells
_NEARLY_ALL = 0.95
_MANY_DISTINCT = 10  # or, in a short column, half of the cells
_FEWEST_DISTINCT = 5
_WORDS_OF_PROSE = 5
_WORDS_BESIDE_AN_ADDRESS = 15  # which has many of its own


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


def _any_number_of(*patterns: str) -> re.Pattern[str]:
    """Return a pattern for numbers that are no part of a longer one."""
    return re.compile(rf"(?=[\d+(])(?<![\w.,/+-])(?:{'|'.join(patterns)})(?![.,:/-]?\d)")


_NO_DECIMAL = r"(?!\d+\.\d+\b(?!\.))"
_NO_THOUSANDS = r"(?!(?:\d(?:[ .]\d{3}){3}|\d{1,3}(?:[ .]\d{3}){1,2})(?![ .-]?\d))"
_NO_DATE = r"(?!\d\d?[./ -]\d\d?[./ -](?:19|20)\d\d\b)"
_OCTET = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_STREET = "st|street|ave?|avenue|rd|road|blvd|boulevard|ln|lane|dr|drive|ct|court|pl|place|way|terrace|close|crescent"
_STREET += "|circle|cir|pkwy|parkway|hwy|highway|square|sq|trail|alley|gardens|grove|mews|plaza"

# Nothing else is written like these, so one cell is enough to tell.
_CERTAIN = {
    "e-mail addresses": _any_of(
        r"(?:@(?!\dx\.)|[(\[]at[)\]] ?|%40)(?<=\S.)[\w-]+(?:\.[\w-]+)*(?:\.| ?[(\[]dot[)\]] ?)[^\W\d_]{2}",
        r"[(\[]at[)\]] [\w-]+(?:\.| [(\[]dot[)\]] )[a-z]{2}",
        r" at [\w-]+ dot [a-z]{2}",
    ),
    "card or account numbers": _any_number_of(r"[2-6]\d{3}(?:[ -]\d{4}){3}", r"3\d{3}[ -]\d{6}[ -]\d{5}"),
    "identity numbers": _any_number_of(r"\d{3}-\d\d-\d{4}", r"\d{3}\.\d{3}\.\d{3}-\d\d"),
    "phone numbers": _any_number_of(
        r"\+[1-9]\d{9,14}",  # +14155550123
        rf"\+{_NO_DECIMAL}{_NO_THOUSANDS}(?=[1-9]\d{{0,3}}[ .(-])\d(?:[ ./()-]{{0,2}}\d){{7,14}}",  # +44 20 7946 0018
        r"(?:1[ .-])?\d{3}[ ./-]\d{3}[ .-]\d{4}",  # 415-555-0123
        r"(?:\d ?)?\(\d{2,5}\)(?:[ .-]?\d){6,9}|\(\d{3}\) ?\d{4}",  # (415) 555-0123
        rf"{_NO_DECIMAL}{_NO_DATE}(?=0\d{{1,5}}[ ./-])0(?:[ ./-]?\d){{9,14}}",  # 020 7946 0018
    ),
}
# A few values like these may be versions, codes or product names. Many different ones are not.
_LIKELY = {
    "IP addresses": _any_of(
        rf"(?<![\w.])(?=\d\d){_OCTET}(?:\.{_OCTET}){{3}}(?!\.?\d)",
        r"\b(?:[\da-f]{1,4}:){7}\w|\b[\da-f]{4}:(?:[\da-f]{1,4}:)*:",
    ),
    "street addresses": _any_of(
        rf"\b\d{{1,5}}[a-z]?,? (?!wheel |lane |way )(?:[\w'.-]+ ){{1,4}}(?:{_STREET})(?:$|[.,]| (?-i:[^a-z])| apt)",
        r"(?:strasse|straße|str\.|weg|platz|gasse|allee|straat|laan|gatan|vägen|vej) \d{1,4}[a-z]?\b",
        r"\b\d{1,4},? (?:rue|avenue|boulevard|chemin|allée|impasse) \w",
        r"^(?:calle|avenida|via|viale|piazza|rua|ul\.|ул\.) \D{3,40}\d",
        r"\bp\.? ?o\.? box \d",
        r"^\d{1,6} \D{3}.*\b(?-i:[A-Z]{2} \d{5}|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2})\b",  # with a US or British postcode
    ),
    "card or account numbers": _any_of(r"^[a-z]{2}\d\d ?[a-z\d]{4}(?: ?\d){7,26}$"),  # IBAN
    "identity numbers": _any_of(r"^[a-z]{2}(?: ?\d\d){3} ?[a-d]$"),  # British National Insurance
    "phone numbers": _any_of(r"^\d{2,3}(?: \d\d){3,4}$"),  # 612 34 56 78
}
_LOCAL_PHONE = r"\d{3}[ -]\d{4}"  # or a Japanese postcode
_LONG_NUMBER = _any_of(r"\d{7}", rf"^{_LOCAL_PHONE}(?<!000)$", r"^(?:[ +.-]?\d){9,}(?<!000)(?<!999)$")

# For bare digits.
_DIGIT_GROUPS = re.compile(rf"\+?{_NO_THOUSANDS}(?:\d+(?:[ -]\d+)*|\d+(?:\.\d+){{2,}})")
_PHONE_LENGTHS = 10, 11, 12, 13
_TIME = _any_of(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d[0-2]\d(?:[0-5]\d){0,2}", r"(?:1\d|2[01])\d{8}(?:\d{3})?")
_PHONE_NAME = _any_of(
    "phone|telef", r"(?<![a-z])(tel|mobile?|cell|fax|contact|msisdn|whats ?app|ssn|passport)(no|num|number)?(?![a-z])"
)
_OTHER_NAME = _any_of(
    "amount|assets|balance|budget|bytes|cost|debt|distance|duration|freq|gdp|income|population|price|profit|revenue",
    "salary|sales|size|total|usage|volume|worth|time|date|zip|post|郵便|fips|geo ?id|tract|isbn|sku|product|item",
    r"(?<![a-z])(cap|count|pop|ms|ns)(?![a-z])",
)


class PersonalColumn(IgnoredColumn):
    """A column that is left out, since a model could only learn from it who is who."""

    @classmethod
    def infer(cls, column: Column, table: Table) -> IgnoredColumn | None:  # type: ignore[override]
        found = personal_data_in(column)
        return IgnoredColumn(column.name, f"it seems to hold {found}", is_surprising=True) if found else None


def personal_data_in(column: Column) -> str | None:
    """Return what kind of personal data a column holds, such as "phone numbers", or None."""
    cells = _sample(column)
    suspects = [cell for cell in cells if _has_digit_or_at(cell)]
    if not suspects:
        return None
    for patterns in (_CERTAIN, _LIKELY):
        for kind, pattern in patterns.items():
            found = [cells[cell] for cell in suspects if pattern.search(cell)]
            if sum(found) >= _SOME * cells.total() and (patterns is _CERTAIN or _are_many(len(found), sum(found))):
                return None if _is_prose(cells, kind) else kind
    return _personal_numbers_in(cells, name_words(column.name))


def is_amount(column: Column, targets: Sequence[Targets]) -> bool:
    """Return whether numbers as long as phone numbers are amounts, since a target goes with their size."""
    if not column.is_numeric or _PHONE_NAME.search(name_words(column.name)):
        return False
    shortest = np.float64(10 ** (_PHONE_LENGTHS[0] - 1))
    rows = np.flatnonzero((column.values >= shortest) & (column.values < np.float64(10 ** _PHONE_LENGTHS[-1])))
    distinct, firsts = np.unique(column.values[rows], return_index=True)  # a person's other rows add no evidence
    if len(distinct) < _MANY_DISTINCT or distinct[-1] < 1.01 * distinct[0]:  # numbers may be issued in order
        return False
    ordered = (each.take(rows[firsts]) for each in targets)
    return any(goes_with_order(each.values[~each.is_missing], each.n_classes > 0) for each in ordered)


def _is_prose(cells: Counter[str], kind: str) -> bool:
    """Return whether the personal data is only a small part of text, of which no word is stored as written."""
    fewest_words = _WORDS_BESIDE_AN_ADDRESS if kind == "street addresses" else _WORDS_OF_PROSE
    if typical_words(list(cells.elements())) < fewest_words:
        return False
    return len(cells) >= FEWEST_TEXTS and holds_words(list(cells))


def is_personal(text: str) -> bool:
    """Return whether text certainly has personal data in it."""
    text = _plain(text)
    return _has_digit_or_at(text) and any(pattern.search(text) for pattern in _CERTAIN.values())


def may_be_personal(text: str) -> bool:
    """Return whether text is better not stored as written, however many rows have it."""
    text = _plain(text)
    patterns = *_CERTAIN.values(), *_LIKELY.values(), _LONG_NUMBER
    return _has_digit_or_at(text) and any(pattern.search(text) for pattern in patterns)


def _has_digit_or_at(text: str) -> bool:
    """Return whether any of the patterns could match, which is quicker to tell."""
    return re.search(r"@|[(\[ ][aA][tT][)\] ]|\d.*\d|\d,? \w|\w \d", text) is not None


def _plain(text: str) -> str:
    """Return text with the digits, spaces and hyphens of ASCII."""
    return re.sub("[‐-―−]", "-", " ".join(unicodedata.normalize("NFKC", text).split()))


def _sample(column: Column) -> Counter[str]:
    """Return some of the filled cells as text, with their counts. Of numbers, only long whole ones matter."""
    if column.spellings is not None:
        is_filled = np.array([each not in MISSING for each in column.spellings], bool)
        codes = _some_of(column.values[is_filled[column.values]])
        cells: Counter[str] = Counter()
        for code, count in Counter(codes.tolist()).items():
            cells[_plain(column.spellings[code])] += count
        return cells
    if not (column.is_numeric and (column.values >= np.float64(1e6)).any()):
        return Counter()
    values = _some_of(column.values[np.isfinite(column.values) & (column.values > 0)])  # 0 or −1 may stand for none
    return Counter() if (values % 1).any() else Counter(str(int(value)) for value in values)


def _some_of(values: Array) -> Array:
    if len(values) <= _SAMPLE_ROWS:
        return values
    return np.random.default_rng(0).choice(values, _SAMPLE_ROWS, replace=False)


def _are_many(n_distinct: int, n_cells: int) -> bool:
    return n_distinct >= max(_FEWEST_DISTINCT, min(_MANY_DISTINCT, n_cells / 2))


def _personal_numbers_in(cells: Counter[str], name: str) -> str | None:
    """Return what bare digits are, if they are personal. Unlike amounts, those are all as long, and are not round."""
    with_digits = [cell.removesuffix(".0") for cell in cells if re.search(r"\d", cell)]
    written = [cell for cell in with_digits if _DIGIT_GROUPS.fullmatch(cell)]
    numbers = [re.sub(r"\D", "", cell) for cell in written]

    def nearly_all(texts: list[str], test: Callable[[str], object]) -> bool:
        return sum(bool(test(each)) for each in texts) >= _NEARLY_ALL * len(with_digits)

    if not numbers or _OTHER_NAME.search(name):
        return None
    if _PHONE_NAME.search(name) and nearly_all(numbers, lambda each: 7 <= len(each) <= 15):
        return "phone or identity numbers"
    are_round = sum(each.endswith("00") for each in numbers) > len(numbers) / 2
    if are_round or not _are_many(len(numbers), cells.total()):
        return None
    if nearly_all(numbers, _TIME.fullmatch) or nearly_all(numbers, _is_barcode):
        return None
    if nearly_all(numbers, _is_card_number):
        return "card or account numbers"
    [(length, _)] = Counter(map(len, numbers)).most_common(1)
    if not nearly_all(numbers, lambda each: len(each) == length and (length != 10 or each[0] != "1")):
        return None
    are_dialled = length >= 7 and nearly_all(written, _any_of(r"\+.*", _LOCAL_PHONE).fullmatch)
    return "phone or identity numbers" if are_dialled or length in _PHONE_LENGTHS else None


def _is_card_number(number: str) -> bool:
    """Return whether it is as long as one, and passes the Luhn check."""
    digits = [int(digit) for digit in reversed(number)]
    total = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return 14 <= len(number) <= 19 and total % 10 == 0


def _is_barcode(number: str) -> bool:
    """Return whether it has the check digit of a UPC or an EAN."""
    digits = [int(digit) for digit in reversed(number)]
    return (sum(digits[::2]) + 3 * sum(digits[1::2])) % 10 == 0
