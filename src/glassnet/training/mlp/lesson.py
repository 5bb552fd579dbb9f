"""One call's work, made ready: the course as the settings now have it, and the examples to go on with."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from glassnet.core import Array
from glassnet.core.descent import Objective
from glassnet.core.layers import Parameters, PerGroup
from glassnet.core.updates import OptimiserState
from glassnet.engines.contract import Engine, Examples, Loss, Member
from glassnet.errors import GlassnetError
from glassnet.training.callbacks import LEAST_START
from glassnet.training.growth import widened
from glassnet.training.mlp import standardising
from glassnet.training.mlp.course import Course
from glassnet.training.mlp.data import Data, Task
from glassnet.training.mlp.settings import Settings, activations, hidden_sizes, new_network, rate_policy
from glassnet.training.mlp.shuffles import Shuffles, generator_at, state_of
from glassnet.training.mlp.validation import Validation, split


@dataclass(frozen=True, eq=False)
class Request:
    """What one call of `fit` or `partial_fit` asks for."""

    settings: Settings
    task: Task
    data: Data
    validation_data: Data | None
    is_partial: bool

    @property
    def keeps_best(self) -> bool:
        return self.settings.solver != "lbfgs" and bool(self.settings.early_stopping or self.settings.grow_to)


@dataclass(frozen=True, eq=False)
class Lesson:
    request: Request
    course: Course
    examples: Examples
    rows: Array  # to train on
    validation: Validation | None

    @property
    def objective(self) -> Objective:
        # Dividing the class weights by their mean would otherwise strengthen the penalty.
        l2 = float(self.request.settings.alpha) / (self.course.tally.emphasis_unit or 1)
        return Objective(self.request.task.loss, "mean", self.request.task.label_smoothing, PerGroup(weights=l2))

    @property
    def has_drifted(self) -> bool:
        """Whether these rows are unlike those that the scaling was measured on."""
        sides = zip(self.course.scalings, (self.examples.rows.dense, self.examples.targets), strict=True)
        return any(scaling and standardising.has_drifted(matrix) for scaling, matrix in sides)

    def record(self, engine: Engine, member: Member, loss: Loss) -> tuple[float, float | None]:
        """Enter a finished epoch in the history. Returns its training and validation loss, for the scaled data."""
        course, is_verbose = self.course, self.request.settings.verbose
        tally, records, history, unit = course.tally, course.records, course.history, course.loss_unit
        training_loss = loss.data * self.request.task.reported_share + loss.penalty
        tally.epochs, tally.epochs_of_call = tally.epochs + 1, tally.epochs_of_call + 1
        history.loss.append(training_loss * unit)
        records.loss = min(records.loss, training_loss)
        if is_verbose:
            print(f"Iteration {tally.epochs_of_call}, loss = {history.loss[-1]:.8f}")
        if not self.validation:
            return training_loss, None
        validation_loss, score = self.validation.judge(engine, member)
        tally.validations += 1
        history.validation_loss.append(validation_loss * unit)
        history.validation_score.append(score)
        records.validation_score = max(records.validation_score, score)
        if not course.growth and validation_loss < records.validation_loss:  # growth also weighs the size
            records.validation_loss, records.epoch = validation_loss, tally.epochs
        if is_verbose:
            print(f"Validation score: {score:f}")
        return training_loss, validation_loss


def prepare(request: Request, earlier: Course | None, assigned: Parameters | None) -> Lesson:
    """`assigned` is weights for raw data that the user has put in place of the course's. `earlier` is left as it is."""
    settings, task, data = request.settings, request.task, request.data
    course = earlier.copy() if earlier else _begin(request, assigned)
    if earlier and assigned:
        course.go_on_from(standardising.for_scaled_data(assigned, *course.scalings))
    watched = _watched(request)
    changed = {name for name in watched if watched[name] != course.tally.settings.get(name)}
    if earlier:
        _answer_changes(course, request, changed)
    if (subject := _subject(request)) != course.tally.subject:
        course.go_on_from(course.network.map(np.copy))

    rows, held_out = np.arange(len(data)), None
    if request.keeps_best and not request.validation_data:
        rows, held_out = split(data, settings.validation_fraction, random := generator_at(course.seed_state))
        if not course.shuffles.count:
            course.shuffles = Shuffles(state_of(random))
    if "scaling" in changed:
        _standardise(course, request, rows, is_new=not (earlier or assigned))

    tally, hidden_layers = course.tally, len(course.latest.layers) - 1
    tally.settings, tally.subject, tally.epochs_of_call, course.is_under_way = watched, subject, 0, True
    if "schedule" in changed:
        tally.schedule_start = tally.epochs
    if "schedule" in changed or rate_policy(settings) not in ("time", "exponential", "cosine"):
        tally.horizon = int(settings.max_iter)
    if task.class_weights is None:
        tally.emphasis_unit = None
    elif not (request.is_partial and tally.emphasis_unit):  # one chunk of a stream is no guide to the mean
        tally.emphasis_unit = float(np.average(task.class_weights[data.targets], weights=data.weights)) or None
    for layer, activation in zip(course.latest.layers, activations(settings, hidden_layers, task.output), strict=True):
        layer.activation = activation

    # L-BFGS compares losses that differ by less than float32 can show.
    dtype = np.dtype(np.float64) if settings.solver == "lbfgs" else course.latest.dtype
    examples = data.examples(task, course.scalings, dtype, tally.emphasis_unit or 1)
    validation = None if held_out is None else Validation(examples, held_out, task)
    if given := request.validation_data:
        validation = Validation(given.examples(task, course.scalings, dtype, 1), np.arange(len(given)), task)
    return Lesson(request, course, examples, rows, validation)


