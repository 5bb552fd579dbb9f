"""Training speed beside scikit-learn's MLPClassifier.

    python benchmarks/speed.py [--repeats N] [--only NAME ...]

Both train the same float32 network on the same data with the same solver, L2 penalty and epochs. A timing covers
the whole call of `fit`, but not glassnet's one-off compilation. Runs alternate between the two, at
one BLAS thread and at all of them, and each keeps its best time. Exits 1 if a target is missed.
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
import warnings
from typing import NamedTuple

import numpy as np
import sklearn
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_info, threadpool_limits

import glassnet
from glassnet.engines.compiled.machine import VECTOR_BYTES

EPOCHS = 10
MOST_COMPILE_SECONDS = 15


class Workload(NamedTuple):
    sizes: tuple[int, ...]
    batch: int
    solver: str
    rows: int
    target: float


WORKLOADS = {
    "online": Workload((20, 32, 3), 1, "sgd", 2_000, 100),
    "default": Workload((20, 100, 2), 200, "adam", 50_000, 7),
    "deep": Workload((54, 256, 256, 256, 7), 256, "adam", 20_000, 2),
    "wide": Workload((784, 256, 10), 128, "adam", 20_000, 2),
}


def make_data(workload):
    """Classes from a noisy linear rule, so that there is something to learn and a loss to compare."""
    random, inputs, classes = np.random.default_rng(0), workload.sizes[0], workload.sizes[-1]
    X = random.normal(size=(workload.rows, inputs)).astype(np.float32)
    scores = X @ random.normal(size=(inputs, classes)) * 2 / inputs**0.5 + random.gumbel(size=(workload.rows, classes))
    return X, scores.argmax(axis=1).astype(np.int32)


def train(kind, workload, X, y):
    settings = {"solver": workload.solver, "batch_size": workload.batch, "max_iter": EPOCHS, "n_iter_no_change": EPOCHS}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return kind(workload.sizes[1:-1], random_state=0, **settings).fit(X, y).loss_curve_


def measure(workload, repeats):
    """Each trainer's best seconds by thread count, and its losses."""
    X, y = make_data(workload)
    train(glassnet.MLPClassifier, workload, X[:500], y[:500])
    seconds, losses = {glassnet.MLPClassifier: {}, MLPClassifier: {}}, {}
    for _ in range(repeats):
        for threads in sorted({1, os.cpu_count()}):
            for trainer, best in seconds.items():
                time.sleep(0.3)  # the other's BLAS threads spin for a while after their last product
                with threadpool_limits(threads):
                    start = time.perf_counter()
                    losses[trainer] = train(trainer, workload, X, y)
                    best[threads] = min(best.get(threads, np.inf), time.perf_counter() - start)
    return seconds.values(), losses.values()


def compile_seconds():
    """How much longer a tiny fit takes in a new process when the cache is empty."""
    script, seconds = "import glassnet; glassnet.TabularClassifier(epochs=1).fit([[0.5], [1.5]], [0, 1])", []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(2):
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", script], env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)
            seconds.append(time.perf_counter() - start)
    return seconds[0] - seconds[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    arguments = parser.parse_args()
    blas = {
        f"{pool['internal_api']} {pool.get('architecture')}" for pool in threadpool_info() if pool["user_api"] == "blas"
    }
    print(f"{platform.machine()}, {os.cpu_count()} cores, {VECTOR_BYTES * 8}-bit vectors, {', '.join(blas)},", end=" ")
    print(f"scikit-learn {sklearn.__version__}\n")
    print(
        "| workload | layers | batch | solver | glassnet | scikit-learn | times as fast | on one thread | last loss |"
    )
    print("|---" * 9 + "|")
    failures = []
    for name in arguments.only:
        workload = WORKLOADS[name]
        (ours, theirs), (our_losses, their_losses) = measure(workload, arguments.repeats)
        our_best, their_best = min(ours.values()), min(theirs.values())
        print(
            f"| {name} | {'-'.join(map(str, workload.sizes))} | {workload.batch} | {workload.solver}"
            f" | {our_best:.3f} s | {their_best:.3f} s | **{their_best / our_best:.1f}** | {theirs[1] / ours[1]:.1f}"
            f" | {our_losses[-1]:.3f} against {their_losses[-1]:.3f} |",
            flush=True,
        )
        if not their_best / our_best >= workload.target:
            failures.append(f"{name} is under its target of {workload.target}")
        if len(their_losses) != EPOCHS or not abs(our_losses[-1] - their_losses[-1]) < 0.1 * their_losses[0]:
            failures.append(f"{name}: the two did not do the same work")
    print(f"\nCompiling for float32 took {(compiling := compile_seconds()):.1f} s.")
    if compiling > MOST_COMPILE_SECONDS:
        failures.append(f"compiling took over {MOST_COMPILE_SECONDS} s")
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
