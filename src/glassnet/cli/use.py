"""`glassnet predict` and `glassnet evaluate`"""

import json as json_text
import math
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from glassnet.cli.files import STANDARD, FileOptions, check_destination, name_of
from glassnet.cli.printing import notify, print_scores, scores_as_json
from glassnet.errors import GlassnetError, check_range, interruption_notice, listed, suggestion

if TYPE_CHECKING:
    from glassnet.cli.needs import Needs
    from glassnet.model import Model


def predict(
    model: Path,
    data: Path,
    /,
    *,
    out: Path | None = None,
    keep: Annotated[list[str] | None, Parameter(metavar="COLUMN", json_list=False)] = None,
    threshold: Annotated[str | None, Parameter(metavar="[LABEL=]P")] = None,
    interval: Annotated[float | None, Parameter(metavar="COVERAGE")] = None,
    file: FileOptions = FileOptions(),
) -> None:
    """Write CSV with a row for each row of data: the prediction, then each class's probability.

    Parameters
    ----------
    model
        A file that `glassnet train` saved.
    data
        A CSV, Parquet or Excel file with the model's columns, in any order, or - for standard input.
    out
        Where to write; Parquet if the name ends in .parquet. Default: standard output.
    keep
        Copy this column, such as an ID, to the front of the output. May be repeated.
    threshold
        With two classes, predict LABEL where its probability is at least P. Default LABEL: the one that sorts last.
    interval
        With a number to predict, add bounds that should hold this share of the true values, such as 0.9.
    """
    from glassnet.formats.atomic import replacing
    from glassnet.formats.predictions import as_frame, with_carried, write_csv, write_parquet

    out = None if out == STANDARD else out
    if out:
        check_destination(out, model, data)
        _check_table_name(out)
    trained, needs = _open(model)
    cut, notice = _threshold(threshold, trained)
    cells = file.read(data, needs.header_names, trained.encoder.levels)
    kept = list(dict.fromkeys(map(cells.name_of, keep or [])))
    table, carried = needs.inputs(cells, kept), {name: cells.as_written(name) for name in kept}
    del cells
    is_text = not (out and out.suffix.lower() == ".parquet")
    frame = with_carried(as_frame(trained, trained.outputs(table, notify), cut, interval, is_text=is_text), carried)
    if notice:
        notify(notice)
    with replacing(out) if out else nullcontext(sys.stdout.buffer) as destination:
        if is_text:
            write_csv(frame, destination, "\t" if out and out.suffix.lower() == ".tsv" else ",", notify)
        else:
            write_parquet(frame, destination)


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
    model: Path, data: Path, /, *, json: bool = False, target: str | None = None, file: FileOptions = FileOptions()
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
    """
    trained, needs = _open(model)
    if target and len(trained.targets) > 1:
        raise GlassnetError(f"{model} predicts several targets, which are found by their own names; leave out --target")
    dataset = needs.dataset(file.read(data, needs.header_names, trained.encoder.levels), name_of(data), target)

    from glassnet.training.tabular.scoring import score_model

    scores = score_model(trained, dataset, notify)
    if json:
        print(json_text.dumps({"rows": scores[0].rows} | scores_as_json(scores, dataset.answers), indent=2))
    else:
        print_scores(scores, dataset.answers, f" of {name_of(data)}")


def _open(path: Path) -> tuple["Model", "Needs"]:
    from glassnet.cli.needs import Needs
    from glassnet.formats import model_file

    if not path.exists():
        raise GlassnetError(f"there is no model {str(path)!r}; check its name, or make it with `glassnet train`")
    model = model_file.read(path).model
    if model.is_interrupted:
        notify(interruption_notice(path))
    return model, Needs(model.encoder.kinds, model.encoder.is_named, model.targets)
