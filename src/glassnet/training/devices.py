"""Where training runs: the engine for a device.

Numba or PyTorch is loaded only when it is needed, since a small prediction does without both.
"""

import re
from typing import Any

import numpy as np

from glassnet.engines.contract import Engine
from glassnet.errors import needing_extra
from glassnet.options import Constraint, option
from glassnet.threads import N_JOBS, thread_count

DEVICE = Constraint(
    "'cpu', 'cuda', or one of several GPUs as in 'cuda:1'",
    lambda value: isinstance(value, str) and bool(re.fullmatch(r"cpu|cuda(:[0-9]{1,2})?", value)),
)


def n_jobs_option() -> Any:
    return option(
        None,
        N_JOBS,
        "Threads; -1 is every core. Default: as many as BLAS may use. The model is the same for any number.",
    )


def device_option() -> Any:
    return option(
        "cpu", DEVICE, "Where to train: cpu, or with the gpu extra, cuda or cuda:N. Prediction is on the CPU."
    )


def engine_for(device: str, n_jobs: int | None, ready_for: type[np.floating[Any]] | None = None) -> Engine:
    """Return an engine. One that is `ready_for` a dtype has loaded its kernels, so its first call is no slower."""
    if device != "cpu":
        with needing_extra("gpu", "training on a GPU", "torch"):
            from glassnet.engines.gpu import TorchEngine
        return TorchEngine(device)

    from glassnet.engines.compiled import CompiledEngine

    engine = CompiledEngine(thread_count(n_jobs))
    if ready_for:
        engine.load(np.dtype(ready_for))
    return engine


def check_device(device: str) -> None:
    """Refuse a GPU that is not there, before a long read."""
    if device != "cpu":
        engine_for(device, None)
