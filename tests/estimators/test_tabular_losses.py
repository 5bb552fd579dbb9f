"""The regression losses, against the distributions that made the rows and against scikit-learn's metrics."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import metrics

import glassnet
from glassnet import GlassnetError, TabularClassifier, TabularRegressor
from tests.serialization.test_onnx import assert_agrees

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
QUICK = {"n_members": 2, "random_state": 0}
LOSSES = [("absolute_error", None), ("quantile", 0.1), ("quantile", 0.9), ("poisson", None)]
each_loss = pytest.mark.parametrize(("loss", "quantile"), LOSSES)


def rows(loss, n_rows=2000, seed=0):
    """Return X, a target of counts or a skewed one, and the distribution of each row's target."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"a": random.uniform(-1, 1, n_rows), "noise": random.normal(size=n_rows)})
    X["kind"] = random.choice(["low", "high"], n_rows)
    size = np.exp(X["a"] + (X["kind"] == "high")).to_numpy()
    distribution = stats.poisson(size / 3) if loss == "poisson" else stats.lognorm(0.8, scale=size)
    return X, distribution.rvs(random_state=random).astype(float), distribution


@cache
def fitted(loss, quantile):
    return TabularRegressor(loss=loss, quantile=quantile, **QUICK).fit(*rows(loss)[:2])


def ideal(distribution, loss, quantile):
    return distribution.mean() if loss == "poisson" else distribution.ppf(quantile or 0.5)


def own_metric(loss, quantile, y, predictions, weights=None):
    if loss == "quantile":
        return "pinball_loss", metrics.mean_pinball_loss(y, predictions, alpha=quantile, sample_weight=weights)
    if loss == "poisson":
        return "poisson_deviance", metrics.mean_poisson_deviance(y, predictions, sample_weight=weights)
    return "mae", metrics.mean_absolute_error(y, predictions, sample_weight=weights)


@each_loss
def test_it_predicts_the_statistic_of_its_loss(loss, quantile):
    X, y, distribution = rows(loss, 5000, seed=1)
    model = fitted(loss, quantile)
    predictions = model.predict(X)
    assert np.median(np.abs(predictions / ideal(distribution, loss, quantile) - 1)) < 0.12
    if loss != "poisson":
        assert np.mean(y <= predictions) == pytest.approx(quantile or 0.5, abs=0.04)
    assert model.diagnose(X, y) == []
    assert model.diagnose() == []


@pytest.mark.parametrize("coverage", [0.5, 0.9])
@pytest.mark.parametrize(("loss", "quantile"), LOSSES[:3])
def test_intervals_hold_their_share_of_true_values(loss, quantile, coverage):
    X, y, _ = rows(loss, 5000, seed=1)
    lower, upper = fitted(loss, quantile).predict_interval(X, coverage).T
    assert np.mean((lower <= y) & (y <= upper)) == pytest.approx(coverage, abs=0.06)


def test_a_quantile_holds_though_the_networks_memorise_their_rows():
    random = np.random.default_rng(0)
    X = random.normal(size=(3400, 30))
    y = 3 * X[:, 0] * X[:, 1] + 3 * X[:, 2] + random.normal(size=3400)
    model = TabularRegressor(loss="quantile", quantile=0.9, random_state=0).fit(X[:400], y[:400])
    assert np.mean(y[400:] <= model.predict(X[400:])) == pytest.approx(0.9, abs=0.04)


@each_loss
def test_the_scores_and_the_verdict_follow_the_loss_through_a_saved_model(loss, quantile, tmp_path):
    X, y, _ = rows(loss, 500, seed=1)
    weights = np.random.default_rng(2).uniform(0.2, 1, len(y))
    model = fitted(loss, quantile)
    model.save(tmp_path / "m.glassnet")
    loaded = glassnet.load(tmp_path / "m.glassnet")
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.predict(X), model.predict(X))

    result = glassnet.evaluate(tmp_path / "m.glassnet", X.assign(y=y, w=weights), target="y", weight="w")
    training = rows(loss)[1]
    constant = training.mean() if loss == "poisson" else np.quantile(training, quantile or 0.5, method="inverted_cdf")
    key, expected = own_metric(loss, quantile, y, model.predict(X), weights)
    assert result.metrics[key] == pytest.approx(expected)
    assert result.baseline[key] == pytest.approx(own_metric(loss, quantile, y, np.full(500, constant), weights)[1])

    statistic = {"absolute_error": "median", "poisson": "mean"}.get(loss, f"{quantile} quantile")
    assert f"rows' {statistic}." in repr(result)
    report = result.report(tmp_path / "report.html")
    assert f" of {expected:#.4g}." in report.verdict
    assert f"predicts the {statistic}, gets {result.baseline[key]:#.4g}," in report.verdict
    assert list(report.importance())[-1] == "noise"


@each_loss
def test_onnx_and_reasons_give_the_predictions(loss, quantile):
    X = rows(loss, 50, seed=1)[0]
    model = fitted(loss, quantile)
    assert_agrees(model, X)
    reasons = model.reasons(X)
    assert_allclose(reasons.neutral + reasons.contributions.sum(axis=1), model.predict(X))


