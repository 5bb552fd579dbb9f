"""Watching a fit, and stopping it with a callback or Ctrl-C."""

import gc
import signal
import threading
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import cross_val_score

from glassnet import MLPClassifier
from tests.estimators.mlp.problems import assert_same_run, few_epochs, model, problem

pytestmark = few_epochs


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
@pytest.mark.filterwarnings("error")  # a run that was stopped did not fail to converge
def test_a_callback_sees_each_epoch_and_stops_the_run(solver):
    X, y = problem("binary")
    seen = []

    def watch(fitted):
        seen.append((fitted.n_iter_, fitted.loss_, fitted.predict_proba(X)))
        return fitted.n_iter_ == 3 or fitted.loss_  # only True stops it

    fitted = model("binary", callback=watch, solver=solver, max_iter=50).fit(X, y)
    assert [each[:2] for each in seen] == list(enumerate(fitted.loss_curve_, start=1))
    assert len(seen) == 3
    assert_array_equal(seen[2][2], fitted.predict_proba(X))
    assert not np.array_equal(seen[1][2], seen[2][2])


def test_the_progress_bar(capsys):
    fitted = model("binary", progress=True, early_stopping=True).fit(*problem("binary"))
    out, err = capsys.readouterr()
    assert out == ""
    assert f"Epoch 5: loss {fitted.loss_:.4g}, validation" in err


def test_ctrl_c_stops_cross_validation():
    endless = MLPClassifier(max_iter=10**9, n_iter_no_change=np.inf)
    X, y = problem("binary")
    # Python drops an interrupt that lands in a finalizer, such as one of an earlier test's objects. A second press
    # then ends the run, and two are still fewer than the folds.
    gc.collect()
    presses = [threading.Timer(seconds, signal.raise_signal, [signal.SIGINT]) for seconds in (0.5, 15)]
    for press in presses:
        press.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            cross_val_score(endless, X, y)
    finally:
        presses[-1].cancel()


def test_ctrl_c_leaves_a_whole_epoch_to_go_on_from(monkeypatch):
    X, y = problem("binary")
    ticks = iter([0, 0, 9, 9, 9, 9])  # the second epoch is kept, and the fifth is interrupted

    def clock():
        for tick in ticks:
            return tick
        raise KeyboardInterrupt

    interrupted = model("binary", max_iter=50)
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", clock)
        with pytest.raises(KeyboardInterrupt):
            interrupted.fit(X, y)
    assert len(interrupted.loss_curve_) == 2
    assert_same_run(interrupted.set_params(warm_start=True, max_iter=3).fit(X, y), model("binary").fit(X, y))
