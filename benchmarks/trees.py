"""The table estimators' speed beside CatBoost's and LightGBM's, all at their defaults and on equal threads.

    pip install ".[benchmarks]"
    python benchmarks/trees.py [mixed | held-out | public | FOLDER] [--threads N] [--only NAME ...]

A peer's dates are split into parts and its categories are typed beforehand, off the clock. Predictions are timed by
turns, and each tool keeps its best.
"""

import argparse
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import pandas as pd
import suites
from accuracy import show
from threadpoolctl import threadpool_limits

import glassnet

MANY_ROWS = 100_000
SINGLE_ROWS = 200
TURNS = 3


def for_trees(X):
    """Return the table as a tree's user would prepare it, and its categorical columns."""
    X = X.copy()
    for name in X.select_dtypes("datetime"):
        for part in ("month", "day", "weekday", "hour"):
            X[f"{name} {part}"] = getattr(X[name].dt, part)
        X[name] = X[name].astype("int64")
    categorical = list(X.select_dtypes(exclude=["number", "bool"]))
    for name in categorical:
        X[name] = X[name].astype(object).fillna("").astype(str)
    return X, categorical


def tools(problem, threads):
    """Return each tool's estimator, its table, and its keywords for `fit` and for `predict`."""
    has_classes = problem.has_classes
    ours = partial(glassnet.TabularClassifier if has_classes else glassnet.TabularRegressor, n_jobs=threads)
    cat = catboost.CatBoostClassifier if has_classes else catboost.CatBoostRegressor
    light = lightgbm.LGBMClassifier if has_classes else lightgbm.LGBMRegressor
    X, categorical = for_trees(problem.X)
    quiet = {"verbose": 0, "allow_writing_files": False}
    return {
        "glassnet": (ours(random_state=0), problem.X, {"times": problem.times}, {}),
        "fast": (ours(random_state=0, effort="fast"), problem.X, {"times": problem.times}, {}),
        "CatBoost": (cat(cat_features=categorical, thread_count=threads, **quiet), X, {}, {"thread_count": threads}),
        "LightGBM": (light(n_jobs=threads, verbose=-1), X.astype(dict.fromkeys(categorical, "category")), {}, {}),
    }


def seconds(function, *arguments, **keywords):
    start = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - start


def loss(estimator, predictions, y):
    """Return the log loss or the RMSE."""
    if predictions.ndim == 1:
        return np.sqrt(np.mean((predictions - y) ** 2))
    is_true_class = np.asarray(estimator.classes_).astype(str) == y.astype(str)[:, None]
    return -np.log((predictions * is_true_class).sum(axis=1).clip(1e-7)).mean()


def best_by_turns(cases):
    """Return the least mean time of each function over its inputs."""
    best = dict.fromkeys(cases, np.inf)
    for _ in range(TURNS):
        for name, (function, inputs) in cases.items():
            best[name] = min(best[name], np.mean([seconds(function, each) for each in inputs]))
    return best


def megabytes(estimator):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.glassnet")
        estimator.save(path)
        return path.stat().st_size / 1e6


def measure(problem, threads):
    """Return one table's figures for fitting, and those for predicting."""
    training, test = problem.splits[0]
    drawn = np.random.default_rng(0).choice(test, MANY_ROWS)
    all_tools = tools(problem, threads)
    fits, losses, many, single = {}, {}, {}, {}
    for name, (estimator, X, fit_keywords, keywords) in all_tools.items():
        fit = partial(estimator.fit, X.iloc[training], problem.y[training], **fit_keywords)
        fits[name] = min(seconds(fit) for _ in range(TURNS if name in ("fast", "LightGBM") else 1))
        predict = partial(estimator.predict_proba if problem.has_classes else estimator.predict, **keywords)
        losses[name] = loss(estimator, predict(X.iloc[test]), problem.y[test])
        if name != "fast":
            many[name] = predict, [X.iloc[drawn]]
            single[name] = predict, [X.iloc[[row]] for row in drawn[:SINGLE_ROWS]]
    single["dict"] = single["glassnet"][0], problem.X.iloc[drawn[:SINGLE_ROWS]].to_dict("records")
    many = best_by_turns(many)
    single = best_by_turns(single)

    fitting = {
        "rows": len(training),
        "seconds": fits["glassnet"],
        "× CatBoost": fits["CatBoost"] / fits["glassnet"],
        "loss over CatBoost's": losses["glassnet"] / losses["CatBoost"],
        "`fast`: seconds": fits["fast"],
        "× LightGBM": fits["LightGBM"] / fits["fast"],
        "loss over LightGBM's": losses["fast"] / losses["LightGBM"],
    }
    predicting = {
        "100,000 rows: ms": 1e3 * many["glassnet"],
        "× CatBoost": many["CatBoost"] / many["glassnet"],
        "× LightGBM": many["LightGBM"] / many["glassnet"],
        "× the quicker": min(many["CatBoost"], many["LightGBM"]) / many["glassnet"],
        "one row: µs": 1e6 * single["glassnet"],
        "× the quicker ": min(single["CatBoost"], single["LightGBM"]) / single["glassnet"],
        "a dict: µs": 1e6 * single["dict"],
        "file: MB": megabytes(all_tools["glassnet"][0]),
    }
    return fitting, predicting


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", nargs="?", default="mixed")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--only", nargs="+", metavar="NAME")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    problems = suites.load(arguments.suite)
    glassnet.TabularRegressor(epochs=1).fit([[0], [1]], [0, 1]).predict(np.zeros((MANY_ROWS, 1)))  # to compile
    with threadpool_limits(arguments.threads):
        figures = {name: measure(problems[name], arguments.threads) for name in arguments.only or problems}
    for index, title in enumerate(["fit", "predict"]):
        frame = pd.DataFrame({name: each[index] for name, each in figures.items()}).T
        frame.loc["**geometric mean**"] = np.exp(np.log(frame).mean())
        show(frame.rename_axis(title))


if __name__ == "__main__":
    main()
