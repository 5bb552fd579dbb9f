"""A run in parts equals the run in one piece, and what the user changes between the parts takes effect."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import glassnet
from glassnet import GlassnetError
from tests.estimators.mlp.problems import KINDS, assert_same_run, few_epochs, model, problem, weights

pytestmark = few_epochs

SETTINGS = [
    {},
    {"solver": "sgd", "dropout": 0.3},
    {"solver": "sgd", "learning_rate": "invscaling"},
    {"solver": "sgd", "learning_rate": "adaptive", "tol": 9, "n_iter_no_change": 1},
    {"learning_rate": "time", "schedule_decay": 0.3},
    {"learning_rate": "exponential", "schedule_epochs": 20},
    {"learning_rate": "cosine", "schedule_epochs": 5},
    {"early_stopping": True, "learning_rate_init": 0.5},
    {"scale": True, "shuffle": False},
]


@pytest.fixture(params=["in memory", "pickled", "saved"])
def carried(request, tmp_path):
    def carry(fitted):
        if request.param == "saved":
            fitted.save(tmp_path / "m.glassnet")
            return glassnet.load(tmp_path / "m.glassnet")
        return pickle.loads(pickle.dumps(fitted)) if request.param == "pickled" else fitted

    return carry


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_two_epochs_then_three(dtype, settings, carried):
    X, y = problem("multiclass")
    X = X.astype(dtype)
    parts = carried(model("multiclass", **settings | {"max_iter": 2}).fit(X, y))
    assert_same_run(parts.set_params(warm_start=True, max_iter=3).fit(X, y), model("multiclass", **settings).fit(X, y))
    assert parts.n_iter_ == 3


@pytest.mark.parametrize("settings", [each for each in SETTINGS if "early_stopping" not in each], ids=str)
def test_five_calls_of_partial_fit(settings, carried):
    X, y = problem("multioutput")
    X, y, parts = X * 100, y + 1000, model("multioutput", **settings)
    for _ in range(5):
        parts = carried(parts.partial_fit(X, y))
    assert_same_run(parts, model("multioutput", **settings).fit(X, y))


def test_chunks_of_changing_size_with_class_weights(carried):
    X, y = problem("binary")
    parts, whole = (model("binary", class_weight={"yes": 3}, batch_size=4, random_state=1) for _ in range(2))
    for rows in np.split(np.arange(90), [20, 40, 50, 60]):
        parts = carried(parts.partial_fit(X[rows], y[rows], classes=["no", "yes"]))
        whole.partial_fit(X[rows], y[rows], classes=["no", "yes"])
    assert_same_run(parts, whole)


@pytest.mark.parametrize("settings", [{"early_stopping": True}, {"grow_to": 8, "hidden_layer_sizes": 2}], ids=str)
@pytest.mark.parametrize("epoch", [3, 17, 25])
def test_from_a_file_that_a_callback_saved(settings, epoch, tmp_path):
    X, y = problem("binary")
    settings = settings | {"learning_rate_init": 0.3, "max_iter": 40, "n_iter_no_change": 14}

    def checkpoint(fitted):
        if fitted.n_iter_ == epoch:
            fitted.save(tmp_path / "m")

    whole = model("binary", callback=checkpoint, **settings).fit(X, y)
    stop = lambda fitted: len(fitted.loss_curve_) == whole.n_iter_  # noqa: E731
    assert_same_run(glassnet.load(tmp_path / "m").set_params(warm_start=True, callback=stop).fit(X, y), whole)


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_model_is_the_saved_one(kind, tmp_path):
    X, y = problem(kind)
    X = pd.DataFrame(X * 1000 + 5, columns=list("abcde"))
    extra = {"class_weight": {10: 2.5}} if kind == "multiclass" else {}
    fitted = model(kind, n_iter_no_change=np.inf, activation=("silu", "logistic"), **extra).fit(X, y)
    fitted.save(tmp_path / "first")
    loaded = glassnet.load(tmp_path / "first")
    assert (type(loaded), vars(loaded).keys()) == (type(fitted), vars(fitted).keys())
    assert (loaded.get_params(), list(loaded.feature_names_in_)) == (fitted.get_params(), list("abcde"))
    assert_array_equal(loaded.predict(X), fitted.predict(X), strict=True)
    assert_same_run(loaded, fitted)
    loaded.save(tmp_path / "second")
    assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()


def test_loading_and_predicting_need_no_compiler(tmp_path):
    model("binary").fit(*problem("binary")).save(tmp_path / "m")
    script = "import glassnet, sys; glassnet.load(sys.argv[1]).predict([[0] * 5]); sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "m"]).returncode == 0


def test_no_row_order_is_stored(tmp_path):
    def sizes(rows):
        fitted = model("binary", warm_start=True, early_stopping=True).fit(*problem("binary", rows))
        fitted.save(tmp_path / "m")
        return np.array([(tmp_path / "m").stat().st_size, len(pickle.dumps(fitted))])

    assert (sizes(50_000) < sizes(100) + 2000).all()


@pytest.mark.parametrize(
    "change",
    [
        {"learning_rate_init": 0.01},
        {"learning_rate": "exponential"},
        {"alpha": 1},
        {"batch_size": 7},
        {"solver": "sgd"},
        {"solver": "lbfgs"},
        {"beta_1": 0.5},
        {"dropout": 0.5},
        {"activation": "tanh"},
        {"shuffle": False},
        {"random_state": 1},
        {"label_smoothing": 0.2},
        {"class_weight": "balanced"},
        {"loss": "squared_error"},
        {"scale": True},
        {"early_stopping": True},
    ],
    ids=str,
)
def test_a_changed_parameter_takes_effect(change):
    X, y = problem("multiclass")
    changed, kept = (model("multiclass", warm_start=True).fit(X, y) for _ in range(2))
    assert np.abs(weights(changed.set_params(**change).fit(X, y)) - weights(kept.fit(X, y))).max() > 1e-5
    assert changed.loss_curve_[:5] == kept.loss_curve_[:5]


@pytest.mark.parametrize("change", [{"hidden_layer_sizes": (20, 5)}, {"scale": False}], ids=str)
def test_a_change_of_size_or_scaling_keeps_what_was_learned(change):
    X, y = problem("regression")
    X, y = X * 30 + 7, y * 50
    before = (fitted := model("regression").fit(X, y)).predict(X)
    fitted.set_params(learning_rate_init=1e-300, **change).partial_fit(X, y)
    assert_allclose(fitted.predict(X), before)
    assert [len(each) for each in fitted.intercepts_[:2]] == list(fitted.hidden_layer_sizes)
    with pytest.raises(GlassnetError, match=r"can be widened, but not changed to \[3, 4\]"):
        fitted.set_params(hidden_layer_sizes=(3, 4)).partial_fit(X, y)


def test_new_data_is_not_held_to_the_old_datas_best():
    X, y = problem("regression", rows=300)
    fitted = model("regression", early_stopping=True, warm_start=True, max_iter=100, learning_rate_init=0.01).fit(X, y)
    noisier = -y + np.random.default_rng(1).normal(size=300)
    assert fitted.fit(X, noisier).score(X, noisier) > 0.3


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_new_data_is_noticed_whatever_it_shares_with_the_old(container):
    y = np.arange(640) % 2
    first, second = np.eye(2)[y], np.eye(2)[np.where(np.arange(640) % 10, 1 - y, y)]
    fitted = model("binary", early_stopping=True, warm_start=True, max_iter=50, learning_rate_init=0.03).set_params(
        hidden_layer_sizes=()
    )
    assert fitted.fit(container(first), y).fit(container(second), y).score(second, y) == 0.9


@pytest.mark.parametrize("schedule", ["time", "exponential"])
@pytest.mark.filterwarnings("error")
def test_a_stream_that_outruns_its_schedule_is_told_once(schedule):
    X, y = problem("regression")
    stream = model("regression", learning_rate=schedule, max_iter=2).partial_fit(X, y).partial_fit(X, y)
    with pytest.warns(ConvergenceWarning, match="fitted to max_iter=2 epochs.*Set schedule_epochs"):
        stream.partial_fit(X, y)
    stream.partial_fit(X, y)


def test_a_schedule_keeps_its_first_horizon():
    X, y = problem("binary")
    fitted = model("binary", learning_rate="cosine", warm_start=True).fit(X, y)
    with pytest.raises(GlassnetError, match="rate of 0 after its 5 epochs; set schedule_epochs"):
        fitted.set_params(max_iter=50).fit(X, y)
    assert fitted.set_params(schedule_epochs=8).fit(X, y).n_iter_ == 3


def test_reading_a_model_file_does_not_import_the_training_state():
    script = "import sys, glassnet.serialization.model_file; sys.exit('glassnet.training.mlp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
