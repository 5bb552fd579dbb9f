"""Class weights and sample weights."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import glassnet
from glassnet import MLPClassifier
from glassnet.serialization import model_file
from tests.estimators.mlp.problems import few_epochs, model, problem, weights

pytestmark = few_epochs


def test_class_weights_are_sample_weights_in_a_full_batch():
    X, y = problem("multiclass")
    settings = {"batch_size": "full", "solver": "sgd", "alpha": 2, "learning_rate_init": 0.1}
    by_class = model("multiclass", class_weight={0: 5, 20: 0.5}, **settings).fit(X, y)
    by_row = model("multiclass", **settings).fit(X, y, np.array([5, 1, 0.5])[y // 10])
    assert_allclose(weights(by_class), weights(by_row))
    assert_allclose(by_class.loss_curve_, by_row.loss_curve_)


def test_a_batch_of_zero_weights_is_skipped():
    X, y = problem("regression", rows=96)
    skipping = model("regression", shuffle=False).fit(X, y, np.repeat([1, 0, 1], 32))
    rest = np.r_[:32, 64:96]
    without = model("regression", shuffle=False).fit(X[rest], y[rest])
    assert_allclose(weights(skipping), weights(without), rtol=1e-12)
    assert_allclose(skipping.loss_curve_, without.loss_curve_)
    with pytest.raises(ValueError, match="every weight in sample_weight is zero"):
        skipping.fit(X, y, np.zeros(96))


@pytest.mark.parametrize("settings", [{"solver": "lbfgs"}, {}, {"batch_size": 1, "learning_rate": "cosine"}])
@pytest.mark.parametrize(("class_weight", "share"), [(None, 0.1), ("balanced", 0.5), ({1: 3}, 0.25)])
def test_class_weights(class_weight, share, settings):
    X, y = np.ones((100, 2)), np.repeat([0, 1], [90, 10])
    fitted = MLPClassifier(class_weight=class_weight, random_state=0, **settings).fit(X, y)
    assert fitted.predict_proba(X[:1])[0, 1] == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize(("class_weight", "expected"), [(None, None), ("balanced", [2 / 3, 2]), ({1: 3}, [1, 3])])
def test_the_history_records_the_class_weights(class_weight, expected, tmp_path):
    fitted = model("binary", class_weight=class_weight).fit(np.ones((40, 2)), np.repeat([0, 1], [30, 10]))
    fitted.save(tmp_path / "first")
    glassnet.load(tmp_path / "first").save(tmp_path / "second")
    assert model_file.read(tmp_path / "second").history.class_weights == expected


def test_the_diagnosis_compares_with_a_baseline_of_the_same_class_weights():
    random = np.random.default_rng(0)
    y = random.random(3000) < 0.03
    X = random.normal(size=(3000, 2)) + y[:, None] * 1.2
    fitted = MLPClassifier(8, class_weight="balanced", random_state=0).fit(X, y)
    assert fitted._to_model_file().history.baseline_loss == pytest.approx(np.log(2))
    assert fitted.diagnose() == []
