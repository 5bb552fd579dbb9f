import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.commands import SMALL, STREAMED
from tests.orders import ROWS


def test_evaluate_counts_an_unknown_class_as_wrong(run):
    frame = pd.read_csv("penguins.csv").iloc[[0, 1, 2, 4, 200]]
    frame.assign(species=["adelie ", "Adelie", "Emperor", None, "Gentoo"]).to_csv("new.csv", index=False)
    result = run("evaluate model.glassnet new.csv --json")
    assert result.json()["metrics"]["recall"] == {"Adelie": 1, "Gentoo": 1, "Emperor": 0}
    assert (result.json()["metrics"]["accuracy"], result.json()["baseline"]["accuracy"]) == (0.75, 0.5)
    assert "1 row of a class that training never saw" in result.err


def test_an_undefined_score_is_not_a_number(run):
    pd.read_csv("penguins.csv").head(1).rename(columns={"species": "truth"}).to_csv("one.csv", index=False)
    assert run("evaluate model.glassnet one.csv --target truth --json").json()["metrics"]["auc"] is None
    assert "n/a" in run("evaluate model.glassnet one.csv --target truth").out


def test_evaluate_writes_one_with_its_diagnosis(run):
    run("train penguins.csv --target body_mass_g --out m --rate 0.000001 --members 2 --no-report")
    result = run("evaluate m penguins.csv --report r.html")
    assert "Rate too low: " in result.err
    assert "<strong>Rate too low.</strong>" in Path("r.html").read_text("utf-8")


def test_groups_widen_the_range_and_caveats_reach_the_page(run):
    def ends(command):
        assert run(f"{command} --report r.html").status == 0
        page = Path("r.html").read_text("utf-8")
        assert "a class that training never saw" in page
        return [float(each) for each in re.search(r"confidence interval is (.+?)% to (.+?)%", page).groups()]

    rows = pd.read_csv("penguins.csv").query("species != 'Chinstrap'")
    rows.assign(body_mass_g=rows["body_mass_g"] + 1).to_csv("two.csv", index=False)
    grouped = ends(f"train two.csv --target species --out m --test penguins.csv --group island {SMALL}")
    assert grouped == ends("evaluate m penguins.csv --group island")
    assert np.ptp(grouped) > 3 * np.ptp(ends("evaluate m penguins.csv"))


def test_one_row_gets_no_range_and_no_plot_of_its_answer(run):
    pd.read_csv("penguins.csv")[:1].assign(island="secret").to_csv("one.csv", index=False)
    assert "secret" in run("evaluate model.glassnet one.csv --report r.html").err
    page = Path("r.html").read_text("utf-8")
    assert "secret" not in page
    assert [
        words in page
        for words in ("too few rows to say more", "Scored on 1 test row", "confidence interval", "Test predictions")
    ] == [True, True, False, False]


def test_evaluate_scores_every_row(run, table, streamed):
    table.drop("cost").write_csv("data.csv")
    run(f"train data.csv --target late {STREAMED}")
    row = pl.int_range(ROWS)
    labels = (
        pl.when(row < 2000).then(None).when(row < 4000).then(pl.lit("soon")).when(row > 11_990).then(pl.lit("never"))
    )
    table.with_columns(late=labels.otherwise("late")).write_csv("new.csv")
    expected = run("evaluate m.glassnet new.csv --json")
    streamed()
    actual = run("evaluate m.glassnet new.csv --json --group shop --report r.html")
    ours, theirs = (each.json()["metrics"] for each in (actual, expected))
    assert ours.pop("recall") == theirs.pop("recall")
    assert (ours, actual.json()["rows"]) == (pytest.approx(theirs), 10_000)
    assert "Counted as wrong: 2,009 rows" in actual.err
    assert "Left out 2,000 rows" in actual.err
