"""Writing a saved model's predictions for a table."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from glassnet.core import Array
from glassnet.data.decisions import GivenThreshold, decision_rule
from glassnet.data.new_rows import NewRowReader
from glassnet.data.table import Table
from glassnet.data.targets import ClassTarget
from glassnet.errors import GlassnetError, NoticeCollector, check_count, ignore, listed, warn
from glassnet.io.raw_table import RawTable
from glassnet.model import Model
from glassnet.options import as_typed
from glassnet.pipeline import reading
from glassnet.pipeline.outputs import check_predictions_path
from glassnet.serialization import predictions
from glassnet.serialization.destinations import STANDARD, as_path

logger = logging.getLogger("glassnet")


def predict(
    model_path: Path,
    data: Path,
    out: Path | None = None,
    *,
    keep: Sequence[str] = (),
    threshold: GivenThreshold | None = None,
    interval: float | None = None,
    reasons: int | None = None,
    reasons_for: str | None = None,
    as_json: bool = False,
    **options: Any,
) -> None:
    """Write a prediction for each row of a table to `out`, or to standard output as CSV or JSON Lines."""
    read_options = reading.read_options_from(options, "predict")
    if out == STANDARD:
        out = None
    if out:
        out = as_path(out)
        check_predictions_path(out, [as_path(model_path), as_path(data)], "out", as_json)
    if reasons is not None:
        check_count(as_typed("reasons"), reasons)
    elif reasons_for is not None:
        raise GlassnetError(f"{as_typed('reasons_for')} needs a number of reasons, as in {as_typed('reasons', 3)}")
    model = reading.open_model(model_path, warn).model.with_threshold(threshold)
    rules = [decision_rule(model.targets), _explained_classes(model, reasons_for) if reasons else ""]
    as_json = as_json or predictions.is_json_path(out)
    is_text = not as_json and (out is None or predictions.is_text_path(out))
    notices = NoticeCollector()

    def predict_block(raw: RawTable, table: Table) -> pl.DataFrame:
        outputs = model.outputs(table, notices)
        kept = {name: raw.with_own_type(name) if as_json else raw.as_written(name) for name in reader.extra}
        bounds = [] if interval is None else model.by_group(table, lambda each: each.bounds(outputs, table, interval))
        frame = predictions.prediction_frame(model, outputs, bounds, is_text=is_text)
        explained = _reason_columns(model, table, outputs, reasons, reasons_for) if reasons else {}
        return predictions.with_columns(kept, frame, explained)

    with ExitStack() as lifetime:
        source = reading.open_new_rows(data, reading.options_for(model, read_options), lifetime, warn, "auto")
        kept_names = list(dict.fromkeys(map(source.block.find_name, keep)))
        reader = NewRowReader(model.encoder.schema, model.targets, kept_names)

        def frames() -> Iterator[pl.DataFrame]:
            if source.is_whole and source.n_rows <= reading.rows_at_once(model):
                yield predict_block(source.block, reader.inputs(source.block, notices, only_used=True))
                return
            sample = reader.inputs(source.block, ignore)
            model.encoder.extract(sample, ignore)  # so that most mistakes show before any output
            block_reader = replace(reader, template=sample.template())
            for raw in reading.blocks_of(source, reading.rows_at_once(model), "Predicting", "auto"):
                yield predict_block(raw, block_reader.inputs(raw, notices, only_used=True))

        with closing(frames()) as all_frames:  # type: ignore[type-var]
            predictions.write(all_frames, out, notices, as_json)
    notices.send_to(warn)
    for rule in filter(None, rules):
        logger.info(rule)


def _reason_columns(model: Model, table: Table, outputs: Array, count: int, label: str | None) -> dict[str, pl.Series]:
    from glassnet.inspection.attributions import find_reasons

    columns = {}
    for index, target in enumerate(model.targets):
        prefix = f"reason_{target.name}" if len(model.targets) > 1 else "reason"
        for series in find_reasons(model, table, outputs, index, label).frame(count):
            columns[prefix + series.name.removeprefix("reason")] = series
    return columns


def _explained_classes(model: Model, label: str | None) -> str:
    """Return a sentence on the classes that the reasons are for, or "" if those differ from row to row."""
    from glassnet.inspection.attributions import explained_class

    labels = []
    for target in model.targets:
        position = explained_class(target, label)
        if isinstance(target, ClassTarget) and position is not None:
            labels.append(str(target.labels[position]))
    return f"A reason's effect is on the probability of {listed(dict.fromkeys(labels))}." if labels else ""
