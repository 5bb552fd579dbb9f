"""Fits on a Dask cluster: their speed, the critical path with more workers, and their loss beside one process's.

    pip install ".[benchmarks]"
    python benchmarks/cluster.py [--rows N] [--repeats N]               # one worker and two, and then the critical path
    python benchmarks/cluster.py --loss [--only NAME ...] [--seed N]    # four and eight workers

Workers are processes on this machine, with one thread each. It needs Linux. Exits 1 if a target is missed.
"""

import argparse
import logging
import math
import os
import signal
import sys
import tempfile
import time
import timeit
import warnings
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from unittest.mock import patch

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import psutil
import suites
from distributed import Client, LocalCluster, get_task_stream
from large import sorted_frames
from sklearn.metrics import log_loss

from glassnet import TabularClassifier
from glassnet.training.streaming.cluster import ClusterBackend
from glassnet.training.streaming.cluster_training import ClusterTraining
from glassnet.training.tabular.config import ResolvedConfig

LEAST_GAIN_OF_TWO, LEAST_GAIN_OF_EIGHT, MOST_LOST, LEAST_BUSY = 1.8, 6, 0.01, 0.75
LINKS = {"10 Gbit/s": 1.25e9, "1 Gbit/s": 1.25e8}  # bytes a second, each way
TIMED_ROUNDS = 4
QUIET = {"dashboard_address": None, "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}


@dataclass
class Fit:
    """What was seen of one fit."""

    model: TabularClassifier
    seconds: float = 0.0
    tasks: list = field(default_factory=list)  # the key, start and stop of each
    rounds: list = field(default_factory=list)  # at each start: the time, the client's CPU time, the bytes on loopback
    n_replicas: int = 1
    planned_rounds: int = 0
    weight_bytes: list = field(default_factory=list)  # of each member

    def task_seconds(self, name=""):
        return np.array([stop - start for key, start, stop in self.tasks if name in key])

    def idle_seconds(self):
        """On one worker, the time before the first round and after the last in which no task ran."""
        training = [(start, stop) for key, start, stop in self.tasks if "train_on_shard" in key]
        first, last = training[0][0], training[-1][1]
        others = sum(stop - start for _, start, stop in self.tasks if not first <= start <= last)
        return self.seconds - (last - first) - others, others


class EnoughRounds(Exception):
    pass


def warm_up():
    TabularClassifier(epochs=1).fit([[0], [1]], [0, 1])


@contextmanager
def local_cluster(n_workers):
    options = {"threads_per_worker": 1, "memory_limit": 0, "host": "127.0.0.1", "silence_logs": logging.ERROR}
    with LocalCluster(n_workers=n_workers, **options, **QUIET) as cluster, Client(cluster) as client:
        client.run(warm_up)
        yield client


def measure(table, n_workers, before_round=lambda client, number: None, seed=0):
    fit = Fit(TabularClassifier(random_state=seed))
    train_round = ClusterTraining.__call__

    def watched(training, engine, members):
        sent = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
        fit.rounds.append((time.perf_counter(), time.process_time(), sent))
        fit.n_replicas = training._sharding.n_replicas
        if len(fit.rounds) == 1:
            fit.planned_rounds = members[0].run.schedule.horizon
            fit.weight_bytes = [sum(each.nbytes for each in m.run.member.parameters.arrays()) for m in members]
        before_round(client, len(fit.rounds))
        return train_round(training, engine, members)

    with local_cluster(n_workers) as client, get_task_stream() as stream:
        began = time.perf_counter()
        with patch.object(ClusterTraining, "__call__", watched), suppress(EnoughRounds):
            fit.model.fit(table.drop(columns="y"), table["y"])
        fit.seconds = time.perf_counter() - began
    for task in stream.data:
        spans = [each for each in task["startstops"] if each["action"] == "compute"]
        fit.tasks += [(str(task["key"]), span["start"], span["stop"]) for span in spans]
    fit.tasks.sort(key=lambda task: task[1])
    return fit


@contextmanager
def noisy_table(rows):
    """The table of `large.py` in Parquet files that are sorted by class, and other rows to test on."""
    with tempfile.TemporaryDirectory() as folder:
        for index, frame in enumerate(sorted_frames(rows)):
            frame = frame.drop("id").with_columns(pl.col("day").cast(pl.Datetime))
            frame.write_parquet(f"{folder}/part-{index}.parquet")
        yield dd.read_parquet(folder), pl.concat(sorted_frames(500_000, first_seed=1000)).to_pandas()


def loss_of(model, test):
    return log_loss(test["y"], model.predict_proba(test))


@patch.object(ResolvedConfig, "patience", math.inf)  # with no early stopping, all fits do the same work
def speed(rows, repeats):
    """Print the measured times, and those that follow from them. Return the targets that are missed."""
    with noisy_table(rows) as (table, test):
        print("| workers | fit | rounds | a round | sent in it | workers busy | log loss |\n" + "|---" * 7 + "|")

        def run(title, n_workers, *arguments):
            fit = measure(table, n_workers, *arguments)
            seconds, _, sent = np.median(np.diff(fit.rounds, axis=0), axis=0)
            busy = fit.task_seconds().sum() / fit.seconds / n_workers
            cells = f"{fit.seconds:.0f} s | {len(fit.rounds)} | {seconds:.2f} s | {sent / 1e6:.0f} MB | {busy:.0%}"
            print(f"| {title} | {cells} | {loss_of(fit.model, test):.4f} |", flush=True)
            return fit

        def kill_halfway(client, number):
            if number == len(two.rounds) // 2:
                os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)

        fits = [run(n_workers, n_workers) for n_workers in (1, 2) * repeats]
        one, two = (min(fits[first::2], key=lambda fit: fit.seconds) for first in (0, 1))
        killed = run("2, one killed", 2, kill_halfway)
        gain = one.seconds / two.seconds
        print(f"\nTwo workers are {gain:.2f} times as fast as one.\n")
        misses = critical_paths(table, one)
    if gain < LEAST_GAIN_OF_TWO:
        misses.append("the gain of two workers")
    if not np.array_equal(two.model.predict_proba(test), killed.model.predict_proba(test)):
        misses.append("the same model after a kill")
    return misses


