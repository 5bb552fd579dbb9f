"""A table model's options, and what they come to on a table of some size. docs/accuracy.md has the measurements."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from glassnet.core.activations import Activation, one_per_layer
from glassnet.core.dropout import rates_by_layer
from glassnet.core.initialisers import INITIALISERS, initialise
from glassnet.core.layers import Parameters, PerGroup
from glassnet.core.schedules import SCHEDULES, Schedule, default_decay
from glassnet.core.updates import UpdateRule
from glassnet.data.missing_codes import MISSING_VALUES, MissingValues
from glassnet.data.regression_loss import METRICS, RegressionLoss
from glassnet.errors import GlassnetError
from glassnet.options import Constraint, among, as_typed, integer, number, one_or_more, option, validate
from glassnet.training import common_options
from glassnet.training.devices import device_option, n_jobs_option, precision_option
from glassnet.training.growth import check_room, count_sizes

DEFAULT_RATE = 0.01
DEFAULT_DROPOUT = 0.05
DEFAULT_WEIGHT_DECAY = 0.2
SCALE_RATE = 15  # times the weights'. Input scales that learn quickly pick out the columns that matter.
MOST_BINS = 32
ROWS_PER_BIN = 10
WIDTHS = (50_000, 256), (8000, 128), (2500, 96), (0, 64)  # from this many rows, or a quarter as many outputs
PATIENCE = 0.25  # of the planned epochs
_LEAST_PATIENCE = 4  # rounds
_NOISY_PATIENCE_STEPS = 150  # at least
_MANY_ROWS = 4000
_DEEP = 8000  # rows, from which a network may have more than two hidden layers
_LARGE = 20_000  # rows; beyond this, fewer members learn for fewer epochs, from larger batches
_MOST_CELLS = 200_000_000  # that piecewise-linear encoding may bring the table to
_MOST_ROWS_FOR_BINS = 1_000_000  # shards take no more memory for being many
_MOST_VALIDATION_ROWS = 10_000
_ROUND_ROWS = 40_000
FEWEST_ROUND_STEPS = 50


class Effort(NamedTuple):
    n_members: int
    most_for_regression: int  # members, on many undated rows; it is probabilities and forecasts that gain from more
    n_folds: int
    size_factor: float  # networks are sized as for this many times the rows
    epochs: int  # on a table that is neither small nor large
    fewest_steps: int  # or fewer on a tiny table
    most_inputs: int = 1200  # that piecewise-linear encoding may bring a row to
    most_crosses: int = 8
    noisy_patience: float = 4  # in epochs, where the targets are mostly noise
    has_trials: bool = True  # of crosses, and of heavier recent rows, on small networks


EFFORTS = {
    "fast": Effort(
        2, 2, 5, size_factor=0.2, epochs=6, fewest_steps=360, most_inputs=400, most_crosses=4, has_trials=False
    ),
    "default": Effort(10, 6, 5, size_factor=1, epochs=48, fewest_steps=600),
    "best": Effort(20, 20, 10, size_factor=5, epochs=72, fewest_steps=900, noisy_patience=math.inf),
}


class Architecture(NamedTuple):
    """An ensemble has members of two architectures, since what finds a threshold blurs a smooth boundary."""

    name: str
    is_sharp: bool  # reads the piecewise-linear encoding and, of very many columns, only those that are selected
    activation: str
    most_layers: int
    init: str


ARCHITECTURES = Architecture("sharp", True, "relu", 2, "xavier_uniform"), Architecture("smooth", False, "silu", 3, "he")


@dataclass(eq=False, repr=False)
class TabularConfig:
    """The options of the table estimators, of `glassnet.train` and of its command."""

    hidden_layer_sizes: Sequence[int] | int | None = option(
        None,
        one_or_more(integer()),
        "Neurons in each hidden layer. Default: two or three layers of 64 to 256, by the table's size and the effort.",
        kw_only=False,
    )
    activation: str | Sequence[str] | None = option(
        None,
        one_or_more(among("silu", "relu", "leaky_relu", "tanh", "sigmoid", "identity")),
        "silu, relu, leaky_relu, tanh, sigmoid or identity: one, or one for each hidden layer. Default: relu in half of"
        " the ensemble, and silu.",
        kw_only=False,
    )
    leaky_slope: float = common_options.leaky_slope()
    dropout: float | Sequence[float] | None = common_options.dropout(
        None, f" Default: {DEFAULT_DROPOUT}, or 0 for a regression's losses other than the squared error."
    )
    init: str | None = option(
        None,
        among(*INITIALISERS),
        "The initial weights: uniform (±1), xavier_normal, xavier_uniform or he. Default: xavier_uniform or he, with a"
        " last layer of zeros.",
    )
    solver: str = option("adamw", among("adamw", "adam", "sgd", "nesterov"), "adamw, adam, sgd or nesterov.")
    learning_rate: float | None = option(None, number(1e-12), f"The initial learning rate. Default: {DEFAULT_RATE}.")
    schedule: str = option(
        "cosine",
        among(*SCHEDULES),
        "How the rate falls: cosine (after a short warm-up), constant, time or exponential.",
    )
    schedule_decay: float | None = common_options.schedule_decay()
    momentum: float | None = option(None, number(0, 1), "For sgd and nesterov. Default: 0.9.")
    weight_decay: float | None = option(
        None,
        number(),
        f"Decoupled from the gradient. Default: {DEFAULT_WEIGHT_DECAY} for adamw, or less above {_LARGE:,} rows, and"
        " otherwise 0.",
    )
    batch_size: int | str | None = option(
        None,
        integer() | among("full"),
        'Rows for each step, or "full". Default: a tenth of the rows, from 8 to 160, and more on a large table.',
    )
    epochs: int | None = option(
        None, integer(), "Default: by the table's size, with early stopping. Each network keeps its best epoch."
    )
    n_members: int | None = option(
        None,
        integer(),
        "How many networks the ensemble has. Default: 10, or by the effort, the task and the table's size.",
    )
    grow_to: int | None = option(
        None,
        integer(),
        "Start from the hidden layers (default: 2 neurons), and double them up to this size while that lowers the"
        " validation error.",
    )
    effort: str = option("default", among(*EFFORTS), "How much time to spend on accuracy: fast, default or best.")
    time_limit: float | None = option(
        None, number(0.01), "The most seconds to take. A fit that this cuts short is not repeatable."
    )
    column_kinds: Mapping[str, str] | None = option(
        None,
        Constraint("a dict such as {'zip': 'category'}", lambda value: isinstance(value, Mapping)),
        'Kinds by column name ("x0", "x1", … for an array): "number", "category", "ordinal", "text",'
        ' "text_category", "date", "duration" or "ignore". Default: inferred from the values.',
    )
    missing_values: MissingValues = option(
        None,
        MISSING_VALUES,
        'Numbers that stand for a missing value, such as -999, and words that do in a target; or "none". They may be'
        " given by column. Default: customary codes that stand apart from a column's other values.",
    )
    outliers: str | None = option(
        None,
        among("keep", "drop"),
        "keep or drop the rows whose numeric target is far beyond all others. Default: drop a few, and name them.",
    )
    progress: bool | str = common_options.progress()
    n_jobs: int | None = n_jobs_option()
    device: str = device_option()
    precision: str = precision_option()
    random_state: int | np.random.RandomState | None = common_options.random_state(common_options.SEED)


@dataclass(eq=False, repr=False)
class LossOptions:
    """The options that are for regression alone."""

    loss: str = option(
        "squared_error",
        among(*METRICS),
        "For regression: squared_error predicts the mean, absolute_error the median, quantile any quantile, and poisson"
        " the mean of counts or other amounts that are never negative.",
    )
    quantile: float | None = option(
        None, number(0, 1, "()"), "For the quantile loss: the share of targets to fall below the predictions."
    )


def regression_loss(options: LossOptions, owner: str | None = None) -> RegressionLoss:
    """Return the loss that the options ask for, or refuse them."""
    validate(options, owner)
    if options.quantile is None:
        if options.loss == "quantile":
            raise GlassnetError(f"the quantile loss needs its quantile, such as {as_typed('quantile', 0.9)}")
        return RegressionLoss(options.loss, 0.5 if options.loss == "absolute_error" else None)
    if options.loss != "quantile":
        raise GlassnetError(f"{options.loss} takes no quantile; choose {as_typed('loss', 'quantile')} with it")
    return RegressionLoss(options.loss, float(options.quantile))


def check_config(config: TabularConfig, owner: str | None = None) -> None:
    """Refuse a bad option, and one that the others would leave with no effect."""
    validate(config, owner)
    hidden = _given_hidden_layers(config)
    n_layers = len(hidden) if config.hidden_layer_sizes is not None else _given_depth(config) or 1
    rates_by_layer(0 if config.dropout is None else config.dropout, n_layers)
    one_per_layer("silu" if config.activation is None else config.activation, n_layers)
    if config.grow_to is not None:
        check_room(hidden, config.grow_to)
    if config.momentum is not None and config.solver.startswith("adam"):
        raise GlassnetError(f"{config.solver} takes no momentum; choose the solver 'sgd' or 'nesterov' with it")
    if config.weight_decay is not None and config.solver == "adam":
        raise GlassnetError("adam takes no weight decay; choose the solver 'adamw' with it")
    if config.schedule_decay is not None and config.schedule not in ("time", "exponential"):
        raise GlassnetError(f"the {config.schedule} schedule takes no decay; choose 'time' or 'exponential' with it")


def _given_hidden_layers(config: TabularConfig) -> list[int]:
    """Return the layers that were asked for. Growth starts from two neurons."""
    if config.hidden_layer_sizes is not None:
        return list(np.atleast_1d(config.hidden_layer_sizes).tolist())
    return [2] * (_given_depth(config) or 1) if config.grow_to else []


def _given_depth(config: TabularConfig) -> int | None:
    """Return the number of hidden layers, if an activation or a dropout rate was given for each."""
    arrays = np.asarray(config.activation), np.asarray(config.dropout)
    return next((each.size for each in arrays if each.ndim), None)


@dataclass(frozen=True)
class ResolvedConfig:
    """Every choice that the user left open, settled by the table's size."""

    given: TabularConfig
    n_rows: int
    n_numeric: int  # features
    n_outputs: int
    n_shards: int = 0  # none if the rows are in memory
    is_undated_regression: bool = False
    n_replicas: int = 1  # of a member, which each take a shard in one round

    @property
    def effort(self) -> Effort:
        return EFFORTS[self.given.effort]

    @property
    def _smallness(self) -> float:
        """1 for any table that is not large, and less the larger it is."""
        return min(1, _LARGE / self.n_rows)

    @property
    def n_bins(self) -> int:
        rows_in_memory = min(self.n_rows, _MOST_ROWS_FOR_BINS) if self.n_shards else self.n_rows
        most_inputs = min(self.effort.most_inputs, _MOST_CELLS // rows_in_memory)
        affordable = most_inputs // max(1, self.n_numeric) - 2
        return max(0, min(MOST_BINS, affordable, self.n_rows // ROWS_PER_BIN))

    @property
    def n_members(self) -> int:
        n_pairs = round(self.effort.n_members / 2 * self._smallness**0.5)
        if self.is_undated_regression and self.n_rows >= _MANY_ROWS:
            n_pairs = min(n_pairs, self.effort.most_for_regression // 2)
        return self.given.n_members or 2 * max(1, n_pairs)

    @property
    def n_folds(self) -> int:
        """Each member is validated on one."""
        return max(5, min(self.effort.n_folds, self.n_rows // 10), self.n_rows // _MOST_VALIDATION_ROWS)

    @property
    def batch_size(self) -> int:
        given = self.given.batch_size
        if given is None:
            most = 32 * round(5 * max(1, self.n_rows / _LARGE) ** 0.3)
            if self.n_replicas > 1:  # together they take a larger batch, and each needs enough steps of its own
                most = min(most / self.n_replicas**0.5, self.n_rows / self.n_shards / FEWEST_ROUND_STEPS)
                most = 16 * max(1, int(most) // 16)
            return min(most, self.n_rows, max(8, math.ceil(self.n_rows / 10)))
        return self.n_rows if isinstance(given, str) else min(self.n_rows, int(given))

    @property
    def epochs(self) -> int:
        fewest_steps = self.effort.fewest_steps * min(600, 200 + 2 * self.n_rows) / 600
        epochs = max(self.effort.epochs * self._smallness**0.4, fewest_steps * self.batch_size / self.n_rows)
        return self.given.epochs or math.ceil(epochs)

    @property
    def rounds_per_epoch(self) -> int:
        """A large table's epoch is cut into rounds, to be validated more often. The loop counts those as its epochs."""
        if self.n_shards:
            return round(self.n_shards / self.n_replicas)
        return max(1, self.n_rows // max(_ROUND_ROWS, FEWEST_ROUND_STEPS * self.batch_size))

    @property
    def rounds(self) -> int:
        if self.n_shards:
            return math.ceil(self.epochs * self.n_shards / self.n_replicas)
        return self.epochs * self.rounds_per_epoch

    @property
    def most_rounds(self) -> int:
        """With growth, at all sizes together."""
        return self.rounds * count_sizes(_given_hidden_layers(self.given), self.given.grow_to)

    @property
    def patience(self) -> float:
        """In rounds. Epochs that the user asked for are all run."""
        if self.given.epochs or self.given.grow_to:
            return math.inf
        return max(_LEAST_PATIENCE, PATIENCE * self.rounds)

    @property
    def noisy_patience(self) -> float:
        """The same where the targets are mostly noise. Only on a large table is a gain after a pause then real."""
        if self.patience == math.inf:
            return math.inf
        epochs = max(
            self.effort.noisy_patience / self._smallness, _NOISY_PATIENCE_STEPS * self.batch_size / self.n_rows
        )
        return min(self.patience, epochs * self.rounds_per_epoch)

    @property
    def update_rule(self) -> UpdateRule:
        given = self.given
        decay = given.weight_decay
        if decay is None:
            # Many rows hold the weights in check themselves, and their many steps would decay the network too far.
            decay = DEFAULT_WEIGHT_DECAY * self._smallness**0.4 if given.solver == "adamw" else 0.0
        decays = PerGroup(decay, 0, decay / 2)
        if given.solver.startswith("adam"):
            return UpdateRule("adam", beta2=0.95, rate_factor=PerGroup(1, 1, SCALE_RATE), decay=decays)
        return UpdateRule(given.solver, 0.9 if given.momentum is None else given.momentum, decay=decays)

    @property
    def schedule(self) -> Schedule:
        name = self.given.schedule
        decay = self.given.schedule_decay
        return Schedule(
            self.given.learning_rate or DEFAULT_RATE,
            name,
            default_decay(name, self.rounds) if decay is None else decay,
            horizon=self.rounds,
            warm_up=self.rounds / 20 if name == "cosine" else 0,
        )

    def dropout_for(self, loss: RegressionLoss) -> float | Sequence[float]:
        if self.given.dropout is not None:
            return self.given.dropout
        # Dropout's noise averages out of a mean, but it widens quantiles and biases an exponential.
        return DEFAULT_DROPOUT if loss.is_squared else 0.0

    def hidden_layers(self, architecture: Architecture) -> list[int]:
        if self.given.hidden_layer_sizes is not None or self.given.grow_to:
            return _given_hidden_layers(self.given)
        size = self.n_rows * self.effort.size_factor
        width = next(width for rows, width in WIDTHS if size >= rows or 4 * self.n_outputs >= width)
        depth = _given_depth(self.given) or (architecture.most_layers if size >= _DEEP else 2)
        return [width] * depth

    def most_parameters(self, n_inputs: int) -> int:
        """Return the number of weights and biases in the whole ensemble, once it is fully grown."""

        def count(architecture: Architecture) -> int:
            hidden = [max(size, self.given.grow_to or 0) for size in self.hidden_layers(architecture)]
            sizes = [n_inputs, *hidden, self.n_outputs]
            return sum((int(before) + 1) * int(after) for before, after in pairwise(sizes))

        sharp, smooth = ARCHITECTURES
        return (self.n_members + 1) // 2 * count(sharp) + self.n_members // 2 * count(smooth)

    def new_network(
        self, sizes: Sequence[int], architecture: Architecture, output: Activation, random: np.random.Generator
    ) -> Parameters:
        given = self.given
        names: Any = architecture.activation if given.activation is None else given.activation
        activations = [*one_per_layer(names, len(sizes) - 2, given.leaky_slope), output]
        network = initialise(sizes, activations, given.init or architecture.init, random)
        if given.init is None:
            network.layers[-1].weights[...] = 0  # start from no opinion
        network.input_scale = np.ones(sizes[0])
        return network.map(lambda array: array.astype(np.float32))
