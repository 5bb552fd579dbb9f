"""`glassnet train`"""

import json as json_text
import logging
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from glassnet.cli.flags import By, Column, Kinds, ReadFlags, Task, as_options, flags_for, parse_kinds, parse_miss_cost
from glassnet.errors import GlassnetError, Interrupted, OutputError
from glassnet.training.tabular.config import TabularConfig

if TYPE_CHECKING:
    from glassnet.pipeline.result import Result

SCORING = Parameter(group=Group.create_ordered("Validation"))
_GENERAL = "missing_values", "outliers", "effort", "time_limit", "n_jobs", "device", "precision"
_NOT_FLAGS = "column_kinds", "progress", "random_state"
_NETWORK = [each.name for each in fields(TabularConfig) if each.name not in _GENERAL + _NOT_FLAGS]
GeneralFlags: Any = flags_for(TabularConfig, _GENERAL)
NetworkFlags: Any = flags_for(TabularConfig, _NETWORK, Group.create_ordered("Hyperparameters"))


def train(
    data: Path,
    /,
    *,
    target: Annotated[list[str], Parameter(metavar="COLUMN", json_list=False)],
    out: Path | None = None,
    task: Task = None,
    loss: Annotated[str | None, Parameter(metavar="NAME")] = None,
    quantile: float | None = None,
    weight: Column = None,
    class_weight: Literal["balanced"] | None = None,
    miss_cost: Annotated[str | None, Parameter(metavar="LABEL=COST")] = None,
    seed: int = 0,
    general: GeneralFlags = None,
    scheduler: Annotated[str | None, Parameter(metavar="ADDRESS")] = None,
    json: bool = False,
    report: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    no_report: bool = False,
    resume: bool = False,
    group: Annotated[Column, SCORING] = None,
    no_group: Annotated[bool, SCORING] = False,
    time: Annotated[Column, SCORING] = None,
    no_time: Annotated[bool, SCORING] = False,
    by: Annotated[By, SCORING] = None,
    test: Annotated[Path | None, SCORING, Parameter(metavar="FILE")] = None,
    predictions: Annotated[Path | None, SCORING, Parameter(metavar="FILE")] = None,
    kind: Kinds = None,
    reading: ReadFlags = None,
    network: NetworkFlags = None,
) -> None:
    """Run `glassnet.train`, and print its scores.

    Parameters
    ----------
    data
        A CSV, JSON, Parquet or Excel file, a folder of Parquet files, or - for standard input.
    target
        The column to predict: its name, its position from 1, or "last". May be repeated.
    out
        Where to save the model. Default: DATA's name with .glassnet, here, and never over another file.
    loss
        For regression, which it implies: squared_error (the default) predicts the mean, absolute_error the median,
        quantile any quantile, and poisson the mean of counts.
    quantile
        For the quantile loss: the share of targets to fall below the predictions, such as 0.9.
    weight
        A column of sample weights, for training and for the scores. It is no input.
    class_weight
        For imbalanced classes: give every class the same total weight in training.
    miss_cost
        With two classes, missing LABEL costs this many false alarms. It sets the threshold that the model keeps.
    seed
        The same seed gives the same model.
    scheduler
        With the dask extra, train on this Dask cluster, as in tcp://HOST:8786.
    json
        Print the results as JSON.
    report
        Where to write the HTML report. Default: beside the model, with .html.
    no_report
        Write none.
    resume
        Go on from the checkpoint that this same command left when it was stopped.
    group
        Keep rows that share this column's value, such as a customer's, on one side of every split. Default:
        found from the data.
    no_group
        Look for no related rows.
    time
        Test on the latest rows by this column, after training on the earlier ones. Default: where rows are dated,
        do that too.
    no_time
        Do not test on later rows.
    test
        Score on this file, in place of cross-validation or a test split.
    predictions
        Write the out-of-fold predictions, with their row numbers from 0, as CSV, TSV, JSON Lines or Parquet.
    """
    from glassnet.pipeline import train as pipeline

    for name, value, is_refused in (("report", report, no_report), ("group", group, no_group), ("time", time, no_time)):
        if value and is_refused:
            raise GlassnetError(f"--{name} and --no-{name} contradict each other; give one")
    if scheduler is not None:  # Dask logs with tracebacks what then reaches the user as an error
        for name in ("distributed", "distributed.client", "asyncio", "tornado"):
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    try:
        result = pipeline.train(
            data,
            target,
            task=task,
            loss=loss,
            quantile=quantile,
            group=False if no_group else group,
            time=False if no_time else time,
            weight=weight,
            class_weight=class_weight,
            miss_cost=parse_miss_cost(miss_cost),
            by=by,
            test=test,
            seed=seed,
            out=out or True,
            resume=resume,
            report=report or not no_report,
            predictions=predictions,
            scheduler=scheduler,
            column_kinds=parse_kinds(kind),
            **as_options(general, reading, network),
        )
    except (Interrupted, OutputError) as error:
        if error.result:
            _print(error.result, json)
        raise
    _print(result, json)


def _print(result: "Result", as_json: bool) -> None:
    if not as_json:
        if result.metrics:
            print(result)
        return
    entries = {
        "metrics": result.metrics,
        "baseline": result.baseline,
        "task": result.task,
        "target": result.target,
        "scoring": {"method": result.method, "rows": result.n_test_rows} if result.metrics else None,
        **({"other_scores": result.other_scores} if result.other_scores else {}),
        **({"subgroups": result.subgroups} if result.subgroups else {}),
        **({} if result.drift is None else {"drift": result.drift}),
        "rows": result.n_rows,
        **({"growth": result.growth} if result.growth else {}),
        "columns": result.columns,
        "model": str(result.model_path),
        "report": result.report_path and str(result.report_path),
    }
    print(json_text.dumps(entries, indent=2))
