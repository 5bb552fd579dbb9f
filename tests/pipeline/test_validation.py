"""Where a random split would flatter a model."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import glassnet
from glassnet.pipeline import fits as pipeline
from glassnet.training.tabular import fit
from glassnet.training.tabular.fit import TabularFit
from tests.commands import QUICK


def customers(count=60, visits=10):
    """A customer can be recognised, but nothing predicts a new one's class."""
    random = np.random.default_rng(0)
    ids = random.permutation(np.repeat(np.arange(count), visits))
    traits = random.normal(size=(count, 8))[ids] + random.normal(size=(len(ids), 8)) / 20
    return pd.DataFrame(traits).add_prefix("x").assign(customer_id=[f"c{each}" for each in ids], y=ids % 2)


def drifting(days=150, each=4):
    """A random walk, in no order: neighbours in time give a row away, and nothing predicts later ones."""
    random = np.random.default_rng(1)
    day = random.permutation(np.repeat(np.arange(days), each))
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    return pd.DataFrame({"x": random.normal(size=len(day)), "day": dates, "y": random.normal(size=days).cumsum()[day]})


@pytest.fixture
def validation_rows(monkeypatch):
    """For each fit, its members' validation rows."""
    found, train = [], fit.train_group

    def watched(group, *others):
        found.append([member.validation_rows for member in group])
        return train(group, *others)

    monkeypatch.setattr(fit, "train_group", watched)
    return found


def copied_tables():
    random = np.random.default_rng(0)
    ratings = pd.DataFrame(random.integers(5, size=(400, 5))).add_prefix("x").assign(y=random.integers(2, size=400))
    floats = pd.DataFrame(random.normal(size=(200, 4))).add_prefix("x").assign(y=random.integers(2, size=200))
    yield pd.concat([ratings] * 2), ""
    yield pd.concat([ratings, *[ratings[ratings["y"] == 1][:40]] * 9]).query("y == 0 or index < 80"), ""
    yield pd.concat([floats] * 3 + [floats.assign(y=random.integers(2, size=200))]), ""
    yield pd.concat([floats] * 3).assign(g=random.integers(100, size=600)), "--group g"


def test_customers_who_repeat(run, validation_rows):
    (frame := customers()).to_csv("visits.csv", index=False, float_format="%.4f")
    plain = run("train visits.csv --target y --json --effort fast")
    assert plain.json()["metrics"]["accuracy"] < 0.7
    assert plain.json()["other_scores"][0]["metrics"]["accuracy"] > 0.95
    validation_rows.clear()
    grouped = run("train visits.csv --target y --group customer_id --out m --json").json()
    assert grouped["metrics"]["accuracy"] < 0.7
    assert grouped["metrics"]["log_loss"] < 0.85  # members that were validated on known customers would be sure
    assert grouped["columns"]["customer_id"] == "left out: it names the groups"
    assert [set(frame["customer_id"][rows].value_counts()) for rows in validation_rows[0]] == [{10}] * 10
    X = pd.read_csv("visits.csv").drop(columns="y")
    for groups, kinds in [
        ("customer_id", None),
        (X["customer_id"], None),
        (list(X["customer_id"]), {"customer_id": "ignore"}),
    ]:
        fitted = glassnet.TabularClassifier(random_state=0, column_kinds=kinds).fit(X, frame["y"], groups=groups)
        assert_array_equal(fitted.predict_proba(X), glassnet.load("m").predict_proba(X))


def test_three_groups_of_any_size_each_take_a_turn(run, validation_rows):
    report = run(f"train penguins.csv --target sex --group island --json {QUICK}").json()
    assert report["scoring"] == {"method": "3-fold cross-validation, grouped by 'island'", "rows": 333}
    validation_rows.clear()
    run("train penguins.csv --target sex --group island --epochs 1")
    assert {len(rows) for rows in validation_rows[0]} == {47, 123, 163}


def test_no_period_goes_unlearned_for_being_the_only_one_to_hold_out():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 2))).assign(year=2023 + (np.arange(1000) > 550))
    y = X[0] + 2 * X[1] * (X["year"] - 2023)
    with pytest.warns(glassnet.DataWarning, match="too few or too uneven"):
        model = glassnet.TabularRegressor(n_members=4, random_state=0).fit(X, y, times="year")
    assert model.score(X[600:], y[600:]) > 0.9


