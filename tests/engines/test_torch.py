"""What is particular to the GPU engine: members in one product, blocks and pieces, graphs, and the device's memory."""

import _thread
import copy
import dataclasses
import pickle
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from glassnet import GlassnetError
from glassnet.core.updates import RULES, OptimiserState
from glassnet.engines.contract import Examples
from glassnet.engines.reference import ReferenceEngine
from glassnet.rows import Rows, SparseRows
from tests.engines.cases import OPTIONS, assert_close, build, falling_rates, flat, generate
from tests.engines.roster import DEVICES, torch_engine
from tests.engines.test_parity import TOLERANCE, assert_same

GPU = "glassnet.engines.gpu"
# All that the table recipe uses, and the rest of what a step keeps count of.
BUSY = {
    "name": "adam",
    "activation": "silu",
    "dropout": 0.4,
    "input_scale": True,
    "inputs": (5, 40),
    "loss_weights": True,
}
BUSY |= {"sample_weights": "an empty batch", "targets": "classes", "label_smoothing": 0.1}
BUSY |= {option: OPTIONS[option][1] for option in ("l2", "decay")}


@pytest.fixture(params=DEVICES)
def engine(request):
    return torch_engine(request.param)


@pytest.fixture
def card():
    return torch_engine("cuda")


@pytest.fixture
def built(torch, monkeypatch):
    """The design of each workspace that is made, and so of each graph."""
    from glassnet.engines.gpu.workspace import Workspace

    designs = []
    monkeypatch.setattr(f"{GPU}.engine.Workspace", lambda *given: designs.append(given[0]) or Workspace(*given))
    return designs


def team(case, dtype, lengths):
    """Members of one shape on the same examples, each with its own weights, seed, count of steps and rows."""
    first, order = build(case, dtype)
    members = [
        dataclasses.replace(build(case, dtype, seed=seed)[0], examples=first.examples) for seed in range(len(lengths))
    ]
    for number, member in enumerate(members):
        member.state.steps = 3 * number
    return members, [np.roll(order, 14 * number)[:length] for number, length in enumerate(lengths)]


def train(engine, members, orders):
    rates = [falling_rates(*each) * (1 + 0.1 * n) for n, each in enumerate(zip(members, orders, strict=True))]
    return engine.train(members, orders, rates)


def trained(engine, case=BUSY, dtype=np.float32):
    members, orders = team(case, dtype, [47, 30])
    losses = [train(engine, members, orders) for _ in range(2)]
    return np.concatenate([np.ravel(losses), *(flat(member.parameters) for member in members)])


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("rule", RULES)
def test_members_together_match_the_reference_alone(engine, built, rule, dtype):
    def observe(engine):
        sharp = team(BUSY | {"name": rule, "activation": "relu", "hidden": (9,)}, dtype, [47, 43, 42, 5])
        smooth = team(BUSY | {"name": rule, "inputs": (13, 0)}, dtype, [28, 29, 47])
        members, orders = ([both[n] for n in (0, 4, 1, 5, 2, 6, 3)] for both in map(list.__add__, sharp, smooth))
        starts = [flat(member.parameters) for member in members]
        seen = [*train(engine, members, orders), *train(engine, members[2:], orders[2:])]  # two finish early
        seen += engine.forward(members, orders)
        for loss, gradient in engine.loss_and_gradient(members, orders):
            seen += [loss, flat(gradient)]
        for member, start in zip(members, starts, strict=True):
            seen += [flat(member.parameters) - start, flat(member.state.velocity)]
        return seen, [member.state.steps for member in members]

    (ours, our_steps), (plain, steps) = observe(engine), observe(ReferenceEngine())
    assert our_steps == steps
    for actual, expected in zip(ours, plain, strict=True):
        assert_close(actual, expected, TOLERANCE[dtype] * 10)
    assert [design.members for design in built] == [4, 3, 3, 2, 4, 3]


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_a_member_whose_rows_have_no_weight_stays_as_it_was(engine, dtype):
    members, [order, _] = team(BUSY, dtype, [47, 47])
    train(engine, members, [order, order])
    idle, weightless = members[0], order[14:28]
    before = [idle.state.steps, *flat(idle.parameters), *flat(idle.state.velocity), *flat(idle.state.squares)]
    for orders in ([weightless, order], [weightless, weightless]):
        assert train(engine, members, orders)[0] == (0, 0)
        loss, gradient = engine.loss_and_gradient(members, orders)[0]
        assert (loss, flat(gradient).any()) == ((0, 0), False)
    assert before == [idle.state.steps, *flat(idle.parameters), *flat(idle.state.velocity), *flat(idle.state.squares)]


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize(("turn", "pieces"), [(2**26, 1), (400, 3)])
def test_calls_of_several_blocks_and_batches_of_several_pieces(engine, built, monkeypatch, turn, pieces, dtype):
    monkeypatch.setattr(f"{GPU}.timetable.TURN_NUMBERS", turn)
    monkeypatch.setattr(f"{GPU}.timetable.MOST_TURNS", 2)
    assert_same(engine, BUSY, dtype)
    assert (built[-1].turns, built[-1].pieces) == (2, pieces)


