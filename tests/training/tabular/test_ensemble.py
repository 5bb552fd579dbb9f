import numpy as np
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

from glassnet.training.tabular.ensemble import calibrate

RANDOM = np.random.default_rng


def test_calibration_undoes_overconfidence_and_a_bias():
    logits = RANDOM(0).normal(size=(20_000, 3))
    classes = (logits + RANDOM(1).gumbel(size=logits.shape)).argmax(axis=1)  # a draw from softmax(logits)
    factors, shifts = calibrate(4 * (logits - [1, 0, -1]), np.eye(3)[classes], np.ones(len(logits)), "softmax")
    assert_allclose([*factors, *shifts], [0.25, 0.25, 0.25, 1, 0, -1], atol=0.03)


def test_a_sigmoids_calibration_is_scikit_learns_logistic_regression():
    logits, weights = RANDOM(0).normal(size=(5000, 1)), RANDOM(1).random(5000)
    truth = 3 * logits - 1 + RANDOM(2).logistic(size=logits.shape) > 0
    peer = LogisticRegression().fit(logits, truth[:, 0], 1e6 * weights)  # beside which its penalty is nothing
    assert_allclose(calibrate(logits, truth * 1.0, weights, "sigmoid"), [peer.coef_[0], peer.intercept_], atol=0.02)
