"""`glassnet train`"""

import json as json_text
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

from glassnet.cli.files import READING, STANDARD, FileOptions, name_of
from glassnet.cli.network_options import NetworkOptions
from glassnet.cli.printing import aligned, growth_table, notify, overheard, print_scores, scores_as_json
from glassnet.cli.reporting import check_report, report_beside, write_report
from glassnet.errors import GlassnetError, Interrupted, check_count

if TYPE_CHECKING:
    from glassnet.training.tabular.fitting import Fitted
    from glassnet.training.tabular.scoring import Scores
    from glassnet.training.tabular.study import Study

_REPORT_SECONDS, _REPORT_SHARE = 2, 0.25  # of a time limit, the lesser is left for it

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
    device: Annotated[str, Parameter(metavar="NAME")] = "cpu",
    scheduler: Annotated[str | None, Parameter(metavar="ADDRESS")] = None,
    json: bool = False,
    report: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    no_report: bool = False,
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
        A CSV, Parquet or Excel file, a folder of Parquet files, or - for standard input.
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
    device
        Where to train: cpu, or with the gpu extra, cuda or cuda:N.
    scheduler
        With the dask extra, train on this Dask cluster, as in tcp://HOST:8786.
    json
        Print the results as JSON.
    report
        Where to write the report. Default: beside the model, with .html.
    no_report
        Write none.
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
    import numpy as np

    from glassnet.cli.material import load, venue_for
    from glassnet.cli.roles import Roles
    from glassnet.cli.testing import plan_testing
    from glassnet.cli.unfinished import check_out, default_out, safeguarded
    from glassnet.formats import model_file
    from glassnet.insight.examination import Examination
    from glassnet.progress import progress_bar
    from glassnet.tables.giveaways import giveaway_notices
    from glassnet.tables.kinds import infer_readings
    from glassnet.training.devices import engine_for
    from glassnet.training.tabular.clock import deadline_after
    from glassnet.training.tabular.recipe import Recipe
    from glassnet.training.tabular.scoring import score_trials

    began, roles = monotonic(), Roles.parse(target, kind or [], group, time)
    recipe = Recipe(**network.as_params(), effort=effort, time_limit=time_limit)
    check_count("--seed", seed, low=0)
    if data == test == STANDARD:
        raise GlassnetError("only one table can come from standard input; give --test a file")
    check_out(out, inputs := [data, test] if test else [data])
    if report and no_report:
        raise GlassnetError("--report and --no-report contradict each other; give one")
    if report:
        check_report(report, *inputs, *([out] if out else []))
    if scheduler is not None and device != "cpu":
        raise GlassnetError("a cluster trains on its workers' processors; give --scheduler or --device, but not both")
    engine_for(device, jobs)  # a device that is not there shows before a long read
    with ExitStack() as lifetime:
        material = load(data, file, roles, task, venue_for(scheduler, jobs, lifetime), lifetime)
        dataset, roles = material.data, material.roles
        readings = infer_readings(dataset.table, roles.kinds, group=roles.group)
        if all(reading.kind == "ignore" for reading in readings):
            reasons = "".join(f"; {reading.name!r}: {reading.reason}" for reading in readings[:3])
            raise GlassnetError(f"{name_of(data)} has no column to learn from besides the target{reasons}")
        with overheard(caveats := list[str]()):
            test_file = file.source(test, lifetime, roles.names) if test else None
            testing = plan_testing(dataset, readings, roles, test_file, seed)
            dataset, hints = testing.data, list(testing.hints)
            for notice in giveaway_notices(dataset, readings):
                notify(notice)
        notify(material.task_notice)
        study = material.study(dataset, readings, testing.splits, recipe, seed)
        del material
        out, method = out or default_out(data, study.fingerprint), study.method(testing.method)
        estimator = "TabularRegressor" if dataset.task == "regression" else "TabularClassifier"
        kinds = ({roles.group: "ignore"} if roles.group else {}) | roles.kinds
        params = asdict(recipe) | {"column_kinds": kinds or None, "random_state": seed}

        def contents(fitted: "Fitted") -> model_file.ModelFile:
            return model_file.ModelFile(fitted.model, estimator, params, fitted.history)

        report = None if no_report else report or report_beside(out)
        seconds = time_limit and time_limit - (min(_REPORT_SECONDS, _REPORT_SHARE * time_limit) if report else 0)
        with safeguarded(study, out, resume, contents):
            engine = engine_for(device, jobs, ready_for=np.float32)
            with progress_bar(stays=False) as progress:
                fitted, trials = study.run(engine, deadline_after(seconds, began), progress)
            try:
                trials = [testing.test(fitted.model)] if testing.test else trials
            except GlassnetError as error:  # late in a large test file, which is no reason to lose the model
                trials = error
            model_file.write(contents(fitted), out)
    if any(reading.may_surprise for reading in readings):
        hints.insert(0, "To keep a column that was left out, pass --kind COLUMN=number or --kind COLUMN=category.")
    if isinstance(trials, GlassnetError):
        hints, trials = [*hints, f"No scores: {trials}."], []
    try:
        _notify_outcome(fitted, study, hints, out)
        if report:
            source = f"that the model had not seen ({method})"
            write_report(
                report,
                Examination(contents(fitted), dataset, trials),
                source,
                [*caveats, *testing.hints, *fitted.notices],
            )
    except KeyboardInterrupt:
        raise Interrupted(f"interrupted; {out} is finished, but has no new report") from None
    finally:
        scores = score_trials(trials) if trials else []
        _print_results(fitted, scores, method, study, {"model": out, "report": report} if json else None)


def _notify_outcome(fitted: "Fitted", study: "Study", hints: list[str], out: Path) -> None:
    columns = fitted.model.encoder.describe()
    notify("Columns:\n" + aligned(list(columns.items())))
    for notice in [*hints, *fitted.notices]:
        notify(notice)
    if growth := fitted.history[0].get("growth"):
        notify(f"Growth:\n{growth_table(growth)}")
    rows = f"{study.fitted_rows:,} of the {study.rows:,}" if study.fitted_rows < study.rows else f"all {study.rows:,}"
    notify(f"Saved {out}." if fitted.notices else f"Saved {out}, fitted with {rows} rows.")


def _print_results(
    fitted: "Fitted",
    scores: list["Scores"],
    method: str,
    study: "Study",
    files_for_json: dict[str, Path | None] | None,
) -> None:
    if files_for_json:
        scoring = {"method": method, "rows": scores[0].rows} if scores else None
        results = scores_as_json(scores, study.data.answers) | {"scoring": scoring, "rows": study.rows}
        results |= {"growth": growth} if (growth := fitted.history[0].get("growth")) else {}
        results |= {"columns": fitted.model.encoder.describe()}
        print(json_text.dumps(results | {name: path and str(path) for name, path in files_for_json.items()}, indent=2))
    elif scores:
        print_scores(scores, study.data.answers, f" that the model had not seen ({method})")
