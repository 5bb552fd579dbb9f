"""A fit on one Dask worker and on two, and what a round costs besides its arithmetic.

    pip install ".[benchmarks]"
    python benchmarks/cluster.py [--rows N] [--repeats N]

Workers are processes on this machine, with one thread each. Runs alternate, and each number of workers keeps its best.
It needs Linux. Exits 1 if a target is missed.
"""

import argparse
import logging
import os
import signal
import sys
import tempfile
import time
import warnings

import dask.dataframe as dd
import numpy as np
import polars as pl
import psutil
from distributed import Client, LocalCluster, get_task_stream
from large import sorted_frames

from glassnet import TabularClassifier
from glassnet.training.streaming import sharded_data

LEAST_GAIN = 1.6
QUIET = {"dashboard_address": None, "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}


def warm_up():
    TabularClassifier(epochs=1).fit([[0], [1]], [0, 1])


def measure(table, test, workers, kill_in_round=None):
    """The fit's seconds, its probabilities, and the medians of a round: its seconds, its tasks' and its bytes."""
    marks, train_round = [], sharded_data.train_round

    def watched(*arguments):
        marks.append((time.perf_counter(), psutil.net_io_counters(pernic=True)["lo"].bytes_sent))
        if len(marks) == kill_in_round:
            os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
        return train_round(*arguments)

    cluster = LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", silence_logs=logging.ERROR, **QUIET
    )
    with cluster, Client(cluster) as client, get_task_stream() as stream:
        client.run(warm_up)
        sharded_data.train_round, began = watched, time.perf_counter()
        model = TabularClassifier(random_state=0).fit(table.drop(columns=["y", "id"]), table["y"])
        sharded_data.train_round, seconds = train_round, time.perf_counter() - began
    tasks = [task["startstops"][-1] for task in stream.data if "train_on_shard" in str(task["key"])]
    per_round = np.median([each["stop"] - each["start"] for each in tasks[::2]]) + np.median(
        [each["stop"] - each["start"] for each in tasks[1::2]]
    )
    round_seconds, round_bytes = np.median(np.diff(marks, axis=0), axis=0)
    cells = f"{seconds:.0f} s | {marks[0][0] - began:.0f} s | {len(marks)} | {round_seconds:.3f} s | {per_round:.3f} s"
    accuracy = model.score(test, test["y"])
    print(
        f"| {workers}{', one killed' * bool(kill_in_round)} | {cells} | {round_bytes / 1e6:.1f} MB | {accuracy:.4f} |"
    )
    weights = sum(array.size for network in model.model_.networks for array in network.arrays())
    return seconds, model.predict_proba(test), len(marks), weights


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    warm_up()
    test = pl.concat(sorted_frames(500_000, first_seed=1000))
    with tempfile.TemporaryDirectory() as folder:
        for index, frame in enumerate(sorted_frames(arguments.rows)):
            frame.with_columns(pl.col("day").cast(pl.Datetime)).write_parquet(f"{folder}/part-{index}.parquet")
        table = dd.read_parquet(folder)
        print("| workers | fit | before its first round | rounds | a round | its two tasks | sent in it | accuracy |")
        print("|---" * 8 + "|")
        runs = [measure(table, test, workers) for workers in (1, 2) * arguments.repeats]
        one, two = (min(runs[first::2], key=lambda run: run[0]) for first in (0, 1))
        killed = measure(table, test, 2, kill_in_round=two[2] // 2)
    print(f"\nTwo workers are {one[0] / two[0]:.2f} times as fast as one. The members have {one[3]:,} weights in all.")
    misses = ["the gain"] * (one[0] / two[0] < LEAST_GAIN)
    misses += ["one model throughout"] * (not all(np.array_equal(one[1], each[1]) for each in (two, killed)))
    sys.exit("\n".join(f"missed: {each}" for each in misses) or None)


if __name__ == "__main__":
    main()
