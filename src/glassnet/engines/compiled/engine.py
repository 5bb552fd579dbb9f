"""The engine contract on top of the compiled loop."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np
from numba.extending import get_cython_function_address

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.engines.compiled import records
from glassnet.engines.compiled.jit import compile_for
from glassnet.engines.compiled.job import Job
from glassnet.engines.compiled.run import run
from glassnet.engines.compiled.waiting import start, wait_for
from glassnet.engines.contract import Loss, Member

Result = TypeVar("Result")

# Parameters × rows that take under a tenth of a second, and so may keep the caller from seeing Ctrl-C.
BRIEF_WORK = 100_000_000
ROW_WORK = 500  # what even the smallest layer costs for a row, in parameters


class CompiledEngine:
    """Runs up to `threads` members at once, each on a thread of its own.

    With `blas`, a lone member's large products go to BLAS and its threads. Without it, results are the same to the
    bit for any number of threads.
    """

    def __init__(self, threads: int = 1, blas: bool = True) -> None:
        self.threads, self.blas = threads, blas
        self._pools: dict[int, ThreadPoolExecutor] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.threads, self.blas)

    def forward(self, members: Sequence[Member], orders: Sequence[Array]) -> list[Array]:
        return self._each(Job.forward, members, orders)

    def loss_and_gradient(self, members: Sequence[Member], orders: Sequence[Array]) -> list[tuple[Loss, Parameters]]:
        return self._each(Job.loss_and_gradient, members, orders)

    def train(self, members: Sequence[Member], orders: Sequence[Array], rates: Sequence[Array]) -> list[Loss]:
        return self._each(Job.train, members, orders, rates)

    def _each(
        self, operation: Callable[..., Result], members: Sequence[Member], orders: Sequence[Array], *more: Sequence[Any]
    ) -> list[Result]:
        stop_flag, work, calls = np.zeros(1, np.uint8), 0, []
        threads = min(self.threads, len(members))
        for member, order, *rest in zip(members, orders, *more, strict=True):
            member.check(order, *rest)
            _compile(member.parameters.dtype)
            gemm = _gemm_address(member.parameters.dtype) if self.blas and threads == 1 else 0
            calls.append(partial(operation, Job(member, order, gemm, stop_flag), *rest))
            work += len(order) * sum(ROW_WORK + weights.size for weights in member.parameters.weights)
        if threads <= 1 and work < BRIEF_WORK:
            return [call() for call in calls]
        futures = []
        try:
            for call in calls:
                futures.append(start(self._pool(), call))
            wait_for(futures)
        finally:
            stop_flag[0] = 1
            wait(futures)
        return [future.result() for future in futures]

    def _pool(self) -> ThreadPoolExecutor:
        """Threads last as long as the engine. They do not survive a fork, so each process has its own."""
        if os.getpid() not in self._pools:
            self._pools[os.getpid()] = ThreadPoolExecutor(self.threads, "glassnet")
        return self._pools[os.getpid()]


@cache
def _gemm_address(dtype: np.dtype[Any]) -> int:
    return int(get_cython_function_address("scipy.linalg.cython_blas", "sgemm" if dtype == np.float32 else "dgemm"))


@cache
def _compile(dtype: np.dtype[Any]) -> None:
    arrays = (np.empty(1, kind) for kind in (records.JOB, records.LAYER, records.SEGMENT, dtype))
    compile_for(run, *arrays)
