"""`glassnet.read_table`: the commands' reader, as a Polars dataframe."""

import gzip
import io
import re
import warnings
from datetime import date, datetime, timedelta

import polars as pl
import pytest
from numpy.testing import assert_array_equal
from polars.testing import assert_frame_equal, assert_series_equal

import glassnet
from glassnet import DataWarning, GlassnetError
from tests.tables import workbook

SALES = pl.DataFrame(
    {
        "town": ["Zürich", None, "Málaga"],
        "units": [3, None, 12],
        "price": [1234.5, 0.25, None],
        "paid": [True, False, None],
        "day": [date(2024, 3, 31), None, date(2024, 4, 1)],
    }
)
GERMAN = """Umsätze

town;units;price;paid;day
Zürich;3;1.234,50 €;TRUE;31.03.2024
;-;0,25 €;FALSE;
Málaga;12;;;01.04.2024
Summe;15;1.234,75 €;;
"""
QUICK = {"hidden_layer_sizes": (16,), "epochs": 5, "n_members": 2}


@pytest.fixture
def read(tmp_path):
    """Reads a file that has this content."""

    def read(content, **options):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return glassnet.read_table(path, **options)

    return read


def parquet(frame):
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


def beside_another(cells):
    return "c,x\n" + "".join(f"{cell},{row}.5\n" for row, cell in enumerate(cells))


FORMATS = {
    "csv": SALES.write_csv(),
    "missing as NA": SALES.write_csv(null_value="NA"),
    "tabs in utf-16": SALES.write_csv(separator="\t").encode("utf-16"),
    "gzip": gzip.compress(SALES.write_csv().encode()),
    "excel": workbook(sales=[SALES.columns, *SALES.rows()]),
    "parquet": parquet(SALES),
}


@pytest.mark.parametrize("content", FORMATS.values(), ids=FORMATS)
def test_every_format_gives_the_same_dataframe(read, content):
    assert_frame_equal(read(content), SALES)


def test_what_is_skipped_is_a_warning_at_the_users_line(read):
    with pytest.warns(DataWarning) as caught:
        assert_frame_equal(read(GERMAN.encode("cp1252")), SALES)
    assert [str(each.message) for each in caught] == [
        "Skipped 1 line above the header.",
        "Left out 1 row of totals. If there are none, pass no_totals=True.",
    ]
    assert {each.filename for each in caught} == {__file__}


def test_a_folder_gives_its_names_values_as_a_column(tmp_path):
    for year in 2023, 2024:
        (tmp_path / f"year={year}").mkdir()
        SALES.write_parquet(tmp_path / f"year={year}" / "0.parquet")
    expected = pl.concat([SALES, SALES]).with_columns(year=pl.Series([2023] * 3 + [2024] * 3))
    assert_frame_equal(glassnet.read_table(str(tmp_path)), expected)


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SALES.write_csv().encode())))
    assert_frame_equal(glassnet.read_table("-"), SALES)


def test_a_file_of_a_size_to_stream_is_read_whole(read, streamed):
    # Only the last rows show that the day is first and that the codes are text.
    days = [date(2024, 4, 3)] * 2999 + [date(2024, 4, 13)]
    frame = pl.DataFrame({"n": [*range(2999), None], "day": days, "code": ["12"] * 2999 + ["007"]})
    text = frame.write_csv(date_format="%d/%m/%Y").replace("00,", "00,03/04/2024,12\n,,\n-1,", 20)
    streamed(characters=3000)
    assert_frame_equal(read(parquet(frame)), frame)
    with pytest.warns(DataWarning) as caught:
        rows = read(text)
    assert_frame_equal(rows.filter(pl.col("n").ne_missing(-1)), frame)
    assert [str(each.message) for each in caught] == ["Skipped 20 empty rows."]


