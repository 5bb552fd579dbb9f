import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from glassnet import TabularClassifier
from glassnet.core.propagation import forward
from glassnet.data.dataset import Dataset
from glassnet.data.from_frame import as_table
from glassnet.errors import ignore
from glassnet.prediction.forward import forward_logits
from glassnet.preprocessing.base import EncoderContext
from glassnet.training.tabular.data import parse_columns
from glassnet.training.tabular.inputs import NetworkInputs, _on_grid
from tests.engines.cases import build

RANDOM = np.random.default_rng


def inputs_for(table, n_bins):
    sample, encoder = parse_columns(Dataset(table, []), None, {})
    encoder = encoder.fit(sample.table, EncoderContext(n_bins))
    return NetworkInputs(encoder, encoder.extract(sample.table, ignore), table.n_rows, n_bins)


FAST = {"effort": "fast", "random_state": 0}

# Some of these made-up targets are one column in another form.
pytestmark = pytest.mark.filterwarnings("ignore:Possible target leakage")


@pytest.mark.parametrize("with_bins", [False, True])
def test_a_network_computes_the_same_once_its_inputs_are_folded_in(with_bins):
    X = (RANDOM(0).normal(size=(200, 4)) @ RANDOM(1).normal(size=(4, 4))).astype(object)
    X[:, 3], X[5, 0] = ["a", "b"] * 100, None
    table = as_table(X)
    inputs = inputs_for(table, 20)
    selected = inputs.select(with_bins)
    view = inputs.rows.only(selected)
    [rows] = inputs.encoder.encode(table, np.float64, print)
    assert view.width == 3 + 60 * with_bins + 1 + 3 + 2  # scaled, bins, missing indicator, whitened, categories
    network = build({"inputs": (view.width, 0), "input_scale": True})[0].parameters
    expected = forward(network, view.matrix(np.arange(200))).nets[-1]
    assert_allclose(forward_logits(inputs.fold_into(network, selected), rows), expected, atol=1e-5)


def test_the_whitened_inputs_do_not_depend_on_the_order_of_sums():
    random = np.random.default_rng(0)
    table = as_table(random.standard_cauchy((900, 3)) @ random.normal(size=(3, 256)) + random.normal(size=(900, 256)))
    inputs = inputs_for(table, 0)
    values, whitened = np.hsplit(inputs.rows.dense, 2)
    terms = _on_grid(values[:20], 6)[:, :, None] * inputs.whitening
    assert_array_equal(terms.sum(axis=1), terms[:, ::-1].sum(axis=1))
    assert_array_equal(whitened[:20], terms.sum(axis=1).astype(np.float32))
    assert_allclose(whitened, values @ inputs.whitening, atol=1e-4)


def test_a_few_columns_are_found_among_thousands():
    X = RANDOM(0).normal(size=(900, 2000))
    y = X[:, 7] + X[:, 1500] ** 2 > 1
    assert TabularClassifier(**FAST).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.85


def test_feature_selection_finds_no_confidence_in_noise():
    X, y = RANDOM(0).normal(size=(500, 2000)), RANDOM(1).integers(2, size=500)
    chances = TabularClassifier(random_state=0).fit(X[:200], y[:200]).predict_proba(X[200:])
    assert np.abs(chances - 0.5).mean() < 0.08
