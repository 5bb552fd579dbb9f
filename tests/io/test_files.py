"""A file as people save it reads like the clean one, or gets a message that names the cause."""

import csv
import datetime
import gzip
import io
from contextlib import ExitStack

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from glassnet.tables.files import open_table
from glassnet.tables.hints import NO_HEADER, Hints
from glassnet.tables.kinds import infer_readings
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from glassnet import GlassnetError

CLEAN = "town,mass,length\nZürich,3750,39.1\nMálaga,4250,-40.25\nBesançon,,1200.5\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def read(content, notices=None, keep_text=(), **hints):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    notify = (notices if notices is not None else []).append
    return open_table(file, "table[1].csv", Hints(**hints), notify, ExitStack()).table(keep_text)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def cells(column):
    spellings, codes = column.text()
    return [spellings[code] for code in codes]


def open_document(text):
    pd.read_csv(io.StringIO(text)).to_excel(buffer := io.BytesIO(), engine="odf", index=False)
    return buffer.getvalue()


def parquet(text):
    pl.read_csv(text.encode()).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


ROWS = [["town", "mass", "length"], *pl.read_csv(CLEAN.encode()).rows()]
SAME_AS_CLEAN = {
    "clean": CLEAN,
    "parquet": parquet(CLEAN),
    "excel": workbook(birds=ROWS),
    "excel, after an empty sheet": workbook(empty=[], birds=ROWS),
    "excel, dressed up": workbook(birds=[["Birds"], [], *([None, *row] for row in ROWS), [None, "Total", 8000]]),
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
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators under the header": CLEAN.replace("\n", ",\n").replace("length,", "length"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",3750", ', "3750"'),
    "totals": CLEAN + "Total,8000,1199.35\n",
    "symbols": CLEAN.replace("3750", "$3750").replace("-40.25", "−40.25 %"),
    **{f"gap {mark}": CLEAN.replace(",,", f",{mark},") for mark in ("NA", "?", "-", "null", "None", "#N/A")},
}


@pytest.mark.parametrize("content", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_everyday_spellings(content):
    table = read(content)
    assert table.names == ["town", "mass", "length"]
    assert [reading.kind for reading in infer_readings(table)] == ["category", "number", "number"]
    assert cells(table.columns[0]) == ["Zürich", "Málaga", "Besançon"]
    assert_array_equal(table.columns[1].numbers(table.mark())[0], [3750, 4250, np.nan])
    assert_array_equal(table.columns[2].numbers(table.mark())[0], [39.1, -40.25, 1200.5])


def test_what_is_skipped_is_said():
    read("Birds\n" + CLEAN.replace("\nM", "\n,,\nM") + "Total,1,2\n,,\n", notices := [])
    assert notices == [
        "Skipped 1 line above the header.",
        "Skipped 2 empty rows.",
        "Left out 1 row of totals. If there are none, pass --no-totals.",
    ]


@pytest.mark.parametrize(
    "content", ["a;b\n3.750;x\n4.250;y\n", "a\tb\n3.750 €\tx\n950 €\ty\n", 'a,b\n"3,750",x\n"4,250",y\n']
)
def test_an_open_decimal_mark_must_be_settled(content):
    with pytest.raises(GlassnetError, match=r"column 'a' may be .*--decimal"):
        infer_readings(read(content))
    readings = {read(content, decimal=mark).columns[0].numbers(mark)[0][0] for mark in ".,"}
    assert readings == {3.75, 3750}


def test_three_decimals_in_a_comma_file_are_decimals():
    table = read("a,b\n3.750,x\n4.250,y\n")
    assert table.columns[0].numbers(table.mark())[0].tolist() == [3.75, 4.25]


def test_text_keeps_its_spelling():
    table = read('zip,label,size\n01234,1.10,5" pipe\n20095,1.1,"two\nlines"\n', keep_text=["Label"])
    assert [cells(column) for column in table.columns] == [
        ["01234", "20095"],
        ["1.10", "1.1"],
        ['5" pipe', "two\nlines"],
    ]


def test_a_blank_line_in_a_lone_column_is_a_row():
    assert_array_equal(read("x\n1.5\n\n2\n").columns[0].values, [1.5, np.nan, 2])


def test_another_encoding_can_be_named():
    assert read("имя,b\nИван,1\n".encode("cp1251"), encoding="cp1251").names == ["имя", "b"]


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
        (bytes(range(256)), "not CSV, Parquet or Excel"),
        (workbook(birds=ROWS)[:-99], "no workbook"),
        (workbook(empty=[]), "sheets are empty"),
        (parquet(CLEAN)[:-20], "damaged or cut short"),
        (gzip.compress(CLEAN.encode())[:-9], "damaged or cut short"),
    ],
)
def test_bad_files_are_named(content, message):
    with pytest.raises(GlassnetError, match=message) as caught:
        read(content)
    assert "table[1].csv" in str(caught.value)


