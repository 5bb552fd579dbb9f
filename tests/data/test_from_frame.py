"""What a column keeps of a dataframe's types."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import glassnet
from glassnet.data.from_file import to_series
from glassnet.data.from_frame import as_table
from glassnet.data.table import Column

GRADES = ("low", "mid", "high", "top")
CELLS = ["mid", "low", None, "top"]


def test_an_ordered_categorical_keeps_its_order(tmp_path):
    frame = pd.DataFrame({"grade": pd.Categorical(CELLS, GRADES, ordered=True)})
    frame.to_parquet(tmp_path / "grades.parquet")
    enum = pl.DataFrame({"grade": CELLS}, schema={"grade": pl.Enum(GRADES)})
    for data in (frame, enum, glassnet.read_table(tmp_path / "grades.parquet")):
        [column] = as_table(data).columns
        joined = Column.concatenate([column.take(np.array([0])), column.take(np.array([1, 2, 3]))])
        assert joined.order == GRADES
        assert to_series(joined).equals(enum["grade"], check_dtypes=True)


def test_other_categoricals_have_no_order():
    [column] = as_table(pd.DataFrame({"grade": pd.Categorical(CELLS, GRADES)})).columns
    assert column.order == ()


def test_intervals_beside_a_missing_value_are_spelt_as_their_categories():
    [column] = as_table(pd.DataFrame({"band": pd.cut([1, np.nan, 3], [0, 2, 4])})).columns
    assert to_series(column).to_list() == ["(0, 2]", None, "(2, 4]"]


@pytest.mark.parametrize(
    ("cells", "make"),
    [
        (["b", None, "a", "NA", "a\0b", "a\0c"], lambda cells: pd.Series(cells, dtype="string[python]")),
        (["b", None, "a", "NA"], lambda cells: pd.Series(cells, dtype="str")),
        ([3, None, 1], lambda cells: pd.Series(cells, dtype="category")),
        ([True, None, False], lambda cells: pd.Series(cells, dtype="boolean")),
        (["b", True, 1, 1.0, None], lambda cells: pd.Series(cells, dtype=object)),
        (["b", None, "a", np.nan, "NA", pd.NA], lambda cells: pd.Series(cells, dtype=object)),
        (["b"] * 200 + [True, 1, 1.0], lambda cells: pd.Series(cells, dtype=object)),
        (["b"] * 200 + [[1]], lambda cells: pd.Series(cells, dtype=object)),
        (["b", None, "a", "NA"], pl.Series),
        (["b", None, "a"], lambda cells: pl.Series(cells, dtype=pl.Categorical)),
        (["b", None, "a"], lambda cells: pl.Series(cells, dtype=pl.Enum(["a", "b", "c"]))),
        ([True, None, False], pl.Series),
    ],
)
def test_a_long_column_is_read_as_a_short_one_is(cells, make):
    [short] = as_table(make(cells).to_frame()).columns
    [long] = as_table(make(cells * 1000).to_frame()).columns
    assert (long.spellings, long.order, long.is_categorical) == (short.spellings, short.order, short.is_categorical)
    assert long.values.tolist() == short.values.tolist() * 1000
