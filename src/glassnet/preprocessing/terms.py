"""Text as hashed terms: words, pairs of words, and character n-grams.

All of it is arithmetic on the numbers of characters in an alphabet that the model keeps. So no library's idea of a
letter or of lower case can change a saved model, and a graph can do exactly the same.
"""

import unicodedata
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from string import ascii_letters, digits, punctuation
from typing import TYPE_CHECKING

import numpy as np

from glassnet.core import Array

if TYPE_CHECKING:
    from glassnet.onnx_graph import Value

FEWEST_ROWS_WRITTEN = 5  # for a character, which in some scripts is a word
HASH_BITS = 22  # so few that one hash stands for thousands of phone numbers
_PRIME = 2**HASH_BITS - 3
_MULTIPLIER = 1_664_525
_LONGEST_N_GRAM = 4  # characters
_MOST_SYMBOLS = 8000
# Thai and Lao; Myanmar; Khmer; Chinese and Japanese
_UNSPACED = (0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x2E80, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF)


@dataclass(frozen=True)
class Alphabet:
    """Symbols, numbered from 1. Each lists the characters that are read alike, such as "aA". Any other is a space."""

    letters: list[str]  # and digits, which run together into words
    signs: list[str]  # each a word by itself: punctuation, emoji, and the letters of scripts that have no spaces

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Alphabet":
        """Return ASCII, and the other characters that several of the texts have."""
        n_texts: Counter[str] = Counter()
        for text in texts:
            n_texts.update(set(text))
        common = sorted(each for each, count in n_texts.items() if count >= FEWEST_ROWS_WRITTEN)
        common.sort(key=n_texts.__getitem__, reverse=True)
        forms: dict[str, set[str]] = {}
        for character in [*ascii_letters, *digits, *punctuation, *common[:_MOST_SYMBOLS]]:
            if character.isprintable() and not character.isspace():
                forms.setdefault(_folded(character), set()).add(character)
        for folded, characters in forms.items():
            characters.update(each for each in (folded, folded.upper()) if len(each) == 1 and _folded(each) == folded)
        symbols = {folded: "".join(sorted(forms[folded])) for folded in sorted(forms)}
        letters = [symbol for folded, symbol in symbols.items() if _runs_together(folded)]
        signs = [symbol for folded, symbol in symbols.items() if not _runs_together(folded)]
        return cls(letters, signs)

    @property
    def size(self) -> int:
        return len(self.letters) + len(self.signs)

    @property
    def is_valid(self) -> bool:
        return 0 < self.size < 2**16 and all([*self.letters, *self.signs])

    @cached_property
    def numbers(self) -> dict[str, int]:
        """The number of each character's symbol."""
        symbols = enumerate([*self.letters, *self.signs], 1)
        return {character: number for number, symbol in symbols for character in symbol}

    @cached_property
    def _codes(self) -> Array:
        """Two rows of 16 arbitrary bits for the space and each symbol."""
        hashes = np.array([zlib.crc32(each.encode()) for each in [" ", *self.letters, *self.signs]], np.int64)
        hashes = hashes * _MULTIPLIER % (2**32 - 5)
        return np.stack([hashes >> 16, hashes & 0xFFFF])

    @cached_property
    def _by_code_point(self) -> Array:
        """The last entry stands for all later code points."""
        points = [ord(character) for character in self.numbers]
        table = np.zeros(max(points, default=0) + 2, np.uint16)
        table[points] = list(self.numbers.values())
        return table

    def read(self, texts: Sequence[str], length: int) -> Array:
        """Return the symbols of each text's first characters, as (texts, length), filled up with spaces."""
        points = np.array(texts, f"U{length}").view(np.uint32).reshape(len(texts), length)
        return self._by_code_point.take(points, mode="clip")

    def terms(self, symbols: Array, with_n_grams: bool) -> list[Array]:
        """Return the words and pairs in what `read` gave, and then any character n-grams.

        Each array has a row's distinct terms as `row << HASH_BITS | hash`, in rising order.
        """
        padded = np.zeros((len(symbols), symbols.shape[1] + 2), symbols.dtype)
        padded[:, 1:-1] = symbols
        is_kept = padded > 0  # and a space before and after each text, and one between its words
        is_kept[:, 1:] |= padded[:, :-1] > 0
        is_kept[:, 0] = True
        rows = np.arange(len(padded)).repeat(np.count_nonzero(is_kept, axis=1))
        stream = padded[is_kept]
        words = self._words(stream, rows)
        return [words, self._n_grams(stream, rows)] if with_n_grams else [words]

    def _words(self, stream: Array, rows: Array) -> Array:
        """A word's hash is a sum over its pairs of neighbouring characters, so one running total gives them all."""
        is_letter = (stream > 0) & (stream <= len(self.letters))
        continues = is_letter[1:] & is_letter[:-1]
        previous = stream[:-1] * continues
        current = stream[1:]
        totals = np.cumsum(self._codes[0].take(previous) * self._codes[1].take(current) * (current > 0))
        ends = np.flatnonzero((current[:-1] > 0) & ~continues[1:])
        words = np.diff(totals[ends], prepend=0) % _PRIME
        rows = rows[ends]
        pairs = (words[:-1] * _MULTIPLIER + words[1:]) % _PRIME
        return _distinct([rows << HASH_BITS | words, _within_rows(pairs, rows, 1)])

    def _n_grams(self, stream: Array, rows: Array) -> Array:
        codes = self._codes[0].take(stream)
        hashes = self._codes[1].take(stream)
        terms = []
        for offset in range(1, _LONGEST_N_GRAM):
            hashes = (hashes[:-1] * _MULTIPLIER + codes[offset:]) % _PRIME
            terms.append(_within_rows(hashes, rows, offset))
        return _distinct(terms)

    def read_onnx(self, given: "Value", length: int) -> "Value":
        """Return the graph of `read`, from (rows, 1) strings. Its rows are only as long as the longest text."""
        characters = given.characters().columns(0, length)
        return characters.look_up(list(self.numbers), list(self.numbers.values()), 0)

    def terms_onnx(self, symbols: "Value", with_n_grams: bool) -> "list[Value]":
        """Return the graph of `terms`."""
        padded = symbols("Pad", [0, 1, 0, 1])
        before = symbols("Pad", [0, 1, 0, 0])("Pad", [0, 1, 0, 0], np.int64(1))
        is_kept = (padded + before).cast(bool).flat()
        row_numbers = padded.graph.apply("Range", np.int64(0), padded.n_rows()("Squeeze"), np.int64(1))
        rows = row_numbers.as_column()("Expand", padded("Shape")).flat()("Compress", is_kept)
        stream = padded.flat()("Compress", is_kept)
        words = self._words_onnx(stream, rows)
        return [words, self._n_grams_onnx(stream, rows)] if with_n_grams else [words]

    def _words_onnx(self, stream: "Value", rows: "Value") -> "Value":
        is_letter = stream.cast(bool)("And", stream("LessOrEqual", [len(self.letters)]))
        continues = is_letter[1:]("And", is_letter[:-1])
        previous = stream[:-1] * continues.cast(np.int64)
        current = stream[1:]
        products = previous.take_from(self._codes[0]) * current.take_from(self._codes[1]) * current("Sign")
        is_end = current[:-1].cast(bool)("And", continues[1:]("Not"))
        totals = products("CumSum", np.int64(0))[:-1]("Compress", is_end)
        words = (totals - totals.graph.apply("Concat", [0], totals, axis=0)[:-1])("Mod", [_PRIME])
        rows = rows[:-2]("Compress", is_end)
        pairs = (words[:-1] * [_MULTIPLIER] + words[1:])("Mod", [_PRIME])
        return _distinct_onnx([rows * [2**HASH_BITS] + words, _within_rows_onnx(pairs, rows, 1)])

    def _n_grams_onnx(self, stream: "Value", rows: "Value") -> "Value":
        codes = stream.take_from(self._codes[0])
        hashes = stream.take_from(self._codes[1])
        terms = []
        for offset in range(1, _LONGEST_N_GRAM):
            hashes = (hashes[:-1] * [_MULTIPLIER] + codes[offset:])("Mod", [_PRIME])
            terms.append(_within_rows_onnx(hashes, rows, offset))
        return _distinct_onnx(terms)


