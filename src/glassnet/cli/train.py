"""`glassnet train`"""

import json as json_text
import time
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from glassnet.cli.files import READING, FileOptions, check_destination
from glassnet.cli.network_options import NetworkOptions
from glassnet.cli.printing import aligned, growth_table, notify, print_scores, scores_as_json
from glassnet.errors import GlassnetError, check_count, listed

if TYPE_CHECKING:
    from glassnet.tables.dataset import Dataset
    from glassnet.tables.table import Table


def train(
    data: Path,
    /,
    *,
    target: Annotated[list[str], Parameter(metavar="COLUMN", json_list=False)],
    out: Path | None = None,
    task: Literal["classification", "regression"] | None = None,
    effort: Literal["fast", "default", "best"] = "default",
    time_limit: Annotated[float | None, Parameter(metavar="SECONDS")] = None,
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
        The column to predict. May be repeated.
    out
        Where to save the model. Default: DATA's name with .glassnet, here, and never over another file.
    task
        Default: inferred from the target.
    effort
        How much time to spend on accuracy.
    time_limit
        Finish within this time, with the best model that it allows.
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
    from glassnet.training.tabular.recipe import Recipe

    began, kinds = time.monotonic(), _kinds(kind or [])
    params: dict[str, Any] = network.as_params() | {"effort": effort, "time_limit": time_limit}
    recipe = Recipe(**params)
    check_count("--seed", seed, low=0)
    out = out or _free_name(data)
    check_destination(out, data)
    if out.suffix != ".glassnet" and out.is_file() and out.stat().st_size and not model_file.is_model(out):
        raise GlassnetError(f"{out} exists and is not a model; give --out another name")
    if clashes := [name for name in target if name in kinds]:
        raise GlassnetError(f"{clashes[0]!r} is the target; use --task for it, not --kind")
    table = file.read(data, keep_text=[*target, *(name for name in kinds if kinds[name] == "category")])
    dataset, task_notice = _split_off_targets(table, target, task)
    table, answers = dataset.table, dataset.answers
    readings = infer_readings(table, kinds)
    if all(reading.kind == "ignore" for reading in readings):
        reasons = "".join(f"; {reading.name!r}: {reading.reason}" for reading in readings[:3])
        raise GlassnetError(f"{data} has no column to learn from besides the target{reasons}")

    from glassnet.progress import progress_bar
    from glassnet.training.tabular.clock import deadline_after
    from glassnet.training.tabular.fitting import default_engine
    from glassnet.training.tabular.scoring import CROSS_VALIDATE_BELOW
    from glassnet.training.tabular.study import score_then_fit

    notify(task_notice)
    engine = default_engine(jobs)
    deadline = deadline_after(time_limit, began)
    with progress_bar(stays=False) as progress:
        scores, fitted = score_then_fit(dataset, readings, recipe, engine, seed, deadline, progress)
    estimator = "TabularRegressor" if dataset.task == "regression" else "TabularClassifier"
    params |= {"column_kinds": kinds or None, "random_state": seed}
    model_file.write(model_file.ModelFile(fitted.model, estimator, params, fitted.history), out)

    columns = fitted.model.encoder.describe()
    notify("Columns:\n" + aligned(list(columns.items())))
    if any(reading.may_surprise for reading in readings):
        notify("To keep a column that was left out, pass --kind COLUMN=number or --kind COLUMN=category.")
    if fitted.notice:
        notify(fitted.notice)
    if growth := fitted.history[0].get("growth"):
        notify(f"Growth:\n{growth_table(growth)}")
    method = "5-fold cross-validation" if table.rows < CROSS_VALIDATE_BELOW else "a held-out fifth"
    if json:
        scoring = {"method": method, "rows": scores[0].rows} if scores else None
        results = scores_as_json(scores, answers) | {"scoring": scoring, "rows": table.rows}
        results |= {"growth": growth} if growth else {}
        print(json_text.dumps(results | {"columns": columns, "model": str(out)}, indent=2))
    elif scores:
        print_scores(scores, answers, f" that the model had not seen ({method})")
    if not scores:
        notify(f"No scores: {table.rows} rows are too few to hold any out.")
    notify(f"Saved {out}." if fitted.notice else f"Saved {out}, fitted with all {table.rows:,} rows.")


def _kinds(assignments: list[str]) -> dict[str, str]:
    if malformed := [each for each in assignments if "=" not in each]:
        raise GlassnetError(f"cannot read --kind {malformed[0]!r}; write it like zip=category")
    return {name: kind for name, _, kind in (each.rpartition("=") for each in assignments)}


def _free_name(data: Path) -> Path:
    stem = Path(data.name.removesuffix(".gz")).stem
    names = (Path(f"{stem}{f'-{number}' if number > 1 else ''}.glassnet") for number in count(1))
    return next(name for name in names if not name.exists())


def _split_off_targets(table: "Table", names: list[str], task: str | None) -> tuple["Dataset", str]:
    from glassnet.tables import targets
    from glassnet.tables.dataset import Dataset

    columns, because = list(dict.fromkeys(map(table.column, names))), ""
    if task is None:
        tasks = dict(targets.infer_task(column, table) for column in columns)
        if len(tasks) > 1:
            raise GlassnetError(
                f"of {listed(names)}, some look like classes and some like numbers; set --task, or train apart"
            )
        [(task, reason)] = tasks.items()
        because = f", because {reason}" * (len(columns) == 1) + " (--task overrides this)"
    answers = [targets.read_answers(column, table, task, notify) for column in columns]
    for column in columns:
        table = table.without(column)
    classes = f" into {answers[0].classes:,} classes" if answers[0].classes and len(answers) == 1 else ""
    notice = f"Task: {task} of {listed(each.name for each in answers)}{classes}{because}."
    return Dataset(table, answers).learnable(notify), notice
