"""Targets with outliers, codes, bounds and unusual types, through the estimators, `train` and the commands."""

import datetime
import decimal
import enum

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import glassnet
from glassnet import DataWarning, GlassnetError, TabularClassifier, TabularRegressor

RANDOM = np.random.default_rng
FAST = {"effort": "fast", "n_jobs": 1}
QUICK = "--effort fast --no-report --out m.glassnet"
X = pd.DataFrame(RANDOM(0).normal(size=(2000, 2)), columns=["a", "b"])
Y = (20 + 4 * X["a"] + 2 * X["b"] + RANDOM(1).normal(0, 2, 2000)).rename("y")
ROW = np.arange(2000)

pytestmark = pytest.mark.filterwarnings("ignore:Possible target leakage", "ignore:Left out")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def regressor(**options):
    return TabularRegressor(**FAST, random_state=0, **options)


def onnx_predictions(model, rows):
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    return session.run(None, {name: rows[name].to_numpy() for name in rows})[0]


def test_a_wild_target_is_named_and_does_no_harm():
    wild = Y.mask(ROW == 17, 1e6)
    with pytest.warns(DataWarning, match=r"in row 18, which has 1e\+06"):
        result = glassnet.train(X.assign(y=wild), "y", **FAST)
    assert result.metrics["r2"] > 0.8
    assert np.median(np.abs(result.model.predict(X) - Y)) < 1.45
    with pytest.warns(DataWarning, match="in row 18. The scores count every row"):
        assert result.model.score(X, wild) < 0.01
    with pytest.warns(DataWarning, match="'z' is far beyond"):
        assert regressor().fit(X, X.assign(z=wild)[["a", "z"]]).score(X, X.assign(z=Y)[["a", "z"]]) > 0.9
    assert regressor(outliers="keep").fit(X, wild).model_.targets[0].mean == pytest.approx(wild.mean())


def test_large_values_that_an_input_explains_are_learned_with_no_notice():
    rows = X.assign(plan=np.where(ROW % 200 == 0, "enterprise", "basic"))
    y = Y.mask(ROW % 200 == 0, Y + 20_000)
    assert regressor().fit(rows, y).score(rows, y) > 0.95


@pytest.mark.parametrize("size", [1e-300, 1e300])
def test_the_score_does_not_depend_on_the_size_of_the_target(size):
    assert 0.75 < regressor().fit(X[:300], size * Y[:300]).score(X, size * Y) < 0.85


def test_many_wild_targets_are_asked_about():
    wild = Y.mask(ROW % 40 == 0, 1000 * Y)
    with pytest.raises(GlassnetError, match=r"rows 1, 41, 81, 121, 161 and 45 more.*outliers='drop'"):
        regressor().fit(X, wild)
    with pytest.warns(DataWarning, match="Those are read as missing"):
        assert regressor(outliers="drop").fit(X, wild).score(X, Y) > 0.8


def test_a_code_in_the_target_is_missing_in_training_and_in_scores():
    coded = Y.mask(ROW % 50 == 0, -999)
    with pytest.warns(DataWarning, match="Read -999 in 'y' as a missing value"):
        regressor().fit(X[:1000], coded[:1000]).save("m")
    assert glassnet.load("m").score(X, coded) > 0.8
    assert glassnet.evaluate("m", X.assign(y=coded)[1000:]).n_test_rows == 980
    with pytest.warns(DataWarning, match="Read -999 in 'y' as a missing value"):
        assert regressor().fit(X, Y).score(X, coded) > 0.8


def test_a_code_in_an_input_is_missing_in_new_rows_and_in_onnx():
    with pytest.warns(DataWarning, match="Read -999 in 'a' as a missing value"):
        regressor().fit(X.assign(a=X["a"].mask(ROW % 10 < 3, -999)), Y).save("m")
    model = glassnet.load("m")
    rows = pd.DataFrame({"a": [1, -999, np.nan], "b": 0.0})
    predictions = model.predict(rows)
    assert_allclose(predictions, [24, 20, 20], atol=0.7)
    assert predictions[1] == predictions[2]
    assert_allclose(onnx_predictions(model, rows), predictions)


def test_a_doubtful_code_is_refused_with_the_flag_that_settles_it(run):
    X.assign(y=Y.mask(ROW % 50 == 0, -1)).to_csv("data.csv", index=False)
    assert "say that it does with --missing-values y=-1," in run(f"train data.csv --target y {QUICK}").err
    assert run(f"train data.csv --target y --missing-values y=-1 --json {QUICK}").json()["rows"] == 1960
    assert run(f"train data.csv --target y --missing-values none --json {QUICK}").json()["rows"] == 2000
    assert "there is no column 'z'" in run(f"train data.csv --target y --missing-values z=-1 {QUICK}").err


