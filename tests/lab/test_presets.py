"""Each preset's sentence, against what training does. `test_too_few` is the test of the preset `too-few`."""

import base64
from itertools import pairwise

import numpy as np
import pytest

from glassnet.lab.frames import frame
from glassnet.lab.links import presets, read_link

CORNERS = [(0, 0), (0, 1), (1, 0), (1, 1)]
MOST_SECONDS = 20  # that a class should wait
LAYER_UPDATES_A_SECOND = 7500  # on the static site: 100 epochs of 25 batches, through three layers


class Lab:
    """The Train page, opened at a link. Its seconds are counted from the speed, and not by a clock."""

    def __init__(self, query):
        self.settings = read_link(query)["settings"]
        self.runs = frame(self.settings)["runs"]
        self.seconds = 0

    def change(self, **changes):
        self.settings |= changes
        self._advance(0)

    def step(self, updates=1):
        last = self.runs[0]["saved"]["updates"] + updates
        while self.runs[0]["saved"]["updates"] < last and not self.runs[0]["stopped"]:
            self._advance(last - self.runs[0]["saved"]["updates"])
        return self.runs

    def play(self, seconds):
        """Return each run as it is after that long."""
        self.seconds += seconds
        assert self.seconds <= MOST_SECONDS + 1e-9
        return self.step(round(seconds * self._updates_a_second()))

    def watch(self, seconds, frames):
        """Return each run's frames over that long."""
        return list(zip(*[self.play(seconds / frames) for _ in range(frames)], strict=True))

    def _advance(self, updates):
        self.runs = frame(self.settings, [run["saved"] for run in self.runs], updates, seconds=1)["runs"]

    def _updates_a_second(self):
        number, _, unit = self.settings["speed"].partition("-")
        per_epoch = self.runs[0]["updates_per_epoch"]
        if not unit:
            return int(number)
        work = sum(run["updates_per_epoch"] * len(run["layers"]) for run in self.runs)
        return per_epoch * min(int(number), LAYER_UPDATES_A_SECOND / work)


@pytest.fixture
def lab(request):
    return Lab("preset=" + request.node.originalname.removeprefix("test_").replace("_", "-"))


def loss(run, points="training"):
    return run[points]["loss"]


def accuracy(run, points="training"):
    return run[points]["accuracy"]


def largest_rise(frames):
    """Return the most that the loss went up from one frame to the next."""
    return max(loss(after) - loss(before) for before, after in pairwise(frames))


def weights(run):
    return [np.array(each) for each in run["saved"]["parameters"][::2]]


def gradients(run):
    return [layer["gradient"] for layer in run["layers"]]


def marked(run, state):
    return sum(len(layer[state]) for layer in run["layers"])


def surface(run):
    """Return the fitted curve, or the output's net over the plot."""
    return np.frombuffer(base64.b64decode(run["surfaces"]), "<f4")


def is_flat(run):
    """Whether the output's net is a plane, which makes the boundary a straight line."""
    nets = surface(run)
    side = round(len(nets) ** 0.5)
    nets = nets.reshape(side, side)
    return all(np.allclose(np.diff(nets, 2, axis=axis), 0, atol=1e-5) for axis in (0, 1))


def output_for(run, point):
    """Return a sigmoid network's output, worked out apart from the lab."""
    arrays = run["saved"]["parameters"]
    for matrix, biases in zip(arrays[::2], arrays[1::2], strict=True):
        point = 1 / (1 + np.exp(-(np.dot(point, matrix) + biases)))
    return point.item()


def has_converged(run):
    return run["stopped"].startswith("Converged") and accuracy(run) == 1


def test_every_preset_has_a_test():
    assert [name for name in presets() if "test_" + name.replace("-", "_") not in globals()] == []


@pytest.mark.parametrize("name", presets())
def test_a_preset_fits_above_the_plot(name):
    assert len(presets()[name]["title"]) <= 28
    assert len(presets()[name]["watch"]) <= 170


def test_and(lab):
    [start] = lab.runs
    [frames] = lab.watch(20, frames=20)
    assert has_converged(frames[-1])
    for before, after in pairwise([start, *frames]):
        [ringed] = before["batch"]
        matrix, [bias] = before["saved"]["parameters"]
        net = round(np.dot(CORNERS[ringed], matrix).item() + bias, 9)
        is_wrong = (net >= 0) != all(CORNERS[ringed])
        assert (after["saved"]["parameters"] != before["saved"]["parameters"]) == is_wrong


