"""What it means that JSON records lack a key that a model needs. Services leave out nulls, and people misspell."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from glassnet.data.schema import InputSchema
from glassnet.errors import CountedNotice, GlassnetError, Notify, closest, listed
from glassnet.io.raw_table import RawTable
from glassnet.io.text import find_names


def with_absent_keys(raw: RawTable, schema: InputSchema, other_names: Sequence[str], notify: Notify) -> RawTable:
    """Return records with an empty column for each needed key that none has, unless another key may stand for it.

    `other_names` are those that are known to be no inputs, such as the target's.
    """
    if not schema.is_named:  # columns go by position, but the order of keys means nothing
        return raw.select(schema.names) if set(raw.names) == set(schema.names) else raw

    known = [*schema.names, *other_names]
    found = dict(zip(known, find_names(known, raw.names), strict=True))
    parents = {name[:end] for name in schema.names for end, each in enumerate(name) if each == "."}  # may be null
    expected = {*found.values(), *(name for name in parents.intersection(raw.names) if _is_empty(raw, name))}
    unknown = [name for name in raw.names if name not in expected]
    absent = [name for name in schema.used if found[name] is None]
    if not absent:
        _note_misspellings(raw, unknown, [found[name] or name for name in schema.used], notify)
        return raw
    if unknown:
        raise GlassnetError(
            f"no record has {listed(absent)}, which the model needs, and it does not know {listed(unknown, 4)};"
            " mend any key that is misspelt, and give null for a missing value"
        )
    if len(absent) == len(schema.used) or not schema.allows_missing:
        return raw  # which the schema will refuse
    notify(f"Took {listed(absent)}, which no record has, as missing values.")
    empty = pl.repeat("", raw.n_rows, eager=True)
    return replace(raw, names=raw.names + absent, columns=raw.columns + [empty] * len(absent))


def _is_empty(raw: RawTable, name: str) -> bool:
    return raw.as_written(name).is_null().all()


def _note_misspellings(raw: RawTable, unknown: list[str], needed: list[str], notify: Notify) -> None:
    """Give notice of each key that is much like a needed one, and has values only where that has none."""
    by_lower_case = {name.lower(): name for name in needed}
    for name in unknown:
        like = closest(name.lower(), by_lower_case)
        if like is None:
            continue
        meant = by_lower_case[like]
        values = raw.as_written(meant).filter(raw.as_written(name).is_not_null())
        if len(values) and values.is_null().all():
            notify(CountedNotice(f"Ignored {name!r} in", len(values), "record", f" with no {meant!r}. Is it misspelt?"))
