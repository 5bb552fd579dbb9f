"""A table model's networks, with the choice of a pass for each number of rows. Each is made when it is first needed."""

import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.errors import GlassnetError
from glassnet.prediction.forward import block_rows, forward_in_blocks, in_float64
from glassnet.prediction.lookup import Lookup
from glassnet.prediction.one_row import OneRowPass, RowReader
from glassnet.preprocessing.base import Extracted
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.threads import thread_count

if TYPE_CHECKING:
    from glassnet.prediction.compiled import CompiledPass

FEWEST_COMPILED_ROWS = 20_000  # for fewer, loading Numba takes much longer than NumPy does,
_FEWEST_IF_LOADED = 500  # unless a fit or a larger table has loaded it already


class Ensemble:
    def __init__(self, encoder: TableEncoder, networks: Sequence[Parameters]) -> None:
        self._encoder = encoder
        self._networks = networks
        self.row_reader = RowReader(encoder)

    def outputs(
        self, extracted: Sequence[Extracted], n_rows: int, combine: Callable[[Array], Array], n_jobs: int | None
    ) -> Array:
        """Return what `combine` makes of the logits, which it gets in blocks of (networks, rows, outputs)."""
        is_loaded = "glassnet.engines.compiled" in sys.modules
        is_large = n_rows >= FEWEST_COMPILED_ROWS or (is_loaded and n_rows >= _FEWEST_IF_LOADED)
        if is_large and self._compiled_pass:
            parts = [*self._encoder.part_values(extracted).values()]
            return self._compiled_pass.outputs(parts, n_rows, combine, thread_count(n_jobs))
        step = block_rows([self._encoder.dense_width, *(size for each in self._networks for size in each.sizes[1:])])
        blocks = self._encoder.assemble(extracted, n_rows, np.float64, step)
        return forward_in_blocks(self._in_float64, blocks, lambda all_logits: combine(np.array(all_logits)))

    @cached_property
    def one_row_pass(self) -> OneRowPass:
        return OneRowPass(self._lookup, self._networks)

    @cached_property
    def _in_float64(self) -> list[Parameters]:
        return in_float64(self._networks)

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self._encoder, self._networks)

    @cached_property
    def _compiled_pass(self) -> "CompiledPass | None":
        if any(layer.activation.name == "softmax" for each in self._networks for layer in each.layers[:-1]):
            return None
        try:
            from glassnet.prediction.compiled import CompiledPass
        except GlassnetError:  # Numba is turned off
            return None
        return CompiledPass(self._lookup, self._networks)
