import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from glassnet import Network
from glassnet.core.activations import Activation
from glassnet.core.dropout import inverted_mask, scaled_for_testing
from glassnet.core.losses import LOSSES
from glassnet.core.propagation import forward
from glassnet.core.schedules import Schedule


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("loss", "name", "net", "target", "expected", "delta"),
    [
        ("cross_entropy", "softmax", [1e4, -1e4, 0], [0, 1, 0], 2e4, [-1, 1, 0]),
        ("cross_entropy", "softmax", [1e4, -1e4, 0], [1, 0, 0], 0, [0, 0, 0]),
        ("binary_cross_entropy", "sigmoid", [1e4, -1e4], [0, 1], 2e4, [-1, 1]),
        ("half_sse", "sigmoid", [1e4, -1e4], [0, 1], 1, [0, 0]),
        ("poisson", "exp", [-1e4, -1e4], [0, 1], 1e4 - 1, [0, 1]),
    ],
)
def test_losses_are_exact_at_extreme_nets(loss, name, net, target, expected, delta, dtype):
    activation, net = Activation(name), np.array([net], dtype)
    losses, deltas = LOSSES[loss](net, activation(net), np.array([target], dtype), activation)
    assert (losses.tolist(), deltas.tolist()) == ([expected], [delta])


def test_sigmoid_keeps_its_precision_in_the_tail():
    net = np.linspace(-700, 40, 99)
    assert_allclose(Activation("sigmoid")(net), special.expit(net), rtol=1e-14)


def test_time_based_decay_is_recursive_and_by_epoch():
    schedule = Schedule(0.9, "time", decay=0.5)
    expected = [0.9, 0.9 / 1.5, 0.9 / 1.5 / 2, 0.9 / 1.5 / 2 / 2.5]
    assert_allclose([schedule.rates(epoch, 2) for epoch in range(4)], np.repeat(expected, 2).reshape(4, 2))


@pytest.mark.parametrize("name", ["exponential", "cosine"])
def test_schedules_match_pytorch(torch, name):
    optimiser = torch.optim.SGD([torch.zeros(1)], lr=0.3)
    schedulers = torch.optim.lr_scheduler
    theirs = (
        schedulers.CosineAnnealingLR(optimiser, 8)
        if name == "cosine"
        else schedulers.ExponentialLR(optimiser, np.exp(-0.2))
    )
    for epoch in range(8):
        assert Schedule(0.3, name, 0.2, horizon=8).rates(epoch, 3)[0] == pytest.approx(theirs.get_last_lr()[0])
        optimiser.step()
        theirs.step()


def test_warm_up_climbs_and_cosine_stays_at_zero():
    assert_allclose(Schedule(1, warm_up=0.5).rates(0, 4), [0.5, 1, 1, 1])
    assert Schedule(1, "cosine", horizon=2).rates(3, 2).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("init", "deviation", "bound"),
    [
        ("xavier_normal", (2 / 500) ** 0.5, None),
        ("xavier_uniform", (2 / 500) ** 0.5, (6 / 500) ** 0.5),
        ("he", (2 / 400) ** 0.5, None),
        ("uniform", 3**-0.5, 1),
    ],
)
def test_initialisers_have_their_spread_and_shape(init, deviation, bound):
    weights = Network([400, 100], init=init, random_state=0).weights[0]
    assert weights.std() == pytest.approx(deviation, rel=0.02)
    assert abs(weights.mean()) < deviation / 50
    if bound:
        assert 0.99 * bound < abs(weights).max() <= bound
    else:
        assert abs(weights).max() > 3 * deviation


def test_uniform_takes_a_range_for_weights_and_biases():
    network = Network([30, 30], init="uniform", init_range=(0.2, 0.3), random_state=0)
    for array in (network.weights[0], network.biases[0]):
        assert 0.2 <= array.min() < array.max() <= 0.3


def test_momentum_carries_the_whole_change_when_the_rate_changes():
    network = Network.from_weights([[[0.0]]], activation="identity")
    first = network.step([1], [1], learning_rate=0.5, momentum=0.9).weight_changes[0].item()
    second = network.step([1], [1], learning_rate=0.1, momentum=0.9).weight_changes[0].item()
    assert (first, second) == pytest.approx((0.5, 0.1 * 0.5 + 0.9 * 0.5))  # PyTorch's would be 0.1·(0.5 + 0.9·1)


def test_inverted_dropout_equals_weights_scaled_at_test_time():
    random, rates = np.random.default_rng(0), [0.5, 0.2]
    classic = Network([4, 6, 5, 2], ["tanh", "relu", "sigmoid"], init="uniform", random_state=1).parameters
    inputs, kept = random.normal(size=(7, 4)), [random.random((7, 6)) > 0.5, random.random((7, 5)) > 0.2]

    # The network that the classic method tests with is, under inverted masks, the very one that it trains.
    tested = scaled_for_testing(classic, rates)
    assert_allclose(tested.weights[1], classic.weights[1] * 0.5)
    assert_allclose(tested.weights[2], classic.weights[2] * 0.8)
    inverted = forward(tested, inputs, [inverted_mask(*pair) for pair in zip(kept, rates, strict=True)])
    assert_allclose(inverted.outputs[-1], forward(classic, inputs, kept).outputs[-1], rtol=1e-12)


def test_scaled_weights_give_the_mean_net_of_all_thinned_networks():
    network = Network([2, 3, 1], init="uniform", random_state=0)
    masks = np.array(list(np.ndindex(2, 2, 2)))
    chances = np.where(masks, 0.7, 0.3).prod(axis=1)
    mean = chances @ [network.forward([1, 2], masks=[mask]).nets[-1] for mask in masks]
    assert_allclose(network.scaled_for_testing(0.3).forward([1, 2]).nets[-1], mean)
