"""The table estimators at their defaults, beside peers at theirs, and with each part of the ensemble taken away.

    pip install ".[benchmarks]"
    python benchmarks/accuracy.py [public | held-out | small | FOLDER] [--seeds N] [--peers NAME ...]
                                  [--variants [NAME ...]]

Error is the error rate or the RMSE. Every fit has one thread. RealMLP needs `pip install pytabkit`.
"""

import argparse
import os
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from unittest.mock import patch

import numpy as np
import pandas as pd
import suites
from sklearn import ensemble, neural_network
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler

import glassnet
from glassnet.training.tabular.config import ARCHITECTURES

COVERAGES = (0.5, 0.9, 0.99)
# Parameters in lower case, and constants by their module in `training.tabular`.
VARIANTS = {
    "fast": {"effort": "fast"},
    "best": {"effort": "best"},
    "sharp members alone": {"fit.ARCHITECTURES": ARCHITECTURES[:1]},
    "smooth members alone": {"fit.ARCHITECTURES": ARCHITECTURES[1:]},
    "equal ensemble weights": {"ensemble.EVEN_PULL": 1e9},
    "8 bins": {"config.MOST_BINS": 8},
    "no whitening": {"inputs.MOST_WHITENED": 0},
    "no learned scales": {"config.SCALE_RATE": 0},
    "no averaging of weights": {"members.AVERAGED_SHARE": 0},
    "always 128 wide": {"config.WIDTHS": [(0, 128)]},
    "no pruning": {"pruning.FEWEST_ROWS": np.inf},
    "no early stop": {"config.PATIENCE": 1, "target_transform._NOISY_SHARES": (1, 1)},
    "no label smoothing": {"target_transform.LABEL_SMOOTHING": 0},
    "no class shifts": {"ensemble.SHIFT_PULL": 1e9},
}


def trees(problem, numbers, texts, seed):
    kind = ensemble.HistGradientBoostingClassifier if problem.has_classes else ensemble.HistGradientBoostingRegressor
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan, max_categories=250)
    columns = make_column_transformer((codes, texts), ("passthrough", numbers))
    return make_pipeline(columns, kind(categorical_features=list(range(len(texts))) or None, random_state=seed))


def mlp(problem, numbers, texts, seed):
    scaled = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    columns = make_column_transformer(
        (scaled, numbers), (OneHotEncoder(handle_unknown="ignore"), texts), sparse_threshold=0
    )
    if problem.has_classes:
        return make_pipeline(columns, neural_network.MLPClassifier(random_state=seed))
    network = neural_network.MLPRegressor(random_state=seed)
    return make_pipeline(columns, TransformedTargetRegressor(network, transformer=StandardScaler()))


def realmlp(problem, numbers, texts, seed):
    import pytabkit

    kind = pytabkit.RealMLP_TD_Classifier if problem.has_classes else pytabkit.RealMLP_TD_Regressor
    filled = SimpleImputer(strategy="median", add_indicator=True)
    columns = make_column_transformer((filled, numbers), ("passthrough", texts)).set_output(transform="pandas")
    return make_pipeline(columns, kind(random_state=seed, device="cpu", n_threads=1, verbosity=0))


def catboost(problem, numbers, texts, seed):
    import catboost

    kind = catboost.CatBoostClassifier if problem.has_classes else catboost.CatBoostRegressor
    filled = FunctionTransformer(lambda X: X.assign(**{name: X[name].fillna("").astype(str) for name in texts}))
    options = {"random_seed": seed, "thread_count": 1, "verbose": 0, "allow_writing_files": False}
    return make_pipeline(filled, kind(cat_features=texts, **options))


def lightgbm(problem, numbers, texts, seed):
    import lightgbm

    kind = lightgbm.LGBMClassifier if problem.has_classes else lightgbm.LGBMRegressor
    typed = FunctionTransformer(lambda X: X.astype(dict.fromkeys(texts, "category")))
    return make_pipeline(typed, kind(random_state=seed, n_jobs=1, verbose=-1))


PEERS = {"CatBoost": catboost, "LightGBM": lightgbm, "RealMLP": realmlp, "trees": trees, "MLP": mlp}


