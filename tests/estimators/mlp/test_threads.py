"""Threads, processes and memory."""

import os
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

from glassnet.engines.compiled.job import Job
from tests.estimators.mlp.problems import assert_same_run, few_epochs, model, problem

pytestmark = few_epochs
X, Y = problem("multiclass", rows=3000)


def large(**params):
    return model("multiclass", **{"hidden_layer_sizes": (128, 128), "batch_size": 200, "max_iter": 2} | params)


@pytest.mark.parametrize(("n_jobs", "limit", "expected"), [(1, 2, 1), (3, 1, 3), (None, 1, 1)])
def test_n_jobs_and_threadpoolctl_are_honoured(n_jobs, limit, expected, monkeypatch):
    teams, work = set(), Job.work
    monkeypatch.setattr(Job, "work", lambda job, thread: teams.add(thread) or work(job, thread))
    with threadpool_limits(limit):
        large(n_jobs=n_jobs).fit(X, Y)
    assert teams == set(range(expected))


def test_fits_and_predictions_at_once_equal_those_alone():
    many, limits = np.tile(X, (5, 1)), threadpool_info()

    def fit_and_predict(seed, n_jobs=2):
        return (fitted := large(random_state=seed, n_jobs=n_jobs).fit(X, Y)), fitted.predict_proba(many)

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(fit_and_predict, range(4)))
    assert threadpool_info() == limits
    for seed, (fitted, probabilities) in enumerate(together):
        alone, expected = fit_and_predict(seed, n_jobs=1)
        assert_same_run(fitted, alone)
        assert_allclose(probabilities, expected, atol=1e-14)
        assert_allclose(probabilities[-7:], fitted.predict_proba(X[-7:]), atol=1e-14)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_after_a_fit():
    script = (
        "import os; from tests.estimators.mlp.test_threads import X, Y, large\n"
        "loss = large(n_jobs=2).fit(X, Y).loss_\n"
        "if not os.fork(): os._exit(7 * (large(n_jobs=2).fit(X, Y).loss_ == loss))\n"
        "os._exit(os.waitstatus_to_exitcode(os.wait()[1]))"
    )
    assert subprocess.run([sys.executable, "-W", "ignore", "-c", script], timeout=300).returncode == 7


def test_a_fit_leaves_no_threads_behind():
    before = set(threading.enumerate())
    large(n_jobs=2).fit(X, Y)
    for thread in set(threading.enumerate()) - before:
        thread.join(30)
        assert not thread.is_alive()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_neither_fit_nor_predict_copies_the_rows(dtype):
    wide, fitted = np.random.default_rng(0).normal(size=(30_000, 200)).astype(dtype), large().fit(X.astype(dtype), Y)
    wide.flags.writeable = False
    tracemalloc.start()
    fitted.set_params(max_iter=1, n_jobs=2).fit(wide, np.tile(Y, 10)).predict_proba(wide)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < wide.nbytes / 2


def test_two_processes_give_the_same_bits():
    script = (
        "from tests.estimators.mlp.problems import *;"
        "fitted = model('multiclass', dropout=0.2, early_stopping=True, hidden_layer_sizes=(200, 200));"
        "print(weights(fitted.fit(*problem('multiclass', 400))).tobytes().hex())"
    )
    first, second = (subprocess.run([sys.executable, "-c", script], capture_output=True, check=True) for _ in range(2))
    assert first.stdout == second.stdout != b""
