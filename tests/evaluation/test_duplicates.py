import numpy as np
import pytest

from glassnet.data.dataset import Dataset
from glassnet.data.from_frame import as_table
from glassnet.data.targets import Targets
from glassnet.evaluation.splits import assign_folds
from glassnet.training.tabular.data import InMemoryData, parse_columns

RANDOM = np.random.default_rng


@pytest.mark.parametrize(
    ("X", "y", "are_duplicates"),
    [
        (RANDOM(0).normal(size=(100, 3)), np.arange(100) % 2, True),
        (RANDOM(0).choice(list("acgt"), (100, 30)), np.arange(100) % 2, True),
        (RANDOM(0).integers(2, size=(100, 5)), np.arange(100) % 2, False),
        ([[f"city {n}", f"zip {n}"] for n in range(100)], np.arange(100) % 2, False),
    ],
)
def test_duplicates_share_a_fold_but_rows_that_repeat_by_chance_need_not(X, y, are_duplicates):
    table = as_table(np.tile(X, (3, 1)))
    data = Dataset(table, [Targets("y", np.tile(y, 3), np.arange(2))])
    folds = assign_folds(InMemoryData(*parse_columns(data, None, {})).grouped_sample, 5, RANDOM(0)).reshape(3, 100)
    assert (folds == folds[0]).all() == are_duplicates
