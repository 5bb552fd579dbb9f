"""When two spellings are the same word."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

# How programs write "no value". In a column of words, "None" and "-" are often real answers, so they are not here.
MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "?"})
# Among numbers or dates, these mean nothing else in any letter case.
_MISSING_VALUE = frozenset({*map(str.casefold, MISSING), "none", "n.a.", "missing", "-", "--", "–", "—", ".", "\\n"})
_SHORT_ANSWERS = frozenset({"y", "n", "no", "t", "f", "m", "ok"})
# East Asian keyboards type ４２ for 42.
FROM_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_WHOLE_NUMBER = re.compile(r"(?:\+(?=\d))?(-?\d+)(?:\.0+)?")


def tidy(spelling: str) -> str:
    """One Unicode form, single spaces, and no invisible padding."""
    return " ".join(unicodedata.normalize("NFC", spelling).split()).strip(" \0\u200b\ufeff")


def key(spelling: str, keep_case: bool = False) -> str:
    """What equal categories share. A gap in a dataframe's whole numbers turns 2 into 2.0, so those are equal too."""
    spelling = tidy(spelling).translate(FROM_FULL_WIDTH)
    if whole := _WHOLE_NUMBER.fullmatch(spelling):
        return whole[1]
    return spelling if keep_case else spelling.casefold()


def is_missing_value(spelling: str) -> bool:
    return spelling.strip().casefold() in _MISSING_VALUE


def case_matters(spellings: Iterable[str]) -> bool:
    """Whether these are short codes that letter case tells apart: the genotypes AA, Aa and aa, but not NY and ny."""
    codes = set()
    for spelling in map(tidy, spellings):
        if spelling not in MISSING:
            if len(spelling) > 2:
                return False
            codes.add(spelling)
    twins = [code for code, count in Counter(map(str.casefold, codes)).items() if count > 1]
    has_doubles = any(len(set(code)) == 1 for code in twins)
    has_odd_case = any(code[0].islower() and code[1:].isupper() for code in codes)  # nobody types nY for NY
    return bool(twins) and (has_doubles or has_odd_case) and not set(map(str.casefold, codes)) <= _SHORT_ANSWERS