def test_ragged_lines_are_settled_by_an_option():
    short, long = "a,b,c\n1,2,3\n4,5\n6,7,8\n", "9,9,9,9\n"
    assert_array_equal(read(short, notices := [], ragged="pad").columns[2].values, [3, np.nan, 8])
    assert_array_equal(read(short + long, notices, ragged="skip").columns[0].values, [1, 6])
    assert notices == [
        "Filled up 1 ragged line, the first being line 3.",
        "Skipped 2 ragged lines, the first being line 3.",
    ]
    with pytest.raises(GlassnetError, match="line 5 has 4 cells"):
        read(short + long, ragged="pad")


@pytest.mark.parametrize(
    ("last", "is_totals"),
    [(",21,2.1", True), ("All,21,2.1", True), (",21,", True), ("x,21,2.1", False), ("All,21,2", False), (",,", True)],
)
def test_totals_are_known_by_their_sums(last, is_totals):
    content = "name,n,size\n" + "".join(f"x,{n},0.{n}\n" for n in range(1, 7)) + last
    assert read(content).rows == 7 - is_totals
    assert read(content, has_no_totals=True).rows == 6 + (last != ",,")


NUMBERS = "".join(f"{n}.5,{7 * n % 11}.25,{'ab'[n % 2]}\n" for n in range(12))
WORDS_ONLY = "".join(f"{['low', 'high'][n % 2]},{['x', 'y', 'z'][n % 3]},{['no', 'yes'][n > 5]}\n" for n in range(12))


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (NUMBERS, None),
        (WORDS_ONLY, None),
        ("Some birds\n" + NUMBERS, None),
        (NUMBERS.replace("0.5,", "?,", 1), None),
        ("".join(" " + line.replace(",", "   ", 1).replace(",", " ") for line in NUMBERS.splitlines(True)), None),
        (NUMBERS.replace(",", "\t").replace("\t", "\t\t", 1), None),
        ("size,low,label\n" + WORDS_ONLY, ["size", "low", "label"]),
        ("low,b,c\n" + WORDS_ONLY, ["low", "b", "c"]),
        ("0.5,,\n" + NUMBERS.partition("\n")[2], None),
        ("".join(f"{['ham', 'spam'][n % 2]},word {n},more {n}\n" for n in range(12)), None),
        ("size,colour,\n" + WORDS_ONLY, ["size", "colour", "Unnamed: 2"]),
        ("# a b y\n" + NUMBERS.replace(",", " "), ["a", "b", "y"]),
        ('"a" "b"\n' + "".join(f'"row {n}" {n}.5 {n % 5}\n' for n in range(12)), ["Unnamed: 0", "a", "b"]),
        ("0,1,2\n" + NUMBERS, ["0", "1", "2"]),
        ("2023,2024,label\n" + NUMBERS, ["2023", "2024", "label"]),
        ("x,2024,label\n" + NUMBERS, ["x", "2024", "label"]),
    ],
)
def test_whether_the_first_row_is_a_header(content, names):
    table = read(content)
    assert (table.rows, table.is_named, table.names) == (12, bool(names), names or ["column_1", "column_2", "column_3"])


def test_a_first_row_that_may_be_either_is_settled_by_an_option_or_by_a_known_name():
    content = "400.5,402.1,label\n" + NUMBERS
    with pytest.raises(GlassnetError, match=r"line 1 may be a header or data.*--header 1 or --no-header"):
        read(content)
    assert [read(content, **hints).rows for hints in ({"header": 1}, {"names": ["Label"]}, {"header": NO_HEADER})] == [
        12,
        12,
        13,
    ]
    assert read("a,b,c\n\nd,e,f\n" + WORDS_ONLY, header=3).names == ["d", "e", "f"]


