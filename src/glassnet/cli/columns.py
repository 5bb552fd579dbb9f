"""`glassnet columns`"""

import json as json_text
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from glassnet.cli.files import READING, FileOptions, name_of
from glassnet.cli.printing import aligned, notify
from glassnet.errors import GlassnetError, counted

if TYPE_CHECKING:
    from glassnet.tables.kinds import Reading
    from glassnet.tables.table import Column, Table

_EXAMPLES, _EXAMPLE_WIDTH = 3, 14


def columns(
    data: Path,
    /,
    *,
    target: Annotated[list[str] | None, Parameter(metavar="COLUMN", json_list=False)] = None,
    json: bool = False,
    kind: Annotated[list[str] | None, Parameter(group=READING, metavar="COLUMN=KIND", json_list=False)] = None,
    file: FileOptions = FileOptions(),
) -> None:
    """Show how a file is read: each column's kind, and why.

    Parameters
    ----------
    data
        A CSV, Parquet or Excel file, a folder of Parquet files, or - for standard input.
    target
        Also show how this column would be predicted, and any other that gives it away.
    json
        Print the results as JSON.
    kind
        Read a column as a number, category or date, or ignore it, as in --kind zip=category. May be repeated.
    """
    from glassnet.cli.roles import Roles
    from glassnet.tables.giveaways import giveaway_notices
    from glassnet.tables.kinds import Reading, infer_readings

    roles = Roles.parse(target or [], kind or [])
    with ExitStack() as lifetime:
        source = file.source(data, lifetime, roles.names, targets=roles.targets)
    cells, roles = source.cells, roles.found_in(source.cells)
    all_rows = source.survey.rows if source.survey else cells.rows
    facts = cells.facts | ({"figures": f"from a sample of {cells.rows:,} rows"} if cells.rows < all_rows else {})
    described: dict[str, dict[str, Any]] = {}
    if roles.targets:
        table, dataset, task_notice = roles.read(source, None)
        inputs = dataset.table
        described = {name: {"kind": "target", "why": dataset.task} for name in roles.targets}
        notify(task_notice)
    else:
        table = inputs = roles.table(cells)
    doubts: dict[str, str] = {}
    readings: list[Reading] = infer_readings(inputs, roles.kinds, doubts)
    for column, reading in zip(inputs.columns, readings, strict=True):
        described[column.name] = {"kind": "unclear"} if column.name in doubts else _described(column, reading, inputs)
    for notice in giveaway_notices(dataset, readings) if roles.targets else []:
        notify(notice)
    rows = [{"position": at, "name": name} | described[name] for at, name in enumerate(table.names, 1)]
    for row in rows:
        row |= {"why": doubts[row["name"]]} if row["name"] in doubts else {}
    if json:
        print(json_text.dumps({"rows": all_rows, **facts, "columns": rows}, indent=2))
    else:
        details = "".join(f"; {name}: {value}" for name, value in facts.items())
        print(aligned([[f"{name_of(data)}: {counted(all_rows, 'row')}{details}"]]).strip())
        print(aligned([("", "column", "kind", "gaps", "read as", "why"), *map(_line, rows)]))
    if doubts:
        raise GlassnetError(next(iter(doubts.values())))


def _line(row: dict[str, Any]) -> list[str]:
    values = [
        each if len(each) <= _EXAMPLE_WIDTH else each[: _EXAMPLE_WIDTH - 1] + "…" for each in row.get("values", [])
    ]
    shown = " to ".join(row["range"]) if row.get("range") else ", ".join(values) + ", …" * (row.get("levels", 0) > 3)
    return [
        str(row["position"]),
        row["name"],
        row["kind"],
        f"{row['gaps']:,}" if row.get("gaps") else "",
        shown,
        row["why"],
    ]


def _described(column: "Column", reading: "Reading", table: "Table") -> dict[str, Any]:
    """With the values as the model will get them, so that a misreading shows."""
    import numpy as np

    from glassnet.tables.encoder import settled_column
    from glassnet.tables.kinds import read_levels

    why = [reading.reason, reading.unit and f"in {reading.unit}", "decimal commas" * (reading.decimal == ",")]
    why.append({None: "", True: "day first", False: "month first"}[reading.day_first])
    if reading.kind == "ignore":
        return {"kind": "ignore", "why": reading.reason}
    if reading.kind == "category":
        levels, codes = read_levels(column, reading.keeps_case)
        counts = dict(zip(levels, np.bincount(codes).tolist(), strict=True))
        gaps, commonest = counts.pop("", 0), sorted(counts, key=counts.__getitem__, reverse=True)[:_EXAMPLES]
        spellings, places = column.text()
        commonest = [spellings[places[(codes == levels.index(level)).argmax()]] for level in commonest]
        why = [reading.reason or "text", counted(len(counts), "level")]
        return {"kind": "category", "why": ", ".join(why), "gaps": gaps, "levels": len(counts), "values": commonest}
    values = settled_column(column, reading, table).values
    present = values[~np.isnan(values)]
    ends = [present.min(), present.max()] if len(present) else []
    shown = [f"{end:.10g}" if reading.kind == "number" else str(np.datetime_as_string(end, "auto")) for end in ends]
    reason = ", ".join(filter(None, why)) or f"every value is a {reading.kind}"
    return {"kind": reading.kind, "why": reason, "gaps": len(values) - len(present), "range": shown}
