import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

import glassnet
from glassnet import DataWarning, DivergenceError, GlassnetError, TabularClassifier, TabularRegressor
from glassnet.training.devices import engine_for
from tests.conftest import is_older

QUICK = {"hidden_layer_sizes": 16, "n_members": 2, "epochs": 10, "random_state": 0}


@pytest.fixture(scope="module")
def penguins(penguins_csv):
    frame = pd.read_csv(penguins_csv)
    return frame.drop(columns="species"), frame["species"]


@pytest.fixture(scope="module")
def model(penguins):
    return TabularClassifier(random_state=0).fit(*penguins)


@pytest.mark.filterwarnings("ignore::glassnet.DataWarning", "ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [TabularClassifier, TabularRegressor])
def test_scikit_learns_checks(kind):
    results = check_estimator(kind(16, n_members=2), on_fail=None)
    assert len(results) > 40
    failed = {result["check_name"] for result in results if result["status"] == "failed"}
    if is_older("scikit-learn", "1.7"):  # which gives sparse data to an estimator whose tags refuse it
        failed.discard("check_sample_weight_equivalence_on_sparse_data")
    assert failed == set()


def test_a_raw_table_needs_no_tuning(penguins):
    assert cross_val_score(TabularClassifier(random_state=0), *penguins, cv=3).mean() > 0.97


def test_unscaled_features():
    assert cross_val_score(TabularClassifier(random_state=0), *datasets.load_wine(return_X_y=True), cv=3).mean() > 0.95


@pytest.mark.parametrize("size", [200_000, 1e-9, 1e200])
def test_unscaled_target(size):
    x = np.random.default_rng(0).random((200, 1))
    predictions = TabularRegressor(random_state=0).fit(x, size + size * x[:, 0]).predict(x)
    assert np.mean((predictions / size - 1 - x[:, 0]) ** 2) < 0.01 * x.var()


@pytest.mark.parametrize("seed", range(10))
def test_xor_from_four_rows(seed):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert TabularClassifier(random_state=seed).fit(X, y).predict(X).tolist() == y


def test_a_weekly_pattern_is_learned_from_dates():
    days = pd.Series(pd.date_range("2020-01-01", periods=800))
    X, y = days.dt.strftime("%Y-%m-%d").to_frame("day"), days.dt.day_of_week >= 5
    assert TabularClassifier(random_state=0).fit(X[:700], y[:700]).score(X[700:], y[700:]) == 1


def test_probabilities_are_calibrated():
    random = np.random.default_rng(0)
    X = random.normal(size=(4000, 2))
    chance = 1 / (1 + np.exp(-3 * X[:, 0]))
    predicted = TabularClassifier(random_state=0).fit(X, random.random(4000) < chance).predict_proba(X)[:, 1]
    assert np.abs(predicted - chance).mean() < 0.03


def test_a_class_with_one_row_is_never_kept_from_training():
    X = np.r_[np.random.default_rng(0).random(99), 9][:, None]
    fitted = TabularClassifier(random_state=0).fit(np.c_[X, X > 1], [0, 1] * 49 + [0, 2])
    assert fitted.classes_.tolist() == [0, 1, 2]
    assert fitted.predict_proba([[9, 1]])[0, 2] > 3 * fitted.predict_proba([[0.5, 0]])[0, 2]


@pytest.mark.parametrize(
    "y", [np.array([3, 7], np.uint8), np.array([False, True]), np.array(["No", "None"]), np.array([1.0, 2.0])]
)
def test_labels_keep_their_type_through_a_file(y, tmp_path):
    TabularClassifier(random_state=0, n_members=1).fit([[0.1], [0.9]], y).save(tmp_path / "m")
    assert_array_equal(glassnet.load(tmp_path / "m").predict([[0.1], [0.9]]), y, strict=True)


@pytest.mark.parametrize(
    "wrap",
    [
        list,
        pd.Series,
        pl.Series,
        lambda y: pd.Series(y, dtype="Int64"),
        lambda y: np.ma.masked_equal([n or -9 for n in y], -9),
    ],
)
def test_rows_with_no_target_are_left_out_and_counted(wrap):
    X, y = [[0.1], [0.5], [0.9], [0.7]], [1, None, 2, None]
    with pytest.warns(DataWarning, match="Left out 2 rows") as caught:
        fitted = TabularClassifier(**QUICK).fit(X, wrap(y))
    assert caught[0].filename == __file__
    assert fitted.score(X, wrap(y)) == fitted.score(X[::2], y[::2])
    assert_array_equal(
        fitted.predict_proba(X[::2]), TabularClassifier(**QUICK).fit(X[::2], y[::2]).predict_proba(X[::2])
    )


def test_columns_are_matched_by_name(model, penguins):
    X = penguins[0]
    changed = X[X.columns[::-1]].rename(columns={"island": " Island"}).assign(extra=1)
    assert_array_equal(model.predict_proba(changed), model.predict_proba(X))
    with pytest.raises(GlassnetError, match="lacks 1 column that the model needs: 'sex'"):
        model.predict(X.drop(columns="sex"))


def test_one_row_with_an_empty_text_column(model, penguins):
    X = penguins[0]
    row = X[X["sex"].isna()].tail(1)
    assert_allclose(model.predict_proba(row.astype({"sex": float})), model.predict_proba(X)[row.index], rtol=1e-12)


def test_unseen_categories_are_alike_and_counted(model, penguins):
    with pytest.warns(DataWarning, match="'island' has 2 rows .* 'crete', 'skye'"):
        crete, skye = model.predict_proba(penguins[0].iloc[[0, 0]].assign(island=["Crete", "Skye"]))
    assert np.isfinite(crete).all()
    assert_allclose(crete, skye, rtol=1e-12)


def test_a_wild_value_gives_a_bounded_prediction(penguins):
    X = penguins[0].dropna()
    X, y = X.drop(columns="body_mass_g"), X["body_mass_g"]
    fitted = TabularRegressor(random_state=0).fit(X, y)
    with pytest.warns(DataWarning, match="'flipper_length_mm' has 1 value far outside"):
        [prediction] = fitted.predict(X.head(1).assign(flipper_length_mm=18_100))
    assert y.min() < prediction < 1.2 * y.max()


def test_ids_constants_and_empty_columns_have_no_effect(penguins):
    X, y = penguins
    with pytest.warns(DataWarning, match="Left out column 'id': it numbers the rows"):
        fitted = TabularClassifier(**QUICK).fit(X.assign(id=range(len(X)), same=2007, empty=np.nan), y)
    expected = TabularClassifier(**QUICK).fit(X, y).predict_proba(X)
    assert_array_equal(fitted.predict_proba(X.assign(same=0, empty=5)), expected)
    assert fitted.columns_["same"] == "left out: always the same"


def test_the_seed_alone_decides_the_model(penguins):
    def fit(**changes):
        return TabularClassifier(epochs=3, **{"random_state": 1} | changes).fit(*penguins).predict_proba(penguins[0])

    assert_array_equal(fit(n_jobs=1), fit(n_jobs=3))
    assert not np.array_equal(fit(), fit(random_state=2))


def test_thread_limits_are_honoured():
    with threadpool_limits(1):
        assert engine_for("cpu", None).threads == 1


def test_pickle(model, penguins):
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(penguins[0]), model.predict_proba(penguins[0]))


