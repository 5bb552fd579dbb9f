"""`MLPClassifier` and `MLPRegressor`: all that depends on the kind of target."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_array

from glassnet.core import Array
from glassnet.core.activations import sigmoid
from glassnet.data.dataset import compute_class_weights
from glassnet.data.targets import ClassTarget
from glassnet.errors import GlassnetError
from glassnet.estimators.matrices import Baseline, class_positions, classes_in, declared_classes
from glassnet.estimators.mlp import reference
from glassnet.estimators.mlp.explaining import MLP
from glassnet.estimators.mlp.fitting import has_partial_fit
from glassnet.model import class_probabilities
from glassnet.options import NONE, Constraint, among, instance, number
from glassnet.serialization.model_file import ModelFile
from glassnet.training.mlp.data import Data, Task
from glassnet.training.mlp.settings import CONSTRAINTS, activations


@dataclass(eq=False, repr=False)
class MLPClassifier(ClassifierMixin, MLP):  # type: ignore[misc]
    __doc__ = reference.CLASSIFIER

    _: KW_ONLY
    loss: str = "log_loss"
    class_weight: Mapping[Any, float] | str | None = None
    label_smoothing: float = 0.0

    _constraints: ClassVar[Mapping[str, Constraint]] = CONSTRAINTS | {
        "loss": among("log_loss", "squared_error"),
        "class_weight": among("balanced") | instance(Mapping, "dict") | NONE,
        "label_smoothing": number(0, 1),
    }

    @available_if(has_partial_fit)  # type: ignore[untyped-decorator]
    def partial_fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        classes: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """One more epoch, on these rows. The first call needs all the `classes`."""
        return self._learn((X, y, sample_weight), (X_val, y_val, sample_weight_val), True, classes)

    def predict(self, X: Any) -> Any:
        """A label for each row or, for several labels, a row of 0 and 1."""
        nets = self._nets(X)
        if self._is_multilabel:
            labels = (nets > 0).astype(int)
            return sparse.csr_matrix(labels) if getattr(self, "_has_sparse_labels", False) else labels
        return np.asarray(self.classes_).take(
            nets[:, 0] > 0 if nets.shape[1] == 1 else nets.argmax(axis=1), mode="clip"
        )

    def predict_proba(self, X: Any) -> Array:
        """Each row's probabilities, in the order of `classes_`."""
        nets = self._nets(X)
        return sigmoid(nets) if self._is_multilabel else class_probabilities(nets, self._output, len(self.classes_))

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithms of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))

    @property
    def _is_multilabel(self) -> bool:
        if hasattr(self, "_has_label_matrix"):
            return self._has_label_matrix
        # The weights were set by hand.
        return getattr(self, "out_activation_", "") == "logistic" and np.size(self.intercepts_[-1]) > 1

    def _usual_output(self) -> str:
        return "softmax" if self.loss == "log_loss" and np.size(self.intercepts_[-1]) > 1 else "logistic"

    def _note_targets(self, y: Any, classes: Any, goes_on: bool, is_partial: bool) -> None:
        if goes_on and self._is_multilabel != (y.ndim == 2):
            raise GlassnetError(
                f"this model was fitted on {'a matrix' if self._is_multilabel else 'a column'} of labels"
            )
        if is_partial:
            found = declared_classes(classes, getattr(self, "classes_", None))
        elif set(found := classes_in(y)) != set(self.classes_ if goes_on else found):
            raise GlassnetError(
                "warm_start can only be used where `y` has the same classes as in the previous call to fit."
                f" Previously got {self.classes_}, `y` has {found}"
            )
        self.classes_: Array = np.asarray(self.classes_) if goes_on and hasattr(self, "classes_") else found
        self._has_label_matrix: bool = y.ndim == 2
        self._has_sparse_labels = sparse.issparse(y)

    def _targets(self, y: Any, name: str) -> Array:
        if y.ndim == 1:
            return class_positions(y, self.classes_, name)
        labels: Array = y.toarray() if sparse.issparse(y) else y
        if labels.shape[1] != len(self.classes_) or not np.isin(labels, (0, 1)).all():
            raise GlassnetError(f"for several labels, {name} must be a matrix of 0 and 1, with a column for each class")
        return labels.astype(np.float32)

    def _task(self, data: Data, is_partial: bool) -> Task:
        classes, weights = len(self.classes_), self._class_weights(data, is_partial)
        outputs = classes if classes > 2 or self._is_multilabel else 1
        if self.loss == "squared_error":
            if self.label_smoothing:
                raise GlassnetError("label_smoothing needs loss='log_loss'")
            return Task(outputs, "sigmoid", "half_sse", 0, weights)
        if outputs == 1 or self._is_multilabel:
            return Task(outputs, "sigmoid", "binary_cross_entropy", self.label_smoothing, weights)
        return Task(outputs, "softmax", "cross_entropy", self.label_smoothing, weights)

    def _class_weights(self, data: Data, is_partial: bool) -> Array | None:
        if self.class_weight is None:
            return None
        if self._is_multilabel:
            raise GlassnetError("class_weight needs one class in each row; for several labels, use sample_weight")
        if is_partial and isinstance(self.class_weight, str):
            raise GlassnetError("partial_fit sees too few rows for class_weight='balanced'; give a dict of weights")
        totals = np.bincount(data.targets, data.weights, len(self.classes_))
        weights = compute_class_weights(self.class_weight, self.classes_, totals)
        if not (is_partial or weights @ totals):
            raise GlassnetError("class_weight gives every row a weight of zero")
        return weights

    def _empty_baseline(self, y: Any, outputs: int) -> Baseline:
        return Baseline.empty(y, outputs if self._is_multilabel else 1, len(self.classes_))

    def _adopt_targets(self, contents: ModelFile) -> None:
        [first, *others] = contents.model.targets
        self.classes_ = first.labels if isinstance(first, ClassTarget) and not others else np.arange(len(others) + 1)
        self._has_label_matrix, self._has_sparse_labels = bool(others), contents.resume["sparse_labels"]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@dataclass(eq=False, repr=False)
