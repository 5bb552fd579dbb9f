"""Bounding a table's one-hot inputs. With more of them than its rows can teach, a model is only large and slow."""

from dataclasses import replace

import numpy as np

from glassnet.data.table import Table
from glassnet.preprocessing.base import EncoderContext
from glassnet.preprocessing.category import CategoryEncoder
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.preprocessing.features import FEWEST_PER_CATEGORY

_ALWAYS_AFFORDABLE = 2000  # inputs


def with_bounded_categories(encoder: TableEncoder, parsed: Table, context: EncoderContext) -> TableEncoder:
    """Return an unfitted encoder whose columns together will get no more one-hot inputs than a single one could."""
    pairs = zip(encoder.columns, parsed.columns, strict=True)
    by_column = [each.category_sizes(column, context) for each, column in pairs if isinstance(each, CategoryEncoder)]
    if not by_column:
        return encoder
    most = max(_ALWAYS_AFFORDABLE, int(max(sizes.sum() for sizes in by_column) // FEWEST_PER_CATEGORY))
    largest_first = np.sort(np.concatenate(by_column))[::-1]
    if len(largest_first) <= most or largest_first[most] < FEWEST_PER_CATEGORY:
        return encoder
    rare_size = float(largest_first[most])
    columns = [
        replace(each, rare_size=rare_size) if isinstance(each, CategoryEncoder) else each for each in encoder.columns
    ]
    return replace(encoder, columns=columns)
