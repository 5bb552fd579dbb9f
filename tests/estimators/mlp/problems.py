"""Small problems of every kind, at unit scale, and comparisons of fitted models."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from glassnet import MLPClassifier, MLPRegressor

KINDS = ["binary", "multiclass", "multilabel", "regression", "multioutput", "poisson"]
few_epochs = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def problem(kind, rows=90, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 5))
    scores = X[:, :3] + X[:, 3:4] * X[:, 4:] / 2 + random.normal(size=(rows, 3)) / 3
    y = {
        "binary": np.where(scores[:, 0] > 0, "yes", "no"),
        "multiclass": scores.argmax(axis=1) * 10,
        "multilabel": (scores > 0).astype(int),
        "regression": scores[:, 0],
        "multioutput": scores,
        "poisson": random.poisson(np.exp(scores[:, 0] / 2)),
    }
    return X, y[kind]


def model(kind, module=None, **params):
    """One of ours, or with `module` its namesake."""
    ours = MLPClassifier if kind in KINDS[:3] else MLPRegressor
    params = {"hidden_layer_sizes": (9, 4), "random_state": 0, "batch_size": 32, "max_iter": 5} | params
    if kind == "poisson":
        params["loss"] = "poisson"
    return (getattr(module, ours.__name__) if module else ours)(**params)


def weights(fitted):
    return np.concatenate([array.ravel() for array in fitted.coefs_ + fitted.intercepts_])


def assert_same_run(first, second):
    assert_array_equal(weights(first), weights(second))
    for name in ("loss_curve_", "t_", "best_loss_", "validation_loss_curve_", "best_epoch_", "growth_"):
        assert getattr(first, name) == getattr(second, name), name


def first_weights(fitted, X, y):
    """Return a model with the weights that this one began with."""
    return type(fitted)(**fitted.get_params() | {"learning_rate_init": 1e-300, "max_iter": 1}).fit(X, y)
