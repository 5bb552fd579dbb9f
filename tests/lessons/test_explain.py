"""The numbers of a worked step: beside textbooks, beside `Network`, and worked again from the printed lines."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError

from glassnet import DivergenceError, GlassnetError, MLPClassifier, Network, Perceptron, TabularRegressor, explain
from glassnet.core import perceptron, schedules
from glassnet.core.activations import ACTIVATIONS
from glassnet.core.losses import OUTPUT_FOR_LOSS
from glassnet.lessons.problem_file import built_in_names
from tests.estimators.mlp.problems import KINDS, few_epochs, model, problem, weights
from tests.lessons.arithmetic import worked_lines

TEXTBOOKS = sorted(Path(__file__).parent.glob("textbooks/*.toml"))
GATE = [[0, 0], [0, 1], [1, 0], [1, 1]]


def assert_contains(actual, expected):
    if isinstance(expected, dict):
        for key in expected:
            assert_contains(actual[key], expected[key])
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_contains(*pair)
    else:
        assert actual == pytest.approx(expected, abs=1e-9)


def assert_lines_hold(worked, tolerance=1e-7):
    lines = list(worked_lines(str(worked)))
    # Only a line that copies a value, such as o7 = z7, has no numbers to work.
    assert len(lines) >= 0.7 * sum(len(section.lines) for section in worked.document.sections) > 0
    for symbol, recomputed, printed in lines:
        assert recomputed == pytest.approx(printed, abs=tolerance, rel=tolerance), symbol


@pytest.mark.parametrize("path", TEXTBOOKS, ids=lambda path: path.stem)
def test_textbooks(path):
    """Each file's first line names its source."""
    worked, expected = explain(path, digits=12), json.loads(path.with_suffix(".json").read_text())
    actual = json.loads(worked.format("json"))
    assert_contains(actual | {"steps": actual["steps"][:10]}, expected)
    assert actual["source"] == path.read_text().splitlines()[0][2:]
    assert_lines_hold(worked)


def test_the_line_as_a_textbook_has_it():
    assert "  δ6 = (t − o6)·o6·(1 − o6) = (1 − 0.4739)·0.4739·(1 − 0.4739) = 0.1312\n" in str(
        explain("backpropagation")
    )
    assert "= (1 − 0.47)·0.47·(1 − 0.47) = 0.13\n" in str(explain("backpropagation", digits=2))
    assert "o4 = e^z4/S = e^0.2/4.7968 = 0.2546" in str(explain("softmax"))
    assert "a = step(n) = step(−0.8) = 0" in str(explain("neuron"))


def test_rounding_as_a_textbook_does():
    worked = explain("backpropagation", round={"outputs": 3, "deltas": 4})
    assert "= (1 − 0.474)·0.474·(1 − 0.474) = 0.1311\n" in str(worked)
    assert "= 0.332·(1 − 0.332)·(−0.3)·0.1311 = −0.0087\n" in str(worked)
    assert worked.data["steps"][0]["weights"][1][0] == [pytest.approx(-0.3 + 0.9 * 0.1311 * 0.332, abs=1e-15)]


def test_a_final_five_is_rounded_away_from_zero():
    keys = {"inputs": [[1]], "epochs": 0, "layers": [{"activation": "identity", "weights": [[1.005, -0.125, 2.675]]}]}
    assert explain(keys, round=2).data["final"]["outputs"] == [[[1.01, -0.13, 2.68]]]
    assert [printed for *_, printed in worked_lines(str(explain(keys, digits=2)))] == [1.01, -0.13, 2.68]
    assert "= 1·(−0.125) = −0.13" in str(explain(keys, digits=2))  # what was typed is never rounded


@pytest.mark.parametrize("name", built_in_names())
def test_built_in_problems(name):
    assert_lines_hold(explain(name, digits=12))
    # When all is rounded, a line follows from its printed numbers to the last digit, but for softmax's sum.
    assert_lines_hold(explain(name, round=3), tolerance=5.3e-4)


