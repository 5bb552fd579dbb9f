from dataclasses import astuple, replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from glassnet.data.targets import Targets
from glassnet.evaluation.metrics import TargetPredictions
from glassnet.inspection.confidence_intervals import balanced_accuracy_interval, score_interval


def classified(is_right, weights=None, groups=None, actual=None):
    actual = np.arange(len(is_right)) % 2 if actual is None else actual
    outputs = np.eye(2)[np.where(is_right, actual, 1 - actual)] * 0.8 + 0.1
    return TargetPredictions(Targets("y", actual, np.arange(2)), outputs, np.full_like(outputs, 0.5), weights, groups)


def predicted(actual, prediction, baseline, weights=None, groups=None):
    constants = np.full(len(actual), prediction), np.full(len(actual), baseline)
    return TargetPredictions(Targets("y", actual), *constants, weights, groups)


def wilsons(n_right, n_rows):
    return stats.binomtest(n_right, n_rows).proportion_ci(method="wilson")


@pytest.mark.parametrize(("n_right", "comparison"), [(100, 1), (83, 1), (54, 0), (20, -1)])
def test_an_accuracys_interval_is_wilsons(n_right, comparison):
    found = score_interval(classified(np.arange(100) < n_right))
    assert (found.low, found.high) == pytest.approx(wilsons(n_right, 100), abs=1e-4)
    assert (found.score, found.comparison) == (pytest.approx(n_right / 100), comparison)


def test_rows_of_one_group_count_as_one():
    found = score_interval(classified(np.arange(1000) < 800, groups=np.arange(1000) // 50))
    assert (found.low, found.high) == pytest.approx(wilsons(16, 20), abs=0.01)


def test_an_rmses_interval_holds_nineteen_times_in_twenty():
    found = [score_interval(predicted(each, 0.0, 1.0)) for each in np.random.default_rng(0).normal(size=(1000, 200))]
    assert np.mean([each.low < 1 < each.high for each in found]) == pytest.approx(0.95, abs=0.02)


def test_where_errors_are_skewed_the_interval_holds_or_says_that_it_may_not():
    samples = np.random.default_rng(0).lognormal(size=(1000, 200))
    found = [score_interval(predicted(each, np.e**0.5, 0.0)) for each in samples]
    true_error = (np.e**2 - np.e) ** 0.5
    assert np.mean([each.low < true_error < each.high or each.has_outliers for each in found]) > 0.9


@pytest.mark.parametrize("groups", [None, np.arange(200) ** 2 // 2000])
def test_equal_weights_change_nothing(groups):
    actual = np.random.default_rng(0).normal(size=200)
    for plain in (classified(actual < 1, groups=groups), predicted(actual, 0.0, 1.0, groups=groups)):
        weighted = replace(plain, weights=np.full(200, 0.37))
        assert astuple(score_interval(weighted)) == pytest.approx(astuple(score_interval(plain)))


def test_rows_with_next_to_no_weight_do_not_narrow_the_interval():
    rows = np.arange(1000)
    found = score_interval(classified(rows >= 46, weights=np.where(rows < 100, 1, 1e-9)))
    assert (found.low, found.high) == pytest.approx(wilsons(54, 100), abs=1e-4)
    assert found.comparison == 0


def test_one_row_with_all_the_weight_shows_nothing():
    weights = np.append(1, np.full(99, 1e-30))
    found = score_interval(classified(np.arange(100) < 90, weights))
    assert (found.low, found.high, found.comparison) == (pytest.approx(wilsons(1, 1).low, abs=1e-4), 1, 0)
    assert score_interval(predicted(np.arange(100.0), 1.0, 2.0, weights)).comparison == 0


def test_weighted_intervals_hold_where_the_heavy_rows_err_more():
    random = np.random.default_rng(0)
    accuracies, errors = [], []
    for _ in range(1000):
        is_heavy = random.random(500) < 0.1
        weights = np.where(is_heavy, 1, 1 / 9)  # so that the heavy rows are half of the whole
        accuracies.append(score_interval(classified(random.random(500) < np.where(is_heavy, 0.6, 1), weights)))
        errors.append(score_interval(predicted(random.normal(0, np.where(is_heavy, 7, 1)), 0.0, 1.0, weights)))
    assert np.mean([each.low < 0.8 < each.high for each in accuracies]) == pytest.approx(0.95, abs=0.02)
    assert np.mean([each.low < 5 < each.high for each in errors]) == pytest.approx(0.95, abs=0.02)


def test_balanced_accuracy_is_scikit_learns_and_its_interval_holds():
    random = np.random.default_rng(0)
    found = []
    for _ in range(1000):
        actual = (random.random(1000) < 0.03).astype(int)
        weights = random.uniform(0.2, 1, 1000)
        predictions = classified(random.random(1000) < np.where(actual, 0.7, 0.9), weights, actual=actual)
        found.append(balanced_accuracy_interval(predictions))
    theirs = metrics.balanced_accuracy_score(actual, predictions.outputs.argmax(axis=1), sample_weight=weights)
    assert (found[-1].score, found[-1].baseline, found[-1].comparison) == (pytest.approx(theirs), 0.5, 1)
    assert 0.93 < np.mean([each.low < 0.8 < each.high for each in found]) < 0.99
