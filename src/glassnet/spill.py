"""Temporary files that hold what memory may not."""

import errno
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from glassnet.errors import GlassnetError

_CURE = "free some, or set TMPDIR to a folder on a larger disk"


@contextmanager
def spilling(needed_bytes: int = 0) -> Iterator[None]:
    """Around writing them."""
    folder = tempfile.gettempdir()
    if (free := shutil.disk_usage(folder).free) < needed_bytes:
        raise GlassnetError(
            f"a table this large needs {needed_bytes / 1e9:,.1f} GB of room in {folder}, which has {free / 1e9:,.1f};"
            f" {_CURE}"
        )
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise GlassnetError(f"a table this large needs more room in {folder}; {_CURE}") from None
