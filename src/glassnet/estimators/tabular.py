"""Estimators for a raw table."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.validation import check_is_fitted, check_random_state

from glassnet.core import Array
from glassnet.data.decisions import GivenThreshold, threshold_by_label, threshold_for_cost
from glassnet.data.from_frame import as_table, is_dask_collection, only_row
from glassnet.data.sampling import Sample, draw_sample
from glassnet.data.table import Table
from glassnet.data.target_checks import training_rows
from glassnet.data.targets import ClassTarget
from glassnet.display import progress_bar
from glassnet.errors import GlassnetError, needing_extra, warn
from glassnet.estimators.arguments import FitArguments
from glassnet.estimators.base import GlassnetEstimator, loaded_params, saved_params
from glassnet.estimators.scoring import score_predictions
from glassnet.evaluation.grouping import group_rows
from glassnet.model import Model
from glassnet.options import document_options, option
from glassnet.preprocessing.inference import not_inputs
from glassnet.serialization.model_file import ModelFile
from glassnet.training import common_options
from glassnet.training.callbacks import deadline_after
from glassnet.training.devices import check_device, check_precision, engine_for
from glassnet.training.history import History, LearningCurve
from glassnet.training.streaming.backend import open_backend
from glassnet.training.tabular.config import LossOptions, TabularConfig, check_config, regression_loss
from glassnet.training.tabular.data import TrainingData, check_has_inputs, parse_columns, prepare
from glassnet.training.tabular.fit import TabularFit

_ATTRIBUTES = """columns_ : dict
        What was done with each column, in words.
    history_ : list of dict
        For each ensemble member: its architecture ("style"), training "loss" and validation error ("holdout_error")
        by epoch, "best_epoch", ensemble weight ("share") and any "growth". From 80,000 rows up, these count rounds of
        about 40,000 rows, not epochs; for a streamed table, shards.
    model_ : Model
        The encoder, the networks and the targets.
    n_features_in_, feature_names_in_
        As in scikit-learn."""


@dataclass(repr=False, eq=False)
class TabularEstimator(GlassnetEstimator, TabularConfig):
    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, times: Any = None) -> Self:
        """Train on a dataframe, an array or a list of rows. Rows where `y` is missing are left out.

        `groups` and `times` each name a column of `X`, or have a value for each row. The validation rows, which choose
        epochs and calibrate, are then whole groups or whole periods. With neither, related rows are found from the
        data, unless `groups` is False.

        A Dask dataframe or array is never gathered. It trains on the current client's cluster, or else streams here.

        Examples
        --------
        >>> import glassnet
        >>> rows = glassnet.read_table("examples/penguins.csv").drop_nulls("body_mass_g")
        >>> model = glassnet.TabularRegressor(effort="fast", random_state=0)
        >>> model.fit(rows.drop("body_mass_g"), rows["body_mass_g"], groups="island").columns_["island"]
        'left out: it names the groups'
        """
        began = time.monotonic()
        check_config(self)
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        check_device(self.device)
        check_precision(self.precision, self.device, warn)
        with ExitStack() as lifetime:
            data = self._training_data(X, lifetime, y=y, sample_weight=sample_weight, groups=groups, times=times)
            engine = engine_for(self.device, self.n_jobs, ready_for=np.float32, precision=self.precision)
            deadline = deadline_after(self.time_limit, began)
            class_weight = getattr(self, "class_weight", None)
            threshold = threshold_for_cost(data.statistics.targets, getattr(self, "miss_cost", None), class_weight)
            fit = TabularFit(data, self, int(seed), class_weight, deadline)
            with progress_bar(self.progress) as progress:
                model, history = fit.run(engine, progress)
        for notice in fit.notices:
            warn(notice)
        return self._adopt(model.with_threshold(threshold), history)

    def _training_data(self, X: Any, lifetime: ExitStack, **arguments: Any) -> TrainingData[Any]:
        loss = regression_loss(self) if isinstance(self, LossOptions) else None
        finds_groups = arguments["groups"] is not False
        if not finds_groups:
            arguments["groups"] = None
        backend = open_backend(self, lifetime, is_dask_collection(X))
        if is_dask_collection(X):
            partitions = _dask().partitions_of(X, _partition_arguments, **arguments)
            source = draw_sample(partitions, FitArguments.target_table, warn, backend.map)
        else:
            source = Sample.whole(FitArguments.of(_nonempty_table(X), **arguments))
        block = replace(source.block, table=source.marked(source.block.table))
        dataset = block.dataset(is_classifier(self), self.missing_values)
        dataset = training_rows(dataset, source, self.missing_values, self.outliers, warn)
        if loss:
            dataset = replace(dataset, targets=[each.with_loss(loss, dataset.table) for each in dataset.targets])
        sample, encoder = parse_columns(
            dataset, self.column_kinds, not_inputs(group=block.group_name), self.missing_values
        )
        check_has_inputs(encoder, "X")
        sample, grouping = group_rows(dataset.table, sample, encoder, finds_groups)
        read_partition = partial(FitArguments.read_partition, block.templates())
        return prepare(source, sample, encoder, grouping, read_partition, self, backend, warn)

    def predict(self, X: Any) -> Any:
        """Return a value for each row. Columns are matched by name, and others are ignored.

        Examples
        --------
        >>> import glassnet
        >>> model = glassnet.TabularRegressor(random_state=0).fit({"size": ["S", "L", "S", "L"]}, [10, 20, 10, 20])
        >>> model.predict([{"size": "L"}]).round().tolist()
        [20.0]
        """
        return self._predict_with(X, Model.decide, _target_names)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy or R², over the rows that have a `y`. Several targets must all be right, or average R².

        Examples
        --------
        >>> import glassnet
        >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
        >>> glassnet.TabularClassifier(random_state=0).fit(X, y).score(X, y)
        1.0
        """
        check_is_fitted(self)
        if is_dask_collection(X):
            predictions, y, sample_weight = _dask().gather_predictions(self.model_, X, y, sample_weight)
        else:
            predictions = self.predict(X)
        return score_predictions(self.model_.targets, y, predictions, sample_weight)

    def _to_model_file(self) -> ModelFile:
        check_is_fitted(self)
        kind = TabularClassifier if is_classifier(self) else TabularRegressor
        return ModelFile(self.model_, kind.__name__, saved_params(self, kind), self._history)

    @classmethod
    def _from_model_file(cls, contents: ModelFile) -> Self:
        return cls(**loaded_params(contents))._adopt(contents.model, contents.history)

    def _adopt(self, model: Model, history: History) -> Self:
        """Set the fitted attributes."""
        self.model_ = model
        self._history = history
        self.history_ = [_member_history(curve) for curve in history.curves]
        self.columns_ = model.encoder.describe()
        self.n_features_in_ = len(self.columns_)
        if model.encoder.is_named and not all(map(str.isdecimal, model.encoder.names)):  # as in scikit-learn
            self.feature_names_in_ = np.array(model.encoder.names, object)
        elif hasattr(self, "feature_names_in_"):  # from an earlier fit
            del self.feature_names_in_
        labels = [target.labels for target in model.targets if isinstance(target, ClassTarget)]
        if labels:
            self.threshold_ = threshold_by_label(model.targets)
        if len(labels) == 1:
            self.classes_: Any = labels[0]
        elif labels:
            is_multilabel = all(each.tolist() == [0, 1] for each in labels)
            self.classes_ = np.arange(len(labels)) if is_multilabel else labels
        return self

    @property
    def _fitted_model(self) -> Model:
        if not hasattr(self, "model_"):  # scikit-learn's check takes a fifth as long as predicting a row
            check_is_fitted(self)
        return self.model_

    def _predict_with(self, X: Any, finish: Callable[[Model, Array], Any], names: Callable[[Model], list[Any]]) -> Any:
        """Return what `finish` makes of the outputs. For Dask it is lazy, with columns of those names."""
        model = self._fitted_model
        if is_dask_collection(X):
            return _dask().predict_lazily(model, X, lambda each, outputs, _: finish(each, outputs), names(model))
        cells = only_row(X, model.encoder.schema.names, model.encoder.is_named)
        outputs = None if cells is None else model.row_outputs(cells, warn)
        if outputs is None:
            outputs = model.outputs(self._as_table(X), warn, self.n_jobs)
        return finish(model, outputs)

    def _as_table(self, X: Any) -> Table:
        table = _nonempty_table(X)
        widths = self.n_features_in_, len(self.model_.encoder.schema.without_roles)
        if not table.is_named and len(table.columns) not in widths:  # in scikit-learn's words
            raise GlassnetError(
                f"X has {len(table.columns)} features, but {type(self).__name__} is expecting"
                f" {self.n_features_in_} features as input"
            )
        return table

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.target_tags.multi_output = True
        return tags


