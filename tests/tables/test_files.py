"""A file as people save it reads like the clean one, or gets a message that names the cause."""

import csv
import gzip
import io

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from glassnet import GlassnetError
from glassnet.tables.delimited import read_delimited
from glassnet.tables.files import read_table
from glassnet.tables.kinds import infer_readings

CLEAN = "town,mass,length\nZürich,3750,39.1\nMálaga,4250,-40.25\nBesançon,,1200.5\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, notices=None, **options):
        path = tmp_path / "table[1].csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, (notices if notices is not None else []).append, **options)

    return read


def cells(column):
    spellings, codes = column.text()
    return [spellings[code] for code in codes]


def parquet(text):
    pl.read_csv(text.encode()).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "parquet": parquet(CLEAN),
    "gzip": gzip.compress(CLEAN.encode()),
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")},
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("3750", "3.750").replace("4250", "4.250").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("3750", '"3,750"').replace("4250", '"4,250"'),
    "sep line": "sep=;\n" + SEMICOLONS,
    "title": "Birds of 2024\n\n" + CLEAN,
    "padded title": "Birds,,\n,,\n" + CLEAN,
    "blank rows": CLEAN.replace("\nM", "\n\n,,\nM") + "\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators under the header": CLEAN.replace("\n", ",\n").replace("length,", "length"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",3750", ', "3750"'),
    "totals": CLEAN + "Total,8000,1199.35\n",
    "symbols": CLEAN.replace("3750", "$3750").replace("-40.25", "−40.25 %"),
    **{f"gap {mark}": CLEAN.replace(",,", f",{mark},") for mark in ("NA", "?", "-", "null", "None", "#N/A")},
}


@pytest.mark.parametrize("content", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_everyday_spellings(read, content):
    table = read(content)
    assert table.names == ["town", "mass", "length"]
    assert [reading.kind for reading in infer_readings(table)] == ["category", "number", "number"]
    assert cells(table.columns[0]) == ["Zürich", "Málaga", "Besançon"]
    assert_array_equal(table.columns[1].numbers(table.mark())[0], [3750, 4250, np.nan])
    assert_array_equal(table.columns[2].numbers(table.mark())[0], [39.1, -40.25, 1200.5])


def test_what_is_skipped_is_said(read):
    read("Birds\n" + CLEAN.replace("\nM", "\n,,\nM") + "Total,1,2\n,,\n", notices := [])
    assert notices == [
        "Skipped 1 line above the header.",
        "Skipped 1 empty row.",
        "Left out the last row, which holds totals.",
    ]


@pytest.mark.parametrize("content", ["a;b\n3.750;x\n4.250;y\n", 'a,b\n"3,750",x\n"4,250",y\n'])
def test_an_open_decimal_mark_must_be_settled(read, content):
    with pytest.raises(GlassnetError, match=r"column 'a' may be .*--decimal"):
        infer_readings(read(content))
    readings = {read(content, decimal=mark).columns[0].numbers(mark)[0][0] for mark in ".,"}
    assert readings == {3.75, 3750}


def test_three_decimals_in_a_comma_file_are_decimals(read):
    table = read("a,b\n3.750,x\n4.250,y\n")
    assert table.columns[0].numbers(table.mark())[0].tolist() == [3.75, 4.25]


def test_text_keeps_its_spelling(read):
    table = read('zip,label,size\n01234,1.10,5" pipe\n20095,1.1,"two\nlines"\n', keep_text=["Label"])
    assert [cells(column) for column in table.columns] == [
        ["01234", "20095"],
        ["1.10", "1.1"],
        ['5" pipe', "two\nlines"],
    ]


def test_a_blank_line_in_a_lone_column_is_a_row(read):
    assert_array_equal(read("x\n1.5\n\n2\n").columns[0].values, [1.5, np.nan, 2])


def test_another_encoding_can_be_named(read):
    assert read("имя,b\nИван,1\n".encode("cp1251"), encoding="cp1251").names == ["имя", "b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2 cells"),
        ("Title\na,b,c\n1,2,3\n1,2,3\n4,5,6,7\n", "line 5 has 4 cells"),
        ("a,b,c\nr1,1,2,3\nr2,4,5,6\n", "line 2 has 4 cells"),
        ('a,b\n1,x\n2,"y\n3,z\n', "quote that opens after line 2"),
        ("a,b,a\n1,2,3\n", "more than one column is named 'a'"),
        (b"PK\x03\x04" + bytes(range(256)), "not CSV or Parquet"),
        (parquet(CLEAN)[:-20], "damaged or cut short"),
        (gzip.compress(CLEAN.encode())[:-9], "damaged or cut short"),
    ],
)
def test_bad_files_are_named(read, content, message):
    with pytest.raises(GlassnetError, match=message) as caught:
        read(content)
    assert "table[1].csv" in str(caught.value)


WORDS = st.text("abü ,;\t|\"'\n", min_size=1, max_size=6).map(lambda text: f"x{text}x")


@given(st.lists(st.tuples(WORDS, WORDS, st.floats(allow_nan=False)), min_size=1, max_size=8), st.sampled_from(",;\t|"))
def test_what_pythons_csv_writes_reads_back(rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\n").writerows([("a", "b", "c"), *rows])
    table = read_delimited(text.getvalue(), pytest.fail, ())
    assert list(zip(*map(cells, table.columns[:2]), table.columns[2].numbers(".")[0], strict=True)) == rows
