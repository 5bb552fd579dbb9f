"""The values and dtypes that X and y may have."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from glassnet import GlassnetError, MLPClassifier, MLPRegressor
from tests.estimators.mlp.problems import few_epochs, model, problem

pytestmark = few_epochs
X, Y = problem("multiclass", rows=3000)


@pytest.mark.parametrize("convert", [np.int32, np.bool_, np.uint8, np.float16, np.ndarray.tolist])
@pytest.mark.parametrize("labels", [np.uint8([3, 200]), np.array([False, True]), np.array(["no", "yes"])])
def test_ordinary_dtypes(convert, labels):
    X = np.array([[0, 1], [1, 0]] * 10)
    y = labels[X[:, 0]]
    assert_array_equal(MLPClassifier(random_state=0).fit(convert(X), y).predict(convert(X)), y, strict=True)
    if labels.dtype.kind != "U":
        assert MLPRegressor(random_state=0, solver="lbfgs").fit(convert(X), y).score(convert(X), y) > 0.99


def test_a_negative_poisson_target_is_named():
    with pytest.raises(GlassnetError, match=r"Poisson.*negative \(-2\) in row 3"):
        MLPRegressor("poisson").fit([[0], [1], [2]], [1, 0, -2])


@pytest.mark.parametrize("rows", [1, 15_000])
@pytest.mark.parametrize(("value", "message"), [(np.nan, "contains NaN"), (np.inf, "contains infinity")])
def test_the_quick_checks_let_no_missing_value_through(rows, value, message):
    fitted = model("multiclass", hidden_layer_sizes=(128, 128), batch_size=200, max_iter=2, n_jobs=2).fit(X, Y)
    spoilt = np.tile(X, (5, 1))[:rows]
    spoilt[-1, -1] = value
    for call in (fitted.predict, lambda each: fitted.fit(each, np.tile(Y, 5)[:rows])):
        with pytest.raises(ValueError, match=message):
            call(spoilt)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("weight", [0, 1])
def test_a_bad_cell_is_found_among_wide_rows_whatever_its_weights(value, weight):
    wide = np.random.default_rng(0).normal(size=(600, 40))
    fitted = MLPClassifier(3, "tanh", random_state=0).partial_fit(wide, wide[:, 0] > 0, classes=[False, True])
    fitted.coefs_[0][7], wide[555, 7] = weight, value
    with pytest.raises(ValueError, match="Input X contains"):
        fitted.predict(wide)
