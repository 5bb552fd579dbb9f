"""Deciding each column's kind, from its own values. The target only helps to tell an ID from a measurement."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from glassnet.core import Array
from glassnet.data.table import Column, Table
from glassnet.data.targets import Targets
from glassnet.errors import GlassnetError, check_choice, listed
from glassnet.io.numbers import mixed_units
from glassnet.options import as_typed
from glassnet.preprocessing.base import ColumnEncoder, IgnoredColumn
from glassnet.preprocessing.category import CategoryEncoder
from glassnet.preprocessing.codes import are_few_codes, as_category
from glassnet.preprocessing.date import DateEncoder
from glassnet.preprocessing.duration import DurationEncoder
from glassnet.preprocessing.number import NumberEncoder
from glassnet.preprocessing.ordinal import OrdinalEncoder
from glassnet.preprocessing.personal import PersonalColumn, is_amount
from glassnet.preprocessing.text import TextCategoryEncoder, TextEncoder

# A column goes to the first kind whose `infer` takes it, so a new kind belongs before those that would.
KINDS: list[type[ColumnEncoder]] = [
    PersonalColumn,
    DateEncoder,
    DurationEncoder,
    OrdinalEncoder,
    TextEncoder,
    TextCategoryEncoder,
    CategoryEncoder,
    NumberEncoder,
    IgnoredColumn,
]


def kind_named(name: str) -> type[ColumnEncoder]:
    by_name = {kind.kind: kind for kind in KINDS}
    check_choice("column kind", name, by_name)
    return by_name[name]


def categorical_names(kinds: Mapping[str, str]) -> list[str]:
    """Return the columns that the user has made categorical or text, which must be read as they are spelt."""
    return [name for name, kind in kinds.items() if kind_named(kind).is_categorical or kind_named(kind).is_text]


def not_inputs(group: str | None = None, weight: str | None = None) -> dict[str, str]:
    """Return the columns that have another role, with the reason. The rows to predict will have new groups."""
    reasons = {group: "it names the groups", weight: "it holds the sample weights"}
    return {name: reason for name, reason in reasons.items() if name is not None}


def infer_encoder(
    column: Column, table: Table, kind: str | None = None, targets: Sequence[Targets] = ()
) -> ColumnEncoder:
    """Return an unfitted encoder of the kind that the user asked for, or else of the first that takes the column."""
    if kind == NumberEncoder.kind and column.holds_durations:
        kind = DurationEncoder.kind
    if kind is not None:
        return kind_named(kind).as_asked(column, table)
    kinds = [each for each in KINDS if each is not PersonalColumn] if is_amount(column, targets) else KINDS
    return next(filter(None, (each.infer(column, table) for each in kinds)))


def infer_encoders(
    table: Table,
    kinds: Mapping[str, str] | None = None,
    ignored: Mapping[str, str] | None = None,
    errors: dict[str, str] | None = None,
    targets: Sequence[Targets] = (),
    weights: Array | None = None,
) -> tuple[list[ColumnEncoder], Table]:
    """Return an unfitted encoder for each column, and the table as they parse it.

    `kinds` are the user's, by name. Unless they have one of those, the columns in `ignored` are left out for the
    reason given there. A column that is unclear is an error, unless there are `errors` to put its message in.
    """
    asked = {table.column(str(name)).name: kind for name, kind in (kinds or {}).items()}
    encoders: list[ColumnEncoder] = []
    parsed_columns = []
    for column in table.columns:
        encoder: ColumnEncoder
        if ignored and column.name in ignored and column.name not in asked:
            encoder = IgnoredColumn(column.name, ignored[column.name], has_role=True)
            parsed = column
        else:
            try:
                encoder, parsed = _infer_and_parse(column, table, asked.get(column.name), targets, weights)
            except GlassnetError as error:
                if errors is None:
                    raise
                errors[column.name] = str(error)
                encoder = IgnoredColumn(column.name, "unclear")
                parsed = column
        encoders.append(encoder)
        parsed_columns.append(parsed)

    parsed_table = replace(table, columns=parsed_columns)
    row_numbers = [
        index
        for index, (encoder, parsed) in enumerate(zip(encoders, parsed_columns, strict=True))
        if encoder.name not in asked and encoder.is_row_number(parsed, parsed_table, targets)
    ]
    if len(row_numbers) < sum(encoder.is_used for encoder in encoders):  # a lone 0, 1, 2, … is the input
        for index in row_numbers:
            encoders[index] = IgnoredColumn(encoders[index].name, "it numbers the rows", is_surprising=True)

    for index, column in enumerate(table.columns):
        if are_few_codes(encoders[index], column):
            encoders[index] = as_category(column, table)
            parsed_columns[index] = column

    pairs = zip(encoders, parsed_columns, strict=True)
    columns = [parsed if encoder.is_used else encoder.parse(parsed, table) for encoder, parsed in pairs]
    return encoders, replace(table, columns=columns)


def _infer_and_parse(
    column: Column, table: Table, kind: str | None, targets: Sequence[Targets], weights: Array | None
) -> tuple[ColumnEncoder, Column]:
    encoder = infer_encoder(column, table, kind, targets)
    if not encoder.is_used:
        return encoder, column
    if kind is None and encoder.is_categorical and not column.is_categorical:
        _refuse_mixed_units(column)
    parsed = encoder.parse(column, table)
    if parsed.spellings is not None and not encoder.is_categorical:
        raise TypeError(f"the kind {encoder.kind!r} must parse to numbers, or else subclass CategoryEncoder")
    if kind is None:
        encoder = encoder.why_ignored(parsed, table, weights) or encoder
    return encoder, parsed


def _refuse_mixed_units(column: Column) -> None:
    """As categories, 70.5 kg and 155.4 lb would say next to nothing."""
    units = mixed_units(column.spellings or [])
    if units:
        raise GlassnetError(
            f"column {column.name!r} mixes the units {listed(units)}; convert them to one, or read the cells as they"
            f" are written with {as_typed('column_kinds', {column.name: 'category'})}"
        )
