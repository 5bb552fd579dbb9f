"""What goes wrong for users of other MLPs, each with the right behaviour."""

import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, load_wine
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss, mean_poisson_deviance, mean_squared_error
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale

from glassnet import DivergenceError, GlassnetError, MLPClassifier, MLPRegressor
from tests.estimators.mlp.problems import KINDS, assert_same_run, few_epochs, model, problem, weights

pytestmark = few_epochs
LINE = np.arange(200.0)[:, None], 2 * np.arange(200.0)


@pytest.mark.parametrize("seed", range(5))
def test_unscaled_features(seed):
    X, y = load_wine(return_X_y=True)
    assert MLPClassifier(random_state=seed).fit(X, y).score(X, y) >= 0.97


@pytest.mark.parametrize("seed", range(5))
def test_an_unscaled_target(seed):
    X = np.random.default_rng(seed).random((200, 1))
    y = 200_000 + 200_000 * X[:, 0]
    assert MLPRegressor(random_state=seed).fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize(
    ("settings", "sign"),
    [
        ({}, "rose from"),
        ({"max_iter": 1}, "rose from"),
        ({"batch_size": 1}, "no longer finite"),
        ({"early_stopping": True}, ""),
    ],
)
def test_divergence_names_the_epoch_and_the_rate(settings, sign):
    diverging = MLPRegressor(hidden_layer_sizes=(), solver="sgd", scale=False, random_state=0, **settings)
    with pytest.raises(DivergenceError, match=rf"epoch \d+ with the learning rate 0.001: .*{sign}.*scale='auto'"):
        diverging.fit(*LINE)
    with pytest.raises(NotFittedError):
        diverging.predict(LINE[0])


def test_a_stream_that_diverges_slowly_is_caught():
    settings = {"solver": "sgd", "scale": False, "learning_rate_init": 1.7e-4, "momentum": 0, "random_state": 0}
    stream = MLPRegressor(hidden_layer_sizes=(), **settings)
    with pytest.raises(DivergenceError, match="rose from"):
        list(map(stream.partial_fit, *([each] * 40 for each in LINE)))


def test_a_wild_row_in_a_stream_is_not_divergence():
    X, y = problem("regression")
    stream, y[[40, 41, 60]] = model("regression", batch_size="auto"), 1e4
    for row in range(len(y)):
        stream.partial_fit(X[[row]], y[[row]])
    assert max(stream.loss_curve_) > 1e6 * stream.loss_curve_[0]


@pytest.mark.parametrize("warm_start", [False, True])
def test_a_failed_fit_loses_nothing(warm_start):
    X, y = problem("regression")
    failed, untouched = (model("regression", solver="sgd", warm_start=warm_start).fit(X, y) for _ in range(2))
    with pytest.raises(DivergenceError):
        failed.set_params(learning_rate_init=50, callback=lambda _: None).fit(X, y)
    with pytest.raises(ZeroDivisionError):
        failed.set_params(learning_rate_init=0.001, callback=lambda _: 1 / 0).fit(X, y)
    with pytest.raises(ValueError, match="sample_weight"):
        failed.fit(X if warm_start else X[:, :2], y, [1])
    assert_array_equal(failed.predict(X), untouched.predict(X))
    failed.set_params(learning_rate_init=0.001, callback=None)
    assert_same_run(failed.partial_fit(X, y), untouched.partial_fit(X, y))


@pytest.mark.parametrize("seed", range(5))
def test_early_stopping_gives_small_data_enough_steps(seed):
    X, y = load_iris(return_X_y=True)
    X = scale(X)
    stopped, whole = (MLPClassifier(early_stopping=each, random_state=seed).fit(X, y) for each in (True, False))
    assert stopped.score(X, y) >= whole.score(X, y) - 0.015


def held_out_rows(y, seed):
    """Each row has an input of its own, whose weights move only if it is trained on."""
    settings = {"early_stopping": True, "alpha": 0, "solver": "sgd", "max_iter": 1, "hidden_layer_sizes": ()}
    start, end = (
        MLPClassifier(learning_rate_init=rate, random_state=seed, **settings).fit(np.eye(len(y)), y).coefs_[0]
        for rate in (1e-300, 0.1)
    )
    return (start == end).all(axis=1)


