"""Getting at a file's contents: unpacking it, decoding its text, and wording what goes wrong with either.

The lessons decode their problem files with this too, so importing it must not import Polars.
"""

import gzip
import io
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TypeAlias

import chardet

from glassnet import limits
from glassnet.errors import GlassnetError
from glassnet.options import as_typed

File: TypeAlias = Path | bytes  # contents that can be read more than once, on disk or in memory

_GZIP_MAGIC = b"\x1f\x8b"
_MAGIC_LENGTH = 4
_COPIED_BYTES = 2**22  # at a time
_DETECTION_BYTES = 2**20  # of a large file, which show its encoding
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def unpack(source: Path | IO[bytes], lifetime: ExitStack) -> File:
    """Return a file, a pipe or a stream as a `File`, unpacked if it is gzipped. `lifetime` removes any copy on disk."""
    file: File
    if not isinstance(source, Path):
        file = _copy(source, lifetime)
    elif source.is_file():
        file = source.resolve()
    else:
        file = _copy(lifetime.enter_context(source.open("rb")), lifetime)
    if not magic_bytes(file).startswith(_GZIP_MAGIC):
        return file
    with _open(file) as packed, gzip.open(packed) as stream:
        return _copy(stream, lifetime, packed_bytes=size_of(file))


def _copy(stream: IO[bytes] | gzip.GzipFile, lifetime: ExitStack, packed_bytes: int = 0) -> File:
    """Copy a stream into memory or, once it is large enough to be streamed, into a temporary file."""
    head = io.BytesIO()
    while head.tell() <= limits.STREAMED_BYTES:
        block = stream.read(_COPIED_BYTES)
        if not block:
            return head.getvalue()
        head.write(block)

    folder = lifetime.enter_context(tempfile.TemporaryDirectory(prefix="glassnet-"))
    path = Path(folder, "table")
    with limits.temporary_space(), path.open("wb") as copy:
        block = head.getvalue()
        while block:
            if packed_bytes:  # a small file can unpack to anything
                limits.COMPRESSION.check((copy.tell() + len(block)) // packed_bytes, "it")
            copy.write(block)
            block = stream.read(_COPIED_BYTES)
    return path


def _open(file: File) -> IO[bytes]:
    return io.BytesIO(file) if isinstance(file, bytes) else file.open("rb")


def magic_bytes(file: File) -> bytes:
    """Return a file's first few bytes, which tell its format."""
    with _open(file) as stream:
        return stream.read(_MAGIC_LENGTH)


def size_of(file: File) -> int:
    return len(file) if isinstance(file, bytes) else file.stat().st_size


def read_bytes(file: File) -> bytes:
    """Return all of a file, unless it is too large for memory."""
    limits.BYTES.check(size_of(file), "it")
    return file if isinstance(file, bytes) else file.read_bytes()


def detect_encoding(data: bytes) -> str:
    """Return the encoding of some text. Raise UnicodeError if it is not text."""
    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise UnicodeError("not text")
    return encoding


def detect_encoding_of_large(path: Path) -> str:
    """Return a large file's encoding, as its first lines that are not ASCII show it, however late those come."""
    with path.open("rb") as file:
        head = file.read(_DETECTION_BYTES)
        block = head
        while block and block.isascii() and b"\0" not in head:  # UTF-16 has zeros, and may have nothing above 127
            block = file.read(_DETECTION_BYTES)
        if not block:
            return detect_encoding(head)
        return detect_encoding(block + file.readline(_DETECTION_BYTES))


def decode(data: bytes, encoding: str) -> str:
    """Return the text, with \\n for any line end and with no byte order mark."""
    return io.TextIOWrapper(io.BytesIO(data), encoding).read().removeprefix("\ufeff")


@contextmanager
def decoding_errors(given_encoding: str | None) -> Iterator[None]:
    """Say what to do if the block fails to decode a table. `given_encoding` is the user's, if they named one."""
    try:
        yield
    except (IndexError, KeyError):  # these are LookupErrors too, but not of an encoding
        raise
    except (UnicodeError, LookupError):
        cure = f"name its encoding, as in {as_typed('encoding', 'shift_jis')}"
        if given_encoding:
            raise GlassnetError(f"cannot read it as {given_encoding}; {cure}") from None
        raise GlassnetError(f"this is not CSV, Parquet or Excel; save it as one of those, or {cure}") from None


@contextmanager
def naming_errors(name: str) -> Iterator[None]:
    """Put a file's name in the block's errors, and turn those of Polars and gzip into one line."""
    from polars.exceptions import PanicException, PolarsError

    try:
        yield
    except GlassnetError as error:
        raise GlassnetError(f"{name}: {error}") from None
    except (PolarsError, PanicException, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise GlassnetError(f"{name} is damaged or cut short ({str(error).splitlines()[0]})") from None
