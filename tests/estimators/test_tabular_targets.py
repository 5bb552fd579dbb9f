"""The table estimators with weights, rare classes and several targets."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet
from glassnet import DataWarning, TabularClassifier, TabularRegressor

RANDOM = np.random.default_rng
FAST = {"effort": "fast", "random_state": 0}

# Some of these made-up targets are one column in another form.
pytestmark = pytest.mark.filterwarnings("ignore:Possible target leakage")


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
    fitted = TabularClassifier(class_weight=class_weight, column_kinds={"x0": "number"}, random_state=0)
    fitted.fit(X, y, np.where(y, weight, 1))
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


@pytest.mark.parametrize("seed", range(3))
def test_a_class_too_rare_for_every_fold_is_still_learned(seed):
    X, y = RANDOM(0).normal(size=(3000, 20)), np.arange(3000) < 3
    X[y, 0] = 8
    assert (
        TabularClassifier(effort="fast", class_weight="balanced", random_state=seed).fit(X, y).predict(X[:3]).sum() >= 2
    )
