"""Training on a cluster of real processes."""

import os
import signal
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet
from glassnet import DataWarning, GlassnetError, TabularClassifier, cli
from glassnet.training.callbacks import TimeLimit
from glassnet.training.streaming import sharded_data
from glassnet.training.streaming.backend import open_backend
from glassnet.training.tabular.config import TabularConfig
from tests.dask_tables import INPUTS, NEW, QUICK, TABLE, dask, distributed, partitioned
from tests.orders import orders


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
    table, train_round, received = partitioned(TABLE), sharded_data.train_round, []

    def counting(*arguments):
        losses = train_round(*arguments)
        received.append(sum(client.run(lambda dask_worker: dask_worker.transfer_incoming_log.__len__()).values()))
        return losses

    monkeypatch.setattr(sharded_data, "train_round", counting)
    with distributed.get_task_stream(client) as stream:
        on_cluster = TabularClassifier(**QUICK).fit(table[INPUTS], table["late"])
    workers = [task["worker"] for task in stream.data if "train_on_shard" in str(task["key"])]
    assert len(workers) == 32
    assert all(first != second for first, second in zip(workers[::2], workers[1::2], strict=True))
    assert received[8:] == received[8:9] * 8  # by then every shard has been used
    with dask.config.set(scheduler="sync"):
        assert_array_equal(chances(on_cluster), chances(TabularClassifier(**QUICK).fit(table[INPUTS], table["late"])))


def test_a_slower_rate_and_a_grown_network_travel_too(client, monkeypatch):
    def slowing(self, runs):
        runs[0].rate_factor = 0.5 if 3 <= runs[0].epoch < 6 else 1

    monkeypatch.setattr(TimeLimit, "__call__", slowing)
    table, params = partitioned(TABLE), QUICK | {"hidden_layer_sizes": 2, "grow_to": 4}
    on_cluster = TabularClassifier(**params).fit(table[INPUTS], table["late"])
    with dask.config.set(scheduler="sync"):
        assert TabularClassifier(**params).fit(table[INPUTS], table["late"]).history_ == on_cluster.history_
    assert len(on_cluster.history_[0]["growth"]) == 2


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_worker_costs_only_time(client, monkeypatch):
    table, train_round, before = partitioned(TABLE), sharded_data.train_round, client.run(os.getpid)
    expected = chances(TabularClassifier(**QUICK).fit(table[INPUTS], table["late"]))

    def killing(run_tasks, n_shards, engine, members):
        if members[0].run.epoch == 5:
            os.kill(min(before.values()), signal.SIGKILL)
        return train_round(run_tasks, n_shards, engine, members)

    monkeypatch.setattr(sharded_data, "train_round", killing)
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


def test_a_workers_errors_and_notices_reach_the_user(client):
    table = partitioned(TABLE.assign(a=TABLE["a"].astype(str).mask(TABLE.index == 11_002, "oops")))
    with pytest.raises(GlassnetError, match="'oops' in row 11003"):
        TabularClassifier(**QUICK).fit(table[INPUTS], table["late"])
    with pytest.raises(GlassnetError, match="close the Dask client"):
        open_backend(TabularConfig(device="cuda"), ExitStack(), is_dask_collection=True)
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
        monkeypatch.setattr("glassnet.io.raw_table.PARTITION_CELLS", 10_000)
    with distributed.Client(cluster, set_as_default=False) as client, distributed.get_task_stream(client) as stream:
        assert cli.run([*command, "--out", "together", "--scheduler", cluster.scheduler_address]) == 0
    assert sum("train_on_shard" in str(task["key"]) for task in stream.data) == 2 * 96  # and again, for later rows
    assert float(capsys.readouterr().out.rpartition("accuracy")[2].split()[0]) > 0.8
    assert kind == "small" or Path("together").read_bytes() == Path("alone").read_bytes()


def test_the_commands_refusals(cluster, penguins_csv, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("glassnet.training.streaming.cluster._SECONDS_TO_CONNECT", 0.2)
    command = ["train", str(penguins_csv), "--target", "species", "--scheduler"]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert cli.run([*command, f"tcp://127.0.0.1:{deaf.getsockname()[1]}"]) == 1
    assert cli.run([*command, cluster.scheduler_address, "--device", "cuda"]) == 1
    monkeypatch.setattr("glassnet.training.streaming.cluster.__version__", "9")
    assert cli.run([*command, cluster.scheduler_address]) == 1
    errors = [line for line in capsys.readouterr().err.splitlines() if line.startswith("error")]
    for error, words in zip(
        errors, ["no Dask scheduler answers", "leave out --scheduler", "install glassnet 9"], strict=True
    ):
        assert words in error


@pytest.mark.parametrize("where", ["cluster", "here"])
def test_train_and_evaluate_take_a_dask_dataframe(request, where):
    if where == "cluster":
        request.getfixturevalue("client")
    options = {"hidden_layer_sizes": 16, "epochs": 6, "n_members": 2}
    result = glassnet.train(partitioned(TABLE.drop(columns="cost")), "late", **options)
    assert [each["for"] for each in result.other_scores] == ["later rows"]
    assert (result.n_rows, result.method, result.metrics["accuracy"] > 0.8) == (12_000, "a 5% test split", True)
    assert result.predictions["actual"].to_list() == TABLE["late"].iloc[result.predictions["row"]].tolist()
    scored = glassnet.evaluate(result.model, partitioned(NEW))
    assert scored.metrics["accuracy"] == pytest.approx(result.model.score(NEW, NEW["late"]))
