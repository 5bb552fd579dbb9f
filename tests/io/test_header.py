"""Which of a file's lines are its header and its data."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from glassnet import GlassnetError
from tests.tables import CLEAN, as_command, read, workbook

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
    assert (table.n_rows, table.is_named, table.names) == (
        12,
        bool(names),
        names or ["column_1", "column_2", "column_3"],
    )


@as_command()
def test_a_first_row_that_may_be_either_is_settled_by_an_option_or_by_a_known_name():
    content = "400.5,402.1,label\n" + NUMBERS
    with pytest.raises(GlassnetError, match=r"line 1 may be a header or data.*--header 1 or --no-header"):
        read(content)
    assert [
        read(content, **options).n_rows
        for options in ({"header": 1}, {"expected_names": ["Label"]}, {"no_header": True})
    ] == [
        12,
        12,
        13,
    ]
    assert read("a,b,c\n\nd,e,f\n" + WORDS_ONLY, header=3).names == ["d", "e", "f"]


@as_command()
def test_what_is_skipped_is_said():
    read("Birds\n" + CLEAN.replace("\nM", "\n,,\nM") + "Total,8000,1199.35\n,,\n", notices := [])
    assert notices == [
        "Skipped 1 line above the header.",
        "Skipped 2 empty rows.",
        "Left out 1 row of totals. If there are none, pass --no-totals.",
    ]


def test_a_blank_line_in_a_lone_column_is_a_row():
    assert_array_equal(read("x\n1.5\n\n2\n").columns[0].values, [1.5, np.nan, 2])


@pytest.mark.parametrize(
    ("last", "is_totals"),
    [
        ("Total,21,2.1", True),
        ("Grand total,21,0.35", True),
        ("Sum,,2.1", True),
        ("Average,3.5,0.35", True),
        (",21,2.1", False),
        (",21,", False),
        ("All,21,2.1", False),
        ("y,21,2.1", False),
        ("Total,9,0.3", False),
        ("Total,4,", False),
        ("Average,8,0.35", False),
    ],
)
def test_totals_need_a_label_and_numbers_that_bear_it_out(last, is_totals):
    rows = "".join(f"x,{n},0.{n}\n" for n in range(1, 7))
    for content in f"name,n,size\n{rows}{last}\n", f"name,n,size\n{last}\n{rows}":
        assert read(content).n_rows == 7 - is_totals
        assert read(content, no_totals=True).n_rows == 7


def test_a_row_to_predict_that_sums_the_others_gets_its_prediction(run):
    rows = [f",{n},{2 * n},{3 * n},{4 * n},," for n in (1, 2, 3, 4, 5, 15)]
    header = "island,bill_length_mm,bill_depth_mm,flipper_length_mm,body_mass_g,sex,year"
    Path("new.csv").write_text("\n".join([header, *rows]))
    assert len(run("predict model.glassnet new.csv").rows()) == 1 + 6


@as_command()
def test_totals_that_are_not_the_sums_are_left_out_or_refused():
    with pytest.raises(GlassnetError, match=r"'Total' may be totals or data.*--no-totals"):
        read("firm,sales\nBP,5\nEni,8\nShell,4\nTotal,9\n")
    assert read("year,n\n2001,5\n2002,8\n2003,4\nTotal,3\n").n_rows == 3
    assert read("name,a,b,c\nx,1,2,3\ny,4,5,6\nz,7,8,9\nTotal,,,30\n").n_rows == 3


def test_a_category_that_is_called_average_is_no_total():
    content = "quality,area\nGood,50\nPoor,70\nAverage,{}\n"
    assert [read(content.format(area)).n_rows for area in (55, 60, 95)] == [3, 2, 3]
    assert read(content.format(60), known_categories={"average"}).n_rows == 3


FIGURES = [[f"town {n % 3}", n + 0.5, n * 7, n % 4, n * 3] for n in range(8)]
JOINED = ["town", "Sales 2022", "Sales 2023", "Cost 2022", "Cost 2023"]


def as_csv(rows):
    return "".join(",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows)


@pytest.mark.parametrize("save", [as_csv, lambda rows: workbook(figures=rows)])
@pytest.mark.parametrize("title", [[], [["Figures"], []]])
@pytest.mark.parametrize(
    ("upper", "first_below"),
    [
        (["town", "Sales", None, "Cost", None], None),
        (["town", "Sales", None, "Cost", None], "town"),
        (["town", "Sales", "Sales", "Cost", "Cost"], None),
        ([None, "Sales", None, "Cost", None], "town"),
    ],
)
def test_a_header_with_a_second_row_of_years(save, title, upper, first_below):
    content = save([*title, upper, [first_below, 2022, 2023, 2022, 2023], *FIGURES])
    for expected_names in [], ["town"], ["Cost 2023"], JOINED:
        table = read(content, expected_names=expected_names)
        assert (table.names, table.n_rows) == (JOINED, 8)


@pytest.mark.parametrize(
    ("lower", "names"),
    [
        (["name", 2022, 2023, 2022, 2023], ["town name", *JOINED[1:]]),
        ([None, 2022.0, 2023.0, 2022.0, 2023.0], JOINED),
        ([None, "2022/23", "2023/24", "2022/23", "2023/24"], ["town", "Sales 2022/23", "Sales 2023/24"]),
    ],
)
def test_other_second_rows_under_merged_names(lower, names):
    table = read(as_csv([["town", "Sales", None, "Cost", None], lower, *FIGURES]))
    assert (table.names[: len(names)], table.n_rows) == (names, 8)


@pytest.mark.parametrize("periods", [[1, 2], ["2024-01-01", "2024-02-01"]])
def test_other_values_under_merged_names_are_refused(periods):
    with pytest.raises(GlassnetError, match="line 2 may be a second row of the header"):
        read(as_csv([["town", "Sales", None, "Cost", None], [None, *periods, *periods], *FIGURES]))


@as_command()
def test_years_under_whole_names_are_refused_unless_they_are_like_the_data():
    content = as_csv([["town", "a", "b", "c", "d"], [None, 2020, 2020, 2021, 2021], *FIGURES])
    with pytest.raises(GlassnetError, match=r"line 2 may be a second row of the header.*--header 1"):
        read(content)
    assert read(content, header=1).n_rows == 9
    assert read("built,sold\n1990,2005\n1961,2011\n1975,1999\n").n_rows == 3
    assert read("town,area,price\nRome,1900,2000\nOslo,70,350\nBern,90,510\n").n_rows == 3


@pytest.mark.parametrize(
    ("content", "n_rows"),
    [
        ("1990,2005\n1961,1950\n1975,1999\n", 3),
        ("a,b\nNone,None\n1,2\n3,4\n", 3),
        ("a,b\n-,-\n1,2\n3,4\n", 3),
        ("a,b\n<5,<10\n1,2\n3,4\n", 3),
        ("a,b,c\n-,kg,1/s\n1,2,3\n3,4,5\n", 2),
        ("text,label\nnice day,\nso so,\n#winning today,\n", 3),
        ("text,label\nnice day,\nso so,\nNote to self: buy more,\n", 3),
    ],
)
def test_data_is_not_taken_for_a_header_units_or_notes(content, n_rows):
    assert read(content).n_rows == n_rows


def test_a_first_row_that_happens_to_count_up_is_not_dropped():
    with pytest.raises(GlassnetError, match="line 1 may be a header or data"):
        read("10,20,30,40\n7,3,9,4\n25,1,8,6\n")
    with pytest.raises(GlassnetError, match="line 1 may be a header or data"):
        read("red,huge\nblue,small\n", known_categories={"red", "blue", "small"})


def test_a_labelled_row_of_years_is_refused():
    rows = "".join(f"{'ab'[n % 2]},{n}.5,{n}.25\n" for n in range(12))
    with pytest.raises(GlassnetError, match="second row of the header"):
        read("region,sales,cost\nYear,2023,2023\n" + rows)
    assert read("region,sales,cost\nc,2000,2000\n" + rows).n_rows == 13
