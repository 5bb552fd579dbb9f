"""`glassnet export`"""

from pathlib import Path


def export(model: Path, /, *, out: Path | None = None) -> None:
    """Write a saved model as an ONNX graph.

    Parameters
    ----------
    model
        A file that `glassnet train` or `save` wrote.
    out
        Default: the model's name with .onnx, and never over another file.
    """
    from glassnet.pipeline import export as pipeline

    pipeline.export(model, out)
