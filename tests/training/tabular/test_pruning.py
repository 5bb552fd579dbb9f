import numpy as np
import pandas as pd
import pytest

from glassnet import TabularClassifier, TabularRegressor, load
from glassnet.training.tabular import pruning

N_ROWS = 2400


def table(n_rows, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n_rows, 3)), columns=["a", "b", "c"])
    X["kind"] = random.choice(["p", "q", "r", "rare"], n_rows, p=[0.5, 0.3, 0.19, 0.01])
    signal = X.a * X.b + np.sin(2 * X.c) + X.kind.map({"p": 0, "q": 1, "r": -1, "rare": 3})
    X.loc[random.random(n_rows) < 0.05, "c"] = np.nan
    return X, signal.to_numpy() + random.normal(size=n_rows)


def n_weights(estimator):
    return sum(weights.size for network in estimator.model_.networks for weights in network.weights)


def pruned_and_whole(estimator, X, y, monkeypatch):
    small = type(estimator)(**estimator.get_params()).fit(X, y)
    monkeypatch.setattr(pruning, "FEWEST_ROWS", np.inf)
    return small, estimator.fit(X, y)


def predictions(estimator, X):
    is_classifier = isinstance(estimator, TabularClassifier)
    return np.ravel(estimator.predict_proba(X) if is_classifier else estimator.predict(X))


@pytest.mark.filterwarnings("ignore:Column .kind. has")
@pytest.mark.parametrize(
    ("kind", "options", "targets"),
    [
        (TabularRegressor, {}, lambda y: y),
        (TabularRegressor, {}, lambda y: np.column_stack([y, 1000 * np.abs(y)])),
        (TabularRegressor, {"loss": "poisson"}, lambda y: np.exp(y.clip(max=4) / 2).round()),
        (TabularRegressor, {"loss": "quantile", "quantile": 0.9}, lambda y: y),
        (TabularClassifier, {}, lambda y: np.digitize(y, [-1, 0, 4])),
        (TabularClassifier, {}, lambda y: np.column_stack([y > 0, np.abs(y) > 2])),
    ],
    ids=["number", "numbers", "poisson", "quantile", "classes", "labels"],
)
def test_the_pruned_model_is_far_smaller_and_predicts_as_the_ensemble_does(kind, options, targets, monkeypatch):
    X, y = table(N_ROWS, 0)
    small, whole = pruned_and_whole(kind(epochs=12, random_state=0, **options), X, targets(y), monkeypatch)
    assert len(small.model_.networks) <= 2
    assert n_weights(small) < n_weights(whole) / 3

    new, _ = table(500, 1)
    deviation = predictions(whole, new).std()
    unusual = [new.assign(kind="rare"), new.assign(kind="unknown"), new.assign(c=np.nan), new.assign(a=X.a.max())]
    for rows, most in [(new, 0.03), *((each, 0.1) for each in unusual)]:
        assert np.abs(predictions(small, rows) - predictions(whole, rows)).mean() < most * deviation


def test_members_stay_whole_if_the_check_fails(monkeypatch):
    monkeypatch.setattr(pruning, "_MOST_ERROR", 0)
    X, y = table(N_ROWS, 0)
    checked, whole = pruned_and_whole(TabularRegressor(epochs=2, random_state=0), X, y, monkeypatch)
    np.testing.assert_allclose(checked.predict(X), whole.predict(X), atol=1e-12)


@pytest.mark.parametrize(
    ("options", "n_networks", "width"), [({"hidden_layer_sizes": 40}, 10, 40), ({"n_members": 4}, 4, 64)]
)
def test_networks_that_were_asked_for_stay(options, n_networks, width):
    model = TabularRegressor(epochs=2, random_state=0, **options).fit(*table(N_ROWS, 0)).model_
    assert {network.sizes[1] for network in model.networks} == {width}
    assert len(model.networks) in (n_networks, n_networks // 2)  # an architecture may get no weight


def test_the_pruned_model_is_the_same_for_any_number_of_threads():
    X, y = table(N_ROWS, 0)
    one, two = (TabularRegressor(epochs=2, random_state=0, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    assert len(one.model_.networks) <= 2
    np.testing.assert_array_equal(one.predict(X), two.predict(X))


def test_rows_with_the_latest_date_are_fitted_and_checked(monkeypatch):
    samples = []
    sample = pruning._sample
    monkeypatch.setattr(pruning, "_sample", lambda *arguments: samples.append(sample(*arguments)) or samples[-1])
    X, y = table(N_ROWS, 0)
    X.insert(0, "day", pd.date_range("2010-01-01", periods=N_ROWS))
    TabularRegressor(epochs=2, random_state=0).fit(X, y)
    [(fitted, _, checked)] = samples
    for rows in (fitted, checked):
        assert (rows.dense[:, 0] == rows.dense[:, 0].max()).mean() == pytest.approx(1 / 3, abs=0.02)


def test_a_pruned_model_is_saved_exported_and_diagnosed(tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    X, y = table(N_ROWS, 0)
    estimator = TabularRegressor(epochs=12, random_state=0).fit(X.drop(columns="kind"), y)
    assert len(estimator.model_.networks) < len(estimator.history_)
    new, new_y = table(500, 1)
    new = new.drop(columns="kind")
    estimator.save(tmp_path / "model.glassnet")
    np.testing.assert_array_equal(load(tmp_path / "model.glassnet").predict(new), estimator.predict(new))
    session = runtime.InferenceSession(estimator.to_onnx().SerializeToString())
    [exported] = session.run(None, {name: new[name].to_numpy() for name in new})
    np.testing.assert_allclose(exported, estimator.predict(new), atol=1e-5)
    assert estimator.diagnose(new, new_y) == estimator.diagnose() == []
