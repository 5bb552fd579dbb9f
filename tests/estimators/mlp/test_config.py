"""The parameters: what they do, and the values that are refused."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from glassnet import GlassnetError, MLPClassifier, TabularClassifier
from tests.estimators.mlp.problems import assert_same_run, few_epochs, first_weights, model, problem

pytestmark = few_epochs


@pytest.mark.parametrize(
    ("settings", "deviation"),
    [
        ({"init": "he"}, (2 / 5) ** 0.5),
        ({"init": "xavier_normal"}, (2 / 1005) ** 0.5),
        ({"init": "xavier_uniform"}, (2 / 1005) ** 0.5),
        ({"init": "uniform", "init_range": (0, 0.5)}, 0.5 / 12**0.5),
    ],
)
def test_init(settings, deviation):
    start = first_weights(model("binary", hidden_layer_sizes=1000, **settings), *problem("binary"))
    assert start.coefs_[0].std() == pytest.approx(deviation, rel=0.05)


def test_dropout():
    X, y = problem("multiclass")
    half, none, plain = (model("multiclass", **each).fit(X, y) for each in ({"dropout": 0.5}, {"dropout": 0}, {}))
    assert_array_equal(half.predict_proba(X), half.predict_proba(X))
    assert_same_run(half, model("multiclass", dropout=[0.5, 0.5]).fit(X, y))
    assert_same_run(none, plain)
    assert half.loss_curve_ != plain.loss_curve_
    with pytest.raises(GlassnetError, match="'dropout' parameter"):
        model("multiclass", dropout=1).fit(X, y)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"activation": ["relu"]}, "1 activation for 2 layers"),
        ({"activation": "gelu"}, "'activation' parameter of MLPClassifier must be a str among"),
        ({"dropout": [0.1] * 3}, "3 dropout rates for 2 hidden layers"),
        ({"dropout": 0.1, "solver": "lbfgs"}, "lbfgs takes no dropout"),
        ({"class_weight": {"Yes": 2}}, r"class_weight has \['Yes'\], but the classes are \['no', 'yes'\]"),
        ({"class_weight": {"yes": -1}}, "class weight of 'yes' must be a number of at least 0"),
        ({"label_smoothing": 0.1, "loss": "squared_error"}, "needs loss='log_loss'"),
        ({"init": "uniform", "init_range": (1, 0)}, "a low and a higher number"),
        ({"grow_to": 4}, r"\[9, 4\] cannot grow to 4"),
    ],
)
def test_mistakes(settings, message):
    with pytest.raises(GlassnetError, match=message):
        model("binary", **settings).fit(*problem("binary"))


def test_an_invalid_value_has_the_table_estimators_message():
    messages = []
    for kind in (MLPClassifier, TabularClassifier):
        with pytest.raises(GlassnetError, match="'dropout' parameter") as caught:
            kind(dropout=2).fit(*problem("binary"))
        messages.append(str(caught.value).replace(kind.__name__, "it"))
    assert messages[0].replace(". Got", " or None. Got") == messages[1]  # which is a table model's default


def test_a_change_of_activation_reaches_the_next_prediction():
    X, y = problem("multiclass")
    fitted = model("multiclass").fit(X, y)
    before = fitted.predict_proba(X[:1])
    assert not np.allclose(fitted.set_params(activation="tanh").predict_proba(X[:1]), before)