def test_wide_sparse_rows_are_written_out_a_few_at_a_time(engine, monkeypatch):
    from glassnet.engines.gpu.data import DeviceExamples

    sizes, gather = [], DeviceExamples.gather_inputs
    monkeypatch.setattr(
        DeviceExamples, "gather_inputs", lambda *given: sizes.append(given[1].numel()) or gather(*given)
    )
    for limit in ("TURN_NUMBERS", "BLOCK_NUMBERS"):
        monkeypatch.setattr(f"{GPU}.timetable.{limit}", 800_000)
    assert_same(engine, {"inputs": (2, 100_000), "hidden": (3,)}, np.float64, rows=20)
    assert max(sizes) == 7


def test_a_column_named_twice_in_a_row_adds_up(engine):
    member, _ = build({"inputs": (0, 21)})
    twice = SparseRows(np.array([0, 3, 3, 4]), np.array([7, 2, 7, 0], np.int32), np.array([1.0, 2, 4, 8]), 21)
    member.examples = Examples(Rows(np.empty((3, 0)), twice), member.examples.targets[:3])
    [ours], [plain] = (each.forward([member], [np.array([0, 1, 2, 0])]) for each in (engine, ReferenceEngine()))
    assert_close(ours, plain, 1e-12)


@pytest.mark.parametrize(
    "change",
    [
        lambda member: member.state.velocity.weights[0].put(7, 1),
        lambda member: member.state.squares.input_scale.fill(0.5),
        lambda member: member.parameters.layers[-1].biases.put(0, 1),
        lambda member: setattr(member, "parameters", member.parameters.map(lambda array: np.asfortranarray(array / 2))),
        lambda member: setattr(member, "parameters", member.parameters.map(np.flip)),
        lambda member: setattr(member, "state", OptimiserState.at_rest(member.parameters)),
        lambda member: setattr(member, "seed", 5),
    ],
)
def test_what_the_caller_changes_between_calls_counts(engine, monkeypatch, change):
    monkeypatch.setattr(f"{GPU}.stack.THREADED_COPY", 50)

    def result(engine):
        member, order = build(BUSY, np.float32)
        member.examples.rows.dense.flags.writeable = False
        for _ in range(3):
            train(engine, [member], [order])
            train(engine, [member], [order])
            change(member)
        train(engine, [member], [order.astype(np.uint8)[::-1]])
        return flat(member.parameters)

    assert_close(result(engine), result(ReferenceEngine()), 1e-4)


def test_a_stream_of_examples_reuses_the_workspace_and_leaves_nothing_behind(engine, built):
    member, _ = build(BUSY, np.float32)
    twin, plain = copy.deepcopy(member), ReferenceEngine()
    for seed in range(4):
        fresh, order = build(BUSY, np.float32, rows=40 + 30 * seed, seed=seed)
        member.examples = twin.examples = fresh.examples
        assert_close(train(engine, [member], [order]), train(plain, [twin], [order]), 1e-4)
        [on_device] = map(weakref.ref, engine._resident.values())
        fresh = member.examples = twin.examples = None
        assert on_device() is None
    assert len(built) == 1


def test_workspaces_of_shapes_that_are_outgrown_are_let_go(engine):
    for width in range(1, 8):
        train(engine, *team({"hidden": (width,)}, np.float64, [5]))
    assert len(engine._workspaces) == 3


@pytest.mark.parametrize("activation", ["relu", "silu"])
def test_an_overflow_shows_in_its_own_members_loss_alone_and_leaves_nothing_behind(engine, activation):
    case = BUSY | {"activation": activation, "l2": OPTIONS["l2"][0]}
    expected, (members, orders) = trained(engine, case), team(case, np.float32, [47, 30])
    members[0].parameters.weights[0][0, 0] = np.nan
    assert np.isnan([loss.data for loss in train(engine, members, orders)]).tolist() == [True, False]
    assert_array_equal(trained(engine, case), expected)


@pytest.mark.parametrize("head", [("cross_entropy", "softmax"), ("binary_cross_entropy", "sigmoid")])
def test_losses_hold_at_extreme_nets(engine, head):
    def result(engine):
        member, order = build({"head": head, "hidden": ()}, np.float32)
        member.parameters.weights[0][...] *= 1e5
        return train(engine, [member], [order])[0].data, flat(member.state.velocity)

    for ours, plain in zip(result(engine), result(ReferenceEngine()), strict=True):
        assert_close(ours, plain, 1e-4)


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_fits_in_several_threads_give_the_bits_of_one_alone(engine, dtype):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: trained(copy.deepcopy(engine), dtype=dtype), range(6)))
    assert_array_equal(results, [trained(pickle.loads(pickle.dumps(engine)), dtype=dtype)] * 6)


