"""Comparing text: which spellings are the same word, which mean a missing value, and which name a column."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable

from glassnet import limits
from glassnet.core import Array
from glassnet.errors import GlassnetError, listed, suggestion

# How programs write a missing value. Among words, "None" and "-" are often real answers, so they are not here.
MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "?"})
# Among numbers or dates, these mean nothing else in any letter case.
_MISSING_VALUE = frozenset({*map(str.casefold, MISSING), "none", "n.a.", "missing", "-", "--", "–", "—", ".", "\\n"})
_SHORT_ANSWERS = frozenset({"y", "n", "no", "t", "f", "m", "ok"})
FEWEST_IN_BULK = 10_000  # spellings, for which it pays to import Polars
# East Asian keyboards type ４２ for 42.
FROM_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_WHOLE_NUMBER = re.compile(r"(?:\+(?=\d))?(-?\d+)(?:\.0+)?")
# Between two digits it is kept, since x_1_2 is not x_12.
_WORD_JOINER = re.compile(r"(?<=[^\W\d_])[ _.-]+(?=[^\W_])|(?<=\d)[ _.-]+(?=[^\W\d_])")
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|idx|index|key)|id[\W_].*|row[\W_]?(names?|no|num|number)?|unnamed.*"
    r"|(customer|user|client|order|row|record|patient|subject|employee|product|session)id)|.*[a-z]I[dD]"
)


def tidy(spelling: str) -> str:
    """Return text in one Unicode form, with single spaces and no invisible padding."""
    return " ".join(unicodedata.normalize("NFC", spelling).split()).strip(" \0\u200b\ufeff")


def normalize(spelling: str, keep_case: bool = False) -> str:
    """Return the form that equal words share. 2 equals 2.0, which a missing value in a dataframe turns it into."""
    if spelling.isascii() and spelling.isalnum():  # as most are, which spares the rest
        return spelling if keep_case else spelling.lower()
    spelling = tidy(spelling)
    if not spelling.isascii():
        spelling = spelling.translate(FROM_FULL_WIDTH)
    if whole := _WHOLE_NUMBER.fullmatch(spelling):
        return whole[1]
    return spelling if keep_case else spelling.casefold()


def is_missing_value(spelling: str) -> bool:
    """Return whether this means a missing value, among numbers or dates."""
    return spelling.strip().casefold() in _MISSING_VALUE


def are_words(spellings: list[str], has_no_value: Array) -> Array:
    """Return which of the spellings that have no value are not missing values either."""
    is_word = has_no_value.copy()
    is_word[has_no_value] = [not is_missing_value(spellings[index]) for index in has_no_value.nonzero()[0].tolist()]
    return is_word


def case_matters(spellings: Iterable[str]) -> bool:
    """Return whether these are short codes that only case tells apart: the genotypes AA, Aa and aa, but not NY, ny."""
    codes = set()
    for spelling in map(tidy, spellings):
        if spelling not in MISSING:
            if len(spelling) > 2:
                return False
            codes.add(spelling)
    folded = Counter(code.casefold() for code in codes)
    twins = [code for code, count in folded.items() if count > 1]
    if not twins or folded.keys() <= _SHORT_ANSWERS:
        return False
    has_double_letter = any(len(set(code)) == 1 for code in twins)
    has_odd_case = any(code[0].islower() and code[1:].isupper() for code in codes)  # nobody types nY for NY
    return has_double_letter or has_odd_case


def numbered_name(position: int) -> str:
    """Return the name of a column in a file with no header. Positions are from 1."""
    return f"column_{position}"


def name_words(name: str) -> str:
    """Return a name such as createdAt or ORDER_DATE2 as words in lower case, with spaces between them."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W\d_]+", " ", name).lower().strip()


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def check_names(names: list[str], other_cure: str = "") -> None:
    """Refuse too many columns, or two with one name."""
    limits.COLUMNS.check(len(names), "the table")
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise GlassnetError(f"more than one column is named {listed(repeated)}; give each its own name{other_cure}")


def find_names(wanted: Iterable[str], names: list[str]) -> list[str | None]:
    """Return each wanted name as `names` spells it, or None.

    Failing an exact match, case may differ, and failing that, what joins the words: `Order Date` is `order_date`. Where
    two columns could be meant, neither is.
    """
    wanted = list(wanted)
    found = {name: name for name in set(names).intersection(wanted)}
    for key_of in normalize, _without_joiners:
        unmatched = set(wanted).difference(found)
        if not unmatched:
            break
        unused = _by_unique_key(set(names).difference(found.values()), key_of)
        for key, name in _by_unique_key(unmatched, key_of).items():
            if key in unused:
                found[name] = unused[key]
    return [found.get(name) for name in wanted]


def _by_unique_key(names: set[str], key_of: Callable[[str], str]) -> dict[str, str]:
    """Return the names by their keys, less any that share one."""
    keys = {name: key_of(name) for name in names}
    counts = Counter(keys.values())
    return {key: name for name, key in keys.items() if counts[key] == 1}


def _without_joiners(name: str) -> str:
    return _WORD_JOINER.sub("", normalize(name))


def no_such_column(name: str, names: list[str]) -> GlassnetError:
    return GlassnetError(f"there is no column {name!r}; {suggestion(name, names)}")
