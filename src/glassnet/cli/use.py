"""The commands that use a saved model: `predict`, `evaluate` and `export`."""

import json as json_text
import math
import sys
from contextlib import ExitStack, closing, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from glassnet.cli.files import STANDARD, FileOptions, check_destination, name_of, numbered
from glassnet.cli.printing import notify, overheard, print_scores, scores_as_json
from glassnet.cli.reporting import check_report, write_report
from glassnet.errors import GlassnetError, check_count, check_range, interruption_notice, listed, suggestion

if TYPE_CHECKING:
    from polars import DataFrame

    from glassnet.cli.needs import Needs
    from glassnet.formats.model_file import ModelFile
    from glassnet.model import Model
    from glassnet.tables.cells import Cells
    from glassnet.tables.dataset import Dataset
    from glassnet.tables.table import Notify, Table


def predict(
    model: Path,
    data: Path,
    /,
    *,
    out: Path | None = None,
    keep: Annotated[list[str] | None, Parameter(metavar="COLUMN", json_list=False)] = None,
    threshold: Annotated[str | None, Parameter(metavar="[LABEL=]P")] = None,
    interval: Annotated[float | None, Parameter(metavar="COVERAGE")] = None,
    reasons: Annotated[int | None, Parameter(metavar="COUNT")] = None,
    file: FileOptions = FileOptions(),
) -> None:
    """Write CSV with a row for each row of data: the prediction, then each class's probability.

    Parameters
    ----------
    model
        A file that `glassnet train` saved.
    data
        A CSV, Parquet or Excel file, a folder of Parquet files, or - for standard input. Columns may be in any order.
    out
        Where to write; Parquet if the name ends in .parquet. Default: standard output.
    keep
        Copy this column, such as an ID, to the front of the output. May be repeated.
    threshold
        With two classes, predict LABEL where its probability is at least P. Default LABEL: the one that sorts last.
    interval
        With a number to predict, add bounds that should hold this share of the true values, such as 0.9.
    reasons
        Add this many columns that pushed each prediction most, and by how much.
    """
    import numpy as np

    from glassnet.cli.sources import rows_at_once
    from glassnet.formats.atomic import replacing
    from glassnet.formats.predictions import as_frame, reason_columns, with_columns, write_csv, write_parquet
    from glassnet.insight.reasons import find_reasons
    from glassnet.tables.notices import Notices
    from glassnet.tables.table import unheard

    out = None if out == STANDARD else out
    if out:
        check_destination(out, model, data)
        _check_table_name(out)
    if reasons is not None:
        check_count("--reasons", reasons)
    contents, needs = _open(model)
    trained = contents.model
    cut, notice = _threshold(threshold, trained)
    is_text, notices = not (out and out.suffix.lower() == ".parquet"), Notices()

    def predicted(cells: "Cells", table: "Table", hear: "Notify") -> "DataFrame":
        outputs = trained.outputs(table, hear)
        frame, details = as_frame(trained, outputs, cut, interval, is_text=is_text), dict[str, Any]()
        for index, target in enumerate(trained.targets if reasons else []):
            pushes = find_reasons(trained, table, outputs, index, cut)
            details |= reason_columns(
                pushes.columns, *pushes.ranked(reasons or 0), target.name if trained.targets[1:] else None
            )
        return with_columns({name: cells.as_written(name) for name in kept}, frame, details)

    with ExitStack() as lifetime:
        source = file.source(data, lifetime, needs.header_names, trained.encoder.levels)
        kept = list(dict.fromkeys(map(source.cells.name_of, keep or [])))
        is_cut = source.survey is not None or source.cells.rows > rows_at_once(trained)
        table = needs.inputs(source.cells, unheard if is_cut else notify, kept)
        if is_cut:
            next(
                trained.encoder.encode(table, np.float64, unheard, block=1)
            )  # most mistakes then show before any output
            parts = source.parts(table, "Predicting", rows_at_once(trained))
            frames = (predicted(cells, needs.inputs(cells, notices, kept), notices) for cells in parts)
        else:
            frames = (each for each in [predicted(source.cells, table, notify)])
        with replacing(out) if out else nullcontext(sys.stdout.buffer) as destination, closing(frames):
            if is_text:
                write_csv(frames, destination, "\t" if out and out.suffix.lower() == ".tsv" else ",", notices)
            else:
                write_parquet(frames, destination)
    for each in filter(None, [*notices, notice]):
        notify(each)


def _check_table_name(out: Path) -> None:
    from glassnet.formats.model_file import MODEL

    if out.is_file() and MODEL.is_at(out):
        raise GlassnetError(f"{out} is a model; give --out another name")
    if out.suffix.lower() in (".xlsx", ".xls", ".ods", ".gz", ".json"):
        raise GlassnetError(f"predictions are not written as {out.suffix}; end --out in .csv, .tsv or .parquet")


