"""Dask's collections as the estimators' input."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from glassnet import DataWarning, GlassnetError, MLPClassifier, TabularClassifier, TabularRegressor
from glassnet.training.streaming.records import SPLIT_KEY
from glassnet.training.streaming.sharded_data import ShardedData
from tests.conftest import extra
from tests.dask_tables import INPUTS, NEW, QUICK, TABLE, da, partitioned


@pytest.fixture(autouse=True)
def _small_shards(streamed):
    streamed()


def chances(model):
    return model.predict_proba(NEW[INPUTS].head(500))


def test_rows_that_come_in_a_new_order_each_time_are_still_kept_for_validation(monkeypatch):
    table, epochs, found = partitioned(TABLE).map_partitions(lambda rows: rows.sample(frac=1)), ShardedData.epochs, []

    def watched(data, sample, validation_rows, inputs):
        [rows], records = validation_rows, np.vstack(list(data.shards.map(np.copy)))
        learned = records[data._validation_filter(sample, rows).allows_training(records)]
        found.append(np.isin(data.sample_records[rows, SPLIT_KEY], learned[:, SPLIT_KEY]))
        return epochs(data, sample, validation_rows, inputs)

    monkeypatch.setattr(ShardedData, "epochs", watched)
    TabularClassifier(**QUICK).fit(table[INPUTS], table["late"])
    assert (len(found[0]) > 400, found[0].any()) == (True, False)


def test_an_array_with_targets_and_weights_in_any_form():
    X, y = TABLE[["a", "b"]].to_numpy(), TABLE[["cost", "a"]].to_numpy()
    weights, lazy = np.arange(12_000) // 3000, da.from_array(X, chunks=(2500, 1))
    with pytest.warns(DataWarning, match="predicts 'y1' almost exactly"):
        models = [
            TabularRegressor(**QUICK).fit(lazy, *given)
            for given in [(y, weights), (da.from_array(y, chunks=700), da.from_array(weights, chunks=5000))]
        ]
    assert_array_equal(models[0].predict(X), models[1].predict(X))
    assert models[0].model_.targets[0].mean == pytest.approx(np.average(y[:, 0], weights=weights))
    bounds = models[0].predict_interval(lazy)
    assert (bounds.shape, bounds.chunks[0]) == ((12_000, 2, 2), lazy.chunks[0])
    assert_allclose(bounds.compute(), models[0].predict_interval(X))


def test_predictions_are_lazy_and_fit_beside_the_dataframe():
    model = TabularClassifier(**QUICK).fit(TABLE[INPUTS], TABLE[["late"]].assign(size=TABLE.index % 3))
    table = partitioned(NEW.assign(n=NEW.index))
    table, rows = table[table["n"] > 5000], NEW[5001:]  # which leaves a partition empty
    for lazy, expected in zip(model.predict_proba(table), model.predict_proba(rows), strict=True):
        assert_allclose(lazy.compute(), expected)
    model = TabularClassifier(**QUICK).fit(TABLE[INPUTS], TABLE["late"])
    assert table.assign(guess=model.predict(table, 0.3))["guess"].compute().tolist() == list(model.predict(rows, 0.3))
    sized = TabularRegressor(**QUICK).fit(TABLE[["a", "shop"]], TABLE[["cost", "b"]].fillna(0))
    bounds = sized.predict_interval(table).compute()
    assert (list(bounds), bounds.index.equals(rows.index)) == (["lower_cost", "upper_cost", "lower_b", "upper_b"], True)
    assert_allclose(bounds[["lower_b", "upper_b"]], sized.predict_interval(rows)[:, 1])
    with pytest.raises(GlassnetError, match="lacks 1 column that the model needs: 'shop'"):
        model.predict(table.drop(columns="shop"))


def test_missing_values_rare_labels_categories_groups_and_class_weights():
    labels = (TABLE["cost"] > 1300).astype("Int64").mask(TABLE.index % 100 == 0).mask(TABLE.index == 7001, 7)
    frame = TABLE.assign(y=labels, kind=pd.Categorical(TABLE.index % 4), buyer=TABLE.index % 900)
    frame = frame.sort_values("y", kind="stable")
    X, y = (table := partitioned(frame))[[*INPUTS, "kind", "buyer"]], table["y"]
    with pytest.warns(DataWarning, match="Left out 120 rows with no value for 'y'"):
        plain, balanced = (
            TabularClassifier(**QUICK, class_weight=each).fit(X, y, groups="buyer", times=table["day"])
            for each in (None, {0: 1, 1: 9, 7: 0})
        )
    assert (plain.classes_.tolist(), plain.columns_["kind"]) == ([0, 1, 7], "category, 4 categories")
    assert plain.columns_["buyer"] == "left out: it names the groups"
    counts = np.array(labels.value_counts().sort_index(), float)
    for model in plain, balanced:
        assert_allclose(model.model_.targets[0].priors, counts / counts.sum())
    n_plain, n_balanced = ((model.predict(frame) == 1).sum() for model in (plain, balanced))
    assert n_plain == pytest.approx(counts[1], rel=0.1)
    assert n_balanced > 1.15 * n_plain  # the true probabilities of these rows give 1.21


def test_a_small_table_gives_the_model_of_its_dataframe():
    frame = TABLE.head(300)
    expected = chances(TabularClassifier(**QUICK).fit(frame[INPUTS], frame["late"]))
    table = partitioned(frame)
    assert_array_equal(chances(TabularClassifier(**QUICK).fit(table[INPUTS], table["late"])), expected)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (lambda: partitioned(TABLE, 3)["late"], "not cut into the same partitions"),
        (lambda: partitioned(TABLE.head(11_000))["late"], "not cut into the same partitions"),
        (lambda: TABLE["late"].head(11), "X has 12,000 rows, but y has 11"),
        (lambda: None, "requires y to be passed"),
        (lambda: TABLE["cost"], "is continuous"),
        (lambda: np.zeros(12_000), "only one class"),
    ],
)
def test_a_target_that_does_not_fit_is_refused(y, message):
    with pytest.raises(GlassnetError, match=message):
        TabularClassifier(**QUICK).fit(partitioned(TABLE)[INPUTS], y())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_mlp_gathers_its_rows():
    frame = TABLE.head(500).dropna()
    table, model = partitioned(frame), MLPClassifier(max_iter=3, random_state=0)
    expected = model.fit(frame[["a", "b"]], frame["late"]).predict_proba(frame[["a", "b"]])
    assert_allclose(model.fit(table[["a", "b"]], table["late"]).predict_proba(table[["a", "b"]]), expected)


@pytest.mark.parametrize(("option", "words"), [("--scheduler=x", "the dask extra"), ("--device=cuda", "the gpu extra")])
def test_a_missing_extra_is_named(penguins_csv, tmp_path, option, words):
    code = "import sys; sys.modules.update(dask=None, distributed=None, torch=None); import glassnet.__main__"
    arguments = [sys.executable, "-c", code, "train", penguins_csv, "--target", "species", option]
    assert words in subprocess.run(arguments, capture_output=True, text=True, cwd=tmp_path).stderr


def reordered(how):
    table = partitioned(TABLE.head(3000))
    if how == "merge":
        return table.merge(partitioned(TABLE[["shop"]].drop_duplicates().assign(n=1), 2), on="shop", broadcast=False)
    if how == "reset_index":
        return table.shuffle("shop").reset_index(drop=True)
    return table.set_index("shop", drop=False) if how == "set_index" else table.shuffle("shop", ignore_index=True)


@pytest.mark.parametrize("how", ["merge", "set_index", "reset_index", "ignore_index"])
def test_rows_whose_order_varies_keep_their_own_predictions_or_are_refused(how):
    model = TabularRegressor(**QUICK).fit(TABLE[["a"]], TABLE["cost"])
    table = reordered(how)
    for predict in model.predict, model.predict_interval:
        with pytest.raises(GlassnetError, match="a new order each time"):
            predict(table).compute()
    expected = model.score(TABLE.head(3000), TABLE["cost"].head(3000))
    assert model.score(table[["a"]], table["cost"]) == pytest.approx(expected)

    with extra("dask").config.set({"dataframe.shuffle.method": "tasks"}):
        table = reordered(how)
        beside = table.assign(guess=model.predict(table))[["a", "guess"]].compute()
    assert_allclose(beside["guess"], model.predict(beside))


def test_rows_whose_order_varies_are_not_paired_with_values_from_elsewhere():
    table = reordered("merge")
    model = TabularRegressor(**QUICK).fit(TABLE[["a"]], TABLE["cost"])
    for call in TabularRegressor(**QUICK).fit, model.score:
        for y in table["cost"].compute(), table["cost"].to_dask_array():
            with pytest.raises(GlassnetError, match="a new order each time"):
                call(table[["a"]], y)
    for call in MLPClassifier().fit, model.diagnose:
        with pytest.raises(GlassnetError, match="a new order each time"):
            call(table[["a"]], table["cost"])
