import numpy as np
import pytest
from numpy.testing import assert_allclose

from glassnet.data.dataset import Dataset
from glassnet.data.from_frame import as_table
from glassnet.data.targets import Targets
from glassnet.evaluation.splits import assign_folds, subsample

RANDOM = np.random.default_rng


def test_folds_share_out_every_class():
    targets = Targets("y", np.repeat([0, 1, 2], [83, 12, 5]), np.array(list("abc")))
    folds = assign_folds(Dataset(as_table(np.ones((100, 1))), [targets]), 5, RANDOM(0))
    assert np.bincount(folds).tolist() == [20] * 5
    for label in range(3):
        assert np.ptp(np.bincount(folds[targets.values == label], minlength=5)) <= 1


def test_a_subsample_keeps_a_rare_class_at_its_true_weight():
    classes = (np.arange(50_000) < 4) * 1
    data = subsample(Dataset(as_table(np.ones((50_000, 1))), [Targets("y", classes, np.arange(2))]), 2000, RANDOM(0))
    assert (data.targets[0].values.sum(), len(data)) == (4, pytest.approx(2000, rel=0.1))
    assert_allclose(np.bincount(data.targets[0].values, data.weights), [50_000, 4], rtol=0.1)
