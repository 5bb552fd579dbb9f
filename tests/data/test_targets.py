"""The task that a target column suggests, and its labels."""

import pytest

from glassnet.data.table import Table
from glassnet.data.targets import read_targets
from glassnet.data.task import infer_task
from tests.tables import MEASURED, N_ROWS, column


@pytest.mark.parametrize(
    ("cells", "task"),
    [
        (["a", "b"], "classification"),
        (["0.5", "1.5"] * 9, "classification"),
        (list("0123456789") * 3, "classification"),
        ([str(n) for n in range(11)] * 3, "regression"),
        (["3", "10", "250"], "regression"),
        ([f"{n:03}" for n in range(15)] * 3, "classification"),
        (MEASURED, "regression"),
        ([f"{n} kg" for n in range(N_ROWS)], "regression"),
    ],
)
def test_tasks(cells, task):
    assert infer_task(column(cells), Table([], len(cells)))[0] == task


@pytest.mark.parametrize(
    ("cells", "missing_markers", "labels", "positions"),
    [
        (["Yes", "No", "None", ""], (), ["No", "None", "Yes"], [2, 0, 1, -1]),
        (["EU", "NA"], (), ["EU", "NA"], [0, 1]),
        (["EU", "NA"], ["NA"], ["EU", "NA"], [0, 1]),
        (["male", "NA"], ["NA"], ["male"], [0, -1]),
        (["10", "9", "NA"], (), [9, 10], [1, 0, -1]),
        (["+1", "-1", "1", "1"], (), [-1, 1], [1, 0, 1, 1]),
        (["01", "02"], (), ["01", "02"], [0, 1]),
        (["True", "False"], (), [False, True], [1, 0]),
        (["Cat", "cat ", "Cat", "dog"], (), ["Cat", "dog"], [0, 0, 0, 1]),
    ],
)
def test_labels_keep_their_spelling(cells, missing_markers, labels, positions):
    table = Table([], len(cells), missing_markers=frozenset(missing_markers))
    targets = read_targets(column(cells), table, "classification", lambda notice: None)
    assert (list(map(repr, targets.labels.tolist())), targets.values.tolist()) == (list(map(repr, labels)), positions)
