"""One call's rows, and what is to be learned from them."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from glassnet.core import Array
from glassnet.engines.contract import Examples
from glassnet.rows import Rows
from glassnet.scaling import Scaling
from glassnet.training.mlp.standardising import scaled


@dataclass(frozen=True, eq=False)
class Task:
    outputs: int
    output: str  # the last layer's activation
    loss: str  # one of `core.losses`
    label_smoothing: float = 0.0
    class_weights: Array | None = None  # (classes,)

    @property
    def is_regression(self) -> bool:
        return self.output in ("identity", "exp")

    @property
    def reported_share(self) -> float:
        """scikit-learn reports the mean of several outputs' squared errors, though it follows their sum."""
        return 1 / self.outputs if self.output == "identity" else 1.0


@dataclass(frozen=True, eq=False)
class Data:
    inputs: Any  # (rows, columns): an array or a CSR matrix, of floats
    targets: Array  # (rows,) int32 classes, or (rows, outputs)
    weights: Array | None = None

    def __len__(self) -> int:
        return len(self.targets)

    def fingerprint(self, is_whole: bool) -> int:
        """Tells new data from the same again. A sample of the inputs will do, unless weights hang on the answer."""
        inputs = self.inputs
        parts = [inputs.data, inputs.indices.astype(np.int32, copy=False)] if sparse.issparse(inputs) else [inputs]
        parts = [part if is_whole else part[:: max(1, len(part) // 64)] for part in parts]
        parts += [self.targets] if self.weights is None else [self.targets, self.weights]
        return sum(zlib.crc32(np.ascontiguousarray(part).data) for part in parts)

    def examples(
        self, task: Task, scalings: tuple[Scaling | None, Scaling | None], dtype: np.dtype[Any], emphasis_unit: float
    ) -> Examples:
        """As an engine reads them. Contiguous inputs of this dtype that need no scaling are not copied."""
        input_scaling, output_scaling = scalings
        targets = self.targets
        if targets.ndim == 2 or task.outputs == 1:
            targets = np.ascontiguousarray(scaled(targets.reshape(len(self), -1), output_scaling, dtype))
        return Examples(
            Rows.of(scaled(self.inputs, input_scaling, dtype)),
            targets,
            None if self.weights is None else np.ascontiguousarray(self.weights, dtype),
            None if task.class_weights is None else (task.class_weights / emphasis_unit).astype(dtype)[self.targets],
        )
