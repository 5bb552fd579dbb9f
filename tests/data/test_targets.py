"""The task that a target column suggests, and its labels."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from glassnet.data.from_frame import as_table, column_from_array
from glassnet.data.table import Table
from glassnet.data.targets import read_known_targets, read_targets
from glassnet.data.task import infer_task
from glassnet.errors import GlassnetError, ignore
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


def numbered(name, n_rows, lowest=0):
    return column(np.arange(lowest, lowest + len(n_rows)).repeat(n_rows), name)


@pytest.mark.parametrize(
    ("target", "task"),
    [
        (numbered("y", [900, 80, 14, 4, 1, 1]), "regression"),
        (numbered("y", [50, 150, 225, 225, 170, 100, 50, 20, 8, 2]), "regression"),
        (numbered("y", [800, 60, 65, 40, 20, 8]), "regression"),
        (numbered("claims", [900, 90, 10]), "regression"),
        (numbered("NumVisits", [300, 300, 300]), "regression"),
        (numbered("label", [900, 80, 14, 4, 1, 1]), "classification"),
        (numbered("claims_class", [900, 90, 10]), "classification"),
        (numbered("y", [700, 200, 100]), "classification"),
        (numbered("y", [840, 20, 140]), "classification"),
        (numbered("y", [100, 50, 80, 200, 570], lowest=1), "classification"),
        (numbered("quality", [10, 53, 681, 638, 199, 18], lowest=3), "classification"),
        (column(np.repeat([0, 1, 2, 3, 4, -999], [900, 80, 14, 4, 1, 20])), "regression"),
    ],
)
def test_counts_are_told_from_class_numbers(target, task):
    assert infer_task(target, Table([], len(target.values)))[0] == task


@pytest.mark.parametrize("n_rows", [[900, 90, 10], [700, 200, 70, 30], [900, 20, 20, 20, 20, 20]])
def test_an_unclear_task_is_asked_for(n_rows):
    with pytest.raises(GlassnetError, match="may be counts or classes; say which with task='regression' or"):
        infer_task(numbered("y", n_rows), Table([], sum(n_rows)))


def test_weights_count_as_rows():
    assert infer_task(numbered("y", [1] * 3), Table([], 3), np.full(3, 100))[0] == "classification"
    names = column([f"name {n}" for n in range(30)])
    notices = []
    assert read_targets(names, Table([], 30), "classification", notices.append, np.full(30, 9)).n_classes == 30
    assert not notices


@pytest.mark.parametrize(
    ("others", "n_na", "is_class"),
    [(["EU", "APAC"], 40, True), (["male", "female"], 4, False), (["YES", "NO"], 40, False)],
)
def test_na_beside_an_na_among_numbers(others, n_na, is_class):
    cells = others * 50 + ["NA"] * n_na
    table = Table([], len(cells), missing_markers=frozenset({"NA"}))
    assert ("NA" in read_targets(column(cells), table, "classification", ignore).labels) == is_class


@pytest.mark.parametrize(("others", "n_na"), [(["NY", "CA"], 4), (["Europe", "Asia"], 40)])
def test_an_unclear_na_is_asked_about(others, n_na):
    cells = column(others * 50 + ["NA"] * n_na)
    table = Table([], 100 + n_na, missing_markers=frozenset({"NA"}))
    with pytest.raises(GlassnetError, match=r"missing with missing_values=\{'c': \['NA'\]\}, or a class with"):
        read_targets(cells, table, "classification", ignore)
    assert read_targets(cells, table, "classification", ignore, missing_words=["NA"]).n_classes == 2
    assert read_targets(cells, table, "classification", ignore, missing_words=[]).n_classes == 3


DAYS = [f"{n} days" for n in range(N_ROWS)]
DURATIONS = np.arange(N_ROWS).astype("timedelta64[D]")


def read_after_training(trained_on, given):
    table = Table([], N_ROWS)
    target = read_targets(column_from_array("y", np.array(trained_on)), table, "regression", ignore).summarize(None)
    return read_known_targets(target, column_from_array("y", np.array(given)), table, ignore).values


def test_test_rows_are_read_in_the_unit_of_training():
    assert read_after_training(DAYS, DURATIONS)[2] == 2
    assert read_after_training(DURATIONS, DAYS)[2] == 2 * 86_400
    assert read_after_training([f"{n} kg" for n in range(N_ROWS)], ["3 kg", "4 kg"]).tolist() == [3, 4]


@pytest.mark.parametrize(("trained_on", "given"), [("{} kg", "{} lb"), ("${}", "¥{}")])
def test_test_rows_in_another_unit_are_refused(trained_on, given):
    with pytest.raises(GlassnetError, match="in training, but here is in"):
        read_after_training([*map(trained_on.format, range(N_ROWS))], [*map(given.format, range(N_ROWS))])


def task_beside(X, y, name="y"):
    table = as_table({name: y} | {f"x{index}": values for index, values in enumerate(X.T)})
    return infer_task(table.column(name), table)[0]


@pytest.mark.parametrize("n_rows", [[600, 250, 100, 50], [500, 250, 150, 70, 30], [30] * 26, [5] * 1500])
def test_numbers_that_the_inputs_put_in_no_order_are_classes(n_rows):
    assert task_beside(*make_blobs(n_rows, 8, random_state=0)) == "classification"


@pytest.mark.parametrize("log_mean", [0, 2])
@pytest.mark.parametrize("repeats", [1, 8])
def test_counts_are_in_order_even_where_rows_repeat(log_mean, repeats):
    random = np.random.default_rng(0)
    X = random.normal(size=(1600 // repeats, 20))
    y = random.poisson(np.exp(log_mean + X[:, 0] / 2))
    assert task_beside(X.repeat(repeats, axis=0), y.repeat(repeats)) == "regression"


def test_a_sum_is_no_class_though_one_input_alternates():
    X = np.random.default_rng(0).integers(0, [10, 2], (500, 2))
    assert task_beside(X, X @ [2, 1]) == "regression"


@pytest.mark.parametrize(
    ("name", "task"),
    [
        ("class_id", "classification"),
        ("species", "classification"),
        ("grade", "regression"),
        ("pupils_per_class", "regression"),
    ],
)
def test_many_whole_numbers_are_classes_under_a_name_that_has_no_order(name, task):
    assert task_beside(np.empty((300, 0)), np.arange(300) % 15, name) == task


def test_a_few_different_durations_are_numbers():
    assert task_beside(np.empty((300, 0)), (np.arange(300) % 4).astype("timedelta64[D]")) == "regression"


def test_an_amount_for_each_one_hot_category_is_no_class():
    random = np.random.default_rng(0)
    category = random.integers(40, size=5000)
    y = np.linspace(0, 14, 40)[category] + 0.6 * random.normal(size=5000)
    assert task_beside(np.eye(40)[category], y.round().clip(0)) == "regression"
