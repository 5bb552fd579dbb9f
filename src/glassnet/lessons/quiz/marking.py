"""Whether a typed answer is right."""

import re
import unicodedata
from fractions import Fraction

from glassnet.lessons.quiz.exercise import Question

_DECIMAL = r"[-+]?(?:\d{1,20}\.?\d{0,20}|\.\d{1,20})"
_NUMBER = re.compile(
    rf"(?P<decimal>{_DECIMAL})(?:e(?P<exponent>[-+]?\d\d?)|/(?P<denominator>{_DECIMAL}))?(?P<percent>%)?"
)
_YES_OR_NO = {"y": True, "yes": True, "true": True, "n": False, "no": False, "false": False}
_PUNCTUATION = str.maketrans(",−–⁄", ".--/", "≈~")


def mark(question: Question, typed: str) -> bool | None:
    """Return whether a typed answer is right, or None if it is not an answer of the right kind."""
    text = _normalise(typed)
    if isinstance(question.answer, bool):
        said = _YES_OR_NO.get(text.rstrip("."))
        return None if said is None else said == question.answer

    number = _parse_number(text)
    if number is None:
        return None
    value, last_place = number
    truth = question.answer.value
    if question.tolerance is None:
        return bool(value == truth)
    rounding_error = min(last_place, _coarsest_place(truth)) / 2
    return bool(abs(value - truth) <= question.tolerance + rounding_error + 1e-12)


def _normalise(typed: str) -> str:
    """Return what follows any "=", in lower case, with plain punctuation and no spaces around it."""
    text = unicodedata.normalize("NFKC", typed).lower().translate(_PUNCTUATION)
    text = text.rpartition("=")[2].strip()
    return re.sub(r"\s*([-+/%])\s*", r"\1", text)


def _parse_number(text: str) -> tuple[Fraction, float] | None:
    """Return a number and the size of its last decimal place, or None if the text is not a number."""
    match = _NUMBER.fullmatch(text)
    if not match:
        return None
    scale = Fraction(10) ** int(match["exponent"] or 0)
    if match["percent"]:
        scale /= 100
    value = Fraction(match["decimal"]) * scale
    if not match["denominator"]:
        places = len(match["decimal"].partition(".")[2])
        return value, float(scale) / 10**places
    denominator = Fraction(match["denominator"])
    if denominator == 0:
        return None
    return value / denominator, 0.001  # a fraction counts as three places


def _coarsest_place(truth: float) -> float:
    """Return the coarsest place to which an answer may be rounded.

    That is three places, or two if that leaves two significant digits, or one for an answer of 10 or more.
    """
    if abs(truth) >= 10:
        return 0.1
    if abs(truth) >= 0.1:
        return 0.01
    return 0.001
