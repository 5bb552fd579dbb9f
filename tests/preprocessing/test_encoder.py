"""From a table to its matrix."""

import datetime
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from glassnet import GlassnetError
from glassnet.data.from_frame import as_table
from glassnet.preprocessing.base import EncoderContext
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.preprocessing.inference import infer_encoders


def fitted(data, kinds=None):
    encoders, parsed = infer_encoders(as_table(data), kinds)
    return TableEncoder(encoders, parsed.is_named).fit(parsed, EncoderContext(n_bins=8))


def matrix(encoder, data, notices=None, block=0):
    blocks = encoder.encode(as_table(data), np.float64, (notices if notices is not None else []).append, block)
    return np.vstack([rows.matrix(np.arange(len(rows))) for rows in blocks])


DAY = datetime.datetime
COLUMNS = {
    "count": [3, None, 10, 7],
    "size": [0.5, 1.5, None, -2.0],
    "colour": ["red", "green", None, "red"],
    "flag": [True, False, None, True],
    "when": [DAY(2024, 1, 1, 9), DAY(2024, 6, 8, 17), None, DAY(2025, 2, 3)],
}
POLARS, PANDAS = pl.DataFrame(COLUMNS), pd.DataFrame(COLUMNS)
FORMS = {
    "pandas": PANDAS,
    "pandas, nullable": PANDAS.convert_dtypes(),
    "pandas, objects": PANDAS.astype(object),
    "pandas, categorical": PANDAS.astype({"colour": "category"}),
    "polars, lazy": POLARS.lazy(),
    "polars, narrow": POLARS.cast({"count": pl.UInt8, "size": pl.Float32, "colour": pl.Categorical}),
    "polars, decimal": POLARS.cast({"size": pl.Decimal(5, 2)}),
    "polars, text": POLARS.cast(pl.String),
    "array": PANDAS.to_numpy(),
    "rows": POLARS.rows(),
    "dicts": POLARS.to_dicts(),
    "columns": COLUMNS,
}


@pytest.mark.parametrize("data", FORMS.values(), ids=FORMS)
def test_every_kind_of_input_gives_the_same_matrix(data):
    expected = matrix(fitted(POLARS), POLARS)
    assert_array_equal(matrix(fitted(data), data), expected)
    assert_array_equal(matrix(fitted(POLARS), data, block=3), expected)


def test_a_number_by_hand():
    encoder = fitted(np.arange(9.0)[:, None])  # median 4, quartiles 2 and 6, and an edge at each whole number
    middle, new = matrix(encoder, [[4.0], [6.5]])
    assert_allclose(new - middle, [0.625 / (1 + (0.625 / 3) ** 2) ** 0.5, 0, 0, 0, 0, 1, 1, 0.5, 0], atol=1e-12)
    assert_allclose(matrix(encoder, np.arange(9.0)[:, None]).mean(axis=0), 0, atol=1e-12)


def test_dates_give_their_weekday_and_hour():
    [column] = fitted(POLARS.select("when")).columns
    categories = {feature.part: feature.categories for feature in column.one_hot}
    assert categories["weekday"] == ["", *sorted({str(day.weekday()) for day in COLUMNS["when"] if day})]
    assert categories["hour"] == ["", "0", "17", "9"]


def test_later_dates_follow_the_trainings_order():
    encoder = fitted([["13/04/2024"], ["01/05/2024"], ["20/06/2024"]])
    assert_array_equal(matrix(encoder, [["01/05/2024"]]), matrix(encoder, [["2024-05-01"]]))
    with pytest.raises(GlassnetError, match="should have the day first, but '01/13/2024'"):
        matrix(encoder, [["01/05/2024"], ["01/13/2024"]])


def test_later_numbers_follow_the_trainings_decimal_mark():
    encoder = fitted([["1.200,5"], ["4.000"], ["9.100"]])
    assert_array_equal(matrix(encoder, [["4.500"]]), matrix(encoder, [[4500]]))


def test_matching_by_position_is_noticed():
    matrix(fitted(POLARS), POLARS.rows(), notices := [])
    assert notices == [
        "Columns are matched by position, since only training had names: 'count', 'size', 'colour', 'flag' and 1 more."
    ]


def test_a_unit_may_be_left_off_but_not_changed():
    encoder = fitted([[f"{n}.5 mm"] for n in range(9)])
    assert_array_equal(matrix(encoder, [["2.5mm"]]), matrix(encoder, [[2.5]]))
    with pytest.raises(GlassnetError, match=r"'2\.5 cm' in row 1"):
        matrix(encoder, [["2.5 cm"]])


def test_a_code_is_known_as_a_spreadsheet_saves_it_unless_two_could_be_meant():
    encoder = fitted([["00501"], ["1.50"], ["07"], ["007"], ["x"]])
    assert_array_equal(matrix(encoder, [[501], ["1,5"], [7]]), matrix(encoder, [["00501"], ["1.50"], ["new"]]))


def test_every_category_seen_three_times_is_kept():
    cells = [[f"level {n}"] for n in range(500)] * 3 + [["rare"]] * 2
    assert fitted(cells).sparse_width == 500


def test_a_row_is_encoded_the_same_in_any_company():
    encoder = fitted(POLARS)
    alone = np.vstack([matrix(encoder, pd.DataFrame([row])) for row in POLARS.to_dicts()])
    assert_array_equal(alone, matrix(encoder, POLARS))


def test_a_sparse_product_is_the_dense_one():
    encoder = fitted(POLARS)
    [rows] = encoder.encode(as_table(POLARS.with_columns(colour=pl.Series(["red", "?", "new", "new"]))), float, print)
    weights = np.random.default_rng(0).normal(size=(rows.width, 3))
    assert_allclose(rows @ weights, rows.matrix(np.arange(4)) @ weights)


@given(st.lists(st.floats(), min_size=1, max_size=30), st.lists(st.floats(), min_size=1, max_size=5))
def test_any_numbers_give_bounded_inputs(training, new):
    encoder = fitted(np.array(training)[:, None], {"x0": "number"})
    assert np.abs(matrix(encoder, np.array(training + new)[:, None])).max() <= 6


@given(st.lists(st.sampled_from(["Café", "tea time", "Øl", ""]), min_size=1, max_size=70), st.randoms())
def test_spelling_and_order_do_not_change_a_categorys_inputs(cells, random):
    spoil = [str.upper, str.lower, " {}\u00a0".format, lambda text: unicodedata.normalize("NFD", text)]
    clean, untidy = [[cell] for cell in cells], [[random.choice(spoil)(cell)] for cell in cells]
    shuffled = fitted(random.sample(untidy, len(untidy)), {"x0": "category"})
    assert_array_equal(matrix(shuffled, untidy), matrix(fitted(clean, {"x0": "category"}), clean))
