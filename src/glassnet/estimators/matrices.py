"""What the estimators that take a matrix of numbers share: their input, their labels and their place in a file."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import type_of_target, unique_labels
from sklearn.utils.validation import assert_all_finite, check_array, check_is_fitted, validate_data

from glassnet.core import Array
from glassnet.data.dask_order import refuse_varying_order
from glassnet.data.table import Column, Table
from glassnet.data.targets import ClassTarget, NumericTarget, TargetSummary
from glassnet.errors import GlassnetError, check_count, listed
from glassnet.estimators.base import GlassnetEstimator
from glassnet.evaluation.row_hashes import hash_matrix, spread_rows
from glassnet.model import Model
from glassnet.preprocessing.matrix import MatrixEncoder
from glassnet.scaling import Scaling

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


class MatrixEstimator(GlassnetEstimator):
    """The base of the MLPs and the perceptron."""

    _training_rows: tuple[int, list[int]] = (0, [])  # how many there were, and the hashes of a few

    def _remember_rows(self, X: Any) -> None:
        """Note the training rows, so that `report` can tell them from test rows. A stream's are not noted."""
        self._training_rows = (0, [])
        if isinstance(X, np.ndarray):
            self._training_rows = len(X), hash_matrix(X[spread_rows(len(X))]).tolist()

    def _validated(self, X: Any, defer_finite_check: bool = False) -> Any:
        """Return X as an array or a CSR matrix of floats.

        With `defer_finite_check`, the caller calls `_check_finite` on each block, when that is in the cache anyway.
        """
        if self._is_plain(X, reset=False) and (defer_finite_check or is_finite_floats(X)):
            return X
        refuse_varying_order(X)
        with np.errstate(invalid="ignore"):  # it looks for infinity by a sum, which the largest floats overflow
            return validate_data(self, X, accept_sparse="csr", dtype=_FLOATS, reset=False)

    def _check_finite(self, rows: Any) -> None:
        if type(rows) is np.ndarray and not is_finite_floats(rows):
            with np.errstate(invalid="ignore"):
                assert_all_finite(rows, estimator_name=type(self).__name__, input_name="X")

    def _validated_pair(self, X: Any, y: Any, reset: bool, multi_output: bool = False) -> tuple[Any, Any]:
        is_vector = type(y) is np.ndarray and y.ndim == 1 and (y.dtype.kind in "iubU" or is_finite_floats(y))
        if is_vector and self._is_plain(X, reset) and len(X) == len(y) and is_finite_floats(X):
            return X, y
        refuse_varying_order(X)
        with np.errstate(invalid="ignore"):
            X, y = validate_data(self, X, y, accept_sparse="csr", dtype=_FLOATS, reset=reset, multi_output=multi_output)
        return X, y

    def _is_plain(self, X: Any, reset: bool) -> bool:
        """Return whether scikit-learn's checks would pass X, if finite, as it is. They are slower than a prediction.

        With `reset`, it notes the number of features, as they do.
        """
        is_float_matrix = type(X) is np.ndarray and X.ndim == 2 and X.dtype in _FLOATS and X.size > 0
        if not is_float_matrix or hasattr(self, "feature_names_in_"):
            return False
        if reset:
            self.n_features_in_ = X.shape[1]
        return bool(X.shape[1] == getattr(self, "n_features_in_", None))

    def _as_table(self, X: Any) -> Table:
        matrix = _dense(self._validated(X))
        encoder = self._encoder(matrix.shape[1])
        columns = [Column(name, values) for name, values in zip(encoder.names, matrix.T, strict=True)]
        return Table(columns, len(matrix), encoder.is_named)

    def _encoder(self, width: int, scaling: Scaling | None = None) -> MatrixEncoder:
        names = getattr(self, "feature_names_in_", None)
        return MatrixEncoder(width, None if names is None else list(names), scaling)

    def _adopt_columns(self, model: Model) -> None:
        self.n_features_in_ = model.encoder.dense_width
        if model.encoder.is_named:
            self.feature_names_in_ = np.array(model.encoder.names, object)

    def _rows_to_explain(self, X: Any, y: Any) -> tuple[Array, Any, str]:
        """Return X as an array, any `y`, and a note of the predictions. One row may be given alone."""
        check_is_fitted(self)
        if np.ndim(X) == 1:  # a list, or a row of a dataframe
            X = X.to_frame().T if hasattr(X, "to_frame") else [X]
            y = None if y is None else np.reshape(y, (1, -1))
        predictions = _dense(self.predict(X)).tolist()
        shown = listed((f"{each:.6g}" if isinstance(each, float) else each for each in predictions), most=4)
        inputs = _dense(self._validated(X))
        if y is not None:
            y = check_array(y if sparse.issparse(y) else np.atleast_1d(y), "csr", ensure_2d=False, dtype=None)
            if y.shape[1:] == (1,):
                y = y[:, 0]
        return inputs, y, f"As it stands, the model predicts {shown}."

    def _restore(self, attributes: dict[str, Any]) -> None:
        """Go back to an earlier `vars(self)`, so that a failed fit loses nothing."""
        self.__dict__.clear()
        self.__dict__.update(attributes)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _dense(matrix: Any) -> Array:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def is_finite_floats(array: Array) -> bool:
    """Return whether an array has floats, and none is NaN or infinite. It may be wrong only in saying no."""
    if array.dtype not in _FLOATS or array.size == 0:
        return False
    # A sum shows any NaN or infinity. Unlike BLAS, einsum leaves no threads spinning.
    return math.isfinite(np.einsum("ij->" if array.ndim == 2 else "i->", array))


