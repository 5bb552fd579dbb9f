"""Every option of the engine contract, and members built from them. The engine tests are generated from `OPTIONS`."""

import numpy as np
import pytest
from scipy import sparse

from glassnet.core.activations import ACTIVATIONS, Activation
from glassnet.core.descent import REDUCTIONS, Objective
from glassnet.core.initialisers import initialise
from glassnet.core.layers import PerGroup
from glassnet.core.losses import LOSSES, OUTPUT_FOR_LOSS
from glassnet.core.updates import RULES, OptimiserState, UpdateRule
from glassnet.engines.contract import Examples, Member
from glassnet.rows import Rows, SparseRows

ROWS = 47

# The first value of each is the default. Sizes are odd, and straddle the vector widths and the tile.
OPTIONS = {
    "hidden": [(19, 7), (), (1,), (16,), (67, 33, 5)],
    "outputs": [3, 1, 17],
    "activation": ["tanh", *(name for name in ACTIVATIONS if name != "tanh"), "mixed"],
    "slope": [0.01, 0.3],
    "head": [
        *OUTPUT_FOR_LOSS.items(),
        *((loss, name) for loss in [*LOSSES, "pinball"] if loss not in OUTPUT_FOR_LOSS for name in ACTIVATIONS),
    ],
    "quantile": [0.5, 0.1, 0.9],
    "targets": ["matrix", "classes"],
    # Dense and sparse columns, and then any numbers that come with so many bins.
    "inputs": [(13, 0), (0, 21), (5, 40), (1, 0), (2, 0, 9, 3, 60), (0, 21, 12), (16, 0)],
    "biases": [True, False],
    "input_scale": [False, True],
    "sample_weights": [None, "uneven", "an empty batch"],
    "loss_weights": [False, True],
    "batch_size": [14, 1, 2, 6, 33, 46, ROWS, 1000],
    "dropout": [0.0, 0.4],
    "reduction": ["mean", *(name for name in REDUCTIONS if name != "mean")],
    "label_smoothing": [0.0, 0.1],
    "l2": [PerGroup(), PerGroup(0.3, 0.1, 0.2)],
    "name": list(RULES),
    "momentum": [0.5, 0.0],
    "beta1": [0.9, 0.6],
    "beta2": [0.999, 0.9],
    "epsilon": [1e-4, 1e-2],
    "epsilon_hat": [False, True],
    "rate_factor": [PerGroup(1, 1, 1), PerGroup(0.5, 0, 3)],
    "decay": [PerGroup(), PerGroup(0.2, 0.1, 0.3)],
}
DEFAULTS = {option: values[0] for option, values in OPTIONS.items()}
RULE_OPTIONS = ["name", "momentum", "beta1", "beta2", "epsilon", "epsilon_hat", "rate_factor", "decay"]
# What must be set for an option to have any effect.
NEEDS = {"slope": {"activation": "leaky_relu"}, "quantile": {"head": ("pinball", "identity")}}
NEEDS |= {name: {"name": "adam"} for name in RULE_OPTIONS[2:6]}


def generate(mixtures=40, without=()):
    """Each value of each option alone, then seeded mixtures of them all."""
    options = {option: values for option, values in OPTIONS.items() if option not in without}
    cases = [pytest.param({}, id="defaults")]
    for option, values in options.items():
        cases += [pytest.param({**NEEDS.get(option, {}), option: v}, id=f"{option}={v}") for v in values[1:]]
    random = np.random.default_rng(0)
    for number in range(mixtures):
        mixture = {option: values[random.integers(len(values))] for option, values in options.items()}
        if number % 2:  # most heads are squared errors or pinball losses; give the others their share
            mixture["head"] = OPTIONS["head"][number % 3]
        cases.append(pytest.param(mixture, id=f"mixture{number}"))
    return cases


def build(case, dtype=np.float64, rows=ROWS, seed=0):
    """A member and a row order. The same arguments give an equal, separate member."""
    case, random = DEFAULTS | case, np.random.default_rng(seed)
    (loss, output), (dense_width, sparse_width, *bins), hidden = case["head"], case["inputs"], case["hidden"]
    outputs = max(case["outputs"], 2 if output == "softmax" else 1)  # a lone softmax output is constant

    names = ["silu", "sigmoid", "relu"][: len(hidden)] if case["activation"] == "mixed" else None
    activations = [Activation(name, case["slope"]) for name in [*(names or [case["activation"]] * len(hidden)), output]]
    n_inputs = dense_width + sum(bins) + len(bins) + sparse_width
    parameters = initialise([n_inputs, *hidden, outputs], activations, "xavier_uniform", random)
    for layer, below in zip(parameters.layers, [None, *activations], strict=False):
        layer.biases = random.uniform(0.1, 0.4, len(layer.biases)) if case["biases"] else None
        layer.weights *= 0.1 if below and below.name == "exp" else 0.7
    if case["input_scale"]:
        parameters.input_scale = random.uniform(0.5, 1.5, n_inputs)
    parameters = parameters.map(lambda array: array.astype(dtype))

    sparse_part = None
    if sparse_width:
        csr = sparse.random_array((rows, sparse_width), density=0.15, format="csr", dtype=dtype, random_state=random)
        sparse_part = SparseRows(csr.indptr.astype(np.int64), csr.indices.astype(np.int32), csr.data, sparse_width)
    dense = [random.normal(size=(rows, dense_width)), *(binned_number(rows, count, random) for count in bins)]
    inputs = Rows(np.hstack(dense).astype(dtype), sparse_part)
    if case["targets"] == "classes":
        targets = random.integers(outputs, size=rows).astype(np.int32)
    else:
        targets = (random.random((rows, outputs)) * (random.random((rows, outputs)) > 0.2)).astype(dtype)
    order = random.permutation(rows)
    weights = None if case["sample_weights"] is None else random.uniform(0.2, 2, rows).astype(dtype)
    if case["sample_weights"] == "an empty batch":
        weights[order[14:28]] = 0
    loss_weights = random.uniform(0, 3, rows).astype(dtype) if case["loss_weights"] else None

    smoothing = case["label_smoothing"] if loss.endswith("cross_entropy") else 0
    member = Member(
        parameters,
        OptimiserState.at_rest(parameters),
        Examples(inputs, targets, weights, loss_weights, has_bins=bool(bins)),
        Objective(loss, case["reduction"], smoothing, case["l2"], case["quantile"]),
        UpdateRule(**{option: case[option] for option in RULE_OPTIONS}),
        case["batch_size"],
        dropout=[case["dropout"] / (1 + layer) for layer in range(len(hidden))],
        seed=4_000_000_000 + seed,
    )
    return member, order


def binned_number(rows, bins, random):
    """A number beside its piecewise-linear encoding, centred and rescaled. Half of its values lie on edges."""
    values = random.uniform(-1, bins + 1, (rows, 1))
    values[::2] = values[::2].round()
    encoded = (values - np.arange(bins)).clip(0, 1) * random.uniform(0.1, 0.4, bins)
    return np.hstack([values / bins, encoded - encoded.mean(axis=0)])


def falling_rates(member, order):
    scale = 1 if member.objective.reduction == "mean" else 1 / min(member.batch_size, len(order))
    return np.linspace(0.01, 0.004, member.steps_for(order)) * scale


def flat(tree):
    return np.concatenate([array.ravel() for array in tree.arrays()])


def assert_close(actual, expected, tolerance):
    """Within `tolerance` of the largest expected value. Zeros alone, or a NaN, prove nothing and fail."""
    scale = np.abs(expected).max()
    assert 0 < scale < np.inf
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale, equal_nan=False)
