"""The same calls on ours and on scikit-learn's MLP."""

import inspect
import pickle
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import neural_network as theirs
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from glassnet import MLPClassifier, MLPRegressor, Perceptron, TabularClassifier, TabularRegressor
from tests.conftest import needs_scikit_learn
from tests.estimators.mlp.problems import KINDS, few_epochs, model, problem, weights

pytestmark = few_epochs

SETTINGS = [
    {},
    {"activation": "logistic"},
    {"activation": "logistic", "hidden_layer_sizes": ()},
    {"activation": "tanh", "alpha": 0.5, "shuffle": False},
    {"activation": "identity", "hidden_layer_sizes": 7, "batch_size": "auto"},
    {"beta_1": 0.5, "beta_2": 0.9, "epsilon": 1e-3, "batch_size": 1},
    {"learning_rate": "invscaling"},  # which Adam passes over
    {"solver": "sgd", "learning_rate_init": 0.02},
    {"solver": "sgd", "nesterovs_momentum": False, "momentum": 1},
    {"solver": "sgd", "learning_rate": "invscaling", "power_t": 0.2, "learning_rate_init": 0.02},
    {"solver": "sgd", "learning_rate": "adaptive", "tol": 0.3, "n_iter_no_change": 1, "max_iter": 40},
    {"tol": 0.01, "n_iter_no_change": 3, "max_iter": 200},
]


def assert_alike(ours, expected, X, tolerance=1e-9):
    assert_allclose(weights(ours), weights(expected), rtol=0, atol=tolerance)
    for name in ("n_iter_", "t_", "n_layers_", "n_outputs_", "out_activation_", "n_features_in_"):
        assert getattr(ours, name) == getattr(expected, name), name
    for name in ("loss_", "loss_curve_", "best_loss_"):
        if hasattr(expected, name):
            assert_allclose(getattr(ours, name), getattr(expected, name), rtol=tolerance)
    for method in ("predict", "predict_proba", "predict_log_proba"):
        if hasattr(expected, method):
            actual, desired = getattr(ours, method)(X), getattr(expected, method)(X)
            assert (actual.shape, actual.dtype) == (desired.shape, desired.dtype)
            if desired.dtype.kind == "f":
                assert_allclose(actual, desired, rtol=0, atol=100 * tolerance)
            else:
                assert_array_equal(actual, desired)


@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor])
@needs_scikit_learn("1.9")
def test_the_signature_begins_with_theirs(kind):
    def described(function):
        return [(each.name, each.kind, each.default) for each in inspect.signature(function).parameters.values()]

    namesake = getattr(theirs, kind.__name__)
    for ours, expected in [(kind, namesake), (kind.fit, namesake.fit), (kind.partial_fit, namesake.partial_fit)]:
        assert described(ours)[: len(described(expected))] == described(expected)
    assert all(re.search(rf"^ +(\w+, )*{name}\b.*", kind.__doc__, re.MULTILINE) for name in kind().get_params())


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize("kind", KINDS)
@needs_scikit_learn("1.9")
def test_a_first_fit(kind, settings):
    X, y = problem(kind)
    assert_alike(model(kind, **settings).fit(X, y), model(kind, theirs, **settings).fit(X, y), X)


@pytest.mark.parametrize("container", [np.asfortranarray, sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
@pytest.mark.parametrize("kind", KINDS)
@needs_scikit_learn("1.9")
def test_sparse_input_and_sample_weights(kind, container):
    X, y = problem(kind)
    X, row_weights = container(X * (np.abs(X) > 0.5)), np.arange(len(y)) % 4
    assert_alike(model(kind).fit(X, y, row_weights), model(kind, theirs).fit(X, y, row_weights), X)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "multioutput"])
@needs_scikit_learn("1.9")
def test_lbfgs(kind):
    X, y = problem(kind)
    settings = {"solver": "lbfgs", "max_iter": 12, "activation": "tanh"}
    assert_alike(model(kind, **settings).fit(X, y), model(kind, theirs, **settings).fit(X, y), X, 1e-7)


def test_lbfgs_finds_the_least_squares_answer_for_several_targets():
    X, y = problem("multioutput")
    fitted = model("multioutput", solver="lbfgs", hidden_layer_sizes=(), alpha=0, tol=1e-9, max_iter=99).fit(X, y)
    assert_allclose(fitted.coefs_[0], np.linalg.lstsq(np.c_[X, np.ones(len(X))], y)[0][:-1], atol=1e-4)
    assert fitted.loss_ == pytest.approx(np.mean((fitted.predict(X) - y) ** 2) / 2)


@pytest.mark.parametrize("kind", KINDS)
@needs_scikit_learn("1.9")
def test_partial_fit_without_shuffling(kind):
    X, y = problem(kind)
    classes = {"classes": model(kind).fit(X, y).classes_} if kind in KINDS[:3] else {}
    pair = [model(kind, module, shuffle=False, batch_size="auto") for module in (None, theirs)]
    for each in pair:
        for rows in np.split(np.arange(90), [40, 41, 50]):
            each.partial_fit(X[rows], y[rows], **classes)
    assert_alike(*pair, X)


@pytest.mark.parametrize("kind", ["binary", "regression"])
@needs_scikit_learn("1.9")
def test_early_stopping_validates_on_the_same_rows(kind):
    X, y = problem(kind)
    ours, expected = (model(kind, module, early_stopping=True).fit(X, y) for module in (None, theirs))
    assert_allclose(ours.loss_curve_, expected.loss_curve_)
    assert_allclose(ours.validation_scores_, expected.validation_scores_)
    assert (ours.best_validation_score_, ours.best_loss_) == (pytest.approx(expected.best_validation_score_), None)


