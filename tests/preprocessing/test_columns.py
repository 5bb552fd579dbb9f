"""What cells mean, and how each column is read."""

import numpy as np
import pytest
from glassnet.tables.dates import read_dates
from glassnet.tables.kinds import infer_readings, read_levels
from glassnet.tables.table import Column, Table
from glassnet.tables.targets import infer_task, read_answers
from numpy.testing import assert_array_equal

from glassnet import GlassnetError

ROWS = 40
MEASURED = [f"{n * 1.37:.2f}" for n in range(ROWS)]


def column(cells, name="c"):
    return Column(name, cells) if isinstance(cells, np.ndarray) else Column.of_text(name, cells)


def reading(cells, name="c", kinds=None):
    other = Column("other", np.linspace(0, 1, len(cells)))
    return infer_readings(Table([column(cells, name), other], len(cells)), kinds)[0]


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
    values, is_word = column([spelling]).numbers(None)
    assert_array_equal(values, [value])
    assert is_word.tolist() == [np.isnan(value)]


@pytest.mark.parametrize(
    ("spelling", "moment"),
    [
        *[(text, "2024-03-31") for text in ("2024-03-31", "2024/3/31", "31/03/2024", "3/31/24", "31.3.2024")],
        *[(text, "2024-03-31") for text in ("31 Mar 2024", "31-MAR-24", "Sunday, March 31st, 2024")],
        ("2024-03-31T14:05:06.789+02:00", "2024-03-31T14:05:06"),
        ("20240331", "2024-03-31"),
        ("5/20/55", "1955-05-20"),
        *[(text, "2024-03-01") for text in ("2024-03", "Mar 2024")],
        ("3/31/2024 12:05 AM", "2024-03-31T00:05"),
        ("3/31/2024 2:05 PM", "2024-03-31T14:05"),
        *[(text, "NaT") for text in ("2024-02-30", "1.2.10", "31 Foo 2024")],
    ],
)
def test_dates(spelling, moment):
    assert_array_equal(read_dates(column([spelling]), None).moments, np.array([moment], "datetime64[s]"))


def test_one_date_settles_the_order_of_the_others():
    assert str(read_dates(column(["03/04/2024", "13/04/2024"]), day_first=None).moments[0])[:10] == "2024-04-03"
    assert str(read_dates(column(["03/04/2024"]), day_first=False).moments[0])[:10] == "2024-03-04"


@pytest.mark.parametrize(
    ("cells", "name", "kind"),
    [
        (MEASURED, "c", "number"),
        ([f"{each} mm" for each in MEASURED], "c", "number"),
        (["True", "false"] * 20, "c", "number"),
        (["1", "2", "3", "4+"] * 10, "c", "category"),
        (["01234", "20095"] * 20, "c", "category"),
        ([f"level {n // 2}" for n in range(ROWS)], "c", "category"),
        (["2024-01-01", "2024-01-02", ""] * 10, "c", "date"),
        ([f"person {n}" for n in range(ROWS)], "c", "ignore"),
        (np.arange(ROWS), "c", "ignore"),
        (np.arange(ROWS, 0, -1), "c", "ignore"),
        (np.arange(ROWS) * 17 + 5000, "customerId", "ignore"),
        (np.arange(ROWS) * 17 + 5000, "paid", "number"),
        (np.arange(ROWS) + 1980, "year", "number"),
        (np.arange(ROWS), "day", "number"),
        (np.arange(ROWS) + 0.5, "c", "number"),
        (np.arange(ROWS) + 0.5, "id", "number"),
        (np.arange(6), "id", "ignore"),
        ([*MEASURED, "05"], "c", "number"),
        (np.arange(20240101, 20240131), "c", "date"),
        (np.random.default_rng(0).permutation(70)[:60] + 30, "score", "number"),
        (np.arange(ROWS) * 17 + 5000, "CUSTOMERID", "ignore"),
        (np.array([7, 2, 9, 4]), "Unnamed: 0", "ignore"),
        (np.r_[1:50, 1:30], "Sample Number", "ignore"),
        (np.r_[1:50, 1:30], "lap", "number"),
        (np.arange(ROWS) % 4, "seat number", "number"),
        (np.r_[np.nan, 1, 1, 3:ROWS, 9999], "No", "ignore"),
        (np.delete(np.arange(1000, 1100), slice(None, None, 3)), "Sample", "ignore"),
        (np.random.default_rng(0).integers(20, 80, ROWS), "c", "number"),
        (np.full(ROWS, 2007), "c", "ignore"),
        (np.full(ROWS, np.nan), "c", "ignore"),
        (np.array([1, np.nan] * 20), "c", "number"),
        (["", "NA"] * 20, "c", "ignore"),
    ],
)
def test_kinds(cells, name, kind):
    assert reading(cells, name).kind == kind


