"""Read one table of a problem, with errors that name the key and what was expected."""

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
    """The keys of one table, read by type. `place` begins each error message."""

    def __init__(self, table: Mapping[str, Any], keys: Collection[str], place: str = "") -> None:
        self.table = table
        self.place = place
        for key in table:
            if key not in keys:
                hint = _HINTS.get(key) or suggestion(key, keys, most=len(keys))
                raise GlassnetError(f"{place}unknown key {listed([key])}; {hint}")

    def __contains__(self, key: str) -> bool:
        return self.table.get(key) is not None

    def error(self, key: str, fault: str) -> GlassnetError:
        """Return an error that names the key."""
        return GlassnetError(f"{self.place}{key!r} {fault}")

    def unexpected(self, key: str, expected: str) -> GlassnetError:
        """Return the error for a key that is missing, or is not what was `expected`."""
        if key not in self:
            return self.error(key, f"is missing; it must be {expected}")
        return self.error(key, f"must be {expected}, not {_quoted(self.table[key])}")

    def text(self, key: str, default: str) -> str:
        """Return text, on one line and without control characters."""
        value = self.table.get(key, default)
        if not isinstance(value, str):
            raise self.unexpected(key, "text in quotes")
        printable = "".join(character if character.isprintable() else " " for character in value)
        return " ".join(printable.split())

    def flag(self, key: str, default: bool) -> bool:
        value = self.table.get(key, default)
        if not isinstance(value, bool | np.bool_):
            raise self.unexpected(key, "true or false")
        return bool(value)

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        """Return one of the choices, whatever its case and separators."""
        value = self.table.get(key, default)
        if not isinstance(value, str):
            raise self.unexpected(key, f"one of {listed(choices, len(choices))}")
        name = value.strip().lower().replace("-", "_").replace(" ", "_")
        name = _OTHER_NAMES.get(name, name)
        if name not in choices:
            raise self.error(key, f"cannot be {listed([value])}; {suggestion(name, choices, most=len(choices))}")
        return name

    def integer(self, key: str, default: int, low: int, high: float = math.inf, other: str = "") -> int:
        """Return a whole number within the limits. `other` names what else the key may be, for the error."""
        value = _as_fraction(self.table.get(key, default))
        if value is None or isinstance(self.table.get(key), bool) or value % 1 or not low <= value <= high:
            limits = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
            raise self.unexpected(key, f"a whole number {limits}{other}")
        return int(value)

    def fraction(self, key: str, default: float, below: float = math.inf) -> Fraction:
        """Return a number of at least 0, exactly as it was typed."""
        value = _as_fraction(self.table.get(key, default))
        if value is None or isinstance(self.table.get(key), bool) or not 0 <= value < below:
            limit = f" and below {below}" if below < math.inf else ""
            raise self.unexpected(key, f"a number of at least 0{limit}")
        return value

    def number(self, key: str, default: float, below: float = math.inf) -> float:
        """Return a float of at least 0."""
        return float(self.fraction(key, default, below))

    def array(self, key: str, expected: str, is_exact: bool = False) -> Array:
        """Return a number, a list or a list of rows as an array: of Fractions if `is_exact`, or else of floats."""
        value: Any = self.table.get(key)
        if hasattr(value, "__array__"):
            value = np.asarray(value)
            if value.dtype.kind in "fiub" and value.size > 0 and value.ndim <= 2 and np.isfinite(value).all():
                return _as_fractions(value.astype(float)) if is_exact else value.astype(float)
            value = value.tolist()
        if value is None:
            raise self.unexpected(key, expected)

        is_matrix = _is_list(value) and any(map(_is_list, value))
        if is_matrix:
            rows = [row.tolist() if isinstance(row, np.ndarray) else row for row in value]
            if not all(map(_is_list, rows)):
                raise self.unexpected(key, expected)
        elif _is_list(value):
            rows = [value]
        else:
            rows = [[value]]
        self._check_rows(key, expected, rows, is_matrix)
        array = _as_fractions(np.array(rows if is_matrix else rows[0], object))
        return array if is_exact else array.astype(float)

    def _check_rows(self, key: str, expected: str, rows: list[Any], is_matrix: bool) -> None:
        """Raise unless the rows are equally long, and hold only finite numbers."""
        for number, row in enumerate(rows, start=1):
            where = f" in row {number}" if is_matrix else ""
            if not len(row):
                raise self.error(key, f"has no numbers{where}; it must be {expected}")
            if len(row) != len(rows[0]):
                raise self.error(key, f"has rows of unequal length: {len(rows[0])} in row 1, but {len(row)}{where}")
            for cell in row:
                if _as_fraction(cell) is None:
                    raise self.error(key, f"has {_quoted(cell)}{where}, where a finite number must be")


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range | np.ndarray)


def _as_fraction(value: Any) -> Fraction | None:
    """Return a decimal as it was typed, or a fraction such as "1/3". Return None for anything else."""
    try:
        if isinstance(value, str) and "/" not in value:
            value = float(value)
        if isinstance(value, Integral | np.bool_):
            value = int(value)
        elif isinstance(value, Real) and not isinstance(value, Fraction):
            value = str(value)
        exact = Fraction(value)
        float(exact)  # raises if it is too large for a float
    except (TypeError, ValueError, ArithmeticError):
        return None
    return exact


def _as_fractions(cells: Array) -> Array:
    return np.asarray(np.frompyfunc(_as_fraction, 1, 1)(cells), object)


def _quoted(value: Any) -> str:
    """Return a value as an error message shows it."""
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= 40 else text[:39] + "…"
