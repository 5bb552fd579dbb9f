from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_iris, load_wine, make_blobs
from sklearn.exceptions import ConvergenceWarning

import glassnet
from glassnet import GlassnetError, Perceptron
from glassnet.core import perceptron

GATE = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
quiet = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
tenths = st.integers(-5, 5).map(lambda number: Fraction(number, 10))


def noisy(rows, columns=3):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns))
    return X, X[:, 0] + random.normal(size=rows) / 2 > 0.3


@quiet
@given(
    st.tuples(*[st.booleans()] * 4).filter(lambda t: 0 < sum(t) < 4), st.tuples(tenths, tenths), tenths, st.booleans()
)
def test_it_follows_the_rule_as_exact_arithmetic_does(targets, start, bias, learns_bias):
    """Tenths make many a net of exactly 0, which floating point alone would put on either side."""
    exact = perceptron.train(GATE, targets, start, bias, rate=Fraction(1, 10), max_epochs=30, train_bias=learns_bias)
    settings, given_start = {"eta0": 0.1, "fit_intercept": learns_bias}, (list(map(float, start)), float(bias))
    fitted = Perceptron(max_iter=30, **settings).fit(GATE, targets, *given_start)
    assert (fitted.n_iter_, fitted.converged_) == (exact.epochs, exact.converged)
    assert sum(fitted.updates_) == sum(each.error != 0 for each in exact.presentations)
    seen = [(np.array(start), bias), *((each.weights, each.bias) for each in exact.presentations)]
    assert fitted.score(GATE, targets) == max(np.mean((GATE @ w + b >= 0) == targets) for w, b in seen)

    stream = Perceptron(**settings).partial_fit(GATE, targets, [False, True], *given_start)
    for _ in range(exact.epochs - 1):
        stream.partial_fit(GATE, targets)
    assert_allclose([*stream.coef_[0], *stream.intercept_], np.array([*exact.weights, exact.bias], float), atol=1e-12)
    assert stream.converged_ == exact.converged


@pytest.mark.parametrize("container", [np.array, np.float32, sparse.csr_array])
def test_one_against_the_rest_beside_scikit_learn(container):
    """They differ only at a net of 0, which these starting weights avoid."""
    random = np.random.default_rng(0)
    X, y, start = (
        np.float32(random.normal(size=(200, 19))) * 1.0,
        random.choice(list("abc"), 200),
        random.random((3, 19)),
    )
    X = X.astype(float) * (np.abs(X) > 0.4)
    expected = linear_model.Perceptron(shuffle=False, max_iter=2, tol=None, eta0=0.5)
    expected.fit(X, y, start.copy(), np.ones(3))
    fitted = (
        Perceptron(eta0=0.5).partial_fit(container(X), y, list("abc"), start, np.ones(3)).partial_fit(container(X), y)
    )
    assert_allclose(fitted.decision_function(container(X)), expected.decision_function(X), atol=1e-9)
    assert_array_equal(fitted.predict(container(X)), expected.predict(X))


@pytest.mark.parametrize("labels", [["off", "on"], [-1, 1], [False, True], [2.0, 7.0]])
def test_any_two_labels(labels):
    y = np.array(labels)[[0, 0, 0, 1]]
    fitted = Perceptron().fit(GATE, y)
    assert_array_equal(fitted.predict(GATE), y, strict=True)
    assert fitted.converged_ is True


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({}, (GATE, [0, 1, 1, 0]), "1,000 epochs: no line separates the classes.* 2 of 4 rows on the wrong side"),
        ({"max_iter": 1}, (GATE, [0, 0, 0, 1]), "a line does separate the classes, so raise max_iter"),
        ({"fit_intercept": False}, (GATE, [0, 0, 0, 1]), "no line with this bias"),
        ({}, load_iris(return_X_y=True), "no line separates class '1' from the rest"),
        ({"max_iter": 2}, noisy(30_000), "no line separates the classes, so"),
        ({"max_iter": 2}, noisy(3000, 300), "it may be that no line separates"),
    ],
)
def test_it_says_why_it_did_not_converge(settings, data, message):
    with pytest.warns(ConvergenceWarning, match=message):
        assert Perceptron(**settings).fit(*data).converged_ is False


@quiet
@pytest.mark.parametrize("shuffle", [False, True])
def test_on_large_data_it_keeps_weights_that_beat_every_epochs_last(shuffle):
    X, y = noisy(5000)
    stream = Perceptron(shuffle=shuffle, random_state=0)
    scores = [stream.partial_fit(X, y, [False, True]).score(X, y) for _ in range(8)]
    fitted = Perceptron(max_iter=8, shuffle=shuffle, random_state=0).fit(X, y)
    assert fitted.updates_ == stream.updates_
    assert fitted.score(X, y) > max(scores)


@quiet
@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_classes_in_file_order_do_as_well_as_shuffled_ones_and_repeatably(load):
    X, y = load(return_X_y=True)
    fitted = Perceptron().fit(X, y)
    assert fitted.score(X, y) > 0.92
    assert_array_equal(fitted.coef_, Perceptron().fit(X, y).coef_)
    assert Perceptron(shuffle=False).fit(X, y).score(X, y) < 0.7


@quiet
def test_two_classes_keep_their_order_unless_a_large_sorted_table_fails_in_it():
    X, y = load_iris(return_X_y=True)
    for data in [(X[50:], y[50:]), noisy(2000)]:
        assert_array_equal(Perceptron().fit(*data).coef_, Perceptron(shuffle=False).fit(*data).coef_)
    X, y = make_blobs(6000, centers=[[3, 3], [5, 5]], shuffle=False, random_state=1)
    assert Perceptron(max_iter=50).fit(X, y).score(X, y) > 0.9


@quiet
def test_saved_and_loaded(tmp_path):
    X, y = load_iris(return_X_y=True, as_frame=True)
    fitted = Perceptron(max_iter=7, shuffle=True, random_state=0).fit(X, y)
    fitted.save(tmp_path / "m")
    loaded = glassnet.load(tmp_path / "m")
    assert (vars(loaded).keys(), loaded.get_params()) == (vars(fitted).keys(), fitted.get_params())
    assert_array_equal(loaded.decision_function(X), fitted.decision_function(X))
    assert_array_equal(loaded.partial_fit(X, y).coef_, fitted.partial_fit(X, y).coef_)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda each: each.fit(GATE, [1, 1, 1, 1]), "only one class"),
        (
            lambda each: each.fit(GATE[:, :1], [0, 0, 1, 1], coef_init=[1, 2]),
            r"shape \(2,\), but this data needs \(1, 1\)",
        ),
        (lambda each: each.partial_fit(GATE, [0, 1, 2, 1]), "classes not in `self.classes_`: '2'"),
        (lambda each: each.set_params(eta0=1e300).fit(GATE * 1e300, [0, 1, 1, 0]), "no longer finite"),
    ],
)
def test_a_mistake_loses_nothing(call, message):
    fitted = Perceptron().fit(GATE, [0, 1, 1, 1])
    with pytest.raises(GlassnetError, match=message):
        call(fitted)
    assert fitted.predict(GATE).tolist() == [0, 1, 1, 1]
