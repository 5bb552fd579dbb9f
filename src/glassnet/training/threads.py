"""How many threads a fit may use."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from typing import Any

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from glassnet.errors import GlassnetError

_limiting = threading.Lock()


def thread_count(n_jobs: int | None) -> int:
    """With no `n_jobs`, as many as BLAS may use now, since that is what joblib and threadpoolctl limit."""
    blas, cores = _machine()
    if n_jobs is None:
        return min([cores, *(library.num_threads or cores for library in blas.lib_controllers)])
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise GlassnetError(
            f"the number of jobs must be a whole number other than 0, or -1 for all cores, not {n_jobs!r}"
        )
    return int(n_jobs if n_jobs > 0 else max(1, cores + 1 + n_jobs))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so of several callers at once, the first sets it and restores it."""
    if not _limiting.acquire(blocking=False):
        yield
        return
    try:
        with _machine()[0].limit(limits=1):
            yield
    finally:
        _limiting.release()


@cache
def _machine() -> tuple[Any, int]:
    """Finding these takes as long as a small fit. joblib's count heeds a container's limit."""
    return ThreadpoolController().select(user_api="blas"), int(cpu_count())
