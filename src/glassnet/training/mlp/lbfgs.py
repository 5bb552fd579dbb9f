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
from glassnet.training.mlp.context import FitContext


def solve(context: FitContext, engine: Engine, on_epoch: Callable[[float], bool]) -> str | None:
    """Train the context's state, and return any convergence warning. `on_epoch` is as in `descent.solve`."""
    config = context.config
    state = context.state
    network = state.latest.map(lambda array: array.astype(np.float64))
    member = Member(network, state.optimiser, context.examples, context.objective, UpdateRule(), len(context.rows))
    loss = Loss(0, 0)
    was_stopped = False

    def loss_and_gradient(flat: Array) -> tuple[float, Array]:
        nonlocal loss
        _unpack(flat, network)
        [(loss, gradient)] = engine.loss_and_gradient([member], [context.rows])
        return loss.total, _pack(gradient)

    def after_iteration(intermediate_result: Any) -> None:  # SciPy goes by this name
        nonlocal was_stopped
        _unpack(intermediate_result.x, state.latest)
        context.record_epoch(engine, member, loss)  # an iteration ends on the last point that it tried
        was_stopped = on_epoch(state.counters.epochs_of_call / config.max_iter)
        if was_stopped:
            raise StopIteration

    options = {"maxfun": config.max_fun, "maxiter": config.max_iter, "gtol": config.tol}
    result = minimize(
        loss_and_gradient, _pack(network), method="L-BFGS-B", jac=True, callback=after_iteration, options=options
    )
    if not state.counters.epochs_of_call:  # it took no step, but `loss_` must be of these weights and this data
        loss_and_gradient(result.x)
        context.record_epoch(engine, member, loss)
        state.counters.epochs_of_call = 0
        if not math.isfinite(loss.total):
            raise DivergenceError("lbfgs found no finite loss; the data may be too large, so try scale=True")
    if result.status == 0 or was_stopped:
        return None
    cure = "Increase max_iter or max_fun." if result.status == 1 else "Try a larger tol, or scale=True."
    return (
        f"lbfgs failed to converge after {result.nit} iteration(s) (status={result.status}): {result.message}. {cure}"
    )


def _pack(network: Parameters) -> Array:
    return np.concatenate([array.ravel() for array in network.arrays()])


def _unpack(flat: Array, network: Parameters) -> None:
    start = 0
    for array in network.arrays():
        array[...] = flat[start : start + array.size].reshape(array.shape)
        start += array.size