def _threshold(given: str | None, model: "Model") -> tuple[float | None, str]:
    """The least probability at which the second label is predicted, and a notice of what that means."""
    from glassnet.tables.targets import Classes
    from glassnet.tables.text import key

    if given is None:
        return None, ""
    label, _, number = given.rpartition("=")
    try:
        least = float(number)
        check_range("it", least, below=math.nextafter(1, 2))
    except ValueError:
        raise GlassnetError(f"cannot read --threshold {given!r}; give a probability, as in 0.2 or yes=0.2") from None
    [target, *others] = model.targets
    if others and label and model.class_counts:
        raise GlassnetError("this model has several targets; give --threshold a probability alone, for all of them")
    if others or not isinstance(target, Classes) or len(target.labels) != 2:
        return least, ""
    labels = [str(each) for each in target.labels]
    matches = [each for each in labels if each == label] or [each for each in labels if key(each) == key(label)]
    if label and not matches:
        raise GlassnetError(f"the model has no class {label!r}; {suggestion(label, labels)}")
    chosen = matches[0] if label else labels[1]
    cut = least if chosen == labels[1] else min(1, math.nextafter(1 - least, 2))
    return cut, f"Predicted {listed([chosen])} where its probability is at least {least:g}."


def evaluate(
    model: Path,
    data: Path,
    /,
    *,
    json: bool = False,
    target: str | None = None,
    report: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    group: Annotated[str | None, Parameter(metavar="COLUMN")] = None,
    file: FileOptions = FileOptions(),
) -> None:
    """Score a saved model on a table that has the answers.

    Parameters
    ----------
    model
        A file that `glassnet train` saved.
    data
        A table with the model's columns and its target. Rows that it was trained on will flatter it.
    json
        Print the results as JSON.
    target
        The column with the answers. Default: the one that the model was trained on.
    report
        Also write a report, as one HTML page.
    group
        For the report's range: the column, such as a customer, whose rows err together.
    """
    from glassnet.tables.ties import read_groups

    if report:
        check_report(report, model, data)
    contents, needs = _open(model)
    trained = contents.model
    if target and len(trained.targets) > 1:
        raise GlassnetError(f"{model} predicts several targets, which are found by their own names; leave out --target")

    def read(cells: "Cells", hear: "Notify") -> "Dataset":
        dataset = needs.dataset(cells, hear, name_of(data), target)
        return replace(dataset, groups=read_groups(dataset.table.column(group), cells.places)) if group else dataset

    with ExitStack() as lifetime:
        with overheard(caveats := [interruption_notice(model)] * trained.is_interrupted):
            source = file.source(data, lifetime, needs.header_names, trained.encoder.levels)
            dataset = read(source.cells, source.notify)
        trial = source.trial(trained, dataset, read)  # whose notices quote single cells, and so stay out of the report

    from glassnet.insight.examination import Examination
    from glassnet.training.tabular.scoring import score_trials

    scores = score_trials([trial])
    if report:
        rows = f"of {name_of(data)}, which should be new to it"
        write_report(report, Examination(contents, trial.sample or trial.data, [trial]), rows, caveats)
    if json:
        print(json_text.dumps({"rows": scores[0].rows} | scores_as_json(scores, dataset.answers), indent=2))
    else:
        print_scores(scores, dataset.answers, f" of {name_of(data)}")


def export(model: Path, /, *, out: Path | None = None) -> None:
    """Write a saved model, with its encoder and all its networks, as one ONNX graph.

    Parameters
    ----------
    model
        A file that `glassnet train` or `save` wrote.
    out
        Default: the model's name with .onnx, and never over another file.
    """
    from glassnet.formats import onnx

    contents, _ = _open(model)
    out = out or next(name for name in numbered(model.with_suffix(".onnx")) if not name.exists())
    check_destination(out, model)
    if out.suffix.lower() != ".onnx" and (out == STANDARD or (out.is_file() and out.stat().st_size)):
        raise GlassnetError(f"{out} is not for an ONNX graph to replace; end --out in .onnx")
    onnx.export(contents.model, out, notify)
    notify(f"Saved {out}.")


def _open(path: Path) -> tuple["ModelFile", "Needs"]:
    from glassnet.cli.needs import Needs
    from glassnet.formats import model_file

    if not path.exists():
        raise GlassnetError(f"there is no model {str(path)!r}; check its name, or make it with `glassnet train`")
    contents = model_file.read(path)
    model = contents.model
    if model.is_interrupted:
        notify(interruption_notice(path))
    return contents, Needs(model.encoder.kinds, model.encoder.is_named, model.targets)
