"""`device="cuda"` through the estimators and the command. Without a card, the GPU engine gets CPU tensors."""

import contextlib
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_classification

import glassnet
from glassnet import DivergenceError, GlassnetError, MLPClassifier, MLPRegressor, TabularClassifier, TabularRegressor
from tests.engines.roster import DEVICES, torch_engine

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore::glassnet.DataWarning")
X, y = make_classification(300, 8, n_informative=5, n_classes=3, random_state=0)
QUICK = {"hidden_layer_sizes": 16, "n_members": 4, "epochs": 4, "random_state": 0}


@pytest.fixture(params=DEVICES)
def cuda(request, monkeypatch):
    """Fails a test that never reaches the GPU engine."""
    device, asked = torch_engine(request.param)._device, []
    monkeypatch.setattr("glassnet.engines.gpu.engine.find_device", lambda name: asked.append(name) or device)
    yield "cuda"
    assert "cuda" in asked


@pytest.fixture(scope="module")
def penguins(penguins_csv):
    return pd.read_csv(penguins_csv).dropna()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "settings",
    [
        {"dropout": 0.2, "early_stopping": True, "class_weight": "balanced"},
        {"solver": "sgd", "batch_size": 32, "activation": "tanh"},
        {"solver": "lbfgs"},
        {"grow_to": 24, "n_iter_no_change": 1},
    ],
    ids=str,
)
def test_an_mlp_is_the_one_that_the_cpu_trains(cuda, settings, dtype):
    ours, plain = (
        MLPClassifier((12, 6), max_iter=6, random_state=0, device=device, **settings).fit(X.astype(dtype), y)
        for device in (cuda, "cpu")
    )
    tolerance = 1e-4 if dtype == np.float32 else 1e-9
    assert_allclose(ours.loss_curve_, plain.loss_curve_, rtol=tolerance)
    assert_allclose(ours.predict_proba(X), plain.predict_proba(X), atol=tolerance)


def test_calls_may_go_from_one_device_to_the_other(cuda):
    def fitted(devices):
        model = MLPRegressor(hidden_layer_sizes=(9,), batch_size=20, random_state=0, scale=False)
        for device, rows in zip(devices, np.split(np.arange(300), 3), strict=True):
            model.set_params(device=device).partial_fit(sparse.csr_array(X[rows]), y[rows], sample_weight=1 + rows % 3)
        return model.predict(X)

    assert_allclose(fitted([cuda, "cpu", cuda]), fitted(["cpu"] * 3), atol=1e-9)


@pytest.mark.parametrize(("kind", "target"), [(TabularClassifier, "species"), (TabularRegressor, "body_mass_g")])
def test_a_table_model_is_the_one_that_the_cpu_trains_and_the_seed_decides_it(cuda, penguins, kind, target):
    table = penguins.drop(columns=target)
    ours, again, plain = (kind(device=device, **QUICK).fit(table, penguins[target]) for device in (cuda, cuda, "cpu"))
    predict = getattr(kind, "predict_proba", kind.predict)
    assert_array_equal(predict(ours, table), predict(again, table))
    assert_allclose(predict(ours, table), predict(plain, table), rtol=2e-3, atol=2e-3)
    assert_allclose(*([each["loss"] for each in model.history_] for model in (ours, plain)), rtol=2e-3)


def test_divergence_is_reported(cuda):
    with pytest.raises(DivergenceError, match="diverged"):
        MLPRegressor(solver="sgd", learning_rate_init=1e3, random_state=0, device=cuda).fit(X.astype(np.float32), y)


def test_what_a_gpu_trained_predicts_without_pytorch(cuda, tmp_path):
    models = [MLPClassifier(max_iter=3, device=cuda).fit(X, y), TabularClassifier(device=cuda, **QUICK).fit(X, y)]
    for number, model in enumerate(models):
        model.save(tmp_path / f"{number}.glassnet")
    (tmp_path / "all").write_bytes(pickle.dumps((X, models, [model.predict_proba(X) for model in models])))
    script = (
        "import pathlib, pickle, sys, numpy, glassnet\n"
        "X, models, expected = pickle.loads(pathlib.Path('all').read_bytes())\n"
        "models += [glassnet.load(f'{number}.glassnet') for number in range(2)]\n"
        "models[0].save('again.glassnet')\n"
        "numpy.testing.assert_allclose([model.predict_proba(X) for model in models], expected * 2, atol=1e-6)\n"
        "assert 'torch' not in sys.modules"
    )
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_the_command(cuda, penguins_csv, penguins, tmp_path):
    from glassnet import cli

    out = tmp_path / "penguins.glassnet"
    options = ["--target", "species", "--device", cuda, "--epochs", "5", "--members", "2", "--no-report"]
    assert cli.run(["train", str(penguins_csv), *options, "--out", str(out)]) == 0
    assert glassnet.load(out).score(penguins, penguins["species"]) > 0.9


def test_a_streamed_table_gives_the_model_that_the_cpu_trains(cuda, streamed, tmp_path):
    from glassnet import cli
    from tests.orders import orders

    (table := orders(12_000).drop("cost")).write_csv(tmp_path / "data.csv")
    streamed()
    command = [
        "train",
        str(tmp_path / "data.csv"),
        "--target",
        "late",
        "--epochs",
        "2",
        "--members",
        "4",
        "--no-report",
    ]
    for device in cuda, "cpu":
        assert cli.run([*command, "--activation", "tanh", "--device", device, "--out", str(tmp_path / device)]) == 0
    assert_allclose(*(glassnet.load(tmp_path / each).predict_proba(table) for each in (cuda, "cpu")), atol=2e-3)


@pytest.mark.parametrize("kind", [MLPClassifier, TabularClassifier])
def test_a_card_that_is_not_there(torch, kind):
    with pytest.raises(GlassnetError, match=r"device 'cuda:99'.*; "):
        kind(device="cuda:99").fit(X, y)


def test_a_card_that_the_build_has_no_kernels_for(torch, monkeypatch):
    def no_kernel(*arguments, **options):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nCUDA kernel errors…")

    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "init", lambda: None)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "device", lambda device: contextlib.nullcontext())
    monkeypatch.setattr(torch, "ones", no_kernel)
    with pytest.raises(GlassnetError, match=r"cannot run on device 'cuda:0', and says: .* on the device; install"):
        MLPClassifier(device="cuda:0").fit(X, y)
