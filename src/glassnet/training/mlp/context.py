"""One call of `fit` or `partial_fit`, made ready for a solver."""

import zlib
from typing import Any, TypeAlias

import numpy as np
from sklearn.utils import check_random_state

from glassnet.core import Array
from glassnet.core.descent import Objective
from glassnet.core.initialisers import widened
from glassnet.core.layers import Parameters, PerGroup
from glassnet.core.updates import OptimiserState
from glassnet.engines.contract import Engine, Loss, Member
from glassnet.errors import GlassnetError
from glassnet.scaling import Scaling
from glassnet.training.callbacks import LEAST_START
from glassnet.training.mlp import standardising
from glassnet.training.mlp.config import MLPConfig, activations, hidden_sizes, new_network, schedule_name
from glassnet.training.mlp.data import MatrixData, Task
from glassnet.training.mlp.long_tails import narrowed_for_tails
from glassnet.training.mlp.shuffles import Shuffles, generator_at, state_of
from glassnet.training.mlp.state import TrainingState
from glassnet.training.mlp.validation import ValidationSet, can_spare_rows, split

Scalings: TypeAlias = tuple[Scaling | None, Scaling | None]  # of the inputs and the outputs


class FitContext:
    """What a solver works on: a `state` of its own, the `examples`, the training `rows` and any `validation` set.

    The state is new, or a copy of `earlier` adjusted to whatever has changed since. `assigned` is weights for raw data
    that the user has put in place of the state's.
    """

    def __init__(
        self,
        config: MLPConfig,
        task: Task,
        data: MatrixData,
        validation_data: MatrixData | None,
        is_partial: bool,
        earlier: TrainingState | None,
        assigned: Parameters | None,
    ) -> None:
        self.config = config
        self.task = task
        self.is_partial = is_partial
        self.keeps_best = config.solver != "lbfgs" and bool(config.early_stopping or config.grow_to)
        self._data = data
        self._validation_data = validation_data
        self._needs_split = self.keeps_best and not validation_data
        if self._needs_split and not config.early_stopping:
            self._needs_split = can_spare_rows(data, task, config.validation_fraction)

        self.state = state = earlier.copy() if earlier else self._new_state(assigned)
        if earlier and assigned:
            state.restart_from(standardising.for_scaled_data(assigned, *state.scalings))
        if config.precision != "auto" and state.latest.dtype != np.float32:
            state.restart_from(state.network.map(lambda array: array.astype(np.float32)))
        options = self._watched_options()
        changed = {name for name in options if options[name] != state.counters.watched_options.get(name)}
        state.counters.watched_options = options
        if earlier:
            self._apply_changes(changed)
        fingerprint = self._loss_fingerprint()
        if fingerprint != state.counters.loss_fingerprint:
            state.counters.loss_fingerprint = fingerprint
            state.restart_from(state.network.map(np.copy))

        self.rows, validation_rows = self._split()
        if "scaling" in changed:
            self._standardise(is_new=not (earlier or assigned))
        elif config.scale:
            self._follow_drift()
        self._begin_call(is_new_schedule="schedule" in changed)

        # L-BFGS compares losses that differ by less than float32 can show.
        dtype = np.dtype(np.float64) if config.solver == "lbfgs" else state.latest.dtype
        self.examples = data.examples(task, state.scalings, dtype, state.counters.mean_class_weight or 1)
        self.validation: ValidationSet | None = None
        if validation_data:
            examples = validation_data.examples(task, state.scalings, dtype, 1)
            self.validation = ValidationSet(examples, np.arange(len(validation_data)), task)
        elif validation_rows is not None:
            self.validation = ValidationSet(self.examples, validation_rows, task)

    @property
    def objective(self) -> Objective:
        # Dividing the class weights by their mean would otherwise strengthen the penalty.
        l2 = float(self.config.alpha) / (self.state.counters.mean_class_weight or 1)
        return Objective(self.task.loss, "mean", self.task.label_smoothing, PerGroup(weights=l2))

    def record_epoch(self, engine: Engine, member: Member, loss: Loss) -> tuple[float, float | None]:
        """Add a finished epoch to the curve. Return its training and validation loss, for the scaled data."""
        state = self.state
        counters = state.counters
        best = state.best_scores
        unit = state.loss_unit

        counters.epochs += 1
        counters.epochs_of_call += 1
        training_loss = loss.data * self.task.reported_share + loss.penalty
        state.curve.loss.append(training_loss * unit)
        best.loss = min(best.loss, training_loss)
        if self.config.verbose:
            print(f"Iteration {counters.epochs_of_call}, loss = {state.curve.loss[-1]:.8f}")
        if not self.validation:
            return training_loss, None

        validation_loss, score = self.validation.evaluate(engine, member)
        counters.validations += 1
        state.curve.validation_loss.append(validation_loss * unit)
        state.curve.validation_score.append(score)
        best.validation_score = max(best.validation_score, score)
        if not state.growth and validation_loss < best.validation_loss:  # growth also weighs the size
            best.validation_loss = validation_loss
            best.epoch = counters.epochs
        if self.config.verbose:
            print(f"Validation score: {score:f}")
        return training_loss, validation_loss

    def larger_network(self, sizes: list[int]) -> Parameters:
        """Return a network with initial weights, for the present one to be widened into."""
        random = np.random.default_rng([self.state.seed, self.state.counters.epochs])
        return new_network(self.config, sizes, self.task.output_activation, random, self.state.latest.dtype)

    def _new_state(self, assigned: Parameters | None) -> TrainingState:
        inputs = self._data.inputs
        random = check_random_state(self.config.random_state)
        sizes = [inputs.shape[1], *hidden_sizes(self.config), self.task.n_outputs]
        network = assigned or new_network(self.config, sizes, self.task.output_activation, random, inputs.dtype)
        return TrainingState.begin(network, state_of(random))

    def _watched_options(self) -> dict[str, Any]:
        """Return the options whose change needs a change of state. Each call simply reads the others afresh."""
        config = self.config
        return {
            "hidden": hidden_sizes(config),
            "solver": config.solver,
            "schedule": schedule_name(config),
            "rate": float(config.learning_rate_init),
            "scaling": [config.scale, self.task.output_activation],
            "seed": int(config.random_state) if isinstance(config.random_state, int | np.integer) else None,
        }

    def _loss_fingerprint(self) -> int:
        """Return a number that stays the same while losses are comparable. A stream's changing rows do not count."""
        config = self.config
        task = self.task
        names = [config.solver, task.loss, task.output_activation, *np.atleast_1d(config.activation).tolist()]
        numbers = [
            *np.atleast_1d(config.dropout),
            *([] if task.class_weights is None else task.class_weights),
            config.alpha,
            config.leaky_slope,
            task.label_smoothing,
            bool(config.grow_to),
            config.validation_fraction if self.keeps_best else -1,
            -1 if self.is_partial else self._data.fingerprint(is_whole=self.keeps_best),
            self._validation_data.fingerprint(is_whole=True) if self._validation_data else -1,
        ]
        return zlib.crc32(" ".join(names).encode() + np.array(numbers, "<f8").tobytes())

    def _apply_changes(self, changed: set[str]) -> None:
        state = self.state
        seed = self.config.random_state
        if "seed" in changed and isinstance(seed, int | np.integer):
            state.seed_state = state_of(np.random.RandomState(seed))
            state.shuffles = Shuffles(state.seed_state)
            if self._needs_split:  # the validation rows will be others
                state.restart_from(state.network.map(np.copy))
        if "solver" in changed:
            state.optimiser = OptimiserState.at_rest(state.latest)
        if "rate" in changed or "schedule" in changed:
            state.counters.rate_cuts = 0
            state.plateau.stalls = 0
        if "hidden" in changed:
            self._widen(hidden_sizes(self.config))

    def _widen(self, wanted: list[int]) -> None:
        network = self.state.network
        n_inputs, *hidden, n_outputs = network.sizes
        if wanted == hidden:
            return
        if len(wanted) != len(hidden) or (np.array(wanted) < hidden).any():
            raise GlassnetError(
                f"hidden layers of {hidden} can be widened, but not changed to {wanted}; fit without warm_start"
            )
        self.state.restart_from(widened(network, self.larger_network([n_inputs, *wanted, n_outputs])))

    def _split(self) -> tuple[Array, Array | None]:
        """Return the training rows, and any validation rows that must be taken from the same data."""
        if not self._needs_split:
            return np.arange(len(self._data)), None
        random = generator_at(self.state.seed_state)
        training_rows, validation_rows = split(self._data, self.config.validation_fraction, random)
        if not self.state.shuffles.count:  # scikit-learn's shuffles follow its split
            self.state.shuffles = Shuffles(state_of(random))
        return training_rows, validation_rows

    def _standardise(self, is_new: bool) -> None:
        """Choose the scalings. New weights are for the scaled data; others are converted to compute what they did."""
        state = self.state
        data = self._data
        weights = np.zeros(len(data))
        weights[self.rows] = 1 if data.weights is None else data.weights[self.rows]
        weights /= weights.sum()

        has_few_rows = self.is_partial and len(self.rows) < standardising.FEW_ROWS
        input_scaling, is_constant = standardising.choose_scaling(data.inputs, weights, self.config.scale, has_few_rows)
        if input_scaling and self.config.scale == "auto" and not self._diverges_easily:
            input_scaling = narrowed_for_tails(data, weights, input_scaling, self.task.is_regression)
        output_scaling = None
        if self.task.output_activation == "identity":
            output_scaling = standardising.choose_target_scaling(data.targets, weights, self.config.scale, has_few_rows)

        if is_new:  # with no gradient these would stay random, and act on any other value in a new row
            state.latest.weights[0][is_constant] = 0
            last_biases = state.latest.biases[-1]
            if self.task.output_activation == "exp" and last_biases is not None and not has_few_rows:
                last_biases += standardising.starting_log_means(data.targets, weights, self.config.scale)
        else:
            self._convert_weights(state.scalings, (input_scaling, output_scaling))
        state.input_scaling = input_scaling
        state.output_scaling = output_scaling

    @property
    def _diverges_easily(self) -> bool:
        """Whether inputs larger than standardised ones are a danger."""
        return self.task.is_regression and (self.config.solver == "sgd" or self.task.output_activation == "exp")

    def _follow_drift(self) -> None:
        """Widen the scalings if these rows lie far outside them, as when a stream has a column that counts up."""
        state = self.state
        data = self._data
        inputs, outputs = state.scalings
        rows = self.rows if data.weights is None else self.rows[data.weights[self.rows] > 0]
        # The weights stay as they are, since what they would make of such rows is of no use.
        state.input_scaling = standardising.widened_for(data.inputs, rows, inputs) or inputs
        if self.task.output_activation != "identity":
            return
        wider_outputs = standardising.widened_for(data.targets, rows, outputs)
        if wider_outputs:
            self._convert_weights((None, outputs), (None, wider_outputs))
            state.output_scaling = wider_outputs

    def _convert_weights(self, old: Scalings, new: Scalings) -> None:
        """Make the network compute with the new scalings what it does with the old."""
        state = self.state
        raw = standardising.for_raw_data(state.network, *old)
        state.restart_from(standardising.for_scaled_data(raw, *new))
        state.optimiser = OptimiserState.at_rest(state.latest)
        state.counters.start_loss = LEAST_START

    def _begin_call(self, is_new_schedule: bool) -> None:
        """Give the state this call's schedule, class weights and activations."""
        state = self.state
        counters = state.counters
        state.is_under_way = True
        counters.epochs_of_call = 0
        if is_new_schedule:
            counters.schedule_start = counters.epochs
        if is_new_schedule or schedule_name(self.config) not in ("time", "exponential", "cosine"):
            counters.horizon = int(self.config.max_iter)

        class_weights = self.task.class_weights
        state.class_weights = None if class_weights is None else class_weights.tolist()
        if class_weights is None:
            counters.mean_class_weight = None
        elif not (self.is_partial and counters.mean_class_weight):  # one chunk of a stream is no guide to the mean
            mean = np.average(class_weights[self._data.targets], weights=self._data.weights)
            counters.mean_class_weight = float(mean) or None

        layers = state.latest.layers
        functions = activations(self.config, len(layers) - 1, self.task.output_activation)
        for layer, activation in zip(layers, functions, strict=True):
            layer.activation = activation
