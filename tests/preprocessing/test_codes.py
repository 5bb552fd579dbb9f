"""Whole numbers that are codes: that they are learned as their text would be, and that measurements stay numbers."""

import numpy as np
import pandas as pd
import pytest

import glassnet

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")


def visits(name, n_codes, effect, n_rows=4000):
    random = np.random.default_rng(0)
    codes = random.choice(np.arange(10_000, 99_999), n_codes, replace=False)
    who = random.integers(n_codes, size=n_rows)
    X = pd.DataFrame({name: codes[who], "x": random.normal(size=n_rows)})
    return X, random.normal(0, effect, n_codes)[who] + X["x"].to_numpy() + random.normal(size=n_rows)


def regressor():
    return glassnet.TabularRegressor(effort="fast", n_jobs=1, random_state=0)


@pytest.mark.parametrize(("name", "n_codes", "effect"), [("userId", 300, 2), ("who", 300, 2), ("zip_code", 70, 0.8)])
def test_codes_are_learned(name, n_codes, effect):
    X, y = visits(name, n_codes, effect)
    model = regressor().fit(X[:3000], y[:3000])
    predicted = model.predict(X[3000:])
    assert np.sqrt(np.mean((predicted - y[3000:]) ** 2)) < 1.15
    assert model.predict(X[3000:].astype(float)) == pytest.approx(predicted)


@pytest.mark.parametrize("name", ["price_index", "yearID", "size_code", "count"])
def test_a_quantity_stays_a_number(name):
    X, y = visits(name, 70, 0, 600)
    assert regressor().fit(X, y).columns_[name] == "number"


def test_a_measurement_that_names_groups_stays_a_number():
    X, y = visits("savings", 300, 2, 1500)
    assert regressor().fit(X, y + X["savings"] / 15_000).columns_["savings"] == "number"


@pytest.mark.parametrize("way", ["in memory", "streamed", "with times", "with a test table"])
def test_new_and_known_codes_are_scored_apart(run, streamed, way):
    X, y = visits("userId", 300, 2, 6000)
    table = X.assign(y=y, day=pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(6000) // 20, "D"))
    table = table if way == "with times" else table.drop(columns="day")
    table[:5000].to_csv("data.csv", index=False)
    if way == "streamed":
        streamed()
    options = {"with times": {"time": "day"}, "with a test table": {"test": table[5000:]}}.get(way, {})
    result = glassnet.train("data.csv", "y", effort="fast", n_jobs=1, out="m.glassnet", report="m.html", **options)
    errors = [result.metrics["rmse"], *(each["metrics"]["rmse"] for each in result.other_scores)]
    assert min(errors) < 1.15
    assert options or errors[0] > 2
    assert glassnet.load("m.glassnet").score(table[5000:].drop(columns="y"), y[5000:]) > 0.75
