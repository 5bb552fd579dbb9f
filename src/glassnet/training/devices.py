"""Where training runs: the engine for a device.

Numba or PyTorch is loaded only when it is needed, since a small prediction does without both.
"""

import re
from typing import Any

import numpy as np

from glassnet.engines.contract import Engine
from glassnet.errors import Notify, needing_extra
from glassnet.options import Constraint, among, as_typed, option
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


def precision_option(default: str = "float32", more_help: str = "") -> Any:
    return option(
        default,
        among(*dict.fromkeys([default, "float32", "bfloat16"])),
        "float32, or bfloat16 to train large layers faster, with products in that and float32 sums and weights. It"
        " needs a processor with AVX512-BF16." + more_help,
    )


def engine_for(
    device: str, n_jobs: int | None, ready_for: type[np.floating[Any]] | None = None, precision: str = "float32"
) -> Engine:
    """Return an engine. One that is `ready_for` a dtype has loaded its kernels, so its first call is no slower."""
    if device != "cpu":
        with needing_extra("gpu", "training on a GPU", "torch"):
            from glassnet.engines.gpu import TorchEngine
        return TorchEngine(device)

    from glassnet.engines.compiled import CompiledEngine
    from glassnet.engines.compiled.machine import HAS_BFLOAT16

    engine = CompiledEngine(thread_count(n_jobs), bfloat16=precision == "bfloat16" and HAS_BFLOAT16)
    if ready_for:
        engine.load(np.dtype(ready_for))
    return engine


def check_precision(precision: str, device: str, notify: Notify) -> None:
    """Say so if the device cannot train in this precision."""
    if precision != "bfloat16":
        return
    from glassnet.engines.compiled.machine import HAS_BFLOAT16

    if device != "cpu" or not HAS_BFLOAT16:
        reason = "needs AVX512-BF16, which this processor lacks" if device == "cpu" else "is not available on a GPU"
        notify(f"{as_typed('precision', precision)} {reason}. Training is in float32.")


def check_device(device: str) -> None:
    """Refuse a GPU that is not there, before a long read."""
    if device != "cpu":
        engine_for(device, None)
