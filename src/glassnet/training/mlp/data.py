"""One call's rows, and the task to learn from them."""

import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from glassnet.core import Array
from glassnet.engines.contract import Examples
from glassnet.rows import Rows
from glassnet.scaling import Scaling
from glassnet.training.mlp.standardising import scaled

# Of the heaviest row.
_LEAST_WEIGHT = 1e-4
_MOST_WEIGHT = 1e20


@dataclass(frozen=True, eq=False)
class Task:
    """The output layer and the loss."""

    n_outputs: int
    output_activation: str
    loss: str  # one of `core.losses`
    label_smoothing: float = 0.0
    class_weights: Array | None = None  # (classes,)

    @property
    def is_regression(self) -> bool:
        return self.output_activation in ("identity", "exp")

    @property
    def reported_share(self) -> float:
        """The factor on the reported loss. scikit-learn reports the mean of squared errors, but follows their sum."""
        return 1 / self.n_outputs if self.output_activation == "identity" else 1.0


@dataclass(frozen=True, eq=False)
class MatrixData:
    """X, y and the sample weights, once they are checked."""

    inputs: Any  # (rows, columns): an array or a CSR matrix, of floats
    targets: Array  # (rows,) int32 classes, or (rows, outputs)
    weights: Array | None = None

    def __len__(self) -> int:
        return len(self.targets)

    def with_usual_weights(self) -> "MatrixData":
        """Return the data with any extreme weights scaled to a mean of 1. The penalty would swamp tiny ones."""
        if self.weights is None or _LEAST_WEIGHT <= self.weights.max() <= _MOST_WEIGHT:
            return self
        weights = self.weights / self.weights.max()
        return replace(self, weights=weights / weights.mean())

    def fingerprint(self, is_whole: bool) -> int:
        """Return a number that tells new data from the same again. Unless `is_whole`, it samples the inputs."""
        if sparse.issparse(self.inputs):
            parts = [self.inputs.data, self.inputs.indices.astype(np.int32, copy=False)]
        else:
            parts = [self.inputs]
        if not is_whole:
            parts = [part[:: max(1, len(part) // 64)] for part in parts]
        parts.append(self.targets)
        if self.weights is not None:
            parts.append(self.weights)
        return sum(zlib.crc32(np.ascontiguousarray(part).data) for part in parts)

    def examples(
        self,
        task: Task,
        scalings: tuple[Scaling | None, Scaling | None],
        dtype: np.dtype[Any],
        mean_class_weight: float,
    ) -> Examples:
        """Return the data as an engine reads it. Contiguous, unscaled inputs of this dtype are not copied."""
        input_scaling, output_scaling = scalings
        targets = self.targets
        if targets.ndim == 2 or task.n_outputs == 1:
            targets = np.ascontiguousarray(scaled(targets.reshape(len(self), -1), output_scaling, dtype))
        weights = None if self.weights is None else np.ascontiguousarray(self.weights, dtype)
        loss_weights = None
        if task.class_weights is not None:
            loss_weights = (task.class_weights / mean_class_weight).astype(dtype)[self.targets]
        return Examples(Rows.of(scaled(self.inputs, input_scaling, dtype)), targets, weights, loss_weights)
