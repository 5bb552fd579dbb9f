"""Standardising inside, and the weights for raw data that stand in front of it."""

from datetime import timedelta

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, sparse
from sklearn import neural_network as theirs
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import StandardScaler, minmax_scale

import glassnet
from glassnet import GlassnetError, MLPClassifier, MLPRegressor
from tests.conftest import needs_scikit_learn
from tests.estimators.mlp.problems import few_epochs, model, problem, weights

pytestmark = few_epochs


def by_hand(fitted, X):
    for index, (matrix, biases) in enumerate(zip(fitted.coefs_, fitted.intercepts_, strict=True)):
        X = (np.maximum(X, 0) if index else X) @ matrix + biases
    return X.squeeze()


@pytest.mark.parametrize(("factor", "shift"), [(1e3, 0), (1e-4, 0), (1, 1e6), (1e200, 0), (1e-200, 0)])
def test_it_equals_scikit_learn_on_standardised_data(factor, shift):
    X, y = problem("multioutput")
    scaler = StandardScaler().fit(y)
    expected = model("multioutput", theirs).fit(inner := StandardScaler().fit_transform(X), scaler.transform(y))
    fitted = model("multioutput").fit(X * factor + shift, y * factor + shift)
    predictions = (fitted.predict(X * factor + shift) - shift) / factor
    assert_allclose(predictions, scaler.inverse_transform(expected.predict(inner)), atol=1e-7)


@pytest.mark.parametrize(
    ("side", "size", "is_scaled"),
    [(0, 0.09, True), (0, 0.11, False), (1, 0.19, True), (1, 0.25, False)]
    + [(side, size, size > 10) for side in (0, 1) for size in (9.9, 10.1)],
)
def test_auto_judges_each_side_by_its_largest_column(side, size, is_scaled):
    data = list(problem("multioutput"))
    data[side] = np.sign(data[side]) * [0.9, *[1] * (data[side].shape[1] - 1)] * np.resize([1, 1, 1, 3], (90, 1))
    data[side] *= size / np.sqrt(np.mean(data[side] ** 2, axis=0)).max()
    auto, never, always = (weights(model("multioutput", scale=each).fit(*data)) for each in ("auto", False, True))
    assert np.array_equal(auto, never) != is_scaled
    assert not np.array_equal(auto, always)


def test_later_rows_of_a_moderate_size_start_no_scaling():
    X, y = problem("regression")
    auto, never = (model("regression", scale=each).partial_fit(X, y).partial_fit(X * 99, y) for each in ("auto", False))
    assert_array_equal(weights(auto), weights(never))


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_normalised_rows_keep_their_columns_proportions(container):
    X = np.random.default_rng(0).normal(size=(200, 900)) / np.linspace(1, 9, 900)
    X /= np.linalg.norm(X, axis=1, keepdims=True) * 1.5
    start = model("binary", learning_rate_init=1e-300).fit(container(X), X[:, 0] > 0).coefs_[0]
    factors = start / model("binary", learning_rate_init=1e-300, scale=False).fit(X, X[:, 0] > 0).coefs_[0]
    assert_allclose(factors, 1 / X.std(axis=0).max(), rtol=0.02)


@pytest.mark.parametrize(("chunk", "step"), [(50, 50), (1, 10)])
@pytest.mark.parametrize("trend", [0, 1])
def test_the_scaling_follows_a_stream_that_leaves_it_behind(chunk, step, trend):
    X = np.c_[np.random.default_rng(0).normal(size=(15_000, 2)), np.arange(15_000)]
    y = 100 * X[:, 0] + trend * X[:, 2] / 20
    stream = MLPRegressor(random_state=0)
    for start in range(0, 14_700, step):
        stream.partial_fit(X[start : start + chunk], y[start : start + chunk])
    assert stream.score(X[-300:], y[-300:]) > 0.9


def plane(rows=600):
    X = np.random.default_rng(0).normal(size=(rows, 2))
    return X, X[:, 0] + X[:, 1] / 3


