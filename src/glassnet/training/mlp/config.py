"""The parameters that `MLPClassifier` and `MLPRegressor` share, and what training makes of them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from glassnet.core.activations import Activation, one_per_layer
from glassnet.core.initialisers import INITIALISERS, initialise
from glassnet.core.layers import Layer, Parameters
from glassnet.core.schedules import SCHEDULES, Schedule, default_decay
from glassnet.core.updates import UpdateRule
from glassnet.errors import GlassnetError
from glassnet.options import BOOLEAN, Constraint, among, integer, number, one_or_more, option, sequence_of, validate
from glassnet.training import common_options
from glassnet.training.devices import device_option, n_jobs_option, precision_option
from glassnet.training.growth import check_room

# `check_config` refuses a size below 1, in scikit-learn's words.
_ANY_INTEGER = Constraint("an int", lambda value: isinstance(value, int | np.integer))
_INFINITY = Constraint("inf", lambda value: isinstance(value, float) and value == math.inf)
_POSITIVE = number(ends="()")


@dataclass(eq=False, repr=False)
class MLPConfig:
    """scikit-learn's parameters, in its order, and then those that it lacks."""

    hidden_layer_sizes: Sequence[int] | int = option(
        (100,),
        integer() | sequence_of(_ANY_INTEGER),
        "Neurons in each hidden layer. Raising them between calls adds neurons, and keeps what has been learned.",
        kw_only=False,
    )
    activation: str | Sequence[str] = option(
        "relu",
        one_or_more(among("identity", "logistic", "tanh", "relu", "sigmoid", "leaky_relu", "silu")),
        "relu, tanh, logistic (or sigmoid), identity, leaky_relu or silu: one, or one for each hidden layer.",
        kw_only=False,
    )
    solver: str = option("adam", among("adam", "sgd", "lbfgs"), "adam, sgd or lbfgs.")
    alpha: float = option(0.0001, number(), "The L2 penalty on the weights, divided by the rows in a batch.")
    batch_size: int | str = option(
        "auto", among("auto", "full") | integer(), 'Rows in each step: a number, "auto" for 200, or "full".'
    )
    learning_rate: str = option(
        "constant",
        among(*SCHEDULES, "invscaling", "adaptive"),
        "The learning rate schedule: constant, time, exponential or cosine; or, for sgd alone, invscaling (divided by"
        " (rows seen + 1) ** power_t) or adaptive (divided by 5 when the loss stops falling).",
    )
    learning_rate_init: float = option(0.001, _POSITIVE, "The initial learning rate.")
    power_t: float = option(0.5, number(), "The exponent of the invscaling schedule.")
    max_iter: int = option(200, integer(), "The most epochs in one call of `fit`. With `grow_to`, at each size.")
    shuffle: bool = option(True, BOOLEAN, "Take the rows in a new order each epoch.")
    random_state: int | np.random.RandomState | None = common_options.random_state()
    tol: float = option(1e-4, number(), "The least fall in the loss that counts as an improvement.")
    verbose: bool | int = option(False, integer(0) | BOOLEAN, "Print a line for each epoch.")
    warm_start: bool = option(False, BOOLEAN, "Let `fit` continue from the last call, as if that had not ended.")
    momentum: float = option(0.9, number(0, 1, "[]"), "The momentum of sgd.")
    nesterovs_momentum: bool = option(True, BOOLEAN, "Whether sgd's momentum is Nesterov's.")
    early_stopping: bool = option(
        False, BOOLEAN, "Stop on the validation loss, and keep the weights of its best epoch. Not for lbfgs."
    )
    validation_fraction: float = option(
        0.1, number(0, 1), "The share of the rows that early stopping and growth validate on, unless `X_val` is given."
    )
    beta_1: float = option(0.9, number(0, 1), "The decay of adam's mean of the gradients.")
    beta_2: float = option(0.999, number(0, 1), "The decay of adam's mean of the squared gradients.")
    epsilon: float = option(1e-8, _POSITIVE, "Added to adam's denominator.")
    n_iter_no_change: float = option(
        10, integer() | _INFINITY, "Stop after more epochs than this in a row with no improvement of `tol`."
    )
    max_fun: int = option(15000, integer(), "The most times that lbfgs evaluates the loss.")

    scale: str | bool = option(
        "auto",
        among("auto") | BOOLEAN,
        'Standardise inside the model. "auto" does so for X, and for y, if in the first call any column is large, tiny'
        " or far from 0 for its range. It also leaves out a row with a wild value.",
    )
    dropout: float | Sequence[float] = common_options.dropout(0.0)
    leaky_slope: float = common_options.leaky_slope()
    init: str = option(
        "auto",
        among("auto", *INITIALISERS),
        "The initial weights: auto (as in scikit-learn), uniform, xavier_normal, xavier_uniform or he.",
    )
    init_range: tuple[float, float] = option(
        (-1.0, 1.0),
        Constraint("a low and a high number", sequence_of(number(-math.inf, ends="()")).allows),
        'The range of init="uniform".',
    )
    schedule_decay: float | None = common_options.schedule_decay()
    schedule_epochs: int | None = option(
        None, integer(), "The length of the schedule, over all calls. Default: `max_iter` as it was when that began."
    )
    grow_to: int | None = option(
        None,
        integer(),
        "Start at `hidden_layer_sizes` and double the layers, up to this size, while the validation loss improves."
        " With no rows to spare for that, they grow until they fit the training rows.",
    )
    callback: Callable[[Any], object] | None = option(
        None,
        Constraint("a callable", callable),
        "Called with the model after each epoch. It may read, score or save it, and returns True to stop.",
    )
    progress: bool | str = common_options.progress()
    n_jobs: int | None = n_jobs_option()
    device: str = device_option()
    precision: str = precision_option("auto", ' "auto" is float32 for float32 data, and otherwise float64.')


