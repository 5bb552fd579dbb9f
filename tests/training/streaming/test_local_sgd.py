"""Combining a member's replicas."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from glassnet.core.activations import Activation
from glassnet.core.initialisers import initialise
from glassnet.core.updates import OptimiserState
from glassnet.engines.contract import Loss
from glassnet.training.streaming.local_sgd import combine
from glassnet.training.streaming.tasks import MemberState


def network(seed):
    weights = initialise([30, 40, 2], [Activation("relu"), Activation("softmax")], "he", np.random.default_rng(seed))
    return weights.map(lambda array: array.astype(np.float32))


def at_rest():
    return MemberState(network(0), OptimiserState.at_rest(network(0)))


@pytest.mark.parametrize(("n_replicas", "momentum"), [(2, 2 / 3), (4, 0.8), (16, 0.9)])
def test_rounds_are_pytorchs_nesterov_steps_toward_the_replicas_mean(n_replicas, momentum):
    torch = pytest.importorskip("torch")
    state = at_rest()
    theirs = [torch.tensor(array) for array in state.parameters.arrays()]
    optimiser = torch.optim.SGD(theirs, lr=1, momentum=momentum, nesterov=True)
    for seeds in np.arange(1, 1 + 3 * n_replicas).reshape(3, -1):
        replicas = [network(seed) for seed in seeds]
        for index, weights in enumerate(theirs):
            weights.grad = weights - torch.tensor(np.mean([each.arrays()[index] for each in replicas], axis=0))
        optimiser.step()
        state = combine(state, *(MemberState(each, None) for each in replicas))
        for ours, weights in zip(state.parameters.arrays(), theirs, strict=True):
            assert ours.dtype == np.float32
            assert_allclose(ours, weights.numpy(), atol=1e-6)


def test_the_first_round_is_the_plain_mean_and_leaves_no_momentum():
    combined = combine(at_rest(), MemberState(network(1), None), MemberState(network(2), None), is_first_round=True)
    assert_allclose(combined.parameters.weights[0], (network(1).weights[0] + network(2).weights[0]) / 2)
    assert not any(array.any() for array in combined.optimiser.velocity.arrays())


def test_combining_can_be_repeated_and_averages_the_loss():
    states = at_rest(), MemberState(network(1), None, Loss(1, 0)), MemberState(network(2), None, Loss(2, 1))
    first, second = combine(*states), combine(*states)
    assert_array_equal(first.parameters.weights[0], second.parameters.weights[0])
    assert first.loss == Loss(1.5, 0.5)


def test_the_combined_member_is_eight_bytes_for_each_weight():
    combined = combine(at_rest(), MemberState(network(1), None), MemberState(network(2), None))
    n_weights = sum(array.size for array in combined.parameters.arrays())
    assert combined.__sizeof__() == 8 * n_weights < len(pickle.dumps(combined)) < 10 * n_weights
