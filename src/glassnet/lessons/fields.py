"""Reading one table of a problem, with errors that name the key and what was expected."""

import math
from collections.abc import Collection, Mapping
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.errors import GlassnetError, listed, suggestion

# Keys that other tools and books use, which spelling alone would not lead to ours.
_HINTS = {
    "thresholds": "give each threshold as a bias of the opposite sign",
    "threshold": "give each threshold as a bias of the opposite sign",
    **dict.fromkeys(["lr", "eta", "rate", "alpha"], "did you mean 'learning_rate'?"),
    **dict.fromkeys(["outputs", "labels", "y", "t"], "did you mean 'targets'?"),
    **dict.fromkeys(["iterations", "max_iter"], "did you mean 'epochs'?"),
}
_OTHER_NAMES = {"logistic": "sigmoid", "logsig": "sigmoid", "linear": "identity", "purelin": "identity"}


class Fields:
    def __init__(self, table: Mapping[str, Any], keys: Collection[str], place: str = "") -> None:
        self.table, self.place = table, place
        for key in table:
            if key not in keys:
                hint = _HINTS.get(key) or suggestion(key, keys, most=len(keys))
                raise GlassnetError(f"{place}unknown key {listed([key])}; {hint}")

    def __contains__(self, key: str) -> bool:
        return self.table.get(key) is not None

    def error(self, key: str, fault: str) -> GlassnetError:
        return GlassnetError(f"{self.place}{key!r} {fault}")

    def unexpected(self, key: str, expected: str) -> GlassnetError:
        if key not in self:
            return self.error(key, f"is missing; it must be {expected}")
        return self.error(key, f"must be {expected}, not {_shown(self.table[key])}")

    def text(self, key: str, default: str) -> str:
        if not isinstance(value := self.table.get(key, default), str):
            raise self.unexpected(key, "text in quotes")
        return " ".join("".join(c if c.isprintable() else " " for c in value).split())

    def flag(self, key: str, default: bool) -> bool:
        if not isinstance(value := self.table.get(key, default), bool | np.bool_):
            raise self.unexpected(key, "true or false")
        return bool(value)

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        value = self.table.get(key, default)
        if not isinstance(value, str):
            raise self.unexpected(key, f"one of {listed(choices, len(choices))}")
        name = value.strip().lower().replace("-", "_").replace(" ", "_")
        if (name := _OTHER_NAMES.get(name, name)) not in choices:
            raise self.error(key, f"cannot be {listed([value])}; {suggestion(name, choices, most=len(choices))}")
        return name

    def whole(self, key: str, default: int, low: int, high: float = math.inf, other: str = "") -> int:
        value = _number(self.table.get(key, default))
        if value is None or isinstance(self.table.get(key), bool) or value % 1 or not low <= value <= high:
            limits = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
            raise self.unexpected(key, f"a whole number {limits}{other}")
        return int(value)

    def exact(self, key: str, default: float, below: float = math.inf) -> Fraction:
        value = _number(self.table.get(key, default))
        if value is None or isinstance(self.table.get(key), bool) or not 0 <= value < below:
            raise self.unexpected(key, "a number of at least 0" + (f" and below {below}" if below < math.inf else ""))
        return value

    def number(self, key: str, default: float, below: float = math.inf) -> float:
        return float(self.exact(key, default, below))

    def array(self, key: str, expected: str, is_exact: bool = False) -> Array:
        """A number, a list of them, or a list of rows of equal length."""
        value: Any = self.table.get(key)
        if hasattr(value, "__array__"):
            value = np.asarray(value)
            if value.dtype.kind in "fiub" and value.size > 0 and value.ndim <= 2 and np.isfinite(value).all():
                return _numbers(value.astype(float)) if is_exact else value.astype(float)
            value = value.tolist()
        is_matrix = _is_list(value) and any(map(_is_list, value))
        rows = [row.tolist() if isinstance(row, np.ndarray) else row for row in (value if is_matrix else [value])]
        if value is None or (is_matrix and not all(map(_is_list, rows))):
            raise self.unexpected(key, expected)
        rows = [row if _is_list(row) else [row] for row in rows]
        for index, row in enumerate(rows):
            where = f" in row {index + 1}" * is_matrix
            if not len(row):
                raise self.error(key, f"has no numbers{where}; it must be {expected}")
            if len(row) != len(rows[0]):
                raise self.error(key, f"has rows of unequal length: {len(rows[0])} in row 1, but {len(row)}{where}")
            for cell in row:
                if _number(cell) is None:
                    raise self.error(key, f"has {_shown(cell)}{where}, where a finite number must be")
        array = _numbers(np.array(rows if is_matrix else rows[0], object))
        return array if is_exact else array.astype(float)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range | np.ndarray)


def _number(value: Any) -> Fraction | None:
    """The decimal as it was typed, or a fraction such as "1/3". None for anything else."""
    try:
        if isinstance(value, str) and "/" not in value:
            value = float(value)
        if isinstance(value, Integral | np.bool_):
            value = int(value)
        elif isinstance(value, Real) and not isinstance(value, Fraction):
            value = str(value)
        float(exact := Fraction(value))
    except (TypeError, ValueError, ArithmeticError):
        return None
    return exact


def _numbers(cells: Array) -> Array:
    return np.asarray(np.frompyfunc(_number, 1, 1)(cells), object)


def _shown(value: Any) -> str:
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= 40 else text[:39] + "…"
