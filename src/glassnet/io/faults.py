"""The libraries' errors in reading a file, as one line that names the file."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from glassnet.errors import GlassnetError
from glassnet.io.read_options import ReadOptions


@contextmanager
def naming(name: str) -> Iterator[None]:
    try:
        yield
    except GlassnetError as error:
        raise GlassnetError(f"{name}: {error}") from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise GlassnetError(f"{name} is damaged or cut short ({str(error).splitlines()[0]})") from None


@contextmanager
def text_faults(options: ReadOptions) -> Iterator[None]:
    try:
        yield
    except (IndexError, KeyError):  # which are LookupErrors too, but not of an encoding
        raise
    except (UnicodeError, LookupError):
        raise GlassnetError(
            f"cannot read it as {options.encoding}; name its --encoding, such as cp1251 or shift_jis"
            if options.encoding
            else "this is not CSV, Parquet or Excel; save it as one of those, or name its --encoding"
        ) from None
