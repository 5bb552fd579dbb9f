"""The report's numbers, beside scikit-learn's, SciPy's and PyTorch's."""

import numpy as np
import pandas as pd
import pytest
from glassnet.tables.targets import Answers
from glassnet.training.tabular.scoring import Pooled
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import inspection

from glassnet import MLPRegressor, TabularClassifier, TabularRegressor
from glassnet.inspection import influence
from glassnet.inspection.verdict import verdict

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(1000, 3)), columns=["a", "b", "noise"]).assign(
    shop=RANDOM.choice(["P", "Q"], 1000)
)
AMOUNT = 2 * X["a"] + np.abs(X["b"]) + 3 * (X["shop"] == "P") + RANDOM.normal(size=1000)


@pytest.mark.parametrize(
    ("kind", "y", "scoring"),
    [(TabularRegressor, AMOUNT, "neg_root_mean_squared_error"), (TabularClassifier, AMOUNT > 2, "neg_log_loss")],
)
def test_importance(kind, y, scoring):
    model = kind(effort="fast", random_state=0).fit(X[:600], y[:600])
    theirs = inspection.permutation_importance(model, X[600:], y[600:], scoring=scoring, n_repeats=10, random_state=0)
    ours = model.report(X[600:], y[600:]).importance()
    assert ours == pytest.approx(dict(zip(X, theirs.importances_mean, strict=True)), rel=0.15, abs=0.02)
    assert list(ours) == ["a", "shop", "b", "noise"]


def test_the_few_that_matter_are_found_among_many():
    wide = RANDOM.normal(size=(600, 3 * influence.MOST_SHUFFLED))
    model = MLPRegressor(hidden_layer_sizes=16, alpha=1, random_state=0).fit(wide, y := wide[:, 100] + wide[:, 7] / 2)
    assert list(model.report(wide, y).importance())[:2] == ["x100", "x7"]


@pytest.mark.parametrize("column", ["b", "shop"])
def test_partial_dependence(column):
    model = TabularRegressor(effort="fast", random_state=0).fit(X, AMOUNT)
    ours = model.report(X[:100], AMOUNT[:100]).examination.effect(column)
    theirs = inspection.partial_dependence(
        model, X[:100], [column], custom_values={column: ours.values}, categorical_features=["shop"]
    )
    assert_allclose(ours.outputs[0], theirs["average"][0])


def test_an_effect_reaches_rare_values_that_matter():
    rare = X.assign(b=np.where(X.index % 100, 0, 90 + X["b"]))
    model = TabularRegressor(effort="fast", random_state=0).fit(rare, y := rare["b"] / 10 + AMOUNT)
    assert model.report(rare, y).examination.effect("b").values.max() > 85


def test_a_layers_gradient_and_dead_neurons(torch):
    numbers = X.iloc[:200, :3].to_numpy()
    model = MLPRegressor(hidden_layer_sizes=10, scale=False, max_iter=5, random_state=0).fit(numbers, AMOUNT[:200])
    model.intercepts_[0][:3] = -99
    (first, last), (first_biases, last_biases) = (map(torch.tensor, each) for each in (model.coefs_, model.intercepts_))
    nets = (torch.tensor(numbers) @ first + first_biases).requires_grad_()
    (((nets.relu() @ last + last_biases)[:, 0] - torch.tensor(AMOUNT[:200].to_numpy())) ** 2 / 2).sum().backward()
    hidden = model.report(numbers, AMOUNT[:200]).examination.stacks[0].layers[0]
    assert (hidden.gradient, hidden.dead, hidden.saturated) == (pytest.approx(nets.grad.abs().mean().item()), 0.3, None)
    assert hidden.weight_spread == pytest.approx(model.coefs_[0].std())


def classified(is_right, groups=None):
    truth = np.arange(len(is_right)) % 2
    outputs = np.eye(2)[np.where(is_right, truth, 1 - truth)] * 0.8 + 0.1
    return verdict(Pooled(Answers("y", truth, np.arange(2)), outputs, np.full_like(outputs, 0.5), groups), True)


@pytest.mark.parametrize(("right", "lead"), [(100, 1), (83, 1), (54, 0), (20, -1)])
def test_an_accuracys_range_is_wilsons(right, lead):
    found = classified(np.arange(100) < right)
    assert (found.low, found.high) == pytest.approx(
        stats.binomtest(right, 100).proportion_ci(method="wilson"), abs=1e-4
    )
    assert (found.score, found.lead) == (pytest.approx(right / 100), lead)


def test_rows_of_one_group_count_as_one():
    found = classified(np.arange(1000) < 800, groups=np.arange(1000) // 50)
    assert (found.low, found.high) == pytest.approx(stats.binomtest(16, 20).proportion_ci(method="wilson"), abs=0.01)


def test_an_errors_range_holds_nineteen_times_in_twenty():
    verdicts = [
        verdict(Pooled(Answers("y", truth), np.zeros(200), np.ones(200), None), False)
        for truth in np.random.default_rng(0).normal(size=(1000, 200))
    ]
    assert np.mean([each.low < 1 < each.high for each in verdicts]) == pytest.approx(0.95, abs=0.02)


def test_where_errors_are_skewed_the_range_holds_or_says_that_it_may_not():
    verdicts = [
        verdict(Pooled(Answers("y", truth), np.full(200, np.e**0.5), np.zeros(200), None), False)
        for truth in np.random.default_rng(0).lognormal(size=(1000, 200))
    ]
    true_error = (np.e**2 - np.e) ** 0.5
    assert np.mean([each.low < true_error < each.high or each.is_shaky for each in verdicts]) > 0.9
