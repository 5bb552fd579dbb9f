import numpy as np
import pytest
from numpy.testing import assert_allclose

import glassnet
from glassnet import TabularRegressor
from glassnet.engines.compiled import CompiledEngine
from glassnet.training.tabular.config import ResolvedConfig
from glassnet.training.tabular.target_transform import TargetTransform

RANDOM = np.random.default_rng

# Some of these made-up targets are one column in another form.
pytestmark = pytest.mark.filterwarnings("ignore:Possible target leakage")


def test_the_average_of_the_weights_at_the_best_epoch_is_kept_and_patience_ends_the_run(monkeypatch):
    errors, weights, train = iter([3, 1, 2, 5, 0]), [], CompiledEngine.train

    def training(engine, group, *others):
        losses = train(engine, group, *others)
        weights.append(group[0].parameters.weights[-1].copy())
        return losses

    monkeypatch.setattr(CompiledEngine, "train", training)
    monkeypatch.setattr(TargetTransform, "validation_error", lambda *_: next(errors))
    monkeypatch.setattr(ResolvedConfig, "patience", 2)
    x = RANDOM(0).normal(size=100)
    model = glassnet.TabularRegressor(4, n_members=1).fit(x[:, None], x)
    assert (model.history_[0]["best_epoch"], len(weights)) == (2, 4)
    assert_allclose(model.model_.networks[0].weights[-1], 0.2 * weights[0] + 0.8 * weights[1], rtol=1e-5)


def test_a_large_tables_rounds_take_every_row_once_an_epoch(monkeypatch):
    orders, train = [], CompiledEngine.train
    monkeypatch.setattr(CompiledEngine, "train", lambda *given: orders.append(given[2][0]) or train(*given))
    x = RANDOM(0).random(120_000)
    TabularRegressor(4, epochs=1, n_members=1).fit(x[:, None], x)
    assert (len(orders), len(np.unique(np.concatenate(orders))), sum(map(len, orders))) == (3, 110_000, 110_000)
