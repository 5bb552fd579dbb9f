"""Each regression loss beside LightGBM's, both at their defaults and by that loss's own metric.

    pip install ".[benchmarks]" lightgbm
    python benchmarks/losses.py [public | FOLDER] [--seed N]

It prints glassnet's loss over LightGBM's, so under 1 is better, and then the share of test rows that are at or below
each predicted quantile.
"""

import argparse
import warnings

import lightgbm
import numpy as np
import pandas as pd
import suites
from accuracy import show
from sklearn import metrics

import glassnet

# By title: glassnet's loss, LightGBM's objective, and the quantile.
LOSSES = {
    "MAE": ("absolute_error", "l1", None),
    "pinball 0.1": ("quantile", "quantile", 0.1),
    "pinball 0.5": ("quantile", "quantile", 0.5),
    "pinball 0.9": ("quantile", "quantile", 0.9),
    "Poisson": ("poisson", "poisson", None),
}


def made_up(n_training=3000, n_test=10_000):
    """Return three problems with the same inputs."""
    random = np.random.default_rng(0)
    n_rows = n_training + n_test
    X = pd.DataFrame(random.normal(size=(n_rows, 8)), columns=list("abcdefgh"))
    codes = random.integers(12, size=n_rows)
    X["kind"] = [f"k{code}" for code in codes]
    signal = 0.6 * X.a + 0.5 * np.sin(2 * X.b) + 0.4 * (X.c > 0.5) + 0.3 * X.d * X.e + 0.1 * (codes - 6)
    noise = random.normal(size=n_rows)
    targets = {
        "skewed": np.exp(signal + noise),
        "heteroscedastic": 40 + 3 * signal + np.exp(0.6 * X.f) * noise,
        "sparse counts": random.poisson(np.exp(signal - 2)),
    }
    splits = [(np.arange(n_training), np.arange(n_training, n_rows))]
    return {f"{name} (made up)": suites.Problem(X, np.asarray(y, float), False, splits) for name, y in targets.items()}


def for_lightgbm(X):
    """Return the table with any date in parts, and its other text as categories."""
    if "date" in X:
        dates = pd.to_datetime(X["date"]).dt
        X = X.assign(date=dates.year + dates.dayofyear / 366, month=dates.month, day=dates.day, weekday=dates.weekday)
    return X.astype({name: "category" for name in X if X[name].dtype.kind not in "iufb"})


def predict_test_rows(estimator, X, problem):
    parts = [estimator.fit(X.iloc[rows], problem.y[rows]).predict(X.iloc[test]) for rows, test in problem.splits]
    return np.concatenate(parts)


def score(loss, quantile, actual, predictions):
    if loss == "quantile":
        return metrics.mean_pinball_loss(actual, predictions, alpha=quantile)
    if loss == "poisson":
        return metrics.mean_poisson_deviance(actual, predictions)
    return metrics.mean_absolute_error(actual, predictions)


def compare(problem, seed):
    """Return the ratios of the losses, and the shares at or below the quantiles."""
    X = problem.X
    coded = for_lightgbm(X)
    actual = np.concatenate([problem.y[test] for _, test in problem.splits])
    ratios = {}
    shares = {}
    for title, (loss, objective, quantile) in LOSSES.items():
        if loss == "poisson" and problem.y.min() < 0:
            continue
        ours = glassnet.TabularRegressor(loss=loss, quantile=quantile, outliers="keep", random_state=seed, n_jobs=1)
        theirs = lightgbm.LGBMRegressor(objective=objective, alpha=quantile, random_state=seed, n_jobs=1, verbose=-1)
        predictions = predict_test_rows(ours, X, problem)
        peer_predictions = predict_test_rows(theirs, coded, problem)
        ratios[title] = score(loss, quantile, actual, predictions) / score(loss, quantile, actual, peer_predictions)
        if quantile:
            shares[f"below {quantile}"] = np.mean(actual <= predictions)
    return ratios, shares


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", nargs="?", default="public")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    problems = {name: each for name, each in suites.load(arguments.suite).items() if not each.has_classes}
    ratios = {}
    shares = {}
    for name, problem in (problems | made_up()).items():
        ratios[name], shares[name] = compare(problem, arguments.seed)
    table = pd.DataFrame(ratios).T
    table.loc["geometric mean"] = np.exp(np.log(table).mean())
    show(table.join(pd.DataFrame(shares).T).rename_axis("table"))


if __name__ == "__main__":
    main()
