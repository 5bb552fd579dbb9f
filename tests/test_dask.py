"""Dask's collections, streamed here and on a cluster of real processes."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from glassnet.training.shards import fitting
from glassnet.training.shards.packing import TIE
from glassnet.training.tabular.clock import Clock
from numpy.testing import assert_allclose, assert_array_equal

from glassnet import DataWarning, GlassnetError, MLPClassifier, TabularClassifier, TabularRegressor, cli
from tests.conftest import extra
from tests.orders import orders

dask, dd, da, distributed = map(extra, ["dask", "dask.dataframe", "dask.array", "distributed"])
QUICK = {"hidden_layer_sizes": (16,), "epochs": 2, "n_members": 2, "random_state": 0}
INPUTS = ["a", "b", "shop", "day"]
TABLE, NEW = orders(12_000).to_pandas(), orders(20_000, seed=1).to_pandas()


def partitioned(frame, count=5):
    return dd.from_pandas(frame.reset_index(drop=True), npartitions=count)


@pytest.fixture(autouse=True)
def _small_shards(streamed):
    streamed()


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        client.wait_for_workers(2)
        yield client


def chances(model):
    return model.predict_proba(NEW[INPUTS].head(500))


def test_partitions_sorted_by_class_score_as_one_process_does(client):
    params = QUICK | {"hidden_layer_sizes": (32, 32), "epochs": 12}
    alone = TabularClassifier(**params).fit(TABLE[INPUTS], TABLE["late"]).score(NEW, NEW["late"])
    table, new = partitioned(TABLE.sort_values("late")), partitioned(NEW)
    assert table["late"].partitions[0].nunique().compute() == 1
    assert TabularClassifier(**params).fit(table[INPUTS], table["late"]).score(new, new["late"]) > alone - 0.01 > 0.8


def test_members_train_on_different_workers_and_only_weights_travel(client, monkeypatch):
    table, train_round, received = partitioned(TABLE), fitting._round, []

    def counting(*arguments):
        losses = train_round(*arguments)
        received.append(sum(client.run(lambda dask_worker: dask_worker.transfer_incoming_log.__len__()).values()))
        return losses

    monkeypatch.setattr(fitting, "_round", counting)
    with distributed.get_task_stream(client) as stream:
        on_cluster = TabularClassifier(**QUICK).fit(table[INPUTS], table["late"])
    visits = [task["worker"] for task in stream.data if "visit" in str(task["key"])]
    assert len(visits) == 32
    assert all(first != second for first, second in zip(visits[::2], visits[1::2], strict=True))
    assert received[8:] == received[8:9] * 8  # by then every shard has been used
    with dask.config.set(scheduler="sync"):
        assert_array_equal(chances(on_cluster), chances(TabularClassifier(**QUICK).fit(table[INPUTS], table["late"])))


def test_a_slower_rate_and_a_grown_network_travel_too(client, monkeypatch):
    def slowing(self, runs):
        runs[0].rate_factor = 0.5 if 3 <= runs[0].epoch < 6 else 1

    monkeypatch.setattr(Clock, "__call__", slowing)
    table, params = partitioned(TABLE), QUICK | {"hidden_layer_sizes": 2, "grow_to": 4}
    on_cluster = TabularClassifier(**params).fit(table[INPUTS], table["late"])
    with dask.config.set(scheduler="sync"):
        assert TabularClassifier(**params).fit(table[INPUTS], table["late"]).history_ == on_cluster.history_
    assert len(on_cluster.history_[0]["growth"]) == 2


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_worker_costs_only_time(client, monkeypatch):
    table, train_round, before = partitioned(TABLE), fitting._round, client.run(os.getpid)
    expected = chances(TabularClassifier(**QUICK).fit(table[INPUTS], table["late"]))

    def killing(tour, shards, places, engine, runs):
        if runs[0].epoch == 5:
            os.kill(min(before.values()), signal.SIGKILL)
        return train_round(tour, shards, places, engine, runs)

    monkeypatch.setattr(fitting, "_round", killing)
    assert_array_equal(chances(TabularClassifier(**QUICK).fit(table[INPUTS], table["late"])), expected)
    assert min(before.values()) not in client.run(os.getpid).values()


@pytest.mark.parametrize("where", ["cluster", "here"])
def test_a_shuffled_dataframe_keeps_its_rows_with_their_targets(request, where):
    if where == "cluster":
        request.getfixturevalue("client")
    table = partitioned(TABLE).shuffle("shop")
    model = TabularClassifier(**QUICK | {"epochs": 6}).fit(table[INPUTS], table["late"])
    assert model.score(table, table["late"]) == pytest.approx(model.score(TABLE, TABLE["late"]))
    assert model.score(NEW, NEW["late"]) > 0.8
    beside = table.assign(chance=model.predict_proba(table)["yes"], guess=model.predict(table)).compute()
    assert beside["guess"].tolist() == model.predict(beside).tolist()
    assert_allclose(beside["chance"], model.predict_proba(beside)[:, 1])


def test_rows_that_come_in_a_new_order_each_time_are_still_held_out(monkeypatch):
    table, run, found = partitioned(TABLE).map_partitions(lambda rows: rows.sample(frac=1)), fitting.ShardedFit._run, []

    def running(self, *arguments):
        whole, [held_out] = self._whole, self._held_out
        records, fold = np.vstack(list(whole.shards.map(np.copy))), fitting._like(self._tied, whole.records, held_out)
        found.append(np.isin(whole.records[held_out, TIE], records[~fold.bars(records), TIE]))
        return run(self, *arguments)

    monkeypatch.setattr(fitting.ShardedFit, "_run", running)
    TabularClassifier(**QUICK).fit(table[INPUTS], table["late"])
    assert (len(found[0]) > 400, found[0].any()) == (True, False)


def test_a_workers_errors_and_notices_reach_the_user(client):
    table = partitioned(TABLE.assign(a=TABLE["a"].astype(str).mask(TABLE.index == 11_002, "oops")))
    with pytest.raises(GlassnetError, match="'oops' in row 11003"):
        TabularClassifier(**QUICK).fit(table[INPUTS], table["late"])
    with pytest.raises(GlassnetError, match="close the Dask client"):
        next(extra("glassnet.estimators.partitions").opened(table, (None,) * 4, "cuda", None).gen)
    model = TabularClassifier(**QUICK).fit(TABLE[INPUTS], TABLE["late"])
    with pytest.warns(DataWarning, match="rarely or never: 'new'"):  # noqa: PT031
        model.predict(partitioned(NEW.assign(shop="new"), 1)).compute()
        client.run(os.getpid)  # a round trip, for the notice to arrive


@pytest.mark.parametrize("kind", ["csv", "parquet", "small"])
def test_the_command_gives_the_model_that_it_gives_alone(cluster, tmp_path, monkeypatch, capsys, kind):
    monkeypatch.chdir(tmp_path)
    table = orders(12_000).sort("late").drop("cost")
    table.write_parquet("data", partition_by="shop") if kind == "parquet" else table.write_csv("data")
    command = ["train", "data", "--target", "late", "--hidden", "16", "--epochs", "6", "--members", "2", "--no-report"]
    assert cli.run([*command, "--out", "alone"]) == 0
    if kind == "small":
        monkeypatch.setattr("glassnet.limits.STREAMED_BYTES", 10**9)
        monkeypatch.setattr("glassnet.tables.cells._CELLS_OF_A_PART", 10_000)
    with distributed.Client(cluster, set_as_default=False) as client, distributed.get_task_stream(client) as stream:
        assert cli.run([*command, "--out", "together", "--scheduler", cluster.scheduler_address]) == 0
    assert sum("visit" in str(task["key"]) for task in stream.data) == 96
    assert float(capsys.readouterr().out.rpartition("accuracy")[2].split()[0]) > 0.8
    assert kind == "small" or Path("together").read_bytes() == Path("alone").read_bytes()


def test_the_commands_refusals(cluster, penguins_csv, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("glassnet.training.shards.cluster._SECONDS_TO_CONNECT", 0.2)
    command = ["train", str(penguins_csv), "--target", "species", "--scheduler"]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert cli.run([*command, f"tcp://127.0.0.1:{deaf.getsockname()[1]}"]) == 1
    assert cli.run([*command, cluster.scheduler_address, "--device", "cuda"]) == 1
    monkeypatch.setattr("glassnet.training.shards.cluster.__version__", "9")
    assert cli.run([*command, cluster.scheduler_address]) == 1
    errors = [line for line in capsys.readouterr().err.splitlines() if line.startswith("error")]
    for error, words in zip(errors, ["no Dask scheduler answers", "not both", "install glassnet 9"], strict=True):
        assert words in error


def test_an_array_with_targets_and_weights_in_any_form():
    X, y = TABLE[["a", "b"]].to_numpy(), TABLE[["cost", "a"]].to_numpy()
    weights, lazy = np.arange(12_000) // 3000, da.from_array(X, chunks=(2500, 1))
    with pytest.warns(DataWarning, match="gives 'y1' away"):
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


def test_gaps_rare_labels_categories_ties_and_class_weights():
    labels = (TABLE["cost"] > 1300).astype("Int64").mask(TABLE.index % 100 == 0).mask(TABLE.index == 7001, 7)
    frame = TABLE.assign(y=labels, kind=pd.Categorical(TABLE.index % 4), buyer=TABLE.index % 900).sort_values("y")
    X, y = (table := partitioned(frame))[[*INPUTS, "kind", "buyer"]], table["y"]
    with pytest.warns(DataWarning, match="Left out 120 rows with no value for 'y'"):
        plain, balanced = (
            TabularClassifier(**QUICK, class_weight=each).fit(X, y, groups="buyer", times=table["day"])
            for each in (None, {0: 1, 1: 9, 7: 0})
        )
    assert (plain.classes_.tolist(), plain.columns_["kind"]) == ([0, 1, 7], "category, 4 levels")
    assert plain.columns_["buyer"] == "left out: it names the groups"
    counts = np.array(labels.value_counts().sort_index(), float)
    for model, factors in (plain, 1), (balanced, np.array([1, 9, 0])):
        assert_allclose(model.model_.targets[0].shares, counts * factors / (counts * factors).sum())
    assert (balanced.predict(frame) == 1).sum() > 1.3 * (plain.predict(frame) == 1).sum()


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
