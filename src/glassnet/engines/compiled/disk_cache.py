"""Numba's cache, in the first of its usual folders that can be written.

Numba tries a folder with `tempfile`, which on Windows takes a refusal for a name that is in use, and goes on to two
billion others: https://github.com/numba/numba/issues/8755
"""

import secrets
from pathlib import Path
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache


def _try_folder_once(locator: Any) -> None:
    folder = Path(locator.get_cache_path())
    folder.mkdir(parents=True, exist_ok=True)
    probe = folder / f"{secrets.token_hex(6)}.tmp"
    probe.touch(exist_ok=False)
    probe.unlink()


class _Files(CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = tuple(
        type(each.__name__, (each,), {"ensure_cache_path": _try_folder_once})
        for each in CompileResultCacheImpl._locator_classes
    )


class _Cache(FunctionCache):  # type: ignore[misc]
    _impl_class = _Files


def enable_caching(dispatcher: Any) -> None:
    """Keep a function's compiled code on disk. Raise RuntimeError if no folder can be written."""
    dispatcher._cache = _Cache(dispatcher.py_func)
