"""Writing an ONNX graph as arithmetic. It needs the onnx extra."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

OPSETS = {"": 17, "ai.onnx.ml": 2}
_END = 2**63 - 1  # of any slice


class Graph:
    def __init__(self, taken_names: Collection[str]) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []
        self.opsets = dict(OPSETS)  # the version of each domain that its operators are from
        self._input_names: set[str] = set()
        self._scalars: dict[float, Value] = {}
        self._prefix = "_"
        while any(name.startswith(self._prefix) for name in taken_names):
            self._prefix += "_"

    def input(self, name: str, dtype: Any, shape: list[int]) -> "Value":
        """Return the input of this name, which is added if the graph lacks it."""
        if name not in self._input_names:
            self._input_names.add(name)
            self.inputs.append(helper.make_tensor_value_info(name, type_code(dtype), ["rows", *shape]))
        return Value(self, name)

    def output(self, name: str, value: "Value", dtype: Any, shape: list[int]) -> None:
        self.nodes.append(helper.make_node("Identity", [value.name], [name]))
        self.outputs.append(helper.make_tensor_value_info(name, type_code(dtype), ["rows", *shape]))

    def constant(self, given: Any) -> "Value":
        """Python's numbers become float64. float32 weights stay small in the file, and are widened on loading."""
        if isinstance(given, Value):
            return given
        if isinstance(given, int | float):
            if given not in self._scalars:
                self._scalars[given] = self.constant(np.array(given, np.float64))
            return self._scalars[given]
        self.constants.append(numpy_helper.from_array(array := np.asarray(given), self._fresh_name()))
        value = Value(self, self.constants[-1].name)
        return value.cast(np.float64) if array.dtype == np.float32 else value

    def apply(self, operator: str, *arguments: Any, **attributes: Any) -> "Value":
        inputs = [self.constant(each).name for each in arguments]
        name = self._fresh_name()
        # ONNX Runtime 1.19 names a fused node after the old one, and then refuses two that had no name.
        self.nodes.append(helper.make_node(operator, inputs, [name], name=name, **attributes))
        return Value(self, name)

    def joined(self, columns: "list[Value]") -> "Value":
        return self.apply("Concat", *columns, axis=1)

    def _fresh_name(self) -> str:
        return f"{self._prefix}{len(self.nodes) + len(self.constants)}"


def type_code(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def _binary(operator: str, is_reversed: bool = False) -> Any:
    return lambda self, other: self.graph.apply(operator, *((other, self) if is_reversed else (self, other)))


@dataclass(frozen=True)
class Value:
    graph: Graph
    name: str

    __add__, __sub__, __mul__, __truediv__, __matmul__ = map(_binary, ("Add", "Sub", "Mul", "Div", "MatMul"))
    __rsub__ = _binary("Sub", is_reversed=True)

    def __call__(self, operator: str, *others: Any, **attributes: Any) -> "Value":
        return self.graph.apply(operator, self, *others, **attributes)

    def __floordiv__(self, divisor: int) -> "Value":
        return self("Div", divisor)("Floor")

    def __mod__(self, divisor: int) -> "Value":
        return self("Sub", (self // divisor) * divisor)

    def __getitem__(self, rows: slice) -> "Value":
        return self("Slice", [rows.start or 0], [_END if rows.stop is None else rows.stop], [0])

    def cast(self, dtype: Any) -> "Value":
        return self("Cast", to=type_code(dtype))

    def clip(self, low: Any, high: Any) -> "Value":
        return self("Max", low)("Min", high)

    def look_up(self, keys: Sequence[str] | Sequence[int], values: Sequence[int], default: int) -> "Value":
        """Return the value of each key, or the default for any other."""
        if keys and isinstance(keys[0], int):
            attributes: dict[str, object] = {"keys_int64s": keys}
        else:
            attributes = {"keys_strings": [str(each).encode(errors="replace") for each in keys]}
        return self("LabelEncoder", domain="ai.onnx.ml", values_int64s=values, default_int64=default, **attributes)

    def murmur_hash(self) -> "Value":
        """Return each string's MurmurHash3. The operator is ONNX Runtime's own."""
        self.graph.opsets["com.microsoft"] = 1
        return self("MurmurHash3", domain="com.microsoft", positive=1, seed=0).cast(np.int64)

    def characters(self) -> "Value":
        """Return the characters of (rows, 1) strings, filled up with "". The operator is ONNX Runtime's own."""
        self.graph.opsets["com.microsoft"] = 1
        texts = self.flat()("Concat", np.array([" "], object), axis=0)  # so that there is at least one character
        options = {"tokenexp": "(?s:.)", "mark": 0, "mincharnum": 1, "pad_value": ""}
        # The cast states the type, without which an older onnx's checker crashes.
        return texts("Tokenizer", domain="com.microsoft", **options).cast(object)[:-1]

    def take_from(self, table: Any) -> "Value":
        """Return the table's rows at these positions."""
        return self.graph.apply("Gather", table, self)

    def sums_by_row(self, rows: "Value", n_rows: "Value") -> "Value":
        """Add each line of a float64 matrix to the row that `rows` names."""
        shape = n_rows("Concat", self("Shape", start=1), axis=0)
        zeros = self.graph.apply("Expand", 0, shape)
        return zeros("ScatterElements", rows.as_column()("Expand", self("Shape")), self, reduction="add")

    def n_rows(self) -> "Value":
        return self("Shape", end=1)

    def flat(self) -> "Value":
        return self("Reshape", [-1])

    def as_column(self) -> "Value":
        return self("Unsqueeze", [1])

    def columns(self, start: int, stop: int) -> "Value":
        return self("Slice", [start], [stop], [1])
