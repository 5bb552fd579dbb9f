"""The verdict praises only a model that deserves it, whatever the size of the numbers."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import glassnet
from glassnet import MLPRegressor, TabularRegressor
from glassnet.data.targets import Targets
from glassnet.evaluation.metrics import TargetPredictions
from glassnet.report.verdict import verdict

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def words_for(predictions):
    targets = predictions.targets
    model = SimpleNamespace(targets=[targets], class_counts=[2] * bool(targets.n_classes), loss=targets.loss)
    inspector = SimpleNamespace(
        model=model,
        predictions=[predictions],
        class_weights=None,
        has_balanced_classes=False,
        has_enough_test_rows=True,
        tests_later_rows=False,
        test_rows_lack_outliers=lambda target: False,
    )
    return verdict(inspector, 0).detail


@st.composite
def rows(draw):
    """Return a generator, a number of rows, and any weights and groups."""
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    n_rows = draw(st.sampled_from([10, 40, 400]))
    weights = draw(st.sampled_from([None, random.lognormal(0, 2, n_rows)]))
    groups = draw(st.sampled_from([None, random.integers(8, size=n_rows)]))
    return random, n_rows, weights, groups


@settings(max_examples=400)
@given(
    rows(),
    st.sampled_from([0, 0.5, 1]),
    st.sampled_from([0, 0.7, 3, 300]),
    st.sampled_from([0, 1, 500]),
    st.sampled_from([0, 1e6]),
    st.sampled_from([1, 1e-300, 1e295]),
)
def test_a_praised_regressor_beats_every_constant(rows, skill, bias, baseline, wild, unit):
    random, n_rows, weights, groups = rows
    actual = random.normal(size=n_rows)
    outputs = skill * actual + bias + random.normal(size=n_rows) / 10
    actual[0] += wild
    targets = Targets("y", actual * unit)
    predictions = TargetPredictions(targets, outputs * unit, np.full(n_rows, baseline * unit), weights, groups)
    is_praised = "clearly better" in words_for(predictions)
    ours, theirs = predictions.metrics(), predictions.baseline_metrics()
    if is_praised:
        assert ours["r2"] > 0
        assert ours["rmse"] < theirs["rmse"]
        assert ours["mae"] <= theirs["mae"]
    if (skill, bias, wild, n_rows) == (1, 0, 0, 400) and weights is None:
        assert is_praised


@settings(max_examples=400)
@given(
    rows(),
    st.sampled_from([0.03, 0.5, 0.9]),
    st.sampled_from([0.03, 0.4, 0.9]),
    st.sampled_from([0, 0.5, 0.95]),
    st.sampled_from([0.3, 1e-12]),
)
def test_a_praised_classifier_does_too(rows, share, training_share, skill, doubt):
    random, n_rows, weights, groups = rows
    actual = (random.random(n_rows) < share).astype(int)
    guesses = np.where(random.random(n_rows) < skill, actual, random.random(n_rows) < share)
    outputs = np.abs(np.eye(2)[guesses] - doubt)
    baseline = np.tile([1 - training_share, training_share], (n_rows, 1))
    predictions = TargetPredictions(Targets("y", actual, np.arange(2)), outputs, baseline, weights, groups)
    words = words_for(predictions)
    ours, theirs = predictions.metrics(), predictions.baseline_metrics()
    if "clearly better" in words and predictions.leading_label:
        assert ours["auc"] > 0.5
        assert ours["average_precision"][predictions.leading_label] > predictions.class_shares.min()
    elif "clearly better" in words:
        assert ours["accuracy"] > max(np.average(actual == each, weights=weights) for each in (0, 1))
    if "clearly" in words:
        assert ours["log_loss"] <= theirs["log_loss"]
    if (share, skill, doubt, n_rows) == (0.5, 0.95, 0.3, 400) and weights is None:
        assert "clearly better" in words


def line(n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 2))
    return X, X[:, 0] + X[:, 1] / 3


def test_a_wild_training_target_that_ruins_the_baseline_too_earns_no_praise():
    X, y = line(1000)
    y[3] = 1e6
    report = (
        TabularRegressor(effort="fast", outliers="keep", random_state=0).fit(X[:500], y[:500]).report(X[500:], y[500:])
    )
    assert "own mean gets 1.087, so the model is worse" in report.verdict
    assert [each.name for each in report.findings] == ["distribution shift"]


@pytest.mark.parametrize("unit", [1e300, 1e-300])
def test_train_reports_alike_in_any_unit(unit):
    X, y = line(150)
    table = pd.DataFrame(X, columns=["a", "b"])
    plain, report = (glassnet.train(table.assign(y=y * each), "y", effort="fast").report() for each in (1, unit))
    assert "clearly better" in report.html()
    assert report.findings == []
    assert report.importance()["a"] / unit == pytest.approx(plain.importance()["a"], rel=0.01)


@pytest.mark.parametrize(
    ("x_unit", "y_unit", "dtype"), [(1, 1e300, "f4"), (1e300, 1e-300, "f8"), (1e-300, 1e307, "f8")]
)
def test_so_does_an_mlp(x_unit, y_unit, dtype):
    X, y = line(300)
    X = (X * x_unit).astype(dtype)
    y *= y_unit
    model = MLPRegressor(random_state=0).fit(X[:200], y[:200]).partial_fit(X[:200], y[:200])
    assert 0.98 < model.score(X[200:], y[200:]) < 1
    assert 0 < model.loss_ < 0.01
    assert "clearly better" in model.report(X[200:], y[200:]).html()
    assert model.diagnose(X[200:], y[200:]) == model.diagnose() == []
    reasons = model.reasons(X[:5])
    assert_allclose(reasons.neutral + reasons.contributions.sum(axis=1), model.predict(X[:5]), rtol=1e-3)


def test_a_forecast_is_not_called_worse_than_a_mean_that_it_could_not_know():
    random = np.random.default_rng(0)
    y = np.minimum(np.arange(500), 400) / 10 + 7 * (np.arange(500) >= 400) + random.normal(size=500) / 10
    rows = {"day": pd.date_range("2020", periods=500), "x": random.normal(size=500), "y": y}
    words = glassnet.train(pd.DataFrame(rows), "y", effort="fast").report().verdict
    assert "so they do not show that the model learned more than the latest level." in words
