"""Numbers as people write them."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from tests.tables import cells, column, read


@pytest.mark.parametrize(
    ("spelling", "value"),
    [
        *[
            (text, 1234.5)
            for text in ("1,234.5", "1.234,5", "1 234,5", "1'234.5", "€1.234,50", "1.2345e3", "１２３４.５")
        ],
        *[(text, -3) for text in ("−3", "(3)", "3-", "-$3", "$-3", "-3 %", " -3. ")],
        ("1,23,456", 123456),
        ("0,125", 0.125),
        (",5", 0.5),
        ("TRUE", 1),
        ("14:30", 14.5),
        ("$12,300.5 USD", 12300.5),
        *[(text, np.nan) for text in ("1.2.3", "12-34", "1_000", "10²", "e5", "(3", "12,34,5")],
    ],
)
def test_numbers(spelling, value):
    values, is_invalid = column([spelling]).numbers(None)
    assert_array_equal(values, [value])
    assert is_invalid.tolist() == [np.isnan(value)]


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=8),
    st.sampled_from(
        [(",", ".", ""), (",", ".", ","), (";", ",", ""), (";", ",", "."), ("\t", ",", " "), ("|", ".", "'")]
    ),
    st.sampled_from(["{}", "${}", "{} €", "{}%", " {} "]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from("-−"),
)
def test_amounts_read_back_in_any_dress(cents, marks, dress, encoding, line_end, minus):
    separator, *decimal_and_thousands = marks
    style = str.maketrans(dict(zip(".,-", [*decimal_and_thousands, minus], strict=True)))
    rows = [("Zürich", dress.format(f"{each / 100:,.2f}".translate(style))) for each in cents]
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=line_end).writerows([("town", "sum"), *rows])
    table = read(text.getvalue().encode(encoding))
    assert cells(table.columns[0]) == ["Zürich"] * len(cents)
    assert table.columns[1].numbers(table.decimal_mark())[0].tolist() == [each / 100 for each in cents]
