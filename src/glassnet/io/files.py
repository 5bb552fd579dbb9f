"""Getting at a file's contents: unpacking it, decoding its text, and wording what goes wrong with either.

The lessons decode their problem files with this too, so importing it must not import Polars.
"""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TypeAlias

from glassnet import limits
from glassnet.errors import GlassnetError
from glassnet.options import as_typed

File: TypeAlias = Path | bytes  # contents that can be read more than once, on disk or in memory

_GZIP_MAGIC = b"\x1f\x8b"
_MAGIC_LENGTH = 4
_COPIED_BYTES = 2**22  # at a time
_DETECTION_BYTES = 2**20  # of a file, which show its encoding
_WORD = re.compile(rb"[@-~\x80-\xff]+")  # in any encoding but UTF-16
# A sample with nothing but the likes of m³, µg and €, which chardet takes for short words of other alphabets.
_ONLY_SYMBOLS = re.compile(rb"(?:,(?:[A-Za-z]{0,2}[\xa0-\xbf][A-Za-z]{0,2}|[\x80-\x9f\xd7\xf7]))+,")

_UTF16 = "utf-16", "utf-16-le", "utf-16-be"
# By chardet's names, which differ among its releases. A table has too few words to tell the later ones from one another
# for certain, so those are only suggested.
_ENCODINGS = {
    **dict(zip(_UTF16, _UTF16, strict=True)),
    "utf-16le": "utf-16-le",
    "utf-16be": "utf-16-be",
    "iso-8859-1": "cp1252",
    **{f"windows-{number}": f"cp{number}" for number in range(1250, 1257)},
    "ibm866": "cp866",
    **dict.fromkeys(("cp874", "tis-620"), "cp874"),
    **dict.fromkeys(("cp932", "shift_jis"), "cp932"),
    **dict.fromkeys(("cp949", "euc-kr"), "cp949"),
    **dict.fromkeys(("gb18030", "gb2312"), "gb18030"),
}
# How far another encoding's confidence must pass that of Windows-1252. Spanish looks much like Czech or Hungarian.
_CLEAR_MARGIN = 0.002
_CLEAR_FACTORS = {"cp1250": 1.8}


class OtherEncodingError(UnicodeError):
    """The text seems to be in an encoding that is read only if the user names it."""

    def __init__(self, likeliest: str) -> None:
        super().__init__(likeliest)
        self.likeliest = likeliest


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

    folder = lifetime.enter_context(limits.temporary_folder())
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


def magic_bytes(file: File, length: int = _MAGIC_LENGTH) -> bytes:
    """Return a file's first few bytes, which tell its format."""
    with _open(file) as stream:
        return stream.read(length)


def size_of(file: File) -> int:
    return len(file) if isinstance(file, bytes) else file.stat().st_size


def read_bytes(file: File) -> bytes:
    """Return all of a file, unless it is too large for memory."""
    limits.BYTES.check(size_of(file), "it")
    return file if isinstance(file, bytes) else file.read_bytes()


def detect_encoding(file: File) -> str:
    """Return a file's encoding. Raise UnicodeError if it is not text in UTF-8, UTF-16 or Windows-1252."""
    sample = _encoding_sample(file)
    if b"\0" not in sample and _is_utf8(sample):
        return "utf-8-sig" if magic_bytes(file).startswith(codecs.BOM_UTF8) else "utf-8"

    confidence = _confidence_by_encoding(sample)
    best = next(iter(confidence), None)
    if best in _UTF16:
        return best
    if best is None or b"\0" in sample:
        raise UnicodeError("not text")
    is_clear = confidence[best] > _CLEAR_FACTORS.get(best, 1) * confidence.get("cp1252", 0) + _CLEAR_MARGIN
    reads_otherwise = sample.decode(best, "replace") != sample.decode("cp1252", "replace")
    if is_clear and reads_otherwise and not _ONLY_SYMBOLS.fullmatch(sample):
        raise OtherEncodingError(best)
    return "Windows-1252"


def _is_utf8(sample: bytes) -> bool:
    return sample.decode(errors="ignore").encode() == sample


def _confidence_by_encoding(sample: bytes) -> dict[str, float]:
    """Return how likely chardet finds each encoding that is read or suggested, likeliest first."""
    import chardet

    confidence: dict[str, float] = {}
    for guess in chardet.detect_all(sample, ignore_threshold=True):
        name = _ENCODINGS.get(str(guess["encoding"]).lower())
        if name:
            confidence.setdefault(name, guess["confidence"])
    return confidence


def _encoding_sample(file: File) -> bytes:
    """Return a file's first words that are not ASCII, however late those come. A table's other cells drown them out."""
    with _open(file) as stream:
        block = stream.read(_DETECTION_BYTES)
        if b"\0" in block:  # UTF-16, or no text
            return block
        while block and block.isascii():
            block = stream.read(_DETECTION_BYTES)
        block += stream.readline(_DETECTION_BYTES)
    words = [word for word in dict.fromkeys(_WORD.findall(block)) if not word.isascii()]
    return b",".join([b"", *words, b""]) if words else b""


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
    except OtherEncodingError as error:
        raise GlassnetError(
            "its text seems to be neither UTF-8 nor Windows-1252; save it as UTF-8, or name its encoding, which may be"
            f" {as_typed('encoding', error.likeliest)}"
        ) from None
    except (UnicodeError, LookupError):
        cure = f"name its encoding, as in {as_typed('encoding', 'shift_jis')}"
        if given_encoding:
            raise GlassnetError(f"cannot read it as {given_encoding}; {cure}") from None
        raise GlassnetError(f"this is not CSV, JSON, Parquet or Excel; save it as one of those, or {cure}") from None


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
