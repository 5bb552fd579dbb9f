"""The parameters that `MLPClassifier` and `MLPRegressor` share. Their docstring describes each."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from glassnet.core.activations import Activation, one_per_layer
from glassnet.core.dropout import rates_by_layer
from glassnet.core.initialisers import INITIALISERS, initialise
from glassnet.core.layers import Layer, Parameters
from glassnet.core.schedules import SCHEDULES, Schedule, default_decay
from glassnet.core.updates import UpdateRule
from glassnet.errors import GlassnetError
from glassnet.options import BOOLEAN, NONE, Constraint, among, instance, integer, number, sequence_of
from glassnet.training.common_options import SEED
from glassnet.training.devices import DEVICE, N_JOBS
from glassnet.training.growth import check_room


@dataclass(eq=False, repr=False)
class Settings:
    hidden_layer_sizes: Sequence[int] | int = (100,)
    activation: str | Sequence[str] = "relu"
    _: KW_ONLY
    solver: str = "adam"
    alpha: float = 0.0001
    batch_size: int | str = "auto"
    learning_rate: str = "constant"
    learning_rate_init: float = 0.001
    power_t: float = 0.5
    max_iter: int = 200
    shuffle: bool = True
    random_state: int | np.random.RandomState | None = None
    tol: float = 1e-4
    verbose: bool | int = False
    warm_start: bool = False
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    early_stopping: bool = False
    validation_fraction: float = 0.1
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    n_iter_no_change: float = 10
    max_fun: int = 15000
    # scikit-learn has none of these.
    scale: str | bool = "auto"
    dropout: float | Sequence[float] = 0.0
    leaky_slope: float = 0.01
    init: str = "auto"
    init_range: tuple[float, float] = (-1.0, 1.0)
    schedule_decay: float | None = None
    schedule_epochs: int | None = None
    grow_to: int | None = None
    callback: Callable[[Any], object] | None = None
    progress: bool = False
    n_jobs: int | None = None
    device: str = "cpu"


_ACTIVATION = among("identity", "logistic", "tanh", "relu", "sigmoid", "leaky_relu", "silu")
_POSITIVE, _SHARE = number(ends="()"), number(0, 1)
CONSTRAINTS = {
    "hidden_layer_sizes": integer() | sequence_of(Constraint("", lambda size: isinstance(size, int | np.integer))),
    "activation": _ACTIVATION | sequence_of(_ACTIVATION),
    "solver": among("adam", "sgd", "lbfgs"),
    "alpha": number(),
    "batch_size": among("auto", "full") | integer(),
    "learning_rate": among(*SCHEDULES, "invscaling", "adaptive"),
    "learning_rate_init": _POSITIVE,
    "power_t": number(),
    "max_iter": integer(),
    "shuffle": BOOLEAN,
    "random_state": SEED | instance(np.random.RandomState, "numpy.random.RandomState") | NONE,
    "tol": number(),
    "verbose": integer(0) | BOOLEAN,
    "warm_start": BOOLEAN,
    "momentum": number(0, 1, "[]"),
    "nesterovs_momentum": BOOLEAN,
    "early_stopping": BOOLEAN,
    "validation_fraction": _SHARE,
    "beta_1": _SHARE,
    "beta_2": _SHARE,
    "epsilon": _POSITIVE,
    "n_iter_no_change": integer() | Constraint("inf", lambda value: isinstance(value, float) and value == math.inf),
    "max_fun": integer(),
    "scale": among("auto") | BOOLEAN,
    "dropout": _SHARE | sequence_of(_SHARE),
    "leaky_slope": _SHARE,
    "init": among("auto", *INITIALISERS),
    "init_range": Constraint("a low and a high number", sequence_of(number(-math.inf, ends="()")).allows),
    "schedule_decay": number() | NONE,
    "schedule_epochs": integer() | NONE,
    "grow_to": integer() | NONE,
    "callback": Constraint("a callable", callable) | NONE,
    "progress": BOOLEAN,
    "n_jobs": N_JOBS | NONE,
    "device": DEVICE,
}


def check_together(settings: Settings, is_partial: bool) -> None:
    """Refuse a choice that the others would leave with no effect. scikit-learn's own are passed over, as it does."""
    hidden = hidden_sizes(settings)
    if min(hidden, default=1) <= 0:
        raise GlassnetError(f"hidden_layer_sizes must be > 0, got {hidden}.")
    if is_partial and settings.early_stopping:
        raise GlassnetError("partial_fit does not support early_stopping=True")
    if settings.solver == "lbfgs" and (np.any(settings.dropout) or settings.grow_to):
        raise GlassnetError(f"lbfgs takes no {'grow_to' if settings.grow_to else 'dropout'}; use 'adam' or 'sgd'")
    if settings.grow_to:
        check_room(hidden, settings.grow_to)
        if is_partial:
            raise GlassnetError("partial_fit does not support grow_to; between calls, raise hidden_layer_sizes instead")
        if rate_policy(settings) == "adaptive":
            raise GlassnetError("grow_to and the adaptive rate would both answer a level error; choose another rate")


