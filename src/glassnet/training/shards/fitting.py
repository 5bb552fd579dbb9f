"""A fit whose members are judged on a sample, and learn from the shards."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from glassnet.core import Array
from glassnet.engines.contract import Engine, Loss
from glassnet.tables.dataset import Dataset
from glassnet.tables.encoder import Encoder
from glassnet.training.loop import Run
from glassnet.training.shards.packing import PLACE, TIE, Packing
from glassnet.training.shards.table import ShardedTable, open_to_learning
from glassnet.training.shards.venue import Tour
from glassnet.training.shards.visits import Guest, Prepared
from glassnet.training.shards.withheld import Withheld
from glassnet.training.tabular.fitting import Fit, Fitted
from glassnet.training.tabular.goal import Goal
from glassnet.training.tabular.inputs import Inputs
from glassnet.training.tabular.journal import Journal
from glassnet.training.tabular.members import Place
from glassnet.training.tabular.plan import STYLES
from glassnet.training.tabular.recipe import Recipe
from glassnet.training.tabular.totals import Totals

_MOSTLY_DISTINCT = 0.9


class ShardedFit(Fit):
    def __init__(
        self,
        whole: ShardedTable,
        recipe: Recipe,
        seed: int,
        deadline: float = math.inf,
        journal: Journal | None = None,
    ) -> None:
        self._whole = whole
        super().__init__(whole.sample, whole.packing.readings, recipe, seed, deadline, journal, whole.census)

    def run(self, engine: Engine, progress: Callable[[float], None] = lambda share: None) -> Fitted:
        whole = self._whole
        folds = [_like(self._tied, whole.records, rows) for rows in self._held_out]
        preparation = _Preparation(
            whole.packing, whole.withheld, folds, self._encoder, self._plan.bins, self._inputs.whitening, whole.totals
        )
        with whole.shards.touring(preparation) as tour:
            return self._run(engine, progress, partial(_round, tour, len(whole.shards)))


def _like(sample: Dataset, records: Array, rows: Array) -> Withheld:
    """What `folds` kept together in the sample is kept together in the table."""
    if sample.groups is None and sample.times is not None:
        return Withheld.of_periods(sample.times, rows)
    # A row is best known by its cells, since a Dask collection may give its rows in another order each time.
    if sample.groups is not None or len(np.unique(records[:, TIE])) > _MOSTLY_DISTINCT * len(records):
        return Withheld(ties=np.unique(records[rows, TIE]))
    return Withheld(places=records[rows, PLACE])


def _round(tour: Tour, shards: int, places: dict[Run, Place], engine: Engine, runs: Sequence[Run]) -> list[Loss]:
    """Each member is one shard ahead of the one before it."""
    guests = [Guest.of(run, places[run].view.used, places[run].number // len(STYLES)) for run in runs]
    outcomes = tour(engine, guests, [(run.epoch + places[run].number) % shards for run in runs])
    for run, outcome in zip(runs, outcomes, strict=True):
        run.member.parameters, run.member.state = outcome.parameters, outcome.state
    return [outcome.loss for outcome in outcomes]


@dataclass(frozen=True, eq=False)
class _Preparation:
    """From a shard's records to what members read, by all that the sample settled."""

    packing: Packing
    withheld: Withheld
    folds: list[Withheld]
    encoder: Encoder
    bins: int
    whitening: Array
    totals: Totals

    def __call__(self, records: Array) -> Prepared:
        records = open_to_learning(records, self.withheld)
        data = self.packing.unpack(records)
        inputs = Inputs(self.encoder, data.table, self.bins, self.whitening)
        rows_by_fold = [np.flatnonzero(~fold.bars(records)).astype(np.int32) for fold in self.folds]
        examples = Goal(data, self.totals).examples(inputs.whole(has_ramps=True).rows)
        return Prepared(examples, inputs.whole(has_ramps=False), rows_by_fold)
