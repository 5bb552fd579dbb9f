"""Growing the hidden layers."""

from itertools import product

import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.exceptions import ConvergenceWarning

import glassnet
from glassnet import MLPClassifier, MLPRegressor, TabularClassifier
from tests.estimators.mlp.problems import few_epochs

pytestmark = few_epochs


def test_growth_adds_neurons_without_disturbing_and_keeps_what_helped():
    X, y = make_moons(600, noise=0.15, random_state=0)
    seen = []
    fitted = MLPClassifier(1, "tanh", grow_to=64, learning_rate_init=0.02, batch_size=32, random_state=0)
    fitted.set_params(callback=lambda each: seen.append((len(each.intercepts_[0]), each.predict_proba(X[400:]))))
    fitted.fit(X[:400], y[:400], X_val=X[400:], y_val=y[400:])
    sizes = [stage["hidden_layer_sizes"][0] for stage in fitted.growth_]
    assert sizes == [1, 2, 4, 8, 16, 32, 64][: len(sizes)]
    for stage, size in zip(fitted.growth_[1:], sizes[1:], strict=True):
        # The loss is from before the new neurons came, and the probabilities from after.
        neurons, probabilities = seen[stage["first_epoch"] - 2]
        loss = -np.log(probabilities[np.arange(200), y[400:]]).mean()
        assert (neurons, loss) == (size, pytest.approx(fitted.validation_loss_curve_[stage["first_epoch"] - 2]))
    [kept] = [stage for stage in fitted.growth_ if stage["is_kept"]]
    assert [len(fitted.intercepts_[0])] == kept["hidden_layer_sizes"] != [1]
    assert kept["error"] == fitted.best_validation_loss_ == fitted.validation_loss_curve_[fitted.best_epoch_ - 1]
    assert fitted.score(X[400:], y[400:]) > 0.95


def test_growth_stops_when_more_neurons_do_not_help():
    X = np.random.default_rng(0).normal(size=(6000, 4))
    y = X[:, 0] + np.random.default_rng(1).logistic(size=6000) > 0
    mlp = MLPClassifier(2, "tanh", grow_to=256, learning_rate_init=0.01, random_state=0).fit(X, y)
    table = TabularClassifier(2, grow_to=256, n_members=2, epochs=15, random_state=0).fit(X, y)
    for stages in (mlp.growth_, table.history_[0]["growth"]):
        assert [(*stage["hidden_layer_sizes"], stage["is_kept"]) for stage in stages] == [(2, 1), (4, 0), (8, 0)]
    assert len(mlp.intercepts_[0]) == table.model_.networks[0].sizes[1] == 2


def parity(n_bits):
    bits = np.array(list(product([0, 1], repeat=n_bits)))
    return bits, bits.sum(axis=1) % 2


@pytest.mark.parametrize(
    ("n_bits", "grow_to", "activation", "solver"),
    [
        (2, 8, "tanh", "adam"),
        (2, 8, "tanh", "sgd"),
        (2, 8, "relu", "adam"),
        (2, 8, "logistic", "adam"),
        (4, 32, "tanh", "adam"),
        (6, 32, "tanh", "adam"),
    ],
)
def test_a_truth_table_is_solved_by_growth_on_the_training_error(n_bits, grow_to, activation, solver):
    X, y = parity(n_bits)
    for seed in range(4):
        fitted = MLPClassifier(1, activation, solver=solver, grow_to=grow_to, random_state=seed).fit(X, y)
        assert fitted.score(X, y) == 1
        assert fitted.validation_loss_curve_ is fitted.best_validation_loss_ is fitted.best_validation_score_ is None


def test_growth_ends_once_the_rows_are_fitted_and_survives_a_file(tmp_path):
    X, _ = parity(2)
    fitted = MLPClassifier(1, "tanh", grow_to=8, random_state=0).fit(X, X.all(axis=1))
    fitted.save(tmp_path / "m")
    loaded = glassnet.load(tmp_path / "m")
    assert [stage["hidden_layer_sizes"] for stage in loaded.growth_] == [[1]]
    assert loaded.score(X, X.all(axis=1)) == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_tiny_regression_grows_on_all_its_rows(seed):
    X = np.linspace(-3, 3, 12)[:, None]
    y = np.sin(2 * X[:, 0])
    assert (
        MLPRegressor(hidden_layer_sizes=1, activation="tanh", grow_to=16, random_state=seed).fit(X, y).score(X, y)
        > 0.99
    )


def test_growth_that_gets_nowhere_says_so():
    with pytest.warns(ConvergenceWarning, match="No larger size lowered the training error"):
        MLPClassifier(1, "logistic", solver="sgd", grow_to=8, random_state=0).fit(*parity(2))


def test_a_table_model_grows_on_a_truth_table_too():
    X, y = parity(2)
    fitted = TabularClassifier(1, "tanh", grow_to=8, n_members=2, random_state=0).fit(X, y)
    assert fitted.score(X, y) == 1
    assert fitted.model_.networks[0].sizes[1] > 1


def test_a_tiny_regression_does_not_grow_to_fit_its_noise():
    scores = []
    for seed in range(4):
        random = np.random.default_rng(seed)
        X = random.normal(size=(220, 2))
        model = MLPRegressor(hidden_layer_sizes=1, activation="tanh", grow_to=32, random_state=seed)
        model.fit(X[:20], 2 * X[:20, 0] + random.normal(size=20))
        scores.append(model.score(X[20:], 2 * X[20:, 0]))
    assert np.mean(scores) > 0.6
