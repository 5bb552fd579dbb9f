"""`precision` through the estimators and the command."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification

import glassnet
from glassnet import DataWarning, GlassnetError, MLPClassifier, MLPRegressor, TabularClassifier, cli
from glassnet.engines.compiled.machine import HAS_BFLOAT16
from tests.engines.roster import torch_engine

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
needs_bfloat16 = pytest.mark.skipif(not HAS_BFLOAT16, reason="needs AVX512-BF16")
X, y = make_classification(300, 8, n_informative=5, n_classes=3, random_state=0)
LARGE = {"hidden_layer_sizes": (64, 64), "random_state": 0}
TABLE_MODEL = LARGE | {"n_members": 2, "epochs": 4, "batch_size": 32}


def fitted(precision, rows=X, kind=MLPClassifier, **settings):
    return kind(precision=precision, **{"max_iter": 4} | LARGE | settings).fit(rows, y)


@needs_bfloat16
@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor])
def test_an_mlp_is_near_the_float32_one(kind):
    ours, plain = fitted("bfloat16", kind=kind), fitted("float32", kind=kind)
    assert ours.coefs_[0].dtype == np.float32
    assert ours.loss_curve_ != plain.loss_curve_
    assert_allclose(ours.loss_curve_, plain.loss_curve_, rtol=0.003)


def test_float32_converts_float64_data_and_weights():
    assert_array_equal(fitted("float32").coefs_[1], fitted("auto", X.astype(np.float32)).coefs_[1], strict=True)
    model = fitted("auto", warm_start=True)
    assert model.coefs_[0].dtype == np.float64
    model.set_params(precision="float32").fit(X, y)
    assert model.coefs_[0].dtype == np.float32
    assert model.loss_curve_[4] < model.loss_curve_[3]


def test_data_is_scaled_before_it_is_converted():
    assert_allclose(fitted("float32", X + 1e9).loss_curve_, fitted("auto", X, scale=True).loss_curve_, rtol=1e-4)


@needs_bfloat16
def test_a_saved_mlp_goes_on_in_bfloat16(tmp_path):
    fitted("bfloat16", max_iter=2, warm_start=True).save(tmp_path / "half.glassnet")
    resumed = glassnet.load(tmp_path / "half.glassnet").fit(X, y)
    assert_array_equal(resumed.coefs_[1], fitted("bfloat16").coefs_[1])


@needs_bfloat16
def test_a_table_model_is_near_the_float32_one(tmp_path):
    ours, plain = (TabularClassifier(precision=each, **TABLE_MODEL).fit(X, y) for each in ("bfloat16", "float32"))
    assert 0 < np.abs(ours.predict_proba(X) - plain.predict_proba(X)).mean() < 0.005
    ours.save(tmp_path / "table.glassnet")
    assert glassnet.load(tmp_path / "table.glassnet").precision == "bfloat16"


@needs_bfloat16
@pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
def test_the_command_trains_in_bfloat16(penguins_csv, tmp_path):
    command = ["train", str(penguins_csv), "--target", "species", "--epochs", "2", "--members", "2", "--no-report"]
    for precision in ("bfloat16", "float32"):
        assert cli.run([*command, "--batch", "32", "--precision", precision, "--out", str(tmp_path / precision)]) == 0
    ours, plain = glassnet.load(tmp_path / "bfloat16"), glassnet.load(tmp_path / "float32")
    table = glassnet.read_table(penguins_csv)
    assert ours.precision == "bfloat16"
    assert 0 < np.abs(ours.predict_proba(table) - plain.predict_proba(table)).mean() < 0.005


def test_table_models_say_when_they_train_in_float32(monkeypatch, penguins_csv):
    monkeypatch.setattr("glassnet.engines.compiled.machine.HAS_BFLOAT16", False)
    with pytest.warns(DataWarning, match="Training is in float32"):
        ours = TabularClassifier(precision="bfloat16", **TABLE_MODEL).fit(X, y)
    assert_array_equal(ours.predict_proba(X), TabularClassifier(**TABLE_MODEL).fit(X, y).predict_proba(X))
    with pytest.warns(DataWarning, match="Training is in float32"):
        glassnet.train(penguins_csv, "species", precision="bfloat16", epochs=1, n_members=2)


def test_what_cannot_be_done_is_refused():
    with pytest.raises(GlassnetError, match="lbfgs works in float64"):
        fitted("bfloat16", solver="lbfgs")
    with pytest.raises(GlassnetError, match="did you mean 'bfloat16'"):
        fitted("bfloat")


def test_a_gpu_trains_in_float32_and_says_so(monkeypatch):
    device = torch_engine("cpu")._device
    monkeypatch.setattr("glassnet.engines.gpu.engine.find_device", lambda name: device)
    with pytest.warns(DataWarning, match="not available on a GPU. Training is in float32"):
        ours = fitted("bfloat16", device="cuda")
    assert ours.loss_curve_ == fitted("float32", device="cuda").loss_curve_


def test_a_processor_without_the_instruction_trains_in_float32_and_says_so(tmp_path):
    script = (
        "from tests.training.test_precision import fitted\n"
        "print(fitted('bfloat16').loss_curve_ == fitted('float32').loss_curve_)"
    )
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    root = Path(__file__).parents[2]
    result = subprocess.run([sys.executable, "-c", script], cwd=root, env=environment, capture_output=True, text=True)
    assert result.stdout == "True\n", result.stderr
    assert (
        "precision='bfloat16' needs AVX512-BF16, which this processor lacks. Training is in float32." in result.stderr
    )


@needs_bfloat16
def test_a_cluster_trains_in_bfloat16(streamed):
    from tests.dask_tables import INPUTS, QUICK, TABLE, dask, distributed, partitioned

    def probabilities(precision):
        model = TabularClassifier(precision=precision, **QUICK | TABLE_MODEL | {"epochs": 1})
        return model.fit(table[INPUTS], table["late"]).predict_proba(TABLE[INPUTS].head(100))

    streamed()
    table = partitioned(TABLE)
    no_dashboard = {
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with distributed.Client(n_workers=1, threads_per_worker=1, host="127.0.0.1", **no_dashboard):
        on_cluster = probabilities("bfloat16")
    with dask.config.set(scheduler="sync"):
        assert_array_equal(on_cluster, probabilities("bfloat16"))
        assert not np.array_equal(on_cluster, probabilities("float32"))
