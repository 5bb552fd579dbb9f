import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from glassnet import GlassnetError, MLPClassifier, MLPRegressor, Perceptron, TabularClassifier, TabularRegressor
from glassnet.inspection.attributions import IntegratedGradients
from glassnet.inspection.column_swapper import ColumnSwapper

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning", "ignore::sklearn.exceptions.ConvergenceWarning")
RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(400, 3)), columns=["big", "small", "noise"])
TABLE = X.assign(shop=RANDOM.choice(["a", "b", "c"], 400), constant=1)
AMOUNT = 3 * X["big"] - X["small"] ** 2 + 2 * (TABLE["shop"] == "a")
CLASS = pd.cut(AMOUNT, [-99, -2, 2, 99], labels=False)
BOTH = pd.DataFrame({"other": X["noise"] > 0, "y": CLASS})
QUICK = {"n_members": 4, "epochs": 20, "random_state": 0}
CASES = {
    "table classes": (TabularClassifier(**QUICK), TABLE, CLASS),
    "table amounts": (TabularRegressor(**QUICK), TABLE, 1000 * AMOUNT),
    "no hidden layer": (TabularRegressor((), **QUICK), TABLE, AMOUNT),
    "several classes": (TabularClassifier(**QUICK), TABLE, BOTH),
    "several amounts": (TabularRegressor(**QUICK), TABLE, BOTH * 1.5),
    "two classes": (MLPClassifier(), X * 100, CLASS > 0),
    "sigmoids": (MLPClassifier(loss="squared_error"), X, CLASS),
    "poisson": (MLPRegressor(loss="poisson"), X, CLASS),
    "perceptron": (Perceptron(), X, CLASS),
}


@pytest.mark.parametrize(("estimator", "X", "y"), CASES.values(), ids=CASES)
def test_contributions_add_up_to_the_change_in_the_output(estimator, X, y):
    model, rows = estimator.set_params(random_state=0).fit(X, y), X[:40]
    found, index = model.reasons(rows, "y" if y.ndim == 2 else None), y.ndim - 1
    output = getattr(model, "predict_proba", None) or getattr(model, "decision_function", model.predict)
    output = output(rows)[index] if isinstance(output(rows), list) else output(rows).reshape(40, -1)[:, index:]
    chosen = np.ones(40, int) if output.shape[1] == 2 else output.argmax(axis=1)
    assert_allclose(found.neutral + found.contributions.sum(axis=1), output[range(40), chosen], rtol=1e-6, atol=1e-9)

    # The few steps must also come near the integral.
    inner = model._to_model_file().model.in_float64()
    method = IntegratedGradients(inner, index)
    inputs = ColumnSwapper(inner, model._as_table(rows)).rows
    _, gradients = method.along_path(method.products(inputs), chosen, steps=2000)
    exact = method.contributions(inputs, gradients)
    size = np.abs(found.contributions).sum(axis=1).max()
    is_free = found.output != getattr(inner.targets[index], "lower", None)
    assert_allclose(exact.sum(axis=1)[is_free], (found.output - found.neutral)[is_free], atol=1e-3 * size)
    assert_allclose(found.contributions[is_free], exact[is_free], atol=0.03 * size)


def test_beside_pytorchs_gradients(torch):
    model = MLPClassifier((16, 8), "tanh", scale=False, random_state=0).fit(X, CLASS)
    rows, shares = torch.tensor(X[:9].to_numpy()), (torch.arange(500) + 0.5) / 500
    signal = points = (shares[:, None, None] * rows).requires_grad_()
    for number, (weights, biases) in enumerate(zip(model.coefs_, model.intercepts_, strict=True)):
        signal = (signal.tanh() if number else signal) @ torch.tensor(weights) + torch.tensor(biases)
    signal.softmax(2)[:, range(9), model.predict(X[:9])].sum().backward()
    assert_allclose(model.reasons(X[:9]).contributions, points.grad.mean(0) * rows, atol=2e-3)


def test_the_reasons_are_the_users_columns_with_their_true_pushes():
    model = TabularRegressor(random_state=0).fit(TABLE, AMOUNT)
    rows = pd.DataFrame({"shop": ["b", "new"], "noise": 1.0, "big": [1.5, 0], "small": [0, 2.0], "constant": 5})
    found = model.reasons(rows)
    assert found.top(1) == [{"big": pytest.approx(4.5, abs=0.7)}, {"small": pytest.approx(-3.4, abs=0.8)}]
    assert found.top(9)[0]["shop"] == pytest.approx(-2 / 3, abs=0.25)
    assert "constant" not in found.top(9)[1]
    assert model.reasons(TABLE[:300]).top()[299] == pytest.approx(model.reasons(TABLE[299:300]).top()[0])


def test_the_usual_category_is_no_great_reason():
    X = pd.DataFrame({"plan": np.where(np.arange(1000) % 20, "basic", "gold"), "x": RANDOM.normal(size=1000)})
    model = TabularRegressor(random_state=0).fit(X, 100 * (X["plan"] == "gold") + 5 * X["x"])
    [found] = model.reasons({"plan": ["basic"], "x": [2.0]}).top()
    assert found == {"x": pytest.approx(10, abs=2), "plan": pytest.approx(-3, abs=3.5)}


def test_one_of_several_targets_must_be_named():
    with pytest.raises(GlassnetError, match="give one of 'other', 'y'"):
        TabularClassifier(**QUICK).fit(TABLE, BOTH).reasons(TABLE)


