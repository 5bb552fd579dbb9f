"""Where training runs: the engine for a device, and how many threads it may use.

Numba or PyTorch is loaded only here, since prediction does without both.
"""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np

from glassnet.engines.contract import Engine
from glassnet.errors import needing_extra
from glassnet.options import Constraint, check_option, option

_limiting = threading.Lock()

N_JOBS = Constraint("a whole number other than 0", lambda value: isinstance(value, Integral) and value != 0)
DEVICE = Constraint(
    "'cpu', 'cuda', or one of several GPUs as in 'cuda:1'",
    lambda value: isinstance(value, str) and bool(re.fullmatch(r"cpu|cuda(:[0-9]{1,2})?", value)),
)


def n_jobs_option() -> Any:
    return option(
        None,
        N_JOBS,
        "Threads; -1 is every core. Default: as many as BLAS may use. The model is the same for any number.",
    )


def device_option() -> Any:
    return option(
        "cpu", DEVICE, "Where to train: cpu, or with the gpu extra, cuda or cuda:N. Prediction is on the CPU."
    )


def engine_for(device: str, n_jobs: int | None, ready_for: type[np.floating[Any]] | None = None) -> Engine:
    """Return an engine. One that is `ready_for` a dtype has loaded its kernels, so its first call is no slower."""
    if device != "cpu":
        with needing_extra("gpu", "training on a GPU", "torch"):
            from glassnet.engines.gpu import TorchEngine
        return TorchEngine(device)

    from glassnet.engines.compiled import CompiledEngine

    engine = CompiledEngine(thread_count(n_jobs))
    if ready_for:
        engine.load(np.dtype(ready_for))
    return engine


def check_device(device: str) -> None:
    """Refuse a GPU that is not there, before a long read."""
    if device != "cpu":
        engine_for(device, None)


def thread_count(n_jobs: int | None) -> int:
    """Return how many threads to use. By default as many as BLAS may, which is what joblib and threadpoolctl limit."""
    blas, cores = _machine()
    if n_jobs is None:
        return min([cores, *(library.num_threads or cores for library in blas.lib_controllers)])
    check_option("n_jobs", n_jobs, N_JOBS, "the estimator")  # which may have been set since its fit
    return int(n_jobs if n_jobs > 0 else max(1, cores + 1 + n_jobs))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. The limit is the whole process's, so of several callers, the first sets and lifts it."""
    if not _limiting.acquire(blocking=False):
        yield
        return
    try:
        blas, _ = _machine()
        with blas.limit(limits=1):
            yield
    finally:
        _limiting.release()


@cache
def _machine() -> tuple[Any, int]:
    """Find the BLAS libraries and the cores, which takes as long as a small fit. joblib heeds a container's limit."""
    from joblib import cpu_count
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas"), int(cpu_count())
