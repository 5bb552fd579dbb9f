import numpy as np
import pytest
from numpy.testing import assert_allclose

import glassnet
from glassnet import TabularRegressor
from glassnet.data.dataset import Dataset
from glassnet.data.from_frame import as_table
from glassnet.data.targets import Targets
from glassnet.engines.compiled import CompiledEngine
from glassnet.training.tabular import fit
from glassnet.training.tabular.config import ResolvedConfig
from glassnet.training.tabular.statistics import DatasetStats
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


@pytest.mark.parametrize(("error", "idle_epochs"), [(0.7, 4), (0.3, 12), (1.0, 12)])
def test_a_member_stops_sooner_once_it_has_learned_something_and_most_is_noise(monkeypatch, error, idle_epochs):
    monkeypatch.setattr(TargetTransform, "validation_error", lambda *_: error)
    x = RANDOM(0).normal(size=8000)
    [member] = TabularRegressor(4, n_members=1).fit(x[:, None], x).history_
    assert len(member["loss"]) == 1 + idle_epochs


def test_a_member_with_many_categories_is_given_time_to_do_better_again(monkeypatch):
    monkeypatch.setattr(TargetTransform, "validation_error", lambda *_: 0.7)
    monkeypatch.setattr(fit, "with_crosses", lambda encoder, extracted, folds, *_: (encoder, extracted, folds))
    x = RANDOM(0).normal(size=8000)
    X = {"x": x, "shop": [f"s{row % 1000}" for row in range(8000)]}
    [member] = TabularRegressor(4, n_members=1).fit(X, x, groups=False).history_
    assert len(member["loss"]) == 1 + 12


@pytest.mark.parametrize("n_classes", [[0], [0, 0], [2], [3], [2, 3]], ids=str)
def test_noise_is_measured_against_the_error_of_the_baseline(n_classes):
    values = RANDOM(0).exponential(size=(len(n_classes), 500))
    targets = [
        Targets("y", each.astype(int).clip(max=n - 1), np.arange(n)) if n else Targets("y", each)
        for each, n in zip(values, n_classes, strict=True)
    ]
    data = Dataset(as_table(values.T), targets)
    transform = TargetTransform(data, DatasetStats.of(data))
    rows = np.arange(500)
    baseline = transform.wanted(rows).var(axis=0).sum() * (1 - transform.objective.label_smoothing) ** 2
    is_noisy = [transform.is_mostly_noise(share * baseline) for share in (0.49, 0.51, 0.98, 1.0)]
    assert is_noisy == [False, True, True, False]
