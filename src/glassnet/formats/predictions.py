"""Predictions as Parquet, or as CSV that is safe to open in a spreadsheet."""

import io
import re
from collections import Counter
from typing import BinaryIO

import polars as pl

from glassnet.core import Array
from glassnet.errors import GlassnetError, listed
from glassnet.model import Model
from glassnet.tables.table import Notify
from glassnet.tables.targets import Classes

_FORMULA = re.compile(r"(?![-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$)\s*[-+=@].|[\t\r]", re.DOTALL)
_ROWS_AT_ONCE = 50_000


def as_frame(
    model: Model, outputs: Array, threshold: float | None = None, coverage: float | None = None
) -> pl.DataFrame:
    """A "prediction" column, then "lower" and "upper", or a "probability_LABEL" for each class.

    With several targets each of those has the target's name, and labels of 0 and 1 share "probability_NAME".
    """
    parts, is_alone = model.by_target(outputs), len(model.targets) == 1
    choices = model.choices(outputs, threshold) if model.class_counts or threshold is not None else []
    bounds = [] if coverage is None else model.bounds(outputs, coverage)
    predictions, details = [], []
    for index, (target, part) in enumerate(zip(model.targets, parts, strict=True)):
        suffix = "" if is_alone else f"_{target.name}"
        values = pl.Series(target.labels.tolist()).gather(choices[index]) if isinstance(target, Classes) else part
        predictions.append(pl.Series(f"prediction{suffix}", values))
        if bounds:
            details += [
                pl.Series(name + suffix, each) for name, each in zip(("lower", "upper"), bounds[index].T, strict=True)
            ]
        if isinstance(target, Classes) and model.gives_probabilities:
            names = [f"probability{suffix}_{label}" for label in target.labels]
            if not is_alone and target.labels.tolist() == [0, 1]:
                names, part = [f"probability{suffix}"], part[:, 1:]
            details += [pl.Series(name, each) for name, each in zip(names, part.T, strict=True)]
    columns = predictions + details
    if repeated := [name for name, count in Counter(column.name for column in columns).items() if count > 1]:
        raise GlassnetError(f"two columns would be named {listed(repeated)}; rename a target and train again")
    return pl.DataFrame(columns)


def write_csv(frame: pl.DataFrame, file: BinaryIO, notify: Notify) -> None:
    labels = [label for column in frame.select(pl.col(pl.String)) for label in column.unique(maintain_order=True)]
    if escapes := {label: f"'{label}" for label in labels if _FORMULA.match(label)}:
        notify(f"Put ' before {listed(escapes, 3)}, which a spreadsheet would otherwise run as a formula.")
        frame = frame.with_columns(pl.col(pl.String).replace(escapes))
    for index, part in enumerate(frame.iter_slices(_ROWS_AT_ONCE)):
        file.write(part.write_csv(include_header=index == 0).encode())


def write_parquet(frame: pl.DataFrame, file: BinaryIO) -> None:
    frame.write_parquet(buffer := io.BytesIO())
    file.write(buffer.getbuffer())
