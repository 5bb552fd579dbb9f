"""The table estimators on unusual tables, and with weights, several targets, intervals and a time limit."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

import glassnet
from glassnet import DataWarning, GlassnetError, TabularClassifier, TabularRegressor
from glassnet.engines.compiled import CompiledEngine
from glassnet.intervals import Intervals

RANDOM = np.random.default_rng
FAST = {"effort": "fast", "random_state": 0}

# Some of these made-up targets are one column in another form.
pytestmark = pytest.mark.filterwarnings("ignore:.* away almost exactly")


def test_a_truth_table_is_learned_whole():
    X = np.array(list(itertools.product([0, 1], repeat=5)))
    assert TabularClassifier(random_state=0).fit(X, X.sum(axis=1) % 2).score(X, X.sum(axis=1) % 2) == 1


def test_a_few_columns_are_found_among_thousands():
    X = RANDOM(0).normal(size=(900, 2000))
    y = X[:, 7] + X[:, 1500] ** 2 > 1
    assert TabularClassifier(**FAST).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.85


def test_screening_finds_no_confidence_in_noise():
    X, y = RANDOM(0).normal(size=(500, 2000)), RANDOM(1).integers(2, size=500)
    chances = TabularClassifier(random_state=0).fit(X[:200], y[:200]).predict_proba(X[200:])
    assert np.abs(chances - 0.5).mean() < 0.08


def test_rare_classes_get_their_true_chances():
    X = RANDOM(0).normal(size=(8000, 2))
    nets = np.column_stack([0 * X[:, 0], X[:, 0] - 2.5, 1.5 * X[:, 1] - 5.5])
    y = (nets + RANDOM(1).gumbel(size=nets.shape)).argmax(axis=1)
    chances = TabularClassifier(**FAST, n_members=4).fit(X, y).predict_proba(X)
    assert np.mean(y == 2) < 0.012
    assert_allclose(chances.mean(axis=0), np.bincount(y) / len(y), rtol=0.15)
    assert chances[X[:, 1] > 2, 2].mean() > 10 * chances[X[:, 1] < 0, 2].mean()


@pytest.mark.parametrize(
    ("class_weight", "weight", "chance"), [(None, 1, 0.1), ("balanced", 1, 0.5), ({1: 3}, 1, 0.25), ({1: 3}, 3, 0.5)]
)
def test_weights_set_the_chances(class_weight, weight, chance):
    X, y = np.ones((100, 1)), np.repeat([0, 1], [90, 10])
    fitted = TabularClassifier(class_weight=class_weight, random_state=0).fit(X, y, np.where(y, weight, 1))
    assert fitted.predict_proba(X[:1])[0, 1] == pytest.approx(chance, abs=0.02)


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_heavy_rows_decide_a_regression_in_any_unit(unit):
    x, is_heavy = RANDOM(0).random((600, 1)), np.arange(600) % 2
    fitted = TabularRegressor(**FAST).fit(x, x[:, 0] + is_heavy, (1 + 8 * is_heavy) * unit)
    assert np.mean(fitted.predict(x) - x[:, 0]) == pytest.approx(0.9, abs=0.04)


def test_rows_that_weigh_nothing_play_no_part():
    X, y = RANDOM(0).normal(size=(120, 3)), RANDOM(1).normal(size=120)
    X[100:], y[100:] = 1e6, 1e9
    weighted = TabularRegressor(**FAST).fit(X, y, np.arange(120) < 100)
    assert_allclose(weighted.predict(X[:100]), TabularRegressor(**FAST).fit(X[:100], y[:100]).predict(X[:100]))


def test_several_quantities_in_their_own_units(tmp_path):
    X = RANDOM(0).normal(size=(400, 2))
    y = pd.DataFrame({"small": X[:, 0] * 1e-6, "large": X[:, 1] ** 2 * 1e9})
    y.loc[3, "large"] = np.nan
    with pytest.warns(DataWarning, match="1 row with no value for 'large'"):
        TabularRegressor(**FAST, n_members=4).fit(X, y).save(tmp_path / "m")
    loaded = glassnet.load(tmp_path / "m")
    bounds, predictions = loaded.predict_interval(X), loaded.predict(X)
    assert loaded.score(X, y) == loaded.score(X, y[["large", "small"]]) > 0.97
    assert bounds.shape == (400, 2, 2)
    assert ((bounds[:, 0, 0] < predictions[:, 0]) & (predictions[:, 0] < bounds[:, 0, 1])).all()
    assert bounds[:, 0].min() < 0 == bounds[:, 1].min()  # a square is never negative


def test_several_targets_keep_their_own_labels(tmp_path):
    X = RANDOM(0).normal(size=(600, 2))
    y = pd.DataFrame({"size": np.array(["S", "M", "L"])[np.digitize(X[:, 0], [-0.5, 0.5])], "code": 5 + (X[:, 1] > 0)})
    TabularClassifier(**FAST).fit(X, y).save(tmp_path / "m")
    loaded = glassnet.load(tmp_path / "m")
    sizes, codes = loaded.predict_proba(X)
    assert [each.tolist() for each in loaded.classes_] == [["L", "M", "S"], [5, 6]]
    assert loaded.score(X, y) == (loaded.predict(X) == y.to_numpy()).all(axis=1).mean() > 0.93
    assert_allclose([sizes.sum(axis=1), codes.sum(axis=1)], 1)


def test_tags_get_a_column_each_even_if_one_is_never_on():
    X = RANDOM(0).normal(size=(300, 2))
    y = np.column_stack([X > 0, np.zeros(300, bool)])
    fitted = TabularClassifier(**FAST).fit(X, y)
    assert_array_equal(fitted.predict(X, threshold=0.2), fitted.predict_proba(X) >= 0.2, strict=True)
    assert fitted.score(X, y) > 0.93


def test_intervals_cover_where_errors_are_small_and_where_they_are_large_and_skewed():
    x = RANDOM(0).random(9000)
    y = 10 * x + (0.1 + x) * RANDOM(1).exponential(size=len(x))
    fitted = TabularRegressor(random_state=0).fit(x[:3000, None], y[:3000])
    (lower, upper), x, y = fitted.predict_interval(x[3000:, None], 0.8).T, x[3000:], y[3000:]
    for part in (x < 0.3, x > 0.7):
        assert_allclose([np.mean(y[part] < lower[part]), np.mean(y[part] > upper[part])], 0.1, atol=0.05)


@pytest.mark.parametrize("trouble", ["copies", "a heavy row", "spread with no trend"])
@pytest.mark.parametrize("seed", range(3))
def test_intervals_still_cover(trouble, seed):
    X = RANDOM(seed).normal(size=(3000, 3))
    y, rows, weights = X[:, 0] + RANDOM(9).normal(size=3000), np.arange(600), np.ones(600)
    if trouble == "copies":
        rows %= 200
    elif trouble == "a heavy row":
        weights[0] = 1e6
    else:
        X, y = X[:, 1:2] > 0, (y - X[:, 0]) * np.where(X[:, 1] > 0, 5, 1)
    lower, upper = TabularRegressor(random_state=seed).fit(X[rows], y[rows], weights).predict_interval(X[600:]).T
    assert 0.83 < np.mean((lower < y[600:]) & (y[600:] < upper)) < 0.96


def test_forty_noisy_rows_beat_a_coin():
    losses = []
    for seed in range(4):
        X = RANDOM(seed).normal(size=(1000, 5))
        y = X[:, 0] + RANDOM(9).normal(size=1000) > 0
        losses.append(log_loss(y[40:], TabularClassifier(random_state=0).fit(X[:40], y[:40]).predict_proba(X[40:])))
    assert np.mean(losses) < np.log(2)


@pytest.mark.parametrize("seed", range(3))
def test_a_class_too_rare_for_every_fold_is_still_learned(seed):
    X, y = RANDOM(0).normal(size=(3000, 20)), np.arange(3000) < 3
    X[y, 0] = 8
    assert (
        TabularClassifier(effort="fast", class_weight="balanced", random_state=seed).fit(X, y).predict(X[:3]).sum() >= 2
    )


def test_an_interval_by_hand():
    intervals = Intervals.fit(np.zeros(19), np.arange(19.0) - 4, np.ones(19), may_be_negative=True)
    assert_allclose(intervals.around(np.array([100.0]), 0.8), [[97, 113]])  # the 2nd and the 18th of 19 errors
    with pytest.raises(GlassnetError, match=r"0\.9 at most"):
        intervals.around(np.zeros(1), 0.95)


def test_too_few_rows_give_no_interval():
    with pytest.raises(GlassnetError, match="rows enough"):
        TabularRegressor(**FAST).fit([[1], [2], [3]], [1, 2, 4]).predict_interval([[1]])


@pytest.fixture
def clock(monkeypatch):
    """Time that passes only in training: a second for each epoch of a member."""
    now, train = [0.0], CompiledEngine.train

    def timed(engine, members, *more):
        now[0] += len(members)
        return train(engine, members, *more)

    monkeypatch.setattr(CompiledEngine, "train", timed)
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    return now


@pytest.mark.parametrize(
    ("limit", "params", "members", "notice"),
    [
        (20, {}, 2, r"2 of 10 networks, \d+% of the epochs"),
        (100, {}, 4, r"used 4 of 10 networks\.$"),
        (70, {"grow_to": 64, "n_members": 2}, 2, "of the epochs"),
    ],
)
def test_a_time_limit_is_kept_with_whole_members_where_it_can(clock, limit, params, members, notice):
    X = RANDOM(0).normal(size=(300, 2))
    with pytest.warns(DataWarning, match=notice):
        fitted = TabularRegressor(time_limit=limit, epochs=20, random_state=0, **params).fit(X, X[:, 0])
    assert 0.7 * limit < clock[0] <= limit
    assert len(fitted.history_) == members
    assert fitted.score(X, X[:, 0]) > 0.9


def test_an_ample_time_limit_changes_nothing(clock):
    X = RANDOM(0).normal(size=(300, 2))
    limited, free = (TabularRegressor(time_limit=each, random_state=0).fit(X, X[:, 0]) for each in (1e6, None))
    assert_array_equal(limited.predict(X), free.predict(X))


def test_a_large_tables_rounds_take_every_row_once_an_epoch(monkeypatch):
    orders, train = [], CompiledEngine.train
    monkeypatch.setattr(CompiledEngine, "train", lambda *given: orders.append(given[2][0]) or train(*given))
    x = RANDOM(0).random(120_000)
    TabularRegressor(4, epochs=1, n_members=1).fit(x[:, None], x)
    assert (len(orders), len(np.unique(np.concatenate(orders))), sum(map(len, orders))) == (3, 110_000, 110_000)