@pytest.mark.parametrize("container", [np.array, np.float32, sparse.csr_array])
@pytest.mark.parametrize(("factor", "shift"), [(1e-4, 0), (0.02, 0), (0.01, 5), (0.3, 3), (1, 9), (1, 2000)])
def test_one_faint_column_is_enough(factor, shift, container):
    X, y = plane()
    one_hot = np.eye(6)[np.arange(600) % 6]
    X = container(np.c_[X * [factor, 1] + [shift, 0], one_hot])
    auto, always = (MLPClassifier(scale=each, random_state=0).fit(X, y > 0) for each in ("auto", True))
    assert_array_equal(weights(auto), weights(always))
    assert auto.score(X, y > 0) > 0.98


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_so_is_a_tiny_column_that_is_mostly_zero_in_a_streams_first_chunk(container):
    X, _ = plane()
    y = X[:, 0] > 1.2
    X = container(np.c_[y * 1e-3, X[:, 1]])
    stream = MLPClassifier(batch_size=10, random_state=0)
    for start in [0, 200, 400] * 5:
        stream.partial_fit(X[start : start + 200], y[start : start + 200], classes=[False, True])
    assert stream.score(X, y) == 1


@pytest.mark.parametrize(("factor", "shift"), [(1e-4, 0), (0.01, 5), (1, 8), (0.5, 3.5), (0.1, 0.5)])
def test_so_is_one_faint_or_offset_target(factor, shift):
    X, y = plane(200)
    for Y in (y * factor + shift, np.c_[y * factor + shift, X[:, 1]]):
        assert MLPRegressor(random_state=0).fit(X, Y).score(X, Y) > 0.98


@pytest.mark.parametrize("weight", [1e-7, 1e-300, 1e300])
def test_extreme_sample_weights_count_as_ones(weight):
    X, y = plane()
    X = X.astype(np.float32)
    weighted, plain = (model("regression").fit(X, y, np.full(600, each)) for each in (weight, 1))
    assert_array_equal(weights(weighted), weights(plain))


def well_scaled():
    random = np.random.default_rng(0)
    pixels = load_digits().data[:300] / 16
    measurements = load_breast_cancer().data[:300]
    words = sparse.csr_array(random.poisson(300 / np.arange(1, 401) ** 1.5, (300, 400)))
    return {
        "pixels": pixels,
        "white pixels": 1 - pixels,
        "smooth pixels": ndimage.zoom(pixels.reshape(-1, 8, 8), (1, 3, 3), order=1).reshape(300, -1),
        "one-hot": np.eye(100)[random.zipf(1.5, 300) % 100],
        "standardised": StandardScaler().fit_transform(measurements),
        "min-max": minmax_scale(measurements),
        "min-max, skewed": np.c_[random.random(3000), np.insert(random.random(2999) / 20, 1, 1)],
        "tf-idf": TfidfTransformer().fit_transform(words),
    }


@pytest.mark.parametrize("name", well_scaled())
def test_well_scaled_data_still_gives_scikit_learns_weights(name):
    X = well_scaled()[name]
    y = np.arange(X.shape[0]) % 2
    assert_allclose(weights(model("binary").fit(X, y)), weights(model("binary", theirs).fit(X, y)), atol=1e-9)


@pytest.mark.parametrize("wild", [987, 1e6, -1e300])
@pytest.mark.parametrize("side", ["column 0 of X", "y"])
def test_a_wild_value_is_left_out_and_named(side, wild):
    X, y = plane()
    spoilt_X, spoilt_y = X.copy(), y.copy()
    (spoilt_y if side == "y" else spoilt_X[:, 0])[7] = wild
    with pytest.warns(glassnet.DataWarning, match=f"Left out row 8, where {side} is far beyond"):
        fitted = MLPRegressor(random_state=0).fit(spoilt_X, spoilt_y)
    assert fitted.score(X, y) > 0.99


def test_a_heavy_tail_is_kept():
    X, y = plane(2000)
    assert model("regression", max_iter=1).fit(np.exp(3 * X), np.exp(3 * y)).t_ == 2000


def test_large_counts_are_learned():
    X, y = plane(300)
    counts = np.random.default_rng(0).poisson(1e5 * np.exp(y / 2))
    assert MLPRegressor(loss="poisson", random_state=0).fit(X, counts).score(X, counts) > 0.99


def test_weights_alone_are_enough_to_predict():
    regressor, classifier = MLPRegressor(), MLPClassifier()
    for each in (regressor, classifier):
        each.coefs_, each.intercepts_ = [np.ones((2, 1))], [np.zeros(1)]
    classifier.classes_ = ["no", "yes"]
    assert regressor.predict([[1, 2]]).tolist() == [3]
    assert classifier.predict_proba([[1, -1]]).tolist() == [[0.5, 0.5]]


