"""`glassnet.train`: from a table to a saved model with honest scores."""

import inspect
import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import fields, replace
from pathlib import Path
from time import monotonic
from typing import Any, Literal

import numpy as np

from glassnet.data.decisions import threshold_for_cost
from glassnet.data.from_frame import is_dask_collection
from glassnet.data.regression_loss import RegressionLoss
from glassnet.data.roles import ColumnRoles
from glassnet.data.sampling import FEWEST_STREAMED, Mapper, Sample, map_here
from glassnet.data.targets import TASKS
from glassnet.display import aligned, progress_bar
from glassnet.errors import GlassnetError, Interrupted, Notify, OutputError, prefixing_errors
from glassnet.evaluation.drift import find_drift
from glassnet.evaluation.grouping import group_rows
from glassnet.evaluation.metrics import Scores
from glassnet.io.partitions import Partitions
from glassnet.io.raw_table import RawTable
from glassnet.io.read_options import ReadOptions
from glassnet.options import BOOLEAN, NONE, PATH, TEXT, among, as_typed, check_option
from glassnet.pipeline import checkpoints, outputs, reading, validation
from glassnet.pipeline.fits import Fits
from glassnet.pipeline.reading import Data
from glassnet.pipeline.result import Result, describe_call, warn_and_keep, write_predictions, write_report
from glassnet.pipeline.score_tables import for_model_file
from glassnet.pipeline.subgroups import SubgroupReader, column_names
from glassnet.preprocessing.inference import not_inputs
from glassnet.serialization.destinations import STANDARD, as_path, first_free
from glassnet.training.callbacks import deadline_after
from glassnet.training.common_options import CLASS_WEIGHT, MISS_COST, SEED
from glassnet.training.devices import check_device, check_precision, engine_for
from glassnet.training.streaming.backend import Backend, open_backend
from glassnet.training.tabular.config import LossOptions, TabularConfig, check_config, regression_loss
from glassnet.training.tabular.data import check_has_inputs, parse_columns, prepare
from glassnet.training.tabular.fit import check_class_weight

logger = logging.getLogger("glassnet")

_MODEL_OPTIONS = tuple(each.name for each in fields(TabularConfig) if each.name != "random_state")
_RUN_OPTIONS = "progress", "n_jobs", "device"  # which are not saved, so that the file is the same wherever it is made
_REPORT_SECONDS = 2  # of a time limit are left for the report,
_REPORT_SHARE = 0.25  # but at most this share


