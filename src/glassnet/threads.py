"""How many threads to use, and sharing blocks of rows among them."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from glassnet.options import Constraint, check_option

Block = TypeVar("Block")
Result = TypeVar("Result")

N_JOBS = Constraint("a whole number other than 0", lambda value: isinstance(value, Integral) and value != 0)
_FEWEST_SHARED_BLOCKS = 8

_limiting = threading.Lock()
_holders: list[Any] = []  # the limit on BLAS, once for each caller that needs it


def thread_count(n_jobs: int | None) -> int:
    """Return how many threads to use. By default as many as BLAS may, which is what joblib and threadpoolctl limit."""
    blas, cores = _machine()
    if n_jobs is None:
        limits = [library.num_threads for library in blas.lib_controllers] or _limits_in_environment()
        return min([cores, *filter(None, limits)])
    check_option("n_jobs", n_jobs, N_JOBS, "the estimator")  # which may have been set since its fit
    return int(n_jobs if n_jobs > 0 else max(1, cores + 1 + n_jobs))


def _limits_in_environment() -> list[int]:
    """Return what joblib and Dask set for their workers. threadpoolctl cannot see Apple's Accelerate."""
    values = (os.environ.get(name, "") for name in ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"))
    return [int(value) for value in values if value.isdecimal()]


def map_in_threads(function: Callable[[Block], Result], blocks: Sequence[Block], n_threads: int) -> list[Result]:
    """Return `function` of each block.

    Each thread takes whole blocks, with BLAS held to one thread, so that the steps between products are shared too.
    """
    is_exiting = not threading.main_thread().is_alive()  # no pool can start then
    if n_threads == 1 or len(blocks) < _FEWEST_SHARED_BLOCKS or is_exiting:
        return [function(block) for block in blocks]
    with one_blas_thread():
        pool = ThreadPoolExecutor(n_threads, "glassnet")
        try:
            return list(pool.map(function, blocks))
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. The limit is the whole process's, so the first caller sets it and the last lifts it."""
    blas, _ = _machine()
    with _changing_limits(blas):
        _holders.append(_holders[0] if _holders else blas.limit(limits=1))
    try:
        yield
    finally:
        with _changing_limits(blas):
            limit = _holders.pop()
            if not _holders:
                limit.restore_original_limits()


@contextmanager
def _changing_limits(blas: Any) -> Iterator[None]:
    """Take turns. A newer threadpoolctl ignores all but the first thread to set a limit, until that is cleared."""

    def clear() -> None:
        for library in blas.lib_controllers:
            if hasattr(library, "clear_controlling_thread"):
                library.clear_controlling_thread(force=True)

    with _limiting:
        clear()
        yield
        clear()


@cache
def _machine() -> tuple[Any, int]:
    """Find the BLAS libraries and the cores, which takes as long as a small fit. joblib heeds a container's limit."""
    from joblib import cpu_count
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas"), int(cpu_count())