@pytest.mark.parametrize(
    ("counts", "held_out"), [([39, 1], [4, 0]), ([40, 10, 10], [4, 1, 1]), ([3] * 5, [1] * 5), ([197, 3], [20, 1])]
)
def test_the_held_out_rows_are_stratified_and_a_lone_row_stays_in_training(counts, held_out):
    y = np.repeat(np.arange(len(counts)), counts)
    for seed in range(5):
        assert np.bincount(y[held_out_rows(y, seed)], minlength=len(counts)).tolist() == held_out


def test_the_best_weights_survive_the_epoch_limit():
    X, y = problem("regression")
    fitted = model("regression", early_stopping=True, hidden_layer_sizes=(), init="uniform", init_range=(0, 1e-9))
    first_epoch = weights(fitted.set_params(max_iter=1).fit(X, y, X_val=X, y_val=-y))
    fitted.set_params(max_iter=5).fit(X, y, X_val=X, y_val=-y)
    assert (np.diff(fitted.validation_loss_curve_) > 0).all()
    assert (fitted.n_iter_, fitted.best_epoch_) == (5, 1)
    assert_array_equal(weights(fitted), first_epoch)


def test_early_stopping_stops_when_the_loss_turns():
    X, y = problem("binary", rows=300)
    fitted = MLPClassifier(early_stopping=True, learning_rate_init=0.03, batch_size=16, random_state=0).fit(X, y)
    assert fitted.n_iter_ == fitted.best_epoch_ + 11 < 100


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
@pytest.mark.parametrize("kind", [*KINDS, "large"])
def test_the_validation_loss_can_be_recomputed(kind, solver):
    kind, factor = ("regression", 1e5) if kind == "large" else (kind, 1)
    (X, y), (X_val, y_val) = problem(kind), problem(kind, seed=1)
    y, y_val = (each if factor == 1 else each * factor for each in (y, y_val))
    row_weights = {"sample_weight": np.arange(90) % 3}
    fitted = model(kind, early_stopping=True, solver=solver, alpha=0.1)
    fitted.fit(X, y, X_val=X_val, y_val=y_val, sample_weight_val=row_weights["sample_weight"])
    if kind == "multilabel":
        pairs = zip(y_val.T, fitted.predict_proba(X_val).T, strict=True)
        expected = sum(log_loss(*pair, **row_weights) for pair in pairs)
    elif kind in KINDS[:2]:
        expected = log_loss(y_val, fitted.predict_proba(X_val), **row_weights)
    else:
        metric = mean_poisson_deviance if kind == "poisson" else mean_squared_error
        expected = metric(y_val, fitted.predict(X_val), **row_weights) / 2
    epoch = 5 if solver == "lbfgs" else fitted.best_epoch_
    assert len(fitted.validation_loss_curve_) == 5
    assert fitted.best_validation_loss_ == min(fitted.validation_loss_curve_)
    assert fitted.validation_loss_curve_[epoch - 1] == pytest.approx(expected)
    assert fitted.validation_scores_[epoch - 1] == pytest.approx(fitted.score(X_val, y_val, **row_weights))


@pytest.mark.parametrize("settings", [{"solver": "lbfgs"}, {}, {"batch_size": 1, "learning_rate": "cosine"}])
@pytest.mark.parametrize(("class_weight", "share"), [(None, 0.1), ("balanced", 0.5), ({1: 3}, 0.25)])
def test_class_weights(class_weight, share, settings):
    X, y = np.ones((100, 2)), np.repeat([0, 1], [90, 10])
    fitted = MLPClassifier(class_weight=class_weight, random_state=0, **settings).fit(X, y)
    assert fitted.predict_proba(X[:1])[0, 1] == pytest.approx(share, abs=0.03)


