"""Sharing a prediction's blocks of rows among threads."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from glassnet.core import Array
from glassnet.training.devices import one_blas_thread

_FEWEST_SHARED_BLOCKS = 8


def map_in_threads(function: Callable[[slice], Array], blocks: Sequence[slice], n_threads: int) -> list[Array]:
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