def random_problem(seed):
    random = np.random.default_rng(seed)
    sizes, rows = random.choice([2, 3, 8], random.integers(2, 5)), random.choice([1, 3, 9])
    loss = ["half_sse", "sse", *OUTPUT_FOR_LOSS][seed % 5]
    names = [*random.choice(ACTIVATIONS, len(sizes) - 2), OUTPUT_FOR_LOSS.get(loss) or ACTIVATIONS[seed % 8]]
    layers = [
        {"activation": str(name), "weights": random.normal(size=pair) / 4}
        | ({"biases": random.normal(size=pair[1]) / 4} if random.random() < 0.8 else {})
        | ({"slope": 0.2} if name == "leaky_relu" else {})
        for name, *pair in zip(names, sizes, sizes[1:], strict=False)
    ]
    for layer in layers[:-1]:
        if layer["activation"] != "softmax" and random.random() < 0.4:
            layer |= {"mask": random.integers(2, size=(2, layer["weights"].shape[1])), "dropout": 0.25}
    targets = random.choice([0, 1, 0.3], (rows, sizes[-1]))
    keys = {"inputs": random.normal(size=(rows, sizes[0])), "targets": targets, "layers": layers, "loss": loss}
    keys |= {"epochs": 3, "learning_rate": 0.02, "momentum": random.choice([0, 0.5]), "train_biases": seed % 3 > 0}
    keys |= {"batch_size": random.choice([1, 2, 9]), "reduction": str(random.choice(["sum", "mean"]))}
    return keys | ({"schedule": str(random.choice(["time", "exponential"])), "decay": 0.3} if seed % 2 else {})


@pytest.mark.parametrize("seed", range(80))
def test_any_problem_is_what_network_does_and_its_lines_hold(seed):
    keys = random_problem(seed)
    layers, size, step = keys["layers"], keys["batch_size"], 0
    parts = ([layer.get(key) for layer in layers] for key in ("weights", "biases", "activation"))
    network = Network.from_weights(*parts, loss=keys["loss"], leaky_slope=0.2)
    for epoch in range(3):
        schedule = schedules.time_based if keys.get("schedule") == "time" else schedules.exponential
        for start in range(0, len(keys["inputs"]), size):
            masks = [layer["mask"][step % 2] if "mask" in layer else None for layer in layers[:-1]]
            options = {key: keys[key] for key in ("momentum", "reduction", "train_biases")}
            batch = (keys[key][start : start + size] for key in ("inputs", "targets"))
            network.step(*batch, schedule(0.02, keys.get("decay", 0), epoch), masks=masks, **options)
            step += 1
    worked = explain(keys, digits=12, steps=3)
    for actual, expected in zip(worked.data["final"]["weights"], network.weights, strict=True):
        assert_allclose(actual, expected, atol=1e-12)
    assert_lines_hold(worked, tolerance=1e-6)


def test_dropout_at_test_time():
    data = explain("dropout").data
    assert data["steps"][0]["outputs"][0][0] == pytest.approx([0.7, 0, 0, 0])
    assert data["test_weights"][1] == (np.array(data["final"]["weights"][1]) / 2).tolist()
    assert data["final"]["outputs"][0][1] == [pytest.approx(0.874 * 0.3203 + 0.6 * 0.2 + 0.7 * 0.4)]


def test_a_net_of_zero_on_paper_is_zero_at_a_relu():
    layers = [{"activation": "relu", "weights": [[0.1], [0.2]], "biases": [-0.3]}]
    assert explain({"inputs": [1, 1], "targets": [1], "layers": layers}).data["steps"][0]["deltas"] == [[[0]]]


def test_extreme_values_stay_readable():
    layer = {"activation": "softmax", "weights": [[1000, 990, 900]]}
    worked = explain({"inputs": [1], "targets": [0, 0, 1], "loss": "cross_entropy", "layers": [layer]}, digits=8)
    assert "e^(990 − 1000)" in str(worked)
    assert "ln(3.7×10⁻⁴⁴) = 100.0000454" in str(worked)
    saturated = {"inputs": [1], "targets": [0], "layers": [{"activation": "sigmoid", "weights": [[15]]}]}
    assert_lines_hold(explain(saturated, loss="binary_cross_entropy"), tolerance=1e-3)
    assert "before they were rounded" in str(explain(saturated, loss="binary_cross_entropy", round=3))
    with pytest.raises(DivergenceError, match=r"epoch \d+ with the learning rate 50"):
        explain("decay", learning_rate=50, decay=0, epochs=999)


@pytest.mark.parametrize("epochs", [2, 7, 100, 101, 10**9])
def test_a_perceptron_that_cycles_says_so_and_ends_where_the_whole_run_would(epochs):
    layer = {"activation": "step", "weights": [0, 0], "biases": [0]}
    points, targets = [[2, 1], [0, 0], [1, 2], [2, 2], [1, 1]], [0, 0, 0, 0, 1]
    worked = explain({"inputs": points, "targets": targets, "layers": [layer], "epochs": epochs})
    assert (worked.data["epochs_run"], worked.data["converged"], len(worked.data["steps"]) >= 10) == (
        epochs,
        False,
        True,
    )
    assert ("it can never converge. No line separates" in " ".join(str(worked).split())) == (epochs > 2)
    if epochs < 999:
        whole = perceptron.train(points, targets, [0, 0], max_epochs=epochs)
        assert worked.data["final"]["weights"] == [whole.weights[:, None].tolist()]


