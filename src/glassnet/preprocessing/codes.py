"""Whole numbers that are codes, such as a user's ID. Crosses learn most of those, and these rules find the rest."""

import re

import numpy as np

from glassnet.data.table import Column, Table
from glassnet.io.text import MISSING, is_id_name, name_words
from glassnet.preprocessing.base import ColumnEncoder
from glassnet.preprocessing.category import CategoryEncoder
from glassnet.preprocessing.crosses import FEWEST_CELLS
from glassnet.preprocessing.number import NumberEncoder
from glassnet.preprocessing.row_numbers import names_a_quantity

_FEWEST_CODES = 20  # a number's bins tell fewer apart
_FEWEST_ROWS_PER_CODE = 5  # on average
_CODE_NAME = re.compile(r"(^| )((zip|post|postal)?code|zip|fips|sku|(item|movie|store|shop)id)$")


def has_code_name(name: str) -> bool:
    return (is_id_name(name) or bool(_CODE_NAME.search(name_words(name)))) and not names_a_quantity(name)


def may_be_codes(encoder: ColumnEncoder, column: Column) -> bool:
    """Return whether this column, as it was read, has only plain whole numbers, and no kind that the user gave."""
    if type(encoder) is not NumberEncoder or encoder.reason or column.unit:
        return False
    if column.spellings is None:
        return not (column.values[np.isfinite(column.values)] % 1).any()
    return all(each in MISSING or each.removesuffix(".0").removeprefix("-").isdecimal() for each in column.spellings)


def are_few_codes(encoder: ColumnEncoder, column: Column) -> bool:
    """Return whether its name says that it has codes, and they are too many for bins and too few for a cross."""
    if not (has_code_name(column.name) and may_be_codes(encoder, column)):
        return False
    n_codes = len(np.unique(column.values))
    return _FEWEST_CODES <= n_codes < FEWEST_CELLS and len(column.values) >= _FEWEST_ROWS_PER_CODE * n_codes


def as_category(column: Column, table: Table) -> CategoryEncoder:
    return CategoryEncoder.for_column(column, table, "numbers that are codes")