def train(
    data: Data,
    target: str | Sequence[str],
    *,
    task: str | None = None,
    loss: str | None = None,
    quantile: float | None = None,
    group: str | Literal[False] | None = None,
    time: str | Literal[False] | None = None,
    weight: str | None = None,
    class_weight: Mapping[Any, float] | str | None = None,
    miss_cost: Mapping[Any, float] | None = None,
    by: str | Sequence[str] | None = None,
    test: Data | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | bool | None = None,
    resume: bool = False,
    report: str | os.PathLike[str] | bool | None = None,
    predictions: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Result:
    """Train a model on a table, and score it by cross-validation or on a test split. It is the `train` command.

    The model is fitted on all rows. The scores come from separate fits, on rows that played no part in those. A large
    file is streamed. Notices are `DataWarning`s, and are also kept in the result.

    Parameters
    ----------
    data : path or dataframe
        A CSV, JSON, Excel or Parquet file, a folder of Parquet files, or a pandas, Polars or Dask dataframe.
    target : str or list of str
        The column or columns to predict. Here and below, a column may also be given by its position from 1, or "last".
    task : "classification" or "regression", optional
        Default: inferred from the target.
    loss : str, optional
        For regression, which it implies: "squared_error" (the default), "absolute_error", "quantile" or "poisson". The
        baseline and the scores follow it.
    quantile : float, optional
        For the quantile loss: the share of targets to fall below the predictions.
    group : str or False, optional
        A column, such as a customer's ID, whose rows stay on one side of every split. It is no input. Default: related
        rows are found from the data, and both new and known groups are scored. False looks for none.
    time : str or False, optional
        A column that dates the rows. The scores are then on the latest ones, after training on the earlier. Default:
        where rows are dated, both later rows and the same period are scored. False scores no later rows.
    weight : str, optional
        A column of sample weights, for training and for the scores. It is no input.
    class_weight : dict or "balanced", optional
        A factor on each class's loss, in training only.
    miss_cost : dict, optional
        Of two classes, how many false alarms a miss of one is worth, as in {"yes": 4}. The model keeps the threshold
        with the least expected cost, here 0.2, and is scored at it.
    by : str or list of str, optional
        Also give the scores and the calibration for each value, or range of values, of this column. It stays an input.
    test : path or dataframe, optional
        Score the model on this table, in place of any split.
    seed : int
        The same seed gives the same model. It is the estimators' `random_state`.
    out : path or True, optional
        Save the model here, and keep a checkpoint beside it while training. True names it after the data.
    resume : bool
        Go on from the checkpoint that this same call left when it was stopped.
    report : path or True, optional
        Write the HTML report here; True puts it beside `out`. `Result.report` gives it later, too.
    predictions : path, optional
        Write the out-of-fold predictions here, as CSV, TSV, JSON Lines or Parquet. They replace only earlier ones.
    scheduler : str, optional
        Train on the Dask cluster at this address.
    **options
        Any parameter of `TabularRegressor`, such as `effort`, `time_limit`, `column_kinds` or `n_jobs`, and any option
        of `read_table`, such as `sheet`. `progress` is "auto" by default.

    Returns
    -------
    Result

    Examples
    --------
    >>> import glassnet
    >>> result = glassnet.train("examples/penguins.csv", "species", effort="fast")
    >>> result.method, result.metrics["accuracy"] > 0.97, round(result.baseline["accuracy"], 2)
    ('5-fold cross-validation', True, 0.44)
    >>> result.model.predict(glassnet.read_table("examples/new-rows.csv")).tolist()
    ['Adelie', 'Gentoo', 'Chinstrap']
    """
    call = describe_call(train, locals())
    began = monotonic()
    config, read_options = _check_options(options, task, class_weight, seed, scheduler)
    check_option("miss_cost", miss_cost, MISS_COST | NONE, "train")
    chosen_loss = _check_loss(loss, quantile, task)
    named = {role: name for role, name in (("group", group), ("time", time)) if name is not False}
    roles = ColumnRoles.given(target, config.column_kinds, config.missing_values, weight=weight, **named)
    if not roles.targets:
        raise GlassnetError("target must name at least one column")
    by = column_names(by)
    _check_paths(data, test, out, resume, report, predictions)
    notices: list[str] = []
    caveats: list[str] = []  # those that bear on the scores, and so go into the report
    notify = warn_and_keep(notices)
    caution = warn_and_keep(notices, caveats)

    with ExitStack() as lifetime:
        # 1. Read the table, or a sample of a large one.
        backend = open_backend(config, lifetime, is_dask_collection(data), scheduler)
        check_device(config.device)
        check_precision(config.precision, config.device, notify)
        table = reading.open_data(data, replace(read_options, expected_names=roles.expected_names), lifetime, notify)
        source, mapper = _sample(table, reading.name_of(data), roles, backend, scheduler is not None, notify)

        # 2. Take the targets, weights, groups and times from the inputs.
        roles = roles.found_in(source.block)
        if chosen_loss:
            task = "regression"
        dataset, read_partition, task_summary = reading.read_dataset(source, roles, task, notify, config.outliers)
        if chosen_loss:
            dataset = replace(dataset, targets=[each.with_loss(chosen_loss, dataset.table) for each in dataset.targets])
        check_class_weight(class_weight, dataset)
        threshold = threshold_for_cost([each.summarize(None) for each in dataset.targets], miss_cost, class_weight)

        # 3. Infer each column's kind.
        parsed, encoder = parse_columns(
            dataset, roles.kinds, not_inputs(roles.group, roles.weight), config.missing_values
        )
        check_has_inputs(encoder, reading.name_of(data))

        # 4. Find the rows that belong together, and choose the rows to score on.
        parsed, grouping = group_rows(dataset.table, parsed, encoder, finds_groups=group is not False)
        choice = validation.SplitChoice()
        predict_test = None
        if test is None:
            choice = validation.choose_splits(parsed, encoder, grouping, time is not False, seed, caution)
            subgroup_reader = SubgroupReader.of(by, source, encoder.columns, roles.targets, mapper)
        else:
            test_options = replace(read_options, expected_names=roles.expected_names)
            test_rows = reading.open_new_rows(test, test_options, lifetime, notify, config.progress)
            test_name = reading.name_of(test)
            predict_test = validation.prepare_test_table(
                test_rows, test_name, dataset, parsed, encoder, roles, grouping, caution
            )
            with prefixing_errors(test_name):
                subgroup_reader = SubgroupReader.of(by, test_rows, encoder.columns, roles.targets)
        logger.info(task_summary)
        if len(parsed) > len(dataset):
            logger.info(f"The weights are counts, so the {len(dataset):,} rows are written out as {len(parsed):,}.")

        # 5. Make the rows ready for training: in memory, or shuffled into shards.
        training_data = prepare(source, parsed, encoder, grouping, read_partition, config, backend, caution)
        tests, refits = validation.plan_tests(choice, training_data, dataset, roles, grouping.related)
        del table, source, dataset  # whose text may be large

        params = _saved_params(config, roles, seed, class_weight)
        if miss_cost:
            params["miss_cost"] = miss_cost
        if chosen_loss:
            params |= {"loss": loss, "quantile": quantile and float(quantile)}
        fingerprint = checkpoints.fingerprint(params, training_data, choice.every_split) if out else ""
        model_path, report_path = _output_paths(data, out, report, fingerprint, lifetime)
        predictions_path = as_path(predictions) if predictions else None
        engine = engine_for(config.device, config.n_jobs, ready_for=np.float32, precision=config.precision)
        deadline = deadline_after(_seconds_for_fits(config.time_limit, report_path), began)
        fits = Fits(training_data, tests, refits, params, config, engine, deadline, threshold)
        with checkpoints.checkpointing(model_path, fingerprint, resume, fits.best_so_far) as checkpointer:
            with progress_bar(config.progress) as progress:
                # 6. Fit the model.
                contents = fits.fit_model(checkpointer, progress)

                # 7. Predict the test rows.
                try:
                    if predict_test:
                        tested = predict_test(contents.model, notify, config.progress, bool(predictions))
                        scores = [Scores("", test_name, [tested])]
                    else:
                        scores = fits.score(contents.model, checkpointer, progress)
                except GlassnetError as error:  # which is no reason to lose the model
                    scores = [Scores("", tests[0].method, [])]
                    fits.notices.append(f"No scores: {error}.")

            # 8. Save the model, with its scores.
            saved = [for_model_file(each, contents.model.targets, test is not None) for each in scores if each.folds]
            contents = replace(contents, history=replace(contents.history, scores=saved))
            if model_path:
                outputs.save_model(contents, model_path, report_path, predictions_path)

        # 9. Score the subgroups, and look for drift in a test table.
        subgroups = subgroup_reader.score(scores[0]) if subgroup_reader else {}
        drift = None
        if predict_test and scores[0].folds:
            drift = find_drift(contents.model, contents.history.n_rows, tested.sample)

    # 10. Write the other files.
    result = Result(
        contents,
        parsed,
        scores,
        call,
        notices,
        caveats,
        subgroups,
        drift,
        history_for_new_groups=fits.history_for_new_groups,
    )
    result.n_rows = training_data.statistics.n_rows
    result.model_path = model_path
    _log_model(result, fits)
    for notice in fits.notices:
        caution(notice)
    _write_outputs(result, report_path, predictions_path)
    return result


def _check_options(
    options: dict[str, Any], task: Any, class_weight: Any, seed: Any, scheduler: Any
) -> tuple[TabularConfig, ReadOptions]:
    """Sort the keywords into the model's and the reader's, and refuse any bad value."""
    other_names = *_MODEL_OPTIONS, *inspect.signature(train).parameters
    read_options = reading.read_options_from(options, "train", other_names)
    given = {name: options[name] for name in _MODEL_OPTIONS if name in options}
    given.setdefault("progress", "auto")
    config = TabularConfig(**given)
    check_config(config, "train")
    check_option("task", task, among(*TASKS) | NONE, "train")
    check_option("class_weight", class_weight, CLASS_WEIGHT | NONE, "train")
    check_option("seed", seed, SEED, "train")
    check_option("scheduler", scheduler, TEXT | NONE, "train")
    return config, read_options


def _check_loss(loss: Any, quantile: Any, task: str | None) -> RegressionLoss | None:
    """Return the loss, if one was asked for."""
    if loss is None and quantile is None:
        return None
    chosen = regression_loss(LossOptions(loss="squared_error" if loss is None else loss, quantile=quantile), "train")
    if task == "classification":
        raise GlassnetError(f"{as_typed('loss')} is for regression, and this is classification")
    return chosen


def _check_paths(data: Data, test: Data, out: Any, resume: bool, report: Any, predictions: Any) -> None:
    """Refuse, before any work, to write where it would fail or would replace something else."""
    if isinstance(test, tuple | float | int):
        raise GlassnetError("test must be one table that has the target too, as a path or a dataframe")
    check_option("out", out, PATH | BOOLEAN | NONE, "train")
    check_option("report", report, PATH | BOOLEAN | NONE, "train")
    check_option("predictions", predictions or None, PATH | NONE, "train")
    paths = [path for path in map(reading.path_of, (data, test)) if path]
    if paths.count(STANDARD) > 1:
        raise GlassnetError(f"only one table can come from standard input; give {as_typed('test')} a file")
    if out:
        model = first_free(outputs.default_model_path(reading.path_of(data))) if out is True else as_path(out)
        outputs.check_model_path(model, paths)
        paths.append(model)
    elif resume or report is True:
        needing = "resume=True" if resume else "report=True"
        raise GlassnetError(f"{needing} goes by where the model is saved; give out a path too")
    if report and report is not True:
        outputs.check_report_path(as_path(report), paths)
        paths.append(as_path(report))
    if predictions:
        outputs.check_out_of_fold_path(as_path(predictions), paths)


def _sample(
    table: RawTable | Partitions[RawTable],
    name: str,
    roles: ColumnRoles,
    backend: Backend,
    is_for_cluster: bool,
    notify: Notify,
) -> tuple[Sample[RawTable], Mapper]:
    """Return the whole table or the sample of one that is streamed, and what goes through its partitions."""
    mapper: Mapper = backend.map
    if isinstance(table, RawTable) and is_for_cluster:
        if table.n_rows >= FEWEST_STREAMED:
            table = table.partitioned()
            mapper = map_here
        else:
            notify(f"A table of under {FEWEST_STREAMED:,} rows is trained on here, and not on the cluster.")
    source = reading.sample_of(table, name, roles, notify, mapper)
    if source.sampling_ratio > 1:
        logger.info(f"Streaming {source.n_rows:,} rows. Column kinds come from a sample of {source.block.n_rows:,}.")
    return source, mapper


def _saved_params(config: TabularConfig, roles: ColumnRoles, seed: int, class_weight: Any) -> dict[str, Any]:
    """Return the parameters of the estimator that would fit the same model."""
    params = {name: getattr(config, name) for name in _MODEL_OPTIONS if name not in _RUN_OPTIONS}
    kinds = dict.fromkeys(not_inputs(roles.group, roles.weight), "ignore") | roles.kinds
    params |= {"column_kinds": kinds or None, "random_state": int(seed)}
    if class_weight is not None:
        params["class_weight"] = class_weight
    return params


def _output_paths(
    data: Data, out: Any, report: Any, fingerprint: str, lifetime: ExitStack
) -> tuple[Path | None, Path | None]:
    """Return where the model and the report go. No other run can take the model's name until `lifetime` closes."""
    if out is True:
        out = checkpoints.reserve_default_path(outputs.default_model_path(reading.path_of(data)), fingerprint, lifetime)
    elif out:
        out = checkpoints.reserve_given_path(as_path(out), lifetime)
    if report is True:
        report = outputs.report_beside(out)
    return out or None, as_path(report) if report else None


def _seconds_for_fits(time_limit: float | None, report: Path | None) -> float | None:
    if time_limit is None or report is None:
        return time_limit
    return time_limit - min(_REPORT_SECONDS, _REPORT_SHARE * time_limit)


def _log_model(result: Result, fits: Fits) -> None:
    logger.info("Columns:\n" + aligned(list(result.columns.items())))
    if result.growth:
        rows = [("neurons", "from epoch", "validation error", "")]
        for stage in result.growth:
            sizes = ",".join(map(str, stage["hidden_layer_sizes"]))
            rows.append(
                (sizes, str(stage["first_epoch"]), f"{stage['error']:#.4g}", "kept" if stage["is_kept"] else "")
            )
        logger.info("Growth:\n" + aligned(rows, numbers=True))
    if result.model_path and fits.is_cut_short:
        logger.info(f"Saved {result.model_path}.")
    elif result.model_path:
        n_fitted = fits.model_data.statistics.n_rows
        rows_used = f"all {n_fitted:,}" if n_fitted == result.n_rows else f"{n_fitted:,} of the {result.n_rows:,}"
        logger.info(f"Saved {result.model_path}, fitted with {rows_used} rows.")


def _write_outputs(result: Result, report: Path | None, predictions: Path | None) -> None:
    """Write the predictions and the report. Whatever stops that carries the result, which is complete."""
    failure: Interrupted | OutputError
    try:
        if predictions:
            write_predictions(result, predictions)
        if report:
            write_report(result, report)
    except KeyboardInterrupt:
        failure = Interrupted(f"interrupted; {result.model_path or 'the model'} is finished, but has no new report")
    except OSError as error:
        failure = OutputError(f"the model is finished, but cannot write {error.filename}: {error.strerror}")
    else:
        return
    failure.result = result
    raise failure
