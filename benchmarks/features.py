"""What is done with a trained model: reasons, the report's parts, scores and worked steps, each beside its peer.

    python benchmarks/features.py [--only PART ...]

Everything runs on one thread, and is timed in CPU seconds. It needs CatBoost, LightGBM and Linux.
"""

import argparse
import os
import sys
import tempfile
import time
import warnings
from functools import cache
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import pandas as pd
from extremes import made_up
from files import start
from sklearn import inspection, metrics
from threadpoolctl import threadpool_limits

import glassnet
from glassnet.data.targets import Targets
from glassnet.evaluation.metrics import TargetPredictions

TRAINING_ROWS, TEST_ROWS = 5000, 1500
CATEGORIES = ["shop", "region"]
# The parent's memory would count in a child's peak, but not in that of the child's child.
MEASURED = """import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen([sys.executable, "-m", "glassnet", *sys.argv[1:]]).pid, 0)
open("usage", "w").write(f"{usage.ru_utime + usage.ru_stime:.2f} s, {usage.ru_maxrss / 1e6:.2f} GB")
sys.exit(bool(status))"""


def seconds(call, repeats=2):
    """The least CPU time."""
    times = []
    for _ in range(repeats):
        began = time.process_time()
        call()
        times.append(time.process_time() - began)
    return min(times)


def compared(title, ours, peers):
    """A row of the table, from our call and the peers' calls by name."""
    own = seconds(ours)
    theirs = {name: seconds(call) for name, call in peers.items()}
    cells = ", ".join(f"{name} {1000 * each:,.1f} ms" for name, each in theirs.items())
    return title, f"{1000 * own:,.1f} ms", cells, f"{min(theirs.values()) / own:.1f}" if peers else ""


def command(title, line):
    """A row of the table for a command in its own process, with its peak memory."""
    if start(line, ["-c", MEASURED]).wait():
        sys.exit(f"glassnet {line} failed")
    return title, Path("usage").read_text(), "", ""


@cache
def fitted(columns):
    """Our model and LightGBM's, then the training rows and the test rows."""
    X, y, _ = made_up(TRAINING_ROWS + TEST_ROWS, columns - len(CATEGORIES), 0.5)
    training = X[:TRAINING_ROWS], y[:TRAINING_ROWS]
    ours = glassnet.TabularClassifier(random_state=0, n_jobs=1).fit(*training)
    trees = lightgbm.LGBMClassifier(n_jobs=1, verbose=-1).fit(*training)
    return ours, trees, training, (X[TRAINING_ROWS:], y[TRAINING_ROWS:])


def reasons():
    ours, trees, training, (X, _) = fitted(20)
    cats = catboost.CatBoostClassifier(cat_features=CATEGORIES, thread_count=1, verbose=0, allow_writing_files=False)
    cats.fit(*training)

    def shap_values(rows):
        return cats.get_feature_importance(catboost.Pool(rows, cat_features=CATEGORIES), "ShapValues", thread_count=1)

    for title, rows in (("one row", X[:1]), (f"{TEST_ROWS:,} rows", X)):
        peers = {
            "LightGBM": lambda rows=rows: trees.predict(rows, pred_contrib=True),
            "CatBoost": lambda rows=rows: shap_values(rows),
        }
        yield compared(f"`reasons`, {title}", lambda rows=rows: ours.reasons(rows), peers)


def report():
    """The peer is scikit-learn on a LightGBM model, with the same rows and one shuffle."""
    for columns in (20, 200):
        yield from report_on(columns)