def test_a_cycle_with_no_bias_is_not_blamed_on_the_examples():
    text = " ".join(str(explain("and", layers=[{"activation": "step", "weights": [0, 0]}])).split())
    assert ("never converge" in text, "No line" in text) == (True, False)


def test_fractions_stay_exact_and_neurons_learn_apart():
    layer = {"activation": "step", "weights": [["1/3", 0], [0, 0]], "biases": [0, 0]}
    worked = explain({"inputs": GATE, "targets": [[0, 0], [0, 1], [0, 1], [1, 1]], "layers": [layer], "epochs": 50})
    assert "1·(1/3) + " in str(worked)
    assert worked.data["final"]["outputs"] == [[[0, 0]], [[0, 1]], [[0, 1]], [[1, 1]]]
    assert_lines_hold(worked)


def test_what_is_long_or_large_is_cut_and_says_so():
    long = explain("momentum", epochs=500)
    assert f"of 500 steps, and leaves out {500 - str(long).count('Epoch ')}" in str(long)
    assert len(long.data["steps"]) + long.data["steps_left_out"] == 500
    assert str(explain("momentum", epochs=500, steps=70)).count("Epoch ") == 70
    network, rows = Network([784, 256, 10], random_state=0), np.ones((100, 784))
    large = explain(network, rows, np.ones((100, 10)), batch_size=50)
    assert max(len(str(each).splitlines()) for each in (long, large)) < 400
    assert "cut to their first 4 neurons" in str(large)
    assert "o794 = " in str(explain(network, rows[0], neurons=10))


def test_a_network_is_left_as_it_is():
    network = Network(
        [2, 3, 1], ["leaky_relu", "sigmoid"], loss="binary_cross_entropy", leaky_slope=0.3, random_state=0
    )
    worked = explain(network, [1, -2], 1, learning_rate=0.5)
    assert_allclose(worked.data["final"]["weights"][0], network.step([1, -2], 1, 0.5).weights[0])


@few_epochs
@pytest.mark.parametrize("factor", [1, 500])
@pytest.mark.parametrize("kind", KINDS)
def test_a_fitted_mlp_gives_its_own_predictions_and_its_own_plain_step(kind, factor):
    X, y = problem(kind)
    X, y = X * factor, y * factor if kind in KINDS[3:5] else y
    fitted = model(kind, solver="sgd", momentum=0, alpha=0, learning_rate_init=0.05, batch_size="auto").fit(X, y)
    before, predict = weights(fitted), getattr(fitted, "predict_proba", fitted.predict)

    def outputs(data):
        return data.get("predictions") or [example[-1] for example in data["final"]["outputs"]]

    def expected():
        return predict(X[:3]).reshape(3, -1)[:, kind == "binary" :]

    assert_allclose(outputs(explain(fitted, sparse.csr_array(X[:3])).data), expected())
    worked = explain(fitted, X[:3], y[:3], digits=12)
    assert_array_equal(weights(fitted), before)
    assert_lines_hold(worked, tolerance=1e-6)
    fitted.partial_fit(X[:3], y[:3])
    assert_allclose(outputs(worked.data), expected())
    assert explain(fitted, X[0], y[0]).data == explain(fitted, X[:1], y[:1]).data


@few_epochs
def test_a_fitted_perceptron_and_a_row_of_a_dataframe():
    X, y = load_wine(return_X_y=True, as_frame=True)
    fitted = Perceptron(max_iter=3, eta0=0.1).fit(X, y)
    text = str(explain(fitted, X.iloc[0], y[0]))
    assert ("x1 is alcohol" in text, f"predicts '{fitted.predict(X)[0]}'" in text) == (True, True)
    stepped = explain(fitted, X[55:65], y[55:65]).data["final"]["weights"][0]
    assert_allclose(stepped, fitted.partial_fit(X[55:65], y[55:65]).coef_.T, atol=1e-9)


def test_what_cannot_be_explained():
    with pytest.raises(GlassnetError, match="not a TabularRegressor"):
        explain(TabularRegressor(), [1])
    with pytest.raises(GlassnetError, match="needs an example"):
        explain(Network([2, 1]))
    with pytest.raises(NotFittedError):
        explain(MLPClassifier(), [1])
