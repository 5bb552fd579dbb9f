"""`glassnet predict` and `glassnet evaluate`"""

import json as json_text
import sys
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from glassnet.cli.files import FileOptions, check_destination
from glassnet.cli.printing import notify, print_scores
from glassnet.errors import GlassnetError

if TYPE_CHECKING:
    from glassnet.model import Model
    from glassnet.tables.table import Table


def predict(model: Path, data: Path, /, *, out: Path | None = None, file: FileOptions = FileOptions()) -> None:
    """Write CSV with a row for each row of data: the prediction, then each class's probability.

    Parameters
    ----------
    model
        A file that `glassnet train` saved.
    data
        A CSV or Parquet file with the model's columns, in any order.
    out
        Where to write; Parquet if the name ends in .parquet. Default: standard output.
    """
    from glassnet.formats.atomic import replacing
    from glassnet.formats.predictions import write_csv, write_parquet

    if out:
        check_destination(out, model, data)
    trained, table = _open(model, data, file)
    outputs = trained.outputs(table, notify)
    with replacing(out) if out else nullcontext(sys.stdout.buffer) as destination:
        if out and out.suffix.lower() == ".parquet":
            write_parquet(trained, outputs, destination)
        else:
            write_csv(trained, outputs, destination, notify)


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
    from glassnet.tables.targets import answers_for, drop_unanswered

    trained, table = _open(model, data, file, target)
    if len(trained.targets) > 1:
        raise GlassnetError(f"{model} predicts several targets, and evaluate scores one; use its `score` in Python")
    [learned] = trained.targets
    [column] = table.find([target or learned.name])
    if column is None:
        raise GlassnetError(
            f"{data} has no column {target or learned.name!r} with the answers; add it, or name it with --target"
        )
    answers = answers_for(learned, column, table, notify)
    outputs = trained.outputs(table.without(column), notify)[answers.known]
    _, answers = drop_unanswered(table, answers, notify)

    from glassnet.training.scoring import guess, score

    scores = score(answers, outputs, guess(learned, len(outputs)))
    if answers.labels is not None and not trained.gives_probabilities:
        scores.metrics.update(log_loss=None, auc=None)
    if json:
        print(json_text.dumps({**asdict(scores), "task": answers.task, "target": answers.name}, indent=2))
    else:
        print_scores(scores, f" of {data}")


def _open(path: Path, data: Path, options: FileOptions, target: str | None = None) -> tuple["Model", "Table"]:
    from glassnet.formats import model_file
    from glassnet.tables.targets import Classes

    if not path.exists():
        raise GlassnetError(f"there is no model {str(path)!r}; check its name, or make it with `glassnet train`")
    model = model_file.read(path).model
    labels = [target or each.name for each in model.targets if isinstance(each, Classes)]
    return model, options.read(data, keep_text=labels + model.encoder.category_names)
