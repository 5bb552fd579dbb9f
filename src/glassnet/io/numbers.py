"""Numbers as people write them: 1,234.5 or 1.234,5 or $12 or 40% or −3."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from glassnet.core import Array
from glassnet.errors import GlassnetError, listed
from glassnet.io.text import FEWEST_IN_BULK, FROM_FULL_WIDTH, are_words, is_missing_value
from glassnet.io.units import MULTIPLIERS, PERCENT, SYMBOL, is_known_unit, may_be_one
from glassnet.options import as_typed

_PLAIN = re.compile(r"-?\d{1,20}(?P<fraction>\.(?:\d\d?|\d{4,30}))?", re.ASCII)  # three decimals may be thousands
_CLOCK = re.compile(r"(\d{1,7}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?", re.ASCII)
_DECORATED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+]?)\s*(?P<before>{SYMBOL})?\s*"
    rf"(?P<digits>[-+]?[\d.,].*?)\s*(?P<after>{SYMBOL})?\s*(?(open)\))",
    re.ASCII,
)
_SYMBOL = re.compile(SYMBOL)
_DOLLAR_BESIDE_CODE = re.compile(r"\$(.*[A-Z]{3})")  # in $12 CAD, the code says which
_NO_CENTS = re.compile(r"(?<=\d)(?:([.,])[-—]{1,2}|:-)(?!\d)")  # 12,- is a price of 12
_WHOLE_WITH_DASH = re.compile(r"\d+[-–]")
_WITH_CENTS = re.compile(r"\d+[.,]\d\d")
_GRADE = re.compile(r"\s*\d\d?[-−–]\s*")  # 2- may be a grade, or −2 in a ledger
_WITH_UNIT = re.compile(
    rf"(?P<number>[-+−]?(?:(?:{SYMBOL}) ?)?[\d.,]*\d)(?P<space> ?)(?P<unit>[^\d\s.,][^\d]{{0,11}}|m2)"
)
_MULTIPLIED = re.compile(rf"(.*\d) ?({'|'.join(MULTIPLIERS)})", re.IGNORECASE)
_FRACTION = re.compile(r"[.,]\d")
_MOST_UNITS = 4  # in a column of measurements; more endings than that are words, as in 12 High St
_MANY_NUMBERS = 20  # distinct ones, which are no list of sizes
_PLAIN_SIGNS = str.maketrans({"−": "-", "–": "-", "￥": "¥", "’": "'", "\u00a0": " ", "\u202f": " ", "\u2009": " "})
_TO_ZEROS = str.maketrans("123456789", "0" * 9)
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
        if len(spellings) < FEWEST_IN_BULK:
            return cls(spellings, *_parse_each(spellings))
        from glassnet.io import in_bulk

        cells = in_bulk.as_cells(spellings, _PLAIN_SIGNS)
        point = in_bulk.amounts(cells, _WITH_POINT, ".", ", '")
        comma = in_bulk.amounts(cells, _WITH_COMMA, ",", ". '")
        others = np.flatnonzero(np.isnan(point) & np.isnan(comma))
        point[others], comma[others] = _parse_each([spellings[index] for index in others.tolist()])
        return cls(spellings, point, comma)

    @cached_property
    def is_number(self) -> Array:
        """Which spellings are numbers, with either mark."""
        return np.asarray(~(np.isnan(self.point) & np.isnan(self.comma)))

    @cached_property
    def is_invalid(self) -> Array:
        """Which spellings are neither numbers nor missing values."""
        return are_words(self.spellings, ~self.is_number)

    @cached_property
    def symbols(self) -> list[str]:
        """The currencies, or the percent sign, that stand with the numbers."""
        numbers = compress(self.spellings, self.is_number.tolist())
        shapes = set("\n".join(numbers).translate(_TO_ZEROS).split("\n"))  # are few
        text = "\n".join(shapes).translate(FROM_FULL_WIDTH).translate(_PLAIN_SIGNS)
        return sorted(set(_SYMBOL.findall(_DOLLAR_BESIDE_CODE.sub(r"\1", text))))

    @cached_property
    def is_clock(self) -> Array:
        """Which spellings are like 14:30. Their values are hours."""
        has_colon = np.array([":" in each and ":-" not in each for each in self.spellings], bool)
        return np.asarray(has_colon & self.is_number)

    @cached_property
    def may_be_grade(self) -> Array:
        """Which spellings are like 2-, with nothing to show that the minus is a sign."""
        is_grade = ~(self.point > 0) & ~(self.comma > 0)
        candidates = compress(self.spellings, is_grade.tolist())
        is_grade[is_grade] = [len(each) < 8 and bool(_GRADE.fullmatch(each)) for each in candidates]
        return is_grade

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
        if not may_be_one(self.symbols):
            what = "units" if PERCENT in self.symbols else "currencies"
            raise GlassnetError(f"column {column!r} mixes the {what} {listed(self.symbols)}; convert them to one")

        mark = next(iter(shown), decimal)
        is_ambiguous = ~np.isnan(self.point) & ~np.isnan(self.comma) & (self.point != self.comma)
        if mark is None and is_ambiguous.any():
            first = is_ambiguous.argmax()
            raise GlassnetError(
                f"{self.spellings[first]!r} in column {column!r} may be {self.point[first]:g} or {self.comma[first]:g};"
                f" say which with {as_typed('decimal', 'point')} or {as_typed('decimal', 'comma')}"
            )
        values = self.comma if mark == "," else self.point
        if (values < 0).any() and not np.modf(values[values < 0])[0].any():
            self._refuse_dashes_for_cents(column)
        if self.symbols == [PERCENT]:
            self._refuse_fractions_beside_percentages(column, np.abs(values))
        return values

    def _refuse_dashes_for_cents(self, column: str) -> None:
        """Refuse 12- beside 12,50. A ledger would write 12,00-, and a price list may drop the comma of 12,-."""
        numbers = [each.strip() for each in compress(self.spellings, self.is_number.tolist())]
        dashed = [each for each in numbers if _WHOLE_WITH_DASH.fullmatch(each)]
        with_cents = [each for each in numbers if _WITH_CENTS.fullmatch(each)]
        if min(len(dashed), len(with_cents)) > 2 and len(dashed) + len(with_cents) == len(numbers):
            raise GlassnetError(
                f"{dashed[0]!r} beside {with_cents[0]!r} in column {column!r} may be a price with no cents, or"
                " negative; drop the dash, or put it in front"
            )

    def _refuse_fractions_beside_percentages(self, column: str, sizes: Array) -> None:
        has_sign = np.array([PERCENT in each for each in self.spellings]) & (sizes > 0)
        is_bare = ~has_sign & (sizes > 0)
        if is_bare.any() and has_sign.any() and sizes[is_bare].max() <= 1 < np.median(sizes[has_sign]):
            raise GlassnetError(
                f"column {column!r} has percentages such as {self.spellings[has_sign.argmax()]!r} beside fractions"
                f" such as {self.spellings[is_bare.argmax()]!r}; write them all one way"
            )


def _parse_each(spellings: list[str]) -> Array:
    """Return the values with a decimal point, and in a second row, those with a decimal comma."""
    return np.array([_parse_both_ways(spelling) for spelling in spellings]).reshape(-1, 2).T


def _parse_both_ways(spelling: str) -> tuple[float, float]:
    """Return the value with a decimal point and with a decimal comma, or NaN where it is no such number."""
    if plain := _PLAIN.fullmatch(spelling):  # as most are, which spares the rest
        return float(spelling), np.nan if plain["fraction"] else float(spelling)
    if not spelling.isascii():
        spelling = spelling.translate(FROM_FULL_WIDTH).translate(_PLAIN_SIGNS)
    spelling = spelling.strip()
    if "-" in spelling or "—" in spelling:
        spelling = _NO_CENTS.sub(lambda match: match[1] + "00" if match[1] else "", spelling)
    if spelling.endswith("-"):  # as some ledgers write −3
        spelling = "-" + spelling[:-1]
    value = _WORDS.get(spelling.casefold())
    if value is not None:
        return value, value
    clock = _CLOCK.fullmatch(spelling)
    if clock:  # 14:30 is 14.5
        hours = sum(float(field) / 60**place for place, field in enumerate(clock.groups("0")))
        return hours, hours
    match = _DECORATED.fullmatch(spelling) if len(spelling) < 60 else None
    if not match:
        return np.nan, np.nan
    digits = match["sign"] + match["digits"]
    if digits[-1].isalpha() and (match["before"] or match["after"]):  # with no currency, 4K may be a screen
        digits = _with_exponent(digits)
    sign = -1 if match["open"] else 1  # accountants write −3 as (3)
    point = sign * float(digits.translate(_FROM_POINT)) if _WITH_POINT.fullmatch(digits) else np.nan
    comma = sign * float(digits.translate(_FROM_COMMA)) if _WITH_COMMA.fullmatch(digits) else np.nan
    return point, comma


def _with_exponent(digits: str) -> str:
    """Return 12.5k as 12.5e3, and any other text as it is."""
    match = _MULTIPLIED.fullmatch(digits)
    return f"{match[1]}e{MULTIPLIERS[match[2].casefold()]}" if match else digits


def common_unit(spellings: list[str]) -> str:
    """Return what follows nearly all of the numbers, such as "mm" in "39.1 mm", or else "". Notes do not count."""
    sample = _sample(spellings)
    is_number = ParsedNumbers.read(sample).is_number
    units = Counter(filter(None, map(unit_of, compress(sample, ~is_number))))
    if not units:
        return ""
    [(unit, count)] = units.most_common(1)
    if _is_multiplier(unit) and _count_nonzero(sample):  # 950 beside 12k is not in thousands
        return ""
    if is_known_unit(unit):  # which some numbers may go without
        others = sum(n for other, n in units.items() if is_known_unit(other))
        return unit if count > max(4, 0.8 * others) else ""
    return unit if count > max(4, 0.8 * (units.total() + is_number.sum()), len(sample) / 10) else ""


def mixed_units(spellings: list[str]) -> list[str]:
    """Return the units of measure, if most of many spellings are numbers with one, and they are not all the same."""
    sample = _sample(spellings)
    matches = list(filter(None, (_WITH_UNIT.fullmatch(each.strip()) for each in sample)))
    if not _are_measurements(matches):
        matches = [match for match in matches if is_known_unit(match["unit"])]
    units = [match["unit"] for match in matches]
    if any(map(_is_multiplier, units)):
        units += ["none"] * _count_nonzero(sample)
    distinct = sorted(set(units))
    return distinct if len(distinct) > 1 and len(units) > max(_MANY_NUMBERS, len(sample) / 2) else []


def _are_measurements(matches: list[re.Match[str]]) -> bool:
    """Return whether many numbers have a few endings that may be units, unlike those of the flats 12A and 12B."""
    if len({match["unit"] for match in matches}) > _MOST_UNITS:
        return False
    if len({match["number"] for match in matches}) <= _MANY_NUMBERS:
        return False
    are_amounts = any(_FRACTION.search(match["number"]) or _SYMBOL.search(match["number"]) for match in matches)
    return are_amounts or any(match["space"] and len(match["unit"]) > 1 for match in matches)


def _is_multiplier(unit: str) -> bool:
    return unit.lower() in MULTIPLIERS and unit not in ("m", "b", "B")  # which may be metres or bytes


def _count_nonzero(spellings: list[str]) -> int:
    """Return how many are numbers other than 0, which is the same in any unit."""
    numbers = ParsedNumbers.read(spellings)
    return int((np.abs(np.fmax(numbers.point, numbers.comma)) > 0).sum())


def unit_of(spelling: str) -> str:
    """Return the text that follows a number, or ""."""
    match = _WITH_UNIT.fullmatch(spelling.strip())
    return match["unit"] if match else ""


def _sample(spellings: list[str]) -> list[str]:
    step = max(1, len(spellings) // 200)
    return [each for each in spellings[::step] if not is_missing_value(each)]


def looks_numeric(spellings: list[str]) -> bool:
    """Return False if a small sample has few numbers, which spares parsing all of a long column of names."""
    if len(spellings) <= 200:
        return True
    sample = spellings[:: len(spellings) // 100]
    return bool(ParsedNumbers.read(sample).is_number.mean() > 0.3)
