"""Fitting a table model: an encoder, then members that each hold out a different fifth of the rows."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info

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
from glassnet.training.holdout import Holdout, KeepBest, deal
from glassnet.training.loop import Callback, Run, descend
from glassnet.training.recipe import Recipe

FOLDS = 5
LABEL_SMOOTHING = 0.05
# With fewer rows, each is worth more for learning than for choosing an epoch.
FEWEST_FOR_HOLDOUT = 50


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    history: list[dict[str, Any]]  # for each member: "loss" and "holdout_error" by epoch, and its "best_epoch"


def default_engine(n_jobs: int | None) -> Engine:
    """With no `n_jobs`, as many threads as BLAS may use, since that is what joblib and threadpoolctl limit."""
    cores = os.cpu_count() or 1
    if n_jobs is None:
        n_jobs = min((pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"), default=cores)
    if not isinstance(n_jobs, int | np.integer) or n_jobs == 0:
        raise GlassnetError(
            f"the number of jobs must be a whole number other than 0, or -1 for all cores, not {n_jobs!r}"
        )
    return CompiledEngine(threads=n_jobs if n_jobs > 0 else max(1, cores + 1 + n_jobs), blas=False)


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
    if isinstance(target, Classes):
        examples = Examples(rows, answers.values.astype(np.int32))
    else:
        standardised = (answers.values - target.mean) / (target.scale or 1)
        examples = Examples(rows, standardised.astype(np.float32)[:, None])

    random = np.random.default_rng(seed)
    held_out = _held_out_rows(answers, recipe.n_members, random)
    training_rows = table.rows - max(map(len, held_out))
    epochs = recipe.epochs_for(training_rows)
    holdouts = {}
    for rows_out, own_random in zip(held_out, random.spawn(recipe.n_members), strict=True):
        # A full batch must take in the odd row that some members have over the others.
        batch_size = recipe.batch_for(table.rows if recipe.batch_size == "full" else training_rows)
        member = _member(examples, target, recipe, batch_size, own_random)
        rows_in = np.delete(np.arange(table.rows), rows_out)
        holdouts[Run(member, rows_in, recipe.rate_schedule(epochs), own_random.permutation)] = Holdout(rows_out)

    callbacks: list[Callback] = [lambda runs: progress(len(runs[0].losses) / epochs)]
    if all(map(len, held_out)):
        callbacks.append(KeepBest(engine, holdouts, brier_score if isinstance(target, Classes) else _squared_error))
    descend(engine, list(holdouts), epochs, callbacks)

    networks = [(holdout.best or run.member.parameters).folded() for run, holdout in holdouts.items()]
    if isinstance(target, Classes):
        _calibrate(networks, list(holdouts.values()), examples.targets)
    history = [
        {"loss": run.losses, "holdout_error": holdout.errors, "best_epoch": holdout.best_epoch or epochs}
        for run, holdout in holdouts.items()
    ]
    return Fitted(Model(encoder, networks, target), history)


def _held_out_rows(answers: Answers, members: int, random: np.random.Generator) -> list[Array]:
    # A class's only row stays in training.
    may_leave = np.ones(len(answers.values), bool)
    if answers.labels is not None:
        may_leave = np.bincount(answers.values)[answers.values] > 1
    if may_leave.sum() < FEWEST_FOR_HOLDOUT:
        return [np.empty(0, np.intp)] * members
    deals = [deal(answers, FOLDS, random) for _ in range(0, members, FOLDS)]
    return [np.flatnonzero((deals[index // FOLDS] == index % FOLDS) & may_leave) for index in range(members)]


def _member(examples: Examples, target: Target, recipe: Recipe, batch_size: int, random: np.random.Generator) -> Member:
    if isinstance(target, Classes):
        outputs, output, objective = len(target.labels), "softmax", Objective("cross_entropy", "mean", LABEL_SMOOTHING)
    else:
        outputs, output, objective = 1, "identity", Objective("half_sse", "mean")
    parameters = recipe.network(examples.rows.width, outputs, Activation(output), random)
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