def test_one_huge_group_is_scored_too(run):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(2500, 2)), columns=["x", "y"]).assign(
        g=(np.arange(2500) // 2).clip(0, 150)
    )
    frame.to_csv("uneven.csv", index=False)
    result = run(f"train uneven.csv --target y --group g --json {QUICK}")
    assert (result.json()["scoring"]["rows"], "The split is uneven" in result.err) == (2500, True)


@pytest.mark.parametrize(
    ("frame", "options"), list(copied_tables()), ids=["doubled", "oversampled", "relabelled", "in groups"]
)
def test_duplicates_never_lift_random_labels_above_chance(run, frame, options):
    frame.to_csv("copies.csv", index=False)
    assert run(f"train copies.csv --target y --json --effort fast {options}").json()["metrics"]["auc"] < 0.65


def test_rows_that_are_dated(run, validation_rows):
    (frame := drifting()).to_csv("days.csv", index=False, date_format="%d/%m/%Y")
    plain = run("train days.csv --target y --json --effort fast")
    assert plain.json()["metrics"]["r2"] < 0.1
    assert plain.json()["other_scores"][0]["metrics"]["r2"] > 0.8
    validation_rows.clear()
    timed = run("train days.csv --target y --time day --out m --json").json()
    assert (timed["metrics"]["r2"] < 0.1, timed["scoring"]) == (True, {"method": "'day' from 30/04/2024", "rows": 120})
    low, high = map(
        float, re.search(r"confidence interval is (\S+) to (\S+)\. ", Path("m.html").read_text("utf-8")).groups()
    )
    assert high > 1.5 * low  # as 120 independent rows, they would give about 1.2
    order = frame["day"].rank(method="dense").to_numpy()
    recent, later = frame["y"][(order > 108) & (order <= 120)], frame["y"][order > 120]
    assert timed["baseline"]["rmse"] <= ((later - recent.mean()) ** 2).mean() ** 0.5 + 1e-9
    # The first two are the backtests'. Each fold has whole days from all over, and none has the latest.
    days = [np.unique(order[rows]) for rows in validation_rows[2][::2]]
    assert [len(rows) for rows in validation_rows[2][::2]] == [4 * len(each) for each in days]
    assert all(each.min() < 15 and each.max() > 130 for each in days)
    assert sorted(np.concatenate(days)) == list(range(1, 148))
    fitted = glassnet.TabularRegressor(random_state=0).fit(frame[["x", "day"]], frame["y"], times=frame["day"])
    assert fitted.predict(frame) == pytest.approx(glassnet.load("m").predict(frame), abs=1e-3)


def test_new_groups_at_later_times(run):
    frame = customers().assign(month=lambda rows: rows["customer_id"].str[1:].astype(int) // 6 + np.arange(600) % 3)
    frame.assign(month=frame["month"].map(lambda month: f"2024-{month + 1:02}")).to_csv("visits.csv", index=False)
    report = run(f"train visits.csv --target y --group customer_id --time month --json {QUICK}").json()
    assert report["scoring"]["rows"] == (frame.groupby("customer_id")["month"].transform("min") >= 8).sum()


def test_a_test_file_is_scored_as_evaluate_scores_it(run):
    frame = pd.read_csv("penguins.csv")
    frame[frame["year"] < 2009].to_csv("early.csv", index=False)
    frame[frame["year"] == 2009].iloc[:, ::-1].to_csv("late.csv", sep=";", index=False)
    trained = run(f"train early.csv --target species --test late.csv --time year --out m --json {QUICK}")
    assert trained.json()["metrics"] == run("evaluate m late.csv --json").json()["metrics"]
    assert (trained.json()["scoring"], "flatter" in trained.err) == ({"method": "late.csv", "rows": 120}, False)
    notices = run(f"train early.csv --target species --test penguins.csv --time year --group island {QUICK}").err
    assert "224 of 344 rows have the inputs of a training row" in notices
    assert "224 of 344 rows are no later" in notices
    assert "344 of 344 rows share their 'island'" in notices


def test_fractions_in_a_test_file_are_refused_before_training(run, validation_rows):
    frame = pd.DataFrame({"share": np.arange(60) % 20 * 4 + 5, "x": np.arange(60) % 7, "y": np.arange(60) % 2})
    frame.assign(share=frame["share"].astype(str) + "%").to_csv("percentages.csv", index=False)
    frame.assign(share=frame["share"] / 100).to_csv("fractions.csv", index=False)
    result = run("train percentages.csv --target y --test fractions.csv")
    assert (result.status, validation_rows) == (1, [])
    assert "fractions.csv: column 'share' had percentages in training" in result.err


@pytest.mark.parametrize("spelling", ["same", "other"])
def test_duplicates_of_rows_with_few_values_do_not_flatter_the_score(run, spelling):
    random = np.random.default_rng(0)
    cases = random.permutation(512)[:200, None] >> np.arange(9) & 1
    frame = pd.DataFrame(np.where(cases, "yes", "never")).add_prefix("x").assign(y=random.integers(2, size=200))
    other = frame.replace({"yes": "YES"}) if spelling == "other" else frame
    pd.concat([frame, other, frame.replace({"never": "Never"}) if spelling == "other" else frame]).to_csv("copies.csv")
    result = run("train copies.csv --target y --json --effort fast")
    assert result.json()["metrics"]["accuracy"] < 0.6
    assert "400 duplicate rows. Duplicates stay" in result.err


def test_rows_that_repeat_by_chance_are_scored_as_new_ones_would_be(run):
    random = np.random.default_rng(0)
    shop = random.integers(12, size=1500)
    traits = pd.DataFrame(random.normal(size=(12, 5))[shop]).add_prefix("x")
    traits.assign(y=random.random(1500) < np.where(shop % 2, 0.8, 0.2)).to_csv("shops.csv", index=False)
    assert run("train shops.csv --target y --json --effort fast").json()["metrics"]["accuracy"] > 0.75


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--group species", "'species' is the target"),
        ("--group iland", "did you mean 'island'"),
        ("--time island", "cannot order the rows"),
        ("--time body_mass_g", "no value in 2 rows"),
        ("--time year --group island", "every group begins at the same time"),
        ("--test no-sex.csv", "no-sex.csv: the data lacks 1 column"),
        ("--test no-species.csv", "no-species.csv has no column 'species'"),
        ("--test no-sex.csv --out no-sex.csv", "also an input"),
    ],
)
def test_mistakes_show_before_training(run, validation_rows, options, message):
    for name in ("sex", "species"):
        pd.read_csv("penguins.csv").drop(columns=name).to_csv(f"no-{name}.csv", index=False)
    result = run(f"train penguins.csv --target species {options}")
    assert (result.status, result.err.count("\n"), validation_rows) == (1, 1, [])
    assert message in result.err


