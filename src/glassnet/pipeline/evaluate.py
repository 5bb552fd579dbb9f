"""`glassnet.evaluate`: a trained model's scores on a labelled table."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from glassnet.data.dataset import Dataset
from glassnet.data.decisions import GivenThreshold
from glassnet.data.new_rows import NewRowReader
from glassnet.data.roles import ColumnRoles, check_is_name
from glassnet.data.table import Table
from glassnet.errors import GlassnetError, Notify, prefixing_errors
from glassnet.evaluation import row_hashes
from glassnet.evaluation.drift import find_drift
from glassnet.evaluation.metrics import Scores
from glassnet.io.raw_table import RawTable
from glassnet.options import NONE, PATH, as_typed, check_option
from glassnet.pipeline import outputs, reading
from glassnet.pipeline.reading import Data
from glassnet.pipeline.result import Result, describe_call, warn_and_keep, write_report
from glassnet.pipeline.subgroups import SubgroupReader, column_names
from glassnet.serialization.destinations import as_path

if TYPE_CHECKING:
    from glassnet.estimators import Estimator


def evaluate(
    model: "Estimator | str | os.PathLike[str]",
    data: Data,
    *,
    target: str | None = None,
    threshold: GivenThreshold | None = None,
    by: str | Sequence[str] | None = None,
    group: str | None = None,
    weight: str | None = None,
    report: str | os.PathLike[str] | None = None,
    progress: bool | str = "auto",
    **options: Any,
) -> Result:
    """Score a trained model on a table that has its target. It is the `evaluate` command.

    If the model was trained on many of the rows, the result and the report say that they are no test. They also name
    the columns that have drifted from training. A large file is streamed.

    Parameters
    ----------
    model : estimator or path
        Any fitted estimator of glassnet's, or its file.
    data : path or dataframe
        As for `train`.
    target : str, optional
        The column with the actual values. Default: the one that the model was trained on.
    threshold : float or dict, optional
        Of two classes, score this threshold in place of the model's own, as in 0.3 or {"yes": 0.3}.
    by : str or list of str, optional
        Also give the scores and the calibration for each value, or range of values, of this column.
    group : str, optional
        A column, such as a customer's ID, whose rows err together. It widens the report's confidence interval.
    weight : str, optional
        A column of sample weights for the scores.
    report : path, optional
        Write the HTML report here. `Result.report` gives it later, too.
    progress : bool or "auto"
        Show a progress bar while a large table is read; with "auto", only in a terminal or a notebook.
    **options
        Any option of `read_table` for reading the file, such as `sheet`.

    Returns
    -------
    Result

    Examples
    --------
    >>> import glassnet
    >>> rows = glassnet.read_table("examples/penguins.csv").drop("year")
    >>> model = glassnet.train(rows[::2], "species", effort="fast").model
    >>> result = glassnet.evaluate(model, rows[1::2])
    >>> result.n_test_rows, result.metrics["accuracy"] > 0.95
    (172, True)
    """
    call = describe_call(evaluate, locals())
    read_options = reading.read_options_from(options, "evaluate")
    if target is not None:
        check_is_name("target", target)
    check_option("report", report or None, PATH | NONE, "evaluate")
    roles = ColumnRoles.given([], group=group, weight=weight)
    by = column_names(by)
    model_path = reading.path_of(model)
    if report:
        outputs.check_report_path(as_path(report), [path for path in (model_path, reading.path_of(data)) if path])
    notices: list[str] = []
    caveats: list[str] = []  # those that go into the report, which must quote no single row
    notify = warn_and_keep(notices)
    caution = warn_and_keep(notices, caveats)

    contents = reading.open_model(model, caution)
    trained = contents.model.with_threshold(threshold)
    if target is not None and len(trained.targets) > 1:
        raise GlassnetError(
            f"this model's several targets are found by their own names; leave out {as_typed('target')}"
        )
    reader = NewRowReader(trained.encoder.schema, trained.targets)
    name = reading.name_of(data)

    def read(raw: RawTable, notify: Notify, template: Table | None) -> Dataset:
        with prefixing_errors(name):
            found = roles.found_in(raw)
        with_role = [each for each in (found.group, found.weight) if each is not None]
        target_name = None if target is None else str(target)
        dataset = replace(reader, template=template).dataset(raw, notify, name, target_name, with_role)
        with prefixing_errors(name):
            return found.with_roles(dataset, dataset.table)

    with ExitStack() as lifetime:
        source = reading.open_new_rows(data, reading.options_for(trained, read_options), lifetime, caution, progress)
        sample = read(source.block, source.for_counts(caution), None)
        with prefixing_errors(name):
            target_names = [each.name for each in sample.targets] if target is None else [str(target)]
            subgroup_reader = SubgroupReader.of(by, source, trained.encoder.columns, target_names)
        predictions = reading.predict_test_rows(trained, source, sample, read, notify, progress)
        scores = Scores("", name, [predictions])
        subgroups = subgroup_reader.score(scores) if subgroup_reader else {}

    history = contents.history
    share = row_hashes.trained_share(trained.encoder, history.n_distinct, history.row_hashes, predictions.sample)
    has_training_rows = share >= row_hashes.MANY_TRAINED
    if share >= row_hashes.SOME_TRAINED and not has_training_rows:
        caution(row_hashes.SOME_TRAINED_NOTICE)
    drift = find_drift(trained, history.n_rows, predictions.sample)
    result = Result(contents, predictions.sample, [scores], call, notices, caveats, subgroups, drift, has_training_rows)
    result.model_path = model_path
    if model_path is None:
        result.model = model  # type: ignore[assignment]
    if report:
        write_report(result, as_path(report))
    return result
