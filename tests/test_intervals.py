import numpy as np
import pytest
from numpy.testing import assert_allclose

from glassnet import GlassnetError, TabularRegressor
from glassnet.intervals import Intervals

RANDOM = np.random.default_rng
FAST = {"effort": "fast", "random_state": 0}

# Some of these made-up targets are one column in another form.
pytestmark = pytest.mark.filterwarnings("ignore:Possible target leakage")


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


def test_an_interval_by_hand():
    intervals = Intervals.fit(np.zeros(19), np.arange(19.0) - 4, np.ones(19), may_be_negative=True)
    assert_allclose(intervals.around(np.array([100.0]), 0.8), [[97, 113]])  # the 2nd and the 18th of 19 errors
    with pytest.raises(GlassnetError, match=r"0\.9 at most"):
        intervals.around(np.zeros(1), 0.95)


def test_too_few_rows_give_no_interval():
    with pytest.raises(GlassnetError, match="enough rows"):
        TabularRegressor(**FAST).fit([[1], [2], [3]], [1, 2, 4]).predict_interval([[1]])