@pytest.mark.parametrize("seed", [lambda: np.random.RandomState(3), lambda: np.random.seed(3)])  # noqa: NPY002
def test_a_generator_or_the_global_seed(seed):
    X, y = problem("binary")
    assert_alike(*(model("binary", module, random_state=seed()).fit(X, y) for module in (None, theirs)), X)


@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
@pytest.mark.parametrize("kind", ["multiclass", "regression"])
def test_float32_is_kept(kind, solver):
    X, y = problem(kind)
    X = X.astype(np.float32)
    ours, expected = (model(kind, module, solver=solver).fit(X, y) for module in (None, theirs))
    outputs = ours.predict_proba(X) if kind == "multiclass" else ours.predict(X)
    assert weights(ours).dtype == outputs.dtype == np.float32
    assert_allclose(weights(ours), weights(expected), atol=1e-4)


def test_sparse_labels_give_sparse_predictions():
    X, y = problem("multilabel")
    ours, expected = (model("multilabel", each).fit(X, sparse.csr_array(y)).predict(X) for each in (None, theirs))
    assert_array_equal(ours.toarray(), expected.toarray())


@pytest.mark.parametrize("settings", [SETTINGS[-2], SETTINGS[-1]], ids=["adaptive", "stalled"])
def test_verbose(settings, capsys):
    printed = []
    for module in (None, theirs):
        model("binary", module, verbose=True, **settings).fit(*problem("binary"))
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1]
    assert "Stopping." in printed[0]


@pytest.mark.parametrize(
    "call",
    [
        lambda new, X, y: new().fit(X, y),
        lambda new, X, y: new(batch_size=500, tol=9, max_iter=50).fit(X, y),
        lambda new, X, y: new(tol=9, max_iter=50).fit(X, y[:, None]),
        lambda new, X, y: new().partial_fit(X, y, classes=["no", "yes"]).predict(pd.DataFrame(X).add_prefix("x")),
    ],
)
def test_warnings(call):
    heard = []
    for module in (None, theirs):
        with warnings.catch_warnings(record=True, action="always") as caught:
            call(lambda module=module, **params: model("binary", module, **params), *problem("binary"))
        heard.append([(each.category, str(each.message)) for each in caught])
    assert heard[0] == heard[1] != []


@pytest.mark.parametrize(
    "call",
    [
        lambda new, X, y: new(alpha=-1).fit(X, y),
        lambda new, X, y: new(max_iter=2.5).fit(X, y),
        lambda new, X, y: new(momentum=np.nan).fit(X, y),
        lambda new, X, y: new(hidden_layer_sizes=(4, 0)).fit(X, y),
        lambda new, X, y: new().partial_fit(X, y),
        lambda new, X, y: new().partial_fit(X, y, classes=["no", "yes"]).partial_fit(X, y, classes=["no"]),
        lambda new, X, y: new(early_stopping=True).partial_fit(X, y, classes=["no", "yes"]),
        lambda new, X, y: new(early_stopping=True, max_iter=1).fit(X[:4], [[0, 1], [1, 1]] * 2),
        lambda new, X, y: new(warm_start=True).fit(X, y).fit(X, y == "yes"),
        lambda new, X, y: new().fit(X, y, sample_weight=[1, 2]),
        lambda new, X, y: new().fit(X, y).predict(X[:, :2]),
        lambda new, X, y: new().predict(X),
        lambda new, X, y: new(solver="lbfgs").partial_fit,
    ],
)
@needs_scikit_learn("1.9")
def test_errors(call):
    with pytest.raises((ValueError, AttributeError)) as expected:
        call(lambda **params: model("binary", theirs, **params), *problem("binary"))
    kind = ValueError if isinstance(expected.value, ValueError) else AttributeError
    with pytest.raises(kind, match=re.escape(str(expected.value))):
        call(lambda **params: model("binary", **params), *problem("binary"))


@pytest.mark.filterwarnings("ignore")  # the checks provoke many
@pytest.mark.parametrize(
    "estimator", [MLPClassifier(), MLPRegressor(), MLPRegressor(solver="lbfgs"), Perceptron()], ids=repr
)
def test_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert len(results) > 50
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


@pytest.mark.parametrize(
    ("estimator", "kind", "name", "values"),
    [
        (MLPClassifier(), "multiclass", "max_iter", [1, 200]),
        (MLPRegressor(), "regression", "max_iter", [1, 200]),
        (Perceptron(shuffle=True), "binary", "max_iter", [50]),
        (TabularClassifier(16, n_members=1), "multiclass", "learning_rate", [1e-9, 0.01]),
        (TabularRegressor(16, n_members=1, init="he"), "regression", "learning_rate", [1e-9, 0.01]),
    ],
    ids=lambda each: type(each).__name__,
)
def test_in_a_parallel_search_over_a_pipeline(estimator, kind, name, values):
    X, y = problem(kind, rows=300)
    pipeline = make_pipeline(StandardScaler(), clone(estimator).set_params(random_state=0))
    key = f"{pipeline.steps[1][0]}__{name}"
    search = GridSearchCV(pipeline, {key: values}, cv=2, n_jobs=2, error_score="raise").fit(X, y)
    assert search.best_params_[key] == values[-1]
    assert search.best_score_ > 0.6
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))
