"""Where a file may be written, and writing it so that it is either whole or untouched."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO

from glassnet.errors import GlassnetError
from glassnet.options import as_typed

STANDARD = Path("-")  # input or output
_REPORT_MARK = b'<meta name="generator" content="glassnet report">'


def as_path(given: str | os.PathLike[str]) -> Path:
    """Return a user's path, with ~ as the home folder. A name such as Excel's ~$book.xlsx stays as it is."""
    return Path(os.path.expanduser(given))  # noqa: PTH111, since Path.expanduser refuses such a name


def numbered(path: Path) -> Iterator[Path]:
    """Yield the path, and then NAME-2, NAME-3 and so on."""
    return (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in count(1))


def first_free(path: Path) -> Path:
    return next(each for each in numbered(path) if not each.exists())


def has_content(path: Path) -> bool:
    """Return whether writing there would replace anything. An empty file, a pipe and a device hold nothing."""
    return path.is_file() and path.stat().st_size > 0


def is_device(path: Path) -> bool:
    """Return whether it is a pipe or a device. That is written to and never replaced, and nothing belongs beside it."""
    return path.exists() and not path.is_file()


def check_destination(out: Path, inputs: list[Path], option: str = "out") -> None:
    """Find out now, and not after an hour's work, that a result has nowhere to go."""
    name = as_typed(option)
    if out.is_dir():
        raise GlassnetError(f"{out} is a folder; give {name} a file name")
    for source in inputs:
        if out.is_file() and _is_same_file(out, source):
            raise GlassnetError(f"{out} is also an input; give {name} another name")
        if source.is_dir() and _would_be_read(out, source):
            raise GlassnetError(f"{out} would be a part of the table in {source}; give {name} another place")
    if is_device(out):
        return
    folder = out.resolve().parent
    if not folder.is_dir():
        raise GlassnetError(f"there is no folder {str(out.parent)!r}; make it, or give {name} another place")
    if not os.access(folder, os.W_OK) or (out.exists() and not os.access(out, os.W_OK)):
        raise GlassnetError(f"you may not write {out}; give {name} another place")


def check_report_destination(path: Path, inputs: list[Path], option: str) -> None:
    """Also refuse to replace anything but a web page."""
    check_destination(path, inputs, option)
    if has_content(path) and path.suffix.lower() not in (".html", ".htm") and not is_report(path):
        raise GlassnetError(f"{path} exists and is not a report; give {as_typed(option)} another name")


def is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _REPORT_MARK in file.read(200)


def _would_be_read(out: Path, folder: Path) -> bool:
    from glassnet.io.parquet import is_parquet, visible_files

    if not is_parquet(out):
        return False
    return folder.resolve() in out.resolve().parents or out.resolve() in map(Path.resolve, visible_files(folder))


def _is_same_file(out: Path, source: Path) -> bool:
    try:
        return os.path.samestat(out.stat(), os.fstat(0) if source == STANDARD else source.stat())
    except OSError:
        return False


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once the block has ended well."""
    if is_device(path):
        with _named(path), path.open("wb") as file:
            yield file
        return
    with drafting(path) as draft, draft.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Yield the path of an empty file, which is renamed to `path` once the block has ended well."""
    real = path.resolve()  # through a link, not over it
    draft = real.with_name(f".glassnet-{secrets.token_hex(6)}.tmp")
    try:
        with _named(path):
            draft.touch(exist_ok=False)
            if real.exists():
                shutil.copymode(real, draft)
            yield draft
            draft.replace(real)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _named(path: Path) -> Iterator[None]:
    """Put the user's path in the block's errors. A failed write has no name, and the draft's would only puzzle."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