def test_or(lab):
    [run] = lab.play(20)
    assert has_converged(run)


def test_nand(lab):
    [run] = lab.play(20)
    assert has_converged(run)
    assert (weights(run)[0] < 0).all()


def test_separable(lab):
    [run] = lab.play(20)
    assert has_converged(run)


def test_xor(lab):
    [frames] = lab.watch(20, frames=80)
    assert all(accuracy(run) < 1 for run in frames)
    *earlier, last = [run["saved"]["parameters"] for run in frames[3::4]]  # at the end of each epoch
    assert last in earlier
    assert frames[-2]["saved"]["parameters"] != last


def test_two_layers(lab):
    [run] = lab.play(15)
    assert [matrix.shape for matrix in weights(run)] == [(2, 2), (2, 1)]
    assert [output_for(run, corner) for corner in CORNERS] == pytest.approx([0, 1, 1, 0], abs=0.05)


def test_backpropagation(lab):
    for _ in range(12):
        [before] = lab.runs
        [after] = lab.step()
        point = CORNERS[before["batch"][0]]
        target = point[0] != point[1]
        assert abs(target - output_for(after, point)) < abs(target - output_for(before, point))
        has_moved = (weights(after)[0] != weights(before)[0]).any(axis=1)
        assert tuple(has_moved) == point


def test_linear(lab):
    linear, curved = lab.play(10)
    assert is_flat(linear)
    assert accuracy(linear) < 0.75
    assert not is_flat(curved)
    assert accuracy(curved) == 1


def test_universal(lab):
    [run] = lab.play(20)
    assert len(run["layers"]) == 2
    assert loss(run, "validation") < 0.02  # the noise alone gives 0.005, and a straight line 0.6


def test_local_minimum(lab):
    [run] = lab.play(20)
    assert loss(run) == pytest.approx(0.35, abs=0.005)
    assert max(gradients(run)) < 0.005
    others = [Lab(f"preset=local-minimum&seed={seed}").play(10)[0] for seed in range(4, 16)]
    assert 7 <= sum(accuracy(other) == 1 for other in others) <= 9


def test_small_rate(lab):
    start, _ = lab.runs
    slow, fast = lab.play(10)
    assert 0.6 < loss(slow) < loss(start)
    assert accuracy(fast) == 1


def test_large_rate(lab):
    large, small = lab.watch(20, frames=80)
    assert largest_rise(large[:40]) > 1
    assert largest_rise(large[40:]) > 0.2
    assert largest_rise(small) < 0.02
    assert accuracy(small[-1]) > 0.9


def test_decay(lab):
    lab.play(15)
    constant, decaying = lab.watch(5, frames=25)
    assert largest_rise(constant) > 0.05
    assert largest_rise(decaying) < 0.005
    assert loss(decaying[-1]) < np.mean([loss(run) for run in constant])


def test_time_decay(lab):
    early, _ = lab.play(5)
    time_based, exponential = lab.play(10)
    assert time_based["rate"] < exponential["rate"] / 1000
    assert loss(time_based) == pytest.approx(loss(early), abs=1e-6)
    assert loss(time_based) > 0.4
    assert accuracy(exponential) > 0.95


def test_momentum(lab):
    plain, with_momentum = lab.play(20)
    assert loss(plain) > 0.5
    assert accuracy(with_momentum) > 0.95


def test_damping(lab):
    plain, with_momentum = lab.watch(10, frames=40)
    swings = np.diff([weights(run)[0].item() for run in plain])
    assert (swings[1:] / swings[:-1] < -1)[5:].all()
    assert loss(plain[-1]) > 10 * loss(with_momentum[-1])
    assert weights(with_momentum[-1])[0] == pytest.approx(weights(with_momentum[-2])[0], abs=1e-4)
    assert lab.step(200)[0]["has_diverged"]


def test_mini_batch(lab):
    single, batched = lab.watch(20, frames=60)
    assert largest_rise(single) > 0.1
    assert largest_rise(batched) < largest_rise(single) / 4
    assert accuracy(batched[-1]) > 0.8


def test_full_batch(lab):
    batched, full = lab.watch(20, frames=60)
    assert largest_rise(full) < 0
    assert batched[-1]["saved"]["updates"] == 10 * full[-1]["saved"]["updates"]
    assert loss(full[-1]) > 1.5 * loss(batched[-1])