def hidden_sizes(settings: Settings) -> list[int]:
    return list(np.atleast_1d(settings.hidden_layer_sizes).tolist())


def activations(settings: Settings, hidden_layers: int, output: str) -> list[Activation]:
    given = settings.activation
    names = _core_name(given) if isinstance(given, str) else [_core_name(name) for name in given]
    return [*one_per_layer(names, hidden_layers, settings.leaky_slope), Activation(_core_name(output))]


def _core_name(activation: str) -> str:
    return "sigmoid" if activation == "logistic" else str(activation)


def dropout_rates(settings: Settings, network: Parameters) -> list[float]:
    return rates_by_layer(settings.dropout, len(network.layers) - 1)


def new_network(settings: Settings, sizes: Sequence[int], output: str, random: Any, dtype: np.dtype[Any]) -> Parameters:
    """`random` is a Generator or a RandomState."""
    functions = activations(settings, len(sizes) - 2, output)
    if settings.init != "auto":
        network = initialise(sizes, functions, settings.init, random, settings.init_range)
        return network.map(lambda array: array.astype(dtype))
    # scikit-learn's draws, in its order: uniform Xavier for the biases too, and narrower for sigmoids.
    names, layers = np.atleast_1d(settings.activation).tolist() or [""], []
    for index, (fan_in, fan_out) in enumerate(pairwise(sizes)):
        is_sigmoid = _core_name(names[min(index, len(names) - 1)]) == "sigmoid"
        bound = math.sqrt((2 if is_sigmoid else 6) / (fan_in + fan_out))
        weights, biases = random.uniform(-bound, bound, (fan_in, fan_out)), random.uniform(-bound, bound, fan_out)
        layers.append(Layer(weights.astype(dtype, copy=False), biases.astype(dtype, copy=False), functions[index]))
    return Parameters(layers)


def update_rule(settings: Settings) -> UpdateRule:
    if settings.solver == "adam":
        epsilon = max(float(settings.epsilon), 1e-30)  # which float32 can still hold
        return UpdateRule("adam", 0, float(settings.beta_1), float(settings.beta_2), epsilon, epsilon_hat=True)
    momentum = min(float(settings.momentum), math.nextafter(1, 0))
    return UpdateRule("nesterov" if settings.nesterovs_momentum else "sgd", momentum)


def rate_policy(settings: Settings) -> str:
    """As in scikit-learn, "invscaling" and "adaptive" are for sgd alone."""
    return settings.learning_rate if settings.learning_rate in SCHEDULES or settings.solver == "sgd" else "constant"


def schedule(settings: Settings, horizon: int) -> Schedule:
    name = settings.learning_rate if settings.learning_rate in SCHEDULES else "constant"
    decay = default_decay(name, horizon) if settings.schedule_decay is None else settings.schedule_decay
    return Schedule(float(settings.learning_rate_init), name, decay, horizon)
