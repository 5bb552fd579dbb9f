"""Predictions as a dataframe, and as Parquet, JSON Lines or CSV that is safe to open in a spreadsheet."""

import codecs
import io
import os
import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import polars as pl

from glassnet.core import Array
from glassnet.data.labels import plain_labels
from glassnet.data.targets import ClassTarget
from glassnet.errors import GlassnetError, Notify, listed
from glassnet.limits import temporary_folder, temporary_space
from glassnet.model import Model
from glassnet.serialization.destinations import is_device, replacing

if TYPE_CHECKING:
    from glassnet.evaluation.metrics import FoldPredictions

_FORMULA = r"(?s)^(\s*[-+=@].|[\t\r])"
_NUMBER = r"^[-+][$€£¥]?(\d+([,.' ]\d{3})*([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)? ?[%€]?$"
_ROWS_AT_ONCE = 50_000
_MOVED_BYTES = 2**22  # at a time
# Without a byte order mark, Excel reads a file in the system's code page. Some scripts trip on one, so it goes only
# where letters would be garbled.
_MARKS_UTF8 = os.name == "nt"
_JSON_SUFFIXES = ".jsonl", ".ndjson"
_OUT_OF_FOLD_JSON = re.compile(rb'\{"row":\d+,"fold":\d+,"actual')


def prediction_frame(model: Model, outputs: Array, bounds: Sequence[Array] = (), *, is_text: bool) -> pl.DataFrame:
    """Return a "prediction" column, then "lower" and "upper", or a "probability_LABEL" for each class.

    With several targets each of those has the target's name, and labels of 0 and 1 share "probability_NAME".
    """
    choices = model.choices(outputs) if model.class_counts else []
    predictions = []
    details = []
    for index, (target, own_outputs) in enumerate(zip(model.targets, model.by_target(outputs), strict=True)):
        suffix = _suffix(model, index)
        if not isinstance(target, ClassTarget):
            predictions.append(pl.Series(f"prediction{suffix}", own_outputs))
            if bounds:
                lower, upper = bounds[index].T
                details += [pl.Series(f"lower{suffix}", lower), pl.Series(f"upper{suffix}", upper)]
            continue
        predictions.append(_labels(target.labels, is_text).gather(choices[index]).alias(f"prediction{suffix}"))
        if suffix and target.labels.tolist() == [0, 1]:
            details.append(pl.Series(f"probability{suffix}", own_outputs[:, 1]))
        elif model.gives_probabilities:
            pairs = zip(plain_labels(target.labels), own_outputs.T, strict=True)
            details += [pl.Series(f"probability{suffix}_{label}", each) for label, each in pairs]

    columns = predictions + details
    repeated = [name for name, count in Counter(column.name for column in columns).items() if count > 1]
    if repeated:
        raise GlassnetError(f"two columns would be named {listed(repeated)}; rename a target and train again")
    return pl.DataFrame(columns)


def _suffix(model: Model, index: int) -> str:
    return f"_{model.targets[index].name}" if len(model.targets) > 1 else ""


def _labels(labels: Array, is_text: bool) -> pl.Series:
    """Return labels as a series. For CSV they are text, since Polars would write True as true."""
    return pl.Series([str(label) if is_text else label for label in plain_labels(labels).tolist()])


def fold_frame(folds: Sequence["FoldPredictions"], is_text: bool) -> pl.DataFrame:
    """Return test rows in the table's order: the "row" number, the "fold", the "actual" value and the prediction."""
    frames = []
    for number, fold in enumerate(folds):
        model = fold.model
        known_counts = model.class_counts or [0] * len(model.targets)
        # A label that the model has never seen need not be of its labels' type.
        has_new_labels = [each.n_classes for each in fold.data.targets] != known_counts
        as_text = is_text or has_new_labels
        columns = [pl.Series("row", fold.data.table.positions, pl.Int64)]
        columns.append(pl.repeat(number, len(fold.data), dtype=pl.Int64, eager=True).alias("fold"))
        for index, (known, targets) in enumerate(zip(model.targets, fold.data.targets, strict=True)):
            actual = pl.Series(targets.values)
            if isinstance(known, ClassTarget) and targets.labels is not None:
                actual = _labels(targets.labels if has_new_labels else known.labels, as_text).gather(targets.values)
            columns.append(actual.alias(f"actual{_suffix(model, index)}"))
        frames.append(pl.DataFrame([*columns, *prediction_frame(model, fold.outputs, is_text=as_text)]))
    return pl.concat(frames).sort("row")


def has_out_of_fold_columns(path: Path) -> bool:
    """Return whether a file begins as one that was written from `fold_frame` does."""
    if is_json_path(path):
        with path.open("rb") as file:
            return bool(_OUT_OF_FOLD_JSON.match(file.read(100)))
    if is_text_path(path):
        with path.open("rb") as file:
            return file.read(20).removeprefix(codecs.BOM_UTF8).startswith((b"row,fold,", b"row\tfold\t"))
    try:
        return pl.scan_parquet(path, glob=False).collect_schema().names()[:2] == ["row", "fold"]
    except pl.exceptions.PolarsError:
        return False


