"""A model as one ONNX graph. docs/onnx.md describes its inputs and outputs."""

from pathlib import Path
from typing import Any

from glassnet.errors import Notify, needing_extra
from glassnet.model import Model
from glassnet.serialization.destinations import replacing


def export(model: Model, path: Path | None, notify: Notify) -> Any:
    """The `onnx.ModelProto`, also written to any `path`. `notify` hears what the graph leaves to its caller."""
    with needing_extra("onnx", "exporting", "onnx"):
        from glassnet.serialization.onnx.networks import build
    proto, duties = build(model)
    if path:
        with replacing(path) as file:
            file.write(proto.SerializeToString())
    for duty in duties:
        notify(duty)
    return proto
