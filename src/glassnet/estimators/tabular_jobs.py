"""From the arguments of a table estimator's `fit` to the `Fit` that does it, in memory or in shards."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from glassnet.core import Array
from glassnet.errors import GlassnetError
from glassnet.estimators.common import warn
from glassnet.estimators.given import Given
from glassnet.estimators.inputs import class_answers, quantity_answers
from glassnet.estimators.weights import class_weights
from glassnet.tables.conventions import Conventions
from glassnet.tables.dataset import Dataset, left_out
from glassnet.tables.encoder import settled
from glassnet.tables.giveaways import giveaway_notices
from glassnet.tables.kinds import Reading, infer_readings
from glassnet.tables.sampling import Parts, survey
from glassnet.tables.table import unheard
from glassnet.tables.targets import Answers, too_many_classes
from glassnet.training.shards.fitting import ShardedFit
from glassnet.training.shards.table import FEWEST_SHARDED, ShardedTable
from glassnet.training.shards.venue import Venue
from glassnet.training.tabular.fitting import Fit
from glassnet.training.tabular.recipe import Recipe

Job: TypeAlias = Callable[[Recipe, int, float], Fit]  # with a seed and a deadline


class Choices(NamedTuple):
    """The estimator's, besides the recipe."""

    has_classes: bool
    column_kinds: Mapping[str, str] | None
    class_weight: Any


def job_in_memory(given: Given, choices: Choices) -> Job:
    data = given.dataset(_answers(given, choices.has_classes))
    first, weights = data.answers[0], ~data.answers[0].is_gap * (1.0 if data.weights is None else data.weights)
    factors = _class_weights(choices, data, lambda: np.bincount(first.values.clip(0), weights, first.classes))
    data = (data if factors is None else replace(data, weights=weights * factors[first.values])).learnable(warn)
    return partial(Fit, data, _readings(data, given, choices))


def job_in_parts(parts: Parts[Given], venue: Venue, choices: Choices, recipe: Recipe) -> Job:
    found = survey(parts, Given.target_table, warn, venue.map)
    sample = found.sample if choices.has_classes else found.drawn
    if 0 < (answered := sum(found.answered)) < found.rows:
        warn(left_out(found.rows - answered, [each.name for each in sample.targets]))
    if sample.table.stride == 1 and answered < FEWEST_SHARDED:
        return job_in_memory(found.drawn.alone(), choices)
    data = sample.dataset(_answers(sample, choices.has_classes)).learnable(unheard)
    readings = _readings(data, sample, choices)
    categories, targets = [each.name for each in readings if each.kind == "category"], data.take(np.arange(0)).answers
    read = _PartReader(Conventions.of(sample.table), Conventions.of(sample.ties), categories, targets)
    whole = ShardedTable.deal(found, replace(data, table=settled(data.table, readings)), readings, read, recipe, venue)
    factors = _class_weights(choices, data, lambda: whole.totals.class_shares[0])
    return partial(ShardedFit, whole if factors is None else whole.with_class_weights(factors))


def _answers(given: Given, has_classes: bool) -> list[Answers]:
    if has_classes:
        return [class_answers(target, is_alone=len(given.targets) == 1) for target in given.targets]
    return [quantity_answers(target, given.table) for target in given.targets]


def _class_weights(choices: Choices, data: Dataset, totals: Callable[[], Array]) -> Array | None:
    """A factor for each class. `totals` gives what each weighs without it."""
    [first, *others] = data.answers
    if choices.class_weight is None or first.labels is None or first.is_gap.all():
        return None
    if others:
        raise GlassnetError("class_weight needs one target; for several, use sample_weight")
    return class_weights(choices.class_weight, first.labels, totals())


def _readings(data: Dataset, given: Given, choices: Choices) -> list[Reading]:
    readings = infer_readings(data.table, choices.column_kinds, group=given.group_name)
    for reading in readings:
        if reading.may_surprise:
            warn(f"Left out column {reading.name!r}: {reading.reason}. Set column_kinds to keep it.")
    for notice in giveaway_notices(data, readings):
        warn(notice)
    return readings


@dataclass(frozen=True, eq=False)
class _PartReader:
    conventions: Conventions
    tie_conventions: Conventions
    categories: list[str]
    targets: list[Answers]  # the sample's, with no rows

    def __call__(self, given: Given) -> Dataset:
        table, ties = self.conventions.applied(given.table, self.categories), given.ties
        given = replace(given, table=table, ties=self.tie_conventions.applied(ties, ties.names[: given.has_group]))
        own = _answers(given, has_classes=bool(self.targets[0].classes))
        return given.dataset([_relabelled(*pair) for pair in zip(own, self.targets, strict=True)])


def _relabelled(own: Answers, whole: Answers) -> Answers:
    """A partition may have only some of the classes."""
    if own.labels is None or whole.labels is None:
        return own
    known = {label: place for place, label in enumerate(whole.labels.tolist())}
    places = np.array([*(known.get(label, len(known)) for label in own.labels.tolist()), -1], np.int32)[own.values]
    if (places == len(known)).any():
        raise too_many_classes(own.name)
    return Answers(own.name, places, whole.labels)
