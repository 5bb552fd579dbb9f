"""ONNX Runtime, which shares no code with us, must predict what we do."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from glassnet import (
    DataWarning,
    GlassnetError,
    MLPClassifier,
    MLPRegressor,
    Perceptron,
    TabularClassifier,
    TabularRegressor,
)
from tests.conftest import extra

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning", "ignore::sklearn.exceptions.ConvergenceWarning")
RANDOM = np.random.default_rng(0)
QUICK = {"n_members": 4, "epochs": 12, "random_state": 0}


def session_of(estimator):
    proto = estimator.to_onnx()
    extra("onnx").checker.check_model(proto, full_check=True)
    return extra("onnxruntime").InferenceSession(proto.SerializeToString())


def feed(session, frame):
    if "X" in [each.name for each in session.get_inputs()]:
        return {"X": frame}
    columns = {name: frame[each["column"]] for name, each in metadata(session)["inputs"].items()}
    for name, cells in columns.items():
        if cells.dtype.kind == "M":
            columns[name] = ((cells - pd.Timestamp(0)) / pd.Timedelta(seconds=1)).to_numpy()
        else:
            columns[name] = cells.fillna("").to_numpy(object) if cells.dtype.kind == "O" else cells.to_numpy(float)
    return columns


def metadata(session):
    return {name: json.loads(text) for name, text in session.get_modelmeta().custom_metadata_map.items()}


def assert_agrees(estimator, X):
    session = session_of(estimator)
    for rows in (X[:1], X[:7], X):
        expected = {"label" if hasattr(estimator, "classes_") else "prediction": estimator.predict(rows)}
        if hasattr(estimator, "predict_proba"):
            chances = estimator.predict_proba(rows)
            expected["probabilities"] = np.hstack(chances) if isinstance(chances, list) else chances
        elif hasattr(estimator, "decision_function"):
            expected["nets"] = estimator.decision_function(rows).reshape(len(rows), -1)
        names = [each.name for each in session.get_outputs()]
        assert names == list(expected)
        for name, theirs in zip(names, session.run(None, feed(session, rows)), strict=True):
            assert theirs.shape == expected[name].shape
            if name == "label":
                assert_array_equal(theirs.astype(str), expected[name].astype(str))
            else:
                assert_allclose(theirs, expected[name], rtol=0, atol=1e-5 * np.abs(expected[name]).max())


@pytest.fixture(scope="module")
def birds(penguins_csv):
    frame = pd.read_csv(penguins_csv).dropna(subset="body_mass_g")
    hours = pd.to_timedelta(RANDOM.integers(40, size=len(frame)) * 24 * 29 + RANDOM.integers(3, size=len(frame)), "h")
    frame = frame.assign(seen=pd.Timestamp("1999-06-01") + hours, tagged=frame["year"] > 2007, constant=1)
    frame.loc[frame.index[::20], ["bill_depth_mm", "seen"]] = None
    return frame.replace({"island": {"Dream": "McDream's isle"}})


def new_rows(birds):
    rows = birds[::3].copy()
    rows.loc[rows.index[::5], ["bill_length_mm", "sex", "island"]] = [np.nan, None, "Atlantis"]
    rows.loc[rows.index[1::7], ["flipper_length_mm", "island"]] = [1e300, "BISCOE"]
    rows.loc[rows.index[2::9], "bill_depth_mm"] = -np.inf
    ends = ["1900-03-01", "1969-12-31 23:00", "2000-02-29", "2000-12-31", "2024-03-01", "2100-03-01", "2023-12-31"]
    rows.loc[rows.index[3:10], "seen"] = pd.to_datetime(ends, format="mixed")
    return rows


@pytest.mark.parametrize(
    ("estimator", "target"),
    [
        (TabularClassifier(**QUICK), "species"),
        (TabularClassifier(activation=("tanh", "leaky_relu"), **QUICK), "tagged"),
        (TabularClassifier((), **QUICK), "year"),
        (TabularClassifier(**QUICK), ["species", "tagged"]),
        (TabularClassifier(**QUICK), ["tagged", "is_heavy"]),
        (TabularRegressor(**QUICK), "body_mass_g"),
        (TabularRegressor(activation="sigmoid", **QUICK), ["body_mass_g", "year"]),
    ],
    ids=str,
)
def test_table_models_on_gaps_unseen_levels_wild_values_and_dates(birds, estimator, target):
    frame = birds.assign(is_heavy=birds["body_mass_g"] > 4000)
    assert_agrees(estimator.fit(frame.drop(columns=target), frame[target]), new_rows(frame))


@pytest.mark.parametrize("columns", [["island"], ["bill_length_mm"], ["seen"]])
def test_a_table_of_one_kind(birds, columns):
    assert_agrees(TabularClassifier(**QUICK).fit(birds[columns], birds["species"]), new_rows(birds))


X = RANDOM.normal(size=(120, 4)) * [1, 10, 1000, 0.1] + [0, 5, 1e4, 0]
CLASSES, AMOUNTS = (X[:, 0] > 0) * 1 + (X[:, 1] > 5), np.column_stack([X[:, 0] * 1e5, np.exp(X[:, 3])])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (MLPClassifier(), CLASSES),
        (MLPClassifier(activation="logistic"), np.array(["no", "sí"])[CLASSES % 2]),
        (MLPClassifier(loss="squared_error"), CLASSES),
        (MLPClassifier(activation="identity"), np.column_stack([CLASSES > 0, CLASSES > 1, CLASSES == 1]) * 1),
        (MLPRegressor(), AMOUNTS[:, 0]),
        (MLPRegressor(), AMOUNTS),
        (MLPRegressor(loss="poisson"), CLASSES),
        (Perceptron(), CLASSES),
        (Perceptron(), CLASSES > 0),
    ],
    ids=lambda each: str(getattr(each, "shape", each)),
)
def test_matrix_models(estimator, y, dtype):
    estimator.set_params(max_iter=20, random_state=0).fit(X.astype(dtype), y)
    assert_agrees(estimator, X.astype(dtype).astype(float if isinstance(estimator, Perceptron) else dtype))


def test_a_perceptrons_tie_falls_the_same_way():
    model = Perceptron().fit([[0, 0], [1, 1]], [0, 1])
    model.coef_, model.intercept_ = np.array([[0.3, -0.1]]), np.array([-0.2])
    assert session_of(model).run(["label"], {"X": np.ones((1, 2))})[0].tolist() == [1]


def test_what_the_graph_cannot_do_is_said_and_saved(birds, tmp_path):
    frame = birds[["seen", "island", "year", "sex"]].set_axis(["seen", "label", "_1", ""], axis=1)
    model = TabularClassifier(**QUICK).fit(frame, birds["species"])
    assert_agrees(model, frame)
    with pytest.warns(DataWarning) as caught:
        model.to_onnx(tmp_path / "m.onnx")
    saved = metadata(extra("onnxruntime").InferenceSession(tmp_path / "m.onnx"))
    assert saved["caller_must"] == [str(each.message) for each in caught]
    assert [
        words in each
        for words, each in zip(["no dates", "no letter case", "renamed"], saved["caller_must"], strict=True)
    ] == [True] * 3
    assert (list(saved["inputs"]), saved["classes"]) == (
        ["seen", "label_input", "_1", "_input"],
        ["Adelie", "Chinstrap", "Gentoo"],
    )


def test_without_the_extra(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("glassnet.serialization.onnx.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(GlassnetError, match="pip install onnx"):
        Perceptron().fit(X, CLASSES > 0).to_onnx()


@pytest.mark.parametrize("label", ["female", "male"])
def test_the_label_follows_the_models_threshold(birds, label):
    rows = birds.dropna()
    X = rows[["bill_length_mm", "island"]]
    model = TabularClassifier(miss_cost={label: 4}, **QUICK).fit(X, rows["sex"])
    assert (model.predict(X) != model.predict(X, threshold=0.5)).sum() > 20
    assert_agrees(model, X)
    assert metadata(session_of(model))["threshold"] == {"label": label, "probability": 0.2}