def report_on(columns):
    ours, trees, _, (X, y) = fitted(columns)
    yield compared(
        f"permutation importance, {columns} columns",
        lambda: ours.report(X, y).importance(),
        {"scikit-learn": lambda: inspection.permutation_importance(trees, X, y, scoring="neg_log_loss", n_repeats=1)},
    )
    names = [f"x{index}" for index in range(5)]

    def dependences():
        inspector = ours.report(X[:150], y[:150])._inspector
        return [inspector.partial_dependence(name) for name in names]

    grid = len(dependences()[0].values)
    rows = X[:150].astype(dict.fromkeys(names, float))

    def theirs():
        return [inspection.partial_dependence(trees, rows, [name], grid_resolution=grid) for name in names]

    yield compared(f"partial dependence, five of {columns} columns", dependences, {"scikit-learn": theirs})
    yield compared(f"`diagnose`, {columns} columns", lambda: ours.diagnose(X, y), {})
    yield compared(f"the whole report, {columns} columns", lambda: ours.report(X, y).html(), {})


def scores():
    random = np.random.default_rng(0)
    for rows, classes in ((1_000_000, 2), (20_000, 100)):
        probabilities = random.dirichlet(np.ones(classes), rows)
        actual = random.integers(classes, size=rows)

        def ours(actual=actual, probabilities=probabilities, classes=classes):
            return TargetPredictions(Targets("y", actual, np.arange(classes)), probabilities, probabilities).metrics()

        def theirs(actual=actual, probabilities=probabilities, classes=classes):
            metrics.accuracy_score(actual, probabilities.argmax(axis=1))
            metrics.log_loss(actual, probabilities)
            metrics.roc_auc_score(actual, probabilities if classes > 2 else probabilities[:, 1], multi_class="ovr")

        yield compared(f"metrics, {rows:,} rows of {classes} classes", ours, {"scikit-learn": theirs})
    model, trees, *_ = fitted(20)
    X, y, _ = made_up(100_000, 18, 0.5, seed=1)
    yield compared("`score`, 100,000 rows", lambda: model.score(X, y), {"LightGBM": lambda: trees.score(X, y)})


def evaluate():
    fitted(20)[0].save("two.glassnet")
    for rows in (2_000_000, 4_000_000):
        X, y, _ = made_up(rows, 18, 0.5, seed=1)
        write_csv(X, y, "long.csv")
        yield command(f"`glassnet evaluate`, {rows:,} rows", "evaluate two.glassnet long.csv")

    random = np.random.default_rng(0)
    y = np.arange(32_000) % 2000
    X = pd.DataFrame(random.normal(0, 2, (2000, 8))[y] + random.normal(0, 0.7, (len(y), 8))).add_prefix("x")
    model = glassnet.TabularClassifier(epochs=2, effort="fast", random_state=0, n_jobs=1)
    model.fit(X[:12_000], y[:12_000]).save("many.glassnet")
    write_csv(X[12_000:], y[12_000:], "many.csv")
    title = "`glassnet evaluate --report`, 20,000 rows of 2,000 classes"
    yield command(title, "evaluate many.glassnet many.csv --report many.html")


def write_csv(X, y, path):
    import polars as pl

    pl.DataFrame({name: X[name].to_numpy() for name in X}).with_columns(y=y).write_csv(path, float_precision=4)


def lessons():
    for form in ("text", "latex", "html"):
        yield command(f"`glassnet explain`, as {form}", f"explain backpropagation --format {form}")
    yield command("`glassnet quiz`, a sheet of 100 problems", "quiz --seed 0 --count 100 --sheet sheet.html")
    X = np.random.default_rng(0).normal(size=(200, 784))
    y = np.arange(200) % 10
    model = glassnet.MLPClassifier((512, 256), max_iter=1, random_state=0).fit(X, y)
    yield compared("`explain`, a step of 784-512-256-10", lambda: str(glassnet.explain(model, X[:1], y[:1])), {})


def main():
    parts = {part.__name__: part for part in (reasons, report, scores, evaluate, lessons)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    names = parser.parse_args().only
    warnings.simplefilter("ignore")
    os.environ.update(OPENBLAS_NUM_THREADS="1", POLARS_MAX_THREADS="1")
    print("| feature | glassnet | peers | times as fast |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        os.chdir(folder)
        for name in names:
            for row in parts[name]():
                print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
