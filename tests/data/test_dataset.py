import numpy as np
import pytest

from glassnet.data.dataset import read_times, row_counts
from glassnet.data.table import Table
from tests.tables import column


@pytest.mark.parametrize(
    "cells",
    [
        ["2023-11-05 01:30-04:00", "2023-11-05 01:10-05:00", "2023-11-05T06:10:00.5Z"],
        1_700_000_000_000_000_000 + np.arange(3),
    ],
)
def test_times_rise_with_the_instant(cells):
    assert (np.diff(read_times(column(cells), Table([], 3))) > 0).all()


@pytest.mark.parametrize("unit", [1, 0.001])
def test_weights_as_numbers_of_rows(unit):
    assert row_counts(unit * np.array([1, 1, 3, 0, np.nan])).tolist() == [1, 1, 3, 0, 0]
