"""What is particular to compiled code: its own exp, threads, Ctrl-C, the cache, and unchecked indices."""

import _thread
import dataclasses
import os
import platform
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet
from glassnet.core.activations import ACTIVATIONS, Activation
from glassnet.core.descent import Objective
from glassnet.core.layers import Layer, Parameters
from glassnet.core.updates import OptimiserState, UpdateRule
from glassnet.engines import masks
from glassnet.engines.compiled import CompiledEngine
from glassnet.engines.compiled.headcount import Headcount
from glassnet.engines.compiled.job import design_for
from glassnet.engines.compiled.records import TRAIN
from glassnet.engines.compiled.run import run
from glassnet.engines.compiled.shuffle import shuffle
from glassnet.engines.contract import Examples, Member
from glassnet.engines.reference import ReferenceEngine
from glassnet.rows import Rows, SparseRows
from glassnet.training.mlp.shuffles import state_of
from tests.engines.cases import OPTIONS, build, falling_rates, flat

ROOT = Path(__file__).parents[2]


def through(name, values):
    """An activation's outputs, passed on by weights of 1."""
    one = np.ones((1, 1), values.dtype)
    parameters = Parameters([Layer(one, None, Activation(name)), Layer(one, None, Activation("identity"))])
    examples = Examples(Rows(values[:, None].copy()), np.zeros(len(values), np.int32))
    member = Member(parameters, OptimiserState.at_rest(parameters), examples, Objective(), UpdateRule(), 1)
    return CompiledEngine().forward([member], [np.arange(len(values))])[0].ravel()