@pytest.mark.parametrize("head", [("cross_entropy", "softmax"), ("sse", "tanh")])
def test_pytorchs_settings_neither_matter_nor_change(torch, engine, head):
    case = BUSY | {"hidden": (64, 64), "head": head}
    expected = trained(copy.copy(engine), case)
    torch.set_default_dtype(torch.float64)
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.inference_mode(), torch.autocast(engine.device), torch.device("meta"):
            assert_close(trained(engine, case), expected, 2e-6)
            assert torch.is_inference_mode_enabled()
        assert_close(trained(engine, case), expected, 2e-6)
        assert torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_default_dtype(torch.float32)
        torch.set_float32_matmul_precision("highest")


def test_ctrl_c_stops_a_long_call_and_leaves_the_member_as_it_was(engine):
    member, order = build({"hidden": (900, 900), "batch_size": 1}, np.float32)
    train(engine, [member], [order[:2]])
    twin, long_order = copy.deepcopy(member), np.tile(order, 20_000)
    threading.Timer(0.5, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        engine.train([member], [long_order], [np.full(len(long_order), 1e-4)])
    assert train(engine, [member], [order[:2]]) == train(copy.copy(engine), [twin], [order[:2]])


@pytest.mark.parametrize("spoil", [lambda order: order.put(0, len(order)), lambda order: order.put(0, -1)])
def test_a_row_that_is_not_there_is_refused_in_any_call(engine, spoil):
    members, orders = team({}, np.float64, [47])
    train(engine, members, orders)
    spoil(orders[0])
    for each in (engine, copy.copy(engine)):
        with pytest.raises(ValueError, match="row numbers"):
            train(each, members, orders)


def test_running_out_of_memory_is_one_line(torch, engine, monkeypatch):
    def refuse(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.\nSee the documentation")

    monkeypatch.setattr(f"{GPU}.data.upload", refuse)
    with pytest.raises(GlassnetError, match=r"^the device '\S+' ran out of memory; .*'cpu'$"):
        trained(engine)


@pytest.mark.parametrize(
    ("name", "is_built", "cards", "message"),
    [
        ("cuda", False, 0, "needs a CUDA build of PyTorch"),
        ("cuda", True, 0, "says: The driver is too old; check nvidia-smi"),
        ("cuda:1", True, 1, "finds 1 card, numbered from 0; use 'cuda'$"),
        ("cuda:2", True, 2, "or up to 'cuda:1'$"),
        ("gpu", True, 1, "unknown device 'gpu'"),
    ],
)
def test_a_device_that_is_not_there(torch, monkeypatch, name, is_built, cards, message):
    from glassnet.engines.gpu import TorchEngine

    def init():
        if not cards:
            raise RuntimeError("The driver is too old. Please update it.\nOr not.")

    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: is_built)
    monkeypatch.setattr(torch.cuda, "init", init)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: cards)
    with pytest.raises(GlassnetError, match=message) as error:
        TorchEngine(name)
    assert "\n" not in str(error.value)


class TestOnACard:
    def test_the_usual_networks_take_the_fused_step(self, card):
        pytest.importorskip("triton")
        from glassnet.engines.gpu.fused import FusedTurns

        trained(card)
        assert [type(workspace._turns) for workspace in card._workspaces.values()] == [FusedTurns]

    @pytest.mark.parametrize("size", range(3))
    def test_each_size_of_tile(self, card, monkeypatch, size):
        from glassnet.engines.gpu import fused

        monkeypatch.setattr(fused, "TILES", {0: list(fused.TILES.values())[size]})
        case = BUSY | {"inputs": (70, 40), "hidden": (130, 67), "outputs": 100, "batch_size": 90, "dropout": 0.8}
        assert_same(card, case, np.float32, rows=333)

    def test_without_triton(self, card, monkeypatch):
        monkeypatch.setattr(f"{GPU}.fused.has_triton", lambda _: False)
        for case in generate(mixtures=10)[-10:]:
            assert_same(card, *case.values, np.float32)

    @pytest.mark.parametrize("dtype", TOLERANCE)
    def test_fit_after_fit_takes_no_more_memory(self, torch, card, dtype):
        held = []
        for _ in range(8):
            trained(copy.copy(card), dtype=dtype)
            held.append((torch.cuda.memory_allocated(), torch.cuda.memory_reserved()))
        assert held[2] == held[-1]

    def test_a_graph_outlives_those_before_it(self, torch, card):
        older = copy.copy(card)
        expected = trained(older, dtype=np.float64)
        trained(card, dtype=np.float64)
        del older
        torch.cuda.empty_cache()
        assert_array_equal(trained(card, dtype=np.float64), expected)

    def test_really_running_out_of_memory(self, torch, card):
        member, order = build({"hidden": (6000, 6000), "name": "adam"}, np.float32)
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction(2e8 / torch.cuda.mem_get_info()[1])
        try:
            with pytest.raises(GlassnetError, match="ran out of memory"):
                train(card, [member], [order])
        finally:
            torch.cuda.set_per_process_memory_fraction(1.0)
        assert np.isfinite(trained(card)).all()
