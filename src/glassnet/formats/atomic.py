"""Writing a file so that it is either whole or untouched."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once the block has ended well."""
    if path.exists() and not path.is_file():  # a pipe or a device must be written to, never replaced
        with _named(path), path.open("wb") as file:
            yield file
        return
    real = path.resolve()  # through a link, not over it
    draft = real.with_name(f".glassnet-{secrets.token_hex(6)}.tmp")
    try:
        with _named(path):
            with draft.open("xb") as file:
                if real.exists():
                    shutil.copymode(real, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(real)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _named(path: Path) -> Iterator[None]:
    """A failed write has no name, and the draft's would only puzzle."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
