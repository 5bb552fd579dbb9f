"""Python values as strict JSON.

An infinite or NaN number is written {"$float": "inf"}, and a dict whose keys JSON would change is written
{"$pairs": [[key, value], …]}.
"""

import json
import math
from collections.abc import Mapping
from functools import cache
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from glassnet.errors import GlassnetError

Record = TypeVar("Record")
_types_of = cache(get_type_hints)


def dumps(value: Any) -> str:
    return json.dumps(_plain(value), allow_nan=False, separators=(",", ":"))


def loads(text: str) -> Any:
    return json.loads(text, object_hook=_restored)


def record(kind: type[Record], fields: dict[str, Any]) -> Record:
    """A dataclass from its fields in a file. Raises TypeError if one is not of the declared type."""
    for name, value in fields.items():
        if not is_of(_types_of(kind).get(name), value):  # type: ignore[arg-type]
            raise TypeError(f"{name!r} is not what a {kind.__name__} has")
    return kind(**fields)


def is_of(kind: Any, value: Any) -> bool:
    origin = get_origin(kind)
    if origin is UnionType:
        return any(is_of(each, value) for each in get_args(kind))
    if origin is list:
        [item] = get_args(kind)
        return isinstance(value, list) and all(is_of(item, each) for each in value)
    if kind in (int, float):
        return abs(value) < 2**63 if type(value) is int else type(value) is kind
    return kind is not None and isinstance(value, origin or kind)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind in "biufU":
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple | range):
        return [_plain(each) for each in value]
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _plain(each) for key, each in value.items()}
        return {"$pairs": _plain(list(value.items()))}
    raise GlassnetError(f"a model file holds text, numbers and booleans, not {value!r}; convert it and fit again")


def _restored(fields: dict[str, Any]) -> Any:
    if "$float" in fields:
        return float(fields["$float"])
    return dict(fields["$pairs"]) if "$pairs" in fields else fields
