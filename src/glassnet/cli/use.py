"""`glassnet predict` and `glassnet evaluate`"""

import json as json_text
import math
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from glassnet.cli.files import FileOptions, check_destination
from glassnet.cli.printing import notify, print_scores, scores_as_json
from glassnet.errors import GlassnetError, check_range, listed, suggestion

if TYPE_CHECKING:
    from glassnet.model import Model
    from glassnet.tables.table import Table


def predict(
    model: Path,
    data: Path,
    /,
    *,
    out: Path | None = None,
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
        A CSV or Parquet file with the model's columns, in any order.
    out
        Where to write; Parquet if the name ends in .parquet. Default: standard output.
    threshold
        With two classes, predict LABEL where its probability is at least P. Default LABEL: the one that sorts last.
    interval
        With a number to predict, add bounds that should hold this share of the true values, such as 0.9.
    """
    from glassnet.formats.atomic import replacing
    from glassnet.formats.predictions import as_frame, write_csv, write_parquet

    if out:
        check_destination(out, model, data)
    trained, table = _open(model, data, file)
    cut, notice = _threshold(threshold, trained)
    frame = as_frame(trained, trained.outputs(table, notify), cut, interval)
    if notice:
        notify(notice)
    with replacing(out) if out else nullcontext(sys.stdout.buffer) as destination:
        if out and out.suffix.lower() == ".parquet":
            write_parquet(frame, destination)
        else:
            write_csv(frame, destination, notify)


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
        A CSV or Parquet file with the model's columns and its target. Rows that it was trained on will flatter it.
    json
        Print the results as JSON.
    target
        The column with the answers. Default: the one that the model was trained on.
    """
    from glassnet.tables.dataset import Dataset
    from glassnet.tables.targets import answers_for

    trained, table = _open(model, data, file, target)
    if target and len(trained.targets) > 1:
        raise GlassnetError(f"{model} predicts several targets, which are found by their own names; leave out --target")
    answers = []
    for learned in trained.targets:
        [column] = table.find([name := target or learned.name])
        if column is None:
            cure = ", or name it with --target" * (len(trained.targets) == 1)
            raise GlassnetError(f"{data} has no column {name!r} with the answers; add it{cure}")
        answers.append(answers_for(learned, column, table, notify))
        table = table.without(column)
    outputs, rows = trained.outputs(table, notify), Dataset(table, answers).answered_rows(notify)

    from glassnet.training.tabular.scoring import guess, score

    scores = [
        score(truth.take(rows), part[rows], guess(learned, len(rows)))
        for truth, part, learned in zip(answers, trained.by_target(outputs), trained.targets, strict=True)
    ]
    if trained.class_counts and not trained.gives_probabilities:
        scores[0].metrics.update(log_loss=None, auc=None)
    if json:
        print(json_text.dumps({"rows": len(rows)} | scores_as_json(scores, answers), indent=2))
    else:
        print_scores(scores, answers, f" of {data}")


def _open(path: Path, data: Path, options: FileOptions, target: str | None = None) -> tuple["Model", "Table"]:
    from glassnet.formats import model_file
    from glassnet.tables.targets import Classes

    if not path.exists():
        raise GlassnetError(f"there is no model {str(path)!r}; check its name, or make it with `glassnet train`")
    model = model_file.read(path).model
    labels = [target or each.name for each in model.targets if isinstance(each, Classes)]
    return model, options.read(data, keep_text=labels + model.encoder.category_names)