def test_validation_and_weightless_rows_play_no_part():
    X, y = problem("regression")
    row_weights, spoilt = np.arange(90) > 0, np.vstack([X[:1] * 1e6, X[1:]])
    for factor in (1, 100):
        clean, other = (model("regression").fit(each * factor, y, row_weights) for each in (X, spoilt))
        assert_array_equal(weights(clean), weights(other))
    first, second = (model("regression").fit(X * 99, y, X_val=each, y_val=y) for each in (X, spoilt))
    assert_array_equal(weights(first), weights(second))


def test_the_loss_is_in_the_targets_units():
    X, y = problem("regression")
    fitted = model("regression", alpha=0, learning_rate_init=1e-300).fit(X, y * 1e4)
    assert fitted.loss_ == pytest.approx(np.mean((fitted.predict(X) - y * 1e4) ** 2) / 2)


def test_a_poisson_target_is_never_scaled():
    X, y = problem("poisson")
    fitted = model("poisson", solver="lbfgs", hidden_layer_sizes=(), max_iter=99, scale=True).fit(X, y * 500)
    assert_allclose(fitted.predict(X), np.exp(by_hand(fitted, X)))
    assert fitted.predict(X).mean() == pytest.approx(500 * y.mean(), rel=1e-3)


@pytest.mark.parametrize("factor", [1e5, 1e-5])
def test_sparse_data_is_scaled_but_not_centred(factor):
    random = np.random.default_rng(0)
    y = random.integers(5, size=400)
    X = sparse.csr_array((random.uniform(1, 2, 400) * factor, y * 1000, np.arange(401)), (400, 5000))
    fitted = MLPClassifier((), max_iter=20, learning_rate_init=0.1, random_state=0).fit(X, y)
    assert fitted.score(X, y) == 1
    assert_array_equal(fitted._state.input_scaling.offset, 0)


def test_a_model_from_dense_rows_takes_sparse_ones():
    X, y = problem("regression")
    X = X * (X > 0) * 100
    dense, mixed = (model("regression").fit(X, y) for _ in range(2))
    assert_allclose(
        mixed.partial_fit(sparse.csr_array(X), y).predict(sparse.csc_array(X)), dense.partial_fit(X, y).predict(X)
    )


@pytest.mark.parametrize("factor", [1, 1e4, 1e-6])
def test_a_stream_of_single_rows(factor):
    X, y = problem("regression", rows=1500)
    X[0], y[0] = X[0] / 50, 0.004  # a first row that says little of the rest
    X, y, stream = (X + 3 * (factor > 1)) * factor, (y + 3 * (factor > 1)) * factor, MLPRegressor(random_state=0)
    for row in range(len(y)):
        stream.partial_fit(X[[row]], y[[row]])
    assert stream.score(X, y) > 0.5


def test_float32_keeps_its_precision_beside_a_large_offset():
    X, y = problem("regression")
    X = (np.round(X * 8) + 8e6).astype(np.float32)
    single, double = (model("regression").fit(X.astype(each), y).predict(X) for each in (np.float32, np.float64))
    assert_allclose(single, double, atol=1e-5)


