import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from glassnet import DataWarning, TabularClassifier, TabularRegressor
from tests.commands import QUICK

RANDOM = np.random.default_rng(0)
NOISE, AMOUNT = RANDOM.normal(size=300), np.sort(RANDOM.lognormal(size=300))
LEFT = np.arange(300) >= 240


def fit(X, y):
    (TabularRegressor if y.dtype == float else TabularClassifier)((), epochs=1, n_members=1).fit(X, y)


@pytest.mark.parametrize(
    ("column", "y"),
    [
        (np.log(AMOUNT), AMOUNT),
        (np.round(-1.2 * AMOUNT, 2), AMOUNT),
        (np.where(LEFT, "closed", "open"), LEFT),
        (np.where(LEFT, NOISE[::-1], np.nan), LEFT),
        (np.where(LEFT, "2024-03-31", ""), LEFT),
        (AMOUNT, LEFT),
        (LEFT ^ (np.arange(300) == 7), LEFT),
    ],
)
def test_a_column_that_tells_all_is_named(column, y):
    with pytest.warns(DataWarning, match="^Possible target leakage: 'leak' predicts 'y' almost exactly"):
        fit({"noise": NOISE, "leak": column}, y)


@pytest.mark.parametrize(
    ("X", "y"),
    [
        *(getattr(datasets, f"load_{name}")(return_X_y=True) for name in ("iris", "wine", "breast_cancer", "diabetes")),
        ({"strong": np.log(AMOUNT) + NOISE / 5, "few values": NOISE > 0}, AMOUNT),
        (RANDOM.normal(size=(300, 500)), np.arange(300) < 4),
    ],
)
def test_a_column_that_only_helps_is_not(X, y, recwarn):
    fit(X, y)
    assert not recwarn


def test_the_commands_point_out_a_leak(run):
    frame = pd.read_csv("penguins.csv").dropna()
    frame.assign(code=frame["species"].str[0], kg=frame["body_mass_g"] / 1000).to_csv("leaky.csv", index=False)
    assert "'code' predicts 'species' almost exactly" in run(f"train leaky.csv --target species {QUICK}").err
    assert "'kg' predicts 'body_mass_g' almost exactly" in run("columns leaky.csv --target body_mass_g").err
    for target in frame:
        assert "leakage" not in run(f"columns penguins.csv --target {target}").err
