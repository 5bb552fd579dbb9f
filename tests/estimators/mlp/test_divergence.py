"""Training that diverges, and what a failed fit leaves."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

from glassnet import DivergenceError, MLPRegressor
from tests.estimators.mlp.problems import assert_same_run, few_epochs, model, problem

pytestmark = few_epochs
LINE = np.arange(200.0)[:, None], 2 * np.arange(200.0)


@pytest.mark.parametrize(
    ("settings", "sign"),
    [
        ({}, "rose from"),
        ({"max_iter": 1}, "rose from"),
        ({"batch_size": 1}, "no longer finite"),
        ({"early_stopping": True}, ""),
    ],
)
def test_divergence_names_the_epoch_and_the_rate(settings, sign):
    diverging = MLPRegressor(hidden_layer_sizes=(), solver="sgd", scale=False, random_state=0, **settings)
    with pytest.raises(DivergenceError, match=rf"epoch \d+ with the learning rate 0.001: .*{sign}.*scale='auto'"):
        diverging.fit(*LINE)
    with pytest.raises(NotFittedError):
        diverging.predict(LINE[0])


def test_a_stream_that_diverges_slowly_is_caught():
    settings = {"solver": "sgd", "scale": False, "learning_rate_init": 1.7e-4, "momentum": 0, "random_state": 0}
    stream = MLPRegressor(hidden_layer_sizes=(), **settings)
    with pytest.raises(DivergenceError, match="rose from"):
        list(map(stream.partial_fit, *([each] * 40 for each in LINE)))


def test_a_wild_row_in_a_stream_is_not_divergence():
    X, y = problem("regression")
    stream, y[[40, 41, 60]] = model("regression", batch_size="auto"), 1e4
    for row in range(len(y)):
        stream.partial_fit(X[[row]], y[[row]])
    assert max(stream.loss_curve_) > 1e6 * stream.loss_curve_[0]


@pytest.mark.parametrize("warm_start", [False, True])
def test_a_failed_fit_loses_nothing(warm_start):
    X, y = problem("regression")
    failed, untouched = (model("regression", solver="sgd", warm_start=warm_start).fit(X, y) for _ in range(2))
    with pytest.raises(DivergenceError):
        failed.set_params(learning_rate_init=50, callback=lambda _: None).fit(X, y)
    with pytest.raises(ZeroDivisionError):
        failed.set_params(learning_rate_init=0.001, callback=lambda _: 1 / 0).fit(X, y)
    with pytest.raises(ValueError, match="sample_weight"):
        failed.fit(X if warm_start else X[:, :2], y, [1])
    assert_array_equal(failed.predict(X), untouched.predict(X))
    failed.set_params(learning_rate_init=0.001, callback=None)
    assert_same_run(failed.partial_fit(X, y), untouched.partial_fit(X, y))
