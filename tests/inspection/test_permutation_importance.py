import numpy as np
import pytest
from sklearn import inspection

import glassnet
from glassnet import MLPRegressor, TabularClassifier, TabularRegressor
from glassnet.inspection.permutation_importance import MOST_SHUFFLED

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
KINDS = [(TabularRegressor, "neg_root_mean_squared_error"), (TabularClassifier, "neg_log_loss")]


def scikit_learns(model, X, y, scoring, weights=None):
    found = inspection.permutation_importance(
        model, X, y, scoring=scoring, n_repeats=10, random_state=0, sample_weight=weights
    )
    return pytest.approx(dict(zip(X, found.importances_mean, strict=True)), rel=0.15, abs=0.02)


@pytest.mark.parametrize(("kind", "scoring"), KINDS)
def test_it_is_scikit_learns(shops, kind, scoring):
    X, amount = shops
    y = amount > 2 if kind is TabularClassifier else amount
    model = kind(effort="fast", random_state=0).fit(X[:600], y[:600])
    ours = model.report(X[600:], y[600:]).importance()
    assert ours == scikit_learns(model, X[600:], y[600:], scoring)
    assert list(ours) == ["a", "shop", "b", "noise"]


@pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
@pytest.mark.parametrize(("kind", "scoring"), KINDS)
def test_with_sample_weights_too(shops, kind, scoring):
    X, amount = shops
    y = amount > 2 if kind is TabularClassifier else amount
    model = kind(effort="fast", random_state=0).fit(X[:500], y[:500])
    weights = np.where(X["a"].abs() > 1, 20.0, 1.0)
    result = glassnet.evaluate(model, X.assign(y=y, w=weights)[500:], target="y", weight="w")
    ours = result.report().importance()
    assert ours == scikit_learns(model, X[500:], y[500:], scoring, weights[500:])
    assert ours["a"] > 1.3 * model.report(X[500:], y[500:]).importance()["a"]


def test_the_few_that_matter_are_found_among_many():
    X = np.random.default_rng(0).normal(size=(900, 3 * MOST_SHUFFLED))
    y = X[:, 100] + X[:, 7] / 2
    model = MLPRegressor(hidden_layer_sizes=16, alpha=1, random_state=0).fit(X[:600], y[:600])
    assert list(model.report(X[600:], y[600:]).importance())[:2] == ["x100", "x7"]
