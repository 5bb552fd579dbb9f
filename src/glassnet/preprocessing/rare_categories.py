"""Bounding a table's one-hot inputs. With more of them than its rows can teach, a model is only large and slow."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from glassnet.core import Array
from glassnet.data.table import Table
from glassnet.data.targets import Targets
from glassnet.preprocessing.base import EncoderContext
from glassnet.preprocessing.category import CategoryEncoder
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.preprocessing.features import FEWEST_PER_CATEGORY

_ALWAYS_AFFORDABLE = 2000  # inputs
_AFFORDABLE_IF_TELLING = 50_000
_LEAST_Z = 4


def with_bounded_categories(
    encoder: TableEncoder, parsed: Table, targets: Sequence[Targets], context: EncoderContext
) -> TableEncoder:
    """Return an unfitted encoder whose columns together will get no more one-hot inputs than a single one could.

    They may get many more if the categories that would be left out tell something of the targets.
    """
    pairs = zip(encoder.columns, parsed.columns, strict=True)
    categorical = [(each, column) for each, column in pairs if isinstance(each, CategoryEncoder)]
    if not categorical:
        return encoder
    by_column = [each.category_sizes(column, context) for each, column in categorical]
    most = max(_ALWAYS_AFFORDABLE, int(max(sizes.sum() for sizes in by_column) // FEWEST_PER_CATEGORY))
    rare_size = _rare_size(by_column, most)
    if rare_size and _are_telling([each.categories(column)[1] for each, column in categorical], rare_size, targets):
        rare_size = _rare_size(by_column, max(most, _AFFORDABLE_IF_TELLING))
    if not rare_size:
        return encoder
    columns = [
        replace(each, rare_size=rare_size) if isinstance(each, CategoryEncoder) else each for each in encoder.columns
    ]
    return replace(encoder, columns=columns)


def _rare_size(sizes_by_column: list[Array], most: int) -> float:
    """Return the size up to which categories must go to leave no more than `most`, or 0 if none need."""
    largest_first = np.sort(np.concatenate(sizes_by_column))[::-1]
    if len(largest_first) <= most or largest_first[most] < FEWEST_PER_CATEGORY:
        return 0
    return float(largest_first[most])


def _are_telling(codes_by_column: list[Array], rare_size: float, targets: Sequence[Targets]) -> bool:
    """Return whether rows that share a rare category have like targets, beyond chance, in one column or over all."""
    rare_rows = [np.flatnonzero(np.bincount(codes)[codes] <= rare_size) for codes in codes_by_column]
    columns = [(codes[rows], rows) for codes, rows in zip(codes_by_column, rare_rows, strict=True) if len(rows)]
    for values in _as_numbers(targets):
        likeness = np.array([_likeness(codes, values[rows]) for codes, rows in columns]).reshape(-1, 2)
        if any(total > _LEAST_Z * np.sqrt(variance) > 0 for total, variance in [*likeness, likeness.sum(axis=0)]):
            return True
    return False


def _as_numbers(targets: Sequence[Targets]) -> Iterator[Array]:
    """Yield a numeric target's ranks, and each bit of a class's number, since any two classes differ in one."""
    for each in targets:
        if each.n_classes:
            yield from (each.values >> bit & 1 for bit in range((each.n_classes - 1).bit_length()))
        else:
            yield np.searchsorted(np.sort(each.values), each.values)


def _likeness(codes: Array, values: Array) -> tuple[float, float]:
    """Return the sum of the centred values' products over all pairs in a category, and its variance by chance."""
    centred = values - values.mean()
    sums, squares, fourths = (np.bincount(codes, centred**power) for power in (1, 2, 4))
    return (sums**2 - squares).sum() / 2, max(0, (squares**2 - fourths).sum() / 2)
