"""How kernels are compiled and cached."""

import contextlib
import hashlib
import logging
import pickle
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from glassnet.engines.compiled.disk_cache import enable_caching
from glassnet.engines.compiled.versions import naming_versions
from glassnet.engines.compiled.waiting import start, wait_for
from glassnet.errors import GlassnetError

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime, a kernel that tried to allocate would not compile.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False, "no_rewrites": True}

# Numba compiles a kernel again for each literal that is passed to it, but not for one wrapped in this.
variable: Callable[[int], int] = cast(Any, np.int64)


def kernel(function: Function) -> Function:
    """Compile a function that only other kernels call."""
    return cast(Function, numba.njit(function, no_cpython_wrapper=True, **_OPTIONS))


def inlined(function: Function) -> Function:
    """A kernel small enough to belong inside its caller's loop."""
    return cast(Function, numba.njit(function, no_cpython_wrapper=True, forceinline=True, **_OPTIONS))


def merged(function: Function) -> Function:
    """A kernel that is pasted into its caller. Compiled apart, it would compile all that it calls once more."""
    return cast(Function, numba.njit(function, inline="always"))


def entry_point(function: Callable[..., Any], **options: bool) -> Any:
    """Compile a function that Python calls, and keep it on disk with every kernel under it."""
    if numba.config.DISABLE_JIT:
        raise GlassnetError("training needs Numba's compiler; unset NUMBA_DISABLE_JIT")
    dispatcher = numba.njit(function, **_OPTIONS, **options)
    with contextlib.suppress(RuntimeError):  # no directory is writable, so each process compiles for itself
        enable_caching(dispatcher)
    return dispatcher


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Numba sends these events only when the cache could not help."""

    def __init__(self, dispatcher: Any, what: str) -> None:
        self.dispatcher = dispatcher
        self.what = what

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"] is self.dispatcher:
            logging.getLogger("glassnet").info(f"Compiling {self.what} for this processor. Later runs skip this.")

    def on_end(self, ended: Any) -> None:
        pass


def compile_for(dispatcher: Any, *arguments: Any, what: str = "the engine") -> None:
    """Load or compile an entry point for arguments of these types. A fault in the cache costs only time."""
    with event.install_listener("numba:compile", _CompileNotice(dispatcher, what)):
        _compile_aside(dispatcher, tuple(map(numba.typeof, arguments)))


def address_of(function: Callable[..., None], signature: tuple[Any, ...]) -> int:
    """Load or compile a kernel on its own, and return the address at which others may call it."""
    dispatcher = entry_point(function, no_cpython_wrapper=True)
    _compile_aside(dispatcher, signature)
    compiled = dispatcher.overloads[signature]  # Numba never frees its code
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def _compile_aside(dispatcher: Any, signature: tuple[Any, ...]) -> None:
    # On another thread, because LLVM calls back into Python, where Ctrl-C would be lost or would wreck the build.
    compiled = start(ThreadPoolExecutor(1), partial(_compile, dispatcher, signature))
    wait_for([compiled])
    with naming_versions():
        compiled.result()


def _compile(dispatcher: Any, signature: tuple[Any, ...]) -> None:
    try:
        dispatcher.compile(signature)
    except (EOFError, pickle.UnpicklingError):
        dispatcher.recompile()  # which empties the cache
        dispatcher.compile(signature)
    except OSError:
        if signature not in dispatcher.signatures:  # otherwise only the saving failed
            raise


@cache
def source_digest() -> str:
    """Numba checks only the entry point's own file. Closing over this digest makes it notice all the others."""
    engines = Path(__file__).parents[1]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(engines.rglob("*.py")))).hexdigest()
