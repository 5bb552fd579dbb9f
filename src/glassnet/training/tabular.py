"""Fitting a table model: an encoder, then members that each hold out a different fifth of the rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import Activation
from glassnet.core.descent import Objective
from glassnet.core.layers import Parameters
from glassnet.core.updates import OptimiserState
from glassnet.engines.compiled import CompiledEngine
from glassnet.engines.contract import Engine, Examples, Member
from glassnet.errors import GlassnetError
from glassnet.model import Model
from glassnet.tables.encoder import Encoder
from glassnet.tables.kinds import Reading
from glassnet.tables.table import Table
from glassnet.tables.targets import Answers, Classes, Target
from glassnet.training.calibration import brier_score, sharpness
from glassnet.training.divergence import Explosion
from glassnet.training.growth import Growth, count_sizes, grow
from glassnet.training.holdout import Holdout, KeepBest, deal
from glassnet.training.loop import Callback, Run, descend
from glassnet.training.recipe import Recipe
from glassnet.training.threads import thread_count

FOLDS = 5
LABEL_SMOOTHING = 0.05
# With fewer rows, each is worth more for learning than for choosing an epoch.
FEWEST_FOR_HOLDOUT = 50


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    history: list[dict[str, Any]]  # for each member: "loss" and "holdout_error" by epoch, "best_epoch", any "growth"


def default_engine(n_jobs: int | None) -> Engine:
    return CompiledEngine(thread_count(n_jobs))


def fit(
    table: Table,
    readings: list[Reading],
    answers: Answers,
    recipe: Recipe,
    engine: Engine,
    seed: int,
    progress: Callable[[float], None] = lambda share: None,
) -> Fitted:
    """Every row must have an answer. `progress` hears the share of the epochs that is done."""
    encoder, target = Encoder.fit(table, readings), answers.summary()
    [rows] = encoder.encode(table, np.float32, notify=lambda notice: None)
    scaling = None if isinstance(target, Classes) else answers.scaling()
    targets = scaling.apply(answers.values[:, None], np.float32) if scaling else answers.values.astype(np.int32)
    examples, random = Examples(rows, targets), np.random.default_rng(seed)

    held_out = _held_out_rows(answers, recipe, random)
    training_rows = table.rows - max(map(len, held_out))
    epochs = recipe.epochs_for(training_rows)
    # A full batch must take in the odd row that some members have over the others.
    batch_size = recipe.batch_for(table.rows if recipe.batch_size == "full" else training_rows)
    holdouts = {}
    for rows_out, own_random in zip(held_out, random.spawn(recipe.n_members), strict=True):
        member = _member(examples, target, recipe, batch_size, own_random)
        rows_in = np.delete(np.arange(table.rows), rows_out)
        holdouts[Run(member, rows_in, recipe.rate_schedule(epochs), own_random.permutation)] = Holdout(rows_out)

    most_epochs = epochs * count_sizes(recipe.hidden, recipe.grow_to)
    callbacks: list[Callback] = [Explosion(engine, run).check_epoch for run in holdouts]
    callbacks.append(lambda runs: progress(runs[0].epoch / most_epochs))
    keep_best = KeepBest(engine, holdouts, brier_score if isinstance(target, Classes) else _squared_error)
    if all(map(len, held_out)):
        callbacks.append(keep_best)
    growth = None
    if recipe.grow_to:
        growth, holdouts = _grow(keep_best, recipe, epochs, callbacks, random)
    else:
        descend(engine, list(holdouts), epochs, callbacks)

    networks = [(holdout.best or run.member.parameters).folded() for run, holdout in holdouts.items()]
    if isinstance(target, Classes):
        _calibrate(networks, list(holdouts.values()), examples.targets)
    history = [
        {
            "loss": [loss.total for loss in run.losses],
            "holdout_error": holdout.errors,
            "best_epoch": holdout.best_epoch or epochs,
            **({"growth": growth.describe()} if growth else {}),
        }
        for run, holdout in holdouts.items()
    ]
    return Fitted(Model(encoder, networks, [target], scaling), history)


def _grow(
    keep_best: KeepBest, recipe: Recipe, epochs: int, callbacks: list[Callback], random: np.random.Generator
) -> tuple[Growth, dict[Run, Holdout]]:
    """Grow the members together, by their mean held-out error. Returns their best epochs at the size that is kept."""
    runs, growth, by_size = list(keep_best.holdouts), Growth(), []

    def watch(_: Sequence[Run]) -> None:
        growth.record(float(np.mean([holdout.errors[-1] for holdout in keep_best.holdouts.values()])))
        if growth.has_levelled_off(runs[0]):
            for run in runs:
                run.is_finished = True

    while True:
        growth.begin(runs[0])
        descend(keep_best.engine, runs, epochs, [*callbacks, watch])
        by_size.append(keep_best.holdouts)
        if not (sizes := growth.next_sizes(runs[0], recipe.grow_to or 0)):
            return growth, by_size[growth.kept]
        keep_best.holdouts = {run: Holdout(old.rows, old.errors) for run, old in keep_best.holdouts.items()}
        for run in runs:
            grow(run, recipe.network(sizes, run.member.parameters.layers[-1].activation, random))


def _held_out_rows(answers: Answers, recipe: Recipe, random: np.random.Generator) -> list[Array]:
    # A class's only row stays in training.
    members, may_leave = recipe.n_members, np.ones(len(answers.values), bool)
    if answers.labels is not None:
        may_leave = np.bincount(answers.values)[answers.values] > 1
    if may_leave.sum() < FEWEST_FOR_HOLDOUT and not recipe.grow_to:
        return [np.empty(0, np.intp)] * members
    deals = [deal(answers, FOLDS, random) for _ in range(0, members, FOLDS)]
    held_out = [np.flatnonzero((deals[index // FOLDS] == index % FOLDS) & may_leave) for index in range(members)]
    if recipe.grow_to and not all(map(len, held_out)):
        raise GlassnetError(f"growth is judged on held-out rows, and {len(may_leave)} are too few; choose a fixed size")
    return held_out


def _member(examples: Examples, target: Target, recipe: Recipe, batch_size: int, random: np.random.Generator) -> Member:
    if isinstance(target, Classes):
        outputs, output, objective = len(target.labels), "softmax", Objective("cross_entropy", "mean", LABEL_SMOOTHING)
    else:
        outputs, output, objective = 1, "identity", Objective("half_sse", "mean")
    parameters = recipe.network([examples.rows.width, *recipe.hidden, outputs], Activation(output), random)
    state, seed = OptimiserState.at_rest(parameters), int(random.integers(2**32))
    return Member(parameters, state, examples, objective, recipe.rule(), batch_size, recipe.dropout_rates, seed)


def _squared_error(nets: Array, targets: Array) -> float:
    return float(np.square(nets - targets).mean())


def _calibrate(networks: list[Parameters], holdouts: Sequence[Holdout], classes: Array) -> None:
    """Fold one temperature into every member's last layer."""
    judged = [(holdout.best_nets, classes[holdout.rows]) for holdout in holdouts if holdout.best_nets is not None]
    if judged:
        factor = sharpness(*map(np.concatenate, zip(*judged, strict=True)))
        for network in networks:
            for array in Parameters(network.layers[-1:]).arrays():
                array *= factor
