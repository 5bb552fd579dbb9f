import numpy as np
import pytest

from glassnet.core.activations import Activation
from glassnet.core.layers import Layer, Parameters
from glassnet.prediction.forward import forward_logits
from glassnet.rows import Rows
from glassnet.training.tabular.merging import Pass, merge


def rows_of(random, n_rows, spread=1.0):
    return Rows((spread * random.normal(size=(n_rows, 6))).astype(np.float32))


def network_of(weights, biases, activation):
    names = [activation] * (len(weights) - 1) + ["identity"]
    layers = [Layer(*each, Activation(name)) for *each, name in zip(weights, biases, names, strict=True)]
    return Parameters(layers).map(lambda array: array.astype(np.float32))


def merged(networks, shares, rows):
    passes = [Pass.of(network, rows @ network.weights[0]) for network in networks]
    logits = np.average([forward_logits(network, rows).T for network in networks], 0, shares).astype(np.float32)
    row_weights = np.full(len(rows), 1 / len(rows), np.float32)
    return merge(passes, np.array(shares), logits, row_weights, 0.01 / logits.var(axis=1).clip(1e-9))


@pytest.mark.parametrize("activation", ["relu", "silu"])
def test_neurons_that_are_dead_or_repeated_go_and_new_rows_get_the_same(activation):
    random = np.random.default_rng(0)
    first, second = random.normal(size=(6, 5)), random.normal(size=(5, 4))
    networks = []
    for _ in range(3):
        copies, next_copies = random.permutation(40) % 5, random.permutation(40) % 4
        weights = [first[:, copies], second[copies][:, next_copies] / 8, random.normal(size=(40, 2))]
        networks.append(network_of(weights, [np.zeros(40), np.repeat([-1000, 0], 20), np.ones(2)], activation))
    shares = [0.6, 0.3, 0.1]

    network = merged(networks, shares, rows_of(random, 1000))

    new = rows_of(random, 500)
    wanted = np.average([forward_logits(each, new) for each in networks], 0, shares)
    assert network.sizes == [6, 8, 8, 2]
    assert np.abs(forward_logits(network, new) - wanted).max() < 0.02 * wanted.std()


def test_a_straight_line_is_kept_well_past_the_rows_that_were_fitted():
    random = np.random.default_rng(0)
    inputs, outputs = random.normal(size=(6, 64)), random.normal(size=(64, 1))
    line = network_of([inputs, outputs], [np.full(64, 100), np.zeros(1)], "relu")

    network = merged([line], [1.0], rows_of(random, 1000))

    far = rows_of(random, 100, spread=4)
    wanted = forward_logits(line, far)
    assert network.sizes == [6, 8, 1]
    assert np.abs(forward_logits(network, far) - wanted).max() < 0.02 * wanted.std()


def test_a_network_whose_neurons_are_all_dead_gives_its_constant():
    random = np.random.default_rng(0)
    weights = [random.normal(size=(6, 16)), random.normal(size=(16, 16)), random.normal(size=(16, 1))]
    dead = network_of(weights, [np.full(16, -100), np.full(16, -1), np.full(1, 3)], "relu")
    rows = rows_of(random, 100)
    np.testing.assert_allclose(forward_logits(merged([dead], [1.0], rows), rows), 3, atol=1e-3)
