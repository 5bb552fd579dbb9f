"""`MLPClassifier`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from glassnet.core import Array
from glassnet.core.activations import sigmoid
from glassnet.data.dataset import compute_class_weights
from glassnet.data.targets import ClassTarget
from glassnet.errors import GlassnetError
from glassnet.estimators.matrices import TargetMeans, class_positions, classes_in, declared_classes
from glassnet.estimators.mlp.base import ATTRIBUTES, MLPEstimator, has_partial_fit
from glassnet.options import among, document_options, number, option
from glassnet.prediction.forward import class_probabilities
from glassnet.serialization.model_file import ModelFile
from glassnet.training import common_options
from glassnet.training.mlp.data import MatrixData, Task


@dataclass(eq=False, repr=False)
class MLPClassifier(ClassifierMixin, MLPEstimator):  # type: ignore[misc]
    """A multi-layer perceptron for binary, multiclass or multilabel classification. It stands in for scikit-learn's.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_ : ndarray
        The labels, in order.
    {attributes}

    Examples
    --------
    >>> import glassnet
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> glassnet.MLPClassifier(8, "tanh", solver="lbfgs", random_state=0).fit(X, y).predict(X).tolist()
    [0, 1, 1, 0]
    """

    loss: str = option(
        "log_loss",
        among("log_loss", "squared_error"),
        "log_loss, or squared_error for ½·Σ(t − o)² on sigmoid outputs, as in the textbooks.",
    )
    class_weight: Mapping[Any, float] | str | None = common_options.class_weight()
    label_smoothing: float = option(0.0, number(0, 1), "The part of each target that the classes share equally.")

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
        """Train for one more epoch, on these rows. The first call needs all the `classes`.

        Examples
        --------
        >>> import glassnet
        >>> model = glassnet.MLPClassifier(random_state=0).partial_fit([[0.0]], ["off"], classes=["off", "on"])
        >>> len(model.partial_fit([[1.0]], ["on"]).loss_curve_)
        2
        """
        return self._fit((X, y, sample_weight), (X_val, y_val, sample_weight_val), is_partial=True, classes=classes)

    def predict(self, X: Any) -> Any:
        """Return each row's likeliest label or, for multilabel targets, a row of 0 and 1.

        Examples
        --------
        >>> import glassnet
        >>> model = glassnet.MLPClassifier(solver="lbfgs", random_state=0).fit([[0], [1]], ["off", "on"])
        >>> model.predict([[0.1], [0.9]]).tolist()
        ['off', 'on']
        """
        logits = self._logits(X)
        if self._is_multilabel:
            labels = (logits > 0).astype(int)
            return sparse.csr_matrix(labels) if getattr(self, "_has_sparse_labels", False) else labels
        positions = logits[:, 0] > 0 if logits.shape[1] == 1 else logits.argmax(axis=1)
        return np.asarray(self.classes_).take(positions, mode="clip")

    def predict_proba(self, X: Any) -> Array:
        """Return each row's probabilities, in the order of `classes_`.

        Examples
        --------
        >>> import glassnet
        >>> model = glassnet.MLPClassifier(solver="lbfgs", random_state=0).fit([[0], [1]], ["off", "on"])
        >>> model.predict_proba([[1]]).round(1).tolist()
        [[0.0, 1.0]]
        """
        logits = self._logits(X)
        if self._is_multilabel:
            return sigmoid(logits)
        return class_probabilities(logits, self._output_activation, len(self.classes_))

    def predict_log_proba(self, X: Any) -> Array:
        """Return the natural logarithms of `predict_proba`.

        Examples
        --------
        >>> import glassnet
        >>> model = glassnet.MLPClassifier(solver="lbfgs", random_state=0).fit([[0], [0]], ["heads", "tails"])
        >>> model.predict_log_proba([[0]]).round(2).tolist()
        [[-0.69, -0.69]]
        """
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))

    @property
    def _is_multilabel(self) -> bool:
        if hasattr(self, "_has_label_matrix"):
            return self._has_label_matrix
        # The weights were set by hand.
        return getattr(self, "out_activation_", "") == "logistic" and np.size(self.intercepts_[-1]) > 1

    def _default_output_activation(self) -> str:
        return "softmax" if self.loss == "log_loss" and np.size(self.intercepts_[-1]) > 1 else "logistic"

    def _fit_targets(self, y: Any, classes: Any, continues: bool, is_partial: bool) -> None:
        if continues and self._is_multilabel != (y.ndim == 2):
            shape = "a matrix" if self._is_multilabel else "a column"
            raise GlassnetError(f"this model was fitted on {shape} of labels")
        known = getattr(self, "classes_", None)
        found = declared_classes(classes, known) if is_partial else classes_in(y)
        if continues and not is_partial and set(found) != set(self.classes_):
            raise GlassnetError(
                "warm_start can only be used where `y` has the same classes as in the previous call to fit."
                f" Previously got {self.classes_}, `y` has {found}"
            )
        self.classes_: Array = np.asarray(known) if continues and known is not None else found
        self._has_label_matrix: bool = y.ndim == 2
        self._has_sparse_labels = sparse.issparse(y)

    def _load_targets(self, contents: ModelFile) -> None:
        targets = contents.model.targets
        if len(targets) == 1 and isinstance(targets[0], ClassTarget):
            self.classes_ = targets[0].labels
        else:
            self.classes_ = np.arange(len(targets))
        self._has_label_matrix = len(targets) > 1
        self._has_sparse_labels = contents.resume["sparse_labels"]

    def _encode_targets(self, y: Any, name: str) -> Array:
        if y.ndim == 1:
            return class_positions(y, self.classes_, name)
        labels: Array = y.toarray() if sparse.issparse(y) else y
        if labels.shape[1] != len(self.classes_) or not np.isin(labels, (0, 1)).all():
            raise GlassnetError(f"for several labels, {name} must be a matrix of 0 and 1, with a column for each class")
        return labels.astype(np.float32)

    def _task(self, data: MatrixData, is_partial: bool) -> Task:
        class_weights = self._class_weights(data, is_partial)
        n_classes = len(self.classes_)
        n_outputs = n_classes if n_classes > 2 or self._is_multilabel else 1
        if self.loss == "squared_error":
            if self.label_smoothing:
                raise GlassnetError("label_smoothing needs loss='log_loss'")
            return Task(n_outputs, "sigmoid", "half_sse", 0, class_weights)
        if n_outputs == 1 or self._is_multilabel:
            return Task(n_outputs, "sigmoid", "binary_cross_entropy", self.label_smoothing, class_weights)
        return Task(n_outputs, "softmax", "cross_entropy", self.label_smoothing, class_weights)

    def _class_weights(self, data: MatrixData, is_partial: bool) -> Array | None:
        if self.class_weight is None:
            return None
        if self._is_multilabel:
            raise GlassnetError("class_weight needs one class in each row; for several labels, use sample_weight")
        if is_partial and isinstance(self.class_weight, str):
            raise GlassnetError("partial_fit sees too few rows for class_weight='balanced'; give a dict of weights")
        totals = np.bincount(data.targets, data.weights, len(self.classes_))
        weights = compute_class_weights(self.class_weight, self.classes_, totals)
        if not is_partial and weights @ totals == 0:
            raise GlassnetError("class_weight gives every row a weight of zero")
        return weights

    def _no_target_means(self, y: Any, n_outputs: int) -> TargetMeans:
        n_targets = n_outputs if self._is_multilabel else 1
        return TargetMeans.empty(y, n_targets, len(self.classes_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


MLPClassifier._public_class = MLPClassifier
MLPClassifier.__doc__ = (MLPClassifier.__doc__ or "").format(
    parameters=document_options(MLPClassifier), attributes=ATTRIBUTES
)
