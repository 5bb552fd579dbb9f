"""`glassnet evaluate`"""

import json as json_text
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from glassnet.cli.flags import By, Column, ReadFlags, Threshold, as_options, parse_threshold


def evaluate(
    model: Path,
    data: Path,
    /,
    *,
    json: bool = False,
    target: Column = None,
    threshold: Threshold = None,
    by: By = None,
    weight: Column = None,
    report: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    group: Column = None,
    reading: ReadFlags = None,
) -> None:
    """Run `glassnet.evaluate`, and print its scores.

    Parameters
    ----------
    model
        A file that `glassnet train` or `save` wrote.
    data
        A table with the model's columns and its target. Rows that it was trained on will flatter it.
    json
        Print the results as JSON.
    target
        The column with the actual values. Default: the one that the model was trained on.
    weight
        A column of sample weights for the scores.
    report
        Also write a report, as one HTML page.
    group
        For the report's confidence interval: the column, such as a customer, whose rows err together.
    """
    from glassnet.pipeline import evaluate as pipeline

    result = pipeline.evaluate(
        model,
        data,
        target=target,
        threshold=parse_threshold(threshold),
        by=by,
        group=group,
        weight=weight,
        report=report,
        **as_options(reading),
    )
    if not json:
        print(result)
        return
    entries = {
        "rows": result.n_test_rows,
        "metrics": result.metrics,
        "baseline": result.baseline,
        "task": result.task,
        "target": result.target,
        **({"subgroups": result.subgroups} if result.subgroups else {}),
        "drift": result.drift,
    }
    print(json_text.dumps(entries, indent=2))
