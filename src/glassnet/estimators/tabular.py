"""Estimators for a raw table."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import KW_ONLY, dataclass, fields
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_is_fitted, check_random_state

from glassnet.core import Array
from glassnet.errors import GlassnetError, check_count, needing_extra
from glassnet.estimators.common import HasModel, warn
from glassnet.estimators.given import Given
from glassnet.estimators.inputs import vectors_for
from glassnet.estimators.saving import loaded_params, saved_params
from glassnet.estimators.tabular_jobs import Choices, job_in_memory, job_in_parts
from glassnet.estimators.tabular_reference import REFERENCE
from glassnet.estimators.weights import sample_weights
from glassnet.formats import model_file
from glassnet.model import Model
from glassnet.tables.frames import as_table, is_partitioned
from glassnet.tables.table import Table
from glassnet.tables.targets import Classes
from glassnet.training.devices import engine_for
from glassnet.training.tabular.clock import deadline_after
from glassnet.training.tabular.recipe import Recipe


@dataclass(repr=False, eq=False)
class _Tabular(HasModel, BaseEstimator):  # type: ignore[misc]
    hidden_layer_sizes: Sequence[int] | int | None = None
    activation: str | Sequence[str] | None = None
    _: KW_ONLY
    leaky_slope: float = Recipe.leaky_slope
    dropout: float | Sequence[float] = Recipe.dropout
    init: str | None = None
    solver: str = Recipe.solver
    learning_rate: float | None = None
    schedule: str = Recipe.schedule
    schedule_decay: float | None = None
    momentum: float | None = None
    weight_decay: float | None = None
    batch_size: int | str | None = None
    epochs: int | None = None
    n_members: int | None = None
    grow_to: int | None = None
    effort: str = Recipe.effort
    time_limit: float | None = None
    column_kinds: Mapping[str, str] | None = None
    n_jobs: int | None = None
    device: str = "cpu"
    random_state: int | np.random.RandomState | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, times: Any = None) -> Self:
        """Learn from a dataframe, an array or a list of rows. Rows with a gap in any column of `y` are left out.

        `groups` and `times` each name a column of `X`, or have a value for each row. The rows that are held out, to
        choose epochs and to calibrate, are then whole groups or whole periods.

        A Dask dataframe or array is never gathered. It trains on the current client's cluster, or else streams here.
        """
        began, recipe = time.monotonic(), Recipe(**{field.name: getattr(self, field.name) for field in fields(Recipe)})
        given = self.random_state
        seed = given if isinstance(given, int | np.integer) else check_random_state(given).randint(2**31)
        check_count("random_state", seed, low=0)
        engine_for(self.device, self.n_jobs)  # a device that is not there shows before a long read
        choices = Choices(is_classifier(self), self.column_kinds, getattr(self, "class_weight", None))
        with ExitStack() as lifetime:
            if is_partitioned(X):
                opened = _partitions(X).opened(X, (y, sample_weight, groups, times), self.device, self.n_jobs)
                parts, venue = lifetime.enter_context(opened)
                job = job_in_parts(parts, venue, choices, recipe)
            else:
                job = job_in_memory(Given.of(_table(X), y, sample_weight, groups, times), choices)
            engine = engine_for(self.device, self.n_jobs, ready_for=np.float32)
            fitted = job(recipe, int(seed), deadline_after(self.time_limit, began)).run(engine)
        for notice in fitted.notices:
            warn(notice)
        return self._adopt(fitted.model, fitted.history)

    def predict(self, X: Any) -> Any:
        """A label or a value for each row. Columns are matched by name, and others are passed over."""
        return self._from_outputs(X, Model.decide, _prediction_names)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy or R², over the rows that have a `y`. Several targets must all be right, or average their R²."""
        predictions = self.predict(X)
        if is_partitioned(X):
            predictions, y, sample_weight = _partitions(X).gathered(self.model_, X, y, sample_weight)
        targets = vectors_for(self.model_.targets, y, len(predictions))
        is_gap = np.any([target.is_gap for target in targets], axis=0)
        truths = [target._replace(is_gap=is_gap).present for target in targets]
        guesses = predictions.reshape(len(is_gap), -1)[~is_gap]
        weights = sample_weights(sample_weight, len(is_gap), "sample_weight")
        weights = None if weights is None else weights[~is_gap]
        if not is_classifier(self):
            return float(r2_score(np.column_stack(truths), guesses, sample_weight=weights))
        if len(truths) == 1:  # which also refuses labels of another type
            return float(accuracy_score(truths[0], guesses[:, 0], sample_weight=weights))
        return float(
            np.average(
                np.all([truth == guess for truth, guess in zip(truths, guesses.T, strict=True)], axis=0),
                weights=weights,
            )
        )

    def _contents(self) -> model_file.ModelFile:
        check_is_fitted(self)
        kind = TabularClassifier if is_classifier(self) else TabularRegressor
        return model_file.ModelFile(self.model_, kind.__name__, saved_params(self, kind), self.history_)

    @classmethod
    def _from_file(cls, contents: model_file.ModelFile) -> Self:
        return cls(**loaded_params(contents))._adopt(contents.model, contents.history)

    def _adopt(self, model: Model, history: list[dict[str, Any]]) -> Self:
        self.model_, self.history_ = model, history
        self.columns_ = model.encoder.describe()
        self.n_features_in_ = len(self.columns_)
        if model.encoder.is_named:
            self.feature_names_in_ = np.array(model.encoder.names, object)
        elif hasattr(self, "feature_names_in_"):  # from an earlier fit
            del self.feature_names_in_
        if labels := [target.labels for target in model.targets if isinstance(target, Classes)]:
            is_tags = len(labels) > 1 and all(each.tolist() == [0, 1] for each in labels)
            self.classes_ = np.arange(len(labels)) if is_tags else labels if len(labels) > 1 else labels[0]
        return self

    def _from_outputs(self, X: Any, finish: Callable[[Model, Array], Any], names: Callable[[Model], list[Any]]) -> Any:
        """A Dask array gives one too, not yet computed. A Dask dataframe gives a series or columns of those `names`."""
        check_is_fitted(self)
        if is_partitioned(X):
            return _partitions(X).lazily(self.model_, X, finish, names(self.model_))
        return finish(self.model_, self.model_.outputs(self._as_table(X), warn))

    def _as_table(self, X: Any) -> Table:
        table = _table(X)
        if not table.is_named and len(table.columns) != self.n_features_in_:  # in scikit-learn's words
            raise GlassnetError(
                f"X has {len(table.columns)} features, but {type(self).__name__} is expecting"
                f" {self.n_features_in_} features as input"
            )
        return table

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.multi_output = True
        return tags


