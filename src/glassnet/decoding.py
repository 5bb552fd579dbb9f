"""A file's bytes as text."""

import io

import chardet

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def encoding_of(data: bytes) -> str:
    """Raises UnicodeError if it is not text."""
    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise UnicodeError("not text")
    return encoding


def decoded(data: bytes, encoding: str) -> str:
    """With any line ends as \\n."""
    return io.TextIOWrapper(io.BytesIO(data), encoding).read().removeprefix("\ufeff")
