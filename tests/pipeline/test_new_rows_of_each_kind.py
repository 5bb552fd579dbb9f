"""New or known groups, later rows or the same period: each gets its own score, and the model is right for each."""

import itertools
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

import glassnet
from glassnet import TabularClassifier, TabularRegressor
from glassnet.engines.compiled import CompiledEngine

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
FAST = {"effort": "fast", "random_state": 0}


def patients(count=150, visits=6, first=0):
    """Nothing predicts a new patient's `label` or `level`."""
    random = np.random.default_rng(first)
    ids = random.permutation(np.arange(count).repeat(visits))
    level = random.normal(size=count)[ids]
    frame = pd.DataFrame(random.normal(size=(len(ids), 4))).add_prefix("x")
    return frame.assign(patient=[f"p{first + each}" for each in ids], label=level > 0, level=level)


def coverage(model, X, y):
    lower, upper = model.predict_interval(X).T
    return np.mean((lower <= y) & (y <= upper))


def copies(spoil, seed=0):
    random = np.random.default_rng(seed)
    rows = np.tile(random.normal(size=(300, 7)), (5, 1))
    X = pd.DataFrame(rows[:, 1:]).add_prefix("x")
    X = X.assign(z=random.random(1500)) if spoil == "a column" else X + 1e-6 * random.normal(size=X.shape)
    return X, rows[:, 0]


@pytest.mark.parametrize("spoil", ["a column", "jitter"])
def test_copies_that_are_not_equal_score_at_chance(spoil):
    X, y = copies(spoil)
    result = glassnet.train(X.assign(y=y > 0), "y", effort="fast")
    assert result.metrics["accuracy"] < 0.6
    assert result.metrics["log_loss"] < 0.75
    assert coverage(TabularRegressor(**FAST).fit(X, y), *copies(spoil, seed=1)) > 0.8


def test_the_score_for_new_patients_leads_and_that_for_known_ones_follows(run):
    patients().drop(columns="level").to_csv("visits.csv", index=False)
    command = "train visits.csv --target label --effort fast --out m.glassnet"
    entries = run(f"{command} --json").json()
    [known] = entries["other_scores"]
    assert entries["scoring"]["method"] == "5-fold cross-validation, grouped by 'patient'"
    assert (entries["metrics"]["accuracy"] < 0.62, known["metrics"]["accuracy"] > 0.85) == (True, True)
    page = Path("m.html").read_text("utf-8").replace("&#39;", "'")
    assert "That is for rows with a new 'patient'." in page
    assert f"For rows with a known 'patient', its accuracy is {known['metrics']['accuracy']:.1%}" in page
    assert "Overfitting." not in page  # which only the ensemble for known patients does
    printed = run(f"{command} --no-report").out
    assert printed.index("a new 'patient'") < printed.index("a known 'patient'")
    ungrouped = run(f"{command} --no-report --json --no-group").json()
    assert (ungrouped["metrics"]["accuracy"] > 0.85, "other_scores" in ungrouped) == (True, False)


def test_a_model_learns_known_patients_and_is_unsure_of_new_ones():
    known, new = patients(), patients(first=1000)
    X = known.drop(columns=["label", "level"])
    classifier = TabularClassifier(**FAST).fit(X, known["label"])
    assert log_loss(new["label"], classifier.predict_proba(new)) < 0.75
    regressor = TabularRegressor(**FAST).fit(X, known["level"])
    assert coverage(regressor, new, new["level"]) > 0.8
    ungrouped = TabularRegressor(**FAST).fit(X, known["level"], groups=False)
    assert coverage(ungrouped, new, new["level"]) < 0.4
    assert_array_equal(regressor.predict_interval(X), ungrouped.predict_interval(X))


