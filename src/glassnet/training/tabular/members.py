"""Training some members side by side: each to its best epoch or, with growth, together to their best size."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.core.updates import OptimiserState
from glassnet.engines.contract import Engine, Loss, Member
from glassnet.training.divergence import Explosion
from glassnet.training.growth import Growth, grow
from glassnet.training.loop import Callback, Epoch, Run, descend, train_epoch
from glassnet.training.tabular.clock import Clock
from glassnet.training.tabular.goal import Goal
from glassnet.training.tabular.holdout import Holdout, KeepBest
from glassnet.training.tabular.inputs import View
from glassnet.training.tabular.plan import Plan, Style


@dataclass(eq=False)
class Place:
    """What sets one member apart."""

    number: int
    style: Style
    view: View
    held_out: Array
    judged: Array  # those, and any that stand in for a class that they lack
    random: np.random.Generator


# Trains members whose rows lie elsewhere. Their views then have only the rows that they are judged by.
Round: TypeAlias = Callable[[dict[Run, Place], Engine, Sequence[Run]], list[Loss]]


@dataclass(frozen=True, eq=False)
class Trained:
    """A member at its best epoch."""

    style: Style
    used: Array  # of its view, whose rows need not be kept
    network: Parameters
    judged: Array
    nets: Array  # on those rows
    history: dict[str, Any]


@dataclass(frozen=True, eq=False)
class State:
    """What a member's next epoch needs besides."""

    trees: list[Parameters]  # its latest weights, the optimiser's two means, and its averaged weights
    steps: int
    is_finished: bool


@dataclass(frozen=True, eq=False)
class Wave:
    """Members that train side by side, between two epochs or at their end."""

    trained: list[Trained]
    states: list[State]  # none at the end, nor while they grow, since growth starts again
    is_done: bool


def train(
    places: Sequence[Place],
    goal: Goal,
    plan: Plan,
    engine: Engine,
    clock: Clock,
    report: Callable[[float, Callable[[], Wave]], None],
    earlier: Wave | None = None,
    away: Round | None = None,
) -> Wave:
    """After each epoch, `report` gets the share that is done, and a way to describe the wave as it stands."""
    if earlier and earlier.is_done:
        return earlier
    grows, runs = plan.recipe.grow_to, [_run(place, goal, plan) for place in places]
    holdouts = {run: Holdout(place.judged) for run, place in zip(runs, places, strict=True)}
    keep_best = KeepBest(engine, holdouts, goal.error, plan.patience)

    def describe() -> Wave:
        states = [] if grows else [_state(run, holdout) for run, holdout in holdouts.items()]
        return Wave(_trained(places, keep_best.holdouts, {}), states, is_done=False)

    epoch = partial(away, dict(zip(runs, places, strict=True))) if away else train_epoch
    alarms = [Explosion(engine, run) for run in runs]
    callbacks: list[Callback] = [alarm.check_round if away else alarm.check_epoch for alarm in alarms]
    callbacks += [keep_best] * all(len(place.held_out) for place in places)
    callbacks += [lambda active: report(active[0].epoch / plan.most_rounds, describe), clock]
    if grows:
        growth, kept = _grow(keep_best, places, plan, callbacks, clock, epoch)
        return Wave(_trained(places, kept, {"growth": growth.describe()}), [], is_done=True)
    if earlier:
        for run, so_far, state in zip(runs, earlier.trained, earlier.states, strict=True):
            _restore(run, holdouts[run], so_far, state)
    descend(engine, runs, plan.rounds - max(run.epoch for run in runs), callbacks, epoch)
    return Wave(_trained(places, holdouts, {}), [], is_done=True)


def _trained(places: Sequence[Place], holdouts: dict[Run, Holdout], more_history: dict[str, Any]) -> list[Trained]:
    trained = []
    for place, (run, holdout) in zip(places, holdouts.items(), strict=True):
        history: dict[str, Any] = {"style": place.style.name, "loss": [loss.total for loss in run.losses]}
        history |= {"holdout_error": list(holdout.errors), "best_epoch": holdout.best_epoch or run.epoch}
        network, nets = holdout.best or run.member.parameters.map(np.copy), holdout.best_nets
        trained.append(Trained(place.style, place.view.used, network, holdout.rows, nets, history | more_history))
    return trained


def _state(run: Run, holdout: Holdout) -> State:
    latest, optimiser = run.member.parameters, run.member.state
    trees = latest, optimiser.velocity, optimiser.squares, holdout.average or latest
    return State([tree.map(np.copy) for tree in trees], optimiser.steps, run.is_finished)


def _restore(run: Run, holdout: Holdout, so_far: Trained, state: State) -> None:
    run.member.parameters, velocity, squares, holdout.average = (tree.map(np.copy) for tree in state.trees)
    run.member.state, run.is_finished = OptimiserState(velocity, squares, state.steps), state.is_finished
    run.losses = [Loss(total, 0.0) for total in so_far.history["loss"]]
    run.epoch, holdout.errors = len(run.losses), list(so_far.history["holdout_error"])
    if holdout.errors:
        holdout.best_epoch, holdout.best, holdout.best_nets = so_far.history["best_epoch"], so_far.network, so_far.nets
    for _ in range(run.epoch):  # no order is stored
        run.rows = run.shuffle(run.rows)


def _run(place: Place, goal: Goal, plan: Plan) -> Run:
    recipe, random, hidden = plan.recipe, place.random, plan.hidden(place.style)
    network = plan.network([place.view.rows.width, *hidden, goal.outputs], place.style, goal.output, random)
    state, dropout, seed = OptimiserState.at_rest(network), recipe.dropout_for(len(hidden)), int(random.integers(2**32))
    examples = goal.examples(place.view.rows)
    member = Member(network, state, examples, goal.objective, plan.rule, plan.batch_size, dropout, seed)
    rows = np.delete(np.arange(len(examples.rows)), place.held_out)

    def rounds() -> Iterator[Array]:
        while True:
            yield from np.array_split(random.permutation(rows), plan.rounds_per_epoch)

    orders, sample = rounds(), rows if plan.shards else rows[:: plan.rounds_per_epoch]
    shuffle: Callable[[Array], Array] = np.asarray if plan.shards else lambda _: next(orders)  # a shard has its own
    at_a_rate = 1 if recipe.schedule_decay is None else plan.rounds_per_epoch  # a decay is given by the epoch
    return Run(member, sample, recipe.rate_schedule(plan.rounds), shuffle, epochs_at_a_rate=at_a_rate)


def _grow(
    keep_best: KeepBest, places: Sequence[Place], plan: Plan, callbacks: list[Callback], clock: Clock, epoch: Epoch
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
        descend(keep_best.engine, runs, plan.rounds, [*callbacks, watch], epoch)
        by_size.append(keep_best.holdouts)
        if clock.has_run_out or not (sizes := growth.next_sizes(runs[0], plan.recipe.grow_to or 0)):
            return growth, by_size[growth.kept]
        keep_best.holdouts = {run: Holdout(old.rows, old.errors) for run, old in keep_best.holdouts.items()}
        for run, place in zip(runs, places, strict=True):
            output = run.member.parameters.layers[-1].activation
            grow(run, plan.network([place.view.rows.width, *sizes[1:]], place.style, output, place.random))
