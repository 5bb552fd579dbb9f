"""Text as UTF-8 bytes, which Polars reads as they are, and quick looks through all of them."""

import codecs
from collections.abc import Iterator

import numpy as np

from glassnet.core import Array
from glassnet.io.files import decode

_BLOCK_BYTES = 2**17  # which stay in the cache
_MOST_CHARACTER_BYTES = 4
_NEWLINE, _SPACE, _QUOTE, _ZERO = b'\n "0'


def to_utf8(data: bytes, encoding: str) -> bytes:
    """Return what `decode` does, in UTF-8. Text that is so already is not copied."""
    name = codecs.lookup(encoding).name
    if name not in ("utf-8", "utf-8-sig"):
        return decode(data, encoding).encode()
    if name == "utf-8-sig":
        data = data.removeprefix(codecs.BOM_UTF8)
    data = data.removeprefix(codecs.BOM_UTF8)
    if not data.isascii():
        blocks = (data[start : start + _BLOCK_BYTES] for start in range(0, len(data), _BLOCK_BYTES))
        for _ in codecs.iterdecode(blocks, "utf-8"):  # which refuses what is not valid
            pass
    if b"\r" not in data:
        return data
    without_returns = data.replace(b"\r", b"")  # which is thrice as quick as to replace a pair
    if count(memoryview(data), b"\r\n") == len(data) - len(without_returns):
        return without_returns
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def first_characters(text: bytes, n_characters: int) -> str:
    return text[: _MOST_CHARACTER_BYTES * n_characters].decode(errors="ignore")[:n_characters]


def last_characters(text: bytes, n_characters: int) -> str:
    return text[-_MOST_CHARACTER_BYTES * n_characters :].decode(errors="ignore")[-n_characters:]


def count(text: memoryview, pattern: bytes) -> int:
    """Return at how many places a short pattern begins. It is several times as quick as `bytes.count`."""
    total = 0
    for block in _blocks(text, overlap=len(pattern) - 1):
        n_starts = len(block) - len(pattern) + 1
        is_match = block[:n_starts] == pattern[0]
        for offset in range(1, len(pattern)):
            is_match &= block[offset : offset + n_starts] == pattern[offset]
        total += int(np.count_nonzero(is_match))
    return total


def scan_cell_ends(text: memoryview, delimiter: bytes, has_quotes: bool) -> tuple[bool, bool]:
    """Return whether any one-line cell may have an outer space, and whether any may have a leading zero.

    One pass here spares two over each column. A control character, or one beyond ASCII, may be a space.
    """
    has_outer_spaces = False
    has_leading_zeros = False
    top = np.frombuffer(b"\n" + text[:2], np.uint8)
    bottom = np.frombuffer(bytes(text[-1:]) + b"\n", np.uint8)
    for block in top, *_blocks(text, overlap=2), bottom:
        is_end = (block == _NEWLINE) | (block == delimiter[0])
        is_space = (block.view(np.int8) <= _SPACE) & ~is_end
        if has_quotes:
            is_end |= block == _QUOTE
        if not has_outer_spaces and is_space.any():
            has_outer_spaces = bool((is_space[1:] & is_end[:-1]).any() or (is_space[:-1] & is_end[1:]).any())
        if not has_leading_zeros:
            is_digit = block - _ZERO < 10  # lower bytes wrap round
            has_leading_zeros = bool((is_end[:-2] & (block[1:-1] == _ZERO) & is_digit[2:]).any())
    return has_outer_spaces, has_leading_zeros


def _blocks(text: memoryview, overlap: int) -> Iterator[Array]:
    codes = np.frombuffer(text, np.uint8)
    for start in range(0, len(codes) - overlap, _BLOCK_BYTES):
        yield codes[start : start + _BLOCK_BYTES + overlap]
