"""Sharing a run among threads that take no lock, and have no leader.

A run is a sequence of phases, each of a few independent tasks. Every thread goes through them all, claims whatever
tasks are still free, and moves on when the phase's tasks are done. So a thread that is late, or that the system has
set aside, holds up no more than the one task that it has begun, and who does a task has no effect on the result.

`job.claims` points at the number of tasks done, and after that at the last phase in which each task was claimed.
"""

import ctypes
import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from glassnet.engines.compiled.jit import inlined
from glassnet.engines.compiled.machine import IS_X86, Emitter, Record, instruction, pointer_at

# What one thread writes lies this many 8-byte numbers from what another does, or they would contend for a cache line.
APART = 16
_SPINS_BEFORE_GIVING_WAY = 2000


def give_way_address() -> int:
    """The shortest sleep. Linux may answer `sched_yield` by running the caller again, though the other is waiting."""
    if sys.platform == "win32":
        return ctypes.cast(ctypes.windll.kernel32.SwitchToThread, ctypes.c_void_p).value or 0
    return ctypes.cast(ctypes.CDLL(None).usleep, ctypes.c_void_p).value or 0


@instruction(lambda pointer: pointer.dtype)
def _read(out: Emitter, pointer: Any) -> Any:
    """What another thread wrote here, and all that it wrote before. An ordinary read could be hoisted from its loop."""
    kind = out.context.get_value_type(out.result)
    return out.builder.load_atomic(pointer, "acquire", kind.width // 8, typ=kind)


@instruction(lambda pointer, value: types.int64)
def _raise_to(out: Emitter, pointer: Any, value: Any) -> Any:
    return out.builder.atomic_rmw("max", pointer, value, "acq_rel")


@instruction(lambda pointer, value: types.int64)
def _add(out: Emitter, pointer: Any, value: Any) -> Any:
    return out.builder.atomic_rmw("add", pointer, value, "acq_rel")


@instruction(lambda: types.none)
def _pause(out: Emitter) -> None:
    if IS_X86:
        out.call("llvm.x86.sse2.pause", ir.VoidType())


@instruction(lambda address: types.none)
def _call(out: Emitter, address: Any) -> None:
    number = ir.IntType(32)
    out.builder.call(out.builder.inttoptr(address, ir.FunctionType(number, [number]).as_pointer()), [number(1)])


@inlined
def is_stopped(job: Record) -> bool:
    return bool(_read(pointer_at(job.stop_flag, np.int64)))


@inlined
def claim(job: Record, thread: int, phase: int, turn: int, tasks: int) -> int:
    """The task for a thread's turn, or −1 if another has it.

    It starts on the same share each time, whose memory its core has cached, and then takes from the others' ends.
    """
    if job.threads == 1:
        return turn
    start, stop = tasks * thread // job.threads, tasks * (thread + 1) // job.threads
    task = start + turn if start + turn < stop else (stop - 1 - turn + tasks) % tasks
    last_claimed = pointer_at(job.claims, np.int64) + APART * (1 + task)
    return task if _read(last_claimed) < phase and _raise_to(last_claimed, phase) < phase else -1


@inlined
def finish_phase(job: Record, done: int, due: int) -> None:
    """Report the tasks that this thread has done, and wait until `due` are, counting all phases so far."""
    if job.threads == 1:
        return
    counter, spins = pointer_at(job.claims, np.int64), 0
    if done:
        _add(counter, done)
    while _read(counter) < due and not is_stopped(job):
        spins += 1
        if spins < _SPINS_BEFORE_GIVING_WAY:
            _pause()
        else:
            _call(job.give_way)
