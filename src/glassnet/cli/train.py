"""`glassnet train`"""

import json as json_text
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from glassnet.cli.files import READING, STANDARD, FileOptions, name_of
from glassnet.cli.network_options import NetworkOptions
from glassnet.cli.printing import aligned, growth_table, notify, print_scores, scores_as_json
from glassnet.errors import GlassnetError, check_count

if TYPE_CHECKING:
    from glassnet.tables.dataset import Dataset
    from glassnet.training.tabular.fitting import Fitted
    from glassnet.training.tabular.scoring import Scores

SCORING = Group.create_ordered("Honest scores")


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
    resume: bool = False,
    group: Annotated[str | None, Parameter(group=SCORING, metavar="COLUMN")] = None,
    time: Annotated[str | None, Parameter(group=SCORING, metavar="COLUMN")] = None,
    test: Annotated[Path | None, Parameter(group=SCORING, metavar="FILE")] = None,
    kind: Annotated[list[str] | None, Parameter(group=READING, metavar="COLUMN=KIND", json_list=False)] = None,
    file: FileOptions = FileOptions(),
    network: NetworkOptions = NetworkOptions(),
) -> None:
    """Train a model on all rows and save it, with scores from rows that were held out.

    Parameters
    ----------
    data
        A CSV, Parquet or Excel file, or - for standard input.
    target
        The column to predict: its name, its position from 1, or "last". May be repeated.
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
    resume
        Go on from the checkpoint that this same command left when it was stopped.
    group
        Keep rows that share this column's value, such as a customer's, on one side of every split.
    time
        Score on the latest rows by this column, after training on the earlier ones.
    test
        Score on this file, and hold nothing out for that.
    kind
        Read a column as a number, category or date, or ignore it, as in --kind zip=category. May be repeated.
    """
    from glassnet.cli import testing
    from glassnet.cli.roles import Roles
    from glassnet.cli.unfinished import check_out, default_out, safeguarded
    from glassnet.formats import model_file
    from glassnet.progress import progress_bar
    from glassnet.tables.encoder import settled
    from glassnet.tables.giveaways import giveaway_notices
    from glassnet.tables.kinds import infer_readings
    from glassnet.training.tabular.clock import deadline_after
    from glassnet.training.tabular.fitting import default_engine
    from glassnet.training.tabular.recipe import Recipe
    from glassnet.training.tabular.scoring import score_model
    from glassnet.training.tabular.study import Study

    began, roles = monotonic(), Roles.parse(target, kind or [], group, time)
    params: dict[str, Any] = network.as_params() | {"effort": effort, "time_limit": time_limit}
    recipe = Recipe(**params)
    check_count("--seed", seed, low=0)
    if data == test == STANDARD:
        raise GlassnetError("only one table can come from standard input; give --test a file")
    check_out(out, [data, test] if test else [data])
    cells = file.read(data, roles.names)
    roles = roles.found_in(cells)
    dataset, task_notice = roles.dataset(roles.table(cells), task)
    del cells
    readings = infer_readings(dataset.table, roles.kinds, group=roles.group)
    if all(reading.kind == "ignore" for reading in readings):
        reasons = "".join(f"; {reading.name!r}: {reading.reason}" for reading in readings[:3])
        raise GlassnetError(f"{name_of(data)} has no column to learn from besides the target{reasons}")
    test_data = test and testing.read_test(file.read(test, roles.names), name_of(test), dataset, readings, roles)
    hints = [] if test else testing.split_hints(dataset.table, readings, roles)
    moments = dataset.table.column(roles.time) if roles.time else None
    dataset = replace(dataset, table=settled(dataset.table, readings))
    splits, method = ([], name_of(test)) if test else testing.plan_splits(dataset, readings, roles, moments, seed)
    study = Study(dataset, readings, splits, recipe, seed)
    out = out or default_out(data, study.fingerprint)
    estimator = "TabularRegressor" if dataset.task == "regression" else "TabularClassifier"
    kinds = ({roles.group: "ignore"} if roles.group else {}) | roles.kinds
    params |= {"column_kinds": kinds or None, "random_state": seed}

    def contents(fitted: "Fitted") -> model_file.ModelFile:
        return model_file.ModelFile(fitted.model, estimator, params, fitted.history)

    notify(task_notice)
    for notice in giveaway_notices(dataset, readings):
        notify(notice)
    with safeguarded(study, out, resume, contents):
        engine = default_engine(jobs)
        with progress_bar(stays=False) as progress:
            fitted, scores = study.run(engine, deadline_after(time_limit, began), progress)
        scores = score_model(fitted.model, test_data, notify) if test_data else scores
        model_file.write(contents(fitted), out)
    if any(reading.may_surprise for reading in readings):
        hints.insert(0, "To keep a column that was left out, pass --kind COLUMN=number or --kind COLUMN=category.")
    if isinstance(scores, GlassnetError):
        hints, scores = [*hints, f"No scores: {scores}."], []
    _report(fitted, scores, method, dataset, hints, out, json)


def _report(
    fitted: "Fitted", scores: list["Scores"], method: str, data: "Dataset", hints: list[str], out: Path, as_json: bool
) -> None:
    columns = fitted.model.encoder.describe()
    notify("Columns:\n" + aligned(list(columns.items())))
    for notice in [*hints, *fitted.notices]:
        notify(notice)
    if growth := fitted.history[0].get("growth"):
        notify(f"Growth:\n{growth_table(growth)}")
    if as_json:
        scoring = {"method": method, "rows": scores[0].rows} if scores else None
        results = scores_as_json(scores, data.answers) | {"scoring": scoring, "rows": len(data)}
        results |= {"growth": growth} if growth else {}
        print(json_text.dumps(results | {"columns": columns, "model": str(out)}, indent=2))
    elif scores:
        print_scores(scores, data.answers, f" that the model had not seen ({method})")
    notify(f"Saved {out}." if fitted.notices else f"Saved {out}, fitted with all {len(data):,} rows.")
