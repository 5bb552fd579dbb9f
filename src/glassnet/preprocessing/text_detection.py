"""Telling words in any script from IDs, codes and hashes."""

import re
import statistics
from collections import Counter
from collections.abc import Sequence

import numpy as np

from glassnet.preprocessing.terms import is_letter, is_unspaced

FEWEST_TEXTS = 20  # distinct ones
_JUDGED_CELLS = 200
_JUDGED_CHARACTERS = 300  # of each
_UNSPACED_WORD = 3  # letters, roughly
_LEAST_IN_WORDS = 0.4  # of the characters
_FEWEST_WORDINGS = 10
_SAME_LENGTH = 0.8  # of the cells

_NO_WORD = re.compile(r"\d|\w@\w|://|www\.|^/\w+/|\\\w+\\")  # a code, an e-mail or web address, or a path


def holds_words(cells: Sequence[str]) -> bool:
    """Return whether these filled cells are mostly words, and differ in those."""
    cells = _some_of(cells)
    wordings = [_words(cell) for cell in cells]
    n_in_words = sum(len(word) for words in wordings for word in words)
    if n_in_words < _LEAST_IN_WORDS * sum(len("".join(cell.split())) for cell in cells):
        return False
    if len({tuple(words) for words in wordings}) < _FEWEST_WORDINGS and typical_words(cells) < 3:  # "Customer 17"
        return False
    code_lengths = Counter(len(cell) for cell in cells if cell.isascii() and " " not in cell)
    return max(code_lengths.values(), default=0) < _SAME_LENGTH * len(cells)


def typical_words(cells: Sequence[str]) -> float:
    """Return the median number of words in these filled cells."""
    return statistics.median(len(_words(cell)) for cell in _some_of(cells))


def _some_of(cells: Sequence[str]) -> list[str]:
    rows = np.random.default_rng(0).permutation(len(cells))[:_JUDGED_CELLS]
    return [cells[row][:_JUDGED_CHARACTERS] for row in rows]


def _words(cell: str) -> list[str]:
    words = []
    for token in cell.split():
        unspaced = "" if token.isascii() else "".join(filter(is_unspaced, token))
        if unspaced:
            words += [unspaced[start : start + _UNSPACED_WORD] for start in range(0, len(unspaced), _UNSPACED_WORD)]
        elif token.isalpha() or (not _NO_WORD.search(token) and any(map(is_letter, token))):
            words.append(token)
    return words