def test_a_typing_mistake_among_ratings_is_named():
    assert "for '1O' among its numbers" in reading([*"12345" * 8, "1O"]).reason


def test_a_lone_counter_is_the_input():
    assert infer_readings(Table([column(np.arange(ROWS))], ROWS))[0].kind == "number"


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*MEASURED, "about 3"], "'about 3' in row 41.*--kind"),
        ([*(f"{each} mm" for each in MEASURED), "4 cm"], "'4 cm' in row 41"),
        ([*MEASURED, *"abcdef"], "'a' in row 41"),
        (["$1", "€2"], "mixes the currencies"),
        (["5/20/48", "5/20/52"], "four digits"),
        ([f"{23 + day % 2}.03.{day:02}" for day in range(1, 29)], "four digits"),
        (["1.5", "2,5"], "mixes decimal marks"),
        (["03/04/2024", "05/06/2024"], "--dates day-first"),
        (["13/04/2024", "04/13/2024"], "one order throughout"),
        (["2024-01-01", "2024-01-02", "soon"], "'soon' in row 3"),
    ],
)
def test_doubt_is_an_error_that_names_the_column(cells, message):
    with pytest.raises(GlassnetError, match=message) as caught:
        reading(cells)
    assert "column 'c'" in str(caught.value)


def test_kinds_can_be_overridden():
    assert reading([*MEASURED, "about 3"], kinds={"c": "number"}).words_are_gaps
    assert reading(np.arange(ROWS), kinds={"C": "number"}).kind == "number"
    for kinds, message in [({"othr": "ignore"}, "did you mean 'other'"), ({"c": "date"}, "nothing in column 'c'")]:
        with pytest.raises(GlassnetError, match=message):
            reading(MEASURED, kinds=kinds)


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["Café", " café", "CAFE\u0301", "tea  time", "NA", "", "None"], ["", "café", "none", "tea time"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["NY", "ny", "Ca", "CA"], ["ca", "ny"]),
        (["AB", "aB", "Ab"], ["AB", "Ab", "aB"]),
        (["Y", "y", "N"], ["n", "y"]),
        (["2", "2.0", "two"], ["2", "two"]),
    ],
)
def test_which_spellings_are_one_category(cells, levels):
    assert read_levels(column(cells), reading(cells).keeps_case)[0] == levels


@pytest.mark.parametrize(
    ("cells", "task"),
    [
        (["a", "b"], "classification"),
        (["0.5", "1.5"] * 9, "classification"),
        (list("0123456789") * 3, "classification"),
        ([str(n) for n in range(11)] * 3, "regression"),
        (["3", "10", "250"], "regression"),
        ([f"{n:03}" for n in range(15)] * 3, "classification"),
        (MEASURED, "regression"),
        ([f"{n} kg" for n in range(ROWS)], "regression"),
    ],
)
def test_tasks(cells, task):
    assert infer_task(column(cells), Table([], len(cells)))[0] == task


@pytest.mark.parametrize(
    ("cells", "gap_marks", "labels", "positions"),
    [
        (["Yes", "No", "None", ""], (), ["No", "None", "Yes"], [2, 0, 1, -1]),
        (["EU", "NA"], (), ["EU", "NA"], [0, 1]),
        (["EU", "NA"], ["NA"], ["EU"], [0, -1]),
        (["10", "9", "NA"], (), [9, 10], [1, 0, -1]),
        (["+1", "-1", "1", "1"], (), [-1, 1], [1, 0, 1, 1]),
        (["01", "02"], (), ["01", "02"], [0, 1]),
        (["True", "False"], (), [False, True], [1, 0]),
        (["Cat", "cat ", "Cat", "dog"], (), ["Cat", "dog"], [0, 0, 0, 1]),
    ],
)
def test_labels_keep_their_spelling(cells, gap_marks, labels, positions):
    table = Table([], len(cells), gap_marks=frozenset(gap_marks))
    answers = read_answers(column(cells), table, "classification", lambda notice: None)
    assert (list(map(repr, answers.labels.tolist())), answers.values.tolist()) == (list(map(repr, labels)), positions)
