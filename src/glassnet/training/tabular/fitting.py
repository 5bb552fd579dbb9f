"""Fitting a table model: an encoder, then a pair of members for each fold of the rows, and then their blend."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.engines.compiled import CompiledEngine
from glassnet.engines.contract import Engine
from glassnet.errors import GlassnetError, counted
from glassnet.intervals import Intervals
from glassnet.model import Model
from glassnet.tables.dataset import Dataset
from glassnet.tables.encoder import PARTS, Encoder
from glassnet.tables.kinds import Reading
from glassnet.training.tabular import blending, folds, members, repeats
from glassnet.training.tabular.clock import Clock
from glassnet.training.tabular.goal import Goal
from glassnet.training.tabular.inputs import Inputs
from glassnet.training.tabular.members import Place, Trained
from glassnet.training.tabular.plan import STYLES, Plan
from glassnet.training.tabular.recipe import Recipe
from glassnet.training.threads import thread_count

# With fewer rows, each is worth more for learning than for choosing an epoch.
FEWEST_FOR_HOLDOUT = 15
_TINY = 50
_WEIGHTS_AT_ONCE = 10_000_000  # of members in training, each of which takes a dozen copies
# So that encoding leaves most of a time limit for training.
_CELLS_A_SECOND, _FEWEST_SAMPLED = 1_000_000, 1000


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    history: list[dict[str, Any]]  # for each member; `TabularClassifier` lists the keys
    notice: str  # what a time limit cost, if anything


def default_engine(n_jobs: int | None) -> Engine:
    engine = CompiledEngine(thread_count(n_jobs))
    engine.load(np.dtype(np.float32))
    return engine


def fit(
    data: Dataset,
    readings: list[Reading],
    recipe: Recipe,
    engine: Engine,
    seed: int,
    deadline: float = math.inf,
    progress: Callable[[float], None] = lambda share: None,
) -> Fitted:
    """Every row must have answers. `deadline` is by `time.monotonic`, and `progress` hears the share that is done."""
    random, targets = np.random.default_rng(seed), [each.summary(data.weights) for each in data.answers]
    columns, shortfalls = sum(reading.kind != "ignore" for reading in readings), []
    affordable = max(_FEWEST_SAMPLED, _CELLS_A_SECOND * (deadline - time.monotonic()) / (columns + 1))
    if (all_rows := len(data)) > affordable:
        data = folds.sample(data, affordable, random)
        shortfalls.append(f"{len(data):,} of {all_rows:,} rows")
    is_tiny = len(data) < _TINY  # where the order of the rows would otherwise show in the model
    data = (repeats.without_repeats if is_tiny else repeats.with_copies_grouped)(data, readings)
    goal = Goal(data)
    plan = Plan(recipe, len(data), sum(len(PARTS[each.kind][0]) for each in readings), goal.outputs)
    encoder = Encoder.fit(data.table, readings, plan.bins)
    inputs = Inputs(encoder, data.table, plan.bins)
    held_out = _held_out(data, readings, plan, random)

    places, width = _places(data, held_out, inputs, goal, plan, random), encoder.dense_width + encoder.sparse_width
    trained, is_cut = _train(places, goal, plan, width, engine, deadline, progress)
    if len(trained) < plan.members:
        shortfalls.append(f"{len(trained)} of {counted(plan.members, 'network')}")
    if is_cut:
        shortfalls.append(f"{max(len(each.history['loss']) for each in trained) / plan.most_rounds:.0%} of the epochs")
    for each in trained:
        each.network = inputs.for_encoder(each.network, each.used)
    shares, intervals = _blend(trained, goal)
    networks = [each.network for each, share in zip(trained, shares, strict=True) if share]
    return Fitted(
        Model(encoder, networks, targets, goal.scaling, np.array([share for share in shares if share]), intervals),
        [each.history | {"share": share} for each, share in zip(trained, shares, strict=True)],
        f"To keep the time limit, training used {', '.join(shortfalls)}." if shortfalls else "",
    )


def _held_out(data: Dataset, readings: list[Reading], plan: Plan, random: np.random.Generator) -> list[Array]:
    """For each pair of members."""
    grows, fewest = plan.recipe.grow_to, FEWEST_FOR_HOLDOUT
    if len(data) < _TINY and repeats.is_truth_table(data, readings):
        fewest = _TINY
    held_out = folds.held_out_rows(data, -(-plan.members // len(STYLES)), plan.folds, 0 if grows else fewest, random)
    if grows and not len(held_out[0]):
        raise GlassnetError(f"growth is judged on held-out rows, and {len(data)} are too few; choose a fixed size")
    return held_out


def _places(
    data: Dataset, by_fold: list[Array], inputs: Inputs, goal: Goal, plan: Plan, random: np.random.Generator
) -> Iterator[Place]:
    """Each style in turn, on one fold after another."""
    whole = cache(inputs.whole)
    for index, own_random in enumerate(random.spawn(plan.members)):
        style, held_out = STYLES[index % len(STYLES)], by_fold[index // len(STYLES)]
        if style.is_sharp and inputs.needs_screening:  # without the held-out rows, or those would flatter it
            view = inputs.screened(np.delete(np.arange(len(data)), held_out), goal)
        else:
            view = whole(style.is_sharp)
        yield Place(style, view, held_out, folds.judged_rows(data, held_out), own_random)


def _train(
    places: Iterator[Place],
    goal: Goal,
    plan: Plan,
    width: int,
    engine: Engine,
    deadline: float,
    progress: Callable[[float], None],
) -> tuple[list[Trained], bool]:
    """Also says if the epochs were cut short. Against the clock, a few whole members are better than many parts."""
    pairs = 1 if deadline < math.inf else _WEIGHTS_AT_ONCE // (2 * width * max([*plan.hidden(STYLES[0]), goal.outputs]))
    at_once, trained = plan.members if plan.recipe.grow_to else 2 * max(1, pairs), list[Trained]()

    def report(share: float) -> None:
        progress((len(trained) + share * len(wave)) / plan.members)

    while len(trained) < plan.members:
        clock, wave = Clock(deadline), list(islice(places, at_once))
        done = members.train(wave, goal, plan, engine, clock, report)
        if clock.has_run_out:
            return trained or done, not trained
        trained += done
        if not clock.has_time_for_another():
            break
    return trained, False


def _blend(trained: Sequence[Trained], goal: Goal) -> tuple[list[float], list[Intervals]]:
    """Calibrates the networks. Returns each one's share in the model, and the intervals."""
    if not len(trained[0].holdout.rows):
        return [1 / len(trained)] * len(trained), []
    groups = [group for style in STYLES if (group := [each for each in trained if each.style is style])]
    styles = []
    for group in groups:
        rows, nets = zip(*((each.holdout.rows, each.holdout.best_nets) for each in group), strict=True)
        styles.append(blending.Judged(np.concatenate(rows), np.concatenate(nets, dtype=float)))
        if not goal.scaling:
            blending.recalibrate([each.network for each in group], styles[-1], goal)
    shares = blending.style_shares(styles, goal)
    by_style = {group[0].style: share / len(group) for group, share in zip(groups, shares, strict=True)}
    return [by_style[each.style] for each in trained], blending.intervals(styles, shares, goal)
