"""Replaying a step as a CUDA graph: one launch in place of dozens, each of which takes longer to ask for than to do."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch


class Replayed:
    """`step` must work in place on the same tensors each time, and never wait for the card."""

    def __init__(self, step: Callable[[], None], device: torch.device) -> None:
        self._step, self._device, self._is_warm = step, device, False
        self._graph: torch.cuda.CUDAGraph | None = None

    def repeat(self, steps: int) -> None:
        if not self._is_warm:  # the first step compiles kernels and sets up cuBLAS, which a graph cannot do
            self._step()
            self._is_warm, steps = True, steps - 1
        for _ in range(steps):
            if self._graph is None:
                stream, keeper = _stage(self._device)
                self._graph = _capture(self._step, stream, keeper.pool())
            self._graph.replay()


@cache
def _stage(device: torch.device) -> tuple[torch.cuda.Stream, torch.cuda.CUDAGraph]:
    """The stream to capture on, and a graph that keeps one pool of scratch memory alive for all the others.

    With a pool for each graph, the memory that PyTorch holds would grow with every fit.
    """
    # PyTorch hands out the same few streams again and again. Other code seldom asks for those of this priority.
    stream = torch.cuda.Stream(device, priority=-1)
    return stream, _capture(lambda: torch.zeros(1, device=device), stream, None)


def _capture(work: Callable[[], object], stream: torch.cuda.Stream, pool: Any) -> torch.cuda.CUDAGraph:
    """`torch.cuda.graph` would also wait for the whole card and empty PyTorch's caches."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(stream):
        try:
            # In the stricter modes, another thread's allocation or the collection of an old graph would spoil this one.
            graph.capture_begin(pool, capture_error_mode="relaxed")
            work()
        finally:
            if torch.cuda.is_current_stream_capturing():
                graph.capture_end()
    return graph
