"""What a file as a whole shows about its columns."""

import pandas as pd
import polars as pl
import pytest

import glassnet
from glassnet import GlassnetError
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
