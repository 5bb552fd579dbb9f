"""The engine for a device. Numba or PyTorch is loaded only here, since prediction does without both."""

import re
from typing import Any

import numpy as np

from glassnet.engines.contract import Engine
from glassnet.errors import GlassnetError, needing_extra
from glassnet.training.threads import thread_count


def engine_for(device: str, n_jobs: int | None, ready_for: type[np.floating[Any]] | None = None) -> Engine:
    """One that is `ready_for` a dtype has loaded its kernels, so that its first call takes no longer than others."""
    threads = thread_count(n_jobs)
    if not (isinstance(device, str) and re.fullmatch(r"cpu|cuda(:[0-9]{1,2})?", device)):
        raise GlassnetError(f"unknown device {device!r}; choose 'cpu', 'cuda', or one of several cards as in 'cuda:1'")
    if device != "cpu":
        with needing_extra("gpu", "training on a GPU", "torch"):
            from glassnet.engines.gpu import TorchEngine
        return TorchEngine(device)

    from glassnet.engines.compiled import CompiledEngine

    engine = CompiledEngine(threads)
    if ready_for:
        engine.load(np.dtype(ready_for))
    return engine
