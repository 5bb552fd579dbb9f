"""Dates as people write them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from glassnet import GlassnetError
from tests.tables import as_command, column


@pytest.mark.parametrize(
    ("spelling", "moment"),
    [
        *[(text, "2024-03-31") for text in ("2024-03-31", "2024/3/31", "31/03/2024", "3/31/24", "31.3.2024")],
        *[(text, "2024-03-31") for text in ("31 Mar 2024", "31-MAR-24", "Sunday, March 31st, 2024")],
        *[(text, "2024-03-31") for text in ("2024-Mar-31", "2024年3月31日", "2024-03-31/2024-04-06")],
        ("2024-03-31T14:05:06.789+02:00", "2024-03-31T14:05:06.789"),
        ("20240331", "2024-03-31"),
        ("5/20/55", "1955-05-20"),
        *[(text, "2024-03-01") for text in ("2024-03", "Mar 2024")],
        ("3/31/2024 12:05 AM", "2024-03-31T00:05"),
        ("3/31/2024 2:05 PM", "2024-03-31T14:05"),
        *[(text, "NaT") for text in ("2024-02-30", "1.2.10", "31 Foo 2024")],
    ],
)
def test_dates(spelling, moment):
    assert_array_equal(column([spelling]).dates(day_first=None)[0], np.array([moment], "datetime64[us]"))


def test_one_date_settles_the_order_of_the_others():
    assert str(column(["03/04/2024", "13/04/2024"]).dates(day_first=None)[0][0])[:10] == "2024-04-03"
    assert str(column(["03/04/2024"]).dates(day_first=False)[0][0])[:10] == "2024-03-04"


def test_the_cure_for_an_open_order_suits_the_caller():
    dates = column(["03/04/2024", "05/06/2024"])
    with pytest.raises(GlassnetError, match=r"dates='month-first' \(for an estimator, convert the column to dates\)$"):
        dates.dates(day_first=None)
    with as_command(), pytest.raises(GlassnetError, match=r"with --dates day-first or --dates month-first$"):
        dates.dates(day_first=None)
