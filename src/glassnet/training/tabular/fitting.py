"""Fitting a table model: an encoder, then a pair of members for each fold of the rows, and then their blend."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from glassnet import limits
from glassnet.core import Array
from glassnet.engines.contract import Engine
from glassnet.errors import GlassnetError, counted
from glassnet.intervals import Intervals
from glassnet.model import Model
from glassnet.tables.dataset import Dataset
from glassnet.tables.encoder import Counts, Encoder, settled
from glassnet.tables.kinds import Reading
from glassnet.training.tabular import blending, folds, members, repeats
from glassnet.training.tabular.clock import Clock
from glassnet.training.tabular.goal import Goal
from glassnet.training.tabular.inputs import Inputs
from glassnet.training.tabular.journal import Journal
from glassnet.training.tabular.members import Place, Round, Trained, Wave
from glassnet.training.tabular.plan import STYLES, Plan, count_numbers
from glassnet.training.tabular.recipe import Recipe
from glassnet.training.tabular.totals import Totals

# With fewer rows, each is worth more for learning than for choosing an epoch.
FEWEST_FOR_HOLDOUT = 15
_TINY = 50
_WEIGHTS_AT_ONCE = 10_000_000  # of members in training, each of which takes a dozen copies
# So that encoding leaves most of a time limit for training.
_CELLS_A_SECOND, _FEWEST_SAMPLED = 1_000_000, 1000
_UNTIED = (
    "The groups or periods are too few or too uneven for the networks to hold whole ones out, so those hold out"
    " single rows. Probabilities and intervals may be too sure for new ones."
)


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    history: list[dict[str, Any]]  # for each member; `TabularClassifier` lists the keys
    notices: list[str]


class Census(NamedTuple):
    """What a fit on a settled sample must know of all the rows."""

    totals: Totals
    counts: Counts
    shards: int


class Fit:
    """Making one encodes the rows, which must all have answers. `deadline` is by `time.monotonic`."""

    def __init__(
        self,
        data: Dataset,
        readings: list[Reading],
        recipe: Recipe,
        seed: int,
        deadline: float = math.inf,
        journal: Journal | None = None,
        whole: Census | None = None,
    ) -> None:
        self._deadline, self._journal, random = deadline, journal or Journal(), np.random.default_rng(seed)
        (totals, counts, shards), self._shortfalls = whole or (Totals.of(data), None, 0), list[str]()
        self._targets, has_ties = totals.targets, data.has_ties
        if whole:
            data = repeats.with_copies_grouped(data, readings)
        else:
            totals = Totals.of(data := self._rows_to_learn(data, readings, random))
        self._goal = goal = Goal(data, totals)
        self._plan = plan = Plan(recipe, totals.rows, count_numbers(readings), goal.outputs, shards)
        self._encoder = encoder = Encoder.fit(data.table, readings, plan.bins, data.times is not None, counts)
        self._width = encoder.dense_width + encoder.sparse_width
        limits.PARAMETERS.check(plan.most_parameters(self._width), "the model")
        self._inputs = Inputs(encoder, data.table, plan.bins)
        held_out, self._notices = _held_out(data, readings, plan, random), []
        if data.has_ties and not len(held_out[0]):
            data = replace(data, groups=None, times=None)
            held_out = _held_out(data, readings, plan, random)
            self._notices += [_UNTIED] if len(held_out[0]) and has_ties else []
        if recipe.grow_to and not len(held_out[0]):
            raise GlassnetError(f"growth is judged on held-out rows, and {len(data)} are too few; choose a fixed size")
        self._tied, self._held_out = replace(data, table=replace(data.table, columns=[])), held_out
        self._places = _places(data, held_out, self._inputs, goal, plan, random)

    def _rows_to_learn(self, data: Dataset, readings: list[Reading], random: np.random.Generator) -> Dataset:
        columns = sum(reading.kind != "ignore" for reading in readings)
        affordable = max(_FEWEST_SAMPLED, _CELLS_A_SECOND * (self._deadline - time.monotonic()) / (columns + 1))
        if (all_rows := len(data)) > affordable:
            data = folds.sample(data, affordable, random)
            self._shortfalls.append(f"{len(data):,} of {all_rows:,} rows")
        data = replace(data, table=settled(data.table, readings))
        if len(data) < _TINY and not data.has_ties:  # where the order of the rows would otherwise show in the model
            return repeats.without_repeats(data, readings)
        return repeats.with_copies_grouped(data, readings)

    def run(self, engine: Engine, progress: Callable[[float], None] = lambda share: None) -> Fitted:
        """`progress` hears the share that is done."""
        return self._run(engine, progress, away=None)

    def _run(self, engine: Engine, progress: Callable[[float], None], away: Round | None) -> Fitted:
        (trained, is_cut), plan = self._train(engine, progress, away), self._plan
        if len(trained) < plan.members:
            self._shortfalls.append(f"{len(trained)} of {counted(plan.members, 'network')}")
        if is_cut:
            rounds = max(len(each.history["loss"]) for each in trained)
            self._shortfalls.append(f"{rounds / plan.most_rounds:.0%} of the epochs")
        return self._assembled(trained)

    def so_far(self) -> Fitted | None:
        """From the journal: the members that are finished or, failing those, the best epochs of the first."""
        waves = [wave for (fit, _), wave in self._journal.waves.items() if fit == self._journal.fit]
        trained = [each for wave in [each for each in waves if each.is_done] or waves for each in wave.trained]
        return self._assembled(trained) if trained else None

    def _train(
        self, engine: Engine, progress: Callable[[float], None], away: Round | None
    ) -> tuple[list[Trained], bool]:
        """Also says if the epochs were cut short. Against the clock, a few whole members are better than many parts."""
        plan, journal, trained = self._plan, self._journal, list[Trained]()
        weights = 2 * self._width * max([*plan.hidden(STYLES[0]), plan.outputs])
        pairs = 1 if self._deadline < math.inf else max(1, _WEIGHTS_AT_ONCE // weights)

        def report(share: float, describe: Callable[[], Wave]) -> None:
            journal.offer(len(trained), describe)
            progress((len(trained) + share * len(places)) / plan.members)

        while len(trained) < plan.members:
            clock, earlier = Clock(self._deadline), journal.earlier(len(trained))
            places = list(islice(self._places, plan.members if plan.recipe.grow_to else 2 * pairs))
            wave = members.train(places, self._goal, plan, engine, clock, report, earlier, away)
            if clock.has_run_out:
                return trained or wave.trained, not trained
            journal.note(len(trained), wave)
            trained += wave.trained
            if not clock.has_time_for_another():
                break
        return trained, False

    def _assembled(self, trained: list[Trained]) -> Fitted:
        trained = [replace(each, network=self._inputs.for_encoder(each.network, each.used)) for each in trained]
        shares, intervals = _blend(trained, self._goal)
        networks = [each.network for each, share in zip(trained, shares, strict=True) if share]
        kept_shares = np.array([share for share in shares if share])
        return Fitted(
            Model(self._encoder, networks, self._targets, self._goal.scaling, kept_shares, intervals),
            [each.history | {"share": share} for each, share in zip(trained, shares, strict=True)],
            self._notices
            + [f"To keep the time limit, training used {', '.join(self._shortfalls)}."] * bool(self._shortfalls),
        )


def _held_out(data: Dataset, readings: list[Reading], plan: Plan, random: np.random.Generator) -> list[Array]:
    """For each pair of members."""
    grows, fewest = plan.recipe.grow_to, FEWEST_FOR_HOLDOUT
    if len(data) < _TINY and repeats.is_truth_table(data, readings):
        fewest = _TINY
    count = replace(plan, rows=len(data)).folds  # of a sample, a fold must be a larger share
    return folds.held_out_rows(data, -(-plan.members // len(STYLES)), count, 0 if grows else fewest, random)


def _places(
    data: Dataset, by_fold: list[Array], inputs: Inputs, goal: Goal, plan: Plan, random: np.random.Generator
) -> Iterator[Place]:
    """Each style in turn, on one fold after another."""
    whole = cache(inputs.whole)
    for index, own_random in enumerate(random.spawn(plan.members)):
        style, held_out = STYLES[index % len(STYLES)], by_fold[index // len(STYLES)]
        if style.is_sharp and inputs.needs_screening(plan.rows):  # without the held-out rows, or those would flatter it
            view = inputs.screened(np.delete(np.arange(len(data)), held_out), goal)
        else:
            view = whole(style.is_sharp)
        yield Place(index, style, view, held_out, folds.judged_rows(data, held_out), own_random)


def _blend(trained: Sequence[Trained], goal: Goal) -> tuple[list[float], list[Intervals]]:
    """Calibrates the networks. Returns each one's share in the model, and the intervals."""
    if not len(trained[0].judged):
        return [1 / len(trained)] * len(trained), []
    groups = [group for style in STYLES if (group := [each for each in trained if each.style == style])]
    styles = []
    for group in groups:
        rows, nets = zip(*((each.judged, each.nets) for each in group), strict=True)
        styles.append(blending.Judged(np.concatenate(rows), np.concatenate(nets, dtype=float)))
        if not goal.scaling:
            blending.recalibrate([each.network for each in group], styles[-1], goal)
    shares = blending.style_shares(styles, goal)
    by_style = {group[0].style: share / len(group) for group, share in zip(groups, shares, strict=True)}
    return [by_style[each.style] for each in trained], blending.intervals(styles, shares, goal)