@pytest.mark.parametrize("columns", [["x0", "patient", "x1"], ["patient"]])
@pytest.mark.parametrize("target", ["label", "level"])
def test_each_row_gets_its_own_ensemble_everywhere(run, target, columns):
    known = patients()
    known.loc[:9, "patient"] = ""
    model = (TabularClassifier if target == "label" else TabularRegressor)(**FAST).fit(known[columns], known[target])
    rows = pd.concat([known[10:14], patients(first=1000)[:3], known[:1]])[columns]
    method = "predict_proba" if target == "label" else "predict"
    outputs = getattr(model, method)(rows)
    table = model._as_table(rows)
    assert_array_equal(outputs[4:], model.model_.for_new_groups.outputs(table, print)[4:])

    model.save("m.glassnet")
    assert_array_equal(getattr(glassnet.load("m.glassnet"), method)(rows), outputs)
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    assert_allclose(session.run(None, {name: rows[name].to_numpy() for name in columns})[-1], outputs, atol=1e-5)
    reasons = model.reasons(rows)
    assert_allclose(reasons.neutral + reasons.contributions.sum(axis=1), outputs.reshape(8, -1)[:, -1], atol=1e-9)
    if target == "level":
        rows.assign(note="-").to_csv("rows.csv", index=False)
        bounds = np.array(run("predict m.glassnet rows.csv --interval 0.9").rows()[1:], float)[:, 1:]
        assert_allclose(bounds, model.predict_interval(rows), atol=1e-4)
        assert np.ptp(bounds[4:], axis=1).min() > 2 * np.ptp(bounds[:4], axis=1).max()


@pytest.mark.parametrize("is_streamed", [False, True])
def test_later_rows_may_be_of_new_patients(run, streamed, is_streamed):
    frame = patients(count=1000, visits=12).drop(columns="label").assign(day=np.arange(12_000) // 100)
    frame.to_csv("visits.csv", index=False)
    if is_streamed:
        streamed()
    result = glassnet.train("visits.csv", "level", time="day", hidden_layer_sizes=24, epochs=8, n_members=2)
    [other] = result.other_scores
    assert (result.method.startswith("'day' from 9"), other["for"]) == (True, "rows with a new 'patient'")
    assert (result.metrics["r2"] > 0.7, other["metrics"]["r2"] < 0.1) == (True, True)
    new = patients(first=1000).assign(day=120)
    assert coverage(result.model, new, new["level"]) > 0.8


def test_a_test_table_of_known_patients_is_pointed_out():
    frame = patients().drop(columns="level")
    result = glassnet.train(frame[:700], "label", test=frame[700:], effort="fast")
    assert "200 of 200 rows share their 'patient'" in " ".join(result.notices)


@pytest.mark.parametrize("epochs_before", [3, 9])
def test_an_interrupted_model_is_unsure_of_new_patients_too(tmp_path, monkeypatch, epochs_before):
    calls = itertools.count()
    train = CompiledEngine.train

    def stopping(*arguments):
        last_network = arguments[1][-1].parameters
        is_the_ensemble = last_network.layers[0].activation.name == "silu"  # crosses are tried on sharp networks
        if is_the_ensemble and next(calls) == epochs_before:
            raise KeyboardInterrupt
        return train(*arguments)

    monkeypatch.setattr(CompiledEngine, "train", stopping)
    with pytest.raises(KeyboardInterrupt):
        glassnet.train(patients().drop(columns="label"), "level", out=tmp_path / "m", epochs=6, n_members=2)
    new = patients(first=1000)
    assert coverage(glassnet.load(tmp_path / "m"), new, new["level"]) > 0.8


@pytest.mark.parametrize("kind", ["an ID", "an address", "jitter"])
def test_a_streamed_table_keeps_related_rows_together(run, streamed, kind):
    frame = patients(count=1000, visits=12).drop(columns="level")
    person = frame["patient"].str[1:].astype(int).to_numpy()
    if kind != "an ID":
        traits = np.random.default_rng(1).normal(size=(1000, 4))[person]
        frame.iloc[:, :4] = traits + frame.iloc[:, :4] * (1e-6 if kind == "jitter" else 0.5)
        frame["patient"] = "" if kind == "jitter" else frame["patient"] + "@example.com"
    frame.to_csv("visits.csv", index=False)
    streamed()
    result = glassnet.train("visits.csv", "label", hidden_layer_sizes=24, epochs=8, n_members=2)
    tested = result.predictions["row"].to_numpy()
    assert (np.bincount(person[tested])[person[tested]] == 12).mean() > 0.97
    assert result.metrics["accuracy"] < 0.65
    assert kind != "an ID" or result.other_scores[0]["metrics"]["accuracy"] > 0.85


def walk(rows, spelling):
    random = np.random.default_rng(1)
    moments = pd.Series(pd.date_range("2021-03-01", periods=rows, freq="D"))
    seconds = (moments - pd.Timestamp(0)) // pd.Timedelta("1s")
    days = seconds // 86_400
    written = {"ISO": moments.astype(str), "Unix": seconds, "Excel": days + 25_569, "years": 1970 + days / 365}
    frame = pd.DataFrame(
        {"date": written[spelling], "x": random.normal(size=rows), "y": random.normal(size=rows).cumsum()}
    )
    return frame.sample(frac=1, random_state=0)


@pytest.mark.parametrize("spelling", ["ISO", "Unix", "Excel", "years"])
def test_a_random_walk_leads_with_later_rows(spelling):
    frame = walk(600, spelling)
    result = glassnet.train(frame, "y", effort="fast")
    [same_period] = result.other_scores
    assert (result.method, same_period["for"]) == ("the latest 20% by 'date'", "rows from the same period")
    assert (result.metrics["r2"] < 0.3, same_period["metrics"]["r2"] > 0.9) == (True, True)
    assert sorted(frame.index[result.predictions["row"]]) == list(range(480, 600))
    assert glassnet.train(frame, "y", effort="fast", time=False).other_scores == []


def test_a_streamed_table_is_scored_on_later_rows_too(run, streamed):
    frame = walk(12_000, "ISO")
    frame.assign(date=frame["date"].mask(frame.index % 100 == 0)).to_csv("walk.csv", index=False)
    streamed()
    result = glassnet.train("walk.csv", "y", hidden_layer_sizes=24, epochs=8, n_members=2)
    tested = frame.index[result.predictions["row"]]
    assert sorted(tested) == [each for each in range(tested.min(), 12_000) if each % 100]


def test_dates_that_tell_nothing_leave_the_usual_score_in_the_lead():
    frame = walk(600, "ISO")
    frame["y"] = frame["x"] + np.random.default_rng(2).normal(size=600)
    result = glassnet.train(frame.assign(born=frame["date"].str.replace("202", "198")), "y", effort="fast")
    [later] = result.other_scores
    assert (result.method, later["method"]) == ("5-fold cross-validation", "the latest 20% by 'date'")


@pytest.mark.parametrize("kind", [TabularClassifier, glassnet.MLPClassifier, glassnet.Perceptron])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_report_refuses_the_training_rows(tmp_path, kind):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(600, 10)), random.integers(2, size=600)
    kind(random_state=0).fit(X[:300], y[:300]).save(tmp_path / "m")
    model = glassnet.load(tmp_path / "m")
    for rows in (np.arange(300), random.permutation(300)[:100], np.arange(600)):
        with pytest.raises(glassnet.GlassnetError, match="trained on many of these rows"):
            model.report(X[rows], y[rows])
    assert "clearly better" not in model.report(X[300:], y[300:]).verdict
    result = glassnet.evaluate(model, pd.DataFrame(X[:300]).assign(y=y[:300]), target="y")
    assert ("are no test" in repr(result), "says nothing of" in result.report().verdict) == (True, True)


