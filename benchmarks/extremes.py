"""The table estimators at the ends of their range, on made-up data whose best possible score is known.

    python benchmarks/extremes.py [--only NAME ...]

Each case has a process of its own, and its peak memory includes the table. Exits 1 if a target is missed.
"""

import argparse
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss

from glassnet import TabularClassifier
from glassnet.training.tabular import inputs

TEST_ROWS = 10_000
# Rows, number columns, the second class's share, parameters, and the most seconds.
CASES = {
    "a million rows": (1_000_000, 20, 0.5, {}, 300),
    "a million rows, 100 columns": (1_000_000, 100, 0.5, {}, 300),
    "a million rows, fast": (1_000_000, 20, 0.5, {"effort": "fast"}, 300),
    "a million rows in 20 s": (1_000_000, 20, 0.5, {"time_limit": 20}, 20),
    "a million rows in 3 s": (1_000_000, 20, 0.5, {"time_limit": 3}, 3),
    "5,000 columns": (3000, 5000, 0.5, {}, 300),
    "5,000 columns, no feature selection": (3000, 5000, 0.5, {"selects_features": False}, 300),
    "a 1% class": (20_000, 20, 0.01, {}, 300),
}
MOST_GIGABYTES = 3


def made_up(rows, columns, share, seed=0):
    """Six numbers and two categories matter. Returns the table, the classes and their true probabilities."""
    random, effects = np.random.default_rng(seed), np.random.default_rng([0, 1])
    x = random.standard_normal((columns, rows), np.float32)
    shop, region = random.integers(min(1000, rows // 100), size=rows), random.integers(8, size=rows)
    nets = 1.5 * x[0] + x[1] * x[2] + np.sin(2 * x[3]) + 2 * (x[4] > 0.5) - np.abs(x[5])
    nets = nets + effects.normal(size=1000)[shop] / 2 + effects.normal(size=8)[region] / 2
    noise = random.logistic(size=rows)
    nets -= np.quantile(nets + noise, 1 - share)
    frame = pd.DataFrame(x.T, copy=False).add_prefix("x")
    return (
        frame.assign(shop=pd.Categorical(shop), region=pd.Categorical(region)),
        nets + noise > 0,
        1 / (1 + np.exp(-nets)),
    )


def measure(rows, columns, share, params, _):
    warnings.simplefilter("ignore")
    X, y, chances = made_up(rows + TEST_ROWS, columns, share)
    TabularClassifier(epochs=1).fit([[0], [1]], [0, 1])  # to compile
    if params.get("selects_features") is False:
        inputs.FEWEST_FOR_SELECTION = np.inf
    start = time.perf_counter()
    model = TabularClassifier(
        random_state=0, **{name: params[name] for name in params.keys() - {"selects_features"}}
    ).fit(X[:rows], y[:rows])
    seconds = time.perf_counter() - start
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    outputs = [model.predict_proba(X[rows:]), chances[rows:]]
    if not params:
        X = X.drop(columns="shop").assign(shop=X["shop"].astype(int))  # the trees take 255 categories at most
        trees = HistGradientBoostingClassifier(early_stopping=True, random_state=0).fit(X[:rows], y[:rows])
        outputs.append(trees.predict_proba(X[rows:]))
    return seconds, gigabytes, [log_loss(y[rows:], each) for each in outputs]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    print("| case | seconds | peak GB | log loss | the least possible | boosted trees' |\n" + "|---" * 6 + "|")
    misses = []
    for name in parser.parse_args().only:
        with ProcessPoolExecutor(1) as process:
            seconds, gigabytes, losses = process.submit(measure, *CASES[name]).result()
        cells = [f"{each:.3f}" for each in losses] + [""] * (3 - len(losses))
        print(f"| {name} | {seconds:.1f} | {gigabytes:.1f} | {' | '.join(cells)} |", flush=True)
        misses += [name] * (seconds > CASES[name][-1] or gigabytes > MOST_GIGABYTES)
    sys.exit("\n".join(f"missed: {name}" for name in misses) or None)


if __name__ == "__main__":
    main()
