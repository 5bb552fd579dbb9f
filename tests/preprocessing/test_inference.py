"""Which kind each column is taken for."""

import numpy as np
import pandas as pd
import pytest

from glassnet import GlassnetError
from glassnet.data.table import Column, Table
from glassnet.preprocessing.inference import infer_encoders
from tests.commands import QUICK
from tests.tables import MEASURED, N_ROWS, as_command, column


def inferred(cells, name="c", kinds=None):
    """Return the encoder that a column gets, beside another."""
    other = Column("other", np.linspace(0, 1, len(cells)))
    encoders, _ = infer_encoders(Table([column(cells, name), other], len(cells)), kinds)
    return encoders[0]


@pytest.mark.parametrize(
    ("cells", "name", "kind"),
    [
        (MEASURED, "c", "number"),
        ([f"{each} mm" for each in MEASURED], "c", "number"),
        (["True", "false"] * 20, "c", "number"),
        (["1", "2", "3", "4+"] * 10, "c", "category"),
        (["01234", "20095"] * 20, "c", "category"),
        ([f"level {n // 2}" for n in range(N_ROWS)], "c", "category"),
        (["2024-01-01", "2024-01-02", ""] * 10, "c", "date"),
        ([f"person {n}" for n in range(N_ROWS)], "c", "ignore"),
        (np.arange(200), "c", "ignore"),
        (np.arange(200, 0, -1), "c", "ignore"),
        (np.arange(N_ROWS) * 17 + 5000, "customerId", "ignore"),
        (np.arange(N_ROWS) * 17 + 5000, "paid", "number"),
        (np.arange(N_ROWS) + 1980, "year", "number"),
        (np.arange(N_ROWS), "day", "number"),
        (np.arange(N_ROWS) + 0.5, "c", "number"),
        (np.arange(N_ROWS) + 0.5, "id", "number"),
        (np.arange(6), "id", "ignore"),
        ([*MEASURED, "05"], "c", "number"),
        (np.arange(20240101, 20240131), "c", "date"),
        (np.random.default_rng(0).permutation(70)[:60] + 30, "score", "number"),
        (np.arange(N_ROWS) * 17 + 5000, "CUSTOMERID", "ignore"),
        (np.array([7, 2, 9, 4]), "Unnamed: 0", "ignore"),
        (np.r_[1:50, 1:30], "Sample Number", "ignore"),
        (np.r_[1:50, 1:30], "lap", "number"),
        (np.arange(N_ROWS) % 4, "seat number", "number"),
        (np.r_[np.nan, 1, 1, 3:N_ROWS, 9999], "No", "ignore"),
        (np.delete(np.arange(1000, 1100), slice(None, None, 3)), "Sample", "ignore"),
        (np.random.default_rng(0).integers(20, 80, N_ROWS), "c", "number"),
        (np.full(N_ROWS, 2007), "c", "ignore"),
        (np.full(N_ROWS, np.nan), "c", "ignore"),
        (np.array([1, np.nan] * 20), "c", "number"),
        (["", "NA"] * 20, "c", "ignore"),
    ],
)
def test_kinds(cells, name, kind):
    assert inferred(cells, name).kind == kind


def test_a_typing_mistake_among_ratings_is_named():
    assert "for '1O' among its numbers" in inferred([*"12345" * 8, "1O"]).reason


def test_a_lone_counter_is_the_input():
    assert infer_encoders(Table([column(np.arange(N_ROWS))], N_ROWS))[0][0].kind == "number"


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
@as_command()
def test_doubt_is_an_error_that_names_the_column(cells, message):
    with pytest.raises(GlassnetError, match=message) as caught:
        inferred(cells)
    assert "column 'c'" in str(caught.value)


def test_kinds_can_be_overridden():
    assert inferred([*MEASURED, "about 3"], kinds={"c": "number"}).words_are_missing
    assert inferred(np.arange(N_ROWS), kinds={"C": "number"}).kind == "number"
    for kinds, message in [({"othr": "ignore"}, "did you mean 'other'"), ({"c": "date"}, "nothing in column 'c'")]:
        with pytest.raises(GlassnetError, match=message):
            inferred(MEASURED, kinds=kinds)


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        (["Café", " café", "CAFE\u0301", "tea  time", "NA", "", "None"], ["", "café", "none", "tea time"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["NY", "ny", "Ca", "CA"], ["ca", "ny"]),
        (["AB", "aB", "Ab"], ["AB", "Ab", "aB"]),
        (["Y", "y", "N"], ["n", "y"]),
        (["2", "2.0", "two"], ["2", "two"]),
    ],
)
def test_which_spellings_are_one_category(cells, categories):
    assert column(cells).categories(inferred(cells).keep_case)[0] == categories


def test_the_raw_penguins_train_as_they_are(run, penguins_csv):
    report = run(f"train {penguins_csv.with_stem('penguins_raw')} --target Species --json --effort fast").json()
    assert report["metrics"]["accuracy"] > 0.96
    left_out = [name for name, done in report["columns"].items() if done.startswith("left out")]
    assert left_out == ["Sample Number", "Region", "Stage"]
    assert report["columns"]["Date Egg"] == "date"


def test_a_file_sorted_by_class_with_an_id(run):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"id": np.arange(600), "x": random.normal(size=600), "y": np.arange(600) // 300})
    frame.to_csv("sorted.csv", index=False)
    report = run(f"train sorted.csv --target y --json {QUICK}").json()
    assert (report["columns"]["id"], report["metrics"]["accuracy"] < 0.6) == ("left out: it numbers the rows", True)
