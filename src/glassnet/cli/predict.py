"""`glassnet predict`"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from glassnet.cli.flags import Columns, ReadFlags, as_options
from glassnet.errors import GlassnetError


def predict(
    model: Path,
    data: Path,
    /,
    *,
    out: Path | None = None,
    keep: Columns = None,
    threshold: Annotated[str | None, Parameter(metavar="[LABEL=]P")] = None,
    interval: Annotated[float | None, Parameter(metavar="COVERAGE")] = None,
    reasons: Annotated[int | None, Parameter(metavar="COUNT")] = None,
    reading: ReadFlags = None,
) -> None:
    """Write a saved model's predictions.

    Parameters
    ----------
    model
        A file that `glassnet train` or `save` wrote.
    data
        A CSV, Parquet or Excel file, a folder of Parquet files, or - for standard input. Columns may be in any order.
    out
        Where to write; Parquet if the name ends in .parquet. Default: standard output.
    keep
        Copy this column, such as an ID, to the front of the output. May be repeated.
    threshold
        With two classes, predict LABEL where its probability is at least P. Default LABEL: the one that sorts last.
    interval
        For regression, add a prediction interval that should hold this share of the true values, such as 0.9.
    reasons
        Add this many feature attributions: the columns that pushed each prediction most, and by how much.
    """
    from glassnet.pipeline import predict as pipeline

    pipeline.predict(
        model,
        data,
        out,
        keep=keep or [],
        threshold=None if threshold is None else _parse_threshold(threshold),
        interval=interval,
        reasons=reasons,
        **as_options(reading),
    )


def _parse_threshold(text: str) -> tuple[str, float]:
    label, _, number = text.rpartition("=")
    try:
        return label, float(number)
    except ValueError:
        raise GlassnetError(f"cannot read --threshold {text!r}; give a probability, as in 0.2 or yes=0.2") from None
