"""Each demonstration runs, draws the plots that the manual shows, and bears out what it says."""

import runpy
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
matplotlib.use("agg")


def gates(runs, **_):
    assert [run.converged for run in runs.values()] == [True, True, True, False]


def xor(three_gates, network, inputs, **_):
    assert three_gates(inputs).tolist() == network.forward(inputs).output.round().ravel().tolist() == [0, 1, 1, 0]


def approximation(errors, **_):
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < errors[0] / 20


def vanishing(sizes, **_):
    assert sizes["sigmoid"][0] < sizes["sigmoid"][-1] / 1e6
    assert sizes["relu"][0] > sizes["relu"][-1] / 10


def initialisation(variances, **_):
    xavier, wide, narrow = (by_layer[-1] for by_layer in variances.values())
    assert narrow < 1e-6 < 0.03 < xavier < 0.5 < 0.8 < wide


def descent(losses, **_):
    last = {title: path[-1] for title, path in losses.items()}
    assert 5 * last["large, then decayed"] < min(last["too small"], last["too large"])
    assert 2 * last["momentum 0.7"] < last["no momentum"]
    assert 2 * max(last["per example"], last["batches of 5"]) < last["full batch"]
    assert [bool((np.diff(losses[each]) < 0).all()) for each in ("per example", "full batch")] == [False, True]


def dropout(models, **_):
    without, with_dropout = models
    assert without.loss_ < with_dropout.loss_
    assert without.validation_loss_curve_[-1] > 2 * with_dropout.validation_loss_curve_[-1]


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/demos/*.py")), ids=lambda path: path.stem)
def test_demonstration(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    globals()[script.stem](**runpy.run_path(str(script)))
    plt.close("all")
    drawn, tour = list(tmp_path.glob("*.png")), (ROOT / "docs/tour.md").read_text("utf-8")
    assert drawn
    assert all(f"(images/{plot.name})](../examples/demos/{script.name})" in tour for plot in drawn)