def check_config(config: MLPConfig, is_partial: bool) -> None:
    """Refuse an invalid parameter, or one that the others leave with no effect.

    scikit-learn ignores those of its own parameters that have no effect, and so does this.
    """
    validate(config)
    hidden = hidden_sizes(config)
    if min(hidden, default=1) <= 0:
        raise GlassnetError(f"hidden_layer_sizes must be > 0, got {hidden}.")
    if is_partial and config.early_stopping:
        raise GlassnetError("partial_fit does not support early_stopping=True")
    if config.solver == "lbfgs" and (np.any(config.dropout) or config.grow_to):
        raise GlassnetError(f"lbfgs takes no {'grow_to' if config.grow_to else 'dropout'}; use 'adam' or 'sgd'")
    if config.solver == "lbfgs" and config.precision == "bfloat16":
        raise GlassnetError("lbfgs works in float64, and takes no precision='bfloat16'; use 'adam' or 'sgd'")
    if config.grow_to:
        check_room(hidden, config.grow_to)
        if is_partial:
            raise GlassnetError("partial_fit does not support grow_to; between calls, raise hidden_layer_sizes instead")
        if schedule_name(config) == "adaptive":
            raise GlassnetError(
                "grow_to and learning_rate='adaptive' would both act when the loss stops falling; choose another"
                " learning_rate"
            )


def hidden_sizes(config: MLPConfig) -> list[int]:
    return list(np.atleast_1d(config.hidden_layer_sizes).tolist())


def activations(config: MLPConfig, n_hidden_layers: int, output_activation: str) -> list[Activation]:
    """Return every layer's activation."""
    given = config.activation
    names = _core_name(given) if isinstance(given, str) else [_core_name(name) for name in given]
    return [*one_per_layer(names, n_hidden_layers, config.leaky_slope), Activation(_core_name(output_activation))]


def _core_name(activation: str) -> str:
    return "sigmoid" if activation == "logistic" else str(activation)


def new_network(
    config: MLPConfig,
    sizes: Sequence[int],
    output_activation: str,
    random: Any,  # a Generator or a RandomState
    dtype: np.dtype[Any],
) -> Parameters:
    """Return a network with its initial weights."""
    functions = activations(config, len(sizes) - 2, output_activation)
    if config.init != "auto":
        network = initialise(sizes, functions, config.init, random, config.init_range)
        return network.map(lambda array: array.astype(dtype))

    # scikit-learn's draws, in its order: uniform Xavier for the biases too, and narrower for sigmoids.
    names = np.atleast_1d(config.activation).tolist() or [""]
    layers = []
    for index, (fan_in, fan_out) in enumerate(pairwise(sizes)):
        is_sigmoid = _core_name(names[min(index, len(names) - 1)]) == "sigmoid"
        bound = math.sqrt((2 if is_sigmoid else 6) / (fan_in + fan_out))
        weights = random.uniform(-bound, bound, (fan_in, fan_out)).astype(dtype, copy=False)
        biases = random.uniform(-bound, bound, fan_out).astype(dtype, copy=False)
        layers.append(Layer(weights, biases, functions[index]))
    return Parameters(layers)


def update_rule(config: MLPConfig) -> UpdateRule:
    if config.solver == "adam":
        epsilon = max(float(config.epsilon), 1e-30)  # which float32 can still hold
        return UpdateRule("adam", 0, float(config.beta_1), float(config.beta_2), epsilon, epsilon_hat=True)
    momentum = min(float(config.momentum), math.nextafter(1, 0))
    return UpdateRule("nesterov" if config.nesterovs_momentum else "sgd", momentum)


def schedule_name(config: MLPConfig) -> str:
    """Return the schedule that is in effect. As in scikit-learn, "invscaling" and "adaptive" are for sgd alone."""
    if config.learning_rate in SCHEDULES or config.solver == "sgd":
        return config.learning_rate
    return "constant"


def schedule(config: MLPConfig, horizon: int) -> Schedule:
    """Return the schedule over `horizon` epochs. "invscaling" and "adaptive" are factors on a constant one."""
    name = config.learning_rate if config.learning_rate in SCHEDULES else "constant"
    decay = default_decay(name, horizon) if config.schedule_decay is None else config.schedule_decay
    return Schedule(float(config.learning_rate_init), name, decay, horizon)
