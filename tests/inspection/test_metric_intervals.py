"""The intervals hold the true value about 95% of the time, and agree with SciPy's bootstrap."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from glassnet.data.targets import Targets
from glassnet.evaluation.metrics import TargetPredictions
from glassnet.inspection.confidence_intervals import average_precision_interval
from glassnet.inspection.metric_intervals import calibration, metric_intervals


def calibrated(random, n_rows, repeats=1, is_weighted=False):
    """With `repeats`, each row is a group of so many copies."""
    probabilities = 1 / (1 + np.exp(1.5 - 1.5 * random.normal(size=n_rows)))
    actual = (random.random(n_rows) < probabilities).astype(int).repeat(repeats)
    outputs = np.column_stack([1 - probabilities, probabilities]).repeat(repeats, axis=0)
    weights = random.exponential(size=len(actual)) if is_weighted else None
    groups = np.arange(n_rows).repeat(repeats) if repeats > 1 else None
    return TargetPredictions(Targets("y", actual, np.arange(2)), outputs, outputs, weights, groups)


@pytest.mark.parametrize("case", [(40,), (400,), (80, 5), (200, 1, True)], ids=["few", "many", "groups", "weights"])
def test_coverage(case):
    random = np.random.default_rng(0)
    truth = calibrated(random, 400_000).metrics()
    hits = []
    for _ in range(300):
        predictions = calibrated(random, *case)
        found = metric_intervals(predictions)
        calibrated_share = calibration(predictions, 1)
        ranked = average_precision_interval(predictions)
        pairs = [(truth[key], found[key]) for key in ("accuracy", "log_loss", "auc")]
        pairs += [(truth[key]["1"], found[key].get("1", [0, 1])) for key in ("recall", "precision")]
        pairs.append((calibrated_share["predicted"], calibrated_share["interval"]))
        pairs.append((truth["average_precision"][str(predictions.positive)], [ranked.low, ranked.high]))
        hits.append([low <= value <= high for value, (low, high) in pairs])
    coverage = np.mean(hits, axis=0)
    assert coverage.min() > 0.91
    assert coverage.max() < 0.995


def test_the_aucs_interval_is_near_the_bootstraps():
    predictions = calibrated(np.random.default_rng(0), 1500)
    rows = predictions.targets.values, predictions.outputs[:, 1].round(1)  # with ties
    tied = TargetPredictions(predictions.targets, np.column_stack([1 - rows[1], rows[1]]), predictions.baseline)
    theirs = stats.bootstrap(rows, roc_auc_score, paired=True, n_resamples=600, method="percentile", random_state=0)
    assert metric_intervals(tied)["auc"] == pytest.approx(list(theirs.confidence_interval), abs=0.004)


def test_a_few_rows_with_no_case_are_not_called_miscalibrated():
    outputs = np.tile([0.95, 0.05], (20, 1))
    found = calibration(TargetPredictions(Targets("y", np.zeros(20, int), np.arange(2)), outputs, outputs), 1)
    assert found["interval"][0] == found["actual"] == 0
    assert found["interval"][1] > found["predicted"]
