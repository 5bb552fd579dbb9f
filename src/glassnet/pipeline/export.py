"""Writing a saved model as ONNX."""

import logging
from pathlib import Path

from glassnet.errors import GlassnetError, warn
from glassnet.options import as_typed
from glassnet.serialization import model_file, onnx
from glassnet.serialization.destinations import STANDARD, as_path, check_destination, first_free, has_content

logger = logging.getLogger("glassnet")


def export(model_path: Path, out: Path | None = None) -> None:
    """Write a saved model as an ONNX graph: by default under its own name, and never over another kind of file."""
    model_path = as_path(model_path)
    model_file.check_exists(model_path)
    model = model_file.read(model_path, warn).model
    out = as_path(out) if out else first_free(model_path.with_suffix(".onnx"))
    check_destination(out, [model_path])
    if out.suffix.lower() != ".onnx" and (out == STANDARD or has_content(out)):
        raise GlassnetError(f"{out} is not for an ONNX graph to replace; end {as_typed('out')} in .onnx")
    onnx.export(model, out, warn)
    logger.info(f"Saved {out}.")