def test_a_streamed_table_has_the_same_codes_and_outliers(run, streamed):
    rows = pd.concat([X.assign(y=Y) + 1e-3 * copy for copy in range(4)], ignore_index=True)
    rows.loc[::50, "y"] = -999
    rows.loc[::7, "a"] = 9999
    rows.loc[[4321, 7001], "y"] = 1e6
    rows.to_csv("data.csv", index=False)
    streamed(sampled=1000)
    assert "in rows 4322 and 7002," in run(f"train data.csv --target y {QUICK}").err
    model = glassnet.load("m.glassnet")
    assert model.model_.targets[0].mean == pytest.approx(Y.mean(), abs=0.2)
    assert "9999 read as missing" in model.columns_["a"]


def test_claim_counts_keep_their_total_and_are_never_negative():
    claims = RANDOM(2).poisson(0.06 * np.exp(X["a"])).clip(0, 5)
    glassnet.train(X.assign(y=claims), "y", **FAST, out="m.glassnet")
    model = glassnet.load("m.glassnet")
    predictions = model.predict(X)
    lower, upper = model.predict_interval(X, coverage=0.5).T
    assert predictions.sum() == pytest.approx(claims.sum(), rel=0.15)
    assert ((lower >= 0) & (lower <= predictions) & (predictions <= upper)).all()


@pytest.mark.parametrize(("low", "high"), [(0, np.inf), (-np.inf, 0), (0, 1), (0, 100)])
def test_predictions_keep_to_the_bounds_of_the_target(low, high):
    y = np.clip((60 if high == 100 else 1) * (Y - 20), low, high)
    regressor().fit(X, y).save("m")
    model = glassnet.load("m")
    predictions = model.predict(X)
    bounds = model.predict_interval(X)
    assert np.isin([low, high], predictions).tolist() == np.isfinite([low, high]).tolist()
    assert (low <= bounds[:, 0]).all()
    assert (bounds[:, 1] <= high).all()
    assert_allclose(onnx_predictions(model, X), predictions, atol=1e-9)


def test_a_duration_is_predicted_and_scored_in_seconds():
    y = pd.to_timedelta(Y, unit="h").mask(ROW == 5)
    regressor().fit(X[:1000], y[:1000]).save("m")
    model = glassnet.load("m")
    assert model.predict(X).mean() == pytest.approx(20 * 3600, rel=0.02)
    assert model.score(X, y) > 0.8
    assert glassnet.evaluate(model, X.assign(y=y)[1000:]).metrics["r2"] > 0.8


class Size(enum.Enum):
    SMALL = 1
    LARGE = 2


@pytest.mark.parametrize(
    "labels",
    [
        pd.cut(X["a"], 3),
        pd.cut(X["a"], [-2, 0, 2]),
        *(
            pd.Series([pair[is_high] for is_high in (X["a"] > 0).astype(int)])
            for pair in [
                pd.period_range("2024-01", periods=2, freq="M"),
                pd.date_range("2024-01-01", periods=2),
                [datetime.date(2024, 1, 1), datetime.date(2024, 1, 2)],
                [decimal.Decimal("1.50"), decimal.Decimal("2.25")],
                list(Size),
                [(1, 2), (3, 4)],
            ]
        ),
    ],
    ids=lambda labels: type(labels[0]).__name__,
)
def test_labels_of_any_type(labels):
    rows = X.assign(y=labels)
    known, new = rows[:300], rows[300:600]
    model = TabularClassifier(**FAST, random_state=0).fit(known[["a", "b"]], known["y"])
    model.save("m")
    score = model.score(new, new["y"])
    assert score > 0.95
    assert glassnet.load("m").score(new, new["y"]) == score
    assert glassnet.evaluate("m", new).metrics["accuracy"] == pytest.approx(score)
    assert len(glassnet.evaluate(model, new).predictions) == new["y"].count()


def test_over_a_thousand_classes_are_learned():
    centres = RANDOM(0).normal(size=(1100, 8))
    y = np.arange(1100).repeat(3)
    rows = centres[y] + RANDOM(1).normal(0, 0.02, (len(y), 8))
    assert TabularClassifier(**FAST, epochs=8, random_state=0).fit(rows, y).score(centres, np.arange(1100)) > 0.98
