"""The baseline for later rows, and the intervals' coverage, against pandas."""

import numpy as np
import pandas as pd
import pytest

import glassnet

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
QUICK = {"n_members": 1, "epochs": 3, "group": False}
RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=175).repeat(3), "shop": ["a", "b", "c"] * 175})
SIZES = ROWS["shop"].map({"a": 10, "b": 50, "c": 90}) + RANDOM.normal(size=len(ROWS))
WEEKLY = ROWS.assign(sales=SIZES * (1 + ROWS["day"].dt.day_of_week))


def rmse(errors):
    return pytest.approx(np.sqrt(np.mean(errors**2)))


def test_last_weeks_value_of_each_shop():
    result = glassnet.train(WEEKLY, "sales", time="day", **QUICK)
    last_week = WEEKLY["sales"][399:420].to_numpy()
    assert result.baseline["rmse"] == rmse(WEEKLY["sales"][420:] - np.tile(last_week, 5))
    for text in (repr(result), result.report().verdict):
        assert "predicts last season's value of each 'shop' (a season being a week)" in text


def test_the_recent_mean_of_each_shop_where_the_dates_are_found():
    rows = ROWS.assign(sales=SIZES + 30 * (ROWS.index > 200))
    result = glassnet.train(rows, "sales", **QUICK)
    [later] = [each["baseline"] for each in result.other_scores if each["for"] == "later rows"] or [result.baseline]
    means = rows[378:420].groupby("shop")["sales"].mean()
    assert later["rmse"] == rmse(rows["sales"][420:] - rows["shop"][420:].map(means))
    assert "For later rows, the baseline predicts the recent mean of each 'shop'." in repr(result)


def test_recent_classes():
    rows = ROWS.assign(is_open=(ROWS["shop"] == "a") ^ (ROWS.index > 300))
    assert glassnet.train(rows, "is_open", time="day", **QUICK).baseline["accuracy"] == 1


def test_coverage_is_that_of_the_intervals():
    model = glassnet.TabularRegressor(effort="fast", random_state=0).fit(ROWS[:420], WEEKLY["sales"][:420])
    later = WEEKLY[420:].assign(weight=RANDOM.random(105))
    lower, upper = model.predict_interval(later).T
    coverage = np.average(later["sales"].between(lower, upper), weights=later["weight"])
    result = glassnet.evaluate(model, later, target="sales", weight="weight")
    assert result.metrics["coverage"] == pytest.approx(coverage)
    assert f"coverage of 90% intervals {coverage:.3f} n/a" in " ".join(repr(result).split())
    assert "coverage of 90% intervals" in result.report().html()
