"""`glassnet predict`"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from glassnet.cli.flags import Columns, ReadFlags, Threshold, as_options, parse_threshold


def predict(
    model: Path,
    data: Path,
    /,
    *,
    out: Path | None = None,
    json: bool = False,
    keep: Columns = None,
    threshold: Threshold = None,
    interval: Annotated[float | None, Parameter(metavar="COVERAGE")] = None,
    reasons: Annotated[int | None, Parameter(metavar="COUNT")] = None,
    reasons_for: Annotated[str | None, Parameter(metavar="LABEL")] = None,
    reading: ReadFlags = None,
) -> None:
    """Write a saved model's predictions.

    Parameters
    ----------
    model
        A file that `glassnet train` or `save` wrote.
    data
        A CSV, JSON, Parquet or Excel file, a folder of Parquet files, or - for standard input. Columns may be in any
        order.
    out
        Where to write; CSV, unless the name ends in .tsv, .jsonl or .parquet. Default: standard output.
    json
        Write JSON Lines: an object for each row.
    keep
        Copy this column, such as an ID, to the front of the output. May be repeated.
    interval
        For regression, add a prediction interval that should hold this share of the true values, such as 0.9.
    reasons
        Add this many feature attributions: the columns that pushed each prediction most, their values, and by how much.
    reasons_for
        The class whose probability the reasons explain. Default: of two, the one that the threshold is on; of more,
        each row's predicted one.
    """
    from glassnet.pipeline import predict as pipeline

    pipeline.predict(
        model,
        data,
        out,
        keep=keep or [],
        threshold=parse_threshold(threshold),
        interval=interval,
        reasons=reasons,
        reasons_for=reasons_for,
        as_json=json,
        **as_options(reading),
    )
