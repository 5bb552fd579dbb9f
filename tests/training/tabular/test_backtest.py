"""Forecasts of made-up series, whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import log_loss

import glassnet
from glassnet import TabularClassifier, TabularRegressor
from glassnet.training.tabular.backtest import Backtest
from glassnet.training.tabular.trend import forecast_slope, without_season

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
DAYS = pd.DataFrame({"day": pd.date_range("2018-01-01", periods=1500)})
AGES = np.arange(1500) / 1200
NOISE = np.random.default_rng(0).normal(size=1500)
LEVELS = {
    "growth": lambda ages: 100 + 100 * ages,
    "plateau": lambda ages: 100 + 100 * np.minimum(ages, 0.5),
    "shift": lambda ages: 100 + 50 * (ages > 0.4),
    "flat": lambda ages: 100 + 0 * ages,
}


def forecaster(X, y, **arguments):
    return TabularRegressor(n_members=4, random_state=0).fit(X[:1200], y[:1200], **arguments)


@pytest.mark.parametrize(("shape", "slope"), [("growth", 100), ("plateau", 0), ("shift", 0), ("flat", 0)])
def test_a_trend_is_followed_only_where_it_has_gone_on(shape, slope):
    times = np.linspace(0, 1, 32)
    assert forecast_slope(times, LEVELS[shape](times) + NOISE[:32] / 2)[0] == pytest.approx(slope, abs=5)


def test_a_yearly_wave_is_no_trend():
    years = np.linspace(0, 2.3, 32)
    assert without_season(years, 3 * years + 5 * np.sin(2 * np.pi * years + 1)) == pytest.approx(3 * years)


@pytest.mark.parametrize("shape", LEVELS)
def test_later_days_are_predicted_and_covered(shape):
    truth = LEVELS[shape](AGES) * (1 + 0.2 * (DAYS["day"].dt.day_of_week.to_numpy() > 4))
    sales = truth + 3 * NOISE
    model = forecaster(DAYS, sales, times="day")
    assert np.abs(model.predict(DAYS[1200:]) - truth[1200:]).mean() < 4
    lower, upper = model.predict_interval(DAYS[1200:]).T
    assert ((lower < sales[1200:]) & (sales[1200:] < upper)).mean() > 0.8


def test_a_year_beside_the_time_does_not_count_the_trend_twice():
    rows = pd.DataFrame({"year": np.floor(2000 + 12 * AGES), "time": 2000 + 12 * AGES})
    model = forecaster(rows, 100 * AGES + NOISE, times="time")
    assert model.predict(rows[-1:])[0] == pytest.approx(125, abs=3)


@pytest.mark.parametrize("is_an_input", [True, False])
def test_intervals_allow_for_shops_that_drift_apart(is_an_input, monkeypatch):
    """Their mean stays level, so only a backtest can show it."""
    random = np.random.default_rng(0)
    walks = random.normal(size=(30, 50)).cumsum(axis=0) + np.arange(50) / 2
    sales = (walks - walks.mean(axis=1, keepdims=True)).ravel()
    weeks = np.arange(30).repeat(50)
    rows = pd.DataFrame({"shop": [f"s{each}" for each in range(50)] * 30})
    if is_an_input:
        rows["week"] = weeks

    def coverage():
        model = forecaster(rows, sales, times=weeks[:1200], groups=False)
        lower, upper = model.predict_interval(rows[1200:]).T
        return ((lower < sales[1200:]) & (sales[1200:] < upper)).mean()

    calibrated = coverage()
    monkeypatch.setattr(Backtest, "calibrate", lambda self, model, column: model)
    assert coverage() < 0.8 < calibrated


def test_classes_whose_rule_drifts_are_better_with_times():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 2))
    angles = np.linspace(0, 2, 3000)
    y = 3 * (X[:, 0] * np.cos(angles) + X[:, 1] * np.sin(angles)) + random.logistic(size=3000) > 0
    losses = []
    for times in (None, angles[:2400]):
        model = TabularClassifier(n_members=2, random_state=0).fit(X[:2400], y[:2400], times=times)
        losses.append(log_loss(y[2400:], model.predict_proba(X[2400:])))
    assert losses[1] < 0.9 * losses[0]


def test_the_threads_do_not_matter():
    models = [TabularRegressor(effort="fast", random_state=0, n_jobs=n_jobs) for n_jobs in (1, 2)]
    one, two = (each.fit(DAYS[:1200], (AGES + NOISE)[:1200], times="day").predict_interval(DAYS) for each in models)
    assert_array_equal(one, two)


def test_a_streamed_table_follows_its_trend(tmp_path, streamed):
    streamed()
    rows = pd.DataFrame({"step": np.arange(6000) // 2, "x": np.tile(NOISE, 4)})
    rows.assign(y=rows["step"] / 30 + rows["x"]).to_csv(tmp_path / "steps.csv", index=False)
    result = glassnet.train(tmp_path / "steps.csv", "y", time="step", effort="fast")
    assert result.model.predict({"step": [4500], "x": [0]})[0] == pytest.approx(150, abs=6)
    assert result.metrics["coverage"] > 0.8
    assert result.baseline["rmse"] < 20  # the mean of all the earlier rows would have 50


def test_the_slope_does_not_jump_as_a_change_grows_into_a_shift():
    times = np.linspace(0, 1, 32)
    levels = 10 * times + NOISE[:32] / 10
    slopes = [forecast_slope(times, levels + size * (times > 0.8))[0] for size in np.linspace(0, 1, 200)]
    assert np.abs(np.diff(slopes)).max() < np.ptp(slopes) / 3  # a threshold gives 0.7 of it at once