def test_a_report_takes_rows_that_are_seconds_from_training_rows():
    X = pd.DataFrame({"at": pd.date_range("2024-01-01", periods=600, freq="10s")})
    y = np.arange(600) / 100
    assert TabularRegressor(**FAST).fit(X[::2], y[::2]).report(X[1::2], y[1::2]).notices == []


def test_a_report_takes_new_rows_that_repeat_by_chance():
    X = np.random.default_rng(0).integers(3, size=(600, 3))
    y = X.sum(axis=1) > 3
    assert "clearly better" in TabularClassifier(**FAST).fit(X[:300], y[:300]).report(X[300:], y[300:]).verdict


@pytest.mark.parametrize(("unit", "has_trait"), [(1, False), (1, True), (1000, False), (1 / 777, False)])
def test_counts_give_each_shops_rate(unit, has_trait):
    random = np.random.default_rng(0)
    rates = random.uniform(0.1, 0.9, 25).round(2)
    shops = pd.DataFrame({"shop": [f"shop {each}" for each in range(25)], "area": random.random(25) * has_trait})
    X = pd.concat([shops, shops]).assign(y=np.repeat(["yes", "no"], 25), n=np.rint(np.append(rates, 1 - rates) * 100))
    X["n"] *= unit
    fitted = TabularClassifier(random_state=0).fit(X[["shop", "area"]], X["y"], X["n"])
    assert np.abs(fitted.predict_proba(shops)[:, 1] - rates).mean() < 0.04
    result = glassnet.train(X, "y", weight="n", effort="fast")
    assert result.metrics["log_loss"] < 0.92 * result.baseline["log_loss"]


def test_fit_refuses_a_table_with_nothing_to_learn_from():
    with pytest.raises(glassnet.GlassnetError, match=r"no column to learn from.*'same': always the same"):
        TabularRegressor().fit({"same": [1] * 30}, range(30))
