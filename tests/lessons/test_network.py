import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from glassnet import GlassnetError, Network

XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


def small():
    return Network([2, 3, 1], init="uniform", random_state=0)


def test_backpropagation_learns_xor():
    network = small()
    for _ in range(600):
        network.epoch(*XOR, learning_rate=0.8, momentum=0.9)
    assert network.forward(XOR[0]).output.ravel().round().tolist() == XOR[1]


def test_a_batch_sums_or_averages_its_examples_gradients():
    alone = [small().backward(x, t) for x, t in zip(*XOR, strict=True)]
    summed = sum(each.weight_gradients[0] for each in alone)
    assert_allclose(small().step(*XOR, 0.5).weight_changes[0], -0.5 * summed)
    assert_allclose(small().step(*XOR, 0.5, reduction="mean").weight_changes[0], -0.5 * summed / 4)
    assert small().backward(*XOR).loss == pytest.approx(sum(each.loss for each in alone))


@pytest.mark.parametrize(("batch_size", "sizes"), [(1, [1, 1, 1, 1]), (3, [3, 1]), (4, [4])])
def test_an_epoch_takes_a_step_for_each_batch(batch_size, sizes):
    assert [len(step.output) for step in small().epoch(*XOR, batch_size=batch_size)] == sizes


def test_only_step_moves_the_weights_and_records_keep_their_own():
    given = np.array([[0.5], [0.5]])
    network = Network.from_weights([given])
    network.backward(*XOR)
    assert_array_equal(network.weights[0], given)
    first = network.step(*XOR)
    network.step(*XOR)
    assert given.tolist() == [[0.5], [0.5]]
    assert_allclose(first.weights[0], given + first.weight_changes[0])


def test_a_dropped_neuron_neither_speaks_nor_learns():
    step = small().step([1, 1], [0], masks=[[1, 0, 1]])
    assert (step.outputs[0] != 0).tolist() == (step.deltas[0] != 0).tolist() == [True, False, True]
    assert (step.weight_changes[1].ravel() != 0).tolist() == [True, False, True]


def test_frozen_biases_ignore_earlier_momentum():
    network = small()
    network.step(*XOR, momentum=0.9)
    assert not np.concatenate(network.step(*XOR, momentum=0.9, train_biases=False).bias_changes).any()


def test_adam_starts_afresh_after_another_solver():
    network = small()
    network.step(*XOR, momentum=0.9)
    assert_allclose(abs(network.step(*XOR, 0.01, solver="adam").weight_changes[1]), 0.01, rtol=1e-4)


def test_values_print_by_layer():
    network = Network.from_weights([[[2.0], [-1.0]]], activation="leaky_relu", leaky_slope=0.1)
    assert repr(network) == "Network([2, 1], activation=[leaky_relu(0.1)], loss='half_sse')"
    assert repr(network.backward([0, 1], [1])).splitlines() == [
        "loss 0.605",
        "layer 1",
        "  nets             [-1.]",
        "  outputs          [-0.1]",
        "  deltas           [0.11]",
        "  weight_gradients [[ 0.  ]",
        "                    [-0.11]]",
    ]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Network([3]), "inputs and then each layer"),
        (lambda: Network([3, 0, 1]), "at least 1, not 0"),
        (lambda: Network([2, 1], "sigmod"), "did you mean 'sigmoid'"),
        (lambda: Network([2, 2, 1], ["relu"]), "1 activation for 2 layers"),
        (lambda: Network([2, 1], loss="cross_entropy"), "use 'binary_cross_entropy'"),
        (lambda: Network([2, 1], init="uniform", init_range=(1, 1)), "a low and a higher"),
        (lambda: Network.from_weights([[[1, 2]], [[1, 2]]]), "layer 2's weights have 1 row"),
        (lambda: Network.from_weights([[[1, 2]]], [[1]]), "one bias for each"),
        (lambda: Network.from_weights([[[1, 2], [3]]]), "rows of equal length"),
        (lambda: Network([2, 1], init_range=(0, 1)), "takes no range"),
        (lambda: Network([2, 1], "softmax"), "always 1"),
        (lambda: small().step(*XOR, solver="adam", momentum=0.5), "takes no momentum"),
        (lambda: small().forward([1, 1], masks=[[1, 0, 3]]), "0 or 1"),
        (lambda: small().forward([1, 2, 3]), "needs 2 inputs"),
        (lambda: small().forward([1, np.nan]), "must be finite"),
        (lambda: small().backward(XOR[0], [0, 1]), "1 target for each of 4 examples"),
        (lambda: small().step(*XOR, momentum=1), "below 1"),
        (lambda: small().step(*XOR, float("nan")), "learning rate"),
        (lambda: small().forward([1, 1], masks=[[1, 0]]), "each hidden layer"),
        (lambda: Network([1, 2], "softmax", loss="cross_entropy").backward([1], [0, 2]), "from 0 to 1"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(GlassnetError, match=message):
        mistake()