def _begin(request: Request, assigned: Parameters | None) -> Course:
    settings, task, inputs = request.settings, request.task, request.data.inputs
    random, sizes = check_random_state(settings.random_state), [inputs.shape[1], *hidden_sizes(settings), task.outputs]
    network = assigned or new_network(settings, sizes, task.output, random, inputs.dtype)
    return Course.begin(network, state_of(random))


def _watched(request: Request) -> dict[str, Any]:
    """The settings that the course must be adjusted to. The others are simply read afresh by each call."""
    settings = request.settings
    return {
        "hidden": hidden_sizes(settings),
        "solver": settings.solver,
        "schedule": rate_policy(settings),
        "rate": float(settings.learning_rate_init),
        "scaling": [settings.scale, request.task.output],
        "seed": int(settings.random_state) if isinstance(settings.random_state, int | np.integer) else None,
    }


def _subject(request: Request) -> int:
    """Losses compare from call to call while this stays the same. A stream's changing rows count as one subject."""
    settings, task = request.settings, request.task
    names = [settings.solver, task.loss, task.output, *np.atleast_1d(settings.activation).tolist()]
    numbers = [
        *np.atleast_1d(settings.dropout),
        *([] if task.class_weights is None else task.class_weights),
        *(settings.alpha, settings.leaky_slope, task.label_smoothing, bool(settings.grow_to)),
        settings.validation_fraction if request.keeps_best else -1,
        -1 if request.is_partial else request.data.fingerprint(is_whole=request.keeps_best),
        request.validation_data.fingerprint(is_whole=True) if request.validation_data else -1,
    ]
    return zlib.crc32(" ".join(names).encode() + np.array(numbers, "<f8").tobytes())


def _answer_changes(course: Course, request: Request, changed: set[str]) -> None:
    settings = request.settings
    if "seed" in changed and isinstance(settings.random_state, int | np.integer):
        course.seed_state = state_of(np.random.RandomState(settings.random_state))
        course.shuffles = Shuffles(course.seed_state)
        if request.keeps_best and not request.validation_data:  # other rows will be held out
            course.go_on_from(course.network.map(np.copy))
    if "solver" in changed:
        course.optimiser = OptimiserState.at_rest(course.latest)
    if changed & {"rate", "schedule"}:
        course.tally.rate_cuts = course.plateau.stalls = 0
    inputs, *hidden, outputs = course.network.sizes
    if "hidden" in changed and (wanted := hidden_sizes(settings)) != hidden:
        if len(wanted) != len(hidden) or (np.array(wanted) < hidden).any():
            raise GlassnetError(
                f"hidden layers of {hidden} can be widened, but not changed to {wanted}; fit without warm_start"
            )
        course.go_on_from(widened(course.network, larger_network(course, request, [inputs, *wanted, outputs])))


def larger_network(course: Course, request: Request, sizes: list[int]) -> Parameters:
    random = np.random.default_rng([course.seed, course.tally.epochs])
    return new_network(request.settings, sizes, request.task.output, random, course.latest.dtype)


def _standardise(course: Course, request: Request, rows: Array, is_new: bool) -> None:
    """New weights are drawn for the scaled data. Any others are converted, so that they compute what they did."""
    data, scale = request.data, request.settings.scale
    weights = np.zeros(len(data))
    weights[rows] = 1 if data.weights is None else data.weights[rows]
    weights /= weights.sum()
    is_glimpse = request.is_partial and len(rows) < standardising.GLIMPSE
    input_scaling, is_constant = standardising.judge(data.inputs, weights, scale, is_glimpse)
    if is_new:  # with no gradient, they would stay random, and act on any other value in a new row
        course.latest.weights[0][is_constant] = 0
    is_scalable = request.task.output == "identity"
    output_scaling, _ = standardising.judge(data.targets, weights, scale, is_glimpse) if is_scalable else (None, None)
    if not is_new:
        raw = standardising.for_raw_data(course.network, *course.scalings)
        course.go_on_from(standardising.for_scaled_data(raw, input_scaling, output_scaling))
        course.optimiser, course.tally.start_loss = OptimiserState.at_rest(course.latest), LEAST_START
    course.input_scaling, course.output_scaling = input_scaling, output_scaling
