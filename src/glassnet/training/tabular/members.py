"""Training some members side by side: each to its best epoch or, with growth, together to their best size."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.core.updates import OptimiserState
from glassnet.engines.contract import Engine, Member
from glassnet.training.divergence import Explosion
from glassnet.training.growth import Growth, grow
from glassnet.training.loop import Callback, Run, descend
from glassnet.training.tabular.clock import Clock
from glassnet.training.tabular.goal import Goal
from glassnet.training.tabular.holdout import Holdout, KeepBest
from glassnet.training.tabular.inputs import View
from glassnet.training.tabular.plan import Plan, Style


@dataclass(eq=False)
class Place:
    """What sets one member apart."""

    style: Style
    view: View
    held_out: Array
    judged: Array  # those, and any that stand in for a class that they lack
    random: np.random.Generator


@dataclass(eq=False)
class Trained:
    style: Style
    used: Array  # of its view, whose rows need not be kept
    network: Parameters
    holdout: Holdout
    history: dict[str, Any]


def train(
    places: Sequence[Place], goal: Goal, plan: Plan, engine: Engine, clock: Clock, progress: Callable[[float], None]
) -> list[Trained]:
    recipe, runs = plan.recipe, [_run(place, goal, plan) for place in places]
    holdouts = {run: Holdout(place.judged) for run, place in zip(runs, places, strict=True)}
    keep_best = KeepBest(engine, holdouts, goal.error, plan.patience)
    callbacks: list[Callback] = [Explosion(engine, run).check_epoch for run in runs]
    callbacks += [keep_best] * all(len(place.held_out) for place in places)
    callbacks += [clock, lambda active: progress(active[0].epoch / plan.most_rounds)]
    growth = None
    if recipe.grow_to:
        growth, holdouts = _grow(keep_best, places, plan, callbacks, clock)
    else:
        descend(engine, runs, plan.rounds, callbacks)
    trained = []
    for place, (run, holdout) in zip(places, holdouts.items(), strict=True):
        history: dict[str, Any] = {"style": place.style.name, "loss": [loss.total for loss in run.losses]}
        history |= {"holdout_error": holdout.errors, "best_epoch": holdout.best_epoch or run.epoch}
        history |= {"growth": growth.describe()} if growth else {}
        trained.append(Trained(place.style, place.view.used, holdout.best or run.member.parameters, holdout, history))
    return trained


def _run(place: Place, goal: Goal, plan: Plan) -> Run:
    recipe, random, hidden = plan.recipe, place.random, plan.hidden(place.style)
    network = plan.network([place.view.rows.width, *hidden, goal.outputs], place.style, goal.output, random)
    state, dropout, seed = OptimiserState.at_rest(network), recipe.dropout_for(len(hidden)), int(random.integers(2**32))
    examples = goal.examples(place.view.rows)
    member = Member(network, state, examples, goal.objective, recipe.rule(), plan.batch_size, dropout, seed)
    rows = np.delete(np.arange(len(examples.rows)), place.held_out)

    def rounds() -> Iterator[Array]:
        while True:
            yield from np.array_split(random.permutation(rows), plan.rounds_per_epoch)

    orders, sample = rounds(), rows[:: plan.rounds_per_epoch]
    return Run(member, sample, recipe.rate_schedule(plan.rounds), lambda _: next(orders))


def _grow(
    keep_best: KeepBest, places: Sequence[Place], plan: Plan, callbacks: list[Callback], clock: Clock
) -> tuple[Growth, dict[Run, Holdout]]:
    """Grow the members together, by their mean held-out error. Returns their best epochs at the size that is kept."""
    runs, growth, by_size = list(keep_best.holdouts), Growth(), []

    def watch(_: Sequence[Run]) -> None:
        growth.record(sum(holdout.errors[-1] for holdout in keep_best.holdouts.values()) / len(runs))
        if growth.has_levelled_off(runs[0]):
            for run in runs:
                run.is_finished = True

    while True:
        growth.begin(runs[0])
        descend(keep_best.engine, runs, plan.rounds, [*callbacks, watch])
        by_size.append(keep_best.holdouts)
        if clock.has_run_out or not (sizes := growth.next_sizes(runs[0], plan.recipe.grow_to or 0)):
            return growth, by_size[growth.kept]
        keep_best.holdouts = {run: Holdout(old.rows, old.errors) for run, old in keep_best.holdouts.items()}
        for run, place in zip(runs, places, strict=True):
            output = run.member.parameters.layers[-1].activation
            grow(run, plan.network([place.view.rows.width, *sizes[1:]], place.style, output, place.random))
