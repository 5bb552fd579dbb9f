"""`glassnet train`"""

import json as json_text
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from glassnet.cli.files import READING, FileOptions, check_destination
from glassnet.cli.network_options import NetworkOptions
from glassnet.cli.printing import aligned, growth_table, notify, print_scores
from glassnet.errors import GlassnetError, check_count

if TYPE_CHECKING:
    from glassnet.tables.table import Table
    from glassnet.tables.targets import Answers


def train(
    data: Path,
    /,
    *,
    target: Annotated[str, Parameter(metavar="COLUMN")],
    out: Path | None = None,
    task: Literal["classification", "regression"] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    json: bool = False,
    kind: Annotated[list[str] | None, Parameter(group=READING, metavar="COLUMN=KIND", json_list=False)] = None,
    file: FileOptions = FileOptions(),
    network: NetworkOptions = NetworkOptions(),
) -> None:
    """Score a model on rows that it has not seen, then train it on all rows and save it.

    Parameters
    ----------
    data
        A CSV or Parquet file.
    target
        The column to predict.
    out
        Where to save the model. Default: DATA's name with .glassnet, here, and never over another file.
    task
        Default: inferred from the target.
    seed
        The same seed gives the same model.
    jobs
        Threads. Default: every core.
    json
        Print the results as JSON.
    kind
        Read a column as a number, category or date, or ignore it, as in --kind zip=category. May be repeated.
    """
    from glassnet.formats import model_file
    from glassnet.tables.kinds import infer_readings
    from glassnet.training.recipe import Recipe

    params, kinds = network.as_params(), _kinds(kind or [])
    recipe = Recipe(**params)
    check_count("--seed", seed, low=0)
    out = out or _free_name(data)
    check_destination(out, data)
    if out.suffix != ".glassnet" and out.is_file() and out.stat().st_size and not model_file.is_model(out):
        raise GlassnetError(f"{out} exists and is not a model; give --out another name")
    if target in kinds:
        raise GlassnetError(f"{target!r} is the target; use --task for it, not --kind")
    table = file.read(data, keep_text=[target, *(name for name in kinds if kinds[name] == "category")])
    table, answers, task_notice = _split_off_target(table, target, task)
    readings = infer_readings(table, kinds)
    if all(reading.kind == "ignore" for reading in readings):
        reasons = "".join(f"; {reading.name!r}: {reading.reason}" for reading in readings[:3])
        raise GlassnetError(f"{data} has no column to learn from besides the target{reasons}")

    from glassnet.progress import progress_bar
    from glassnet.training.scoring import CROSS_VALIDATE_BELOW
    from glassnet.training.study import score_then_fit
    from glassnet.training.tabular import default_engine

    engine = default_engine(jobs)
    notify(task_notice)
    with progress_bar(stays=False) as progress:
        scores, fitted = score_then_fit(table, readings, answers, recipe, engine, seed, progress)
    estimator = "TabularRegressor" if answers.labels is None else "TabularClassifier"
    params |= {"column_kinds": kinds or None, "random_state": seed}
    model_file.write(model_file.ModelFile(fitted.model, estimator, params, fitted.history), out)

    columns = fitted.model.encoder.describe()
    notify("Columns:\n" + aligned(list(columns.items())))
    if any(reading.may_surprise for reading in readings):
        notify("To keep a column that was left out, pass --kind COLUMN=number or --kind COLUMN=category.")
    if growth := fitted.history[0].get("growth"):
        notify(f"Growth:\n{growth_table(growth)}")
    method = "5-fold cross-validation" if table.rows < CROSS_VALIDATE_BELOW else "a held-out fifth"
    if json:
        scoring = {"method": method, "rows": scores.rows} if scores else None
        results = asdict(scores) if scores else {"metrics": None, "baseline": None}
        results |= {"scoring": scoring, "task": answers.task, "target": answers.name, "rows": table.rows}
        results |= {"growth": growth} if growth else {}
        print(json_text.dumps(results | {"columns": columns, "model": str(out)}, indent=2))
    elif scores:
        print_scores(scores, f" that the model had not seen ({method})")
    if not scores:
        notify(f"No scores: {table.rows} rows are too few to hold any out.")
    notify(f"Saved {out}, fitted with all {table.rows:,} rows.")


def _kinds(assignments: list[str]) -> dict[str, str]:
    if malformed := [each for each in assignments if "=" not in each]:
        raise GlassnetError(f"cannot read --kind {malformed[0]!r}; write it like zip=category")
    return {name: kind for name, _, kind in (each.rpartition("=") for each in assignments)}


def _free_name(data: Path) -> Path:
    stem = Path(data.name.removesuffix(".gz")).stem
    names = (Path(f"{stem}{f'-{number}' if number > 1 else ''}.glassnet") for number in count(1))
    return next(name for name in names if not name.exists())


def _split_off_target(table: "Table", target: str, task: str | None) -> tuple["Table", "Answers", str]:
    from glassnet.tables import targets

    column, because = table.column(target), ""
    if task is None:
        task, reason = targets.infer_task(column, table)
        because = f", because {reason} (--task overrides this)"
    answers = targets.read_answers(column, table, task, notify)
    table, answers = targets.drop_unanswered(table.without(column), answers, notify)
    targets.check_learnable(answers)
    classes = "" if answers.labels is None else f" into {len(answers.labels):,} classes"
    return table, answers, f"Task: {task} of {answers.name!r}{classes}{because}."
