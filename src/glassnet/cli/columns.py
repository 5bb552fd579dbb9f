"""`glassnet columns`"""

import json as json_text
from pathlib import Path
from typing import Any

from glassnet.cli.flags import Columns, Kinds, ReadFlags, Task, as_options, flags_for, parse_kinds
from glassnet.display import aligned, printable
from glassnet.errors import GlassnetError, counted
from glassnet.training.tabular.config import TabularConfig

CheckFlags: Any = flags_for(TabularConfig, ("missing_values", "outliers"))
_EXAMPLE_WIDTH = 14


def columns(
    data: Path,
    /,
    *,
    target: Columns = None,
    task: Task = None,
    json: bool = False,
    checks: CheckFlags = None,
    kind: Kinds = None,
    reading: ReadFlags = None,
) -> None:
    """Print how a file is read. It fails, after that, if a column is unclear.

    Parameters
    ----------
    data
        A CSV, JSON, Parquet, Excel or ARFF file, a folder of Parquet files, or - for standard input.
    target
        Also show how this column would be predicted, and any target leakage.
    json
        Print the results as JSON.
    """
    from glassnet.pipeline.columns import describe_columns
    from glassnet.pipeline.reading import name_of

    description = describe_columns(data, target or [], task, parse_kinds(kind), **as_options(reading, checks))
    if json:
        print(json_text.dumps(description, indent=2))
    else:
        details = [f"{name}: {value}" for name, value in description.items() if name not in ("rows", "columns")]
        print(printable("; ".join([f"{name_of(data)}: {counted(description['rows'], 'row')}", *details])))
        print(aligned([("", "column", "kind", "missing", "read as", "why"), *map(_line, description["columns"])]))
    for column in description["columns"]:
        if column["kind"] == "unclear":
            raise GlassnetError(column["why"])


def _line(column: dict[str, Any]) -> list[str]:
    examples = [_shortened(each) for each in column.get("values", [])]
    if column.get("categories", 0) > len(examples):
        examples.append("…")
    read_as = " to ".join(column["range"]) if column.get("range") else ", ".join(examples)
    missing = f"{column['missing']:,}" if column.get("missing") else ""
    return [str(column["position"]), column["name"], column["kind"], missing, read_as, column["why"]]


def _shortened(text: str) -> str:
    return text if len(text) <= _EXAMPLE_WIDTH else text[: _EXAMPLE_WIDTH - 1] + "…"
