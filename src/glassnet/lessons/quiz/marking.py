"""Whether a typed answer is right."""

import math
import re
import unicodedata
from fractions import Fraction

from glassnet.lessons.quiz.exercise import Question

_DECIMAL = r"[-+]?(?:\d{1,20}\.?\d{0,20}|\.\d{1,20})"
_NUMBER = re.compile(rf"({_DECIMAL})(?:e([-+]?\d\d?)|/({_DECIMAL}))?(%)?")
_YES_OR_NO = dict.fromkeys(["y", "yes", "true"], True) | dict.fromkeys(["n", "no", "false"], False)


def mark(question: Question, typed: str) -> bool | None:
    """None if it is not an answer of the right kind.

    A rounded answer is right if it has two significant digits and two places, or three places.
    """
    text = unicodedata.normalize("NFKC", typed).lower().translate(str.maketrans(",−–⁄", ".--/", "≈~"))
    text = re.sub(r"\s*([-+/%])\s*", r"\1", text.rpartition("=")[2].strip())
    if isinstance(question.answer, bool):
        said = _YES_OR_NO.get(text.rstrip("."))
        return None if said is None else said == question.answer
    if not (number := _NUMBER.fullmatch(text)) or not (divisor := Fraction(number[3] or 1)):
        return None
    scale = Fraction(10) ** int(number[2] or 0) / (100 if number[4] else 1)
    value, truth = Fraction(number[1]) * scale / divisor, question.answer.value
    if question.slack is None:
        return bool(value == truth)
    last_place = 0.001 if number[3] else float(scale) / 10 ** len(number[1].partition(".")[2])
    coarsest = min(0.1 if abs(truth) >= 10 else 0.01, max(0.001, 10 ** (math.floor(math.log10(abs(truth))) - 1)))
    return bool(abs(value - truth) <= question.slack + min(last_place, coarsest) / 2 + 1e-12)
