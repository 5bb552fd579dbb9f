"""The sgd and adam solvers: the one training loop, with a callback that lowers the rate, grows the network or stops."""

import math
import warnings
from collections.abc import Callable, Sequence

import numpy as np

from glassnet.core import Array
from glassnet.core.dropout import rates_by_layer
from glassnet.engines.contract import Engine, Member
from glassnet.errors import GlassnetError
from glassnet.training.callbacks import DivergenceCheck
from glassnet.training.growth import Growth, count_sizes, grow
from glassnet.training.loop import Run, descend
from glassnet.training.mlp.config import MLPConfig, hidden_sizes, schedule, schedule_name, update_rule
from glassnet.training.mlp.context import FitContext
from glassnet.training.mlp.validation import ValidationSet
from glassnet.training.plateau import patience

_AUTO_BATCH_SIZE = 200
_ADAPTIVE_DIVISOR = 5
_LEAST_ADAPTIVE_RATE = 1e-6
# A few neurons cross long plateaus. In epochs of a step or two, growth would take those for the end of learning.
_FEWEST_UNVALIDATED_STEPS = 250
_FEWEST_VALIDATED_STEPS = 50  # at the usual rate; a higher one needs fewer, and would overfit between validations
_USUAL_RATE = 0.001
_FITTED_SCORE = 0.999  # accuracy or R² on the training rows


def solve(context: FitContext, engine: Engine, on_epoch: Callable[[float], bool]) -> str | None:
    """Train the context's state, and return any convergence warning.

    `on_epoch` is given the share that is done after each epoch, and returns True to stop.
    """
    config = context.config
    state = context.state
    run = _new_run(context)
    monitor = _LossMonitor(context, engine, run)
    n_sizes = count_sizes(hidden_sizes(config), config.grow_to)
    n_epochs = 1 if context.is_partial else config.max_iter * n_sizes

    def after_epoch(_: Sequence[Run]) -> None:
        monitor.after_epoch()
        run.is_finished |= on_epoch(len(run.losses) / n_epochs)

    divergence = DivergenceCheck(engine, run, state.counters.start_loss)
    state.counters.start_loss = divergence.start
    descend(engine, [run], n_epochs, [after_epoch])
    # A stream's next call sees what this one's last step did, so its check need not be thorough.
    unit = state.loss_unit * context.task.reported_share
    divergence.check_end(state.curve.loss, unit, is_thorough=not context.is_partial)
    state.counters.start_loss = divergence.start

    if _has_outrun_schedule(config, run):
        return (
            f"The {run.schedule.name} schedule was fitted to max_iter={run.schedule.horizon} epochs, and its rate"
            " is dying away. Set schedule_epochs to the epochs of all calls together, or set schedule_decay."
        )
    if monitor.has_learned_nothing:
        return "No larger size lowered the training error. If one should, raise learning_rate_init."
    if context.is_partial or (run.is_finished and not monitor.was_cut_short):
        return None
    return (
        f"Stochastic Optimizer: Maximum iterations ({config.max_iter}) reached and the optimization hasn't"
        " converged yet."
    )


def _has_outrun_schedule(config: MLPConfig, run: Run) -> bool:
    """Return whether this call has passed the end of a schedule whose length the user did not choose."""
    if config.schedule_decay is not None or config.schedule_epochs is not None or run.schedule.name == "constant":
        return False
    epochs_now = run.epoch - run.schedule_start
    epochs_before = epochs_now - len(run.losses)
    return epochs_before <= run.schedule.horizon < epochs_now


def _new_run(context: FitContext) -> Run:
    config = context.config
    state = context.state
    rows = context.rows
    member = Member(
        state.latest,
        state.optimiser,
        context.examples,
        context.objective,
        update_rule(config),
        _batch_size(config, len(rows)),
        rates_by_layer(config.dropout, len(state.latest.layers) - 1),
        state.seed,
    )

    n_passes = 1
    if config.grow_to:
        n_passes = math.ceil(_fewest_growth_steps(context) / member.steps_for(rows))
        member.batch_size = min(member.batch_size, len(rows))

    def repeated(order: Array) -> Array:
        return order if n_passes == 1 else np.tile(order, n_passes)

    def shuffle(last_order: Array) -> Array:
        if not config.shuffle:
            return last_order
        order = state.shuffles.next(len(rows))
        return repeated(order if len(rows) == len(context.examples.rows) else rows.take(order))

    rates = schedule(config, config.schedule_epochs or state.counters.horizon)
    run = Run(member, repeated(rows), rates, shuffle, state.counters.epochs, state.counters.schedule_start)
    if not config.scale:
        run.cure += ", or scale='auto' if the data is large"
    if run.has_spent_schedule:
        raise GlassnetError(
            f"the cosine schedule reached a rate of 0 after its {rates.horizon} epochs; set schedule_epochs to the"
            " epochs of all calls together, or choose another learning_rate"
        )
    return run


def _fewest_growth_steps(context: FitContext) -> float:
    """Return how many steps an epoch of growth must have. It passes over the rows as often as that takes."""
    if not context.validation:
        return _FEWEST_UNVALIDATED_STEPS
    return _FEWEST_VALIDATED_STEPS * min(1, _USUAL_RATE / float(context.config.learning_rate_init))


