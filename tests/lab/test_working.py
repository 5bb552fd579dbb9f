"""The lines that the page shows for a neuron or a weight are those of the update that Step then makes."""

import html
import re

import pytest

from glassnet import GlassnetError, explain
from glassnet.lab.frames import frame, load_runs
from glassnet.lab.working import working
from tests.lessons.arithmetic import worked_lines


def saved_after(settings, updates, saved=None):
    return [run["saved"] for run in frame(settings, saved, updates, seconds=60)["runs"]]


def as_text(reply):
    """Return the lines as the terminal has them."""
    text = "".join(section["html"] for section in reply["sections"])
    text = re.sub(r"<sup>\(\d+\)</sup>|<sup>prev</sup>", "", text)
    text = re.sub(r"<sup>(.*?)</sup>", r"^(\1)", text)
    text = html.unescape(re.sub("<.*?>", "", text)).replace("\xa0", " ")
    return "\n".join(f"  {line.strip()}" for line in text.splitlines())


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"momentum": "0.9", "batch": "1", "activation": "relu", "init": "uniform"},
        {"data": "three", "dropout": "0.3", "batch": "5", "reduction": "sum"},
        {"data": "three", "loss": "half_sse", "schedule": "time", "count": "10"},
        {"data": "curve", "batch": "full", "schedule": "exponential", "hidden": "12,3"},
        {"compare": "activation", "other": "leaky_relu"},
    ],
)
def test_each_line_is_right_and_ends_in_the_next_weights(settings):
    saved = saved_after(settings, 12)
    run = len(saved) - 1
    after = saved_after(settings, 1, saved)[run]["parameters"]
    for layer in (1, 2, 3):
        lines = list(worked_lines(as_text(working(settings, saved, run, layer, unit=0))))
        for symbol, worked, printed in lines:
            assert worked == pytest.approx(printed, abs=1e-3), symbol
        updated = [printed for symbol, _, printed in lines if symbol[0] in "wθ"]
        weights, biases = after[2 * layer - 2 : 2 * layer]
        assert updated == pytest.approx([*(row[0] for row in weights), biases[0]], abs=5.1e-5)


def test_a_weights_lines_are_explains():
    settings = {"data": "xor", "hidden": "2", "activation": "sigmoid", "loss": "half_sse", "batch": "1", "rate": "3"}
    [run] = load_runs(settings, None)
    layers = [
        {"activation": "sigmoid", "weights": each.weights, "biases": each.biases} for each in run.parameters.layers
    ]
    example = {"inputs": run.dataset.inputs[run.batch], "targets": run.dataset.targets[run.batch]}
    worked = str(explain(example | {"layers": layers, "learning_rate": 3})).splitlines()
    lines = as_text(working(settings, [run.save()], run=0, layer=2, unit=0, source=1)).splitlines()
    by_symbol = {line.split()[0]: line for line in lines if line.strip()}
    assert list(by_symbol) == ["Inputs", "o4", "δ5", "Δw45", "w45"]
    assert {by_symbol["δ5"], by_symbol["Δw45"], by_symbol["w45"]} <= set(worked)


def test_a_perceptrons_tie_is_exact():
    settings = {"model": "perceptron", "data": "and", "rate": "0.1"}
    [saved] = saved_after(settings, 3)
    saved["parameters"] = [[[-0.1], [-0.2]], [0.3]]  # in floating point, a net just below 0
    assert "e = t − a = 1 − 1 = 0, so the weights stay" in as_text(working(settings, [saved], 0, 1, 0))
    [run] = frame(settings, [saved], 1)["runs"]
    assert run["saved"]["parameters"] == saved["parameters"]
    assert run["training"]["accuracy"] == 0.25


def test_there_is_no_working_without_points():
    with pytest.raises(GlassnetError, match="until there are points"):
        working({"data": "own"}, saved_after({"data": "own"}, 0), 0, 1, 0)


def test_a_diverged_run_has_no_lines_but_has_weights_to_edit():
    settings = {"data": "curve", "activation": "identity", "rate": "30"}
    reply = working(settings, saved_after(settings, 50), 0, 1, 0)
    assert "diverged" in reply["place"]
    assert (reply["sections"], len(reply["parameters"])) == ([], 2)
