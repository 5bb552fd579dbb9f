"""Which columns of some rows are distributed otherwise than in training, by the summaries that the encoder keeps.

Each distance is the largest difference between two shares of rows: of those above a number (Kolmogorov and Smirnov), or
of those in a set of categories (total variation). By chance, neither passes its mean by t more often than 2·exp(−2nt²).
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.data.cell_text import commonest_text
from glassnet.data.dataset import Dataset
from glassnet.data.table import Column, Table
from glassnet.data.targets import ClassTarget
from glassnet.display import amount
from glassnet.errors import ignore, listed
from glassnet.model import Model
from glassnet.preprocessing.base import ColumnEncoder
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.preprocessing.features import ROWS_FOR_MEANS, NumericFeature
from glassnet.preprocessing.ordinal import OrdinalEncoder

_LEAST_DISTANCE = 0.1  # with many rows, even a trifle is significant
_FALSE_ALARMS = 0.01  # the chance of any, in a whole table
_FEWEST_IN_CATEGORY = 20  # training rows; a rarer one's share is too rough
_FALL_WEIGHT = 0.7  # so that a category's rise is named, unless another's fall is clearly larger
_ASSUMED_TRAINING_ROWS = 200  # of a model that did not note how many it had


class Drift(NamedTuple):
    column: str
    distance: float  # from 0 to 1
    change: str  # the largest, in words


class _Rows(NamedTuple):
    """What each of the new rows counts for."""

    shares: Array  # which sum to 1
    n_trained: int

    @property
    def inverse_size(self) -> float:
        """1/n for a comparison of these rows with the training rows."""
        return float(self.shares @ self.shares) + 1 / min(self.n_trained, ROWS_FOR_MEANS)


class _Difference(NamedTuple):
    distance: float
    change: str
    by_chance: float = 0  # the distance that is to be expected with no drift, where the bound leaves that out


_Comparison = Callable[[_Rows], _Difference]


def find_drift(model: Model, n_trained: int, data: Dataset) -> list[Drift] | None:
    """Return the inputs and the targets of classes that have drifted, most first. An MLP has no summaries to tell."""
    if not isinstance(model.encoder, TableEncoder):
        return None
    if len(data) > ROWS_FOR_MEANS:
        data = data.take(np.random.default_rng(0).choice(len(data), ROWS_FOR_MEANS, replace=False))
    # Some summaries count rows by their weights and some do not, so a drift must show both ways.
    all_weights = [np.ones(len(data))] + ([] if data.weights is None else [data.weights / data.weights.max()])
    all_rows = [_Rows(weights / weights.sum(), n_trained or _ASSUMED_TRAINING_ROWS) for weights in all_weights]
    n_comparisons = 2 * len(model.encoder.used) + len(model.targets)
    log_odds = math.log(2 * n_comparisons / _FALSE_ALARMS)

    def is_clear(difference: _Difference, rows: _Rows) -> bool:
        margin = math.sqrt(log_odds * rows.inverse_size / 2)
        return difference.distance - difference.by_chance > max(margin, _LEAST_DISTANCE)

    found: dict[str, Drift] = {}
    for name, compare in _comparisons(model, model.encoder, data):
        differences = list(map(compare, all_rows))
        if name not in found and all(map(is_clear, differences, all_rows)):
            found[name] = Drift(name, differences[-1].distance, differences[-1].change)
    return sorted(found.values(), key=lambda each: -each.distance)


def _comparisons(model: Model, encoder: TableEncoder, data: Dataset) -> Iterator[tuple[str, _Comparison]]:
    for column_encoder, column in zip(encoder.used, encoder.schema.match(data.table, ignore), strict=True):
        if column_encoder.name != model.group_column:  # whose new groups are expected
            for comparison in _column_comparisons(column_encoder, column, data.table):
                yield column_encoder.name, comparison
    for known, targets in zip(model.targets, data.targets, strict=True):
        if isinstance(known, ClassTarget):
            positions = np.where(targets.values < len(known.labels), targets.values, -1)
            yield known.name, partial(_compare_categories, np.array(known.priors), positions, partial(_label, known))


def _column_comparisons(encoder: ColumnEncoder, column: Column, table: Table) -> Iterator[_Comparison]:
    """Yield those of one input. More missing values also leave fewer of every other, so that one comes first."""
    if encoder.is_text:
        return
    values, positions = encoder.extract(column, table, ignore)
    if encoder.is_categorical:
        feature = encoder.one_hot[0]
        if feature.frequencies:
            categories = feature.categories
            if isinstance(encoder, OrdinalEncoder):  # whose feature has their ranks
                categories = [encoder.grades.categories[int(rank)] for rank in feature.written]
            name_of = partial(_category_name, categories, column)
            yield partial(_compare_categories, np.array(feature.frequencies), positions[0], name_of)
    elif encoder.numeric:
        yield partial(_compare_missing, encoder.numeric[0], values[0])
        if encoder.numeric[0].scale and not encoder.is_temporal:  # new rows are later ones
            yield partial(_compare_numbers, encoder.numeric[0], values[0])


def _label(target: ClassTarget, position: int, rows: Array) -> str:
    return listed([target.labels[position]])


def _category_name(categories: list[str | None], column: Column, position: int, rows: Array) -> str:
    """Return it as these rows spell it, if any has it, unless the model keeps it private."""
    category = categories[position]
    if category is None:
        return "in one category"
    text = commonest_text(column, rows) if len(rows) else category
    return listed([text]) if category and text else "missing"


def _compare_categories(
    frequencies: Array, positions: Array, name_of: Callable[[int, Array], str], rows: _Rows
) -> _Difference:
    """The rare categories and the new ones count as one, which comes last."""
    common = np.flatnonzero(frequencies * rows.n_trained >= _FEWEST_IN_CATEGORY)
    before = frequencies[common]
    after = np.bincount(positions + 1, rows.shares, len(frequencies) + 1)[common + 1]
    before = np.append(before, max(0, 1 - before.sum()))
    after = np.append(after, max(0, 1 - after.sum()))
    distance = np.abs(after - before).sum() / 2
    deviations = np.sqrt((before * (1 - before)).clip(0) * rows.inverse_size)
    by_chance = math.sqrt(2 / math.pi) * deviations.sum() / 2

    changes = after - before
    index = np.maximum(changes, -_FALL_WEIGHT * changes).argmax()
    subject = "in a new or rare category"
    if index < len(common):
        subject = name_of(common[index], np.flatnonzero(positions == common[index]))
    return _Difference(float(distance), _shares_in_words(subject, after[index], before[index]), by_chance)


def _compare_missing(feature: NumericFeature, values: Array, rows: _Rows) -> _Difference:
    after = float(rows.shares @ np.isnan(values))
    before = feature.missing_share
    return _Difference(abs(after - before), _shares_in_words("missing", after, before))


def _compare_numbers(feature: NumericFeature, values: Array, rows: _Rows) -> _Difference:
    """An input that rises from 0 to 1 across a bin has the share of rows above that bin's middle as its mean."""
    edges = np.array(feature.quantiles)
    probes = np.array([edges[0], edges[-1], np.nan])
    inputs = np.empty((len(probes) + len(values), feature.width))
    feature.write(np.append(probes, values.clip(edges[0], edges[-1])), inputs)
    rising = inputs[:, 1 : 1 + feature.n_bins] if feature.n_bins else inputs[:, :1]
    lowest, highest, imputed = rising[: len(probes)]
    heights = np.where(highest > lowest, highest - lowest, np.inf)
    after = (rows.shares * ~np.isnan(values)) @ (rising[len(probes) :] - lowest) / heights
    before = (-lowest - feature.missing_share * (imputed - lowest)) / heights  # the inputs are centred

    index = np.abs(after - before).argmax()
    distance = float(abs(after[index] - before[index]))
    present = values[~np.isnan(values)]
    if not (feature.n_bins or np.isin(present, edges).all()):
        return _Difference(distance, f"its median is {amount(np.median(present))}, and was {amount(feature.median)}")
    low, high = edges[index : index + 2]
    middle = round((low + high) / 2, 1 - math.floor(math.log10(high - low)))
    return _Difference(distance, _shares_in_words(f"above {middle:.10g}", after[index], before[index]))


def _shares_in_words(subject: str, after: float, before: float) -> str:
    return f"{after:z.0%} of the rows are {subject}, against {before:z.0%} in training"
