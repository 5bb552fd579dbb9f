"""The Train page's Python: what it learns, and that its state survives the trip to the page and back."""

import base64
import json
from itertools import product

import numpy as np
import pytest

from glassnet import GlassnetError, explain
from glassnet.lab.datasets import DATASETS, make_dataset
from glassnet.lab.frames import frame, load_runs
from glassnet.lab.settings import MENUS


def train(settings, updates=0, saved=None):
    """Return the runs as the page gets them."""
    reply = frame(settings, saved, updates, seconds=60)
    return json.loads(json.dumps(reply, allow_nan=False))["runs"]


def states(runs):
    return [run["saved"] for run in runs]


def decoded(text, dtype, rows):
    return np.frombuffer(base64.b64decode(text), dtype).reshape(rows, -1)


@pytest.mark.parametrize(
    ("data", "activation", "loss"),
    list(product(["circles", "three", "curve"], MENUS["activation"].choices, MENUS["loss"].choices)),
)
def test_updates_are_pytorchs(torch, data, activation, loss):
    settings = {"data": data, "count": "25", "activation": activation, "loss": loss, "hidden": "3,4"}
    settings |= {"rate": "0.1", "momentum": "0.5", "dropout": "0.3"}
    [run] = load_runs(settings, None)
    arrays = [torch.tensor(array, requires_grad=True) for array in run.parameters.arrays()]
    optimiser = torch.optim.SGD(arrays, lr=0.1, momentum=0.5)
    function = getattr(torch.nn.functional, activation, lambda net: net)
    for _ in range(7):
        signal = torch.tensor(run.dataset.inputs[run.batch])
        target = torch.tensor(run.dataset.targets[run.batch])
        for layer, mask in enumerate(run.masks()):
            signal = function(signal @ arrays[2 * layer] + arrays[2 * layer + 1]) * torch.tensor(mask)
        net = signal @ arrays[-2] + arrays[-1]
        if data == "curve" or loss == "half_sse":
            output = {"curve": net, "circles": net.sigmoid(), "three": net.softmax(1)}[data]
            value = ((target - output) ** 2).sum(1).mean() / 2
        elif data == "three":
            value = torch.nn.functional.cross_entropy(net, target)
        else:
            value = torch.nn.functional.binary_cross_entropy_with_logits(net, target)
        optimiser.zero_grad()
        value.backward()
        optimiser.step()
        run.update()
    for ours, theirs in zip(run.parameters.arrays(), arrays, strict=True):
        np.testing.assert_allclose(ours, theirs.detach(), atol=1e-12)


def test_an_epoch_uses_each_training_point_once_and_no_validation_point():
    [run] = load_runs({"count": "25"}, None)
    seen = []
    while not run.epoch:
        seen += run.batch.tolist()
        run.update()
    assert sorted(seen) == list(range(25)) != seen
    assert run.dataset.inputs.tolist() == run.dataset.points[run.dataset.points[:, 3] == 0, :2].tolist()


@pytest.mark.parametrize(
    "settings",
    [
        {"momentum": "0.9", "dropout": "0.3", "schedule": "time", "count": "35"},
        {"model": "perceptron", "data": "circles", "count": "10", "rate": "0.1"},
        {"compare": "batch", "other": "3", "count": "20", "schedule": "exponential"},
    ],
)
def test_how_training_is_cut_into_frames_changes_nothing(settings):
    saved = None
    for updates in (1, 0, 6, 2, 11):
        saved = states(train(settings, updates, saved))
    assert saved == states(train(settings, 20))


@pytest.mark.parametrize("gate", ["and", "or", "nand", "xor"])
def test_a_perceptron_takes_explains_steps(gate):
    settings = {"model": "perceptron", "data": gate, "rate": "0.1"}
    weights, biases = train(settings)[0]["saved"]["parameters"]
    points = make_dataset(gate, 0, 0).points
    problem = {"inputs": points[:, :2], "targets": points[:, 2], "learning_rate": 0.1, "epochs": 50}
    worked = explain(problem | {"layers": [{"activation": "step", "weights": weights, "biases": biases}]}).data
    [run] = train(settings, 200)
    assert run["saved"]["parameters"] == [worked["final"]["weights"][0], worked["final"]["biases"][0]]
    assert run["saved"]["epoch"] == worked["epochs_run"]
    assert run["stopped"].startswith("Converged") == worked["converged"] == (gate != "xor")


@pytest.mark.parametrize("dropout", ["0", "0.2"])
def test_an_added_neuron_loses_nothing_and_then_learns(dropout):
    settings = {"hidden": "3,2", "rate": "0.3", "momentum": "0.5", "dropout": dropout, "init": "uniform"}
    [before] = train(settings, 300)
    wider = settings | {"hidden": "4,3"}
    [after] = train(wider, 0, [before["saved"]])
    assert after["training"]["loss"] == pytest.approx(before["training"]["loss"], abs=1e-14)
    assert after["progress"] == before["progress"]
    assert after["saved"]["parameters"][4][2] == [0]
    [later] = train(wider, 25, [after["saved"]])
    assert later["saved"]["parameters"][4][2] != [0]
    [again] = train(settings, 0, [after["saved"]])
    assert again["saved"] == before["saved"]


