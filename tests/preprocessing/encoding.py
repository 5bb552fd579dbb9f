"""Fitting an encoder on one column, for the tests of each kind."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from glassnet.data.from_frame import as_table
from glassnet.data.table import Table
from glassnet.errors import ignore
from glassnet.preprocessing.base import EncoderContext
from glassnet.preprocessing.inference import infer_encoders
from glassnet.serialization.keys import from_entries, to_entries


def table_of(cells, name="c"):
    if isinstance(cells, Table):
        return cells
    return as_table({name: cells} if isinstance(cells, list) else pd.DataFrame({name: cells}))


def fitted(cells, name="c", kind=None):
    """Return the column's encoder, as a model file gives it back."""
    table = table_of(cells, name)
    [encoder], parsed = infer_encoders(table, kind and {name: kind})
    encoder = encoder.fit(parsed.columns[0], EncoderContext(n_bins=8))
    encoder.check()
    return from_entries(type(encoder), to_entries(encoder))


def extracted(encoder, cells, notify=ignore):
    """Return what each feature reads, as (features, rows)."""
    table = table_of(cells, encoder.name)
    values, positions = encoder.extract(table.columns[0], table, notify)
    return np.array([*values, *positions])


def assert_read_alike(encoder, cells, expected_cells):
    assert_allclose(extracted(encoder, cells), extracted(encoder, expected_cells), rtol=1e-12)
