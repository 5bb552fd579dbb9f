"""Which of a table's rows must stay on one side of a split, and which may be parted though they are one row."""

from dataclasses import dataclass, replace

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.data.table import Table
from glassnet.evaluation.duplicates import Duplicates, combine_hashes, find_duplicates, hash_rows, is_truth_table
from glassnet.evaluation.related_rows import RelatedRows, find_related_rows
from glassnet.preprocessing.encoder import TableEncoder

_MOSTLY_DISTINCT = 0.99  # of the rows, as counting them up would leave
_MANY_SHARING_INPUTS = 0.25  # of the rows
_MOST_SHARING_INPUTS = 0.8
_MOST_COUNTED = 100_000  # rows
_USUAL_COUNT = 20  # where the weights are only proportions
# Larger counts are shared among ten times the rows, or so many for a small table.
_ROWS_PER_COUNTED_ROW = 10
_AFFORDABLE_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Grouping:
    duplicates: Duplicates
    related: RelatedRows | None = None


def group_rows(table: Table, parsed: Dataset, encoder: TableEncoder, finds_groups: bool) -> tuple[Dataset, Grouping]:
    """Return the dataset with any counts written out, and with any related rows as its groups.

    `table` has the same rows as they were read. Groups that the user gave settle what new rows will be. So do times,
    but that later rows may be of new groups too.
    """
    input_hashes = hash_rows(parsed.table, encoder)
    duplicates = find_duplicates(parsed, encoder, input_hashes)
    if _may_be_counts(parsed, encoder, input_hashes):
        written_out = _written_out(parsed)
        copies = find_duplicates(written_out, encoder, hash_rows(written_out.table, encoder))
        if copies.groups is None:  # or each row's copies would stay together, as the row does
            parsed = written_out
            duplicates = copies._replace(n_rows=0)
            table = parsed.table  # without the columns that are no input, which would only tell a row's copies

    related = None
    if finds_groups and parsed.groups is None:
        related = find_related_rows(table, parsed, encoder, duplicates)
    if related is None or (parsed.times is not None and not related.is_named_by_input):
        return parsed, Grouping(duplicates)

    groups = related.groups(table)
    if duplicates.groups is not None:
        groups = np.where(groups < 0, groups[duplicates.groups], groups)
    return replace(parsed, groups=groups), Grouping(duplicates, related)


def _may_be_counts(data: Dataset, encoder: TableEncoder, input_hashes: Array) -> bool:
    """Return whether each row stands for all that had its values, as with a "yes" and a "no" row for each shop.

    To validate on such a row whole would leave training with only the other answer.
    """
    if data.weights is None or data.has_groups_or_times or data.table.is_streamed or len(data) > _MOST_COUNTED:
        return False
    if (data.weights == 1).all():
        return False
    rows = combine_hashes(input_hashes, (each.values for each in data.targets))
    if len(np.unique(rows)) < _MOSTLY_DISTINCT * len(data):
        return False
    _, counts = np.unique(input_hashes, return_counts=True)
    sharing_inputs = counts[counts > 1].sum() / len(data)
    if (data.weights % 1).any():  # a survey's weights are not whole either
        return bool(data.targets[0].n_classes and sharing_inputs > _MOST_SHARING_INPUTS)
    return bool(sharing_inputs > _MANY_SHARING_INPUTS) or is_truth_table(data, encoder)


def _written_out(data: Dataset) -> Dataset:
    """Repeat each row by its count, and share its weight among the copies."""
    assert data.weights is not None
    shares = data.weights / data.weights.max()
    shares /= shares.sum()
    n_rows = min(data.weights.sum(), 1e18) if (data.weights % 1 == 0).all() else _USUAL_COUNT * len(data)
    n_rows = min(n_rows, max(_AFFORDABLE_ROWS, _ROWS_PER_COUNTED_ROW * len(data)))
    n_copies = np.rint(shares * n_rows).astype(np.intp).clip(1)
    rows = np.arange(len(data)).repeat(n_copies)
    return replace(data, weights=data.weights / n_copies).take(rows)
