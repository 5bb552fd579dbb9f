"""A model as one ONNX graph. docs/onnx.md describes its inputs and outputs."""

from pathlib import Path
from typing import Any

from glassnet.errors import Notify, needing_extra
from glassnet.model import Model
from glassnet.serialization.destinations import replacing


def export(model: Model, path: Path | None, notify: Notify) -> Any:
    """Return the `onnx.ModelProto`, and write it to any `path`. `notify` is told what it leaves to its caller."""
    with needing_extra("onnx", "exporting", "onnx"):
        from glassnet.serialization.onnx.networks import build
    proto, caveats = build(model)
    if path:
        with replacing(path) as file:
            file.write(proto.SerializeToString())
    for caveat in caveats:
        notify(caveat)
    return proto
