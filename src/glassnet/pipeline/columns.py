"""Describing how a table is read, with no training."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

from glassnet.data.dataset import Dataset
from glassnet.data.missing_codes import MissingValues
from glassnet.data.roles import ColumnRoles
from glassnet.data.sampling import map_here
from glassnet.data.targets import TASKS
from glassnet.errors import warn
from glassnet.options import NONE, among, check_option
from glassnet.pipeline import reading
from glassnet.pipeline.reading import Data
from glassnet.preprocessing.coded_inputs import with_missing_codes
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.preprocessing.inference import categorical_names, infer_encoders

logger = logging.getLogger("glassnet")


def describe_columns(
    data: Data,
    targets: Sequence[str] = (),
    task: str | None = None,
    column_kinds: Mapping[str, str] | None = None,
    missing_values: MissingValues = None,
    outliers: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Return the table's "rows", how its file is written, and its "columns": each one's kind, and why.

    A column that `train` would refuse has the kind "unclear", and the error as its "why".
    """
    check_option("task", task, among(*TASKS) | NONE, "columns")
    roles = ColumnRoles.given(list(targets), column_kinds, missing_values)
    read_options = replace(reading.read_options_from(options, "columns"), expected_names=roles.expected_names)
    with ExitStack() as lifetime:
        opened = reading.open_data(data, read_options, lifetime, warn)
        source = reading.sample_of(opened, reading.name_of(data), roles, warn, partial(map_here, progress="auto"))
    roles = roles.found_in(source.block)

    dataset = None
    described: dict[str, dict[str, Any]] = {}
    if roles.targets:
        dataset, _, task_summary = reading.read_dataset(source, roles, task, warn, outliers)
        logger.info(task_summary)
        table = dataset.table
        described = {name: {"kind": "target", "why": dataset.task} for name in roles.targets}
    else:
        table = source.marked(roles.table(source.block, categorical_names(roles.kinds)))

    errors: dict[str, str] = {}
    encoders, parsed = infer_encoders(table, roles.kinds, errors=errors, targets=dataset.targets if dataset else [])
    rows = replace(dataset, table=parsed) if dataset else Dataset(parsed, [])
    rows, encoder = with_missing_codes(rows, TableEncoder(encoders, table.is_named), missing_values)
    for each, column in zip(encoder.columns, rows.table.columns, strict=True):
        described[each.name] = each.summarize(column)
    described |= {name: {"kind": "unclear", "why": error} for name, error in errors.items()}
    if dataset:
        from glassnet.training.tabular.data import leakage_notices  # loads training, which the rest does without

        for notice in leakage_notices(rows, encoder):
            warn(notice)

    description: dict[str, Any] = {"rows": source.n_rows, **source.block.file_format}
    if source.block.n_rows < source.n_rows:
        description["figures"] = f"from a sample of {source.block.n_rows:,} rows"
    columns = [{"position": index, "name": name} | described[name] for index, name in enumerate(source.block.names, 1)]
    return description | {"columns": columns}
