"""Finding the card, and having it to oneself for a call."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch

from glassnet.errors import GlassnetError, counted

# Graphs are captured on one stream and share their scratch memory, so calls from several threads take turns.
_TURN = threading.RLock()
_OUT_OF_MEMORY = re.compile("out of memory|ALLOC_FAILED")  # PyTorch's and CUDA's words, and cuBLAS's


def find_device(name: str) -> torch.device:
    """From "cuda", "cuda:N" or "cpu"."""
    if name == "cpu":
        return torch.device(name)
    if not (match := re.fullmatch("cuda(?::([0-9]+))?", name)):
        raise GlassnetError(f"unknown device {name!r}; use 'cpu', 'cuda', or a card's number as in 'cuda:0'")
    if not torch.backends.cuda.is_built():
        raise GlassnetError(
            f"device {name!r} needs a CUDA build of PyTorch, and {torch.__version__} is not one;"
            " install one as pytorch.org describes, or use the device 'cpu'"
        )
    try:
        torch.cuda.init()
    except RuntimeError as error:
        raise GlassnetError(
            f"device {name!r} needs an NVIDIA card and its driver, and PyTorch says: {_first_sentence(error)};"
            " check nvidia-smi and CUDA_VISIBLE_DEVICES, or use the device 'cpu'"
        ) from error
    cards = torch.cuda.device_count()
    if match[1] and int(match[1]) >= cards:
        raise GlassnetError(
            f"there is no device {name!r}: PyTorch finds {counted(cards, 'card')}, numbered from 0; use 'cuda'"
            + f" or up to 'cuda:{cards - 1}'" * (cards > 1)
        )
    device = torch.device("cuda", int(match[1]) if match[1] else torch.cuda.current_device())
    try:
        with working_on(device):
            torch.ones(1, device=device).item()  # `init` only warns of a card that the build has no kernels for
    except RuntimeError as error:
        raise GlassnetError(
            f"PyTorch {torch.__version__} cannot run on device {name!r}, and says: {_first_sentence(error)};"
            " install a build for that card as pytorch.org describes, or use the device 'cpu'"
        ) from error
    return device


def _first_sentence(error: Exception) -> str:
    return re.split(r"\.\s|\n", str(error))[0]


@contextmanager
def working_on(device: torch.device) -> Iterator[None]:
    """Sets aside the modes that the caller may be in. They belong to this thread, and come back afterwards."""
    card = torch.cuda.device(device) if device.type == "cuda" else nullcontext()
    uncast = torch.autocast(device.type, enabled=False) if torch.is_autocast_enabled(device.type) else nullcontext()
    try:
        with _TURN, card, uncast, torch.inference_mode(False):
            yield
    except RuntimeError as error:
        if not _OUT_OF_MEMORY.search(str(error)):
            raise
        raise GlassnetError(
            f"the device {str(device)!r} ran out of memory; close what else is using it, train on fewer rows at a time"
            " or a smaller network, or use the device 'cpu'"
        ) from error