def _batch_size(config: MLPConfig, n_rows: int) -> int:
    if config.batch_size == "auto":
        return _AUTO_BATCH_SIZE
    if config.batch_size == "full":
        return n_rows
    batch_size = int(config.batch_size)
    if batch_size > n_rows:  # in scikit-learn's words
        warnings.warn(
            "Got `batch_size` less than 1 or larger than sample size. It is going to be clipped", stacklevel=7
        )
    return batch_size


class _LossMonitor:
    """Records each epoch. When the loss stops falling, it lowers the rate, grows the network or stops the run."""

    def __init__(self, context: FitContext, engine: Engine, run: Run) -> None:
        self._context = context
        self._config = config = context.config
        self._state = state = context.state
        self._engine = engine
        self._run = run
        self.was_cut_short = False  # growth ended at `max_iter`, while the loss was still falling
        self.has_learned_nothing = False  # growth on the training error ended where it began

        self._least_gain = float(config.tol)
        self._patience = config.n_iter_no_change
        if context.validation and context.keeps_best:
            self._least_gain *= context.validation.tolerance_unit
            self._patience = patience(self._patience, run.steps_per_epoch)
        if state.plateau.stalls > self._patience:  # the last call stopped there, and the user wants more
            state.plateau.stalls = 0
        self._training_set: ValidationSet | None = None  # for growth that has no validation rows
        if config.grow_to and not context.validation:
            self._training_set = ValidationSet(context.examples, context.rows, context.task)
            self._least_gain *= self._training_set.tolerance_unit
        if config.grow_to and not state.growth:
            state.growth = Growth()
            state.growth.begin(run)
        self._set_rate_factor()

    def after_epoch(self) -> None:
        state = self._state
        run = self._run
        state.counters.rows_seen += len(run.rows)
        loss, validation_loss = self._context.record_epoch(self._engine, run.member, run.losses[-1])
        if state.growth and self._training_set:
            error, score = self._training_set.evaluate(self._engine, run.member)
            self._watch_growth(state.growth, error, is_fitted=score >= _FITTED_SCORE)
        elif validation_loss is None or not self._context.keeps_best:
            self._watch(loss, "Training")
        elif state.growth:
            self._watch_growth(state.growth, validation_loss)
        else:
            self._watch(validation_loss, "Validation")
            if state.best_scores.epoch == run.epoch:
                state.best = state.latest.map(np.copy)
        run.is_finished |= run.has_spent_schedule
        self._set_rate_factor()

    def _watch(self, loss: float, kind: str) -> None:
        plateau = self._state.plateau
        plateau.record(loss, self._least_gain, adds_up=kind == "Validation")
        if plateau.stalls <= self._patience:
            return
        reason = (
            f"{kind} loss did not improve more than tol={self._config.tol:f} for {int(self._patience)} consecutive"
            " epochs."
        )
        rate = self._run.schedule.rate * self._run.rate_factor
        if schedule_name(self._config) != "adaptive":
            self._stop(reason)
        elif rate <= _LEAST_ADAPTIVE_RATE:
            self._stop(f"{reason} Learning rate too small.")
        else:
            self._state.counters.rate_cuts += 1
            plateau.stalls = 0
            self._say(f"{reason} Setting learning rate to {rate / _ADAPTIVE_DIVISOR:f}")

    def _watch_growth(self, growth: Growth, error: float, is_fitted: bool | None = None) -> None:
        state = self._state
        run = self._run
        if growth.record(error, self._least_gain):
            state.best_scores.validation_loss = error
            state.best_scores.epoch = run.epoch
            state.best = state.latest.map(np.copy)
        has_levelled_off = growth.has_levelled_off(run, self._config.n_iter_no_change)
        if not (has_levelled_off or growth.is_out_of_time(run)):
            return

        sizes = growth.next_sizes(run, self._config.grow_to or 0, is_fitted)
        if sizes is None:
            self.was_cut_short = not (has_levelled_off or is_fitted) and growth.kept == len(growth.stages) - 1
            self.has_learned_nothing = is_fitted is False and not growth.kept
            self._stop(f"Keeping hidden layers of {growth.stages[growth.kept].hidden_layer_sizes}.")
            return
        grow(run, self._context.larger_network(sizes))
        growth.begin(run)
        state.latest = run.member.parameters
        state.optimiser = run.member.state
        state.counters.schedule_start = run.epoch
        self._say(f"Growing the hidden layers to {sizes[1:-1]}.")

    def _set_rate_factor(self) -> None:
        counters = self._state.counters
        name = schedule_name(self._config)
        if name == "invscaling":
            self._run.rate_factor = (counters.rows_seen + 1) ** -float(self._config.power_t)
        elif name == "adaptive":
            self._run.rate_factor = _ADAPTIVE_DIVISOR**-counters.rate_cuts

    def _stop(self, reason: str) -> None:
        self._run.is_finished = True
        self._say(f"{reason} Stopping.")

    def _say(self, message: str) -> None:
        if self._config.verbose:
            print(message)