def test_another_number_of_layers_or_classes_starts_again():
    saved = states(train({}, 30))
    assert not frame({"activation": "relu", "data": "spirals"}, saved)["is_new"]
    for settings in ({"hidden": "4"}, {"data": "three"}, {"data": "curve"}):
        assert frame(settings, saved)["is_new"]


def test_two_runs_begin_alike_and_keep_level_in_epochs():
    alone = train({}, 30)
    for batch, other in [("10", "full"), ("full", "1")]:
        settings = {"batch": batch, "compare": "batch", "other": other}
        first, second = train(settings, 0, states(alone))
        assert first["saved"] == second["saved"] == alone[0]["saved"]
        first, second = train(settings, 20 if batch == "10" else 1, states(alone))
        assert first["progress"] == second["progress"] == 2
        assert first["saved"]["parameters"] != second["saved"]["parameters"]


@pytest.mark.parametrize(("rate", "other"), [("30", "0.01"), ("0.01", "30")])
def test_a_run_that_diverges_says_so_and_the_other_goes_on(rate, other):
    settings = {"data": "curve", "activation": "identity", "rate": rate, "compare": "rate", "other": other}
    runs = train(settings, 100)
    diverged, sound = runs if rate == "30" else runs[::-1]
    assert diverged["stopped"].startswith("Training has diverged")
    assert not sound["stopped"]
    assert sound["progress"] > 3 > diverged["progress"]
    assert [bool(run["stopped"]) for run in train(settings, 0, states(runs))] == [bool(run["stopped"]) for run in runs]


@pytest.mark.parametrize("seed", range(60))
def test_any_choice_of_the_menus_gives_a_frame(seed):
    random = np.random.default_rng(seed)
    settings = {name: str(random.choice(list(menu.choices))) for name, menu in MENUS.items()}
    settings["hidden"] = ",".join(map(str, random.integers(1, 13, random.integers(0, 9))))
    if settings["data"] in ("three", "curve"):
        settings["model"] = "network"
    [run] = train(settings, 40, states(train(settings, 5)))
    assert run["saved"]["updates"] == 45 or run["stopped"]


def test_the_pictures_are_of_the_network():
    saved = states(train({"hidden": "2", "activation": "relu"}))
    saved[0]["parameters"] = [[[1, 0], [0, 1]], [0, -9], [[2], [1]], [-3]]
    [run] = train({"hidden": "2", "activation": "relu"}, 0, saved)
    x = np.linspace(-3, 3, 49)
    np.testing.assert_allclose(decoded(run["surfaces"], "<f4", 49), np.tile(2 * x.clip(0) - 3, (49, 1)))
    across, up = decoded(run["maps"][0], "i1", 2).reshape(2, 25, 25)
    assert (across[0, 0], across[0, -1], up[0, 0], up[-1, 0]) == (-127, 127, 127, -127)
    assert run["layers"][0]["dead"] == [1]

    [run] = train({"hidden": "2", "activation": "sigmoid"}, 0, saved)
    assert (run["layers"][0]["dead"], run["layers"][0]["saturated"]) == ([], [1])


def test_the_gradients_size_is_that_of_finite_differences():
    settings = {"hidden": "1", "data": "curve"}
    [run] = train(settings, 5)
    moved = json.loads(json.dumps(run["saved"]))
    moved["parameters"][0][0][0] += 1e-7
    slope = (train(settings, 0, [moved])[0]["training"]["loss"] - run["training"]["loss"]) / 1e-7
    assert run["layers"][0]["gradient"] == pytest.approx(abs(slope), rel=1e-4)


def test_points_can_be_placed_and_removed_in_mid_run():
    settings = {"data": "own", "batch": "1"}
    assert train(settings, 5)[0]["stopped"].startswith("There is nothing to learn")
    points = [[x / 4, 1, x % 2, 0] for x in range(8)]
    saved = states(train(settings | {"points": points}, 6))
    [run] = train(settings | {"points": points[:3]}, 1, saved)
    assert (run["saved"]["epoch"], run["saved"]["position"], run["saved"]["updates"]) == (1, 1, 7)


@pytest.mark.parametrize("name", sorted(DATASETS.keys() - {"own"}))
def test_every_point_is_on_the_plot(name):
    dataset = make_dataset(name, 500, 0.8)
    assert dataset.limits[0] < dataset.points[:, :2].min() < dataset.points[:, :2].max() < dataset.limits[1]


def test_a_perceptron_refuses_what_it_cannot_learn():
    with pytest.raises(GlassnetError, match="only tells two classes apart"):
        frame({"model": "perceptron", "data": "three"})


@pytest.mark.parametrize(
    "settings",
    [
        {"compare": "loss", "other": "half_sse", "data": "curve"},
        {"compare": "activation", "other": "relu", "hidden": ""},
        {"compare": "decay", "other": "0.1", "schedule": "constant"},
        {"compare": "momentum", "other": "0.9", "model": "perceptron"},
    ],
)
def test_a_setting_that_makes_no_difference_is_not_compared(settings):
    assert len(train(settings)) == 1
