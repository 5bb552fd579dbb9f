"""A file's bytes as text."""

import io
from typing import IO

import chardet

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_BLOCK_BYTES = 2**20


def encoding_of(data: bytes) -> str:
    """Raises UnicodeError if it is not text."""
    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise UnicodeError("not text")
    return encoding


def encoding_of_large(file: IO[bytes]) -> str:
    """From its first lines that are not ASCII, however late those come."""
    head = block = file.read(_BLOCK_BYTES)
    while block and block.isascii() and b"\0" not in head:
        block = file.read(_BLOCK_BYTES)
    return encoding_of(block + file.readline(_BLOCK_BYTES) if block else head)


def decoded(data: bytes, encoding: str) -> str:
    """With any line ends as \\n."""
    return io.TextIOWrapper(io.BytesIO(data), encoding).read().removeprefix("\ufeff")
