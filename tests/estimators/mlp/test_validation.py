"""The validation set, and early stopping on it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_iris
from sklearn.metrics import log_loss, mean_poisson_deviance, mean_squared_error
from sklearn.preprocessing import scale

from glassnet import GlassnetError, MLPClassifier
from tests.estimators.mlp.problems import KINDS, few_epochs, model, problem, weights

pytestmark = few_epochs


@pytest.mark.parametrize("seed", range(5))
def test_early_stopping_gives_small_data_enough_steps(seed):
    X, y = load_iris(return_X_y=True)
    X = scale(X)
    stopped, whole = (MLPClassifier(early_stopping=each, random_state=seed).fit(X, y) for each in (True, False))
    assert stopped.score(X, y) >= whole.score(X, y) - 0.015


def validation_rows(y, seed):
    """Each row has an input of its own, whose weights move only if it is trained on."""
    settings = {"early_stopping": True, "alpha": 0, "solver": "sgd", "max_iter": 1, "hidden_layer_sizes": ()}
    start, end = (
        MLPClassifier(learning_rate_init=rate, random_state=seed, **settings).fit(np.eye(len(y)), y).coefs_[0]
        for rate in (1e-300, 0.1)
    )
    return (start == end).all(axis=1)


@pytest.mark.parametrize(
    ("counts", "validation"), [([39, 1], [4, 0]), ([40, 10, 10], [4, 1, 1]), ([3] * 5, [1] * 5), ([197, 3], [20, 1])]
)
def test_the_validation_rows_are_stratified_and_a_lone_row_stays_in_training(counts, validation):
    y = np.repeat(np.arange(len(counts)), counts)
    for seed in range(5):
        assert np.bincount(y[validation_rows(y, seed)], minlength=len(counts)).tolist() == validation


def test_the_best_weights_survive_the_epoch_limit():
    X, y = problem("regression")
    fitted = model("regression", early_stopping=True, hidden_layer_sizes=(), init="uniform", init_range=(0, 1e-9))
    first_epoch = weights(fitted.set_params(max_iter=1).fit(X, y, X_val=X, y_val=-y))
    fitted.set_params(max_iter=5).fit(X, y, X_val=X, y_val=-y)
    assert (np.diff(fitted.validation_loss_curve_) > 0).all()
    assert (fitted.n_iter_, fitted.best_epoch_) == (5, 1)
    assert_array_equal(weights(fitted), first_epoch)


def test_early_stopping_stops_when_the_loss_turns():
    X, y = problem("binary", rows=300)
    fitted = MLPClassifier(early_stopping=True, learning_rate_init=0.03, batch_size=16, random_state=0).fit(X, y)
    assert fitted.n_iter_ == fitted.best_epoch_ + 11 < 100


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
@pytest.mark.parametrize("kind", [*KINDS, "large"])
def test_the_validation_loss_can_be_recomputed(kind, solver):
    kind, factor = ("regression", 1e5) if kind == "large" else (kind, 1)
    (X, y), (X_val, y_val) = problem(kind), problem(kind, seed=1)
    y, y_val = (each if factor == 1 else each * factor for each in (y, y_val))
    row_weights = {"sample_weight": np.arange(90) % 3}
    fitted = model(kind, early_stopping=True, solver=solver, alpha=0.1)
    fitted.fit(X, y, X_val=X_val, y_val=y_val, sample_weight_val=row_weights["sample_weight"])
    if kind == "multilabel":
        pairs = zip(y_val.T, fitted.predict_proba(X_val).T, strict=True)
        expected = sum(log_loss(*pair, **row_weights) for pair in pairs)
    elif kind in KINDS[:2]:
        expected = log_loss(y_val, fitted.predict_proba(X_val), **row_weights)
    else:
        metric = mean_poisson_deviance if kind == "poisson" else mean_squared_error
        expected = metric(y_val, fitted.predict(X_val), **row_weights) / 2
    epoch = 5 if solver == "lbfgs" else fitted.best_epoch_
    assert len(fitted.validation_loss_curve_) == 5
    assert fitted.best_validation_loss_ == min(fitted.validation_loss_curve_)
    assert fitted.validation_loss_curve_[epoch - 1] == pytest.approx(expected)
    assert fitted.validation_scores_[epoch - 1] == pytest.approx(fitted.score(X_val, y_val, **row_weights))


def test_mistakes_in_a_validation_set():
    X, y = problem("binary")
    with pytest.raises(GlassnetError, match="both X_val and y_val"):
        model("binary").fit(X, y, X_val=X)
    with pytest.raises(GlassnetError, match=r"`y_val` has classes not in .*'maybe'"):
        model("binary").fit(X, y, X_val=X[:1], y_val=["maybe"])
