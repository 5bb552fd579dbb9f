"""Crosses through the estimators: that they are found, that they leak nothing, and that every use agrees."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import glassnet
from glassnet.data.from_frame import as_table
from glassnet.errors import ignore
from glassnet.inspection.column_swapper import ColumnSwapper
from glassnet.inspection.partial_dependence import decision_surface

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")

NOISE = 0.5


def shop(n_rows, seed):
    """Sales with an effect for each day of the year, each numbered store, and each of many items."""
    effects = np.random.default_rng(0).normal(size=(3, 1000))
    random = np.random.default_rng(seed)
    month, day = random.integers(1, 13, n_rows), random.integers(1, 29, n_rows)
    store, item = random.integers(300, size=n_rows), random.integers(1000, size=n_rows)
    X = pd.DataFrame({"month": month, "day": day, "store": 7 * store, "item": [f"item{each}" for each in item]})
    X["x"] = random.normal(size=n_rows)
    y = effects[0, 31 * month + day] + effects[1, store] + effects[2, item] + X["x"]
    return X, y.to_numpy() + random.normal(0, NOISE, n_rows)


def landscape(n_rows, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.random((n_rows, 2)), columns=["east", "north"])
    height = np.sin(60 * X["east"] + 20 * X["north"]) * np.sin(60 * X["north"])
    return X, height.to_numpy() + random.normal(0, 0.1, n_rows)


def regressor():
    return glassnet.TabularRegressor(effort="fast", n_jobs=1, random_state=0)


def crossed(estimator):
    return [set(cross.columns) for cross in estimator.model_.encoder.crosses]


def rmse(estimator, X, y):
    return np.sqrt(np.mean((estimator.predict(X) - y) ** 2))


@pytest.fixture(scope="module")
def sales():
    return regressor().fit(*shop(5000, 1))


@pytest.fixture(scope="module")
def heights():
    return regressor().fit(*landscape(4000, 1))


def test_pairs_codes_and_small_categories_are_learned(sales):
    assert all(each in crossed(sales) for each in ({"month", "day"}, {"store"}, {"item"}))
    assert sales.model_.encoder.sparse_width == 0
    assert rmse(sales, *shop(2000, 2)) < np.hypot(NOISE, 1)  # which would be the least without any one of the three


def test_coordinates_are_learned_on_shifted_grids(heights):
    assert rmse(heights, *landscape(2000, 2)) < 0.3  # the heights' standard deviation is 0.5


def test_categories_of_one_or_two_rows_are_learned_and_not_stored(sales, tmp_path):
    X, _ = shop(5000, 1)
    rare = X["item"].value_counts().loc[lambda counts: counts <= 2].index
    effects = np.random.default_rng(0).normal(size=(3, 1000))[2, [int(each[4:]) for each in rare]]
    predictions = sales.predict(X.iloc[[0] * len(rare)].assign(item=rare))
    assert np.corrcoef(predictions, effects)[0, 1] > 0.3
    sales.save(tmp_path / "m")
    assert not any(f'"{each}\\"'.encode() in (tmp_path / "m").read_bytes() for each in rare)


def test_a_fitted_model_keeps_no_copies_for_the_folds(sales):
    assert {cross.without_fold for cross in sales.model_.encoder.crosses} == {None}


def test_intervals_hold_new_rows(sales):
    X, y = shop(2000, 2)
    low, high = sales.predict_interval(X, 0.9).T
    assert 0.87 < np.mean((low <= y) & (y <= high)) < 0.95


@pytest.mark.parametrize("kind", ["random", "smooth"])
def test_a_table_that_needs_none_trains_as_without(kind, monkeypatch):
    X, y = shop(3000, 1)
    y = np.random.default_rng(0).permutation(y) if kind == "random" else X["x"] * X["month"] + y / 100
    X = X if kind == "random" else X.drop(columns="item")
    model = regressor().set_params(effort="default", n_members=2, epochs=5)  # which tries crosses before it takes them
    predictions = model.fit(X, y).predict(X)
    monkeypatch.setattr("glassnet.training.tabular.target_encoding.FEWEST_ROWS", 10**9)
    np.testing.assert_array_equal(predictions, model.fit(X, y).predict(X))


def test_cells_that_new_groups_or_later_rows_cannot_share_are_not_used():
    X, y = shop(3000, 1)
    days = (31 * X["month"] + X["day"]).to_numpy()
    for role in ("groups", "times"):
        found = crossed(regressor().fit(X, y, **{role: days}))
        assert {"store"} in found
        assert {"month", "day"} not in found


def test_classes_several_targets_and_weights():
    X, y = shop(4000, 1)
    new_X, new_y = shop(1000, 2)
    weights = np.random.default_rng(0).uniform(0.1, 0.5, len(y))
    classifier = glassnet.TabularClassifier(effort="fast", n_jobs=1, random_state=0)
    classifier.fit(X, np.digitize(y, [-1, 1]), sample_weight=weights)
    assert {"month", "day"} in crossed(classifier)
    assert classifier.score(new_X, np.digitize(new_y, [-1, 1])) > 0.6
    both = regressor().fit(X, np.column_stack([X["x"], y]))
    assert np.corrcoef(both.predict(new_X)[:, 1], new_y)[0, 1] > 0.8


def awkward_rows():
    X, _ = shop(300, 3)
    X = X.astype({"month": float, "day": float, "store": float})
    X.loc[:3, "item"] = ["new", "", "ITEM5", "Item77"]
    X.loc[4:8, "store"] = [np.nan, -7, 1e300, -1e300, 2.0**40]
    X.loc[9:10, "day"] = [np.nan, 40]
    return X


def test_a_saved_model_and_a_single_row_predict_the_same(sales, tmp_path):
    X = awkward_rows()
    sales.save(tmp_path / "m")
    np.testing.assert_array_equal(glassnet.load(tmp_path / "m").predict(X), sales.predict(X))
    np.testing.assert_allclose(sales.predict(X[20:21]), sales.predict(X)[20:21], rtol=1e-12)


def run_onnx(estimator, X, path):
    runtime = pytest.importorskip("onnxruntime")
    estimator.to_onnx(path)
    inputs = {name: X[name].to_numpy(float if X[name].dtype.kind in "if" else object) for name in X}
    return runtime.InferenceSession(path).run(None, inputs)[0]


def test_onnx_agrees(sales, heights, tmp_path):
    places = 1.2 * landscape(300, 3)[0] - 0.1
    places.iloc[0, 0] = np.nan
    for estimator, X in ((sales, awkward_rows()), (heights, places)):
        np.testing.assert_allclose(run_onnx(estimator, X, tmp_path / "m.onnx"), estimator.predict(X), atol=1e-6)


def test_a_group_of_one_row_is_known_and_a_new_one_is_not(tmp_path):
    random = np.random.default_rng(0)
    who = np.append(random.integers(1000, size=3000), 1000)
    X = pd.DataFrame({"who": [f"p{each}" for each in who], "x": random.normal(size=len(who))})
    estimator = regressor().fit(X, random.normal(size=1001)[who] + random.normal(0, 0.3, len(who)))
    rows = pd.DataFrame({"who": [X["who"][0], "p1000", "stranger", ""], "x": 0.0})
    assert estimator.model_.is_new_group(as_table(rows)).tolist() == [False, False, True, True]
    np.testing.assert_allclose(run_onnx(estimator, rows, tmp_path / "m.onnx"), estimator.predict(rows), atol=1e-6)


def test_reasons_go_to_the_crossed_columns(sales):
    X, _ = shop(300, 2)
    reasons = sales.reasons(X)
    np.testing.assert_allclose(reasons.neutral + reasons.contributions.sum(axis=1), sales.predict(X), atol=1e-6)
    by_name = dict(zip(reasons.columns, reasons.contributions.T, strict=True))
    effects = np.random.default_rng(0).normal(size=(3, 1000))
    assert np.corrcoef(by_name["month"] + by_name["day"], effects[0, 31 * X["month"] + X["day"]])[0, 1] > 0.8
    assert np.corrcoef(by_name["store"], effects[1, X["store"] // 7])[0, 1] > 0.8


@pytest.mark.parametrize("name", ["day", "item", "x"])
def test_swapping_a_column_agrees_with_predicting(sales, name):
    X, _ = shop(50, 2)
    swapper = ColumnSwapper(sales.model_, as_table(X))
    index = swapper.names.index(name)
    assert index in swapper.used
    orders = np.array([np.random.default_rng(seed).permutation(50) for seed in range(2)])
    expected = [sales.predict(X.assign(**{name: X[name].to_numpy()[order]})) for order in orders]
    np.testing.assert_allclose(swapper.outputs_shuffled(index, orders), np.concatenate(expected), atol=1e-9)
    expected = [sales.predict(X.assign(**{name: value})) for value in X[name][:3]]
    grid = swapper.parsed(index).take(np.arange(3))
    np.testing.assert_allclose(swapper.outputs_with(index, grid), np.concatenate(expected), atol=1e-9)


def test_the_decision_surface_agrees_with_predicting(heights):
    surface = decision_surface(ColumnSwapper(heights.model_, as_table(landscape(100, 2)[0])))
    east, north = np.meshgrid(*surface.axes)
    expected = heights.model_.outputs(as_table(pd.DataFrame({"east": east.ravel(), "north": north.ravel()})), ignore)
    np.testing.assert_allclose(surface.outputs[0].ravel(), expected, atol=1e-9)


@pytest.mark.parametrize("change", [{"hashes": b"123"}, {"statistics": b"12"}, {"n_grids": 0}, {"keys": []}])
def test_a_malformed_cross_is_refused(sales, change):
    encoder = sales.model_.encoder
    with pytest.raises(ValueError, match=r"malformed|size"):
        replace(encoder, crosses=[replace(encoder.crosses[0], **change)]).check()


def test_only_the_members_without_bins_read_smooth_crosses(heights, sales):
    def reads_crosses(model):
        is_of_a_cross = model.encoder.source_of_input >= len(model.encoder.columns)
        return [bool(network.layers[0].weights[is_of_a_cross].any()) for network in model.networks]

    assert reads_crosses(heights.model_) in ([False, True], [True])  # the first may have no ensemble weight
    assert all(reads_crosses(sales.model_))


def test_the_model_is_the_same_for_any_number_of_threads(sales):
    X, y = shop(5000, 1)
    other = regressor().set_params(n_jobs=2).fit(X, y)
    np.testing.assert_array_equal(other.predict(X), sales.predict(X))


@pytest.mark.parametrize("value", [0.0, 0.1, 7.0])
def test_a_constant_target_has_no_crosses(value):
    X, _ = shop(600, 0)
    model = regressor().fit(X, np.full(600, value))
    assert not crossed(model)
    assert model.predict(X) == pytest.approx(value, abs=1e-3)