def test_quotes_that_are_only_text():
    table = read('a\tb\tc\nx\t"\t1\ny\tok\t2\nz\t5"\t3\n', quotes="text")
    assert cells(table.columns[1]) == ['"', "ok", '5"']


def test_a_level_that_is_called_average_is_no_total():
    content = "quality,area\nGood,50\nPoor,70\nAverage,{}\n"
    assert [read(content.format(area)).rows for area in (55, 60, 120)] == [3, 2, 2]
    assert read(content.format(60), levels={"average"}).rows == 3
    assert read("name,n\nTotal,21\n" + "".join(f"x,{n}\n" for n in range(1, 7))).rows == 6


def test_a_workbooks_numbers_are_never_thousands():
    table = read(workbook(sheet=[["a", "b"], [1.125, "12,50"], [9.844, "3,25"]]))
    assert [each.numbers(table.mark())[0].tolist() for each in table.columns] == [[1.125, 9.844], [12.5, 3.25]]


def test_a_workbooks_sheets():
    content = workbook(first=[["a"], [1]], Second=[["b"], [2]])
    assert [read(content, notices := [], sheet=sheet).names for sheet in ("second", "2", None)] == [["b"], ["b"], ["a"]]
    assert notices == ["Read the sheet 'first', and not 'Second'; --sheet chooses another."]
    with pytest.raises(GlassnetError, match="no sheet 'Secnd'; did you mean 'Second'"):
        read(content, sheet="Secnd")


def test_a_workbooks_own_types():
    rows = [[datetime.date(2024, 4, 3), True, "007", 3.125], [datetime.datetime(2024, 5, 6, 7, 8), False, 12, 4.375]]
    table = read(workbook(sheet=[["when", "flag", "code", "size"], *rows]))
    assert [reading.kind for reading in infer_readings(table)] == ["date", "number", "category", "number"]
    assert table.columns[0].values.astype(str).tolist() == ["2024-04-03T00:00:00", "2024-05-06T07:08:00"]
    assert (cells(table.columns[2]), table.columns[3].numbers(table.mark())[0].tolist()) == (
        ["007", "12"],
        [3.125, 4.375],
    )


def test_a_cell_that_is_merged_down_counts_for_each_row():
    book = openpyxl.load_workbook(io.BytesIO(workbook(sheet=[["shop", "x"], ["a", 1], [None, 2], [None, 3]])))
    book.active.merge_cells("A2:A3")
    book.save(buffer := io.BytesIO())
    assert cells(read(buffer.getvalue()).columns[0]) == ["a", "a", ""]


def test_a_formulas_error_is_not_taken_for_a_gap():
    with pytest.raises(GlassnetError, match="'#DIV/0!' in row 21"):
        infer_readings(read(workbook(sheet=[["x"], *([n + 0.5] for n in range(20)), ["#DIV/0!"]])))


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
    assert table.columns[1].numbers(table.mark())[0].tolist() == [each / 100 for each in cents]


@given(
    st.lists(st.sampled_from([*',;\t"\n\n\r -.', "a", "1", "2.5", "NA", "Total", "é", "\0"]), max_size=40).map("".join)
)
def test_any_text_gives_a_table_or_a_message(content):
    try:
        table = read(content)
        assert {len(column.values) for column in table.columns} == {table.rows}
        assert len(infer_readings(table)) == len(table.columns)
    except GlassnetError as error:
        assert "\n" not in str(error)  # noqa: PT017


WORDS = st.text("abü ,;\t|\"'\n", min_size=1, max_size=6).map(lambda text: f"x{text}x")


@given(st.lists(st.tuples(WORDS, WORDS, st.floats(allow_nan=False)), min_size=1, max_size=8), st.sampled_from(",;\t|"))
def test_what_pythons_csv_writes_reads_back(rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\n").writerows([("a", "b", "c"), *rows])
    table = read(text.getvalue(), notices := [], quotes="enclose")
    assert not notices
    assert list(zip(*map(cells, table.columns[:2]), table.columns[2].numbers(".")[0], strict=True)) == rows
