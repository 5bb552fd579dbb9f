"""What model files and checkpoints are made of: safetensors, with one JSON document in its metadata and a checksum.

The JSON is strict. An infinite or NaN number is written {"$float": "inf"}, and a dict whose keys JSON would change is
written {"$pairs": [[key, value], …]}.
"""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping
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
from glassnet.serialization.destinations import replacing

_UNSIGNED = "0" * 64  # stands in for the checksum while it is worked out
MOST_IN_METADATA = 40_000_000  # characters, which escaping may double; safetensors refuses a header of 100 MB
_DOCUMENT = "document"  # the tensor that holds a longer one
_GLANCE = 64  # bytes
_AS_THEY_ARE = {str, int, bool, type(None)}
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
        text = dumps(head | document)
        if len(text) > MOST_IN_METADATA:
            tensors[_DOCUMENT] = np.frombuffer(text.encode(), np.uint8)
            text = dumps(head)
        data = safetensors.numpy.save(tensors, {self.key: text})
        before, after = _around(data, _UNSIGNED)
        with replacing(path) as file:
            file.writelines([before, hashlib.sha256(data).hexdigest().encode(), after])

    def is_at(self, path: Path) -> bool:
        """Return whether a file begins as one of these does. The rest is not checked."""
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
            document = loads(header["__metadata__"][self.key])
            version = int(document["format"])
            if version <= self.format:
                before, after = _around(data, document["sha256"])
                tensors = safetensors.numpy.load(data)
                if _DOCUMENT in tensors:
                    document = loads(tensors.pop(_DOCUMENT).tobytes().decode()) | document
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
    def parsing(self, path: Path) -> Iterator[None]:
        """Name the file in any error that the block meets while it takes the contents apart."""
        try:
            yield
        except _MALFORMED as error:
            raise GlassnetError(f"{path} does not describe a whole {self.noun} ({error}); {self.cure}") from None


def _around(data: bytes, checksum: str) -> tuple[memoryview, memoryview]:
    """Return what comes before and after the checksum, with no copy."""
    at = data.index(checksum.encode())
    return memoryview(data)[:at], memoryview(data)[at + len(checksum) :]


def dumps(value: Any) -> str:
    return json.dumps(_plain(value), allow_nan=False, separators=(",", ":"))


def loads(text: str) -> Any:
    return json.loads(text, object_hook=_restored)


def _plain(value: Any) -> Any:
    if type(value) in _AS_THEY_ARE or (type(value) is list and _is_plain_list(value)):
        return value
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind in "biufU":
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple | range):
        return [_plain(each) for each in value]
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _plain(each) for key, each in value.items()}
        return {"$pairs": _plain(list(value.items()))}
    raise GlassnetError(f"a model file holds text, numbers and booleans, not {value!r}; convert it and fit again")


def _is_plain_list(values: list[Any]) -> bool:
    """Return whether JSON takes a list as it is. This is far quicker than to look at its items one by one."""
    kinds = set(map(type, values))
    return math.isfinite(sum(values)) if kinds == {float} else kinds <= _AS_THEY_ARE


def _restored(fields: dict[str, Any]) -> Any:
    if "$float" in fields:
        return float(fields["$float"])
    return dict(fields["$pairs"]) if "$pairs" in fields else fields
