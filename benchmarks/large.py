"""`train` and `predict` on tables that are streamed: peak memory, time, and the score beside a run in memory.

    python benchmarks/large.py [--rows N ...]

Each command has a process of its own. It needs Linux, and 11 GB in TMPDIR. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from files import measure

ROWS, ROWS_AT_ONCE, TEST_ROWS = (2_000_000, 20_000_000), 500_000, 500_000
MOST_GIGABYTES, MOST_GROWTH, MOST_LOST = 2, 1.1, 0.01
IN_MEMORY = "from glassnet import limits; limits.STREAMED_BYTES = 10**12; import glassnet.__main__"


def sorted_frames(rows, first_seed=1):
    """The table of `files.py`, a piece at a time: every row of one class, and then every row of the other."""
    from files import made_up_file

    for label in (False, True):
        for piece in range(rows // ROWS_AT_ONCE):
            frame = made_up_file(ROWS_AT_ONCE, first_seed + piece, first_id=piece * ROWS_AT_ONCE)
            yield frame.filter(y=label)


def write_tables(rows, kinds):
    """In another process, or this one's memory would count."""
    import polars as pl

    Path("folder").mkdir(exist_ok=True)
    with Path("sorted.csv").open("wb") as text:
        for index, frame in enumerate(sorted_frames(rows)):
            frame.write_csv(text, include_header=not index, float_precision=4)
            if "folder" in kinds:
                frame.write_parquet(f"folder/part-{index}.parquet")
    pl.concat(sorted_frames(TEST_ROWS, first_seed=1000)).write_csv("test.csv", float_precision=4)
    if "memory" in kinds:
        pl.read_csv("sorted.csv").sample(fraction=1, shuffle=True, seed=0).write_csv("shuffled.csv", float_precision=4)


def scores():
    command = [sys.executable, "-m", "glassnet", "evaluate", "model", "test.csv", "--json"]
    metrics = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["metrics"]
    return metrics["accuracy"], metrics["log_loss"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, nargs="+", default=ROWS, help=f"multiples of {ROWS_AT_ONCE:,}")
    sizes, results = sorted(parser.parse_args().rows), {}
    cases = {
        "memory": ("shuffled CSV, kept in memory", "shuffled.csv", "--test test.csv", ["-c", IN_MEMORY]),
        "text": ("sorted CSV", "sorted.csv", "", None),
        "folder": ("sorted Parquet folder", "folder", "", None),
    }
    print("| rows | table | `train` | `predict` | accuracy | log loss |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for rows in sizes:
            kinds = list(cases) if rows == sizes[0] else ["text"]
            with ProcessPoolExecutor(1, get_context("fork")) as process:
                process.submit(write_tables, rows, kinds).result()
            for kind in kinds:
                title, data, options, program = cases[kind]
                out = "out.parquet" if kind == "folder" else "out.csv"
                commands = (
                    f"train {data} --target y --out model {options}",
                    f"predict model {data} --keep id --out {out}",
                )
                costs = [measure(command, program) for command in commands]
                results[rows, kind] = [gigabytes for _, gigabytes in costs], (score := scores())
                cells = [f"{seconds:.0f} s, {gigabytes:.2f} GB" for seconds, gigabytes in costs]
                print(f"| {rows:,} | {title} |", " | ".join([*cells, *(f"{x:.4f}" for x in score)]), "|", flush=True)
    (_, (accuracy, loss)), (least, _), misses = results.pop((sizes[0], "memory")), results[sizes[0], "text"], []
    for (rows, kind), (peaks, score) in results.items():
        has_grown = kind == "text" and any(peak > MOST_GROWTH * each for peak, each in zip(peaks, least, strict=True))
        misses += [f"memory, {rows:,} rows of {kind}"] * (max(peaks) > MOST_GIGABYTES or has_grown)
        misses += [f"score, {rows:,} rows of {kind}"] * (max(1 - score[0] / accuracy, score[1] / loss - 1) > MOST_LOST)
    sys.exit("\n".join(f"missed: {each}" for each in misses) or None)


if __name__ == "__main__":
    main()