@pytest.mark.parametrize(("rows", "method"), [(400, "5-fold cross-validation"), (2000, "a 20% test split")])
def test_random_labels_score_at_chance_though_the_file_is_sorted(run, rows, method):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 20))).add_prefix("x")
    frame.assign(y=np.arange(rows) >= rows // 2).to_csv("noise.csv")  # with pandas's unnamed row numbers
    report = run("train noise.csv --target y --json --members 2").json()
    assert report["scoring"]["method"] == method
    assert report["metrics"]["accuracy"] == pytest.approx(0.5, abs=0.075)  # three standard errors
    assert report["metrics"]["log_loss"] > 0.68


def test_duplicates_do_not_flatter_the_score(run):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 6))).add_prefix("x")
    pd.concat([noise] * 3, ignore_index=True).to_csv("copies.csv")
    assert run("train copies.csv --target x0 --json --effort fast").json()["metrics"]["r2"] < 0.05


@pytest.mark.parametrize(("rows", "n_fits", "scored"), [(100, 5, 100), (2000, 1, 400)])
def test_no_scoring_fit_sees_the_rows_that_it_is_scored_on(rows, n_fits, scored, monkeypatch):
    learned = []

    def watched(data, *others):
        learned.append((data.sample.table.columns[0].values.astype(int), data.sample.targets[0].values.astype(int)))
        return TabularFit(data, *others)

    monkeypatch.setattr(pipeline, "TabularFit", watched)
    values = np.arange(rows) + 0.5
    result = glassnet.train({"x": values, "y": values}, "y", hidden_layer_sizes=(), epochs=1, n_members=1)
    assert (result.n_test_rows, len(learned)) == (scored, 1 + n_fits)
    for fold, (inputs, targets) in enumerate(learned[1:]):
        tested = result.predictions.filter(fold=fold)["row"]
        assert inputs.tolist() == targets.tolist() == sorted(set(range(rows)) - set(tested))
