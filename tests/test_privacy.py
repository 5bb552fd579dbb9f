"""No file that is written has an address, a phone number or a near-unique value in it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import glassnet
from glassnet.serialization import checkpoint
from tests.conftest import extra

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
QUICK = {"epochs": 3, "n_members": 2, "n_jobs": 1}


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def people(n_people, n_rows_each):
    random = np.random.default_rng(0)
    each = pd.DataFrame(
        {
            "name": ["Mc" + "".join(random.choice(list("qxzjkvw"), 9)) for _ in range(n_people)],
            "a": [f"Person{number}@example.org" for number in range(n_people)],
            "b": [f"(415) 555-{number:04}" for number in range(n_people)],
            "c": random.integers(3 * 10**9, 10**10, n_people),
            "born": np.datetime64("1950-01-01") + random.choice(20_000, n_people, replace=False),
            "salary": random.integers(10**5, 10**6, n_people) + 0.37,
            "y": random.normal(size=n_people),
        }
    )
    rows = each.loc[each.index.repeat(n_rows_each)]
    return rows.assign(x=random.normal(size=len(rows)))


def leaks(rows, columns, **options):
    """Train, evaluate and export. Return the result, and those cells of the columns that any file has."""
    extra("onnx")
    rows.to_csv("data.csv", index=False)
    result = glassnet.train("data.csv", "y", out="m.glassnet", report="m.html", **QUICK, **options)
    glassnet.evaluate("m.glassnet", "data.csv", report="m.evaluated.html")
    result.model.to_onnx("m.onnx")
    written = b"".join(path.read_bytes() for path in Path().glob("m.*")).lower()
    cells = {cell for name in columns for cell in rows[name].dropna().astype(str)}
    return result, {cell for cell in cells if cell.lower().encode() in written}


@pytest.mark.parametrize("is_streamed", [False, True])
def test_addresses_and_phone_numbers_are_no_input_and_in_no_file(streamed, is_streamed):
    if is_streamed:
        streamed()
    result, found = leaks(people(150, 20 if is_streamed else 4), "abc")
    assert not found
    assert [result.columns[name] for name in "abc"] == [
        f"left out: it seems to hold {each}"
        for each in ("e-mail addresses", "phone numbers", "phone or identity numbers")
    ]


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize("kind", ["category", "number"])
def test_with_a_kind_they_are_inputs_and_still_in_no_file(streamed, kind, is_streamed):
    if is_streamed:
        streamed()
    rows = people(6, 500)[["a", "b", "c", "x", "y"]]
    result, found = leaks(rows, "abc", column_kinds={"a": "category", "b": "category", "c": kind})
    assert not found
    assert result.columns["a"] == "category, as asked, 6 categories"


def test_a_few_addresses_among_categories_get_no_input():
    rows = pd.DataFrame({"by": ["post", "shop"] * 100 + ["Kim@example.org"] * 8, "y": np.arange(208) / 2})
    result, found = leaks(rows, ["by"])
    assert (result.columns["by"], found) == ("category, 2 categories", {"post", "shop"})


@pytest.mark.parametrize(("n_people", "n_rows_each"), [(19, 1), (25, 2), (150, 4)])
def test_names_birthdays_and_salaries_are_in_no_file(n_people, n_rows_each):
    rows = people(n_people, n_rows_each)
    result, found = leaks(rows, ["name", "born", "salary"])
    assert not found
    assert result.columns["name"] == f"category, {n_people} categories"

    seconds = (rows["born"] - pd.Timestamp(0)).dt.total_seconds()
    given = {"name": rows["name"].to_numpy(object), "born": seconds.to_numpy()}
    given |= {name: rows[name].to_numpy() for name in ("salary", "x")}
    [exported] = extra("onnxruntime").InferenceSession("m.onnx").run(None, given)
    assert_allclose(exported, glassnet.load("m.glassnet").predict(rows), atol=1e-5)


def test_a_stray_word_and_a_rare_spelling_are_in_no_file():
    stars = [*"12345" * 20, "ask Okoro"]
    towns = ["new  YORK", *["New York", "Boston"] * 50]
    rows = pd.DataFrame({"stars": stars, "town": towns, "y": [len(each.split()) + 0.5 for each in towns]})
    result, found = leaks(rows, ["stars", "town"])
    assert found == {*"12345", "New York", "Boston"}
    assert "for a word among its numbers" in result.columns["stars"]


def test_a_checkpoint_has_no_cell(stop_at):
    rows = people(19, 1)
    stop_at(2)
    with pytest.raises(KeyboardInterrupt):
        glassnet.train(rows, "y", out="m.glassnet", **QUICK)
    [path] = Path().glob("*.checkpoint")
    assert checkpoint.CHECKPOINT.is_at(path)
    written = (path.read_bytes() + Path("m.glassnet").read_bytes()).lower()
    assert not any(cell.lower().encode() in written for cell in [*rows["name"], *rows["a"], *rows["b"]])


def test_a_report_names_no_rare_value_of_the_test_rows():
    rows = pd.DataFrame({"town": ["York", "Leeds"] * 50, "y": ["north", "south"] * 50})
    model = glassnet.train(rows, "y", **QUICK).model
    rows.loc[0, "y"] = "Okoro"
    rows.loc[1, "town"] = "Novak"
    page = glassnet.evaluate(model, rows).report().html().lower()
    assert [word in page for word in ("okoro", "novak", "york", "north")] == [False, False, True, True]