class _LossFirst:
    """A base class puts its fields first, and `loss` is first in scikit-learn's regressor."""

    loss: str = "squared_error"


@dataclass(eq=False, repr=False)
class MLPRegressor(RegressorMixin, MLP, _LossFirst):  # type: ignore[misc]
    __doc__ = reference.REGRESSOR

    _constraints: ClassVar[Mapping[str, Constraint]] = CONSTRAINTS | {"loss": among("squared_error", "poisson")}

    @available_if(has_partial_fit)  # type: ignore[untyped-decorator]
    def partial_fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """One more epoch, on these rows."""
        return self._learn((X, y, sample_weight), (X_val, y_val, sample_weight_val), is_partial=True)

    def predict(self, X: Any) -> Array:
        """A value for each row or, for several targets, a row of values."""
        nets = self._nets(X)
        values = activations(self, len(self.coefs_) - 1, self._output)[-1](nets)
        return values[:, 0] if values.shape[1] == 1 else values

    def _usual_output(self) -> str:
        return "exp" if self.loss == "poisson" else "identity"

    def _targets(self, y: Any, name: str) -> Array:
        if sparse.issparse(y) or y.dtype not in (np.float64, np.float32):
            y = check_array(
                y.toarray() if sparse.issparse(y) else y, ensure_2d=False, dtype=np.float64, input_name=name
            )
        targets: Array = y.reshape(len(y), -1)
        if self.loss == "poisson" and (is_negative := (targets < 0).any(axis=1)).any():
            row = int(is_negative.argmax())
            raise GlassnetError(
                f"the Poisson loss needs targets of at least 0, but {name} is negative ({targets[row].min():g}) in row"
                f" {row + 1}; mend it, or use loss='squared_error'"
            )
        return targets

    def _task(self, data: Data, is_partial: bool) -> Task:
        output, loss = ("exp", "poisson") if self.loss == "poisson" else ("identity", "half_sse")
        return Task(data.targets.shape[1], output, loss)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output, tags.target_tags.positive_only = True, self.loss == "poisson"
        return tags


MLPClassifier._public_class, MLPRegressor._public_class = MLPClassifier, MLPRegressor
