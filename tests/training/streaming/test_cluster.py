"""Training on a cluster of real processes."""

import os
import signal
import socket
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

import glassnet
from glassnet import DataWarning, GlassnetError, TabularClassifier, TabularRegressor, cli
from glassnet.errors import DivergenceError, Interrupted
from glassnet.training.callbacks import TimeLimit
from glassnet.training.streaming import sharding
from glassnet.training.streaming.backend import open_backend
from glassnet.training.tabular.config import TabularConfig
from tests.conftest import extra
from tests.dask_tables import INPUTS, NEW, QUICK, TABLE, dask, distributed, partitioned
from tests.orders import orders

cluster_training = extra("glassnet.training.streaming.cluster_training")
SHARED = QUICK | {"epochs": 4}  # which gives two replicas 16 rounds


@pytest.fixture(autouse=True)
def _small_shards(streamed):
    streamed()


def two_workers():
    return distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


@pytest.fixture(scope="module")
def cluster():
    with two_workers() as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        client.wait_for_workers(2, timeout=120)
        yield client


def chances(model):
    return model.predict_proba(NEW[INPUTS].head(500))


def fitted(table=TABLE, **options):
    table = partitioned(table)
    return TabularClassifier(**options).fit(table[INPUTS], table["late"])


def task_names(stream):
    return Counter(str(task["key"]).rpartition("-")[0].partition("-")[0] for task in stream.data)


@pytest.fixture
def replicas(monkeypatch):
    """Makes a small table enough for the workers to share a member."""
    monkeypatch.setattr(sharding, "FEWEST_TASK_ROWS", 500)
    monkeypatch.setattr(sharding, "FEWEST_REPLICA_STEPS", 1)
    monkeypatch.setattr(sharding, "STEPS_PER_REPLICA", 0)
    monkeypatch.setattr(sharding, "FEWEST_ROUNDS", 1)
    monkeypatch.setattr(sharding, "FEWEST_ROUND_STEPS", 1)


@pytest.fixture
def before_each_round(monkeypatch):
    """Takes a function, which is then called with the number of rounds that are done."""
    train_round = cluster_training.ClusterTraining.__call__

    def install(function):
        def watched(training, engine, members):
            function(members[0].run.epoch)
            return train_round(training, engine, members)

        monkeypatch.setattr(cluster_training.ClusterTraining, "__call__", watched)

    return install


@pytest.mark.parametrize("n_workers", [2, 4, 8])
def test_replicas_learn_a_table_that_is_sorted_by_class_as_one_process_does(client, replicas, monkeypatch, n_workers):
    monkeypatch.setattr("glassnet.training.streaming.cluster.ClusterBackend.count_workers", lambda _: n_workers)
    options = QUICK | {"hidden_layer_sizes": (32, 32), "epochs": 32, "n_members": 1}
    alone = TabularClassifier(**options).fit(TABLE[INPUTS], TABLE["late"])
    together = fitted(TABLE.sort_values("late"), **options)
    assert len(together.history_[0]["loss"]) == 32 * 8 // n_workers
    losses = [log_loss(NEW["late"], model.predict_proba(NEW)) for model in (together, alone)]
    assert losses[0] < 1.02 * losses[1] < 0.35


def test_with_no_replicas_members_take_turns_on_the_workers_and_the_model_is_one_processs(client, monkeypatch):
    monkeypatch.setattr(sharding, "FEWEST_TASK_ROWS", 500)
    with distributed.get_task_stream(client) as stream:
        on_cluster = fitted(**QUICK)
    workers = Counter(task["worker"] for task in stream.data if "train_on_shard" in str(task["key"]))
    assert (workers.total(), len(workers), task_names(stream)["combine"]) == (32, 2, 0)
    with dask.config.set(scheduler="sync"):
        assert_array_equal(chances(on_cluster), chances(fitted(**QUICK)))


def test_workers_share_each_member_and_combine_it_themselves(client, replicas):
    with distributed.get_task_stream(client) as stream:
        fitted(**SHARED)
    names = task_names(stream)
    assert (names["train_on_shard"], names["combine"], names["encode_shard"]) == (2 * 2 * 16, 2 * 16, 8)
    assert names["receive"] == 3  # the encoder, and each member's first weights
    workers = Counter(task["worker"] for task in stream.data if "train_on_shard" in str(task["key"]))
    assert min(workers.values()) > 16 < len(workers) * 16  # an idle one may take a task from the other


def test_the_first_round_does_not_overshoot(client, replicas):
    table = partitioned(TABLE.assign(y=TABLE["a"] + TABLE["b"]).dropna())
    options = {"epochs": 2, "n_members": 2, "batch_size": 16, "random_state": 0}
    model = TabularRegressor(**options).fit(table[["a", "b"]], table["y"])
    assert max(each["holdout_error"][0] for each in model.history_) < 0.2  # of the variance