def test_a_batch_of_zero_weights_is_skipped():
    X, y = problem("regression", rows=96)
    skipping = model("regression", shuffle=False).fit(X, y, np.repeat([1, 0, 1], 32))
    rest = np.r_[:32, 64:96]
    without = model("regression", shuffle=False).fit(X[rest], y[rest])
    assert_allclose(weights(skipping), weights(without), rtol=1e-12)
    assert_allclose(skipping.loss_curve_, without.loss_curve_)
    with pytest.raises(ValueError, match="every weight in sample_weight is zero"):
        skipping.fit(X, y, np.zeros(96))


def test_a_negative_poisson_target_is_named():
    with pytest.raises(GlassnetError, match=r"Poisson.*negative \(-2\) in row 3"):
        MLPRegressor("poisson").fit([[0], [1], [2]], [1, 0, -2])


def test_dropout():
    X, y = problem("multiclass")
    half, none, plain = (model("multiclass", **each).fit(X, y) for each in ({"dropout": 0.5}, {"dropout": 0}, {}))
    assert_array_equal(half.predict_proba(X), half.predict_proba(X))
    assert_same_run(half, model("multiclass", dropout=[0.5, 0.5]).fit(X, y))
    assert_same_run(none, plain)
    assert half.loss_curve_ != plain.loss_curve_
    with pytest.raises(GlassnetError, match="'dropout' parameter"):
        model("multiclass", dropout=1).fit(X, y)


@pytest.mark.parametrize("convert", [np.int32, np.bool_, np.uint8, np.float16, np.ndarray.tolist])
@pytest.mark.parametrize("labels", [np.uint8([3, 200]), np.array([False, True]), np.array(["no", "yes"])])
def test_ordinary_dtypes(convert, labels):
    X = np.array([[0, 1], [1, 0]] * 10)
    y = labels[X[:, 0]]
    assert_array_equal(MLPClassifier(random_state=0).fit(convert(X), y).predict(convert(X)), y, strict=True)
    if labels.dtype.kind != "U":
        assert MLPRegressor(random_state=0, solver="lbfgs").fit(convert(X), y).score(convert(X), y) > 0.99


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
def test_a_constant_column_has_no_effect(solver, dtype):
    X, y = problem("multiclass")
    then, now = (np.c_[X, np.full(len(X), year)].astype(dtype) for year in (2007.1, 0))
    fitted = model("multiclass", solver=solver).fit(then, y)
    assert_array_equal(fitted.predict_proba(now), fitted.predict_proba(then))


def test_ctrl_c_stops_cross_validation():
    endless = MLPClassifier(max_iter=10**9, n_iter_no_change=np.inf)
    X, y = problem("binary")
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        cross_val_score(endless, X, y)


def test_ctrl_c_leaves_a_whole_epoch_to_go_on_from(monkeypatch):
    X, y = problem("binary")
    ticks = iter([0, 0, 9, 9, 9, 9])  # the second epoch is kept, and the fifth is interrupted

    def clock():
        for tick in ticks:
            return tick
        raise KeyboardInterrupt

    interrupted = model("binary", max_iter=50)
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", clock)
        with pytest.raises(KeyboardInterrupt):
            interrupted.fit(X, y)
    assert len(interrupted.loss_curve_) == 2
    assert_same_run(interrupted.set_params(warm_start=True, max_iter=3).fit(X, y), model("binary").fit(X, y))


def test_two_processes_give_the_same_bits():
    script = (
        "from tests.estimators.mlp.problems import *;"
        "fitted = model('multiclass', dropout=0.2, early_stopping=True, hidden_layer_sizes=(200, 200));"
        "print(weights(fitted.fit(*problem('multiclass', 400))).tobytes().hex())"
    )
    first, second = (subprocess.run([sys.executable, "-c", script], capture_output=True, check=True) for _ in range(2))
    assert first.stdout == second.stdout != b""


def test_the_callers_floating_point_mode_is_kept():
    X, y = problem("binary")
    model("binary").fit(X.astype(np.float32), y)
    assert np.float32(1e-38) / np.float32(10) > 0
