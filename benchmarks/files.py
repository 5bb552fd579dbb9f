"""The commands on large files: how time and memory grow with the rows, and how soon Ctrl-C ends a run.

    python benchmarks/files.py

Each command has a process of its own. Exits 1 if a target is missed. It needs Linux.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

ROWS = 100_000, 1_000_000
MOST_GROWTH, MOST_SECONDS_TO_STOP = 12, 1
COMMANDS = {
    "`columns`": "columns plain.csv",
    "`columns`, as a German spreadsheet saves it": "columns german.csv",
    "`train`": "train plain.csv --target y --out model",
    "`predict --keep id`": "predict model plain.csv --keep id --out predicted.csv",
}


def made_up_file(rows, seed=0, first_id=0):
    """An ID, a date, 20 numbers, two categories and a class."""
    import polars as pl
    from extremes import made_up

    X, y, _ = made_up(rows, 20, 0.5, seed)
    return pl.DataFrame({name: X[name].to_numpy() for name in X}).with_columns(
        *(pl.format(name + " {}", name).alias(name) for name in ("shop", "region")),
        id=pl.format("row {}", first_id + pl.int_range(rows)),
        day=pl.date(2020, 1, 1) + pl.duration(days=pl.int_range(rows) % 1000),
        y=y,
    )


def write_tables(rows):
    """In another process, or this one's memory would count."""
    frame = made_up_file(rows)
    frame.write_csv("plain.csv", float_precision=4)
    frame.write_csv("german.csv", float_precision=4, separator=";", decimal_comma=True, date_format="%d.%m.%Y")


def start(command, program=None):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([sys.executable, *(program or ["-m", "glassnet"]), *command.split()], **quiet)


def measure(command, program=None):
    """Seconds and peak gigabytes."""
    began = time.perf_counter()
    _, status, usage = os.wait4(start(command, program).pid, 0)
    if status:
        sys.exit(f"glassnet {command} failed")
    return time.perf_counter() - began, usage.ru_maxrss / 1e6


def seconds_to_stop(after):
    process = start(f"train plain.csv --target y --out stopped-{after}")  # under one name, they would resume
    time.sleep(after)
    began = time.perf_counter()
    process.send_signal(signal.SIGINT)
    if process.wait() != 130:
        sys.exit("the run was not interrupted")
    return time.perf_counter() - began


def main():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job's children would be deaf to it
    results, stops = {name: [] for name in COMMANDS}, []
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for rows in ROWS:
            with ProcessPoolExecutor(1, get_context("fork")) as process:
                process.submit(write_tables, rows).result()
            for name, command in COMMANDS.items():
                results[name].append(measure(command))
            moments = 1, 2, 3, 4, *(share * results["`train`"][-1][0] for share in (0.25, 0.7))
            stops.append(max(map(seconds_to_stop, moments)))
    print("| command |", " | ".join(f"{rows:,} rows" for rows in ROWS), "|\n|---|---|---|")
    for name, pair in results.items():
        print(f"| {name} |", " | ".join(f"{seconds:.1f} s, {gigabytes:.1f} GB" for seconds, gigabytes in pair), "|")
    print("| Ctrl-C in `train`, the slowest of six moments |", " | ".join(f"{each:.2f} s" for each in stops), "|")
    misses = [name for name, pair in results.items() if any(b > MOST_GROWTH * a for a, b in zip(*pair, strict=True))]
    misses += ["Ctrl-C"] * (max(stops) > MOST_SECONDS_TO_STOP)
    sys.exit("\n".join(f"missed: {name}" for name in misses) or None)


if __name__ == "__main__":
    main()