def test_zeros(lab):
    zeros, random = lab.play(15)
    assert weights(zeros)[0].all()
    assert np.ptp(weights(zeros)[0], axis=1).max() < 1e-6
    assert accuracy(zeros) < 0.75
    assert np.ptp(weights(random)[0], axis=1).min() > 1
    assert accuracy(random) > 0.9


def test_saturation(lab):
    large, xavier = lab.play(15)
    assert marked(large, "saturated") >= 3
    assert marked(xavier, "saturated") == 0
    assert loss(large) > 2 * loss(xavier)


def test_xavier(lab):
    large, xavier = lab.runs
    assert min(gradients(large)) > 1 > max(gradients(xavier))
    assert max(gradients(xavier)) < 10 * min(gradients(xavier))
    large, xavier = lab.play(15)
    assert accuracy(large) < 0.7
    assert accuracy(xavier) > 0.9


def test_vanishing(lab):
    sigmoid, relu = map(gradients, lab.runs)
    assert sigmoid == sorted(sigmoid)
    assert sigmoid[0] < sigmoid[-1] / 3**5
    assert relu[0] > 30 * sigmoid[0]
    sigmoid, relu = lab.play(15)
    assert loss(sigmoid) > 0.69
    assert accuracy(relu) > 0.9


def test_dead_relu(lab):
    relu, leaky = lab.play(20)
    assert marked(relu, "dead") >= 3
    assert accuracy(leaky) > accuracy(relu) + 0.1
    _, later = lab.step(10)
    for before, after in zip(weights(leaky), weights(later), strict=True):
        assert (before != after).all()


def test_softmax(lab):
    [run] = lab.play(10)
    outputs = np.frombuffer(base64.b64decode(run["maps"][-1]), "i1").reshape(3, -1) / 127
    assert outputs.sum(axis=0) == pytest.approx(1, abs=3 / 127)
    assert (outputs.max(axis=1) > 0.95).all()
    assert accuracy(run, "validation") > 0.95


def test_cross_entropy(lab):
    _, start = lab.runs
    assert loss(start) > 1  # a guess of one half would give 0.69
    squared, cross_entropy = lab.play(15)
    assert accuracy(cross_entropy) > accuracy(squared) + 0.1


def test_too_few(lab):
    [run] = lab.play(20)
    assert loss(run) > 0.25
    assert loss(run, "validation") > 0.25
    [enough] = Lab("preset=too-few&hidden=3").play(10)
    assert loss(enough) < 0.1


def test_grow(lab):
    [run] = lab.play(3)
    assert loss(run) > 0.4
    for size in ("2", "3", "4"):
        lab.change(hidden=size)
        assert loss(lab.runs[0]) == pytest.approx(loss(run))
        [run] = lab.play(5)
    assert loss(run) < 0.02


def test_overfitting(lab):
    [frames] = lab.watch(20, frames=10)
    best = min(frames, key=lambda run: loss(run, "validation"))
    assert loss(frames[-1]) < loss(best) / 4
    assert loss(frames[-1], "validation") > 2 * loss(best, "validation")


def test_dropout(lab):
    plain, with_dropout = lab.play(20)
    assert loss(with_dropout) > loss(plain)
    assert loss(with_dropout, "validation") < loss(plain, "validation") / 2
    assert accuracy(with_dropout, "validation") > accuracy(plain, "validation")


def test_dropout_scaling(lab):
    [frames] = lab.watch(10, frames=10)
    assert len({tuple(run["layers"][0]["dropped"]) for run in frames}) > 5
    for before, after in pairwise(frames):
        is_still = (weights(before)[0] == weights(after)[0]).all(axis=0)
        assert np.flatnonzero(is_still).tolist() == before["layers"][0]["dropped"]

    incoming, biases, outgoing, bias = map(np.array, frames[-1]["saved"]["parameters"])
    hidden = np.tanh(np.dot([-3, 3], incoming) + biases)  # at the plot's top left
    assert surface(frames[-1])[0] == pytest.approx((hidden @ (0.5 * outgoing) + bias).item(), abs=1e-5)


@pytest.mark.parametrize("data", ["clusters", "quadrants", "circles", "three", "curve"])
def test_the_defaults_learn_a_pattern(data):
    [run] = Lab(f"data={data}").play(15)
    assert loss(run, "validation") < 0.1


def test_wider_layers_learn_the_spirals():
    [wider] = Lab("data=spirals&hidden=8,8").play(20)
    assert accuracy(wider) > 0.95
