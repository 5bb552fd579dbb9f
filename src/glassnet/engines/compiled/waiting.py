"""Compiled code never sees Ctrl-C, so it runs on another thread while this one waits."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

Result = TypeVar("Result")


def start(pool: ThreadPoolExecutor, call: Callable[[], Result]) -> Future[Result]:
    if threading.main_thread().is_alive():
        return pool.submit(call)
    done: Future[Result] = Future()  # pools take no work once the main thread has ended, though a fit may outlive it
    done.set_result(call())
    return done


def wait_for(futures: Sequence[Future[Any]]) -> None:
    while futures and wait(futures, timeout=0.1).not_done:  # on Windows, an endless wait would ignore Ctrl-C
        pass
