"""Where a file may be written, and writing it so that it is either whole or untouched."""

import errno
import os
import re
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
_SHARING_VIOLATION = 32  # Windows's error for a file that is open
_IN_USE = "it is open in another program, such as Excel"
_NOT_ON_WINDOWS = re.compile(r'[<>:"|?*]|^(aux|con|nul|prn|com[1-9]|lpt[1-9])\.', re.IGNORECASE)  # in a file's name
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
    if os.name == "nt" and (forbidden := _NOT_ON_WINDOWS.search(out.name)):
        raise GlassnetError(f"Windows does not allow {forbidden[0]!r} in a file's name; give {name} another name")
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
    if not may_write_in(folder) or _is_read_only(out):
        raise GlassnetError(f"you may not write {out}; give {name} another place")
    if _is_in_use(out):
        raise GlassnetError(f"cannot replace {out}: {_IN_USE}; close it, or give {name} another name")


def may_write_in(folder: Path) -> bool:
    """Return whether a file can be made there. Only trying tells: on Windows, `os.access` passes every folder."""
    probe = draft_in(folder)
    try:
        probe.touch(exist_ok=False)
        probe.unlink()
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise OSError(error.errno, error.strerror, str(folder)) from None
        return False
    return True


def draft_in(folder: Path) -> Path:
    """Return a new name. `tempfile` would hang on Windows, in a folder that may not be written."""
    return folder / f".glassnet-{secrets.token_hex(6)}.tmp"


def _is_read_only(path: Path) -> bool:
    return path.exists() and not os.access(path, os.W_OK)


def _is_in_use(path: Path) -> bool:
    """Return whether a file is open so that Windows will not replace or remove it, or even give it its own name."""
    real = path.resolve()
    try:
        real.rename(real)
    except OSError as error:
        return getattr(error, "winerror", None) == _SHARING_VIOLATION
    return False


def check_not_in_use(path: Path) -> None:
    if _is_in_use(path):
        raise PermissionError(errno.EACCES, _IN_USE, str(path))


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
def replacing(path: Path, is_costly: bool = False) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once the block has ended well. See `drafting`."""
    if is_device(path):
        with _named(path), path.open("wb") as file:
            yield file
        return
    with drafting(path, is_costly) as draft, draft.open("w+b") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def drafting(path: Path, is_costly: bool = False) -> Iterator[Path]:
    """Yield the path of an empty file, which is renamed to `path` once the block has ended well.

    If `path` is by then open in another program, a costly file is kept under a free name, which the error gives.
    """
    real = path.resolve()  # through a link, not over it
    if _is_read_only(real):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    draft = draft_in(real.parent)
    try:
        with _named(path, draft):
            draft.touch(exist_ok=False)
            if real.exists():
                shutil.copymode(real, draft)
            yield draft
            if is_costly and _is_in_use(real):
                kept = draft.rename(first_free(real))
                raise PermissionError(errno.EACCES, f"{_IN_USE}, so the new one is {kept}")
            check_not_in_use(path)
            draft.replace(real)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _named(path: Path, draft: Path | None = None) -> Iterator[None]:
    """Put the user's path in the block's errors. A failed write has no name, and the draft's would only puzzle."""
    try:
        yield
    except OSError as error:
        if error.filename and Path(error.filename) != draft:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