def classes_in(y: Any) -> Array:
    """Return the labels in `y`, in order."""
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "iubU":
        return np.unique(y)
    kind = type_of_target(y, input_name="y")
    if kind not in ("binary", "multiclass", "multilabel-indicator"):
        raise GlassnetError(
            f"Unknown label type: {kind}. A classifier takes a column of whole numbers or of text, or for several"
            " labels a matrix of 0 and 1"
        )
    return np.asarray(unique_labels(y))


def declared_classes(declared: Any, known: Array | None) -> Array:
    """Return the classes for `partial_fit`, from its argument and any earlier call's."""
    if declared is None:
        if known is None:
            raise GlassnetError("classes must be passed on the first call to partial_fit.")
        return known
    classes = classes_in(declared)
    if known is not None and not np.array_equal(classes, known):
        raise GlassnetError(f"`classes={declared!r}` is not the same as on last call to partial_fit, was: {known!r}")
    return classes


def class_positions(y: Array, classes: Array, name: str = "y") -> Array:
    """Return each label's position among the classes. `name` is for messages."""
    try:
        sorter = np.argsort(classes)
        positions: Array = sorter.take(np.searchsorted(classes[sorter], y), mode="clip")
        is_unknown = classes.take(positions) != y
    except TypeError:  # text beside numbers
        is_unknown = np.ones(len(y), bool)
    if is_unknown.any():
        unknown = listed(dict.fromkeys(y[is_unknown].tolist()))
        raise GlassnetError(f"`{name}` has classes not in `self.classes_`: {unknown}. It has {listed(classes)}")
    return positions.astype(np.int32)


def meaning_of_outputs(classes: Array, n_outputs: int) -> str:
    if n_outputs > 1:
        return f"The outputs stand, in order, for the classes {listed(classes)}."
    return f"An output of 1 stands for the class {listed(classes[-1:])}, and 0 for {listed(classes[:1])}."


@dataclass(frozen=True, eq=False)
class TargetMeans:
    """The targets' running means, or the class priors. A model file has them as the baseline for `evaluate`."""

    names: list[str]
    means: Array
    n_rows: int = 0

    @classmethod
    def empty(cls, y: Any, n_targets: int, n_means: int) -> "TargetMeans":
        """Return the means of no rows, under the names that `y` has, if it is a dataframe or a series."""
        names: list[Any] = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
        if not (len(set(names)) == n_targets and all(isinstance(name, str) and name for name in names)):
            names = [f"y{index}" for index in range(n_targets)] if n_targets > 1 else ["y"]
        return cls(names, np.zeros(n_means))

    @classmethod
    def of(cls, targets: list[TargetSummary], n_rows: int) -> "TargetMeans":
        """Return the means that `summaries` made these targets from."""
        check_count("the baseline's rows", n_rows, low=0)
        means: list[float] = []
        for target in targets:
            if isinstance(target, NumericTarget):
                means.append(target.mean)
            elif len(targets) == 1:
                means += target.priors
            else:  # one of several labels, each 0 or 1
                means += target.priors[1:]
        return cls([target.name for target in targets], np.array(means), n_rows)

    def including(self, targets: Array) -> "TargetMeans":
        """Return the means with these rows too. `targets` is classes by position, or a matrix."""
        n_rows = self.n_rows + len(targets)
        if targets.ndim == 1:
            added = np.bincount(targets, minlength=len(self.means)) / n_rows
        else:
            added = (targets / n_rows).sum(axis=0, dtype=np.float64)
        return TargetMeans(self.names, self.means * (self.n_rows / n_rows) + added, n_rows)

    def summaries(self, classes: Array | None) -> list[TargetSummary]:
        """Return the targets as a `Model` has them."""
        means = self.means.tolist()
        if classes is None:
            return [NumericTarget(name, mean) for name, mean in zip(self.names, means, strict=True)]
        if len(self.names) == 1:
            return [ClassTarget(self.names[0], np.asarray(classes), means)]
        return [ClassTarget(name, np.arange(2), [1 - mean, mean]) for name, mean in zip(self.names, means, strict=True)]
