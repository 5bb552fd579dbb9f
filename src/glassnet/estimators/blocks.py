"""Predicting many rows a block at a time, on several threads."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from glassnet.training.devices import one_blas_thread

_FEWEST_SHARED = 8


def for_each_block(work: Callable[[slice], None], rows: int, step: int, threads: int) -> None:
    """Each thread takes whole blocks, with BLAS held to one, so that the steps between products are shared too."""
    blocks = [slice(start, start + step) for start in range(0, rows, step)]
    if threads == 1 or len(blocks) < _FEWEST_SHARED or not threading.main_thread().is_alive():
        for block in blocks:
            work(block)
        return
    with one_blas_thread():
        pool = ThreadPoolExecutor(threads, "glassnet")
        try:
            list(pool.map(work, blocks))
        finally:
            pool.shutdown(cancel_futures=True)
