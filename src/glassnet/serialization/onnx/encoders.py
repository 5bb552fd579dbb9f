"""An encoder as a graph. Each kind of column and each feature supplies its own part."""

from typing import NamedTuple

import numpy as np

from glassnet.errors import listed
from glassnet.onnx_graph import Graph, Value
from glassnet.preprocessing.base import ColumnEncoder
from glassnet.preprocessing.category import CategoryEncoder
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.preprocessing.features import OneHotFeature
from glassnet.preprocessing.matrix import MatrixEncoder

OUTPUT_NAMES = "label", "probabilities", "nets", "prediction"
_NEEDS_RUNTIME = "The graph needs ONNX Runtime. Its MurmurHash3 operator finds the rare or personal values of {}."


class Inputs(NamedTuple):
    dense: Value | None
    active: Value | None  # (rows, one-hot features): a sparse input's position, or one past the last for none
    parts: dict[tuple[str, str], Value]  # by column and part: a number, or a position with −1 for none


def matrix_inputs(graph: Graph, encoder: MatrixEncoder, dtype: np.dtype[np.floating]) -> Inputs:
    dense = graph.input("X", dtype, [encoder.dense_width]).cast(np.float64)
    if encoder.scaling:
        dense = (dense - encoder.scaling.offset) / encoder.scaling.spread
    return Inputs(dense, None, {})


def input_names(encoder: TableEncoder) -> dict[str, str]:
    """Return the graph's input for each column that is used. One can be neither nameless, nor named as an output is."""
    taken = {*encoder.names, *OUTPUT_NAMES, ""}
    names = {}
    for column in encoder.used:
        name = column.name
        if name in OUTPUT_NAMES or not name:
            while name in taken:
                name += "_input"
        names[column.name] = name
    return names


def caveats(encoder: TableEncoder) -> list[str]:
    """Return what the caller must do for the graph, which `glassnet predict` does by itself."""
    names_by_caveat: dict[str, list[str]] = {}
    for column in encoder.used:
        if caveat := column.onnx_caveat():
            names_by_caveat.setdefault(caveat, []).append(column.name)
    hashed = [column.name for column in encoder.used if _has_hashes(column)]
    if hashed:
        names_by_caveat[_NEEDS_RUNTIME] = hashed
    renamed = [new for old, new in input_names(encoder).items() if new != old]
    if renamed:
        names_by_caveat["These inputs are renamed, since ONNX could not tell them from outputs: {}."] = renamed
    return [caveat.format(listed(names)) for caveat, names in names_by_caveat.items()]


def _has_hashes(column: ColumnEncoder) -> bool:
    if isinstance(column, CategoryEncoder):
        return bool(column.vocabulary.hashes)
    return any(feature.hashes for feature in column.one_hot)


def table_inputs(graph: Graph, encoder: TableEncoder) -> Inputs:
    names = input_names(encoder)
    dense = []
    active = []
    by_part: dict[tuple[str, str], Value] = {}
    offset = 0
    for column in encoder.used:
        parts = column.split_onnx(graph.input(names[column.name], column.onnx_dtype, []).as_column())
        dense += [feature.to_onnx(parts[feature.part]) for feature in column.numeric]
        by_part |= {(column.name, feature.part): parts[feature.part] for feature in column.numeric}
        for feature in column.one_hot:
            positions = _look_up(parts[feature.part], column, feature)
            is_unknown = positions("Equal", np.array(feature.width))
            by_part[column.name, feature.part] = is_unknown("Where", np.array(-1), positions)
            if column.one_hot_inputs:
                active.append(is_unknown("Where", np.array(encoder.sparse_width), positions + np.array(offset)))
                offset += feature.width
    for cross in encoder.crosses:
        pairs = zip(cross.numeric, cross.to_onnx(by_part), strict=True)
        dense += [feature.to_onnx(values) for feature, values in pairs]
    return Inputs(graph.joined(dense) if dense else None, graph.joined(active) if active else None, by_part)


def _look_up(given: Value, column: ColumnEncoder, feature: OneHotFeature) -> Value:
    """Return each category's position, or one past the last if it has none."""
    keys, positions = column.onnx_keys(feature)
    return feature.to_onnx(given, keys, positions, np.arange(feature.width + 1))
