"""Each failure is provoked, and healthy runs on real tables raise none."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.base import is_classifier
from sklearn.model_selection import train_test_split

import glassnet
from glassnet import GlassnetError, MLPClassifier, MLPRegressor, Perceptron, TabularClassifier, TabularRegressor
from glassnet.data.targets import Targets
from glassnet.evaluation.metrics import TargetPredictions
from glassnet.inspection.diagnosis import relative_test_loss

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore::glassnet.DataWarning")
RANDOM = np.random.default_rng(0)
DIGITS, CIRCLES = (
    datasets.load_digits(return_X_y=True),
    datasets.make_circles(600, noise=0.08, factor=0.5, random_state=0),
)
NOISY = datasets.make_classification(300, 30, flip_y=0.4, random_state=0)
WAVY = datasets.make_friedman1(800, random_state=0)


def names(estimator, X, y):
    """Return the findings' names with test rows, and with none."""
    X, X_new, y, y_new = train_test_split(X, y, test_size=0.4, random_state=0)
    estimator.set_params(random_state=0).fit(X, y)
    return [[each.name for each in estimator.diagnose(*given)] for given in ((X_new, y_new), ())]


@pytest.mark.parametrize(
    ("name", "estimator", "data", "needs_rows"),
    [
        (
            "vanishing gradients",
            MLPClassifier((20,) * 8, "logistic", solver="sgd", learning_rate_init=0.05),
            DIGITS,
            False,
        ),
        (
            "vanishing gradients",
            MLPClassifier(20, "logistic", solver="sgd", scale=False, max_iter=5),
            (DIGITS[0] * 1000, DIGITS[1]),
            True,
        ),
        ("vanishing gradients", TabularClassifier((16,) * 9, "sigmoid", solver="sgd", n_members=2), DIGITS, False),
        ("dead ReLUs", MLPClassifier((50, 50), learning_rate_init=0.5, batch_size=16), DIGITS, False),
        ("rate too high", MLPClassifier(50, "tanh", learning_rate_init=2.0, batch_size=32), DIGITS, False),
        (
            "rate too high",
            TabularClassifier(activation="tanh", learning_rate=1, schedule="constant", n_members=2),
            DIGITS,
            False,
        ),
        ("rate too low", MLPClassifier(learning_rate_init=1e-5), DIGITS, False),
        ("rate too low", MLPRegressor(solver="sgd", learning_rate_init=1e-6), WAVY, False),
        ("rate too low", TabularRegressor(learning_rate=1e-5, n_members=2), WAVY, False),
        ("underfitting", MLPClassifier(activation="identity"), CIRCLES, False),
        ("underfitting", MLPClassifier(1, "tanh", learning_rate_init=0.03, max_iter=400), DIGITS, True),
        ("overfitting", MLPRegressor(loss="poisson", max_iter=3000), datasets.load_diabetes(return_X_y=True), True),
        ("underfitting", Perceptron(), CIRCLES, True),
        ("overfitting", MLPClassifier((200, 200), max_iter=500), NOISY, True),
        (
            "overfitting",
            MLPRegressor(hidden_layer_sizes=(200, 200), max_iter=500),
            (NOISY[0], NOISY[0][:, 0] + RANDOM.normal(size=300)),
            True,
        ),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_failure_is_named(name, estimator, data, needs_rows):
    with_rows, without = names(estimator, *data)
    assert name in with_rows
    assert needs_rows or name in without
    assert set(with_rows) <= (
        {name, "rate too high"}
        if name == "dead ReLUs"
        else {name, "vanishing gradients"}
        if name == "rate too high"
        else {name}
    )


def test_overfitting_shows_in_a_validation_curve():
    model = MLPClassifier((200, 200), max_iter=300, n_iter_no_change=300, random_state=0)
    model.fit(NOISY[0][:200], NOISY[1][:200], X_val=NOISY[0][200:], y_val=NOISY[1][200:])
    assert [str(each)[:12] for each in model.diagnose()] == ["Overfitting:"]
    assert (
        not model.set_params(early_stopping=True)
        .fit(NOISY[0][:200], NOISY[1][:200], X_val=NOISY[0][200:], y_val=NOISY[1][200:])
        .diagnose()
    )


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "diabetes"])
@pytest.mark.parametrize("is_table", [True, False])
def test_a_healthy_run_raises_none(name, is_table):
    kinds = (TabularRegressor, MLPRegressor) if name == "diabetes" else (TabularClassifier, MLPClassifier)
    estimator = kinds[0]() if is_table else kinds[1](early_stopping=name == "diabetes", max_iter=400)
    assert names(estimator, *getattr(datasets, f"load_{name}")(return_X_y=True)) == [[], []]


@pytest.mark.parametrize(("kind", "target"), [(TabularClassifier, "sex"), (TabularRegressor, "body_mass_g")])
def test_nor_on_the_penguins(penguins_csv, kind, target):
    frame = pd.read_csv(penguins_csv)
    assert names(kind(), frame.drop(columns=target), frame[target]) == [[], []]


