"""Products in bfloat16, against the reference engine with operands that PyTorch has rounded."""

import dataclasses
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from glassnet.core import descent, propagation
from glassnet.engines.compiled import CompiledEngine
from glassnet.engines.compiled.job import design_for
from glassnet.engines.compiled.machine import HAS_BFLOAT16
from glassnet.engines.compiled.records import TRAIN
from glassnet.engines.reference import ReferenceEngine
from tests.engines.cases import OPTIONS, build, falling_rates, flat

pytestmark = pytest.mark.skipif(not HAS_BFLOAT16, reason="needs AVX512-BF16")

# Each case, and which of its layers are large enough.
CASES = [
    ({"inputs": (70, 0), "hidden": (67, 49), "batch_size": 33}, [0, 1]),
    ({"inputs": (48, 0), "hidden": (128, 64), "outputs": 50, "activation": "relu", "batch_size": 64}, [0, 1, 2]),
    ({"inputs": (63, 0), "hidden": (79, 95), "activation": "relu", "biases": False, "batch_size": 50}, [0, 1]),
    ({"inputs": (49, 0), "hidden": (49,), "batch_size": 201}, [0]),  # each chunk has its own gradient
    ({"inputs": (50, 0), "hidden": (200, 200), "batch_size": 401, "dropout": 0.4, "outputs": 1}, [0, 1]),  # blocks
    ({"inputs": (2101, 0), "hidden": (48,), "activation": "relu", "batch_size": 40}, [0]),  # over a tile's depth
    ({"hidden": (50, 47, 60, 51), "activation": "silu", "batch_size": 40, "l2": OPTIONS["l2"][1]}, [3]),
    ({"inputs": (60, 40), "hidden": (60, 60), "batch_size": 40}, [1]),
    ({"inputs": (60, 0), "hidden": (60, 60), "input_scale": True, "batch_size": 40, "sample_weights": "uneven"}, [1]),
]


def rounded(array):
    return pytest.importorskip("torch").tensor(array).bfloat16().float().numpy()


class Rounding(np.ndarray):
    """Weights that round whatever they multiply."""

    def __rmatmul__(self, left):
        return rounded(left) @ np.asarray(self)


def round_operands(monkeypatch, large):
    """Make `core` round both operands of these layers' products."""

    def network(parameters):
        copy = parameters.map(np.copy)
        for layer in (copy.layers[index] for index in large):
            layer.weights = rounded(layer.weights).view(Rounding)
            layer.biases = None if layer.biases is None else rounded(layer.biases)
        return copy

    def each(arrays):
        return [rounded(array) if index in large else array for index, array in enumerate(arrays)]

    def summed_gradient(parameters, values, deltas):
        values = dataclasses.replace(values, signals=each(values.signals))
        return propagation.summed_gradient(parameters, values, each(deltas))

    monkeypatch.setattr(descent, "forward", lambda given, *rest: propagation.forward(network(given), *rest))
    monkeypatch.setattr(descent, "backward", lambda given, *rest: propagation.backward(network(given), *rest))
    monkeypatch.setattr(descent, "summed_gradient", summed_gradient)


def changes(engine, case, dtype=np.float32):
    """How each array moves in two batches, and a third of one row."""
    member, order = build(case, dtype, rows=2 * case["batch_size"] + 1)
    start = member.parameters.map(np.copy)
    engine.train([member], [order], [falling_rates(member, order) * 5])
    return [after - before for after, before in zip(member.parameters.arrays(), start.arrays(), strict=True)]


@pytest.mark.parametrize(("case", "large"), CASES, ids=str)
def test_steps_are_those_with_rounded_operands(case, large, monkeypatch):
    ours, plain = changes(CompiledEngine(bfloat16=True), case), changes(ReferenceEngine(), case)
    round_operands(monkeypatch, large)
    expected = changes(ReferenceEngine(), case)
    # Sums in another order round a few operands the other way, so the match is judged by what rounding itself does.
    for our_array, plain_array, array in zip(ours, plain, expected, strict=True):
        assert np.linalg.norm(our_array - array) < 0.25 * np.linalg.norm(plain_array - array)


@pytest.mark.parametrize(
    ("case", "dtype"),
    [
        ({"inputs": (47, 0), "hidden": (100, 47), "batch_size": 64}, np.float32),
        ({"inputs": (100, 0), "hidden": (100,), "batch_size": 31}, np.float32),
        ({"inputs": (100, 0), "hidden": (100,), "batch_size": 64}, np.float64),
    ],
    ids=str,
)
def test_small_layers_and_float64_are_not_rounded(case, dtype):
    np.testing.assert_equal(changes(CompiledEngine(bfloat16=True), case, dtype), changes(CompiledEngine(), case, dtype))


def test_validation_is_not_rounded():
    member, order = build({"inputs": (100, 0), "hidden": (100,)}, np.float32)
    assert_array_equal(*(CompiledEngine(1, bfloat16).forward([member], [order]) for bfloat16 in (True, False)))


@pytest.mark.parametrize("case", [CASES[index][0] for index in (1, 3, 4, 5)], ids=str)
def test_threads_and_call_boundaries_do_not_change_a_bit(case):
    def train(threads, cuts):
        member, order = build(case | {"name": "adam"}, np.float32, rows=1111)
        assert design_for(TRAIN, member, len(order), threads).threads >= min(threads, 2)
        engine = pickle.loads(pickle.dumps(CompiledEngine(threads, bfloat16=True)))
        for part in np.split(order, cuts):
            engine.train([member], [part], [np.full(member.steps_for(part), 0.001)])
        return flat(member.parameters).tobytes()

    assert train(1, []) == train(2, []) == train(7, [case["batch_size"]])