@pytest.mark.parametrize("factor", [1, 300])
def test_the_weights_are_for_raw_data_and_may_be_changed(factor, tmp_path):
    X, y = problem("multioutput")
    X, y = (X + 1) * factor, (y - 2) * factor
    fitted, other = (model("multioutput", random_state=seed).fit(X, y) for seed in (0, 1))
    assert_allclose(fitted.predict(X), by_hand(fitted, X))
    fitted.coefs_[0][2] = 0
    fitted.intercepts_[-1] += 5
    assert_allclose(fitted.predict(X), by_hand(fitted, X))
    fitted.coefs_, fitted.intercepts_ = [each.tolist() for each in other.coefs_], other.intercepts_
    assert_allclose(fitted.predict(X), expected := other.predict(X))
    fitted.save(tmp_path / "m")
    assert_array_equal(glassnet.load(tmp_path / "m").predict(X), fitted.predict(X))
    assert_allclose(fitted.set_params(learning_rate_init=1e-300).partial_fit(X, y).predict(X), expected)
    fitted.partial_fit(X, y)
    assert_array_equal(other.predict(X), expected)
    fitted.coefs_[1] = np.ones((2, 4))
    with pytest.raises(GlassnetError, match="layer 2's weights have 2 rows, but the layer before has 9"):
        fitted.predict(X)


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel", "poisson"])
@needs_scikit_learn("1.7")
def test_a_model_put_together_from_scikit_learns_attributes(kind, tmp_path):
    X, y = problem(kind)
    X, source, built = X * 12, model(kind, theirs), model(kind)
    for name, value in vars(source.fit(X, y)).items():
        if name in ("coefs_", "intercepts_", "classes_", "out_activation_"):
            setattr(built, name, value)
    built.save(tmp_path / "m")
    for each in (built, glassnet.load(tmp_path / "m")):
        method = "predict" if kind == "poisson" else "predict_proba"
        assert_allclose(getattr(each, method)(X), expected := getattr(source, method)(X), atol=1e-12)
        each.set_params(learning_rate_init=1e-300).partial_fit(X, y)
        assert_allclose(getattr(each, method)(X), expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_unscaled_features(seed):
    X, y = load_wine(return_X_y=True)
    assert MLPClassifier(random_state=seed).fit(X, y).score(X, y) >= 0.97


@pytest.mark.parametrize("seed", range(5))
def test_an_unscaled_target(seed):
    X = np.random.default_rng(seed).random((200, 1))
    y = 200_000 + 200_000 * X[:, 0]
    assert MLPRegressor(random_state=seed).fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
def test_a_constant_column_has_no_effect(solver, dtype):
    X, y = problem("multiclass")
    then, now = (np.c_[X, np.full(len(X), year)].astype(dtype) for year in (2007.1, 0))
    fitted = model("multiclass", solver=solver).fit(then, y)
    assert_array_equal(fitted.predict_proba(now), fitted.predict_proba(then))


@pytest.mark.parametrize("powers", [3, 4])
def test_the_usual_values_of_a_long_tailed_column_are_learned(powers):
    signal, noise = np.random.default_rng(0).normal(size=(2, 1500))
    X = np.column_stack([np.exp(powers * signal), noise])
    fitted = MLPClassifier(random_state=0).fit(X[:1000], signal[:1000] > 0)
    assert fitted.score(X[1000:], signal[1000:] > 0) > 0.88


@pytest.mark.parametrize("share", [0.02, 0.3])
def test_a_missing_value_code_spoils_no_other_row(share):
    x, draws = np.random.default_rng(0).uniform(0, 10, (2, 2000))
    is_coded = draws < 10 * share
    fitted = MLPRegressor(random_state=0).fit(np.where(is_coded, -999, x)[:, None], 3 * x)
    assert_allclose(fitted.predict([[1], [9]]), [3, 27], atol=0.5)
    with pytest.warns(glassnet.DataWarning, match="where y is -999, as a missing value"):
        fitted.fit(x[:, None], np.where(is_coded, -999, 3 * x))
    assert_allclose(fitted.predict([[1], [9]]), [3, 27], atol=0.5)


def test_wild_targets_at_even_steps_are_left_out():
    x = np.random.default_rng(0).normal(size=2000)
    y = 20 + 3 * x
    y[::200] *= 1e4
    with pytest.warns(glassnet.DataWarning, match="Left out rows 1, 201, 401"):
        fitted = MLPRegressor(random_state=0).fit(x[:, None], y)
    assert fitted.predict([[1]]) == pytest.approx(23, abs=0.5)


def test_duration_objects_are_refused_with_the_cure():
    with pytest.raises(GlassnetError, match="total_seconds"):
        MLPRegressor().fit([[0], [1]], [timedelta(hours=1), timedelta(hours=2)])


def test_long_tailed_columns_that_do_not_matter_are_only_standardised():
    draws = np.random.default_rng(0).normal(size=(1000, 6))
    X = np.column_stack([draws[:, 0], np.exp(3 * draws[:, 1:])])
    fits = [MLPClassifier(max_iter=5, scale=scale, random_state=0).fit(X, X[:, 0] > 0) for scale in ("auto", True)]
    assert_allclose(fits[0].coefs_[0], fits[1].coefs_[0])
