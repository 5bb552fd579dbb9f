"""What the estimators that take a matrix of numbers share: their input, their labels and their place in a file."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import type_of_target, unique_labels
from sklearn.utils.validation import assert_all_finite, check_array, check_is_fitted, validate_data

from glassnet.core import Array
from glassnet.data.table import Column, Table
from glassnet.data.targets import ClassTarget, NumericTarget, TargetSummary
from glassnet.errors import GlassnetError, check_count, listed
from glassnet.estimators.base import GlassnetEstimator
from glassnet.model import Model
from glassnet.preprocessing.matrix import MatrixEncoder
from glassnet.scaling import Scaling

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


class MatrixEstimator(GlassnetEstimator):
    def _validated(self, X: Any, may_defer: bool = False) -> Any:
        """With `may_defer`, the caller passes each part through `_finite`, when that is in the cache anyway."""
        if self._is_plain(X, reset=False) and (may_defer or is_finite_floats(X)):
            return X
        return validate_data(self, X, accept_sparse="csr", dtype=_FLOATS, reset=False)

    def _finite(self, rows: Any) -> Any:
        if type(rows) is np.ndarray and not is_finite_floats(rows):
            assert_all_finite(rows, estimator_name=type(self).__name__, input_name="X")
        return rows

    def _validated_pair(self, X: Any, y: Any, reset: bool, multi_output: bool = False) -> tuple[Any, Any]:
        is_vector = type(y) is np.ndarray and y.ndim == 1 and (y.dtype.kind in "iubU" or is_finite_floats(y))
        if is_vector and self._is_plain(X, reset) and len(X) == len(y) and is_finite_floats(X):
            return X, y
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=_FLOATS, reset=reset, multi_output=multi_output)
        return X, y

    def _is_plain(self, X: Any, reset: bool) -> bool:
        """Whether scikit-learn's checks would pass X, if finite, as it is. They take longer than predicting a row.

        With `reset`, it notes the number of features, as they do.
        """
        if (
            type(X) is not np.ndarray
            or X.ndim != 2
            or X.dtype not in _FLOATS
            or not X.size
            or hasattr(self, "feature_names_in_")
        ):
            return False
        if reset:
            self.n_features_in_ = X.shape[1]
        return bool(X.shape[1] == getattr(self, "n_features_in_", None))

    def _as_table(self, X: Any) -> Table:
        X = self._validated(X)
        encoder, columns = self._encoder(X.shape[1]), (X.toarray() if sparse.issparse(X) else X).T
        return Table([Column(*pair) for pair in zip(encoder.names, columns, strict=True)], X.shape[0], encoder.is_named)

    def _encoder(self, width: int, scaling: Scaling | None = None) -> MatrixEncoder:
        names = getattr(self, "feature_names_in_", None)
        return MatrixEncoder(width, None if names is None else list(names), scaling)

    def _adopt_columns(self, model: Model) -> None:
        self.n_features_in_ = model.encoder.dense_width
        if model.encoder.is_named:
            self.feature_names_in_ = np.array(model.encoder.names, object)

    def _examples(self, X: Any, y: Any) -> tuple[Array, Any, str]:
        """Rows to explain, their `y` if there is one, and a note of the predictions. One row may be given alone."""
        check_is_fitted(self)
        if np.ndim(X) == 1:  # a list, or a row of a dataframe
            X, y = X.to_frame().T if hasattr(X, "to_frame") else [X], y if y is None else np.reshape(y, (1, -1))
        predictions, X = self.predict(X), self._validated(X)
        rows = (predictions.toarray() if sparse.issparse(predictions) else predictions).tolist()
        shown = listed((f"{row:.6g}" if isinstance(row, float) else row for row in rows), most=4)
        if y is not None:
            y = check_array(y if sparse.issparse(y) else np.atleast_1d(y), "csr", ensure_2d=False, dtype=None)
            y = y[:, 0] if y.shape[1:] == (1,) else y
        return X.toarray() if sparse.issparse(X) else X, y, f"As it stands, the model predicts {shown}."

    def _restore(self, attributes: dict[str, Any]) -> None:
        """Go back to an earlier `vars(self)`, so that a failed fit loses nothing."""
        self.__dict__.clear()
        self.__dict__.update(attributes)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def is_finite_floats(array: Array) -> bool:
    """A sum shows any NaN or infinity. Unlike BLAS, einsum leaves no threads spinning."""
    return (
        array.dtype in _FLOATS
        and array.size > 0
        and math.isfinite(np.einsum("ij->" if array.ndim == 2 else "i->", array))
    )


def classes_in(y: Any) -> Array:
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
    """The classes for `partial_fit`."""
    if declared is None:
        if known is None:
            raise GlassnetError("classes must be passed on the first call to partial_fit.")
        return known
    classes = classes_in(declared)
    if known is not None and not np.array_equal(classes, known):
        raise GlassnetError(f"`classes={declared!r}` is not the same as on last call to partial_fit, was: {known!r}")
    return classes


def class_positions(y: Array, classes: Array, name: str = "y") -> Array:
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


def meaning_of_outputs(classes: Array, outputs: int) -> str:
    if outputs > 1:
        return f"The outputs stand, in order, for the classes {listed(classes)}."
    return f"An output of 1 stands for the class {listed(classes[-1:])}, and 0 for {listed(classes[:1])}."


@dataclass(frozen=True, eq=False)
class Baseline:
    """The targets' names and means, or the classes' shares, for a model file and so for `glassnet evaluate`."""

    names: list[str]
    means: Array
    rows: int = 0

    @classmethod
    def empty(cls, y: Any, targets: int, means: int) -> "Baseline":
        names: list[Any] = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
        if not (len(set(names)) == targets and all(isinstance(name, str) and name for name in names)):
            names = [f"y{index}" for index in range(targets)] if targets > 1 else ["y"]
        return cls(names, np.zeros(means))

    @classmethod
    def of(cls, targets: list[TargetSummary], rows: int) -> "Baseline":
        check_count("the baseline's rows", rows, low=0)
        means = [
            [each.mean] if isinstance(each, NumericTarget) else each.priors[len(targets) > 1 :] for each in targets
        ]
        return cls([each.name for each in targets], np.concatenate(means), rows)

    def including(self, targets: Array) -> "Baseline":
        """`targets` is classes by position, or a matrix."""
        rows = self.rows + len(targets)
        if targets.ndim == 1:
            added = np.bincount(targets, minlength=len(self.means)) / rows
        else:
            added = (targets / rows).sum(axis=0, dtype=np.float64)
        return replace(self, means=self.means * (self.rows / rows) + added, rows=rows)

    def targets(self, classes: Array | None) -> list[TargetSummary]:
        means = self.means.tolist()
        if classes is None:
            return [NumericTarget(*pair) for pair in zip(self.names, means, strict=True)]
        if len(self.names) == 1:
            return [ClassTarget(self.names[0], np.asarray(classes), means)]
        return [ClassTarget(name, np.arange(2), [1 - mean, mean]) for name, mean in zip(self.names, means, strict=True)]
