"""The categories that a model knows. One that may point to a person is kept only as a hash."""

import re
import struct
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from glassnet.core import Array

if TYPE_CHECKING:
    from glassnet.onnx_graph import Value

FEWEST_WRITTEN = 3  # rows that must share a value before it is stored as written
_MANY_CATEGORIES = 10
_MOST_ROWS_OF_A_PERSON = 19
COMMON_SHARE = 0.1  # of the rows

_NUMBER = re.compile(r"0*(\d{1,30})(?:[.,](\d{1,30}?)0*)?")
_BOOLEANS = {"false": "0", "true": "1"}
_MASK = 2**32 - 1


@dataclass(frozen=True)
class Vocabulary:
    """Normalized categories, each with a position."""

    categories: list[str | None]  # None for one that is known only by its hash
    spellings: list[str] = field(default_factory=list, kw_only=True)  # others in training, for an ONNX graph to know
    hashes: list[int] = field(default_factory=list, kw_only=True)  # of private categories and spellings
    hash_positions: list[int] = field(default_factory=list, kw_only=True)  # what each of those stands for, or −1

    @property
    def width(self) -> int:
        return len(self.categories)

    @property
    def is_valid(self) -> bool:
        has_pairs = len(set(self.hashes)) == len(self.hashes) == len(self.hash_positions)
        return has_pairs and all(-1 <= position < self.width for position in self.hash_positions)

    @cached_property
    def written(self) -> dict[str, int]:
        """The position of each category that is stored as text."""
        return {category: position for position, category in enumerate(self.categories) if category is not None}

    @cached_property
    def aliases(self) -> dict[str, int]:
        """The position of what other programs make of those, such as 501 for 00501, or 1 for true."""
        meanings = _as_spreadsheets_save(self.written) | _as_other_booleans(self.written)
        return {alias: self.written[meant] for alias, meant in meanings.items() if alias not in self.written}

    @cached_property
    def _by_hash(self) -> dict[int, int]:
        return dict(zip(self.hashes, self.hash_positions, strict=True))

    def position(self, category: str) -> int:
        """Return a normalized category's position, or −1 if it is unknown."""
        position = self.written.get(category)
        if position is None and self.hashes:
            position = self._by_hash.get(murmur_hash(category))
        return self.aliases.get(category, -1) if position is None else position

    def positions(self, categories: list[str], codes: Array) -> Array:
        """Return the position of each row's category, or −1."""
        return np.array([self.position(category) for category in categories], np.int32)[codes]

    def hiding(self, private: Collection[str], spellings: Mapping[str, int]) -> Self:
        """Return a copy that knows the private categories, and these spellings with their positions, only by hashes."""
        is_hidden = [category in private for category in self.categories]
        categories = [None if hidden else each for each, hidden in zip(self.categories, is_hidden, strict=True)]
        texts = dict(spellings)
        if any(is_hidden):
            forms = self.written | self.aliases
            texts |= {text: position for text, position in forms.items() if is_hidden[position]}
            # An alias that could mean two categories must not come to mean the one that is left.
            texts |= {alias: -1 for alias in Vocabulary(categories).aliases if alias not in forms}
        by_hash = {murmur_hash(text): texts[text] for text in sorted(texts)}
        hashes = sorted(by_hash)
        return replace(self, categories=categories, hashes=hashes, hash_positions=[by_hash[each] for each in hashes])

    def to_onnx(self, given: "Value", keys: Sequence[str] | Sequence[int], positions: Array, values: Array) -> "Value":
        """Return the graph of `values[self.positions(...)]`. It knows the keys, which have these positions, and hashes.

        The last of the values, which an unknown category gets, must be the largest.
        """
        unknown = int(values[-1])
        found = given.look_up(keys, values[positions].tolist(), unknown)
        if not self.hashes:
            return found
        text = given.cast(object) if isinstance(keys[0], int) else given
        return found("Min", text.murmur_hash().look_up(self.hashes, values[self.hash_positions].tolist(), unknown))


class KnownWords:
    """Tells whether any of some vocabularies has a word, which is given in lower case."""

    def __init__(self, vocabularies: list[Vocabulary]) -> None:
        self._written = {category.casefold() for each in vocabularies for category in each.written if category}
        self._hashes = {number for each in vocabularies for number in each.hashes}

    def __contains__(self, word: object) -> bool:
        return word in self._written or murmur_hash(str(word)) in self._hashes


def near_unique(categories: list[str], n_rows: Array, typical_rows: int = _MOST_ROWS_OF_A_PERSON) -> set[str]:
    """Return the categories that so few rows have that they may be one person's.

    A person may have several rows. That shows as many categories, most with few rows: at most `typical_rows`.
    """
    is_few = n_rows < FEWEST_WRITTEN
    present = n_rows[n_rows > 0]
    if len(present) >= _MANY_CATEGORIES and np.median(present) <= min(typical_rows, len(present) / 2):
        is_few |= (n_rows <= _MOST_ROWS_OF_A_PERSON) & (n_rows < COMMON_SHARE * n_rows.sum())
    return {categories[code] for code in np.flatnonzero(is_few)} - {""}


def murmur_hash(text: str) -> int:
    """Return the 32-bit MurmurHash3 of text as UTF-8, with the seed 0. ONNX Runtime has an operator for it."""
    data = text.encode(errors="replace")
    n_words = len(data) // 4
    state = 0
    for word in struct.unpack_from(f"<{n_words}I", data):
        state ^= _scrambled(word)
        state = ((state << 13 | state >> 19) * 5 + 0xE6546B64) & _MASK
    state ^= _scrambled(int.from_bytes(data[4 * n_words :], "little"))
    state ^= len(data)
    state = (state ^ state >> 16) * 0x85EBCA6B & _MASK
    state = (state ^ state >> 13) * 0xC2B2AE35 & _MASK
    return state ^ state >> 16


def _scrambled(word: int) -> int:
    word = word * 0xCC9E2D51 & _MASK
    return (word << 15 | word >> 17) * 0x1B873593 & _MASK


def _as_spreadsheets_save(categories: Collection[str]) -> dict[str, str]:
    """Map 501 to 00501, and 1.5 or 1,5 to 1.50, wherever only one category could be meant."""
    meanings: dict[str, list[str]] = {}
    for category in categories:
        if number := _NUMBER.fullmatch(category):
            whole, fraction = number.groups()
            for plain in (f"{whole}.{fraction}", f"{whole},{fraction}") if fraction else (whole,):
                meanings.setdefault(plain, []).append(category)
    return {plain: meant[0] for plain, meant in meanings.items() if len(meant) == 1}


def _as_other_booleans(categories: Collection[str]) -> dict[str, str]:
    """Map 1 and 0 to true and false, or the reverse, if those are all of the categories."""
    present = set(categories) - {""}
    if present <= _BOOLEANS.keys():
        return {digit: word for word, digit in _BOOLEANS.items() if word in present}
    if present <= set(_BOOLEANS.values()):
        return {word: digit for word, digit in _BOOLEANS.items() if digit in present}
    return {}
