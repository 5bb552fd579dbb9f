"""Giving each column of numbers its codes for a missing value, such as -999."""

from dataclasses import replace

from glassnet.data.dataset import Dataset
from glassnet.data.missing_codes import MissingValues, codes_notice, find_codes, listed_codes
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.preprocessing.number import NumberEncoder


def with_missing_codes(
    parsed: Dataset, encoder: TableEncoder, missing_values: MissingValues
) -> tuple[Dataset, TableEncoder]:
    """Return the rows with their codes missing, and the encoder that reads new rows likewise.

    A code that is only likely counts too. If it is real, the missing indicator still sets its rows apart.
    """
    table = parsed.table
    row_counts = parsed.row_counts
    encoders = []
    columns = []
    for each, column in zip(encoder.columns, table.columns, strict=True):
        if isinstance(each, NumberEncoder):
            codes = listed_codes(missing_values, each.name).numbers
            if codes is None:
                found = find_codes(column.values, row_counts)
                codes = sorted(found.certain + found.likely)
            if codes:
                each = replace(each, missing_codes=codes)
                column = each.parse(column, table)
        encoders.append(each)
        columns.append(column)
    return replace(parsed, table=replace(table, columns=columns)), replace(encoder, columns=encoders)


def missing_code_notices(encoder: TableEncoder, missing_values: MissingValues) -> list[str]:
    """Return notices of the codes that the user did not list."""
    names_by_codes: dict[tuple[float, ...], list[str]] = {}
    for each in encoder.columns:
        if not (isinstance(each, NumberEncoder) and each.missing_codes):
            continue
        if listed_codes(missing_values, each.name).numbers is None:
            names_by_codes.setdefault(tuple(each.missing_codes), []).append(each.name)
    return [codes_notice(names, codes) for codes, names in names_by_codes.items()]
