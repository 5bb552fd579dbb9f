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


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+|[1-9]\d?(?:,\d\d)+[{thousands}]\d{{3}}"  # or 1,23,456
    return re.compile(rf"[-+]?(?:(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?", re.ASCII)


_STYLES = {
    ".": (_pattern(".", ","), str.maketrans("", "", ", '")),
    ",": (_pattern(",", "."), str.maketrans(",", ".", ". '")),
}


def _both_readings(spelling: str) -> tuple[float, float]:
    """The value with a decimal point, and with a decimal comma. NaN where the text is no such number."""
    spelling = spelling.translate(FROM_FULL_WIDTH).translate(_PLAIN_SIGNS).strip()
    if spelling.endswith("-"):  # as some ledgers write −3
        spelling = "-" + spelling[:-1]
    if (word := _WORDS.get(spelling.casefold())) is not None:
        return word, word
    if clock := _CLOCK.fullmatch(spelling):  # 14:30 is 14.5
        hours = sum(int(part) / 60**place for place, part in enumerate(clock.groups("0")))
        return hours, hours
    parts = _DECORATED.fullmatch(spelling) if len(spelling) < 60 else None
    if not parts:
        return np.nan, np.nan
    digits, sign = parts["sign"] + parts["digits"], -1 if parts["open"] else 1  # accountants write −3 as (3)
    point, comma = (
        sign * float(digits.translate(plain)) if pattern.fullmatch(digits) else np.nan
        for pattern, plain in _STYLES.values()
    )
    return point, comma


@dataclass(frozen=True, eq=False)
class ParsedNumbers:
    """Each spelling's value under both decimal marks."""

    spellings: list[str]
    point: Array
    comma: Array

    @classmethod
    def read(cls, spellings: list[str]) -> "ParsedNumbers":
        point, comma = np.array([_both_readings(spelling) for spelling in spellings]).reshape(-1, 2).T
        return cls(spellings, point, comma)

    @cached_property
    def is_number(self) -> Array:
        return np.asarray(~(np.isnan(self.point) & np.isnan(self.comma)))

    @cached_property
    def is_word(self) -> Array:
        return np.asarray(~self.is_number & ~np.array([is_missing_value(each) for each in self.spellings], bool))

    def marks_shown(self) -> dict[str, str]:
        """Each decimal mark that some spelling requires, with that spelling."""
        only = {".": np.isnan(self.comma) & self.is_number, ",": np.isnan(self.point) & self.is_number}
        return {mark: self.spellings[proves.argmax()] for mark, proves in only.items() if proves.any()}

    def values(self, column: str, decimal: str | None) -> Array:
        """By the mark that the spellings show, or else by `decimal`. NaN for words and gaps."""
        shown = self.marks_shown()
        unclear = ~np.isnan(self.point) & ~np.isnan(self.comma) & (self.point != self.comma)
        if len(shown) == 2:
            raise GlassnetError(
                f"column {column!r} mixes decimal marks, as in {shown['.']!r} and {shown[',']!r}; use one throughout"
            )
        if len(signs := sorted(set(re.findall(_CURRENCY, "".join(compress(self.spellings, self.is_number)))))) > 1:
            raise GlassnetError(f"column {column!r} mixes the currencies {listed(signs)}; convert them to one")
        mark = next(iter(shown), decimal)
        if mark is None and unclear.any():
            at = unclear.argmax()
            raise GlassnetError(
                f"{self.spellings[at]!r} in column {column!r} may be {self.point[at]:g} or {self.comma[at]:g};"
                " say which with --decimal point or --decimal comma"
            )
        return self.comma if mark == "," else self.point


def common_unit(spellings: list[str]) -> str:
    """What follows the number in nearly all of the spellings, such as "mm" in "39.1 mm"; or ""."""
    sample = [each for each in spellings[:: max(1, len(spellings) // 200)] if not is_missing_value(each)]
    words = (each.strip() for each, is_word in zip(sample, ParsedNumbers.read(sample).is_word, strict=True) if is_word)
    units = Counter(match[1] for each in words if (match := _WITH_UNIT.fullmatch(each)))
    return next((unit for unit, count in units.most_common(1) if count > max(4, 0.8 * len(sample))), "")


def looks_numeric(spellings: list[str]) -> bool:
    """A quick look, which spares a long column of names the full reading."""
    return len(spellings) <= 200 or bool(ParsedNumbers.read(spellings[:: len(spellings) // 100]).is_number.mean() > 0.3)