@each_loss
def test_the_history_has_the_loss_that_training_starts_from(loss, quantile):
    model = TabularRegressor(loss=loss, quantile=quantile, learning_rate=1e-9, epochs=1, **QUICK)
    history = model.fit(*rows(loss)[:2])._history
    assert history.curves[0].loss[0] == pytest.approx(history.baseline_loss, rel=0.05)
    assert history.curves[0].validation_loss[0] == pytest.approx(1, rel=0.15)


def test_sample_weights_move_the_quantile_of_each_target():
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 1))
    y = random.random(2000)
    model = TabularRegressor(loss="absolute_error", **QUICK).fit(X, np.column_stack([y, -1000 * y]), sample_weight=y)
    assert_allclose(model.predict(X).mean(axis=0), [0.5**0.5, -1000 * 0.5**0.5], rtol=0.05)  # a density of 2y


@pytest.mark.parametrize("wild", [1e9, 1e60])
def test_a_median_ignores_wild_targets(wild):
    X, y, distribution = rows("absolute_error")
    y[:20] = wild
    model = TabularRegressor(loss="absolute_error", outliers="keep", **QUICK).fit(X, y)
    assert np.median(np.abs(model.predict(X) / distribution.median() - 1)) < 0.12


def test_a_falling_count_stays_above_zero_past_the_training_range():
    random = np.random.default_rng(0)
    x = random.uniform(0, 100, (1000, 1))
    model = TabularRegressor(loss="poisson", **QUICK).fit(x, random.poisson(np.exp(3 - x[:, 0] / 40)))
    beyond = np.array([[150.0], [200.0]])
    assert np.abs(np.log(model.predict(beyond)) - (3 - beyond[:, 0] / 40)).max() < 1
    assert (model.predict_interval(beyond)[:, 0] == 0).all()


def test_a_quantile_follows_its_own_trend():
    days = np.arange(1500)
    X = pd.DataFrame({"date": pd.Timestamp("2018-01-01") + pd.to_timedelta(days, "D")})
    y = 10 + np.random.default_rng(0).random(1500) * days / 10  # the mean rises five times as fast as the 0.1 quantile
    model = TabularRegressor(loss="quantile", quantile=0.1, **QUICK).fit(X[:1000], y[:1000], times="date")
    assert np.mean(y[1000:] <= model.predict(X[1000:])) == pytest.approx(0.1, abs=0.06)


def test_a_wild_input_cannot_blow_up_a_count():
    X, y, _ = rows("poisson")
    predictions = fitted("poisson", None).predict(X[:4].assign(a=[1e30, -1e30, 50, 0], noise=[0, 0, -1e9, 1e9]))
    assert ((predictions > 0) & (predictions <= 10 * y.max())).all()


@each_loss
@pytest.mark.parametrize("value", [0.0, 7.0])
def test_a_constant_target_is_predicted(loss, quantile, value):
    X = rows(loss, 60)[0]
    model = TabularRegressor(loss=loss, quantile=quantile, **QUICK).fit(X, np.full(60, value))
    assert_allclose(model.predict(X), value)


@pytest.mark.parametrize(("loss", "quantile"), LOSSES[2:])
def test_a_streamed_file_follows_the_loss(run, streamed, loss, quantile):
    X, y, distribution = rows(loss, 12_000)
    X.assign(y=y).to_csv("data.csv", index=False)
    streamed()
    flags = f"--loss {loss} --quantile {quantile}" if quantile else f"--loss {loss}"
    result = run(f"train data.csv --target y {flags} --hidden 24 --epochs 6 --members 2 --no-report --json")
    assert "Streaming" in result.err
    key, least = own_metric(loss, quantile, y, ideal(distribution, loss, quantile))
    assert result.json()["metrics"][key] < result.json()["baseline"][key]
    model = glassnet.load("data.glassnet")
    assert (model.loss, model.quantile) == (loss, quantile)
    assert own_metric(loss, quantile, y, model.predict(X))[1] < 1.02 * least
    constant = np.quantile(y, quantile) if quantile else y.mean()
    assert model.model_.targets[0].baseline == pytest.approx(constant, rel=0.03)


def test_a_loss_makes_a_few_whole_numbers_a_regression():
    X, y, _ = rows("poisson", 200)
    table = X.assign(y=y.clip(max=1))
    assert glassnet.train(table, "y", loss="poisson", epochs=1, n_members=2).task == "regression"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target species --task classification --loss poisson", "--loss is for regression"),
        ("--target species --loss poisson", "regression needs numbers"),
        ("--target year --loss quantile", "needs its quantile, such as --quantile 0.9"),
        ("--target year --quantile 0.9", "choose --loss quantile with it"),
        ("--target year --loss quantile --quantile 1", "--quantile must be a number above 0 and below 1"),
        ("--target year --loss poison", "did you mean 'poisson'"),
    ],
)
def test_bad_options_are_refused(run, flags, message):
    assert message in run(f"train penguins.csv {flags}").err


def test_a_classifier_takes_no_loss():
    with pytest.raises(ValueError, match="Invalid parameter 'loss'"):
        TabularClassifier().set_params(loss="poisson")


def test_poisson_refuses_negative_targets():
    X, y, _ = rows("poisson", 100)
    y[3] = -0.5
    with pytest.raises(GlassnetError, match=r"needs targets of 0 or more, but .* is negative in row"):
        TabularRegressor(loss="poisson").fit(X, y)
    with pytest.raises(GlassnetError, match="is negative in row"):
        glassnet.evaluate(fitted("poisson", None), X.assign(y=y), target="y")