def critical_paths(table, one):
    """Time a few rounds as they are planned for more workers, on one so that no task slows another."""

    def stop(client, number):
        if number > TIMED_ROUNDS:
            client.submit(time.sleep, 0, priority=-1000).result()  # after the round that is under way
            raise EnoughRounds

    with local_cluster(1) as client:
        latency = np.median(timeit.repeat(lambda: client.submit(int, pure=False).result(), number=1, repeat=50))
    serial, parallel = one.idle_seconds()
    print(f"On one worker, {serial:.1f} s are the client's alone, and {parallel:.1f} s are tasks besides training.")
    print(f"A round trip takes {1000 * latency:.0f} ms. The members have {sum(one.weight_bytes) / 1e6:.1f} MB.\n")
    print("| workers | replicas | rounds | tasks | combining | client |", " | ".join(LINKS), "| busy |")
    print("|---" * 9 + "|")
    misses = []
    for n_workers in 4, 8, 16, 32, 64:
        with patch.object(ClusterBackend, "count_workers", return_value=n_workers):
            fit = measure(table, 1, stop)
        by_member = np.array_split(np.sort(fit.task_seconds("train_on_shard")), len(fit.weight_bytes))
        tasks = np.array([np.median(each) for each in by_member])
        combining = np.median(fit.task_seconds("combine"))
        client = np.median(np.diff(fit.rounds, axis=0)[:, 1])
        before = serial + parallel / min(n_workers, table.npartitions)
        seconds = [
            before + fit.planned_rounds * round_seconds(fit, n_workers, tasks, combining, client, latency, link)
            for link in LINKS.values()
        ]
        busy = (parallel + fit.planned_rounds * fit.n_replicas * tasks.sum()) / n_workers / seconds[0]
        cells = [n_workers, fit.n_replicas, fit.planned_rounds, " and ".join(f"{1000 * x:.0f}" for x in tasks) + " ms"]
        cells += [f"{1000 * combining:.0f} ms", f"{1000 * client:.0f} ms"]
        cells += [f"{one.seconds / each:.1f}×" for each in seconds]
        print("|", " | ".join(map(str, cells)), f"| {busy:.0%} |", flush=True)
        if n_workers == 8 and one.seconds / seconds[0] < LEAST_GAIN_OF_EIGHT:
            misses.append("the gain of eight workers")
        if n_workers <= 8 and busy < LEAST_BUSY:
            misses.append(f"the busy share of {n_workers} workers")
    return misses


