"""Predictions as Parquet, or as CSV that is safe to open in a spreadsheet."""

import io
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import polars as pl

from glassnet.core import Array
from glassnet.errors import GlassnetError, listed
from glassnet.model import Model
from glassnet.spill import spilling
from glassnet.tables.table import Notify
from glassnet.tables.targets import Classes

_FORMULA = r"(?s)^(\s*[-+=@].|[\t\r])"
_NUMBER = r"^[-+][$€£¥]?(\d+([,.' ]\d{3})*([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)? ?[%€]?$"
_ROWS_AT_ONCE = 50_000


def as_frame(
    model: Model, outputs: Array, threshold: float | None, coverage: float | None, *, is_text: bool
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
        values: pl.Series | Array = part
        if isinstance(target, Classes):  # Polars would write True as true
            values = pl.Series([str(each) if is_text else each for each in target.labels.tolist()]).gather(
                choices[index]
            )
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


def reason_columns(names: list[str], places: Array, pushes: Array, target: str | None) -> dict[str, pl.Series]:
    """A "reason_N" and a "reason_N_effect" for each rank. A column that had no effect is no reason."""
    columns = {}
    for rank, (its_places, its_pushes) in enumerate(zip(places.T, pushes.T, strict=True), 1):
        name, is_none = f"reason_{rank}" if target is None else f"reason_{target}_{rank}", pl.Series(its_pushes == 0)
        columns[name] = pl.Series(names).gather(its_places).set(is_none, None)
        columns[f"{name}_effect"] = pl.Series(its_pushes).set(is_none, None)
    return columns


def with_columns(carried: dict[str, pl.Series], frame: pl.DataFrame, after: dict[str, pl.Series]) -> pl.DataFrame:
    if repeated := [name for name in carried if name in [*frame.columns, *after]]:
        raise GlassnetError(f"the output has its own column {listed(repeated)}; rename that in the data to keep it")
    first, last = ([cells.alias(name) for name, cells in each.items()] for each in (carried, after))
    return pl.DataFrame([*first, *frame, *last])


def write_csv(frames: Iterable[pl.DataFrame], file: BinaryIO, separator: str, notify: Notify) -> None:
    """One after another, under the first one's header."""
    formulas: list[str] = []
    for index, frame in enumerate(frames):
        numbered = (_flat(cells.alias(str(at))) for at, cells in enumerate(frame))  # Polars takes names for patterns
        names, *columns = escaped = [_escaped(each) for each in (pl.Series(frame.columns), *numbered)]
        formulas = formulas or [cell for _, found in escaped for cell in found]
        header, rows = pl.DataFrame([names[0].to_list()], orient="row"), pl.DataFrame([cells for cells, _ in columns])
        for part in (*[header] * (not index), *rows.iter_slices(_ROWS_AT_ONCE)):
            file.write(part.write_csv(include_header=False, separator=separator).encode())
    if formulas:
        notify(f"Put ' before {listed(formulas, 3)}, which a spreadsheet would otherwise run as a formula.")


def _flat(cells: pl.Series) -> pl.Series:
    """A column from Parquet may have a type that CSV lacks."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration):
        return pl.Series(cells.name, [None if cell is None else str(cell) for cell in cells.to_list()], pl.String)
    return cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum) else cells


def _escaped(cells: pl.Series) -> tuple[pl.Series, list[str]]:
    """The cells, and the spellings among them that needed it."""
    if cells.dtype != pl.String:
        return cells, []
    is_formula = (cells.str.contains(_FORMULA) & ~cells.str.contains(_NUMBER)).fill_null(False)
    formulas = cells.filter(is_formula).unique(maintain_order=True).to_list()
    return ("'" + cells).zip_with(is_formula, cells).alias(cells.name) if formulas else cells, formulas


def write_parquet(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    """Polars cannot add to a file, so the parts wait in files of their own."""
    with tempfile.TemporaryDirectory(prefix="glassnet-") as folder:
        paths, whole = [], Path(folder, "whole")
        for index, frame in enumerate(frames):
            frame.write_parquet(buffer := io.BytesIO(), compression="lz4")
            paths.append(Path(folder, str(index)))
            with spilling():
                paths[-1].write_bytes(buffer.getbuffer())
        with spilling(sum(path.stat().st_size for path in paths)):
            pl.scan_parquet(paths, glob=False, hive_partitioning=False).sink_parquet(whole)
        with whole.open("rb") as finished:
            shutil.copyfileobj(finished, file)
