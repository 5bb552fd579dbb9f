"""Python values as strict JSON.

An infinite or NaN number is written {"$float": "inf"}, and a dict whose keys JSON would change is written
{"$pairs": [[key, value], …]}.
"""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from glassnet.errors import GlassnetError


def dumps(value: Any) -> str:
    return json.dumps(_plain(value), allow_nan=False, separators=(",", ":"))


def loads(text: str) -> Any:
    return json.loads(text, object_hook=_restored)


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
