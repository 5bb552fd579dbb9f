"""Past the training range, a straight relation is followed, a plateau is kept, and intervals widen."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from glassnet import GlassnetError, TabularRegressor, load
from glassnet.data.from_frame import as_table
from glassnet.inspection.column_swapper import ColumnSwapper
from glassnet.training.tabular import fit
from tests.serialization.test_onnx import assert_agrees

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame({"kind": RANDOM.choice(["a", "b"], 800), "x": RANDOM.uniform(0, 100, 800)})
ROWS["other"] = RANDOM.normal(size=800)
FAR = pd.DataFrame({"kind": "a", "x": [-40, 50, 150, 150, 1e30, np.nan], "other": [0, 0, 0, 9, 0, -9.0]})


def truth(rows):
    x = rows["x"]
    factors = np.where(rows["kind"] == "a", 1, 3)
    return np.column_stack([2 * x - 50, np.minimum(2 * x, 140), factors * (x + 20)])


TARGETS = truth(ROWS) + RANDOM.normal(size=(800, 3))


def at(*values, kind="a"):
    return pd.DataFrame({"kind": kind, "x": values, "other": 0.0})


@pytest.fixture(scope="module")
def model():
    return TabularRegressor(n_members=4, random_state=0).fit(ROWS, TARGETS)


def test_a_line_is_followed_both_ways_and_a_plateau_is_kept(model):
    line, plateau, _ = model.predict(at(-50, 150)).T
    assert_allclose(line, [-150, 250], atol=12)
    assert plateau[1] == pytest.approx(140, abs=4)


@pytest.mark.parametrize("kind", ["a", "b"])
def test_a_slope_that_is_in_proportion_stays_so(model, kind):
    assert model.predict(at(150, kind=kind))[0, 2] == pytest.approx(truth(at(150, kind=kind))[0, 2], rel=0.07)


def test_one_wild_cell_adds_no_more_than_the_range_did(model):
    far, wild, wildest = model.predict(at(210, 1e9, 1e300))
    assert_allclose([wild, wildest], [far, far])
    assert far[0] < 360
    assert_allclose(model.predict(at(50).assign(other=1e9)), truth(at(50)), atol=8)


def test_intervals_widen_with_the_distance_and_hold_the_truth(model):
    rows = at(90, 110, 150, 400)
    lower, upper = model.predict_interval(rows).transpose(2, 0, 1)
    assert (np.diff(upper - lower, axis=0)[:, 0] > 0).all()
    assert ((lower < truth(rows)) & (truth(rows) < upper)).all()
    assert upper[2, 0] - lower[2, 0] < 80


def test_inside_the_range_nothing_changes(model, monkeypatch):
    monkeypatch.setattr(fit, "with_extrapolation", lambda model, *_: (model, None))
    plain = TabularRegressor(n_members=4, random_state=0).fit(ROWS, TARGETS)
    assert_array_equal(model.predict(ROWS), plain.predict(ROWS))
    assert_array_equal(model.predict_interval(ROWS), plain.predict_interval(ROWS))


def test_reasons_add_up_and_name_the_column(model):
    reasons = model.reasons(FAR, target="y0")
    assert_allclose(reasons.neutral + reasons.contributions.sum(axis=1), model.predict(FAR)[:, 0])
    assert reasons.contributions[2, 1] == pytest.approx(200, abs=15)


def test_swapping_a_column_predicts_as_the_model_does(model):
    swapper = ColumnSwapper(model.model_, as_table(FAR))
    order = np.arange(len(FAR))[::-1]
    for index, name in enumerate(FAR):
        expected = model.predict(FAR.assign(**{name: FAR[name].to_numpy()[order]}))
        assert_allclose(swapper.outputs_shuffled(index, order[None]), expected, atol=1e-8)


def test_it_is_saved_and_exported(model, tmp_path):
    model.save(tmp_path / "line.glassnet")
    assert_array_equal(load(tmp_path / "line.glassnet").predict_interval(FAR), model.predict_interval(FAR))
    assert_agrees(model, FAR)


@pytest.mark.parametrize("change", [{"columns": [0, 1]}, {"columns": [1]}, {"lengths": np.zeros(2)}])
def test_a_malformed_one_is_refused(model, tmp_path, monkeypatch, change):
    lines = replace(model.model_.extrapolation, **change)
    monkeypatch.setattr(model, "model_", replace(model.model_, extrapolation=lines))
    with pytest.raises(GlassnetError, match="extrapolation does not fit"):
        model.save(tmp_path / "line.glassnet")


def test_a_wild_cell_in_training_does_not_hide_the_end_of_the_range():
    x = ROWS["x"].to_numpy().copy()
    x[3] = 1e6
    model = TabularRegressor(n_members=4, random_state=0).fit({"x": x}, TARGETS[:, 0])
    assert model.predict({"x": [150]}) == pytest.approx(250, abs=25)
    [[lower, upper]] = model.predict_interval({"x": [150]})
    assert lower < 250 < upper


def test_intervals_hold_a_line_past_a_thin_tail():
    random = np.random.default_rng(1)
    x = random.lognormal(3, 1, 800)
    model = TabularRegressor(n_members=4, random_state=0).fit({"x": x}, 2 * x + random.normal(size=800))
    [[lower, upper]] = model.predict_interval({"x": [1.5 * x.max()]})
    assert lower < 3 * x.max() < upper


def test_intervals_hold_a_line_that_falls_faster_than_a_count_may():
    model = TabularRegressor(loss="poisson", n_members=4, random_state=0).fit(ROWS[["x"]], TARGETS[:, 0] + 200)
    [[lower, upper]] = model.predict_interval({"x": [-50]})
    assert lower < 50 < upper


@pytest.mark.parametrize("times", [None, "day"])
def test_a_new_year_does_not_undo_the_trend_of_the_only_one(times, tmp_path):
    rows = pd.DataFrame({"day": pd.date_range("2021-01-01", periods=440)})
    sales = 50 + np.arange(440) / 10 + np.random.default_rng(0).normal(size=440)
    model = TabularRegressor(n_members=4, random_state=0).fit(rows[:365], sales[:365], times=times)
    assert np.abs(model.predict(rows[365:]) - sales[365:]).mean() < 1.5
    model.save(tmp_path / "year.glassnet")
    assert_array_equal(load(tmp_path / "year.glassnet").predict(rows), model.predict(rows))
    assert_agrees(model, rows)


@pytest.mark.parametrize("quantile", [0.1, 0.9])
def test_a_quantile_follows_the_trend_of_large_and_small_shops(quantile):
    days = np.repeat(np.arange(600), 4)
    rows = pd.DataFrame({"day": np.datetime64("2018-01-01") + days, "shop": list("abcd") * 600})
    sales = np.tile([10, 30, 100, 300], 600) * (1 + days / 1000) * np.random.default_rng(0).normal(1, 0.05, 2400)
    model = TabularRegressor(loss="quantile", quantile=quantile, n_members=4, random_state=0)
    model.fit(rows[:1920], sales[:1920], times="day")
    assert (sales[1920:] <= model.predict(rows[1920:])).mean() == pytest.approx(quantile, abs=0.08)


def test_later_quantiles_of_a_wandering_level_move_apart():
    random = np.random.default_rng(0)
    days = np.arange(1200.0)
    level = 100 + np.cumsum(random.normal(size=1200)) + random.normal(size=1200)
    models = [TabularRegressor(loss="quantile", quantile=each, n_members=4, random_state=0) for each in (0.1, 0.9)]
    low, high = (each.fit({"t": days}, level, times="t").predict({"t": [1200, 1440]}) for each in models)
    near, far = high - low
    assert far > 2 * near
