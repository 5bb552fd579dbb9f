"""Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017): the accuracy reached, and each tool's time to 0.88.

    python benchmarks/fashion.py [FOLDER]    # default: where Debian's dataset-fashion-mnist puts the four .gz files

For the race, all train 784-256-10 with Adam at a constant rate and batches of 128, on two threads. The test images are
scored after each epoch, off the clock. Exits 1 if glassnet's full runs end under 0.89, or if bfloat16 loses over 0.2
points.
"""

import gzip
import sys
import time
from pathlib import Path

import numpy as np
from trainers import Job, estimator, jax_epochs, torch_epochs, worker

JOB, MARK, TARGET = Job((784, 256, 10), 128, "adam", 60_000, epochs=30), 0.88, 0.89
SEEDS, MOST_LOST = range(3), 0.002


def load(folder, part):
    images, labels = (
        np.frombuffer(gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes()), np.uint8, offset=header)
        for name, header in [("images-idx3", 16), ("labels-idx1", 8)]
    )
    return images.reshape(-1, 784) / np.float32(255), labels.astype(np.int64)


def predictors(tool, X, y):
    """After each epoch, a function from images to labels."""
    if tool in ("PyTorch", "JAX"):
        for loss, nets in (torch_epochs if tool == "PyTorch" else jax_epochs)(JOB, X, y):
            float(loss)  # JAX returns before it has finished
            yield lambda rows, nets=nets: nets(rows).argmax(axis=1)
        return
    from sklearn import neural_network

    import glassnet

    model = estimator((glassnet if tool == "glassnet" else neural_network).MLPClassifier, JOB)
    model.set_params(random_state=np.random.RandomState(0))  # or scikit-learn would shuffle alike in each call
    for _ in range(JOB.epochs):
        yield model.partial_fit(X, y, classes=range(10)).predict


def race(tool, folder):
    """The epochs and the seconds to reach the mark."""
    (X, y), (X_test, y_test) = load(folder, "train"), load(folder, "t10k")
    next(predictors(tool, X, y))  # to compile
    seconds, start = 0, time.perf_counter()
    for epoch, predict in enumerate(predictors(tool, X, y), start=1):
        seconds += time.perf_counter() - start
        if (predict(X_test) == y_test).mean() >= MARK:
            return epoch, seconds
        time.sleep(0.2)  # the scoring's threads spin for a while
        start = time.perf_counter()
    return epoch, np.inf


def compare_precisions(folder):
    """Print the full runs' table, and return each precision's mean accuracy."""
    from glassnet import MLPClassifier

    (X, y), test, means = load(folder, "train"), load(folder, "t10k"), {}
    model = MLPClassifier(
        256, batch_size=128, learning_rate="cosine", learning_rate_init=0.002, dropout=0.1, max_iter=20
    )
    print(f"\n{model!r}\n\n| precision | seconds | mean accuracy | by seed |\n|---|---|---|---|")
    for precision in ("float32", "bfloat16"):
        seconds, accuracies = [], []
        for seed in SEEDS:
            start = time.perf_counter()
            model.set_params(precision=precision, random_state=seed).fit(X, y)
            seconds.append(time.perf_counter() - start)
            accuracies.append(model.score(*test))
        means[precision] = np.mean(accuracies)
        by_seed = ", ".join(f"{each:.4f}" for each in accuracies)
        print(f"| {precision} | {min(seconds):.1f} | {means[precision]:.4f} | {by_seed} |", flush=True)
    return means


def main():
    folder = Path(sys.argv[1] if sys.argv[1:] else "/usr/share/datasets/fashion-mnist")
    print(f"| tool | epochs to {MARK} | seconds | seconds an epoch |\n|---|---|---|---|")
    for tool in ("glassnet", "scikit-learn", "PyTorch", "JAX"):
        with worker(tool, 2) as process:
            epochs, seconds = process.submit(race, tool, folder).result()
        print(f"| {tool} | {epochs} | {seconds:.1f} | {seconds / epochs:.2f} |", flush=True)
    means = compare_precisions(folder)
    if means["float32"] < TARGET:
        sys.exit(f"under the target of {TARGET}")
    if means["bfloat16"] < means["float32"] - MOST_LOST:
        sys.exit(f"bfloat16 loses more than {MOST_LOST}")


if __name__ == "__main__":
    main()
