"""The encoders as graphs. `tables.features` and `tables.encoder` are the plain versions."""

from typing import NamedTuple

import numpy as np

from glassnet.errors import listed
from glassnet.formats.onnx.graph import Graph, Value
from glassnet.tables.encoder import EncodedColumn, Encoder
from glassnet.tables.features import LARGEST, LARGEST_SCALED, CategoryFeature, NumberFeature
from glassnet.tables.kinds import read_levels
from glassnet.tables.matrix import MatrixEncoder
from glassnet.tables.table import Column
from glassnet.tables.text import MISSING

OUTPUT_NAMES = "label", "probabilities", "nets", "prediction"
_NO_DATE = -(2**40)


class Inputs(NamedTuple):
    dense: Value | None
    active: Value | None  # (rows, category features): a sparse input's place, or one past the last for none


def matrix_inputs(graph: Graph, encoder: MatrixEncoder, dtype: np.dtype[np.floating]) -> Inputs:
    dense, scaling = graph.input("X", dtype, [encoder.dense_width]).cast(np.float64), encoder.scaling
    return Inputs((dense - scaling.offset) / scaling.spread if scaling else dense, None)


def input_names(encoder: Encoder) -> dict[str, str]:
    """For each column that is read. An input can be neither nameless, nor named as an output is."""
    names, taken = {}, {*encoder.names, *OUTPUT_NAMES, ""}
    for name in (name for name, kind in encoder.kinds.items() if kind != "ignore"):
        names[name] = name
        while (name in OUTPUT_NAMES or not name) and names[name] in taken:
            names[name] += "_input"
    return names


def duties(encoder: Encoder) -> list[str]:
    """What the caller must do for the graph, which `glassnet predict` does by itself."""
    readings = [column.reading for column in encoder.columns]
    by_duty = {
        "The graph parses no dates. Give seconds since 1970 on the local clock, with NaN for a gap, in {}.": [
            each.name for each in readings if each.kind == "date"
        ],
        "The graph folds no letter case, spaces or Unicode form. It knows each level as training spelt it, and in"
        ' lower, upper and title case; any other text is an unseen level. Give text, with "" for a gap, in {}.': [
            each.name for each in readings if each.kind == "category"
        ],
        "The graph parses no numbers. Give them bare, with 40 for 40%, 1 for true and NaN for a gap, in {}.": [
            each.name for each in readings if each.kind == "number" and (each.unit or each.decimal or each.reason)
        ],
        "These inputs are renamed, since ONNX could not tell them from outputs: {}.": [
            new for old, new in input_names(encoder).items() if new != old
        ],
    }
    return [duty.format(listed(names)) for duty, names in by_duty.items() if names]


def table_inputs(graph: Graph, encoder: Encoder) -> Inputs:
    dense, active, offset, names = [], [], 0, input_names(encoder)
    for column in (each for each in encoder.columns if each.reading.kind != "ignore"):
        kind = column.reading.kind
        given = graph.input(names[column.reading.name], object if kind == "category" else np.float64, []).as_column()
        parts = _date_parts(given) if kind == "date" else {"value": given}
        dense += [_number(parts[feature.part], feature) for feature in column.numbers]
        for feature in column.categories:
            active.append(_level(parts[feature.part], column, feature, offset, encoder.sparse_width))
            offset += feature.width
    return Inputs(graph.joined(dense) if dense else None, graph.joined(active) if active else None)


def _number(given: Value, feature: NumberFeature) -> Value:
    is_gap = given("IsNaN")
    value = is_gap("Where", feature.median, given).clip(-LARGEST, LARGEST)
    scaled = ((value - feature.median) * feature.scale).clip(-LARGEST_SCALED, LARGEST_SCALED)
    inputs = [scaled / (scaled * scaled / feature.clip**2 + 1)("Sqrt")]
    if len(feature.edges) > 2:
        low, high = np.array(feature.edges[:-1]), np.array(feature.edges[1:])
        inputs.append(((value - low) / (high - low)).clip(0, 1))
    if feature.flags_gaps:
        inputs.append(is_gap.cast(np.float64))
    joined: Value = given.graph.joined(inputs) - np.array(feature.means, np.float64)
    return joined


def _date_parts(given: Value) -> dict[str, Value]:
    """The calendar's arithmetic counts years from March, in eras of 400, so that a leap day comes last."""
    seconds = given // 1
    days = seconds // 86400
    of_era = (days + 719_468) % 146_097
    year = (of_era - of_era // 1460 + of_era // 36_524 - of_era // 146_096) // 365
    leap_days, earlier_leap_days = (each // 4 - each // 100 + each // 400 for each in (year, year - 1))
    from_march = of_era - year * 365 - leap_days
    day_of_year = from_march("Less", 306)("Where", from_march + 59 + leap_days - earlier_leap_days, from_march - 306)
    levels = {"date": days, "weekday": (days + 3) % 7, "hour": seconds // 3600 % 24}
    codes = {part: given("IsNaN")("Where", _NO_DATE, value).cast(np.int64) for part, value in levels.items()}
    return {"seconds": seconds, "day_of_year": day_of_year} | codes


def _level(given: Value, column: EncodedColumn, feature: CategoryFeature, offset: int, none: int) -> Value:
    if column.reading.kind == "date":
        dtype = "datetime64[D]" if feature.part == "date" else np.int64
        codes = [int(np.array(level).astype(dtype).astype(np.int64)) if level else _NO_DATE for level in feature.levels]
        keys, places = {"keys_int64s": [*codes, _NO_DATE - 1]}, np.append(np.arange(len(codes)), -1)
    else:
        cased = (form(level) for level in feature.levels for form in (str, str.upper, str.title, str.capitalize))
        spellings = sorted({*cased, *feature.spellings, *MISSING})
        keys = {"keys_strings": [each.encode(errors="replace") for each in spellings]}  # type: ignore[misc]
        places = feature.positions(*read_levels(Column.of_text("", spellings), column.reading.keeps_case))
    values = np.where(places < 0, none, places + offset).tolist()
    return given("LabelEncoder", domain="ai.onnx.ml", values_int64s=values, default_int64=none, **keys)
