"""Numbers as people write them: 1,234.5 or 1.234,5 or $12 or 40% or −3."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from glassnet.core import Array
from glassnet.errors import GlassnetError, listed
from glassnet.io.text import FROM_FULL_WIDTH, is_missing_value
from glassnet.options import as_typed

_CURRENCY = r"US\$|R\$|[$€£¥₹₩₽]"
_SYMBOL = rf"\s*(?:{_CURRENCY}|%|\b(?:USD|EUR|GBP|CHF|JPY|INR|CAD|AUD|kr)\b|zł)?\s*"
_CLOCK = re.compile(r"(\d{1,4}):([0-5]\d)(?::([0-5]\d))?", re.ASCII)
_DECORATED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+]?){_SYMBOL}(?P<digits>[-+]?[\d.,].*?){_SYMBOL}(?(open)\))", re.ASCII
)
_WITH_UNIT = re.compile(r"[-+−]?[\d.,]*\d ?([^\d\s.,][^\d]{0,11})")
_PLAIN_SIGNS = str.maketrans({"−": "-", "–": "-", "’": "'", "\u00a0": " ", "\u202f": " ", "\u2009": " "})
_WORDS = {"true": 1.0, "false": 0.0, "inf": np.inf, "+inf": np.inf, "-inf": -np.inf}
_WORDS |= {"infinity": np.inf, "-infinity": -np.inf}


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+|[1-9]\d?(?:,\d\d)+[{thousands}]\d{{3}}"  # or 1,23,456
    return re.compile(rf"[-+]?(?:(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?", re.ASCII)


_WITH_POINT = _number_pattern(".", ",")
_WITH_COMMA = _number_pattern(",", ".")
# These turn such numbers into what `float` reads.
_FROM_POINT = str.maketrans("", "", ", '")
_FROM_COMMA = str.maketrans(",", ".", ". '")


@dataclass(frozen=True, eq=False)
class ParsedNumbers:
    """Each spelling's value with a decimal point and with a decimal comma. NaN is no such number."""

    spellings: list[str]
    point: Array
    comma: Array

    @classmethod
    def read(cls, spellings: list[str]) -> "ParsedNumbers":
        point, comma = np.array([_parse_both_ways(spelling) for spelling in spellings]).reshape(-1, 2).T
        return cls(spellings, point, comma)

    @cached_property
    def is_number(self) -> Array:
        """Which spellings are numbers, with either mark."""
        return np.asarray(~(np.isnan(self.point) & np.isnan(self.comma)))

    @cached_property
    def is_invalid(self) -> Array:
        """Which spellings are neither numbers nor missing values."""
        is_missing = np.array([is_missing_value(each) for each in self.spellings], bool)
        return np.asarray(~self.is_number & ~is_missing)

    def marks_shown(self) -> dict[str, str]:
        """Return each decimal mark that some spelling requires, with the first such spelling."""
        requires = {".": self.is_number & np.isnan(self.comma), ",": self.is_number & np.isnan(self.point)}
        return {mark: self.spellings[which.argmax()] for mark, which in requires.items() if which.any()}

    def values(self, column: str, decimal: str | None) -> Array:
        """Return the numbers, by the mark that the spellings show or else by `decimal`. NaN is a word or is missing."""
        shown = self.marks_shown()
        if len(shown) == 2:
            raise GlassnetError(
                f"column {column!r} mixes decimal marks, as in {shown['.']!r} and {shown[',']!r}; use one throughout"
            )
        numbers_text = "".join(compress(self.spellings, self.is_number))
        currencies = sorted(set(re.findall(_CURRENCY, numbers_text)))
        if len(currencies) > 1:
            raise GlassnetError(f"column {column!r} mixes the currencies {listed(currencies)}; convert them to one")

        mark = next(iter(shown), decimal)
        is_ambiguous = ~np.isnan(self.point) & ~np.isnan(self.comma) & (self.point != self.comma)
        if mark is None and is_ambiguous.any():
            first = is_ambiguous.argmax()
            raise GlassnetError(
                f"{self.spellings[first]!r} in column {column!r} may be {self.point[first]:g} or {self.comma[first]:g};"
                f" say which with {as_typed('decimal', 'point')} or {as_typed('decimal', 'comma')}"
            )
        return self.comma if mark == "," else self.point


def _parse_both_ways(spelling: str) -> tuple[float, float]:
    """Return the value with a decimal point and with a decimal comma, or NaN where it is no such number."""
    spelling = spelling.translate(FROM_FULL_WIDTH).translate(_PLAIN_SIGNS).strip()
    if spelling.endswith("-"):  # as some ledgers write −3
        spelling = "-" + spelling[:-1]
    value = _WORDS.get(spelling.casefold())
    if value is not None:
        return value, value
    clock = _CLOCK.fullmatch(spelling)
    if clock:  # 14:30 is 14.5
        hours = sum(int(field) / 60**place for place, field in enumerate(clock.groups("0")))
        return hours, hours
    match = _DECORATED.fullmatch(spelling) if len(spelling) < 60 else None
    if not match:
        return np.nan, np.nan
    digits = match["sign"] + match["digits"]
    sign = -1 if match["open"] else 1  # accountants write −3 as (3)
    point = sign * float(digits.translate(_FROM_POINT)) if _WITH_POINT.fullmatch(digits) else np.nan
    comma = sign * float(digits.translate(_FROM_COMMA)) if _WITH_COMMA.fullmatch(digits) else np.nan
    return point, comma


def common_unit(spellings: list[str]) -> str:
    """Return what follows the number in nearly all of the spellings, such as "mm" in "39.1 mm", or else ""."""
    step = max(1, len(spellings) // 200)
    sample = [each for each in spellings[::step] if not is_missing_value(each)]
    words = compress(sample, ParsedNumbers.read(sample).is_invalid)
    matches = (_WITH_UNIT.fullmatch(word.strip()) for word in words)
    units = Counter(match[1] for match in matches if match)
    if not units:
        return ""
    [(unit, count)] = units.most_common(1)
    return unit if count > max(4, 0.8 * len(sample)) else ""


def looks_numeric(spellings: list[str]) -> bool:
    """Return False if a small sample has few numbers, which spares parsing all of a long column of names."""
    if len(spellings) <= 200:
        return True
    sample = spellings[:: len(spellings) // 100]
    return bool(ParsedNumbers.read(sample).is_number.mean() > 0.3)