@dataclass(repr=False, eq=False)
class TabularClassifier(ClassifierMixin, TabularEstimator):  # type: ignore[misc]
    """Predicts a class from a table as it is: categories, missing values, dates, booleans and unscaled numbers.

    It is an ensemble of multi-layer perceptrons behind an encoder, with early stopping and calibrated probabilities.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_ : ndarray
        The labels, in order; for several targets, a list with those of each.
    threshold_ : dict or None
        With `miss_cost`, the label that it is on and the least probability at which that is predicted.
    {attributes}

    Examples
    --------
    >>> import glassnet
    >>> rows = glassnet.read_table("examples/penguins.csv")
    >>> model = glassnet.TabularClassifier(random_state=0).fit(rows.drop("species"), rows["species"])
    >>> model.predict(rows[:2]).tolist()
    ['Adelie', 'Adelie']
    """

    class_weight: Mapping[Any, float] | str | None = common_options.class_weight()
    miss_cost: Mapping[Any, float] | None = option(
        None,
        common_options.MISS_COST,
        'Of two classes, how many false alarms a miss of one is worth, as in {"yes": 4}. `predict` then uses the'
        " threshold with the least expected cost, here 0.2. The probabilities do not change.",
    )

    score = TabularEstimator.score  # the mixin's would come first

    def predict(self, X: Any, threshold: GivenThreshold | None = None) -> Any:
        """Return each row's likeliest label or, with a threshold, one of two wherever its probability reaches that.

        `threshold` takes the place of `threshold_`. It is a dict such as {"yes": 0.2}, or a probability alone, which is
        of the label in `threshold_`, or else of `classes_[1]`.

        Examples
        --------
        >>> import glassnet
        >>> model = glassnet.TabularClassifier(random_state=0).fit({"sky": ["grey", "blue"]}, ["wet", "dry"])
        >>> model.predict({"sky": ["grey", "blue"]}, threshold=0.3).tolist()
        ['wet', 'dry']
        """
        return self._predict_with(
            X, lambda model, outputs: model.with_threshold(threshold).decide(outputs), _target_names
        )

    def predict_proba(self, X: Any) -> Any:
        """Return each row's probabilities, in the order of `classes_`. Several targets give a list, unless all are 0/1.

        Examples
        --------
        >>> import glassnet
        >>> model = glassnet.TabularClassifier(random_state=0).fit({"sky": ["grey", "blue"]}, ["wet", "dry"])
        >>> model.classes_.tolist(), model.predict_proba([{"sky": "grey"}]).round().tolist()
        (['dry', 'wet'], [[0.0, 1.0]])
        """
        n_targets = len(self._fitted_model.targets)
        if isinstance(self.classes_, list):
            return self._predict_with(X, Model.by_target, _label_names)
        names = _target_names if n_targets > 1 else lambda model: _label_names(model)[0]
        return self._predict_with(X, lambda model, outputs: outputs, names)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@dataclass(repr=False, eq=False)
