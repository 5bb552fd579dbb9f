"""A file as people save it, in any format, reads like the clean one or gets a message that names the cause."""

import gzip
import io
import unicodedata
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from glassnet import GlassnetError, limits
from glassnet.errors import ignore
from glassnet.io.raw_table import RawTable
from glassnet.io.read_options import ReadOptions
from glassnet.io.reader import open_table
from tests.commands import QUICK
from tests.tables import BIRDS, CLEAN, PLAIN, SEMICOLONS, as_command, cells, kinds, read, workbook


def open_document(text):
    pd.read_csv(io.StringIO(text)).to_excel(buffer := io.BytesIO(), engine="odf", index=False)
    return buffer.getvalue()


def parquet(text):
    pl.read_csv(text.encode()).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def padded(text):
    """Return it as a spreadsheet saves it, after splitting it at its commas."""
    most = max(line.count(",") for line in text.splitlines())
    return "".join(line + "," * (most - line.count(",")) + "\n" for line in text.splitlines())


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "parquet": parquet(CLEAN),
    "excel": workbook(birds=BIRDS),
    "excel, after an empty sheet": workbook(empty=[], birds=BIRDS),
    "excel, dressed up": workbook(birds=[["Birds"], [], *([None, *row] for row in BIRDS), [None, "Total", 8000]]),
    "excel, numbers as text": workbook(birds=[line.split(";") for line in SEMICOLONS.splitlines()]),
    "open document": open_document(CLEAN),
    "gzip": gzip.compress(CLEAN.encode()),
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")},
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("3750", "3.750").replace("4250", "4.250").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("3750", '"3,750"').replace("4250", '"4,250"'),
    "padded with commas": padded(SEMICOLONS),
    "padded with commas, under a title": padded("Birds, 2024\n\n" + SEMICOLONS + "\n"),
    "padded with commas, with tabs": padded("Birds\n" + SEMICOLONS.replace(";", "\t")),
    "only the header padded": SEMICOLONS.replace("length", "length,,"),
    "commas after every line": SEMICOLONS.replace("\n", ",,,\n"),
    "sep line": "sep=;\n" + SEMICOLONS,
    "title": "Birds of 2024\n\n" + CLEAN,
    "padded title": "Birds,,\n,,\n" + CLEAN,
    "notes with commas": "Birds\nSeen in May, June, July, and later\n" + CLEAN,
    "a note as wide as the table": "Birds, bees, and more\n\n" + CLEAN,
    "comments": "# made, it seems, in May\n" + CLEAN,
    "notes below": CLEAN + "\nSource: a survey\nAll rights reserved,,\n",
    "totals and a source": CLEAN + 'Total (3 birds),"$8,000",\nAverage,4000,399.78\nSource: a survey,,\n',
    "units": CLEAN.replace("\nZ", "\n,g,mm\nZ").replace(",,", ",NA,"),
    "currency codes": CLEAN.replace("3750", "EUR 3750").replace("4250", "4 250 EUR"),
    "the header again": CLEAN.replace("\nM", "\ntown,mass,length\nM"),
    "blank rows": CLEAN.replace("\nM", "\n\n,,\nM") + "\n\n",
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters under the header": CLEAN.replace("\n", ",\n").replace("length,", "length"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",3750", ', "3750"'),
    "totals": CLEAN + "Total,8000,1199.35\n",
    "symbols": CLEAN.replace("3750", "$3750").replace("-40.25", "−40.25 %"),
    **{f"missing as {mark}": CLEAN.replace(",,", f",{mark},") for mark in ("NA", "?", "-", "null", "None", "#N/A")},
}


@pytest.mark.parametrize("content", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_everyday_spellings(content):
    table = read(content)
    assert table.names == ["town", "mass", "length"]
    assert kinds(table) == ["category", "number", "number"]
    assert cells(table.columns[0]) == ["Zürich", "Málaga", "Besançon"]
    assert_array_equal(table.columns[1].numbers(table.decimal_mark())[0], [3750, 4250, np.nan])
    assert_array_equal(table.columns[2].numbers(table.decimal_mark())[0], [39.1, -40.25, 1200.5])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2 cells.*--ragged pad"),
        ("Title\na,b,c\n1,2,3\n1,2,3\n4,5,6,7\n", "line 5 has 4 cells.*--ragged skip"),
        ("a,b,c\nr1,1,2,3\nr2,4,5,6\n", "line 2 has 4 cells"),
        ('a,b\n1,x\n2,"y\n3,z\n', "quote that opens after line 2"),
        ("a,b,c,\nx,500,2,\ny,1,200,4\nx,700,3,\n", "line 3 has 4 cells"),
        ('a\tb\tc\nx\t"\t1\ny\tok\t2\nz\t"\t3\n', "seems to take in 2 whole rows.*--quotes text"),
        ("a,b,a\n1,2,3\n", "more than one column is named 'a'"),
        (b"PK\x03\x04" + bytes(range(256)), "no workbook"),
        (bytes(range(256)), "not CSV, JSON, Parquet or Excel"),
        (workbook(birds=BIRDS)[:-99], "no workbook"),
        (workbook(empty=[]), "sheets are empty"),
        (parquet(CLEAN)[:-20], "damaged or cut short"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged or cut short"),
    ],
)
@as_command()
def test_bad_files_are_named(content, message):
    with pytest.raises(GlassnetError, match=message) as caught:
        read(content)
    assert "table[1].csv" in str(caught.value)


