"""A table in shards, with the sample that stands for it."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.errors import GlassnetError
from glassnet.model import Model
from glassnet.tables.dataset import Dataset
from glassnet.tables.kinds import Reading
from glassnet.tables.sampling import B, Part, Survey, changed_meanwhile, read_again
from glassnet.tables.table import unheard
from glassnet.training.shards.levels import find_levels
from glassnet.training.shards.packing import PLACE, Packing
from glassnet.training.shards.venue import Shards, Venue
from glassnet.training.shards.withheld import Withheld
from glassnet.training.tabular import repeats
from glassnet.training.tabular.fitting import Census
from glassnet.training.tabular.plan import Plan, count_numbers
from glassnet.training.tabular.recipe import Recipe
from glassnet.training.tabular.scoring import Scored, Trial, joined_trial, try_model
from glassnet.training.tabular.totals import Totals

# Smaller tables are not worth dealing out, and the recipe has rules of its own for them.
FEWEST_SHARDED = 2000
FEWEST_SHARD_ROWS, MOST_SHARD_ROWS, MOST_SHARD_INPUTS = 20_000, 100_000, 20_000_000
_USUAL_SHARDS = 8  # between those sizes


@dataclass(frozen=True, eq=False)
class ShardedTable:
    sample: Dataset  # settled
    records: Array  # of the sample
    packing: Packing
    shards: Shards
    withheld: Withheld = field(default_factory=Withheld)

    @classmethod
    def deal(
        cls,
        survey: Survey[B],
        sample: Dataset,
        readings: list[Reading],
        read: Callable[[B], Dataset],
        recipe: Recipe,
        venue: Venue,
    ) -> "ShardedTable":
        """`sample` is the survey's, settled. `read` makes a like dataset of a part, but need not settle it."""
        packing = Packing.for_sample(sample, readings, find_levels(survey, sample, readings, read, venue.map))
        count = _shard_count(sum(survey.answered), readings, recipe)
        arguments = [each for each in zip(survey.parts, survey.spans, survey.answered, strict=True) if each[-1]]
        shapes = [(count, math.ceil(answered / count), packing.fields) for *_, answered in arguments]
        shards = venue.shuffle(partial(_hands, read, packing, count), arguments, shapes)
        return cls(sample, packing.pack(sample), packing, shards)

    def without(self, withheld: Withheld) -> "ShardedTable":
        rows = np.flatnonzero(~withheld.bars(self.records))
        return replace(self, sample=self.sample.take(rows), records=self.records[rows], withheld=withheld)

    def with_class_weights(self, factors: Array) -> "ShardedTable":
        sample = self.sample
        weights = (1 if sample.weights is None else sample.weights) * factors[sample.answers[0].values]
        sample = replace(sample, weights=weights).learnable(unheard)
        packing = replace(self.packing, class_weights=factors)
        return replace(self, sample=sample, records=self.records[weights > 0], packing=packing)

    @property
    def totals(self) -> Totals:
        return self.census.totals

    @cached_property
    def census(self) -> Census:
        """Of all the rows that may be learned from."""
        levels, totals = self.packing.levels, list[Totals]()
        counts = [np.zeros(len(each.spellings)) for each in levels.values()]
        for its_totals, its_counts in self.shards.map(partial(_census, self.packing, self.withheld)):
            totals += filter(None, [its_totals])
            for so_far, (codes, rows) in zip(counts, its_counts, strict=True):
                so_far[codes] += rows
        by_name = {name: (each.spellings, rows) for (name, each), rows in zip(levels.items(), counts, strict=True)}
        return Census(Totals.merged(totals), by_name, len(self.shards))

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(b"".join(self.shards.map(_digest))).digest()

    def trial(self, model: Model, withheld: Withheld, most_rows: int) -> Trial:
        """On the withheld rows, or on an even share of them."""
        is_shown = withheld.scores(self.records)
        share = most_rows / max(1.0, is_shown.mean() * self.totals.rows)
        trials = self.shards.map(partial(_trial, model, self.packing, withheld, share))
        return joined_trial(model, list(filter(None, trials)), self.sample.take(np.flatnonzero(is_shown)))


def _shard_count(rows: int, readings: list[Reading], recipe: Recipe) -> int:
    """It follows from the table alone, so that the model is the same on any machine and any cluster."""
    plan = Plan(recipe, rows, count_numbers(readings), outputs=1, shards=1)
    most = min(MOST_SHARD_ROWS, MOST_SHARD_INPUTS // max(1, plan.numbers * (plan.bins + 2)))
    count = math.ceil(rows / max(1, min(most, max(FEWEST_SHARD_ROWS, rows // _USUAL_SHARDS))))
    if count > 1 and recipe.batch_size is not None and plan.batch_size > rows // count:
        raise GlassnetError(f"this table is read {rows // count:,} rows at a time; choose a batch of at most that")
    return count


def _hands(read: Callable[[B], Dataset], packing: Packing, count: int, part: Part[B], span: range, most: int) -> Array:
    """A part's rows, shuffled and dealt evenly. However the table is sorted, each shard has its share of each part."""
    records = packing.pack(read(read_again(part, span)))
    if len(records) > most:
        raise changed_meanwhile()
    dealt = np.full((count, math.ceil(most / count), packing.fields), np.nan)
    turns = np.random.default_rng(span.start).permutation(len(records))
    dealt[(span.start + turns) % count, turns // count] = records
    return dealt


def open_to_learning(records: Array, withheld: Withheld) -> Array:
    """A shard's records, less those and the blanks that fill it up."""
    return np.asarray(records[~(np.isnan(records[:, PLACE]) | withheld.bars(records))])


def _census(packing: Packing, withheld: Withheld, records: Array) -> tuple[Totals | None, list[Any]]:
    """Also each category's codes, with their counts."""
    records = open_to_learning(records, withheld)
    data = replace(packing, readings=[]).unpack(records)
    totals = Totals.of(data) if len(data) and (data.weights is None or data.weights.any()) else None
    return totals, [np.unique(codes, return_counts=True) for codes in packing.codes(records)]


def _digest(records: Array) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(records).data).digest()


def _trial(model: Model, packing: Packing, withheld: Withheld, share: float, records: Array) -> Scored | None:
    records = records[~np.isnan(records[:, PLACE]) & withheld.scores(records)]
    lots = repeats.mixed(np.zeros(len(records), np.uint64), [records[:, PLACE]] * 3) / 2**64
    records = records[lots <= share]
    return try_model(model, packing.unpack(records), unheard).bare() if len(records) else None
