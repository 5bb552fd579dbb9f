import numpy as np
import polars as pl
import pytest

import glassnet
from glassnet import DataWarning, Perceptron, TabularClassifier, TabularRegressor

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning", "ignore::sklearn.exceptions.ConvergenceWarning")
QUICK = {"n_members": 2, "epochs": 5, "random_state": 0}
CASES = {
    "two classes": (TabularClassifier(**QUICK), lambda amount: amount > 0),
    "classes": (TabularClassifier(**QUICK), lambda amount: amount.round().astype(int)),
    "perceptron": (Perceptron(), lambda amount: amount > 0),
    "amounts": (TabularRegressor(**QUICK), lambda amount: 1e200 * amount),
    "quantile": (TabularRegressor(loss="quantile", quantile=0.8, **QUICK), lambda amount: amount + 1e6),
}


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize(("estimator", "target_of"), CASES.values(), ids=CASES)
def test_metrics_by_block_are_those_of_all_rows(tmp_path, monkeypatch, streamed, estimator, target_of, is_streamed):
    random = np.random.default_rng(0)
    X = pl.DataFrame({"a": random.normal(size=3000), "b": random.normal(size=3000)})
    amount = X["a"].to_numpy() + random.normal(size=3000)
    rows = X.with_columns(y=target_of(amount), w=np.exp(amount))
    model = estimator.fit(X[:300], rows["y"][:300])  # which miss the rarest classes
    rows.sort("w").write_csv(path := tmp_path / "sorted.csv")
    expected = glassnet.evaluate(model, path, target="y", weight="w")

    monkeypatch.setattr("glassnet.evaluation.running_metrics.MOST_TESTED", 500)
    monkeypatch.setattr("glassnet.pipeline.reading.OUTPUTS_AT_ONCE", 200)
    if is_streamed:
        streamed(characters=10_000)
    result = glassnet.evaluate(model, path, target="y", weight="w")
    assert result.n_test_rows == 3000
    for found, wanted in ((result.metrics, expected.metrics), (result.baseline, expected.baseline)):
        assert list(found) == list(wanted)
        for key, value in wanted.items():
            tolerance = 1e-4 if key in ("auc", "average_precision") else 1e-8  # which come from histograms
            assert found[key] == value or found[key] == pytest.approx(value, rel=tolerance), key
        assert list(found.get("recall", []))[:5] == list(wanted.get("recall", []))[:5]

    with pytest.warns(DataWarning, match=r"a random [56]\d\d of the 3,000 test rows"):
        kept = result.predictions
    assert kept["prediction"].to_list() == pytest.approx(expected.predictions["prediction"][kept["row"]].to_list())
    assert f"a random {len(kept)} of the 3,000" in result.report().notices[-1]


def test_a_file_of_predictions_has_every_test_row(tmp_path, monkeypatch, streamed):
    a, noise = np.random.default_rng(0).normal(size=(2, 3000))
    rows = pl.DataFrame({"a": a, "y": a + noise})
    rows[300:].write_csv(test := tmp_path / "test.csv")
    monkeypatch.setattr("glassnet.evaluation.running_metrics.MOST_TESTED", 500)
    streamed(characters=10_000)
    glassnet.train(rows[:300], "y", test=test, predictions=tmp_path / "out.csv", n_members=2, epochs=5)
    assert pl.read_csv(tmp_path / "out.csv")["row"].to_list() == list(range(2700))


def test_a_few_labelled_rows_among_many_are_all_kept(tmp_path, monkeypatch, streamed):
    a, noise = np.random.default_rng(0).normal(size=(2, 3000))
    rows = pl.DataFrame({"a": a, "y": a + noise})
    model = TabularRegressor(**QUICK).fit(rows[:300].drop("y"), rows["y"][:300])
    rows.with_columns(y=pl.when(pl.int_range(3000) >= 2800).then("y")).write_csv(path := tmp_path / "test.csv")
    monkeypatch.setattr("glassnet.evaluation.running_metrics.MOST_TESTED", 500)
    streamed(characters=10_000)
    assert len(glassnet.evaluate(model, path).predictions) == 200
