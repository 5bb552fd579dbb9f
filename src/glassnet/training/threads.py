"""How many threads a fit may use."""

from functools import cache
from numbers import Integral
from typing import Any

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from glassnet.errors import GlassnetError


def thread_count(n_jobs: int | None) -> int:
    """With no `n_jobs`, as many as BLAS may use now, since that is what joblib and threadpoolctl limit."""
    libraries, cores = _machine()
    if n_jobs is None:
        return min([cores, *(library.num_threads or cores for library in libraries)])
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise GlassnetError(
            f"the number of jobs must be a whole number other than 0, or -1 for all cores, not {n_jobs!r}"
        )
    return int(n_jobs if n_jobs > 0 else max(1, cores + 1 + n_jobs))


@cache
def _machine() -> tuple[list[Any], int]:
    """Finding these takes as long as a small fit. joblib's count heeds a container's limit."""
    return ThreadpoolController().select(user_api="blas").lib_controllers, int(cpu_count())
