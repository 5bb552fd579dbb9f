"""`MLPRegressor`."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import RegressorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_array

from glassnet.core import Array
from glassnet.core.activations import Activation
from glassnet.errors import GlassnetError
from glassnet.estimators.mlp.base import ATTRIBUTES, MLPEstimator, has_partial_fit
from glassnet.estimators.r_squared import r_squared
from glassnet.options import among, document_options, option
from glassnet.training.mlp.data import MatrixData, Task


@dataclass(eq=False, repr=False)
class _LossFirst:
    """`loss` is the first parameter of scikit-learn's regressor, and only a base class can put a field first."""

    loss: str = option(
        "squared_error",
        among("squared_error", "poisson"),
        "squared_error, or poisson for counts, which predicts through an exponential.",
        kw_only=False,
    )


@dataclass(eq=False, repr=False)
class MLPRegressor(RegressorMixin, MLPEstimator, _LossFirst):  # type: ignore[misc]
    """A multi-layer perceptron for one numeric target or several. It stands in for scikit-learn's.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> import glassnet
    >>> X, y = [[x] for x in range(20)], [x**2 for x in range(20)]
    >>> glassnet.MLPRegressor(solver="lbfgs", random_state=0).fit(X, y).score(X, y) > 0.99
    True
    """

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
        """Train for one more epoch, on these rows.

        Examples
        --------
        >>> import glassnet
        >>> model = glassnet.MLPRegressor(random_state=0).partial_fit([[0.0], [1.0]], [1.0, 3.0])
        >>> model.partial_fit([[2.0]], [5.0]).t_
        3
        """
        return self._fit((X, y, sample_weight), (X_val, y_val, sample_weight_val), is_partial=True)

    def predict(self, X: Any) -> Array:
        """Return a value for each row or, for several targets, a row of values.

        Examples
        --------
        >>> import glassnet
        >>> model = glassnet.MLPRegressor(hidden_layer_sizes=(), solver="lbfgs", random_state=0)
        >>> model.fit([[0], [1], [2]], [1, 3, 5]).predict([[3]]).round(1).tolist()
        [7.0]
        """
        logits = self._logits(X)
        values = Activation(self._output_activation.replace("logistic", "sigmoid"))(logits)
        return values[:, 0] if values.shape[1] == 1 else values

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R² or, for several targets, its mean.

        Examples
        --------
        >>> import glassnet
        >>> model = glassnet.MLPRegressor(hidden_layer_sizes=(), solver="lbfgs", random_state=0)
        >>> round(model.fit([[0], [1], [2]], [1, 3, 5]).score([[3], [4]], [7, 9]), 2)
        1.0
        """
        return r_squared(y, self.predict(X), sample_weight)

    def _default_output_activation(self) -> str:
        return "exp" if self.loss == "poisson" else "identity"

    def _encode_targets(self, y: Any, name: str) -> Array:
        if sparse.issparse(y) or y.dtype not in (np.float64, np.float32):
            dense = y.toarray() if sparse.issparse(y) else y
            if isinstance(dense.flat[0], timedelta):
                raise GlassnetError(f"{name} holds durations; give them as numbers, such as their total_seconds()")
            y = check_array(dense, ensure_2d=False, dtype=np.float64, input_name=name)
        targets: Array = y.reshape(len(y), -1)
        if self.loss == "poisson":
            _refuse_negative(targets, name)
        return targets

    def _task(self, data: MatrixData, is_partial: bool) -> Task:
        loss = "poisson" if self.loss == "poisson" else "half_sse"
        return Task(data.targets.shape[1], self._default_output_activation(), loss)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags


MLPRegressor._public_class = MLPRegressor
MLPRegressor.__doc__ = (MLPRegressor.__doc__ or "").format(
    parameters=document_options(MLPRegressor), attributes=ATTRIBUTES
)


def _refuse_negative(targets: Array, name: str) -> None:
    is_negative = (targets < 0).any(axis=1)
    if is_negative.any():
        row = int(is_negative.argmax())
        raise GlassnetError(
            f"the Poisson loss needs targets of at least 0, but {name} is negative ({targets[row].min():g}) in row"
            f" {row + 1}; mend it, or use loss='squared_error'"
        )