def round_seconds(fit, n_workers, tasks, combining, client, latency, link):
    """Return the longest of a round's paths. Weights go to the combining worker, and return with their momentum."""
    n_others = fit.n_replicas - 1
    on_combining_worker = tasks.sum() * fit.n_replicas / n_workers + len(tasks) * combining
    on_its_link = 2 * sum(fit.weight_bytes) * (n_others + 1) / link
    of_one_member = tasks.max() + combining + 3 * max(fit.weight_bytes) * n_others / link + 2 * latency
    on_client = client + 2 * 2 * sum(fit.weight_bytes) / link
    return max(on_combining_worker, on_its_link, of_one_member, on_client)


@contextmanager
def sorted_by_class(frame):
    """Four fifths of a dataframe, sorted, and the rest to test on."""
    is_tested = np.random.default_rng(0).random(len(frame)) < 0.2
    training = frame[~is_tested].sort_values("y", kind="stable", ignore_index=True)
    yield dd.from_pandas(training, npartitions=8), frame[is_tested]


def real_table(name):
    package, _, _, inputs, _, _ = suites.MIXED[name]
    frame = suites.read_mixed(name, package)
    return frame[inputs.split()].assign(y=frame["late"] if name == "flights" else frame["rating"] >= 4)


def waves(rows):
    """Five classes with little noise, whose boundaries take all of the training to learn."""
    random = np.random.default_rng(1)
    x = random.uniform(-1, 1, (rows, 8))
    nets = 2 * np.sin(1.2 * x @ random.normal(size=(8, 24))) @ random.normal(size=(24, 5))
    return pd.DataFrame(x).add_prefix("x").assign(y=(nets + random.gumbel(size=nets.shape)).argmax(axis=1))


TABLES = {
    "movielens": lambda: sorted_by_class(real_table("movielens")),
    "flights": lambda: sorted_by_class(real_table("flights")),
    "waves": lambda: sorted_by_class(waves(1_000_000)),
    "noisy": lambda: noisy_table(2_000_000),
}


def losses(names, seed):
    print("| table | rows | one process | 4 workers | replicas | busy | 8 workers | replicas | busy |")
    print("|---" * 9 + "|")
    misses = []
    for name in names:
        with TABLES[name]() as (table, test):
            alone = loss_of(TabularClassifier(random_state=seed).fit(table.drop(columns="y"), table["y"]), test)
            cells = [name, f"{len(table):,}", f"{alone:.4f}"]
            for n_workers in 4, 8:
                fit = measure(table, n_workers, seed=seed)
                lost = loss_of(fit.model, test) / alone - 1
                busy = fit.task_seconds().sum() / fit.seconds / n_workers
                cells += [f"{lost:+.2%}", str(fit.n_replicas), f"{busy:.0%}"]
                if lost > MOST_LOST:
                    misses.append(f"the loss of {name} on {n_workers} workers")
                if busy < LEAST_BUSY:
                    misses.append(f"the busy share of {n_workers} workers on {name}")
        print("|", " | ".join(cells), "|", flush=True)
    return misses


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--loss", action="store_true")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    warm_up()
    misses = losses(arguments.only, arguments.seed) if arguments.loss else speed(arguments.rows, arguments.repeats)
    sys.exit("\n".join(f"missed: {each}" for each in misses) or None)


if __name__ == "__main__":
    main()