def _partitions(X: Any) -> ModuleType:
    with needing_extra("dask", f"a Dask {type(X).__name__}", "dask", "distributed"):
        return import_module("glassnet.estimators.partitions")


def _table(X: Any) -> Table:
    table = as_table(X)
    shape = (table.rows, len(table.columns))
    if 0 in shape:
        raise GlassnetError(
            f"X has 0 {'feature' if table.rows else 'sample'}(s) (shape={shape}) while a minimum of 1 is required."
        )
    return table


@dataclass(repr=False, eq=False, kw_only=True)
class TabularClassifier(ClassifierMixin, _Tabular):  # type: ignore[misc]
    __doc__ = "Predicts a class from a table as it is: text, gaps, dates, booleans and unscaled numbers." + REFERENCE

    class_weight: Mapping[Any, float] | str | None = None

    score = _Tabular.score  # the mixin's would come first

    def predict(self, X: Any, threshold: float | None = None) -> Any:
        """Each row's likeliest label or, of two classes, `classes_[1]` where its probability reaches `threshold`."""
        return self._from_outputs(X, partial(Model.decide, threshold=threshold), _prediction_names)

    def predict_proba(self, X: Any) -> Any:
        """Each row's probabilities, in the order of `classes_`. Several targets give a list, unless all are 0 or 1."""
        check_is_fitted(self)
        if isinstance(self.classes_, list):
            return self._from_outputs(X, Model.by_target, _label_names)
        names = _prediction_names if self.model_.targets[1:] else lambda model: _label_names(model)[0]
        return self._from_outputs(X, lambda _, outputs: outputs, names)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class TabularRegressor(RegressorMixin, _Tabular):  # type: ignore[misc]
    __doc__ = "Predicts a number from a table as it is: text, gaps, dates, booleans and unscaled numbers." + REFERENCE

    score = _Tabular.score

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Any:
        """(rows, 2), or (rows, targets, 2): bounds that should hold this share of new rows' true values."""
        return self._from_outputs(X, partial(_bounds, coverage), _bound_names)


def _prediction_names(model: Model) -> list[str]:
    return [target.name for target in model.targets]


def _label_names(model: Model) -> list[list[str]]:
    return [list(map(str, target.labels)) for target in model.targets if isinstance(target, Classes)]


def _bound_names(model: Model) -> list[str]:
    suffixes = [f"_{target.name}" for target in model.targets] if model.targets[1:] else [""]
    return [side + suffix for suffix in suffixes for side in ("lower", "upper")]


def _bounds(coverage: float, model: Model, outputs: Array) -> Array:
    bounds = model.bounds(outputs, coverage)
    return bounds[0] if len(bounds) == 1 else np.stack(bounds, axis=1)