@given(
    st.lists(st.sampled_from([*',;\t"\n\n\r -.', "a", "1", "2.5", "NA", "Total", "é", "\0"]), max_size=40).map("".join)
)
def test_any_text_gives_a_table_or_a_message(content):
    try:
        table = read(content)
        assert {len(column.values) for column in table.columns} == {table.n_rows}
        assert len(kinds(table)) == len(table.columns)
    except GlassnetError as error:
        assert "\n" not in str(error)  # noqa: PT017


def test_streaming_begins_at_the_fixed_sizes(tmp_path, monkeypatch):
    (tmp_path / "text").write_bytes(PLAIN.encode())
    pl.read_csv(PLAIN.encode()).write_parquet(tmp_path / "typed")
    for name, limit, size in ("text", "STREAMED_BYTES", len(PLAIN)), ("typed", "STREAMED_CELLS", 1800):
        for most, is_whole in (size, True), (size - 1, False):
            monkeypatch.setattr(limits, limit, most)
            assert (
                isinstance(open_table(tmp_path / name, name, ReadOptions(), ignore, ExitStack()), RawTable) == is_whole
            )


@pytest.mark.parametrize("write", [pl.DataFrame.write_csv, pl.DataFrame.write_parquet])
def test_long_text_counts_as_many_cells(tmp_path, streamed, write):
    streamed()
    write(pl.DataFrame({"x": range(300), "note": "a" * 1000}), tmp_path / "data")
    assert open_table(tmp_path / "data", "data", ReadOptions(), ignore, ExitStack()).cells_per_row == 100


def untidy(frame, path):
    frame = frame.rename(columns=lambda name: f" {name.upper()} ")
    spoil = [str.lower, str.upper, " {} ".format, lambda text: unicodedata.normalize("NFD", text)]
    frame[" ISLAND "] = [spoil[row % 4](island) for row, island in enumerate(frame[" ISLAND "])]
    frame.iloc[::9, 0] = frame.iloc[::9, 0].str.lower()
    frame.to_csv(path, index=False, na_rep="?", date_format="%d %b %Y")


def german(frame, path):
    grams = frame["body_mass_g"].map("{:,.0f} €".format, na_action="ignore").str.replace(",", ".")
    text = frame.assign(body_mass_g=grams).to_csv(sep=";", decimal=",", index=False, date_format="%d.%m.%Y")
    Path(path).write_bytes(f"Vögel\n\n{text}Summe;;1;2;3;4\n".replace(";4\n", ";4;;;\n").encode("cp1252"))


WRITERS = {
    "excel": lambda frame, path: frame.to_excel(path, startrow=2, startcol=1, engine="openpyxl"),
    "parquet": lambda frame, path: pl.read_csv("clean.csv", try_parse_dates=True).write_parquet(path),
    "gzipped tabs": lambda frame, path: frame.to_csv(path, sep="\t", compression="gzip"),
    "utf-16": lambda frame, path: frame.to_csv(path, sep="|", encoding="utf-16", date_format="%m/%d/%Y"),
    "no header": lambda frame, path: frame.to_csv(path, header=False, index=False),
    "untidy": untidy,
    "german": german,
}


@pytest.mark.parametrize("rows", [None, 16])
@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_the_same_model_and_the_same_predictions(run, birds, write, rows):
    birds = birds if rows is None else birds[1::7][:rows]
    birds.to_csv("clean.csv", index=False)
    write(birds, Path("theirs.xlsx"))  # the name does not matter
    target = "1" if write is WRITERS["no header"] else "species"
    clean, theirs = (
        run(f"train {data} --target {target} --out {data}.glassnet --json {QUICK}").json()
        for data in ("clean.csv", "theirs.xlsx")
    )
    assert theirs["metrics"] == clean["metrics"]
    expected = run("predict clean.csv.glassnet clean.csv").rows()
    assert len(expected) == 1 + len(birds)
    assert run("predict theirs.xlsx.glassnet clean.csv").rows() == expected
    assert run("predict theirs.xlsx.glassnet theirs.xlsx").rows() == expected
    assert run(f"evaluate clean.csv.glassnet theirs.xlsx --target {target} --json").json()["rows"] == len(birds)


def test_semicolons_in_a_column_do_not_make_its_commas_padding():
    table = read("tags,n,note\n" + "a;b,1,\nc;d,2,\n" * 9)
    assert (table.names, cells(table.columns[0])[0]) == (["tags", "n", "note"], "a;b")