@pytest.mark.parametrize(("solver", "expected"), [("adamw", []), ("adam", ["dead ReLUs"])])
def test_neurons_that_decay_has_switched_off_in_a_good_fit_are_no_fault(solver, expected):
    model = TabularClassifier(256, "relu", solver=solver, n_members=1, random_state=0).fit(*CIRCLES)
    model.model_.networks[0].layers[0].biases[:200] = -99  # as a long run on a large table leaves them
    assert [each.name for each in model.diagnose()] == expected


def test_label_smoothing_beside_a_rare_class_is_not_underfitting():
    X = RANDOM.normal(size=(3000, 3))
    assert (
        not TabularClassifier(effort="fast", random_state=0)
        .fit(X, 2 * X[:, 0] + RANDOM.logistic(size=3000) > 5)
        .diagnose()
    )


def test_rows_need_their_targets():
    with pytest.raises(GlassnetError, match="both X and y"):
        Perceptron().fit(*CIRCLES).diagnose(CIRCLES[0])


def imbalanced(n_rows, strength, seed=0):
    """Return a table in which 3% of the rows are positive."""
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(random.normal(size=(n_rows, 4)), columns=list("abcd"))
    risk = strength * (rows["a"] + rows["b"] / 2) + random.logistic(size=n_rows)
    return rows.assign(y=np.where(risk > risk.quantile(0.97), "yes", "no"))


@pytest.mark.parametrize(("n_rows", "strength"), [(1000, 1), (1000, 4), (4000, 1), (4000, 2)])
@pytest.mark.parametrize("class_weight", ["balanced", {"no": 1, "yes": 100}], ids=["balanced", "dict"])
def test_class_weights_raise_no_false_alarm(n_rows, strength, class_weight):
    result = glassnet.train(imbalanced(n_rows, strength), "y", class_weight=class_weight, effort="fast")
    assert result.metrics["log_loss"] > result.baseline["log_loss"]  # which would look like overfitting
    assert result.report().findings == []


def test_class_weights_hide_no_real_fault():
    rows = imbalanced(2000, 2)
    result = glassnet.train(rows, "y", class_weight="balanced", effort="fast", learning_rate=1e-6)
    assert [each.name for each in result.report().findings] == ["rate too low"]
    changed = rows.assign(a=-rows["a"])
    result = glassnet.train(rows, "y", class_weight="balanced", effort="fast", test=changed)
    assert [each.name for each in result.report().findings] == ["overfitting"]


def test_rows_with_next_to_no_weight_raise_no_false_alarm():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 2)), columns=["a", "b"])
    is_heavy = rows.index % 4 == 0
    rows["y"] = np.where(is_heavy, rows["a"], -3 * rows["a"])
    rows["w"] = np.where(is_heavy, 1, 1e-6)
    result = glassnet.train(rows, "y", weight="w", effort="fast")
    assert result.report().findings == []
    assert [each.name for each in result.model.diagnose(rows[["a", "b"]], rows["y"])] == ["overfitting"]


def test_the_relative_loss_is_that_of_rows_written_out_by_their_weights():
    random = np.random.default_rng(0)
    actual = random.integers(3, size=50)
    outputs = random.dirichlet(np.ones(3), 50)
    counts = random.integers(1, 5, 50)

    def predictions(rows, weights):
        targets = Targets("y", actual[rows], np.arange(3))
        return [TargetPredictions(targets, outputs[rows], np.tile([0.2, 0.3, 0.5], (len(rows), 1)), weights)]

    written_out = relative_test_loss(predictions(np.arange(50).repeat(counts), None))
    assert relative_test_loss(predictions(np.arange(50), counts / 4)) == pytest.approx(written_out)


def test_a_format_1_model_keeps_its_class_weights():
    """Never make this file again. It is an MLPClassifier(8, class_weight={1: 30}) of the first 2,000 rows."""
    random = np.random.default_rng(0)
    X = random.normal(size=(4000, 4))
    y = (2 * X[:, 0] + random.logistic(size=4000) > 5).astype(int)
    model = glassnet.load(Path(__file__).parents[1] / "serialization/format-1/class-weighted.glassnet")
    assert model.diagnose() == model.diagnose(X[2000:], y[2000:]) == []
    assert "class-weighted accuracy" in model.report(X[2000:], y[2000:]).verdict


@pytest.mark.parametrize(
    ("estimator", "n_rows"),
    [
        (MLPClassifier(), 160),
        (MLPRegressor(), 160),
        (MLPRegressor(), 3000),
        (TabularClassifier(n_members=2, n_jobs=1), 30_000),
    ],
)
def test_noise_is_blamed_on_neither_the_neurons_nor_the_rate(estimator, n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 4))
    y = X[:, 0] > 0 if is_classifier(estimator) else X[:, 0]
    with_rows, without = names(estimator, X[:, 1:], y)
    assert with_rows in (["underfitting"], ["overfitting"])
    assert "dead ReLUs" not in without


@pytest.mark.parametrize(("name", "rows", "shift"), [("outliers", 7, 1e6), ("distribution shift", slice(None), 30)])
def test_test_rows_that_differ_are_not_taken_for_overfitting(name, rows, shift):
    X = np.random.default_rng(0).normal(size=(600, 2))
    model = MLPRegressor(random_state=0).fit(X[:300], X[:300, 0])
    y = X[300:, 0].copy()
    y[rows] += shift
    assert [each.name for each in model.diagnose(X[300:], y)] == [name]
