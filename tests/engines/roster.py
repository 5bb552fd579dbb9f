"""The engines under test. The GPU engine runs on CPU tensors everywhere, and on a card too where there is one."""

import shutil

import pytest

from glassnet.engines.compiled import CompiledEngine
from glassnet.engines.reference import ReferenceEngine
from tests.conftest import extra

DEVICES = ["cpu", *["cuda"] * bool(shutil.which("nvidia-smi"))]  # asking PyTorch would slow every test run's start
FAST_ENGINES = ["compiled", *(f"torch-{device}" for device in DEVICES)]


def torch_engine(device):
    torch = extra("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("this PyTorch has no card")
    torch.set_num_threads(1)  # on a busy machine, its threads make these small tensors ten times slower
    from glassnet.engines.gpu import TorchEngine

    return TorchEngine(device)


def make_engine(name):
    if name.startswith("torch-"):
        return torch_engine(name.removeprefix("torch-"))
    return ReferenceEngine() if name == "reference" else CompiledEngine(3 if name.endswith("three threads") else 1)
