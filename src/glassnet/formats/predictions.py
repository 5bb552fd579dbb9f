"""Predictions as Parquet, or as CSV that is safe to open in a spreadsheet."""

import io
import re
from typing import BinaryIO

import polars as pl

from glassnet.core import Array
from glassnet.errors import listed
from glassnet.model import Model
from glassnet.tables.table import Notify
from glassnet.tables.targets import Classes

_FORMULA = re.compile(r"(?![-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$)\s*[-+=@].|[\t\r]", re.DOTALL)
_ROWS_AT_ONCE = 50_000


def write_csv(model: Model, outputs: Array, file: BinaryIO, notify: Notify) -> None:
    frame, [target, *others] = _frame(model, outputs), model.targets
    if isinstance(target, Classes) and not others:  # several targets' labels are 0 and 1
        labels = [str(label) for label in target.labels]
        if formulas := [label for label in labels if _FORMULA.match(label)]:
            notify(f"Put ' before {listed(formulas, 3)}, which a spreadsheet would otherwise run as a formula.")
        cells = pl.Series([f"'{label}" if label in formulas else label for label in labels], dtype=pl.String)
        frame = frame.with_columns(prediction=cells.gather(outputs.argmax(axis=1)))
    for index, part in enumerate(frame.iter_slices(_ROWS_AT_ONCE)):
        file.write(part.write_csv(include_header=index == 0).encode())


def write_parquet(model: Model, outputs: Array, file: BinaryIO) -> None:
    _frame(model, outputs).write_parquet(buffer := io.BytesIO())
    file.write(buffer.getbuffer())


def _frame(model: Model, outputs: Array) -> pl.DataFrame:
    """A "prediction" column, then a "probability_LABEL" column for each class. Several targets get these by name."""
    target = model.targets[0]
    if len(model.targets) > 1:
        names = [each.name for each in model.targets]
        columns = {f"prediction_{name}": each for name, each in zip(names, model.decide(outputs).T, strict=True)}
    elif isinstance(target, Classes):
        names = [str(label) for label in target.labels]
        columns = {"prediction": pl.Series(target.labels.tolist()).gather(outputs.argmax(axis=1))}
    else:
        columns = {"prediction": outputs}
    if model.gives_probabilities:
        columns |= {f"probability_{name}": each for name, each in zip(names, outputs.T, strict=True)}
    return pl.DataFrame(columns)
