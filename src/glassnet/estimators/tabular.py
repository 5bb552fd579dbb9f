"""Estimators for a raw table."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_is_fitted, check_random_state

from glassnet.core import Array
from glassnet.errors import GlassnetError, check_count
from glassnet.estimators.common import HasModel, warn
from glassnet.estimators.inputs import Vector, class_answers, column_for, quantity_answers, vectors, vectors_for
from glassnet.estimators.saving import loaded_params, saved_params
from glassnet.estimators.tabular_reference import REFERENCE
from glassnet.estimators.weights import class_weights, sample_weights
from glassnet.formats import model_file
from glassnet.model import Model
from glassnet.tables.dataset import Dataset
from glassnet.tables.frames import as_table
from glassnet.tables.giveaways import giveaway_notices
from glassnet.tables.kinds import infer_readings
from glassnet.tables.table import Table
from glassnet.tables.targets import Classes
from glassnet.tables.ties import read_groups, read_times
from glassnet.training.devices import engine_for
from glassnet.training.tabular import fitting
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

    def _dataset(self, table: Table, targets: list[Vector], weights: Array | None) -> Dataset:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, times: Any = None) -> Self:
        """Learn from a dataframe, an array or a list of rows. Rows with a gap in any column of `y` are left out.

        `groups` and `times` each name a column of `X`, or have a value for each row. The rows that are held out, to
        choose epochs and to calibrate, are then whole groups or whole periods.
        """
        began = time.monotonic()
        recipe = Recipe(**{field.name: getattr(self, field.name) for field in fields(Recipe)})
        table = _table(X)
        targets, weights = vectors(y, table.rows), sample_weights(sample_weight, table.rows, "sample_weight")
        group, moment = column_for("groups", groups, table), column_for("times", times, table)
        data = replace(
            self._dataset(table, targets, weights),
            groups=read_groups(group) if group else None,
            times=read_times(moment, table) if moment else None,
        ).learnable(warn)
        group_name = group.name if group and group in table.columns else None
        readings = infer_readings(data.table, self.column_kinds, group=group_name)
        for reading in readings:
            if reading.may_surprise:
                warn(f"Left out column {reading.name!r}: {reading.reason}. Set column_kinds to keep it.")
        for notice in giveaway_notices(data, readings):
            warn(notice)
        given = self.random_state
        seed = given if isinstance(given, int | np.integer) else check_random_state(given).randint(2**31)
        check_count("random_state", seed, low=0)
        engine = engine_for(self.device, self.n_jobs, ready_for=np.float32)
        fitted = fitting.Fit(data, readings, recipe, int(seed), deadline_after(self.time_limit, began)).run(engine)
        for notice in fitted.notices:
            warn(notice)
        return self._adopt(fitted.model, fitted.history)

    def predict(self, X: Any) -> Array:
        """A label or a value for each row. Columns are matched by name, and others are passed over."""
        outputs = self._outputs(X)
        return self.model_.decide(outputs)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy or R², over the rows that have a `y`. Several targets must all be right, or average their R²."""
        predictions = self.predict(X)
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

    def _outputs(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.model_.outputs(self._as_table(X), warn)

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

    def _dataset(self, table: Table, targets: list[Vector], weights: Array | None) -> Dataset:
        [first, *others] = answers = [class_answers(target, len(targets) == 1) for target in targets]
        if self.class_weight is None or first.labels is None or first.is_gap.all():
            return Dataset(table, answers, weights)
        if others:
            raise GlassnetError("class_weight needs one target; for several, use sample_weight")
        weights = ~first.is_gap * (1.0 if weights is None else weights)
        totals = np.bincount(first.values.clip(0), weights, first.classes)
        return Dataset(table, answers, weights * class_weights(self.class_weight, first.labels, totals)[first.values])

    score = _Tabular.score  # the mixin's would come first

    def predict(self, X: Any, threshold: float | None = None) -> Array:
        """Each row's likeliest label or, of two classes, `classes_[1]` where its probability reaches `threshold`."""
        outputs = self._outputs(X)
        return self.model_.decide(outputs, threshold)

    def predict_proba(self, X: Any) -> Array | list[Array]:
        """Each row's probabilities, in the order of `classes_`. Several targets give a list, unless all are 0 or 1."""
        outputs = self._outputs(X)
        return self.model_.by_target(outputs) if isinstance(self.classes_, list) else outputs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class TabularRegressor(RegressorMixin, _Tabular):  # type: ignore[misc]
    __doc__ = "Predicts a number from a table as it is: text, gaps, dates, booleans and unscaled numbers." + REFERENCE

    def _dataset(self, table: Table, targets: list[Vector], weights: Array | None) -> Dataset:
        return Dataset(table, [quantity_answers(target, table) for target in targets], weights)

    score = _Tabular.score

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Array:
        """(rows, 2), or (rows, targets, 2): bounds that should hold this share of new rows' true values."""
        outputs = self._outputs(X)
        bounds = self.model_.bounds(outputs, coverage)
        return bounds[0] if len(bounds) == 1 else np.stack(bounds, axis=1)
