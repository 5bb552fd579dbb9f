import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

from glassnet.core.activations import softmax
from glassnet.data.targets import Targets
from glassnet.evaluation.metrics import TargetPredictions

RANDOM = np.random.default_rng


@pytest.mark.parametrize("weights", [None, RANDOM(2).exponential(size=200)], ids=["plain", "weighted"])
def test_metrics_match_scikit_learn(weights):
    actual, predicted = RANDOM(0).normal(size=(2, 200)) * 1000
    measures = {"rmse": metrics.root_mean_squared_error, "mae": metrics.mean_absolute_error, "r2": metrics.r2_score}
    expected = {name: measure(actual, predicted, sample_weight=weights) for name, measure in measures.items()}
    assert TargetPredictions(Targets("y", actual), predicted, predicted, weights).metrics() == pytest.approx(expected)

    probabilities, actual = softmax(RANDOM(0).normal(size=(200, 3)).round()), RANDOM(1).integers(3, size=200)
    targets, chosen = Targets("y", actual, np.array(list("abc"))), probabilities.argmax(axis=1)
    ours = TargetPredictions(targets, probabilities, probabilities, weights).metrics()
    weighted = {"sample_weight": weights}
    assert ours["accuracy"] == pytest.approx(metrics.accuracy_score(actual, chosen, **weighted))
    assert ours["log_loss"] == pytest.approx(metrics.log_loss(actual, probabilities, **weighted))
    assert ours["auc"] == pytest.approx(metrics.roc_auc_score(actual, probabilities, multi_class="ovr", **weighted))
    assert_allclose(list(ours["recall"].values()), metrics.recall_score(actual, chosen, average=None, **weighted))