@pytest.mark.parametrize(
    ("cells", "values", "dtype"),
    [
        (["1", "+2", "-3"], [1, 2, -3], pl.Int64),
        (["1", "", "NA", "-", "None", "3"], [1, None, None, None, None, 3], pl.Int64),
        ([2**62 + 1, "", 2**62 + 2], [2**62 + 1, None, 2**62 + 2], pl.Int64),
        ([10**19 + 1, "NA", 10**19 + 2], [str(10**19 + 1), None, str(10**19 + 2)], pl.String),
        (["1.0", "2.0"], [1, 2], pl.Float64),
        (["1e3", "NaN", "-inf"], [1000, None, float("-inf")], pl.Float64),
        (['"$1,200"', "(3)", '"$3,400,000"'], [1200, -3, 3_400_000], pl.Float64),
        (["40%", "5.5%", ""], [40, 5.5, None], pl.Float64),
        ([f"{n} kg" for n in range(6)], range(6), pl.Float64),
        (["14:30", "9:00"], [14.5, 9], pl.Float64),
        (["true", "", "FALSE"], [True, None, False], pl.Boolean),
        (["true", "0", "2"], [1, 0, 2], pl.Float64),
        (["2024-03-31", "NA"], [date(2024, 3, 31), None], pl.Date),
        (["31 Mar 2024", "04/13/2024"], [date(2024, 3, 31), date(2024, 4, 13)], pl.Date),
        (["20240331", "20240401"], [date(2024, 3, 31), date(2024, 4, 1)], pl.Date),
        (["2024-03-31 14:05", "2024-04-01"], [datetime(2024, 3, 31, 14, 5), datetime(2024, 4, 1)], pl.Datetime),
        (["2024-03-31T14:05:06.789", ""], [datetime(2024, 3, 31, 14, 5, 6), None], pl.Datetime),
        (["2024-03-31T14:05Z", ""], [datetime(2024, 3, 31, 14, 5), None], pl.Datetime("us", "UTC")),
        (["59:30", "1:00:30", ""], [timedelta(seconds=3570), timedelta(seconds=3630), None], pl.Duration("us")),
        (["00501", "20095", ""], ["00501", "20095", None], pl.String),
        (["1", "2", "3", "4+"], ["1", "2", "3", "4+"], pl.String),
        (["Tea", " tea ", "None"], ["Tea", "tea", "None"], pl.String),
        (["", "NA"], [None, None], pl.Float64),
    ],
)
def test_dtypes(read, cells, values, dtype):
    assert_series_equal(read(beside_another(cells))["c"], pl.Series("c", values, dtype), check_exact=True)


def test_na_among_words_is_text_unless_the_files_numbers_use_it(read):
    assert read("region,x\nEU,1.5\nNA,\nEU,2.5\n")["region"].to_list() == ["EU", "NA", "EU"]
    assert read("region,x\nEU,1.5\nNA,NA\nEU,2.5\n")["region"].to_list() == ["EU", None, "EU"]


def test_a_column_that_training_would_leave_out_is_kept(read):
    frame = pl.DataFrame({"id": range(50), "name": [f"person {n}" for n in range(50)], "year": [2024] * 50})
    assert_frame_equal(read(frame.write_csv()), frame)


@pytest.mark.parametrize("kind", [None, "category", "ignore", "number"])
def test_parquet_keeps_its_types(read, kind):
    frame = pl.DataFrame(
        {
            "small": pl.Series([1, None], dtype=pl.Int8),
            "id": [2**62 + 1, None],
            "size": pl.Series(["S", None], dtype=pl.Categorical),
            "list": [[1], [2, 3]],
            "when": pl.Series([datetime(2024, 3, 31, 1, 2, 3, 4), None]).dt.replace_time_zone("UTC"),
        }
    )
    kinds = {"small": kind, "id": kind} if kind else None
    assert_frame_equal(read(parquet(frame), column_kinds=kinds), frame)


@pytest.mark.parametrize("write", [pl.DataFrame.write_csv, parquet])
def test_odd_names_are_kept(read, write):
    names = ["*", "^a.*$", "größe (m²)", "a,b", "0", "column_1"]
    frame = pl.DataFrame([pl.Series(name, [f"{position}.5", "7.25"]) for position, name in enumerate(names)])
    rows = read(write(frame), column_kinds={"*": "category"})
    assert rows.columns == names
    assert rows.row(0) == ("0.5", 1.5, 2.5, 3.5, 4.5, 5.5)


@pytest.mark.parametrize("name", ["*", "^a.*$"])
def test_a_name_that_polars_takes_for_a_pattern_may_have_any_dtype(read, name):
    for series in SALES:
        assert_frame_equal(read(SALES.write_csv().replace(series.name, name)).rename({name: series.name}), SALES)


def test_names_are_tidied_and_missing_ones_made_up(read):
    assert read(', net   price ,"two\nlines"\n0,1.5,2\n1,2.5,7\n').columns == ["Unnamed: 0", "net price", "two lines"]


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1.10", "1.1", ""], "category", ["1.10", "1.1", None]),
        (["$5", "2024-01-01"], "ignore", ["$5", "2024-01-01"]),
        (["007", "soon", "12"], "number", [7, None, 12]),
        ([10**19, 10**20], "number", [1e19, 1e20]),
        (["2024-03-31", "soon", "never"], "date", [date(2024, 3, 31), None, None]),
    ],
)
@pytest.mark.parametrize("name", ["c", "C", 1])
def test_column_kinds(read, cells, kind, values, name):
    assert_series_equal(read(beside_another(cells), column_kinds={name: kind})["c"], pl.Series("c", values))


