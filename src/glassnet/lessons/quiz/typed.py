"""Read an answer as people type it."""

import re
import unicodedata
from fractions import Fraction
from typing import NamedTuple

_DECIMAL = r"[-+]?(?:\d{1,20}\.?\d{0,20}|\.\d{1,20})"
_NUMBER = re.compile(
    rf"(?P<decimal>{_DECIMAL})(?:e(?P<exponent>[-+]?\d\d?)|/(?P<denominator>{_DECIMAL}))?(?P<percent>%)?"
)
_YES_OR_NO = {"y": True, "yes": True, "true": True, "n": False, "no": False, "false": False}
_PUNCTUATION = str.maketrans(",−–⁄", ".--/", "≈~")
_FLOAT_ERROR = 1e-12


class TypedNumber(NamedTuple):
    """A number, and the size of its last decimal place."""

    value: Fraction
    last_place: float

    @property
    def rounding_error(self) -> float:
        """How far this may be from the number that was rounded to give it.

        It counts as three places, or two if that leaves two significant digits, or one if it is 10 or more.
        """
        if abs(self.value) >= 10:
            coarsest_place = 0.1
        elif abs(self.value) >= Fraction(1, 10):
            coarsest_place = 0.01
        else:
            coarsest_place = 0.001
        return min(self.last_place, coarsest_place) / 2

    def is_too_coarse_for(self, value: float) -> bool:
        """Return whether this is a value rounded to fewer places than count, such as 0.2 for 0.192."""
        half_place = self.last_place / 2
        if self.value.denominator == 1 or half_place <= self.rounding_error:
            return False
        return abs(self.value - value) <= half_place + _FLOAT_ERROR

    def is_rounded_from(self, low: float, high: float) -> bool:
        """Return whether rounding some number from `low` to `high` gives this one."""
        allowance = self.rounding_error + _FLOAT_ERROR
        return low - allowance <= self.value <= high + allowance


def read_yes_or_no(typed: str) -> bool | None:
    """Return what was said, or None if it is neither."""
    return _YES_OR_NO.get(_normalise(typed).rstrip("."))


def read_number(typed: str) -> TypedNumber | None:
    """Return a decimal, a fraction or a percentage, or None if the text is none of these."""
    match = _NUMBER.fullmatch(_normalise(typed))
    if not match:
        return None
    scale = Fraction(10) ** int(match["exponent"] or 0)
    if match["percent"]:
        scale /= 100
    value = Fraction(match["decimal"]) * scale
    if not match["denominator"]:
        places = len(match["decimal"].partition(".")[2])
        return TypedNumber(value, float(scale) / 10**places)
    denominator = Fraction(match["denominator"])
    if denominator == 0:
        return None
    return TypedNumber(value / denominator, 0.001)  # a fraction counts as three places


def _normalise(typed: str) -> str:
    """Return what follows any "=", in lower case, with plain punctuation and no spaces around it."""
    text = unicodedata.normalize("NFKC", typed).lower().translate(_PUNCTUATION)
    text = text.rpartition("=")[2].strip()
    text = re.sub(r"\s*[×x*·]\s*10(?:\^|(?=-))", "e", text)  # 3.9×10⁻⁶, as a worked step writes it
    return re.sub(r"\s*([-+/%])\s*", r"\1", text)
