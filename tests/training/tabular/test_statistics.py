from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from glassnet.data.dataset import Dataset
from glassnet.data.table import Table
from glassnet.data.targets import Targets
from glassnet.training.tabular.statistics import DatasetStats


@pytest.mark.parametrize("size", [1, 1e200])
def test_the_statistics_of_parts_merge_into_those_of_the_whole(size):
    random = np.random.default_rng(0)
    amounts, weights, classes = np.sort(random.lognormal(size=300) - 0.2), random.random(300), np.arange(300) // 120
    for targets in Targets("y", amounts * size), Targets("y", classes, np.arange(3)):
        data = Dataset(Table([], 300), [targets, replace(targets, values=targets.values[::-1])], weights)
        merged = DatasetStats.merge([DatasetStats.of(data.take(rows)) for rows in np.split(np.arange(300), [10, 200])])
        assert (merged.n_rows, merged.mean_weight) == (300, pytest.approx(weights.mean()))
        if targets.n_classes:
            assert_allclose(merged.priors[0], np.bincount(classes, weights) / weights.sum())
        else:
            assert_allclose(merged.means[0] / size, np.average(amounts, weights=weights))
            assert_allclose(merged.deviations[0] / size, np.cov(amounts, aweights=weights, ddof=0) ** 0.5)
            assert [(each.lower, each.upper) for each in merged.numeric_targets] == [(-np.inf, np.inf)] * 2
