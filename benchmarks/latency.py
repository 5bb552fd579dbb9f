"""All that is timed besides a network's training: prediction, the perceptron, start-up, and how training scales.

    python benchmarks/latency.py [--only PART ...]

Exits 1 if a target is missed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
from sklearn import linear_model, neural_network
from sklearn.model_selection import GridSearchCV
from speed import WORKLOADS
from threadpoolctl import threadpool_limits
from trainers import estimator, make_data

import glassnet

EXAMPLES = Path(__file__).parents[1] / "examples"


def best_times(*calls, repeats=5, each=1):
    """Each call's least seconds. They take turns."""
    seconds = np.full(len(calls), np.inf)
    for _ in range(repeats):
        for index, call in enumerate(calls):
            time.sleep(0.2)  # the last one's BLAS threads spin for a while
            start = time.perf_counter()
            for _ in range(each):
                call()
            seconds[index] = min(seconds[index], (time.perf_counter() - start) / each)
    return seconds


def against_peer(ours, theirs, **how):
    """Our seconds, and how many times as long the peer takes at its better number of threads."""
    with threadpool_limits(1):
        [alone] = best_times(theirs, **how)
    own, peer = best_times(ours, theirs, **how)
    return own, min(alone, peer) / own


def peak_bytes(call):
    tracemalloc.start()
    call()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def data_for(job):
    return make_data(job.rows, job.sizes[0], job.sizes[-1], job.dtype, job.density)


# Each part yields: what was measured, the figure, its unit, and the target's lowest and highest value.


def prediction():
    for name, (job, *_) in WORKLOADS.items():
        X, y = data_for(job._replace(rows=100_000))
        kinds = glassnet.MLPClassifier, neural_network.MLPClassifier
        models = [estimator(kind, job._replace(epochs=1)).fit(X[:1000], y[:1000]) for kind in kinds]
        for rows, how, target in [(X[:1], {"each": 300}, 5), (X, {}, 1.5)]:
            seconds, lead = against_peer(*(lambda m=model, r=rows: m.predict(r) for model in models), **how)
            yield f"{name}: predicting {len(rows):,} ({seconds * 1e3:.3g} ms)", lead, "× scikit-learn", target, None
    yield "wide: memory to predict those rows", peak_bytes(lambda: models[0].predict(X)) / X.nbytes, "of X", None, 0.1


def perceptron():
    for rows, columns, classes in [(200, 4, 2), (50_000, 20, 2), (20_000, 784, 10)]:
        X, y = make_data(rows, columns, classes, "float32", 1)
        settings = {"max_iter": 5, "shuffle": False}
        models = glassnet.Perceptron(**settings), linear_model.Perceptron(tol=None, **settings)
        repeats = max(4, 20_000 // rows)  # the smallest takes under a millisecond
        _, lead = against_peer(*(lambda m=model, X=X, y=y: m.fit(X, y) for model in models), repeats=repeats)
        yield f"Perceptron, five epochs of {rows:,} × {columns}, {classes} classes", lead, "× scikit-learn", 1, None


def start_up():
    with tempfile.TemporaryDirectory() as folder:

        def command(*arguments, repeats=3):
            environment, line = os.environ | {"NUMBA_CACHE_DIR": folder}, [sys.executable, "-m", "glassnet", *arguments]
            how = {"cwd": folder, "env": environment, "check": True, "capture_output": True}
            return best_times(lambda: subprocess.run(line, **how), repeats=repeats)[0]

        train = "train", EXAMPLES / "penguins.csv", "--target", "species", "--out", "m.glassnet"
        first, later = command(*train, repeats=1), command(*train)
        yield "`glassnet --help`", command("--help"), "s", None, 0.3
        yield (
            "`glassnet predict`, three rows",
            command("predict", "m.glassnet", EXAMPLES / "new-rows.csv"),
            "s",
            None,
            1,
        )
        yield "`glassnet train`, the penguins", later, "s", None, 5
        yield "compiling, in the first run ever", first - later, "s", None, 15
        for columns, classes in [(7, 3), (16, 26), (500, 2)]:
            X, y = make_data(1000, columns, classes, "float32", 1.0)
            np.savetxt(Path(folder, "table.csv"), np.column_stack([X, y]), "%.6g", ",")
            train = "train", "table.csv", "--target", "last", "--task", "classification", "--out", "m.glassnet"
            added = command(*train) - command(*train, "--no-report")
            yield f"the report on 1,000 rows, {columns} columns and {classes} classes", added, "s", None, 3


def scaling():
    def fit(job, X, y, **more):
        return lambda: estimator(glassnet.MLPClassifier, job, **more).fit(X, y)

    job, ticks = WORKLOADS["wide"][0]._replace(rows=2000, epochs=204), []
    X, y = data_for(job)
    X = np.maximum(X, 0) * (np.arange(784) % 3 > 0).astype(np.float32)  # idle inputs make subnormals, as images do
    fit(job, X, y, callback=lambda _: ticks.append(time.perf_counter()))()
    yield "wide: epochs 200–204 over epochs 2–6", min(np.diff(ticks)[-5:]) / min(np.diff(ticks)[:5]), "×", None, 1.15

    job = WORKLOADS["default"][0]
    X, y = data_for(job._replace(rows=500_000))
    few, many = best_times(fit(job, X[:50_000], y[:50_000]), fit(job, X, y))
    yield "default: 500,000 rows over 50,000", many / few, "×", None, 11.5

    job = WORKLOADS["wide"][0]._replace(epochs=2)
    X, y = data_for(job)
    yield "wide: memory to fit", peak_bytes(fit(job, X, y)) / X.nbytes, "of X", None, 0.5


def threads():
    for name in ("default", "deep"):
        job = WORKLOADS[name][0]
        X, y = data_for(job)
        models = [estimator(glassnet.MLPClassifier, job, n_jobs=n) for n in (1, 2)]
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            try:
                one, two = best_times(*(lambda m=model, X=X, y=y: m.fit(X, y) for model in models), repeats=3)
            finally:
                busy.kill()
        yield f"{name}: two threads over one, beside a busy process", two / one, "×", None, 1.5
    searches = [
        GridSearchCV(
            estimator(glassnet.MLPClassifier, job, n_jobs=n), {"alpha": [0, 1e-4]}, cv=2, n_jobs=2, refit=False
        )
        for n in (1, None)
    ]
    one, own = best_times(*(lambda s=search: s.fit(X, y) for search in searches), repeats=3)
    yield "deep: `GridSearchCV(n_jobs=2)`, default threads over one", own / one, "×", None, 1.15


def main():
    parts = {part.__name__: part for part in (prediction, perceptron, start_up, scaling, threads)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    warnings.simplefilter("ignore")
    os.environ["PYTHONWARNINGS"], misses = "ignore", []
    print("| measured | result | target |\n|---|---|---|")
    for name in parser.parse_args().only:
        for what, figure, unit, low, high in parts[name]():
            print(f"| {what} | {figure:.3g} {unit} | {f'at least {low}' if low else f'at most {high}'} |", flush=True)
            misses += [what] * (not (low or 0) <= figure <= (high or np.inf))
    sys.exit("\n".join(f"missed: {what}" for what in misses) or None)


if __name__ == "__main__":
    main()
