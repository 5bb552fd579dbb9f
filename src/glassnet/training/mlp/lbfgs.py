"""The lbfgs solver: SciPy's L-BFGS-B on the engine's loss and gradient. An iteration counts as an epoch."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import minimize

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.core.updates import UpdateRule
from glassnet.engines.contract import Engine, Loss, Member
from glassnet.errors import DivergenceError
from glassnet.training.mlp.lesson import Lesson


def solve(lesson: Lesson, engine: Engine, report: Callable[[float], bool]) -> str | None:
    """As `descent.solve`."""
    course, settings = lesson.course, lesson.request.settings
    network = course.latest.map(lambda array: array.astype(np.float64))
    member = Member(network, course.optimiser, lesson.examples, lesson.objective, UpdateRule(), len(lesson.rows))
    loss, was_stopped = Loss(0, 0), False

    def loss_and_gradient(flat: Array) -> tuple[float, Array]:
        nonlocal loss
        _unpack(flat, network)
        [(loss, gradient)] = engine.loss_and_gradient([member], [lesson.rows])
        return loss.total, _pack(gradient)

    def after_iteration(intermediate_result: Any) -> None:  # SciPy goes by this name
        nonlocal was_stopped
        _unpack(intermediate_result.x, course.latest)
        lesson.record(engine, member, loss)  # an iteration ends on the last point that it tried
        if was_stopped := report(course.tally.epochs_of_call / settings.max_iter):
            raise StopIteration

    options = {"maxfun": settings.max_fun, "maxiter": settings.max_iter, "gtol": settings.tol}
    result = minimize(
        loss_and_gradient, _pack(network), method="L-BFGS-B", jac=True, callback=after_iteration, options=options
    )
    if not course.tally.epochs_of_call:  # it took no step, but `loss_` must be of these weights and this data
        loss_and_gradient(result.x)
        lesson.record(engine, member, loss)
        course.tally.epochs_of_call = 0
        if not math.isfinite(loss.total):
            raise DivergenceError("lbfgs found no finite loss; the data may be too large, so try scale=True")
    if result.status == 0 or was_stopped:
        return None
    cure = "Increase max_iter or max_fun." if result.status == 1 else "Try a larger tol, or scale=True."
    return (
        f"lbfgs failed to converge after {result.nit} iteration(s) (status={result.status}): {result.message}. {cure}"
    )


def _pack(tree: Parameters) -> Array:
    return np.concatenate([array.ravel() for array in tree.arrays()])


def _unpack(flat: Array, tree: Parameters) -> None:
    start = 0
    for array in tree.arrays():
        array[...] = flat[start : start + array.size].reshape(array.shape)
        start += array.size