SHEETS = workbook(first=[["a"], [1]], second=[["b"], [2]])


@pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
@pytest.mark.parametrize(
    ("content", "options", "columns"),
    [
        (SHEETS, {"sheet": "second"}, {"b": [2]}),
        (SHEETS, {"sheet": 2}, {"b": [2]}),
        ("a,b\nc,d\nx,y\n", {"header": 2}, {"c": ["x"], "d": ["y"]}),
        ("a,b\nx,y\n", {"no_header": True}, {"column_1": ["a", "x"], "column_2": ["b", "y"]}),
        ("a:b\nx:y\n", {"separator": ":"}, {"a": ["x"], "b": ["y"]}),
        ("a b\nx y\n", {"separator": "space"}, {"a": ["x"], "b": ["y"]}),
        ("a;b\n3.750;x\n", {"decimal": "point"}, {"a": [3.75], "b": ["x"]}),
        ("a;b\n3.750;x\n", {"decimal": "comma"}, {"a": [3750], "b": ["x"]}),
        ("a\n03/04/2024\n", {"dates": "day-first"}, {"a": [date(2024, 4, 3)]}),
        ("a\n03/04/2024\n", {"dates": "month-first"}, {"a": [date(2024, 3, 4)]}),
        ("a,b\n1,2\n3\n5,9\n", {"ragged": "pad"}, {"a": [1, 3, 5], "b": [2, None, 9]}),
        ("a,b\n1,2\n3\n5,9\n", {"ragged": "skip"}, {"a": [1, 5], "b": [2, 9]}),
        ('a,b\n1,"\n2,"\n', {"quotes": "text"}, {"a": [1, 2], "b": ['"', '"']}),
        ('a,b\n1,"x\n2,y"\n', {"quotes": "enclose"}, {"a": [1], "b": ["x\n2,y"]}),
        ("a,b\nx,1\ny,2\nTotal,3\n", {"no_totals": True}, {"a": ["x", "y", "Total"], "b": [1, 2, 3]}),
        ("имя\nИван\n".encode("cp1251"), {"encoding": "cp1251"}, {"имя": ["Иван"]}),
    ],
    ids=lambda each: "",
)
def test_each_option(read, content, options, columns):
    assert read(content, **options).to_dict(as_series=False) == columns


@pytest.mark.parametrize(
    ("content", "cure"),
    [
        ("a;b\n3.750;x\n", "decimal='point' or decimal='comma'"),
        ("a\n03/04/2024\n", "dates='day-first' or dates='month-first'"),
        ("a\n5/20/48\n5/20/52\n", "column_kinds={'a': 'ignore'}"),
        (beside_another([*(f"{n}.25" for n in range(30)), "soon"]), "column_kinds={'c': 'number'}"),
        ("a,b\n1,2\n3\n5,9\n", "ragged='pad' fills it with missing values, or ragged='skip'"),
        ('a,b\n1,x\n2,"y\n3,z\n', "quotes='text'"),
        ('a,b\n1,"x\n2,y"\n', "quotes='enclose'"),
        ("1.5,2.5,label\n7.5,3.5,a\n9.5,1.5,a\n8.5,0.5,a\n", "header=1 or no_header=True"),
        ("1.5,2.5\n7.5,3.5\n", "If it is a header, pass header=1."),
        ("a,a\n1,2\n", "no_header=True"),
        ("sep=§\na§b\n", "the separator option"),
        (bytes(range(256)), "encoding='shift_jis'"),
        (SHEETS, "the sheet option"),
    ],
    ids=lambda each: "",
)
def test_a_message_names_the_option_as_python_spells_it(read, content, cure):
    with pytest.raises((GlassnetError, DataWarning), match=re.escape(cure)) as caught:
        read(content)
    assert "--" not in str(caught.value)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"seperator": ";"}, TypeError, "read_table() has no option 'seperator'; did you mean 'separator'?"),
        ({"kind": {"town": "category"}}, TypeError, "did you mean 'column_kinds'"),
        ({"is_workbook": True}, TypeError, "has no option 'is_workbook'"),
        (
            {"decimal": ","},
            GlassnetError,
            "The 'decimal' parameter of read_table must be a str among {'point', 'comma'}",
        ),
        ({"dates": "dayfirst"}, GlassnetError, "did you mean 'day-first'?"),
        ({"separator": "||"}, GlassnetError, "must be one ASCII character"),
        ({"header": 0}, GlassnetError, "must be an int in the range [1, inf)"),
        ({"header": 9}, GlassnetError, "there is nothing from line 9 on"),
        ({"header": 1, "no_header": True}, GlassnetError, "header and no_header contradict each other"),
        ({"encoding": "klingon"}, GlassnetError, "cannot read it as klingon"),
        ({"column_kinds": ["town"]}, GlassnetError, "The 'column_kinds' parameter of read_table must be"),
        ({"column_kinds": {"twon": "category"}}, GlassnetError, "there is no column 'twon'; did you mean 'town'?"),
        ({"column_kinds": {"town": "categry"}}, GlassnetError, "did you mean 'category'?"),
        ({"column_kinds": {"town": "number"}}, GlassnetError, "nothing in column 'town' reads as a number"),
    ],
)
def test_a_bad_option_is_named(read, options, error, message):
    with pytest.raises(error, match=re.escape(message)):
        read(SALES.write_csv(), **options)


