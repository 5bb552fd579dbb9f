"""The compiled and the GPU engine against the reference engine."""

import dataclasses

import numpy as np
import pytest

from glassnet.core.descent import Objective
from glassnet.core.updates import UpdateRule
from glassnet.engines.compiled import CompiledEngine, layout, products
from glassnet.engines.reference import ReferenceEngine
from tests.engines.cases import NEEDS, OPTIONS, ROWS, assert_close, build, falling_rates, flat, generate
from tests.engines.roster import FAST_ENGINES, make_engine

TOLERANCE = {np.float64: 1e-11, np.float32: 2e-4}


def observe(engine, case, dtype, **size):
    """Everything that the three operations give or change. Changes are compared, since the start would hide them."""
    member, order = build(case, dtype, **size)
    start = flat(member.parameters)
    [nets] = engine.forward([member], [order])
    [(loss, gradient)] = engine.loss_and_gradient([member], [order])
    losses = [engine.train([member], [rows], [falling_rates(member, rows)])[0] for rows in (order, order[::-1])]
    seen = {"nets": nets, "loss": loss, "gradient": flat(gradient), "losses": losses, "steps": member.state.steps}
    seen |= {"change": flat(member.parameters) - start, "velocity": flat(member.state.velocity)}
    if member.rule.name == "adam":
        seen["squares"] = flat(member.state.squares)
    assert nets.dtype == gradient.dtype == member.parameters.dtype == dtype
    return seen


def assert_same(engine, case, dtype, **size):
    expected, actual = observe(ReferenceEngine(), case, dtype, **size), observe(engine, case, dtype, **size)
    assert actual.pop("steps") == expected.pop("steps")
    for name in expected:
        # A float32 weight near 1 cannot show a small change more finely than this.
        coarse = 10 if name == "change" and dtype == np.float32 else 1
        assert_close(actual[name], expected[name], TOLERANCE[dtype] * coarse)


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("case", generate(mixtures=80))
@pytest.mark.parametrize("name", FAST_ENGINES)
def test_every_option(name, case, dtype):
    assert_same(make_engine(name), case, dtype)


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("name", [*FAST_ENGINES, "compiled on three threads"])
@pytest.mark.parametrize("more", [{"input_scale": True, "outputs": 17}, {"outputs": 2}, {"batch_size": 5}], ids=str)
def test_large_products_and_batches_of_several_blocks(more, name, dtype):
    case = {"inputs": (1031, 150), "hidden": (256, 347), "batch_size": 500, "activation": "silu"}
    case |= {"dropout": 0.4, "sample_weights": "uneven", "name": "nesterov"}
    assert (layout.BLOCK_ROWS < 500, products.TILE_DEPTH < 1031) == (True, True)
    assert_same(make_engine(name), case | more, dtype, rows=77 if "batch_size" in more else 577)


@pytest.mark.parametrize("name", FAST_ENGINES)
@pytest.mark.parametrize("activation", ["silu", "relu"])
@pytest.mark.parametrize("dropout", [0.0, 0.4])
@pytest.mark.parametrize("wide", [{"outputs": 1100}, {"hidden": (19, 1100)}], ids=str)
def test_errors_go_back_through_a_layer_of_over_a_thousand_neurons(wide, dropout, activation, name):
    assert products.TILE_DEPTH < 1100
    case = {"activation": activation, "dropout": dropout, "batch_size": ROWS} | wide
    assert_same(make_engine(name), case, np.float64)


@pytest.mark.parametrize("case", generate(mixtures=20, without=["batch_size"])[-20:])
@pytest.mark.parametrize("batch_size", [200, 700])
def test_a_small_network_whose_chunks_find_their_own_gradients(batch_size, case):
    assert_same(CompiledEngine(2), case | {"batch_size": batch_size, "inputs": (13, 0)}, np.float64, rows=790)


def test_the_options_cover_every_setting():
    settings = {field.name for kind in (Objective, UpdateRule) for field in dataclasses.fields(kind)}
    assert settings - {"loss"} <= set(OPTIONS)  # the loss is part of "head"


@pytest.mark.parametrize("option", sorted(set(OPTIONS) - {"targets"}))
def test_every_option_has_an_effect(option):
    """Or its parity test would pass with the option ignored."""
    first, second = (
        observe(ReferenceEngine(), NEEDS.get(option, {}) | {option: value}, np.float64)["change"]
        for value in OPTIONS[option][:2]
    )
    assert first.shape != second.shape or not np.allclose(first, second, rtol=1e-4, atol=0)