def with_columns(before: dict[str, pl.Series], frame: pl.DataFrame, after: dict[str, pl.Series]) -> pl.DataFrame:
    """Return the frame between the user's own columns and some more of ours."""
    repeated = [name for name in before if name in frame.columns or name in after]
    if repeated:
        raise GlassnetError(f"the output has its own column {listed(repeated)}; rename that in the data to keep it")
    first = [cells.alias(name) for name, cells in before.items()]
    last = [cells.alias(name) for name, cells in after.items()]
    return pl.DataFrame([*first, *frame, *last])


def is_text_path(path: Path) -> bool:
    """Return whether a file of this name gets CSV or TSV, whose values have no types."""
    return path.suffix.lower() not in (".parquet", *_JSON_SUFFIXES)


def is_json_path(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() in _JSON_SUFFIXES


def write(frames: Iterable[pl.DataFrame], path: Path | None, notify: Notify, as_json: bool = False) -> None:
    """Write frames one after another, to a path or to standard output. They are CSV unless a suffix says otherwise."""
    with replacing(path, is_costly=True) if path else nullcontext(sys.stdout.buffer) as file:
        if as_json or is_json_path(path):
            _write_json_lines(frames, file)
        elif path and not is_text_path(path):
            _write_parquet(frames, file)
        else:
            is_ascii = _write_csv(frames, file, "\t" if path and path.suffix.lower() == ".tsv" else ",", notify)
            if _MARKS_UTF8 and not is_ascii and path and not is_device(path):
                _prepend(codecs.BOM_UTF8, file)


def _prepend(head: bytes, file: BinaryIO) -> None:
    """Put bytes before all that has been written."""
    for start in reversed(range(0, file.tell(), _MOVED_BYTES)):
        file.seek(start)
        block = file.read(_MOVED_BYTES)
        file.seek(start + len(head))
        file.write(block)
    file.seek(0)
    file.write(head)


def _write_json_lines(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    """Polars writes null for NaN and infinity, which JSON lacks."""
    for frame in frames:
        columns = [_flatten(cells) if _has_bytes(cells) else cells for cells in frame]
        for part in pl.DataFrame(columns).iter_slices(_ROWS_AT_ONCE):
            file.write(part.write_ndjson().encode())


def _has_bytes(cells: pl.Series) -> bool:
    """Return whether a column from Parquet has bytes at any depth, on which Polars's JSON writer panics."""
    return "Binary" in str(cells.dtype)


def _write_csv(frames: Iterable[pl.DataFrame], file: BinaryIO, separator: str, notify: Notify) -> bool:
    """Write the frames, and return whether all was ASCII."""
    formulas: list[str] = []  # of the first frame that has any
    is_ascii = True
    for index, frame in enumerate(frames):
        names, found = _escape_formulas(pl.Series(frame.columns))
        columns = []
        for position, cells in enumerate(frame):
            escaped, more = _escape_formulas(_flatten(cells.alias(str(position))))  # Polars takes names for patterns
            columns.append(escaped)
            found += more
        formulas = formulas or found

        parts = list(pl.DataFrame(columns).iter_slices(_ROWS_AT_ONCE))
        if index == 0:
            parts.insert(0, pl.DataFrame([names.to_list()], orient="row"))
        for part in parts:
            text = part.write_csv(include_header=False, separator=separator)
            is_ascii &= text.isascii()
            file.write(text.encode())
    if formulas:
        notify(
            f"Put ' before {listed(dict.fromkeys(formulas), 3)}, which a spreadsheet would otherwise run as a formula."
        )
    return is_ascii


def _flatten(cells: pl.Series) -> pl.Series:
    """Turn a column from Parquet into text, if it has a type that CSV lacks."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration):
        return pl.Series(cells.name, [None if cell is None else str(cell) for cell in cells.to_list()], pl.String)
    return cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum) else cells


def _escape_formulas(cells: pl.Series) -> tuple[pl.Series, list[str]]:
    """Return the cells with ' before any formula, and the spellings that needed it."""
    if cells.dtype != pl.String:
        return cells, []
    suspects = cells.filter(cells.str.contains(_FORMULA)).unique(maintain_order=True)
    formulas = suspects.filter(~suspects.str.contains(_NUMBER)).to_list()
    if not formulas:
        return cells, []
    return ("'" + cells).zip_with(cells.is_in(formulas).fill_null(False), cells).alias(cells.name), formulas


def _write_parquet(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    """Polars cannot add to a file, so the frames wait in files of their own."""
    with temporary_folder() as folder:
        paths = []
        for index, frame in enumerate(frames):
            buffer = io.BytesIO()
            frame.write_parquet(buffer, compression="lz4")
            paths.append(Path(folder, str(index)))
            with temporary_space():
                paths[-1].write_bytes(buffer.getbuffer())
        whole = Path(folder, "whole")
        with temporary_space(sum(path.stat().st_size for path in paths)):
            pl.scan_parquet(paths, glob=False, hive_partitioning=False).sink_parquet(whole)
        with whole.open("rb") as finished:
            shutil.copyfileobj(finished, file)
