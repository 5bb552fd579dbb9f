"""Training speed on a GPU, beside eager PyTorch and compiled JAX on the same card and glassnet's own CPU engine.

    pip install ".[gpu]" "jax[cuda13]" pandas
    python benchmarks/gpu.py [--repeats N] [--only NAME ...]

A timing is a whole fit from NumPy arrays, without compilation. Each tool keeps its best time, and JAX the better of a
rolled and an unrolled loop. Exits 1 if a target is missed, or if the tools do not reach a like loss. All of it
takes about four minutes.
"""

import argparse
import os
import sys
import time
from importlib.metadata import version

import numpy as np
from speed import WORKLOADS
from trainers import Job, make_data, timed, worker

JOBS = {name: job for name, (job, *_) in WORKLOADS.items()}
JOBS["large"] = Job((512, 2048, 2048, 10), 1024, "adam", 20_000)
TARGETS = {"deep": {"PyTorch": 3, "JAX": 1}}  # times as fast
TABLE_ROWS, ENOUGH_SECONDS, UNROLLED = 20_000, 5, 6
# Each column's tool, and the settings that it may choose among. All but the last work in true float32.
COLUMNS = {
    "glassnet": ("glassnet", [{}]),
    "on the CPU": ("glassnet", [{"device": "cpu"}]),
    "PyTorch": ("PyTorch", [{}]),
    "JAX": ("JAX", [{}, {"unroll": UNROLLED}]),
    "JAX with TF32": ("JAX", [{"precision": "default"}, {"precision": "default", "unroll": UNROLLED}]),
}


def describe_machine():
    import jax
    import torch

    if not torch.cuda.is_available() or jax.default_backend() != "gpu":
        sys.exit("this needs a card, and CUDA builds of both PyTorch and JAX")
    versions = [f"{name} {version(name)}" for name in ("torch", "triton", "jax")]
    return ", ".join([torch.cuda.get_device_name(), f"{os.cpu_count()} CPU cores", *versions])


def timed_table(device):
    """Seconds for the default table model, its number of members, and its log loss on new rows."""
    import pandas as pd
    from sklearn.metrics import log_loss

    from glassnet import TabularClassifier

    X, y = make_data(2 * TABLE_ROWS, 24, 5, "float64", 1.0)
    table = pd.DataFrame(X).add_prefix("x")
    for name in table.columns[:4]:
        table[name] = "level " + (4 * table[name]).round().astype(int).astype(str)
    start = time.perf_counter()
    model = TabularClassifier(device=device, random_state=0).fit(table[:TABLE_ROWS], y[:TABLE_ROWS])
    seconds = time.perf_counter() - start
    return seconds, (len(model.history_), log_loss(y[TABLE_ROWS:], model.predict_proba(table[TABLE_ROWS:])))


def measure(entries, repeats):
    """Best seconds and last results by column. An entry is a column, a process, and a call to warm up and to time."""
    for future in [process.submit(*warm_up) for _, process, warm_up, _ in entries]:
        future.result()
    seconds, results = {}, {}
    for _ in range(repeats):
        for column, process, _, call in entries:
            if sum(seconds.setdefault(column, [])) < ENOUGH_SECONDS:
                time.sleep(0.05)  # the last one's threads spin for a while
                taken, results[column] = process.submit(*call).result()
                seconds[column].append(taken)
    return {column: min(each) for column, each in seconds.items()}, results


def compare_networks(name, workers, repeats):
    """Prints a row, and returns what fails."""
    job, entries = JOBS[name]._replace(device="cuda"), []
    for column, (tool, choices) in COLUMNS.items():
        for process, settings in zip(workers[column], choices, strict=True):
            own = job._replace(**settings)
            warm_up = own if tool == "JAX" else own._replace(epochs=1)
            entries.append((column, process, (timed, tool, warm_up), (timed, tool, own)))
    seconds, losses = measure(entries, repeats)
    leads = {column: seconds[column] / seconds["glassnet"] for column in list(COLUMNS)[1:]}
    cells = [name, "-".join(map(str, job.sizes)), job.batch, f"{seconds['glassnet']:.3g} s"]
    cells += [f"{seconds[column]:.3g} s: **{lead:.{2 if lead < 10 else 0}f}×**" for column, lead in leads.items()]
    print("|", " | ".join(map(str, cells)), f"| {min(losses.values()):.3f} to {max(losses.values()):.3f} |", flush=True)
    failures = [
        f"{name} has {leads[column]:.3g} against {column}, and its target is {target}"
        for column, target in TARGETS.get(name, {}).items()
        if not leads[column] > target
    ]
    is_alike = np.ptp(list(losses.values())) < 0.05 * np.log(job.sizes[-1])
    return failures + [f"{name}: the losses are unlike, {losses}"] * (not is_alike)


def compare_tables(workers, repeats):
    calls = {"glassnet": (timed_table, "cuda"), "on the CPU": (timed_table, "cpu")}
    seconds, results = measure([(column, workers[column][0], call, call) for column, call in calls.items()], repeats)
    (gpu, cpu), ((members, gpu_loss), (_, cpu_loss)) = seconds.values(), results.values()
    print(
        f"\nA table model of {members} members on {TABLE_ROWS:,} rows: {gpu:.3g} s on the GPU and {cpu:.3g} s on the"
        f" CPU, {cpu / gpu:.2f}×. Log loss on new rows: {gpu_loss:.4f} and {cpu_loss:.4f}."
    )
    return [] if abs(gpu_loss - cpu_loss) < 0.02 * cpu_loss else ["table: the losses are unlike"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--only", nargs="+", choices=[*JOBS, "table"], default=[*JOBS, "table"])
    arguments = parser.parse_args()
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # or the first JAX would take most of the card
    print(f"{describe_machine()}\n")
    workers = {column: [worker(tool, os.cpu_count()) for _ in choices] for column, (tool, choices) in COLUMNS.items()}
    print(f"| workload | layers | batch | {' | '.join(COLUMNS)} | last loss |\n{'|---' * (len(COLUMNS) + 4)}|")
    failures = []
    for name in [name for name in arguments.only if name in JOBS]:
        failures += compare_networks(name, workers, arguments.repeats)
    if "table" in arguments.only:
        failures += compare_tables(workers, arguments.repeats)
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