@pytest.mark.parametrize(("dtype", "limit"), [(np.float32, 80), (np.float64, 700)])
@pytest.mark.parametrize("name", ["exp", "sigmoid", "tanh", "silu"])
def test_vector_functions_are_right_to_the_last_places(name, dtype, limit):
    sizes = np.concatenate([np.geomspace(1e-20, limit, 2000), np.linspace(0, 20, 2000)])
    values = np.concatenate([sizes, -sizes]).astype(dtype)
    assert_allclose(through(name, values), Activation(name)(values.astype(np.float64)), rtol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_vector_functions_saturate(dtype):
    values = np.array([-1e30, -1e4, 1e4, 1e30], dtype)
    assert through("sigmoid", values).tolist() == [0, 0, 1, 1]
    assert through("tanh", values).tolist() == [-1, -1, 1, 1]
    assert through("exp", values).tolist() == [0, 0, np.inf, np.inf]


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_no_activation_hides_a_nan(name):
    assert np.isnan(through(name, np.array([np.nan, 1], np.float32))).tolist() == [True, False]


@pytest.mark.parametrize("head", [("cross_entropy", "softmax"), ("binary_cross_entropy", "sigmoid")])
def test_losses_hold_at_extreme_nets(head):
    member, order = build({"head": head, "hidden": ()}, np.float32)
    member.parameters.weights[0][...] *= 1e5
    [(ours, _)], [(plain, _)] = (e.loss_and_gradient([member], [order]) for e in (CompiledEngine(), ReferenceEngine()))
    assert ours.data == pytest.approx(plain.data, rel=1e-5)
    assert 1e4 < ours.data < np.inf


@pytest.mark.parametrize("engine", [CompiledEngine(), ReferenceEngine()])
def test_a_batch_with_no_weight_changes_nothing(engine):
    member, order = build({"sample_weights": "an empty batch", "name": "adam"})
    start = flat(member.parameters)
    assert engine.train([member], [order[14:28]], [np.ones(1)]) == [(0, 0)]
    assert member.state.steps == 0
    assert_array_equal(flat(member.parameters), start)


def test_threads_and_call_boundaries_do_not_change_a_bit():
    def train(threads, cuts):
        case = {"name": "adam", "dropout": 0.4, "hidden": (200, 200), "batch_size": 64}
        members, orders = zip(*(build(case, np.float32, rows=256, seed=seed) for seed in range(3)), strict=True)
        for part in np.split(np.arange(256), cuts):
            rates = [np.full(len(part) // 64, 0.01)] * 3
            CompiledEngine(threads).train(members, [order[part] for order in orders], rates)
        return [flat(member.parameters) for member in members]

    assert_array_equal(train(1, []), train(3, [64, 128]))


@pytest.mark.parametrize(
    "case",
    [
        {"hidden": (200, 200), "batch_size": 100, "input_scale": True},
        {"hidden": (300,), "batch_size": 500, "inputs": (70, 400), "outputs": 1},
        {"hidden": (90,), "batch_size": 200, "inputs": (20, 0)},
        {"hidden": (400, 400), "batch_size": 1},
    ],
    ids=str,
)
def test_a_team_of_any_size_gives_the_same_bits(case):
    def train(threads):
        member, order = build(case | {"name": "adam", "dropout": 0.4, "l2": OPTIONS["l2"][1]}, np.float32, rows=1111)
        assert design_for(TRAIN, member, len(order), threads).threads >= min(threads, 2)
        engine = CompiledEngine(threads)
        losses = [engine.train([member], [order], [falling_rates(member, order) / 10])[0] for _ in range(2)]
        return [*flat(member.parameters), *losses]

    assert train(1) == train(2) == train(7)


@pytest.mark.parametrize("hidden", [(19, 7), (16, 32), (1100, 5), (5, 1100)], ids=str)
@pytest.mark.parametrize("outputs", [2, 17])
def test_a_relu_inside_the_products_trains_as_the_plain_one(hidden, outputs):
    def train(engine):
        case = {"activation": "relu", "hidden": hidden, "outputs": outputs, "batch_size": 33, "l2": OPTIONS["l2"][1]}
        member, order = build(case)
        [loss] = engine.train([member], [order], [falling_rates(member, order)])
        return [*flat(member.parameters), *loss, *engine.forward([member], [order])[0].ravel()]

    assert_allclose(train(CompiledEngine()), train(ReferenceEngine()), atol=1e-12)


@pytest.mark.parametrize("inputs", [(13, 0), (0, 21), (5, 40)], ids=str)
def test_members_that_are_alike_keep_their_own_optimiser_state(inputs):
    def train(engine):
        first, order = build({"name": "adam", "inputs": inputs})
        start = first.parameters.map(np.copy)
        second = dataclasses.replace(first, parameters=start, state=OptimiserState.at_rest(start))
        for member, rows in [(first, order), (second, order[::-1]), (first, order), (second, order)]:
            engine.train([member], [rows], [falling_rates(member, rows)])
            member.state.velocity.weights[0][...] /= 2  # a change in place must count
        return [flat(tree) for each in (first, second) for tree in (each.parameters, each.state.squares)]

    assert_allclose(train(CompiledEngine()), train(ReferenceEngine()), atol=1e-12)


def test_a_team_that_is_short_of_cores_shrinks_for_a_while(monkeypatch):
    headcount, now = Headcount(), [0.0]
    monkeypatch.setattr("time.perf_counter", lambda: now[0])
    headcount.record(4, worked=3.8, elapsed=1)
    assert headcount.allowed(4) == 4
    headcount.record(4, worked=2.2, elapsed=1)
    assert headcount.allowed(4) == 2
    now[0] = 10
    assert headcount.allowed(4) == 4


@pytest.mark.parametrize("call_seconds", [0.002, 0.02])
@pytest.mark.parametrize(("cores", "least", "most"), [(4, 0, 0.05), (2, 0.8, 1)])
def test_thread_time_in_ticks_shrinks_only_a_team_that_is_short(monkeypatch, call_seconds, cores, least, most):
    tick = 1 / 64
    headcount, now = Headcount(tick), [0.0]
    monkeypatch.setattr("time.perf_counter", lambda: now[0])
    teams = []
    for share in np.random.default_rng(0).uniform(0.9, 1.1, int(60 / call_seconds)):
        team = headcount.allowed(4)
        began = now[0]
        ended = began + share * call_seconds
        headcount.record(team, min(team, cores) * tick * (ended // tick - began // tick), ended - began)
        now[0] = ended + call_seconds / 4
        teams.append(team)
    assert least <= np.mean(np.array(teams) < 4) <= most


@pytest.mark.parametrize("input_scale", [False, True])
def test_a_sparse_gradient_leaves_nothing_behind_for_the_next(input_scale):
    member, order = build({"inputs": (5, 40), "l2": OPTIONS["l2"][1], "input_scale": input_scale})
    engine = CompiledEngine()
    for rows in (order[:2], order[2:4], order[2:4]):
        [(_, ours)], [(_, plain)] = (each.loss_and_gradient([member], [rows]) for each in (engine, ReferenceEngine()))
        assert_allclose(flat(ours), flat(plain), atol=1e-12)


def test_a_call_that_overflows_leaves_nothing_behind_for_the_next():
    member, order = build({"activation": "relu"})
    engine, weights = CompiledEngine(), member.parameters.weights[0]
    [(_, expected)], kept = engine.loss_and_gradient([member], [order]), weights.copy()
    weights[...] = np.inf
    assert np.isnan(engine.loss_and_gradient([member], [order])[0][0].data)
    weights[...] = kept
    assert_array_equal(flat(engine.loss_and_gradient([member], [order])[0][1]), flat(expected))


@pytest.mark.parametrize("rows", [1, 2, 3, 256, 257, 5000])
def test_the_shuffle_is_numpys(rows):
    random, expected, order = np.random.RandomState(rows), np.arange(rows), np.arange(rows)
    state = state_of(random)
    for _ in range(3):
        random.shuffle(expected)
        shuffle(state, order)
    assert_array_equal(order, expected)
    assert_array_equal(state, state_of(random))


def test_masks_drop_their_share_independently():
    mask = masks.kept(0, 0, 0, (400, 500), 0.3)
    assert mask.mean() == pytest.approx(0.7, abs=0.005)
    others = [masks.kept(*key, (400, 500), 0.3) for key in [(1, 0, 0), (0, 1, 0), (0, 0, 1)]]
    for other in [*others, np.roll(mask, 1, 0), np.roll(mask, 1, 1)]:
        assert abs(np.corrcoef(mask.ravel(), other.ravel())[0, 1]) < 0.01


def test_idle_moments_never_go_subnormal_and_the_callers_mode_is_kept():
    member, order = build({"name": "adam", "batch_size": 1}, np.float32)
    engine, long_order = CompiledEngine(), np.tile(order, 45)
    engine.train([member], [order], [np.full(len(order), 1e-3)])
    member.examples.rows.dense[:, 0] = 0
    engine.train([member], [long_order], [np.full(len(long_order), 1e-3)])
    assert np.float32(1e-38) / np.float32(100) > 0
    if platform.machine() in ("x86_64", "AMD64"):
        assert not member.state.velocity.weights[0][0].any()


def test_ctrl_c_stops_a_long_call():
    member, order = build({"hidden": (300, 300), "batch_size": 1}, np.float32)
    order, engine = np.tile(order, 100_000), CompiledEngine()  # minutes of work
    engine.forward([member], [order[:1]])
    threading.Timer(0.5, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        engine.train([member], [order], [np.full(len(order), 1e-4)])
    assert member.state.steps < len(order)


def test_kernels_specialise_on_dtype_alone():
    member, order = build({})
    member.examples.rows.dense.flags.writeable = False
    CompiledEngine().train([member], [order.astype(np.int16)], [falling_rates(member, order).astype(np.float32)])
    dtypes = [str(signature[-2].dtype) for signature in run.signatures]
    assert len(dtypes) == len(set(dtypes))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda member, order: order.put(0, len(order)),
        lambda member, order: order.put(0, -1),
        lambda member, order: member.examples.targets.put(0, 3),
        lambda member, order: setattr(member.parameters.layers[0], "weights", np.ones((14, 19))),
        lambda member, order: setattr(member, "batch_size", 5),
        lambda member, order: setattr(member, "parameters", member.parameters.map(np.float32)),
        lambda member, order: dataclasses.replace(member.examples, weights=np.ones(3)),
        lambda member, order: dataclasses.replace(member.examples, weights=np.full(len(order), np.nan)),
        lambda member, order: setattr(member.state.velocity.layers[0], "weights", np.ones((1, 19))),
        lambda member, order: Rows(np.ones((3, 4)).T),
        lambda member, order: SparseRows(np.array([0, 1]), np.array([4], np.int32), np.ones(1), 4),
        lambda member, order: SparseRows(np.array([0, 2]), np.array([0], np.int32), np.ones(1), 4),
    ],
)
def test_what_would_read_out_of_bounds_is_refused(spoil):
    def attempt():
        member, order = build({"targets": "classes"})
        rates = falling_rates(member, order)
        spoil(member, order)
        CompiledEngine().train([member], [order], [rates])

    with pytest.raises(ValueError, match=r"must|not|out of range"):
        attempt()


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    result = subprocess.run(command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def test_a_fit_may_outlive_the_main_thread_and_its_engine_pickles():
    script = (
        "import pickle, threading; from tests.engines.test_compiled import CompiledEngine, build\n"
        "member, order = build({}); engine = CompiledEngine(2); engine.forward([member] * 2, [order] * 2)\n"
        "def late():\n"
        "    threading.main_thread().join()\n"
        "    print(len(pickle.loads(pickle.dumps(engine)).forward([member] * 2, [order] * 2)))\n"
        "threading.Thread(target=late).start()"
    )
    assert python("-c", script).stdout == "2\n"


def test_parity_holds_with_the_generic_processor(tmp_path):
    tests = ["tests/engines/test_parity.py", "tests/engines/test_lookups.py"]
    tests.append(f"{__file__}::test_vector_functions_are_right_to_the_last_places")
    result = python("-m", "pytest", "-qk", "not torch", *tests, NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=str(tmp_path))
    assert " passed" in result.stdout


def test_the_cache_is_used_until_it_is_damaged_or_any_kernel_changes(tmp_path):
    package = shutil.copytree(Path(glassnet.__file__).parent, tmp_path / "glassnet", ignore=lambda *_: ["__pycache__"])
    script = (
        "import logging; logging.basicConfig(level='INFO'); import numpy as np\n"
        "from tests.engines.test_compiled import through; print(through('sigmoid', np.zeros(1)))"
    )

    def compiled_and_result():
        result = python("-c", script, PYTHONPATH=str(tmp_path))
        return "Compiling" in result.stderr, result.stdout.strip()

    assert compiled_and_result() == (True, "[0.5]")
    assert compiled_and_result() == (False, "[0.5]")
    for cached in package.rglob("*.nbc"):
        cached.write_bytes(cached.read_bytes()[:100])
    assert compiled_and_result() == (True, "[0.5]")
    callee = package / "engines" / "compiled" / "elementary.py"
    callee.write_text(callee.read_text("utf-8").replace("return 1.0 / (exp", "return 4.0 / (exp"), "utf-8")
    assert compiled_and_result() == (True, "[2.]")
