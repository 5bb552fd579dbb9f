from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import glassnet
from glassnet import MLPRegressor, TabularClassifier, TabularRegressor

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning", "ignore::sklearn.exceptions.ConvergenceWarning")
QUICK = {"n_members": 2, "epochs": 2, "hidden_layer_sizes": 8, "random_state": 0}


def table(n_rows, seed):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "normal": random.normal(size=n_rows),
            "skewed": random.lognormal(0, 2, n_rows),
            "count": random.poisson(0.6, n_rows),
            "flag": random.random(n_rows) < 0.3,
            "patchy": np.where(random.random(n_rows) < 0.2, np.nan, random.random(n_rows)),
            "plan": random.choice(["Basic", "Plus", "Pro"], n_rows, p=[0.6, 0.3, 0.1]),
            "town": [f"town {each}" for each in random.integers(40, size=n_rows)],
            "item": [f"item {each}" for each in random.zipf(1.3, n_rows)],
            "size": pd.Categorical(random.choice(["S", "M", "L"], n_rows), ["S", "M", "L"], ordered=True),
            "day": pd.Timestamp(f"{2000 + seed}-01-01") + pd.to_timedelta(random.integers(300, size=n_rows), "D"),
        }
    )
    return rows.assign(y=np.where(random.random(n_rows) < 0.3, "yes", "no"))


def fitted(rows, **options):
    return TabularClassifier(**QUICK).fit(rows.drop(columns="y"), rows["y"], groups=False, **options)


def drift(model, rows, **options):
    return {each["column"]: each for each in glassnet.evaluate(model, rows, **options).drift}


@pytest.fixture(scope="module")
def model():
    return fitted(table(3000, 0))


@pytest.mark.parametrize("n_trained", [40, 300, 3000])
def test_rows_like_trainings_raise_no_alarm(n_trained):
    model = fitted(table(n_trained, 0))
    for seed, n_rows in enumerate([1, 10, 30, 100, 300, 1000, 30_000] * 2, 1):
        assert drift(model, table(n_rows, seed)) == {}


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("normal", lambda cells: cells + 0.5, "of the rows are above"),
        ("normal", lambda cells: cells * 2.5, "of the rows are above"),
        ("skewed", lambda cells: cells * 100, "of the rows are above"),
        ("count", lambda cells: cells + 1, "100% of the rows are above 0.5, against 4"),
        ("flag", lambda cells: ~cells, "of the rows are above 0.5, against"),
        ("patchy", lambda cells: cells.where(cells.index % 2 == 0), "of the rows are missing, against 18%"),
        ("patchy", lambda cells: cells**4, "of the rows are above"),
        ("normal", lambda cells: cells * np.nan, "100% of the rows are missing, against 0%"),
        ("day", lambda cells: cells.where(cells.index % 2 == 0), "50% of the rows are missing"),
        ("plan", lambda cells: cells.replace("Plus", "Pro"), "of the rows are 'Pro', against"),
        ("plan", lambda cells: cells.replace("Plus", "Secret"), "are in a new or rare category, against 0%"),
        ("town", lambda cells: cells.str.replace("town 3", "town 1"), "of the rows are 'town 1"),
        ("size", lambda cells: cells.where(cells != "S", "L"), "of the rows are 'L', against 3"),
        ("y", lambda cells: cells.where(cells.index % 3 > 0, "yes"), "of the rows are 'yes', against"),
    ],
)
def test_just_the_column_that_changed_is_named(model, column, change, words):
    rows = table(1000, 1)
    found = drift(model, rows.assign(**{column: change(rows[column])}))
    assert list(found) == [column]
    assert words in found[column]["change"]


def test_a_category_that_has_gone_is_named_before_the_several_that_grew(model):
    rows = table(3000, 1)
    assert drift(model, rows[rows["size"] != "S"])["size"]["change"].lower().startswith("0% of the rows are 's'")


def test_the_distances_are_kolmogorovs_and_the_total_variation(model):
    before = table(3000, 0)
    after = table(2000, 1)
    after = after.assign(normal=after["normal"] + 0.8, plan=after["plan"].replace("Plus", "Pro"))
    found = drift(model, after)
    assert found["normal"]["distance"] == pytest.approx(stats.ks_2samp(before["normal"], after["normal"])[0], abs=0.02)
    shares = [rows["plan"].value_counts(normalize=True) for rows in (before, after)]
    assert found["plan"]["distance"] == pytest.approx(shares[0].sub(shares[1], fill_value=0).abs().sum() / 2, abs=1e-3)


def test_a_wide_table_has_no_bins_and_still_shows_a_large_shift():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(1200, 1500))).add_prefix("x")
    model = TabularRegressor(effort="fast", **QUICK).fit(X[:600], X["x0"][:600].rename("y"))
    assert not model.model_.encoder.columns[7].numeric[0].n_bins
    found = drift(model, X[600:].assign(y=X["x0"], x7=X["x7"] + 2))
    assert list(found) == ["x7"]
    assert found["x7"]["change"].startswith("its median is")


def test_the_hours_of_a_long_table_are_not_sampled_in_step():
    rows = pd.DataFrame({"hour": np.arange(240_000) % 24}).assign(y=lambda rows: rows["hour"] > 17)
    assert drift(fitted(rows), rows[:4800]) == {}


def test_a_table_of_counts_is_like_itself():
    rows = pd.DataFrame({"plan": ["a", "a", "b", "b"], "y": ["no", "yes"] * 2, "n": [900, 30, 50, 20]})
    model = glassnet.train(rows, "y", weight="n", effort="fast").model
    assert drift(model, pd.concat([rows] * 100), weight="n") == {}


def test_it_is_printed_and_reported(model, run):
    model.save("m")
    rows = table(500, 1)
    rows.assign(normal=rows["normal"] + 2).to_csv("new.csv", index=False)
    [found] = run("evaluate m new.csv --json").json()["drift"]
    assert f"drifted from training:\n  normal  {found['change']}" in run("evaluate m new.csv --report r.html").out
    assert found["change"] in Path("r.html").read_text("utf-8")
    assert "No column has clearly drifted" in str(glassnet.evaluate(model, rows))
    assert "No column has clearly drifted" in model.report(rows.drop(columns="y"), rows["y"]).html()


def test_an_mlp_claims_nothing():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["x", "y"])
    result = glassnet.evaluate(MLPRegressor().fit(rows[["x"]], rows["y"]), rows + 5)
    assert result.drift is None
    assert "drift" not in str(result)