def test_divergence_names_the_epoch_and_the_rate():
    x = np.linspace(0, 1, 100)
    with pytest.raises(DivergenceError, match=r"epoch \d+ with the learning rate 50"):
        TabularRegressor(solver="sgd", learning_rate=50, **QUICK).fit(x[:, None], x)


@pytest.mark.parametrize(
    ("params", "X", "y", "message"),
    [
        ({}, [[1.0], [2.0]], ["a", "a"], "only one class, 'a'"),
        ({}, [[1.0], [2.0]], [0.5, 1.5], "use TabularRegressor"),
        ({}, [[1.0], [2.0]], [1, "a"], "mix types"),
        ({}, [[1.0], [2.0]], [1, 2, 3], "2 rows, but y has 3"),
        ({}, [[1.0], [2.0]], [None, None], "no row has a value"),
        ({}, [1.0, 2.0], [1, 2], "Reshape your data"),
        ({}, pd.DataFrame([[1, 2]] * 2, columns=["a", "a"]), [1, 2], "its own name"),
        (
            {"dropout": 1},
            [[1.0], [2.0]],
            [1, 2],
            r"'dropout' parameter .* range \[0.0, 1.0\)",
        ),
        (
            {"dropout": (0.1, 0.1), "activation": ["relu"] * 3},
            [[1.0], [2.0]],
            [1, 2],
            "2 dropout rates for 3 hidden layers",
        ),
        ({"momentum": 0.9}, [[1.0], [2.0]], [1, 2], "adamw takes no momentum"),
        ({"schedule_decay": 0.1}, [[1.0], [2.0]], [1, 2], "cosine schedule takes no decay"),
        ({}, [[1.0], [2.0, 3.0]], [1, 2], "differ in length"),
        ({}, "table.csv", [1, 2], "not the path"),
        ({"column_kinds": ["x0"]}, [[1.0], [2.0]], [1, 2], "must be a dict such as"),
        ({"random_state": -1}, [[1.0], [2.0]], [1, 2], "'random_state' parameter .* must be"),
        ({"hidden_layer_sizes": 10**20}, [[1.0], [2.0]], [1, 2], "250,000,000 parameters"),
        ({"effort": "bets"}, [[1.0], [2.0]], [1, 2], "did you mean 'best'"),
        ({"time_limit": 0}, [[1.0], [2.0]], [1, 2], "'time_limit' parameter .* must be"),
        ({"class_weight": "even"}, [[1.0], [2.0]], [1, 2], "'balanced'.* or .*dict"),
        ({"class_weight": {1: 0}}, [[1.0], [2.0]], [1, 2], "only one class, '2'"),
        ({"class_weight": "balanced"}, [[1.0], [2.0]], [[1, 2], [2, 1]], "needs one target"),
        ({"n_jobs": 0}, [[1.0], [2.0]], [1, 2], "other than 0"),
    ],
)
def test_mistakes_are_named(params, X, y, message):
    with pytest.raises(GlassnetError, match=message):
        TabularClassifier(**params).fit(X, y)


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_child_can_fit_again():
    script = (
        "import os, glassnet\n"
        "fit = lambda: glassnet.TabularClassifier(epochs=2, n_jobs=2).fit([['a'], ['b']], [0, 1])\n"
        "fit()\n"
        "if os.fork() == 0: fit(); os._exit(7)\n"
        "print(os.waitstatus_to_exitcode(os.wait()[1]))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120).stdout == "7\n"
