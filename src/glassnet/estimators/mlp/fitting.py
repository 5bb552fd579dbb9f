"""One call of `fit` or `partial_fit`, from the user's arguments to the fitted attributes."""

import copy
import time
import warnings
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import column_or_1d

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.display import progress_bar
from glassnet.errors import DataWarning, GlassnetError
from glassnet.estimators.arguments import sample_weights
from glassnet.estimators.mlp.fitted import FittedMLP
from glassnet.options import Constraint, check_option
from glassnet.training.devices import engine_for
from glassnet.training.mlp import descent, lbfgs
from glassnet.training.mlp.course import Course
from glassnet.training.mlp.data import Data, Task
from glassnet.training.mlp.lesson import Lesson, Request, prepare
from glassnet.training.mlp.settings import check_together

# Ctrl-C leaves the model as it was after an epoch about this long ago. A large network takes long to copy.
_CHECKPOINT_SECONDS, _SECONDS_PER_WEIGHT = 0.25, 2e-7
_DRIFT = (
    "These rows lie far outside those of the first call, which fixed the model's scaling, so training may go badly."
    " Begin with rows that are typical of all, or scale the data yourself and set scale=False."
)


def has_partial_fit(estimator: "TrainableMLP") -> bool:
    if estimator.solver == "lbfgs":
        raise AttributeError("partial_fit is only available for stochastic optimizers. lbfgs is not stochastic.")
    return True


class TrainableMLP(FittedMLP):
    _constraints: ClassVar[Mapping[str, Constraint]]

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Train from new weights or, with `warm_start`, go on from the last call.

        `X_val` and `y_val` are scored after each epoch. Early stopping and growth then use them, and hold nothing out.
        """
        return self._learn((X, y, sample_weight), (X_val, y_val, sample_weight_val), is_partial=False)

    def _note_targets(self, y: Any, classes: Any, goes_on: bool, is_partial: bool) -> None:
        """Set whatever `_targets` needs."""

    def _targets(self, y: Any, name: str) -> Array:
        raise NotImplementedError

    def _task(self, data: Data, is_partial: bool) -> Task:
        raise NotImplementedError

    def _learn(self, given: tuple[Any, ...], held_out: tuple[Any, ...], is_partial: bool, classes: Any = None) -> Self:
        """`given` and `held_out` are X, y and the weights. An error leaves the model as it was."""
        for name, constraint in self._constraints.items():
            check_option(name, getattr(self, name), constraint, type(self).__name__)
        check_together(self, is_partial)
        before, goes_on = dict(vars(self)), hasattr(self, "coefs_") and (is_partial or self.warm_start)
        checkpoints: list[Course] = []
        try:
            request = self._request(given, held_out, classes, goes_on, is_partial)
            assigned = self._assigned() if goes_on else None
            _check_fit(assigned or (self._published if goes_on else None), request)
            lesson = prepare(request, self._course if goes_on else None, assigned)
            if goes_on and lesson.has_drifted:
                warnings.warn(_DRIFT, DataWarning, stacklevel=3)
            baseline = self._baseline if goes_on and is_partial else None
            baseline = baseline or self._empty_baseline(given[1], request.task.outputs)
            self._baseline = baseline.including(request.data.targets)
            warning = self._solve(lesson, checkpoints)
        except BaseException as error:
            if checkpoints and isinstance(error, KeyboardInterrupt):
                self._finish(checkpoints[0])
            else:
                self._restore(before)
                if self._course:
                    self._course.rewind()
            raise
        if not (is_partial or self.warm_start):
            lesson.course.shuffles.forget()
        self._finish(lesson.course)
        if warning:
            warnings.warn(warning, ConvergenceWarning, stacklevel=3)
        return self

    def _request(
        self, given: tuple[Any, ...], held_out: tuple[Any, ...], classes: Any, goes_on: bool, is_partial: bool
    ) -> Request:
        X, y, weights = self._checked(given, reset=not goes_on)
        self._note_targets(y, classes, goes_on, is_partial)
        data, validation = Data(X, self._targets(y, "y"), weights), None
        if any(each is not None for each in held_out):
            if held_out[0] is None or held_out[1] is None:
                raise GlassnetError("a validation set needs both X_val and y_val")
            X, y, weights = self._checked(held_out, reset=False, suffix="_val")
            validation = Data(X, self._targets(y, "y_val"), weights)
            if validation.targets.shape[1:] != data.targets.shape[1:]:
                raise GlassnetError("y_val must have as many columns as y")
        # A copy, so that whatever a callback sets waits for the next call.
        return Request(
            copy.copy(self) if self.callback else self, self._task(data, is_partial), data, validation, is_partial
        )

    def _checked(self, given: tuple[Any, ...], reset: bool, suffix: str = "") -> tuple[Any, Any, Array | None]:
        X, y, weights = given
        X, y = self._validated_pair(X, y, reset, multi_output=True)
        if y.ndim == 2 and y.shape[1] == 1:
            y = column_or_1d(y, warn=True)
        return X, y, sample_weights(weights, X.shape[0], f"sample_weight{suffix}")

    def _solve(self, lesson: Lesson, checkpoints: list[Course]) -> str | None:
        """Keeps the last checkpoint in `checkpoints`. Returns any warning that is due."""
        course, callback = lesson.course, self.callback
        interval = _CHECKPOINT_SECONDS + _SECONDS_PER_WEIGHT * sum(each.size for each in course.latest.weights)
        due = time.monotonic() + interval
        draw: Callable[..., None] | None

        def report(share: float) -> bool:
            nonlocal due
            if draw:
                draw(share, _label(course))
            if callback or time.monotonic() > due:
                checkpoints[:], due = [course.copy()], time.monotonic() + interval
            if not callback:
                return False
            self._publish(checkpoints[0])
            answer = callback(self)
            return answer is True or answer is np.True_  # and not, say, a score that a lambda happens to return

        engine = engine_for(self.device, self.n_jobs)
        with progress_bar(True) if self.progress else nullcontext() as draw:
            warning = (lbfgs if self.solver == "lbfgs" else descent).solve(lesson, engine, report)
            if draw:
                draw(1, _label(course))
        return str(warning) if warning else None

    def _finish(self, course: Course) -> None:
        course.is_under_way = False
        course.rewind()
        self._publish(course)


def _label(course: Course) -> str:
    history = course.history
    validation = f", validation {history.validation_loss[-1]:.4g}" if course.records.epoch else ""
    return f"Epoch {course.tally.epochs}: loss {history.loss[-1]:.4g}{validation}"


def _check_fit(network: Parameters | None, request: Request) -> None:
    if network is None:
        return
    inputs, *_, outputs = network.sizes
    if (inputs, outputs) != (needed := (request.data.inputs.shape[1], request.task.outputs)):
        raise GlassnetError(
            f"the network has {inputs} inputs and {outputs} outputs, but this X and y need {needed[0]} and {needed[1]}"
        )
    if not all(np.isfinite(array).all() for array in network.arrays()):
        raise GlassnetError("coefs_ and intercepts_ must be finite for training to go on from them")