def test_a_fit_leaves_nothing_on_the_cluster(client, replicas):
    fitted(**SHARED)
    deadline = time.monotonic() + 30
    while (left := client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))) and (
        time.monotonic() < deadline
    ):
        time.sleep(0.05)
    assert not left


def slowing(self, runs):
    runs[0].rate_factor = 0.5 if 3 <= runs[0].epoch < 6 else 1


def test_a_slower_rate_and_a_grown_network_travel_too(client, monkeypatch):
    monkeypatch.setattr(TimeLimit, "__call__", slowing)
    options = QUICK | {"hidden_layer_sizes": 2, "grow_to": 4}
    on_cluster = fitted(**options)
    with dask.config.set(scheduler="sync"):
        assert fitted(**options).history_ == on_cluster.history_
    assert len(on_cluster.history_[0]["growth"]) == 2


@pytest.mark.parametrize("options", [{}, {"hidden_layer_sizes": 2, "grow_to": 4, "schedule": "constant"}])
def test_running_ahead_never_changes_the_model(client, replicas, monkeypatch, options):
    monkeypatch.setattr(TimeLimit, "__call__", slowing)
    ahead = fitted(**SHARED | options)
    monkeypatch.setattr(cluster_training, "_may_run_ahead", lambda run: False)
    with distributed.get_task_stream(client) as stream:
        assert fitted(**SHARED | options).history_ == ahead.history_
    assert task_names(stream)["receive"] == 1 + task_names(stream)["combine"]


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
@pytest.mark.parametrize("killed", [[0], [1], [0, 1]], ids=["the one that combines", "the other", "both"])
def test_a_killed_worker_costs_only_time(client, replicas, before_each_round, killed):
    expected = chances(fitted(**SHARED))
    processes = [process for _, process in sorted(client.run(os.getpid).items())]
    before_each_round(lambda done: done == 5 and [os.kill(processes[each], signal.SIGKILL) for each in killed])
    assert_array_equal(chances(fitted(**SHARED)), expected)
    assert processes[killed[0]] not in client.run(os.getpid).values()


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_workers_may_die_between_the_end_of_a_round_and_its_fetch(client, replicas, monkeypatch):
    expected = chances(fitted(**SHARED))
    processes = list(client.run(os.getpid).values())
    result = distributed.Future.result

    def killing_first(future):
        if future.key.startswith("combine"):
            future.exception()  # which waits
            while processes:
                os.kill(processes.pop(), signal.SIGKILL)
        return result(future)

    monkeypatch.setattr(distributed.Future, "result", killing_first)
    assert_array_equal(chances(fitted(**SHARED)), expected)
    assert not processes


def test_a_worker_that_is_lost_before_the_shuffle_still_counts(client, monkeypatch):
    backend = open_backend(TabularConfig(), ExitStack(), is_dask_collection=True)
    monkeypatch.setattr(client, "nthreads", lambda: {"one": 1})
    assert backend.count_workers() == 2


def test_a_task_that_ends_every_worker_is_an_error(replicas, monkeypatch):
    monkeypatch.setattr(cluster_training, "_MOST_DEATHS", 0)
    monkeypatch.setattr(cluster_training, "train_on_shard", lambda *arguments: time.sleep(0.5) or os._exit(1))
    # On a cluster of its own, since the workers may still be dying when the next test begins.
    with two_workers() as cluster, distributed.Client(cluster), pytest.raises(ConnectionError, match="keep dying"):
        fitted(**SHARED)


def test_resuming_gives_the_unbroken_runs_model_and_needs_as_many_workers(
    client, replicas, before_each_round, tmp_path, monkeypatch
):
    def train(out, **more):
        options = {"hidden_layer_sizes": 16, "epochs": 4, "n_members": 2, "time": False, **more}
        glassnet.train(partitioned(TABLE[[*INPUTS, "late"]]), "late", out=tmp_path / out, **options)
        return (tmp_path / out).read_bytes()

    def interrupt(done):
        if done == 7:
            raise KeyboardInterrupt

    whole = train("whole")
    before_each_round(interrupt)
    with pytest.raises(Interrupted):
        train("broken")
    rounds = []
    before_each_round(rounds.append)
    with monkeypatch.context() as patch:
        patch.setattr("glassnet.training.streaming.cluster.ClusterBackend.count_workers", lambda _: 1)
        with pytest.raises(GlassnetError, match="number of workers"):
            train("broken", resume=True)
    assert train("broken", resume=True) == whole
    assert rounds[0] > 0


def test_replicas_that_diverge_say_so(client, replicas):
    with pytest.raises(DivergenceError, match="ten times smaller"):
        fitted(**SHARED, solver="sgd", learning_rate=1e6)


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
def test_with_no_replicas_the_command_gives_the_model_that_it_gives_alone(cluster, tmp_path, monkeypatch, capsys, kind):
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
    printed = capsys.readouterr()
    assert "The cluster has 2 workers. Each ensemble member trains on 1 at a time." in printed.err
    assert float(printed.out.rpartition("accuracy")[2].split()[0]) > 0.8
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
