import numpy as np
import pandas as pd
import pytest

from glassnet.preprocessing.crosses import Cross, CrossRows, Key

N_ROWS = 3000
SMOOTHING = 2.0
FOLDS = np.arange(N_ROWS) % 5
OTHERS = 1 - np.eye(5)
EARLIER = np.tri(5, k=-1)


class NoNoise:
    standard_normal = staticmethod(np.zeros)


def fitted(codes, targets, weights=None, visible=OTHERS, random=None):
    weights = np.ones(N_ROWS) if weights is None else weights
    rows = CrossRows(targets[:, None], weights, np.ones(N_ROWS, bool), FOLDS, visible)
    parts = {("a", "value"): codes // 10, ("b", "value"): codes % 10 + 0.5}
    cross = Cross([Key("a", "value"), Key("b", "value", 1.0)], 1, SMOOTHING)
    return cross.fit(parts, rows, random or NoNoise()), parts


@pytest.mark.parametrize("visible", [OTHERS, EARLIER])
def test_a_training_row_gets_the_weighted_mean_of_the_folds_that_it_may_see(visible):
    random = np.random.default_rng(0)
    codes = random.integers(500, size=N_ROWS)
    targets = random.normal(size=N_ROWS)
    weights = random.uniform(0.5, 1.5, N_ROWS)
    cross, parts = fitted(codes, targets, weights, visible)
    means, reliabilities = cross.extract(parts, FOLDS)

    frame = pd.DataFrame({"code": codes, "sum": targets * weights, "count": weights})
    for fold in range(5):
        sums = frame[visible[fold, FOLDS] > 0].groupby("code").sum().reindex(codes[fold == FOLDS], fill_value=0)
        np.testing.assert_allclose(means[fold == FOLDS], sums["sum"] / (sums["count"] + SMOOTHING), atol=2e-3)
        np.testing.assert_allclose(reliabilities[fold == FOLDS], 1 / (1 + SMOOTHING / sums["count"]), atol=2e-3)


def test_an_unknown_cell_gives_zeros():
    cross, _ = fitted(np.arange(N_ROWS) % 100, np.ones(N_ROWS))
    parts = {("a", "value"): np.array([3, -1, 3, 3]), ("b", "value"): np.array([3.2, 3.2, np.nan, 1e308])}
    means, _ = cross.extract(parts)
    np.testing.assert_allclose(means, [24 / (24 + SMOOTHING), 0, 0, 0])


def test_a_cell_of_one_row_does_not_hold_its_target():
    targets = np.random.default_rng(0).normal(size=N_ROWS)
    cross, parts = fitted(np.arange(N_ROWS), targets, random=np.random.default_rng(1))
    means, reliabilities = cross.extract(parts)
    assert 0.9 < np.std(means / reliabilities - targets) < 1.1