def test_what_is_no_file_is_named(tmp_path):
    with pytest.raises(GlassnetError, match=r"there is no file .*nowhere\.csv"):
        glassnet.read_table(tmp_path / "nowhere.csv")
    with pytest.raises(GlassnetError, match="needs the path of a file, not a StringIO"):
        glassnet.read_table(io.StringIO("a,b\n1,2\n"))


@pytest.mark.parametrize("target", ["species", "sex", "body_mass_g", "heavy"])
@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_training_on_what_it_read_gives_the_model_of_the_file(tmp_path, penguins_csv, suffix, target):
    row = pl.int_range(pl.len())
    frame = pl.read_csv(penguins_csv, null_values="NA").with_columns(
        heavy=pl.col("body_mass_g") > 4000,
        seen=pl.date(2024, row % 12 + 1, row % 28 + 1),
        nest=(row % 7).cast(pl.String).str.zfill(3),
        fed=pl.format("{}%", row * 7 % 90),
        tag=row + 10**17,
        note=pl.lit(None, pl.String),
    )
    text = frame.write_csv(separator=";", decimal_comma=True, date_format="%d.%m.%Y")
    contents = {
        ".csv": text.replace("true", "True").replace("false", "False").encode(),  # a file's labels keep their spelling
        ".xlsx": workbook(birds=[["Birds"], frame.columns, *frame.rows()]),
        ".parquet": parquet(frame),
    }
    path = tmp_path / f"birds{suffix}"
    path.write_bytes(contents[suffix])
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        rows = glassnet.read_table(path)
        from_file, from_rows = (glassnet.train(data, target, **QUICK) for data in (path, rows))
        method = "predict" if target == "body_mass_g" else "predict_proba"
        assert_array_equal(getattr(from_rows.model, method)(rows), getattr(from_file.model, method)(rows))
    assert from_rows.metrics == from_file.metrics
    assert_frame_equal(from_rows.predictions, from_file.predictions, check_exact=True)


def test_a_long_file_whose_columns_are_told_by_samples(tmp_path, monkeypatch):
    rows = pl.int_range(25_000, eager=True)
    columns = {
        "count": rows.cast(pl.String).scatter(7, "NA"),
        "size": (rows / 8).cast(pl.String).scatter(20_000, "NaN"),
        "name": ("user " + rows.cast(pl.String)).scatter([3, 24_000], "NA"),
        "region": ("area " + (rows % 53).cast(pl.String)).scatter(range(100, 200), "NA").scatter(24_000, ""),
        "price": "$" + rows.cast(pl.String),
        "date": (40_000 + rows % 900).cast(pl.String),
    }
    pl.DataFrame(columns).write_csv(tmp_path / "long.csv")
    monkeypatch.setattr(pl, "thread_pool_size", lambda: 2)
    frame = glassnet.read_table(tmp_path / "long.csv")
    assert frame.dtypes == [pl.Int64, pl.Float64, pl.String, pl.String, pl.Float64, pl.Date]
    assert frame.null_count().row(0) == (1, 1, 2, 1, 0, 0)  # beside a blank, NA is a region
    assert frame.row(-1) == (24_999, 24_999 / 8, "user 24999", "area 36", 24_999, date(2011, 6, 5))
