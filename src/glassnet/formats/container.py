"""What model files and checkpoints are made of: safetensors, with one JSON document in its metadata and a checksum."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from glassnet import __version__
from glassnet.core import Array
from glassnet.errors import GlassnetError
from glassnet.formats import values
from glassnet.formats.atomic import replacing

_UNSIGNED = "0" * 64  # stands in for the checksum while it is worked out
_GLANCE = 64  # bytes
# What taking apart a document of the wrong shape can raise.
_MALFORMED = ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError


@dataclass(frozen=True)
class Container:
    key: str  # of the document in the metadata
    noun: str
    format: int
    cure: str  # for one that cannot be read

    def write(self, document: dict[str, Any], tensors: dict[str, Array], path: Path) -> None:
        head = {"sha256": _UNSIGNED, "format": self.format, "written_by": f"glassnet {__version__}"}
        # safetensors would silently scramble any other order.
        tensors = {name: np.asarray(array, order="C") for name, array in tensors.items()}
        data = safetensors.numpy.save(tensors, {self.key: values.dumps(head | document)})
        before, after = _around(data, _UNSIGNED)
        with replacing(path) as file:
            file.writelines([before, hashlib.sha256(data).hexdigest().encode(), after])

    def is_at(self, path: Path) -> bool:
        """A glance at the file's start, with no check of the rest."""
        with path.open("rb") as file:
            return self._begins(file.read(_GLANCE))

    def _begins(self, data: bytes) -> bool:
        return f'{{"{self.key}":'.encode() in data

    def read(self, path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
        with path.open("rb") as file:
            data = file.read(_GLANCE)
            data += file.read() if self._begins(data) else b""
        try:
            # The safetensors library gives the metadata only of a file that it opens itself.
            header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
            document = values.loads(header["__metadata__"][self.key])
            version = int(document["format"])
            if version <= self.format:
                (before, after), tensors = _around(data, document["sha256"]), safetensors.numpy.load(data)
        except (safetensors.SafetensorError, *_MALFORMED):
            raise GlassnetError(f"{path} is not a glassnet {self.noun}, or is cut short; {self.cure}") from None
        if version > self.format:
            raise GlassnetError(
                f"{path} has format {version}, and this glassnet reads up to {self.format}; upgrade glassnet"
            )
        digest = hashlib.sha256(before)
        digest.update(_UNSIGNED.encode())
        digest.update(after)
        if digest.hexdigest() != document["sha256"]:
            raise GlassnetError(f"{path} is damaged: its checksum does not match; {self.cure}")
        return document, tensors

    @contextmanager
    def whole(self, path: Path) -> Iterator[None]:
        """Around code that takes a file's contents apart, and so finds out if they are not as they should be."""
        try:
            yield
        except _MALFORMED as error:
            raise GlassnetError(f"{path} does not describe a whole {self.noun} ({error}); {self.cure}") from None


def _around(data: bytes, checksum: str) -> tuple[memoryview, memoryview]:
    """What comes before and after it, with no copy."""
    at = data.index(checksum.encode())
    return memoryview(data)[:at], memoryview(data)[at + len(checksum) :]
