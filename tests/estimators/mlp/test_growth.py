"""Growing the hidden layers."""

import numpy as np
import pytest
from sklearn.datasets import make_moons

from glassnet import MLPClassifier, TabularClassifier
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