def test_reasons_add_up_to_a_prediction_that_is_held_at_zero():
    X = np.random.default_rng(0).normal(size=(300, 2))
    model = TabularRegressor(effort="fast", random_state=0).fit(X, X.sum(axis=1).clip(0))
    reasons = model.reasons(X)
    assert (model.predict(X) == 0).any()
    assert_allclose(reasons.output, model.predict(X), atol=1e-9)
    assert_allclose(reasons.neutral + reasons.contributions.sum(axis=1), reasons.output, atol=1e-9)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_columns_that_cancel_out_still_get_their_pushes(activation):
    model = MLPRegressor(hidden_layer_sizes=1, activation=activation, scale=False, max_iter=1)
    model.fit(X[["big", "small"]].to_numpy(), AMOUNT)
    model.coefs_ = [np.array([[1.0], [-1.0]]), np.array([[3.0]])]
    model.intercepts_ = [np.array([0.5]), np.array([0.0])]
    slope = 1 if activation == "relu" else 1 - np.tanh(0.5) ** 2
    assert_allclose(model.reasons([[2.0, 2.0], [0, 0]]).contributions, [[6 * slope, -6 * slope], [0, 0]], rtol=1e-6)


def test_reasons_add_up_where_probabilities_round_to_zero_and_one():
    model = MLPClassifier(scale=False, max_iter=20, random_state=0).fit(X, CLASS)
    reasons = model.reasons(X[:20] * 1e5)
    assert_allclose(reasons.neutral + reasons.contributions.sum(axis=1), 1, atol=1e-6)


def test_a_table_of_categories_alone_has_reasons():
    model = TabularRegressor(**QUICK).fit(TABLE[["shop"]], AMOUNT)
    reasons = model.reasons(TABLE[["shop"]][:9])
    assert_allclose(reasons.neutral + reasons.contributions[:, 0], model.predict(TABLE[["shop"]][:9]))


def test_a_sure_classifiers_steps_come_near_the_integral(monkeypatch):
    rows = np.random.default_rng(0).normal(size=(2000, 3))
    y = rows[:, 0] * (2 + rows[:, 1]) > 0.5
    model = MLPClassifier((32, 32), max_iter=30, learning_rate_init=0.02, random_state=0).fit(rows, y)
    found = model.reasons(rows[:200]).contributions
    monkeypatch.setattr("glassnet.inspection.attributions._STEPS_FOR_CLASSES", 256)
    exact = model.reasons(rows[:200]).contributions
    assert np.abs(found - exact).sum() < 0.02 * np.abs(exact).sum()


def test_two_classes_have_reasons_for_one_throughout():
    y = np.where(AMOUNT > 0, "high", "low")
    model = TabularClassifier(**QUICK).fit(TABLE, y)
    for_low = model.reasons(TABLE)
    for_high = model.reasons(TABLE, label="high")
    assert (for_low.label, for_high.label) == ("low", "high")
    assert_allclose(for_high.contributions, -for_low.contributions, atol=1e-12)
    assert_allclose(for_high.output, model.predict_proba(TABLE)[:, 0], atol=1e-6)
    # So they can be averaged: shop a raises the amount in every row, whatever is predicted there.
    assert for_high.contributions[TABLE["shop"] == "a", 3].min() > 0
    assert TabularClassifier(miss_cost={"high": 3}, **QUICK).fit(TABLE, y).reasons(TABLE).label == "high"


def test_a_label_chooses_among_many_classes():
    model = TabularClassifier(**QUICK).fit(TABLE, CLASS)
    assert model.reasons(TABLE).label is None
    assert_allclose(model.reasons(TABLE, label=0).output, model.predict_proba(TABLE)[:, 0], atol=1e-6)
    with pytest.raises(GlassnetError, match="has no class '7'"):
        model.reasons(TABLE, label=7)
    with pytest.raises(GlassnetError, match="need classes"):
        TabularRegressor(**QUICK).fit(TABLE, AMOUNT).reasons(TABLE, label=0)


def test_each_reason_has_its_value():
    rows = pd.DataFrame(
        {
            "size": np.tile(np.array([0.1, 2, np.nan], np.float32), 40),
            "shop": np.repeat(["North End", "=1+1"], 60),
            "day": pd.date_range("2024-03-01", periods=120, freq="12h"),
            "constant": 1,
        }
    )
    y = rows["size"].fillna(5) + (rows["shop"] == "=1+1") + RANDOM.normal(size=120)
    reasons = TabularRegressor(**QUICK).fit(rows, y).reasons(rows[:3])
    rows.iloc[:3, 0] = 9  # which must not show
    frame = reasons.frame(4)
    values = [dict(zip(row[0:9:3], row[1:9:3], strict=True)) for row in frame.rows()]
    assert values == [
        {"size": "0.1", "shop": "North End", "day": "2024-03-01"},
        {"size": "2", "shop": "North End", "day": "2024-03-01 12:00"},
        {"size": None, "shop": "North End", "day": "2024-03-02"},
    ]
    assert frame.row(0)[9:] == (None, None, None)
    assert frame["reason_1_effect"].to_list() == [next(iter(row.values())) for row in reasons.top(1)]
    assert "shop = North End (" in repr(reasons)
    assert "size is missing (+" in repr(reasons)


def test_a_rows_reasons_are_the_same_in_any_block_and_on_any_threads():
    model = TabularClassifier(n_jobs=1, **QUICK).fit(TABLE, CLASS)
    alone = model.reasons(TABLE)
    repeated = model.set_params(n_jobs=3).reasons(pd.concat([TABLE] * 25))
    assert_allclose(repeated.contributions, np.tile(alone.contributions, (25, 1)), atol=1e-9)
