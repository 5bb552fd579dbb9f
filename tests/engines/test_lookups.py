"""The compiled engine's look-ups of bins, and its lazy steps for sparse inputs, against the reference engine."""

from dataclasses import replace

import numpy as np
import pytest

from glassnet.core.layers import PerGroup
from glassnet.engines.compiled import CompiledEngine
from glassnet.engines.compiled.binned_rows import binned
from glassnet.engines.compiled.job import design_for
from glassnet.engines.compiled.records import TRAIN
from glassnet.engines.reference import ReferenceEngine
from glassnet.preprocessing.features import NumericFeature
from glassnet.rows import Rows, SparseRows
from tests.engines.cases import OPTIONS, assert_close, build, falling_rates, flat
from tests.engines.test_parity import assert_same

TABLE = {"inputs": (5, 1600, 9, 20), "input_scale": True, "decay": OPTIONS["decay"][1], "dropout": 0.4}
TABLE |= {"name": "adam", "beta2": 0.95, "epsilon": 1e-30, "rate_factor": PerGroup(1, 1, 15)}


def encoded(values):
    feature = NumericFeature.fit("value", values, 16)
    inputs = np.empty((len(values), feature.width), np.float32)
    feature.write(values, inputs)
    return inputs


def test_the_encoders_bins_are_found():
    random = np.random.default_rng(0)
    dense = np.hstack([encoded(random.normal(size=500)), encoded(random.exponential(size=500))])
    assert binned(Rows(dense)).runs == (range(1, 17), range(18, 34))


def test_one_row_out_of_line_breaks_a_run():
    dense = encoded(np.arange(9000.0))
    dense[-1, 9] = 0  # where all of the bins are otherwise full
    assert binned(Rows(dense)).runs == (range(1, 10), range(10, 17))
    assert binned(Rows(np.random.default_rng(0).normal(size=(50, 20)))) is None
    assert binned(Rows(np.ones((50, 20)))) is None


@pytest.mark.parametrize("threads", [1, 3])
def test_bins_in_a_wide_layer_and_a_batch_of_several_blocks(threads):
    case = {"inputs": (13, 0, 9, 60), "hidden": (300,), "batch_size": 500, "input_scale": True}
    assert_same(CompiledEngine(threads), case, np.float64, rows=577)


def train_lazily(engine, case, dtype=np.float64, rows=300):
    """Return all that two calls leave, where each row has three categories, a common one and two rare ones."""
    member, order = build(TABLE | case, dtype, rows=rows)
    active = np.random.default_rng(0).integers([0, 5, 400], [5, 400, 1600], (rows, 3))
    inputs = Rows(member.examples.rows.dense, SparseRows.one_hot(active, 1600, dtype))
    member = replace(member, examples=replace(member.examples, rows=inputs), is_lazy=True)
    start = flat(member.parameters)
    losses = [engine.train([member], [each], [falling_rates(member, each)])[0] for each in (order, order[::-2])]
    results = [losses, flat(member.parameters) - start, flat(member.state.velocity)]
    return member, [*results, flat(member.state.squares)] if member.rule.name == "adam" else results


@pytest.mark.parametrize(
    "case",
    [
        {},
        {"name": "sgd"},
        {"name": "nesterov"},
        {"input_scale": False},
        {"batch_size": 1, "beta2": 0.999},
        {"batch_size": 390},
        {"hidden": ()},
    ],
    ids=str,
)
def test_lazy_steps_come_to_the_same_as_every_step(case):
    rows = 900 if case.get("batch_size") == 390 else 300
    member, lazy = train_lazily(CompiledEngine(), case, rows=rows)
    assert design_for(TRAIN, member, rows, 1).lazy_steps
    for actual, expected in zip(lazy, train_lazily(ReferenceEngine(), case, rows=rows)[1], strict=True):
        assert_close(actual, expected, 1e-9)


def test_a_few_categories_are_not_lazy_over_very_many_steps():
    member, _ = build({"inputs": (5, 20), "batch_size": 1})
    member.is_lazy = True
    assert design_for(TRAIN, member, 100, 1).lazy_steps
    assert not design_for(TRAIN, member, 40_000, 1).lazy_steps


def test_adams_usual_epsilon_hardly_parts_them():
    case = {"epsilon": 1e-8}
    lazy, plain = (train_lazily(engine, case, np.float32)[1][1] for engine in (CompiledEngine(), ReferenceEngine()))
    assert np.linalg.norm(lazy - plain) < 1e-3 * np.linalg.norm(plain)


@pytest.mark.parametrize("case", [{"l2": OPTIONS["l2"][1]}, {"sample_weights": "an empty batch"}], ids=str)
def test_a_penalty_or_a_lapsed_step_is_not_lost_by_a_lazy_member(case):
    lazy, plain = (train_lazily(engine, case)[1][1] for engine in (CompiledEngine(), ReferenceEngine()))
    assert_close(lazy, plain, 1e-9)


def test_a_team_gives_the_same_bits():
    case = {"hidden": (200, 200), "batch_size": 100}
    member, alone = train_lazily(CompiledEngine(), case, np.float32)
    assert design_for(TRAIN, member, 300, 3).threads == 3
    for actual, expected in zip(train_lazily(CompiledEngine(3), case, np.float32)[1], alone, strict=True):
        np.testing.assert_array_equal(actual, expected)
