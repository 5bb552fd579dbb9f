"""What a file as a whole shows about its columns."""

from datetime import datetime

import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import glassnet
from glassnet import GlassnetError
from glassnet.data.from_file import to_table
from glassnet.data.table import Column
from glassnet.io.csv import read_csv
from glassnet.io.read_options import ReadOptions
from tests.commands import QUICK
from tests.tables import as_command, kinds, read


@pytest.mark.parametrize(
    "content", ["a;b\n3.750;x\n4.250;y\n", "a\tb\n3.750 €\tx\n950 €\ty\n", 'a,b\n"3,750",x\n"4,250",y\n']
)
@as_command()
def test_an_open_decimal_mark_must_be_settled(content):
    with pytest.raises(GlassnetError, match=r"column 'a' may be .*--decimal"):
        kinds(read(content))
    tables = [read(content, decimal=mark) for mark in ("point", "comma")]
    assert {table.columns[0].numbers(table.decimal_mark())[0][0] for table in tables} == {3.75, 3750}


def test_three_decimals_in_a_comma_file_are_decimals():
    table = read("a,b\n3.750,x\n4.250,y\n")
    assert table.columns[0].numbers(table.decimal_mark())[0].tolist() == [3.75, 4.25]


def test_a_name_that_polars_takes_for_a_pattern(run):
    frame = pd.read_csv("penguins.csv").rename(columns={"sex": "^s$", "island": "*", "species": "^.*$"})
    frame.to_csv("odd.csv", index=False)
    run(f"train odd.csv --target 1 {QUICK}")
    run("predict odd.glassnet odd.csv --keep * --keep ^s$ --out out.parquet")
    assert pl.scan_parquet("out.parquet").collect_schema().names()[:3] == ["*", "^s$", "prediction"]
    assert run("predict odd.glassnet odd.csv --keep * --keep ^s$").rows()[1][:2] == ["Torgersen", "male"]
    assert run("columns out.parquet --json").json()["columns"][0]["categories"] == 3


def test_a_dataframe_may_have_such_names_too(penguins_csv):
    frame = pd.read_csv(penguins_csv).astype({"sex": "category"})
    odd = frame.rename(columns={"island": "^a.*$", "sex": "^b$", "year": "*"})
    plain, renamed = (glassnet.train(each, "species", epochs=2, n_members=1) for each in (frame, odd))
    assert renamed.metrics == plain.metrics


def long_file(cells, n_rows=1500):
    """A file whose column ends in these cells, after many like the first."""
    return "a;b\n" + "".join(f"{cell};x\n" for cell in [cells[0]] * n_rows + cells[1:])


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        (["1", "2.5"], 2.5),
        (["1", "2,5"], 2.5),
        (["NA", "7"], 7),
        (["1.250", "2.5"], 2.5),
        (["1", " 3 "], 3),
        (["1", "3\u00a0"], 3),
        (["1", '" 3"'], 3),
        (["1", "007"], "007"),
        (["1", "NA", str(2**53 + 1)], str(2**53 + 1)),
        (["1.5", "2,5"], "2,5"),
        (["2024-01-01", "2024-01-02 10:30"], datetime(2024, 1, 2, 10, 30)),
        (["2024-01-01", "2024-02-30"], "2024-02-30"),
        (["2024-01-01T00:00:00Z", "2024-01-01T00:00:00"], "2024-01-01T00:00:00"),
    ],
)
def test_a_late_cell_counts_as_the_first_do(cells, last):
    column = read(long_file(cells)).columns[0]
    assert (column.spellings or column.values.tolist())[-1] == last


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03-31T01:30:00Z", "NA", "1969-12-31T23:59:59.9999999Z"],
        ["2024-03-31 01:30:00.25", "", "2024-03-31 01:30:01"],
        ["2024-03-31 01:30 UTC", "2024-04-01 23:59 UTC"],
        ["2024-01-31 01:30:00+01:00", "", "2024-07-01 00:00:00+02:00"],
        ["2024-01-31T01:30-03:30", "2024-07-01T00:00-02:30"],
    ],
)
def test_timestamps_are_converted_as_their_text_is_read(cells):
    converted = read(long_file(cells)).columns[0]
    text = Column.from_text("a", [cells[0]] * 1500 + cells[1:])
    clock, _, _ = text.dates(None)
    assert converted.is_datetime
    assert converted.zone == text.find_zone(clock)
    assert_array_equal(converted.dates(None)[0], clock)


def test_an_unused_column_is_read_only_if_it_may_show_a_decimal_mark():
    def table(used):
        raw, _ = read_csv(f"a;b\n{used};2,5\n".encode(), ReadOptions(), print)
        return to_table(raw, unused=["b"])

    assert table("3").columns[1].values.tolist() == [0]
    assert table("3.750").decimal_mark() == ","
