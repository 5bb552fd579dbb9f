"""Examples that stay on the device, and batches gathered from them there."""

from collections.abc import Hashable

import numpy as np
import torch
from torch import Tensor

from glassnet.core import Array
from glassnet.engines.contract import Examples


def upload(array: Array, device: torch.device) -> Tensor:
    return torch.tensor(np.ascontiguousarray(array), device=device)


class DeviceExamples:
    """It holds no reference to the `Examples`, so that it can be freed with them. Weights go with each timetable."""

    def __init__(self, examples: Examples, device: torch.device) -> None:
        self._dense, self._targets = upload(examples.rows.dense, device), upload(examples.targets, device)
        part = examples.rows.sparse
        self._sparse = [upload(array, device) for array in (part.starts, part.columns, part.values)] if part else []
        self.checked: set[Hashable] = set()  # the kinds of member that are known to fit these

    def gather_inputs(self, rows: Tensor, out: Tensor) -> None:
        """Fill a row of `out` for each of `rows`. Of a sparse part, only these rows are ever written out."""
        dense_width = self._dense.shape[1]
        if not self._sparse:
            torch.index_select(self._dense, 0, rows, out=out)
            return
        out.zero_()[:, :dense_width] = self._dense[rows]
        starts, columns, values = self._sparse
        ends = starts[rows + 1]
        lengths = ends - starts[rows]
        owners = torch.repeat_interleave(lengths)
        entries = torch.arange(len(owners), device=rows.device) + (ends - lengths.cumsum(0))[owners]
        # A row may name a column twice. On a card, this sorts the entries and so adds them in a fixed order.
        out.index_put_((owners, columns[entries].long() + dense_width), values[entries], accumulate=True)

    def gather_targets(self, rows: Tensor, out: Tensor) -> None:
        """Likewise, with classes written out as one-hot rows."""
        if self._targets.ndim == 2:
            torch.index_select(self._targets, 0, rows, out=out)
        else:
            classes = self._targets.index_select(0, rows).view(-1, 1)
            torch.eq(classes, torch.arange(out.shape[1], device=out.device), out=out)
