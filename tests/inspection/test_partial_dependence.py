import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import inspection

import glassnet
from glassnet import TabularRegressor
from tests.conftest import needs_scikit_learn


@pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("column", ["b", "shop"])
@needs_scikit_learn("1.7")
def test_it_is_scikit_learns(shops, column, is_weighted):
    X, y = shops
    model = TabularRegressor(effort="fast", random_state=0).fit(X, y)
    weights = np.exp(X["a"][:100]) if is_weighted else None
    rows = X[:100].assign(y=y, w=weights)
    report = glassnet.evaluate(model, rows, target="y", weight="w" if is_weighted else None).report()
    ours = report._inspector.partial_dependence(column)
    theirs = inspection.partial_dependence(
        model,
        X[:100],
        [column],
        custom_values={column: ours.values},
        categorical_features=["shop"],
        sample_weight=weights,
    )
    assert_allclose(ours.outputs[0], theirs["average"][0])


def test_it_reaches_rare_values_that_matter(shops):
    X, amount = shops
    X["b"] = np.where(X.index % 100, 0, 90 + X["b"])
    y = X["b"] / 10 + amount
    model = TabularRegressor(effort="fast", random_state=0).fit(X[:500], y[:500])
    assert model.report(X[500:], y[500:])._inspector.partial_dependence("b").values.max() > 85


@pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
def test_the_decision_surface_is_the_models_predictions(shops):
    X, y = shops
    X = X[["a", "b"]].assign(constant=1)
    model = TabularRegressor(effort="fast", random_state=0).fit(X[:500], y[:500])
    surface = model.report(X[500:], y[500:])._inspector.decision_surface
    a, b = np.meshgrid(*surface.axes)
    assert_allclose(surface.outputs[0].ravel(), model.predict({"a": a.ravel(), "b": b.ravel()}), atol=1e-9)
