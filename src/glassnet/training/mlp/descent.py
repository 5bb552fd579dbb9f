"""The sgd and adam solvers: the one loop, with a callback that lowers the rate, grows the network or stops."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np

from glassnet.core import Array
from glassnet.engines.contract import Engine, Member
from glassnet.errors import GlassnetError
from glassnet.training.callbacks import DivergenceCheck
from glassnet.training.growth import Growth, count_sizes, grow
from glassnet.training.loop import Run, descend
from glassnet.training.mlp.lesson import Lesson, larger_network
from glassnet.training.mlp.settings import dropout_rates, hidden_sizes, rate_policy, schedule, update_rule
from glassnet.training.plateau import patience

_ADAPTIVE_DIVISOR, _LEAST_ADAPTIVE_RATE = 5, 1e-6


def solve(lesson: Lesson, engine: Engine, report: Callable[[float], bool]) -> str | None:
    """`report` hears the share done after each epoch, and returns True to stop. Returns any warning that is due."""
    request, course, settings = lesson.request, lesson.course, lesson.request.settings
    run = _run(lesson)
    policy = _Policy(lesson, engine, run)
    sizes = count_sizes(hidden_sizes(settings), settings.grow_to)
    epochs = 1 if request.is_partial else settings.max_iter * sizes

    def after_epoch(_: Sequence[Run]) -> None:
        policy.after_epoch()
        run.is_finished |= report(len(run.losses) / epochs)

    explosion = DivergenceCheck(engine, run, course.tally.start_loss)
    course.tally.start_loss = explosion.start
    descend(engine, [run], epochs, [after_epoch])
    # A stream's next call sees what this one's last step did.
    unit = course.loss_unit * request.task.reported_share
    explosion.check_end(course.history.loss, unit, is_thorough=not request.is_partial)
    course.tally.start_loss = explosion.start
    if _has_outrun_decay(lesson, run):
        return (
            f"The {run.schedule.name} schedule was fitted to max_iter={run.schedule.horizon} epochs, and its rate"
            " is dying away. Set schedule_epochs to the epochs of all calls together, or set schedule_decay."
        )
    if (run.is_finished and not policy.was_cut_short) or request.is_partial:
        return None
    return (
        f"Stochastic Optimizer: Maximum iterations ({settings.max_iter}) reached and the optimization hasn't"
        " converged yet."
    )


def _has_outrun_decay(lesson: Lesson, run: Run) -> bool:
    """Whether this call has passed a horizon that the user did not choose."""
    settings, epochs = lesson.request.settings, run.epoch - run.schedule_start
    is_implicit = settings.schedule_decay is None and settings.schedule_epochs is None
    return is_implicit and run.schedule.name != "constant" and epochs - len(run.losses) <= run.schedule.horizon < epochs


def _run(lesson: Lesson) -> Run:
    course, settings, rows = lesson.course, lesson.request.settings, lesson.rows
    batch_size = {"auto": 200, "full": len(rows)}.get(str(settings.batch_size)) or int(settings.batch_size)
    if settings.batch_size != "auto" and batch_size > len(rows):
        warnings.warn(
            "Got `batch_size` less than 1 or larger than sample size. It is going to be clipped", stacklevel=6
        )
    dropout, rule = dropout_rates(settings, course.latest), update_rule(settings)
    member = Member(
        course.latest, course.optimiser, lesson.examples, lesson.objective, rule, batch_size, dropout, course.seed
    )

    def shuffle(last_order: Array) -> Array:
        if not settings.shuffle:
            return last_order
        order = course.shuffles.next(len(rows))
        return order if len(rows) == len(lesson.examples.rows) else rows.take(order)

    rates = schedule(settings, settings.schedule_epochs or course.tally.horizon)
    run = Run(member, rows, rates, shuffle, course.tally.epochs, course.tally.schedule_start)
    if not settings.scale:
        run.cure += ", or scale='auto' if the data is large"
    if run.has_spent_schedule:
        raise GlassnetError(
            f"the cosine schedule reached a rate of 0 after its {rates.horizon} epochs; set schedule_epochs to the"
            " epochs of all calls together, or choose another learning_rate"
        )
    return run


class _Policy:
    def __init__(self, lesson: Lesson, engine: Engine, run: Run) -> None:
        self.lesson, self.engine, self.run = lesson, engine, run
        self.course, self.settings = lesson.course, lesson.request.settings
        self.least_gain, self.was_cut_short = float(self.settings.tol), False
        self.patience = self.settings.n_iter_no_change
        if lesson.validation and lesson.request.keeps_best:
            self.least_gain *= lesson.validation.tolerance_unit
            self.patience = patience(self.patience, run.steps_per_epoch)
        if self.course.plateau.stalls > self.patience:  # the last call stopped there, and the user wants more
            self.course.plateau.stalls = 0
        if self.settings.grow_to and not self.course.growth:
            self.course.growth = Growth()
            self.course.growth.begin(run)
        self._set_rate()

    def after_epoch(self) -> None:
        course, run = self.course, self.run
        course.tally.rows_seen += len(run.rows)
        loss, validation_loss = self.lesson.record(self.engine, run.member, run.losses[-1])
        if validation_loss is None or not self.lesson.request.keeps_best:
            self._watch(loss, "Training")
        elif course.growth:
            self._watch_growth(course.growth, validation_loss)
        else:
            self._watch(validation_loss, "Validation")
            if course.records.epoch == run.epoch:
                course.best = course.latest.map(np.copy)
        run.is_finished |= run.has_spent_schedule
        self._set_rate()

    def _watch(self, loss: float, kind: str) -> None:
        plateau = self.course.plateau
        plateau.record(loss, self.least_gain, adds_up=kind == "Validation")
        if plateau.stalls <= self.patience:
            return
        stall = f"{kind} loss did not improve more than tol={self.settings.tol:f} for {int(self.patience)} consecutive"
        rate = self.run.schedule.rate * self.run.rate_factor
        if rate_policy(self.settings) != "adaptive":
            self._stop(f"{stall} epochs.")
        elif rate <= _LEAST_ADAPTIVE_RATE:
            self._stop(f"{stall} epochs. Learning rate too small.")
        else:
            self.course.tally.rate_cuts, plateau.stalls = self.course.tally.rate_cuts + 1, 0
            self._say(f"{stall} epochs. Setting learning rate to {rate / _ADAPTIVE_DIVISOR:f}")

    def _watch_growth(self, growth: Growth, validation_loss: float) -> None:
        course, run = self.course, self.run
        if growth.record(validation_loss, self.least_gain):
            course.records.validation_loss, course.records.epoch = validation_loss, run.epoch
            course.best = course.latest.map(np.copy)
        is_level = growth.has_levelled_off(run, self.settings.n_iter_no_change)
        if not (is_level or growth.is_out_of_time(run)):
            return
        if not (sizes := growth.next_sizes(run, self.settings.grow_to or 0)):
            self.was_cut_short = not is_level and growth.kept == len(growth.stages) - 1
            self._stop(f"Keeping hidden layers of {growth.stages[growth.kept].hidden_layer_sizes}.")
            return
        grow(run, larger_network(course, self.lesson.request, sizes))
        growth.begin(run)
        course.latest, course.optimiser, course.tally.schedule_start = (
            run.member.parameters,
            run.member.state,
            run.epoch,
        )
        self._say(f"Growing the hidden layers to {sizes[1:-1]}.")

    def _set_rate(self) -> None:
        tally, policy = self.course.tally, rate_policy(self.settings)
        if policy == "invscaling":
            self.run.rate_factor = (tally.rows_seen + 1) ** -float(self.settings.power_t)
        elif policy == "adaptive":
            self.run.rate_factor = _ADAPTIVE_DIVISOR**-tally.rate_cuts

    def _stop(self, reason: str) -> None:
        self.run.is_finished = True
        self._say(f"{reason} Stopping.")

    def _say(self, message: str) -> None:
        if self.settings.verbose:
            print(message)