def rows_and_hashes(terms: Array) -> tuple[Array, Array]:
    return terms >> HASH_BITS, terms & (2**HASH_BITS - 1)


def _within_rows(hashes: Array, rows: Array, offset: int) -> Array:
    """Return the terms with these hashes, less those that reach into another row. Each ends `offset` places later."""
    return np.asarray((rows[offset:] << HASH_BITS | hashes)[rows[:-offset] == rows[offset:]])


def _within_rows_onnx(hashes: "Value", rows: "Value", offset: int) -> "Value":
    terms: Value = rows[offset:] * [2**HASH_BITS] + hashes
    return terms("Compress", rows[:-offset]("Equal", rows[offset:]))


def _distinct(parts: list[Array]) -> Array:
    """Return what `np.unique` does, but sooner."""
    terms = np.sort(np.concatenate(parts))
    return np.asarray(terms[np.diff(terms, prepend=-1) > 0])


def _distinct_onnx(parts: "list[Value]") -> "Value":
    return parts[0]("Concat", *parts[1:], axis=0)("Unique")


def is_unspaced(character: str) -> bool:
    """Return whether it is of a script that puts no spaces between words."""
    return any(first <= ord(character) <= last for first, last in _UNSPACED)


def is_letter(character: str) -> bool:
    """Return whether it is a letter, or a mark such as an Indic vowel."""
    return unicodedata.category(character)[0] in "LM"


def _runs_together(character: str) -> bool:
    return (is_letter(character) or character.isdigit()) and not is_unspaced(character)


def _folded(character: str) -> str:
    """Return it in lower case and its usual width, if that is one character."""
    folded = unicodedata.normalize("NFKC", character).casefold().replace("’", "'")
    return folded if len(folded) == 1 else character
