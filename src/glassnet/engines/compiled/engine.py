"""The engine contract on top of the compiled loop."""

import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.engines.compiled import records
from glassnet.engines.compiled.bfloat16 import addresses
from glassnet.engines.compiled.headcount import Headcount
from glassnet.engines.compiled.jit import compile_for
from glassnet.engines.compiled.job import Job, design_for
from glassnet.engines.compiled.products import multiply_address
from glassnet.engines.compiled.run import run
from glassnet.engines.compiled.waiting import start, wait_for
from glassnet.engines.contract import Loss, Member

# In multiply-adds: work that takes under a fifth of a second, and so may keep the caller from seeing Ctrl-C; work that
# is done before another thread would have woken; and what even the smallest layer costs for a row.
_BRIEF_WORK, _LONE_WORK, _ROW_WORK = 400_000_000, 4_000_000, 500


class CompiledEngine:
    """Runs members side by side on `threads`, or shares a large one among them. Results are the same for any number.

    One thread at a time may call an engine. With `bfloat16`, which the processor must have, `train` rounds the operands
    of a float32 network's large products to that.
    """

    def __init__(self, threads: int = 1, bfloat16: bool = False) -> None:
        self.threads = threads
        self.bfloat16 = bfloat16
        self._pools: dict[int, ThreadPoolExecutor] = {}
        self._idle: dict[Any, Job] = {}  # oldest first
        self._headcount = Headcount()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.threads, self.bfloat16)

    def load(self, dtype: np.dtype[Any]) -> None:
        """Load or compile the kernels now, and not in the first call."""
        _compile(dtype)
        if self.bfloat16:
            addresses()

    def forward(self, members: Sequence[Member], orders: Sequence[Array]) -> list[Array]:
        return self._each(records.FORWARD, members, orders, [None] * len(members))

    def loss_and_gradient(self, members: Sequence[Member], orders: Sequence[Array]) -> list[tuple[Loss, Parameters]]:
        return self._each(records.GRADIENT, members, orders, [None] * len(members))

    def train(self, members: Sequence[Member], orders: Sequence[Array], rates: Sequence[Array]) -> list[Loss]:
        return self._each(records.TRAIN, members, orders, rates)

    def _each(
        self, operation: int, members: Sequence[Member], orders: Sequence[Array], rates: Sequence[Array | None]
    ) -> list[Any]:
        jobs, all_work, team = [], 0, self._headcount.allowed(self.threads) // max(1, len(members))
        for member, order, its_rates in zip(members, orders, rates, strict=True):
            steps = 1 if its_rates is None else len(its_rates)
            work = (len(order) + 10 * steps) * sum([_ROW_WORK + each.weights.size for each in member.parameters.layers])
            jobs.append(self._job(operation, member, order, its_rates, team if work > _LONE_WORK else 1))
            all_work += work
        self._run([job for _, job in jobs], is_brief=all_work < _BRIEF_WORK)
        self._idle |= {key: job for key, job in jobs if job.may_be_reused}
        while len(self._idle) > 2 * len(members) + 2:
            del self._idle[next(iter(self._idle))]
        return [job.result() for _, job in jobs]

    def _job(self, operation: int, member: Member, order: Array, rates: Array | None, threads: int) -> tuple[Any, Job]:
        design = design_for(operation, member, len(order), threads, self.bfloat16)
        owner = member.state if operation == records.TRAIN else None  # which comes to lie in the job's workspace
        key = operation, design, member.examples, member.objective, member.rule, member.seed, owner
        if job := self._idle.pop(key, None):
            member.check_call(order, rates)
        else:
            member.check(order, rates)
            _compile(design.dtype)
            job = Job(operation, member, design)
        job.begin(member, order, rates)
        return key, job

    def _run(self, jobs: list[Job], is_brief: bool) -> None:
        """Compiled code never sees Ctrl-C. So this thread takes part only in brief work, and otherwise waits."""
        turns = [(job, thread) for job in jobs for thread in range(job.design.threads)]
        waiting, futures, began = iter(turns), [], time.perf_counter()

        def take_turns() -> float:
            return sum(job.work(thread) for job, thread in waiting)

        try:
            for _ in range(min(self.threads, len(turns)) - is_brief):
                futures.append(start(self._pool(), take_turns))
            worked = take_turns() if is_brief else 0.0
            wait_for(futures)
        except BaseException:
            for job in jobs:
                job.stop_flag[0] = 1
            wait(futures)
            raise
        worked += sum(future.result() for future in futures)
        if len(turns) > len(jobs):
            self._headcount.record(len(turns), worked, time.perf_counter() - began)

    def _pool(self) -> ThreadPoolExecutor:
        """Threads last as long as the engine. They do not survive a fork, so each process has its own."""
        if os.getpid() not in self._pools:
            self._pools[os.getpid()] = ThreadPoolExecutor(self.threads, "glassnet")
        return self._pools[os.getpid()]


@cache
def _compile(dtype: np.dtype[Any]) -> None:
    compile_for(
        run, *(np.empty(1, kind) for kind in (records.JOB, records.LAYER, records.STRIP, records.GROUP, dtype)), 0
    )
    multiply_address(dtype)
