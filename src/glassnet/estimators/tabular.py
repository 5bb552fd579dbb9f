"""Estimators for a raw table."""

import inspect
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_is_fitted, check_random_state

from glassnet.core import Array
from glassnet.errors import DataWarning, GlassnetError, check_count
from glassnet.estimators.inputs import answered_rows, class_answers, quantity_answers
from glassnet.estimators.saving import loaded_params, saved_params
from glassnet.formats import model_file
from glassnet.model import Model
from glassnet.tables.frames import as_table
from glassnet.tables.kinds import infer_readings
from glassnet.tables.table import Table
from glassnet.tables.targets import Answers, Classes, check_learnable, drop_unanswered
from glassnet.training.recipe import Recipe

_REFERENCE = """

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int
        Neurons in each hidden layer. Empty gives a linear model.
    activation : str or sequence of str
        "silu", "relu", "leaky_relu", "tanh", "sigmoid" or "identity"; one for all hidden layers, or one for each.
    leaky_slope : float
        The gradient of "leaky_relu" below zero.
    dropout : float or sequence of float
        The share of hidden neurons switched off at each step; one for all layers, or one for each.
    init : str or None
        "uniform" (±1), "xavier_normal", "xavier_uniform" or "he". None is uniform Xavier with a last layer of zeros.
    solver : str
        "adamw", "adam", "sgd" or "nesterov".
    learning_rate : float or None
        The starting rate. None is 0.01.
    schedule : str
        "cosine" (after a short warm-up), "constant", "time" or "exponential".
    schedule_decay : float or None
        d in the "time" and "exponential" schedules. None ends near a hundredth of the starting rate.
    momentum : float or None
        For "sgd" and "nesterov". None is 0.9.
    weight_decay : float or None
        Decoupled from the gradient. None is 0.2 for "adamw", and otherwise 0.
    batch_size : int, "full" or None
        None is an eighth of the rows, from 8 to 256.
    epochs : int or None
        None is 64, or enough for 600 steps. Each member keeps its best epoch.
    n_members : int
        How many networks are averaged. Each holds out a different fifth of the rows.
    grow_to : int or None
        Start at `hidden_layer_sizes` and double the layers, up to this size, while that helps on held-out rows.
    column_kinds : mapping or None
        Overrides by column name ("x0", "x1", … for an array): "number", "category", "date" or "ignore".
    n_jobs : int or None
        Threads; -1 is every core. None is as many as BLAS may use. The model is the same for any number.
    random_state : int, RandomState or None
        Set it to get the same model each time.

    Attributes
    ----------
    columns_ : dict
        What was done with each column, in words.
    history_ : list of dict
        For each member, its "loss" and "holdout_error" by epoch, its "best_epoch", and any "growth".
    model_ : Model
        The encoder, the networks and the target.
    n_features_in_, feature_names_in_
        As in scikit-learn.
    """


def _warn(notice: str) -> None:
    package = str(Path(__file__).parents[1])
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_code.co_filename.startswith(package):  # point at the caller's own line
        level, frame = level + 1, frame.f_back
    warnings.warn(notice, DataWarning, stacklevel=level)


class _Tabular(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] | int = Recipe.hidden_layer_sizes,
        activation: str | Sequence[str] = Recipe.activation,
        *,
        leaky_slope: float = Recipe.leaky_slope,
        dropout: float | Sequence[float] = Recipe.dropout,
        init: str | None = None,
        solver: str = Recipe.solver,
        learning_rate: float | None = None,
        schedule: str = Recipe.schedule,
        schedule_decay: float | None = None,
        momentum: float | None = None,
        weight_decay: float | None = None,
        batch_size: int | str | None = None,
        epochs: int | None = None,
        n_members: int = Recipe.n_members,
        grow_to: int | None = None,
        column_kinds: Mapping[str, str] | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.leaky_slope = leaky_slope
        self.dropout = dropout
        self.init = init
        self.solver = solver
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.schedule_decay = schedule_decay
        self.momentum = momentum
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.epochs = epochs
        self.n_members = n_members
        self.grow_to = grow_to
        self.column_kinds = column_kinds
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _answers(self, y: Any, table: Table) -> Answers:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from a dataframe, an array or a list of rows. Rows whose `y` is missing are left out."""
        from glassnet.training import tabular  # loads Numba, which prediction does without

        recipe = Recipe(**{field.name: getattr(self, field.name) for field in fields(Recipe)})
        table = _table(X)
        answers = self._answers(y, table)
        table, answers = drop_unanswered(table, answers, _warn)
        check_learnable(answers)
        readings = infer_readings(table, self.column_kinds)
        for reading in readings:
            if reading.may_surprise:
                _warn(f"Left out column {reading.name!r}: {reading.reason}. Set column_kinds to keep it.")
        given = self.random_state
        seed = given if isinstance(given, int | np.integer) else check_random_state(given).randint(2**31)
        check_count("random_state", seed, low=0)
        fitted = tabular.fit(table, readings, answers, recipe, tabular.default_engine(self.n_jobs), int(seed))
        return self._adopt(fitted.model, fitted.history)

    def predict(self, X: Any) -> Array:
        """A label or a value for each row. Columns are matched by name, and others are passed over."""
        outputs = self._outputs(X)
        return self.model_.decide(outputs)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy or R², over the rows that have a `y`."""
        predictions = self.predict(X)
        _, truth, rows = answered_rows(y, len(predictions))
        metric = accuracy_score if is_classifier(self) else r2_score
        weights = None if sample_weight is None else np.asarray(sample_weight)[rows]
        return float(metric(truth, predictions[rows], sample_weight=weights))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, which `glassnet.load` and `glassnet predict` read."""
        check_is_fitted(self)
        kind = TabularClassifier if is_classifier(self) else TabularRegressor
        params = saved_params(self, kind)
        model_file.write(model_file.ModelFile(self.model_, kind.__name__, params, self.history_), Path(path))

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
        if isinstance(target := model.targets[0], Classes):
            self.classes_ = target.labels
        return self

    def _outputs(self, X: Any) -> Array:
        check_is_fitted(self)
        table = _table(X)
        if not table.is_named and len(table.columns) != self.n_features_in_:  # in scikit-learn's words
            raise GlassnetError(
                f"X has {len(table.columns)} features, but {type(self).__name__} is expecting"
                f" {self.n_features_in_} features as input"
            )
        return self.model_.outputs(table, _warn)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _table(X: Any) -> Table:
    table = as_table(X)
    shape = (table.rows, len(table.columns))
    if 0 in shape:
        raise GlassnetError(
            f"X has 0 {'feature' if table.rows else 'sample'}(s) (shape={shape}) while a minimum of 1 is required."
        )
    return table


class TabularClassifier(ClassifierMixin, _Tabular):  # type: ignore[misc]
    __doc__ = "Predicts a class from a table as it is: text, gaps, dates, booleans and unscaled numbers." + _REFERENCE

    def _answers(self, y: Any, table: Table) -> Answers:
        return class_answers(y, table)

    score = _Tabular.score  # the mixin's would come first

    def predict_proba(self, X: Any) -> Array:
        """Each row's probabilities, in the order of `classes_`."""
        return self._outputs(X)


class TabularRegressor(RegressorMixin, _Tabular):  # type: ignore[misc]
    __doc__ = "Predicts a number from a table as it is: text, gaps, dates, booleans and unscaled numbers." + _REFERENCE

    def _answers(self, y: Any, table: Table) -> Answers:
        return quantity_answers(y, table)

    score = _Tabular.score