def fit_and_score(suite, name, model, seed, split):
    """One fit's totals."""
    problem, changes = suites.load(suite)[name], VARIANTS.get(model, {})
    X, y, (training, test) = problem.X, problem.y, problem.splits[split]
    if model in PEERS:
        numbers = list(X.select_dtypes("number"))
        estimator = PEERS[model](problem, numbers, [column for column in X if column not in numbers], seed)
    else:
        kind = glassnet.TabularClassifier if problem.has_classes else glassnet.TabularRegressor
        estimator = kind(random_state=seed, **{key: value for key, value in changes.items() if key.islower()})
    with ExitStack() as stack:
        for key in (key for key in changes if not key.islower()):
            stack.enter_context(patch(f"glassnet.training.tabular.{key}", changes[key]))
        start = time.process_time()
        estimator.fit(X.iloc[training], y[training])
    totals = {"table": name, "model": model, "seed": seed, "seconds": time.process_time() - start}
    X, y = X.iloc[test], y[test]
    if problem.has_classes:
        chances, classes = estimator.predict_proba(X), np.asarray(estimator.classes_)
        totals["error"] = np.mean(classes[chances.argmax(axis=1)] != y)
        totals["log loss"] = -np.log((chances * (classes == y[:, None])).sum(axis=1).clip(1e-7)).mean()
        return totals | {"overconfidence": chances.max(axis=1).mean() - (1 - totals["error"])}
    for coverage in COVERAGES if model == "glassnet" else ():
        if len(training) * (1 - coverage) >= 5 and len(training) >= 50:
            lower, upper = estimator.predict_interval(X, coverage).T
            totals[f"{coverage:.0%} interval"] = np.mean((lower <= y) & (y <= upper))
    return totals | {"squared error": np.mean((estimator.predict(X) - y) ** 2)}


def warm_up():
    warnings.simplefilter("ignore")
    glassnet.TabularRegressor(epochs=1).fit([[0], [1]], [0, 1])


def measure(suite, models, seeds):
    """Means by model and table. The slowest two take too long for more than one seed."""
    fits = [
        (suite, name, model, seed, split)
        for name, problem in suites.load(suite).items()
        for model in models
        for seed in range(1 if model in ("RealMLP", "best") else seeds)
        for split in range(len(problem.splits))
    ]
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    with ProcessPoolExecutor(mp_context=get_context("spawn"), initializer=warm_up) as pool:
        totals = pd.DataFrame(pool.map(fit_and_score, *zip(*fits, strict=True)))
    means = totals.drop(columns="seed").groupby(["model", "table"], sort=False).mean()
    means = means.reindex(columns=means.columns.union(["error", "squared error", "log loss"], sort=False))
    return means.assign(error=means["error"].fillna(means["squared error"] ** 0.5)).drop(columns="squared error")


def show(frame):
    print("|", " | ".join([frame.index.name or "", *frame.columns]), "|\n" + "|---" * (1 + frame.shape[1]) + "|")
    for name, row in frame.iterrows():
        cells = ("" if np.isnan(each) else f"{each:,.0f}" if each >= 100 else f"{each:#.3g}" for each in row)
        print("|", " | ".join([name, *cells]), "|")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", nargs="?", default="public")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=["trees", "MLP"])
    parser.add_argument("--variants", nargs="*", choices=VARIANTS, help="with no name, all")
    parser.add_argument("--out", help="a CSV file for every mean")
    arguments = parser.parse_args()
    peers, variants = arguments.peers, list(VARIANTS) if arguments.variants == [] else arguments.variants or []
    means = measure(arguments.suite, ["glassnet", *peers, *variants], arguments.seeds)
    if arguments.out:
        means.to_csv(arguments.out)
    ours, compared = means.loc["glassnet"], ["error", "log loss", "seconds"]
    show(ours.assign(**{f"error / {peer}": ours["error"] / means.loc[peer, "error"] for peer in peers}))
    for title, models, power in [("glassnet over", peers, 1), ("over the default", variants, -1)]:
        if models:  # geometric means over the tables
            ratios = {model: np.exp(np.log((ours / means.loc[model])[compared]).mean() * power) for model in models}
            show(pd.DataFrame(ratios).T.rename_axis(title))


if __name__ == "__main__":
    main()
