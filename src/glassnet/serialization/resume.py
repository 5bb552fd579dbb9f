"""An MLP's course as the `resume` part of a model file, beside the `Model` that holds the weights which predict."""

from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Layer, Parameters
from glassnet.core.updates import OptimiserState
from glassnet.serialization.keys import from_entries, is_of, to_entries
from glassnet.serialization.model_file import ModelFile
from glassnet.training.growth import Growth, Stage
from glassnet.training.mlp.course import Course, History, Records, Tally
from glassnet.training.mlp.shuffles import STATE_WORDS, Shuffles
from glassnet.training.plateau import Plateau


def describe(course: Course) -> tuple[dict[str, Any], dict[str, Array]]:
    """The values and the arrays."""
    values = {
        "tally": to_entries(course.tally),
        "records": to_entries(course.records),
        "plateau": to_entries(course.plateau),
        "growth": course.growth and to_entries(course.growth),
        "shuffles": {"rows": course.shuffles.rows, "count": course.shuffles.count},
        "steps": course.optimiser.steps,
        "is_under_way": course.is_under_way,
        "has_best": course.best is not None,
    }
    arrays = {"seed_state": course.seed_state, "shuffle_state": course.shuffles.origin}
    trees = {"latest": course.latest, "best": course.best, **vars(course.optimiser)}
    for name, tree in trees.items():
        if isinstance(tree, Parameters) and tree is not course.network and any(map(np.any, tree.arrays())):
            arrays |= {f"{name}.{index}": array for index, array in enumerate(tree.arrays())}
    return values, arrays


def restore(contents: ModelFile) -> Course:
    values, arrays, [network] = contents.resume, contents.resume_arrays, contents.model.networks

    def tree(name: str, otherwise: Parameters) -> Parameters:
        if f"{name}.0" not in arrays:
            return otherwise
        pairs = ((arrays[f"{name}.{2 * n}"], arrays[f"{name}.{2 * n + 1}"]) for n in range(len(network.layers)))
        return Parameters([Layer(*pair, layer.activation) for pair, layer in zip(pairs, network.layers, strict=True)])

    [curve] = contents.history.curves
    latest, growth = tree("latest", network), values["growth"]
    rest = OptimiserState.at_rest(latest)
    stages = growth and [from_entries(Stage, each) for each in growth["stages"]]
    course = Course(
        latest,
        OptimiserState(tree("velocity", rest.velocity), tree("squares", rest.squares), values["steps"]),
        arrays["seed_state"],
        Shuffles(arrays["shuffle_state"], values["shuffles"]["rows"], values["shuffles"]["count"]),
        getattr(contents.model.encoder, "scaling", None),
        contents.model.output_scaling,
        tree("best", network) if values["has_best"] else None,
        values["is_under_way"],
        from_entries(Tally, values["tally"]),
        from_entries(Records, values["records"]),
        from_entries(Plateau, values["plateau"]),
        growth and Growth(stages, range(len(stages)).index(growth["kept"]), from_entries(Plateau, growth["plateau"])),
        History(curve.loss, curve.validation_loss, curve.validation_score),
    )
    _check(course)
    return course


def _check(course: Course) -> None:
    optimiser, shuffles, tally = course.optimiser, course.shuffles, course.tally
    for tree in filter(None, [course.latest, course.best]):
        tree.check_shapes()
        if (tree.sizes[0], tree.sizes[-1]) != (course.network.sizes[0], course.network.sizes[-1]):
            raise ValueError("its sets of weights differ in shape")
    trees = course.latest, optimiser.velocity, optimiser.squares
    if len({tuple((array.shape, array.dtype) for array in tree.arrays()) for tree in trees}) > 1:
        raise ValueError("its optimiser's state does not fit its weights")
    if any((state.shape, state.dtype.kind) != ((STATE_WORDS,), "u") for state in (course.seed_state, shuffles.origin)):
        raise ValueError("its generators' states are malformed")
    counts = [optimiser.steps, shuffles.rows, shuffles.count, tally.epochs_of_call, tally.horizon, tally.rate_cuts]
    if not (is_of(list[int], counts) and min(counts) >= 0 and tally.schedule_start <= tally.epochs):
        raise ValueError("its counts are malformed")
    if not 0 <= (course.records.epoch or 0) <= len(course.history.loss):
        raise ValueError("its best epoch is not in its history")
