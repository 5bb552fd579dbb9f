"""Fits on very few rows, on either engine, and against a time limit."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

from glassnet import DataWarning, TabularClassifier, TabularRegressor
from glassnet.data.dataset import Dataset
from glassnet.data.from_frame import as_table
from glassnet.data.targets import Targets
from glassnet.engines.compiled import CompiledEngine
from glassnet.engines.reference import ReferenceEngine
from glassnet.training.tabular.config import TabularConfig
from glassnet.training.tabular.data import InMemoryData, parse_columns
from glassnet.training.tabular.fit import TabularFit

RANDOM = np.random.default_rng

# Some of these made-up targets are one column in another form.
pytestmark = pytest.mark.filterwarnings("ignore:Possible target leakage")


@pytest.fixture
def clock(monkeypatch):
    """Time that passes only in training: a second for each epoch of a member."""
    now, train = [0.0], CompiledEngine.train

    def timed(engine, members, *more):
        now[0] += len(members)
        return train(engine, members, *more)

    monkeypatch.setattr(CompiledEngine, "train", timed)
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    return now


def test_the_fit_gives_one_model_on_either_engine():
    X = RANDOM(0).normal(size=(80, 3)).astype(object)
    X[:, 2] = ["a", "b"] * 40
    table, targets = as_table(X), Targets("y", (X[:, 0] > 0).astype(int), np.array([0, 1]))
    config = TabularConfig((9, 5), epochs=3, n_members=2, solver="sgd")
    plain, compiled = (
        TabularFit(InMemoryData(*parse_columns(Dataset(table, [targets]), None, {})), config, seed=0)
        .run(engine)[0]
        .outputs(table, print)
        for engine in (ReferenceEngine(), CompiledEngine(2))
    )
    assert_allclose(compiled, plain, atol=1e-4)
    assert plain.std() > 0.01


def test_a_truth_table_is_learned_whole():
    X = np.array(list(itertools.product([0, 1], repeat=5)))
    assert TabularClassifier(random_state=0).fit(X, X.sum(axis=1) % 2).score(X, X.sum(axis=1) % 2) == 1


def test_forty_noisy_rows_beat_a_coin():
    losses = []
    for seed in range(4):
        X = RANDOM(seed).normal(size=(1000, 5))
        y = X[:, 0] + RANDOM(9).normal(size=1000) > 0
        losses.append(log_loss(y[40:], TabularClassifier(random_state=0).fit(X[:40], y[:40]).predict_proba(X[40:])))
    assert np.mean(losses) < np.log(2)


@pytest.mark.parametrize(
    ("limit", "params", "members", "notice"),
    [
        (20, {}, 2, r"2 of 10 networks, \d+% of the epochs"),
        (100, {}, 4, r"used 4 of 10 networks\.$"),
        (70, {"grow_to": 64, "n_members": 2}, 2, "of the epochs"),
    ],
)
def test_a_time_limit_is_kept_with_whole_members_where_it_can(clock, limit, params, members, notice):
    X = RANDOM(0).normal(size=(300, 2))
    with pytest.warns(DataWarning, match=notice):
        fitted = TabularRegressor(time_limit=limit, epochs=20, random_state=0, **params).fit(X, X[:, 0])
    assert 0.7 * limit < clock[0] <= limit
    assert len(fitted.history_) == members
    assert fitted.score(X, X[:, 0]) > 0.9


def test_an_ample_time_limit_changes_nothing(clock):
    X = RANDOM(0).normal(size=(300, 2))
    limited, free = (TabularRegressor(time_limit=each, random_state=0).fit(X, X[:, 0]) for each in (1e6, None))
    assert_array_equal(limited.predict(X), free.predict(X))