class TabularRegressor(RegressorMixin, LossOptions, TabularEstimator):  # type: ignore[misc]
    """Predicts a number from a table as it is: categories, missing values, dates, booleans and unscaled numbers.

    It is an ensemble of multi-layer perceptrons behind an encoder, with early stopping and prediction intervals.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> import glassnet
    >>> rows = glassnet.read_table("examples/penguins.csv").drop_nulls("body_mass_g")
    >>> X, y = rows.drop("body_mass_g"), rows["body_mass_g"]
    >>> glassnet.TabularRegressor(random_state=0).fit(X, y).score(X, y) > 0.85
    True
    """

    score = TabularEstimator.score  # the mixin's would come first

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Any:
        """Return bounds that should hold this share of new rows' true values, as (rows, 2) or (rows, targets, 2).

        Examples
        --------
        >>> import glassnet
        >>> rows = glassnet.read_table("examples/penguins.csv").drop_nulls("body_mass_g")
        >>> model = glassnet.TabularRegressor(random_state=0).fit(rows.drop("body_mass_g"), rows["body_mass_g"])
        >>> [(lower, upper)] = model.predict_interval(rows[:1], coverage=0.9)
        >>> bool(lower < rows["body_mass_g"][0] < upper)
        True
        """
        model = self._fitted_model
        if is_dask_collection(X):
            return _dask().predict_lazily(model, X, partial(_bounds, coverage), _bound_names(model))
        table = self._as_table(X)
        outputs = model.outputs(table, warn, self.n_jobs)
        return model.by_group(table, lambda each: _bounds(coverage, each, outputs, table))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags


for _kind in (TabularClassifier, TabularRegressor):
    _kind.__doc__ = (_kind.__doc__ or "").format(parameters=document_options(_kind), attributes=_ATTRIBUTES)


def _dask() -> ModuleType:
    with needing_extra("dask", "a Dask collection", "dask", "distributed"):
        return import_module("glassnet.estimators.dask")


def _partition_arguments(frame: Any, **arguments: Any) -> FitArguments:
    return FitArguments.of(as_table(frame), **arguments, is_partition=True)


def _nonempty_table(X: Any) -> Table:
    table = as_table(X)
    shape = (table.n_rows, len(table.columns))
    if 0 in shape:  # in scikit-learn's words
        lacking = "feature" if table.n_rows else "sample"
        raise GlassnetError(f"X has 0 {lacking}(s) (shape={shape}) while a minimum of 1 is required.")
    return table


def _member_history(curve: LearningCurve) -> dict[str, Any]:
    entries = {
        "style": curve.architecture,
        "loss": curve.loss,
        "holdout_error": curve.validation_loss,
        "best_epoch": curve.best_epoch,
        "share": curve.ensemble_weight,
    }
    return entries | {"growth": curve.growth} if curve.growth else entries


def _target_names(model: Model) -> list[str]:
    return [target.name for target in model.targets]


def _label_names(model: Model) -> list[list[str]]:
    return [list(map(str, target.labels)) for target in model.targets if isinstance(target, ClassTarget)]


def _bound_names(model: Model) -> list[str]:
    suffixes = [f"_{target.name}" for target in model.targets] if len(model.targets) > 1 else [""]
    return [side + suffix for suffix in suffixes for side in ("lower", "upper")]


def _bounds(coverage: float, model: Model, outputs: Array, table: Table | None) -> Array:
    bounds = model.bounds(outputs, table, coverage)
    return bounds[0] if len(bounds) == 1 else np.stack(bounds, axis=1)
