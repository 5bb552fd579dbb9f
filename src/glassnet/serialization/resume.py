"""An MLP's training state as the `resume` part of a model file. The file's `Model` holds the weights that predict."""

from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Layer, Parameters
from glassnet.core.updates import OptimiserState
from glassnet.serialization.keys import RESUME_KEYS, from_entries, is_of, to_entries
from glassnet.serialization.model_file import ModelFile
from glassnet.training.growth import Growth, Stage
from glassnet.training.mlp.shuffles import STATE_WORDS, Shuffles
from glassnet.training.mlp.state import BestScores, Counters, TrainingState
from glassnet.training.plateau import Plateau


def describe(state: TrainingState) -> tuple[dict[str, Any], dict[str, Array]]:
    """Return the state's JSON values, and its arrays."""
    values = {
        "counters": to_entries(state.counters, RESUME_KEYS["counters"]),
        "best_scores": to_entries(state.best_scores, RESUME_KEYS["best_scores"]),
        "plateau": to_entries(state.plateau, RESUME_KEYS["plateau"]),
        "growth": _growth_entries(state.growth) if state.growth else None,
        "shuffles": {"rows": state.shuffles.rows, "count": state.shuffles.count},
        "steps": state.optimiser.steps,
        "is_under_way": state.is_under_way,
        "has_best": state.best is not None,
    }
    arrays = {"seed_state": state.seed_state, "shuffle_state": state.shuffles.origin}
    stacks = {
        "latest": state.latest,
        "best": state.best,
        "velocity": state.optimiser.velocity,
        "squares": state.optimiser.squares,
    }
    for name, stack in stacks.items():
        # The model has the weights that predict, and an optimiser at rest is all zeros.
        if stack is not None and stack is not state.network and any(map(np.any, stack.arrays())):
            arrays |= {f"{name}.{index}": array for index, array in enumerate(stack.arrays())}
    return values, arrays


def restore(contents: ModelFile) -> TrainingState:
    """Return the state in a file. Raise ValueError, TypeError or KeyError if it is malformed."""
    values = contents.resume
    arrays = contents.resume_arrays
    [network] = contents.model.networks
    [curve] = contents.history.curves

    def read_stack(name: str, default: Parameters) -> Parameters:
        if f"{name}.0" not in arrays:
            return default
        layers = [
            Layer(arrays[f"{name}.{2 * index}"], arrays[f"{name}.{2 * index + 1}"], layer.activation)
            for index, layer in enumerate(network.layers)
        ]
        return Parameters(layers)

    latest = read_stack("latest", network)
    at_rest = OptimiserState.at_rest(latest)
    velocity = read_stack("velocity", at_rest.velocity)
    squares = read_stack("squares", at_rest.squares)
    state = TrainingState(
        latest=latest,
        optimiser=OptimiserState(velocity, squares, values["steps"]),
        seed_state=arrays["seed_state"],
        shuffles=Shuffles(arrays["shuffle_state"], values["shuffles"]["rows"], values["shuffles"]["count"]),
        input_scaling=getattr(contents.model.encoder, "scaling", None),
        output_scaling=contents.model.output_scaling,
        best=read_stack("best", network) if values["has_best"] else None,
        is_under_way=values["is_under_way"],
        counters=from_entries(Counters, values["counters"], RESUME_KEYS["counters"]),
        best_scores=from_entries(BestScores, values["best_scores"], RESUME_KEYS["best_scores"]),
        plateau=from_entries(Plateau, values["plateau"], RESUME_KEYS["plateau"]),
        growth=_read_growth(values["growth"]) if values["growth"] else None,
        curve=curve,
        class_weights=contents.history.class_weights,
    )
    _check(state)
    return state


def _growth_entries(growth: Growth) -> dict[str, Any]:
    return {
        "stages": [to_entries(stage, RESUME_KEYS["stage"]) for stage in growth.stages],
        "kept": growth.kept,
        "plateau": to_entries(growth.plateau, RESUME_KEYS["plateau"]),
    }


def _read_growth(entries: dict[str, Any]) -> Growth:
    stages = [from_entries(Stage, each, RESUME_KEYS["stage"]) for each in entries["stages"]]
    if entries["kept"] not in range(len(stages)):
        raise ValueError("the size that its growth kept is not among its stages")
    return Growth(stages, int(entries["kept"]), from_entries(Plateau, entries["plateau"], RESUME_KEYS["plateau"]))


def _check(state: TrainingState) -> None:
    n_inputs, *_, n_outputs = state.network.sizes
    for stack in filter(None, [state.latest, state.best]):
        stack.check_shapes()
        if stack.sizes[0] != n_inputs or stack.sizes[-1] != n_outputs:
            raise ValueError("its sets of weights differ in shape")

    shapes = [(array.shape, array.dtype) for array in state.latest.arrays()]
    for stack in (state.optimiser.velocity, state.optimiser.squares):
        if [(array.shape, array.dtype) for array in stack.arrays()] != shapes:
            raise ValueError("its optimiser's state does not fit its weights")

    for words in (state.seed_state, state.shuffles.origin):
        if words.shape != (STATE_WORDS,) or words.dtype.kind != "u":
            raise ValueError("its generators' states are malformed")

    counters = state.counters
    counts = [state.optimiser.steps, state.shuffles.rows, state.shuffles.count]
    counts += [counters.epochs_of_call, counters.horizon, counters.rate_cuts]
    if not (is_of(list[int], counts) and min(counts) >= 0 and counters.schedule_start <= counters.epochs):
        raise ValueError("its counts are malformed")
    if not 0 <= (state.best_scores.epoch or 0) <= len(state.curve.loss):
        raise ValueError("its best epoch is not in its history")
