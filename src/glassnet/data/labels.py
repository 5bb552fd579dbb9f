"""Class labels of any type, such as intervals, dates or enums, as a file holds them and as they are matched."""

import re
from collections.abc import Iterable

import numpy as np

from glassnet.core import Array
from glassnet.io.text import normalize

_PLAIN_TYPES = str, int, float, bool
_INTERVAL = re.compile(r"[(\[]\S+, \S+[)\]]")
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.0+)?")


def are_plain(labels: Array) -> bool:
    """Return whether labels are text, numbers or booleans."""
    if labels.dtype.kind != "O":
        return labels.dtype.kind in "biufU"
    return all(type(each) in _PLAIN_TYPES or isinstance(each, np.str_ | np.number | np.bool_) for each in labels)


def numbering_advice(labels: Array, keys: Iterable[object]) -> str:
    """Return an end for a message, if an option names classes by text and scikit-learn may have numbered them."""
    if labels.dtype.kind != "i" or not all(isinstance(key, str) and not key.isdecimal() for key in keys):
        return ""
    return ". scikit-learn's cross_val_predict and ensembles number the labels from 0 in sorted order, so use those"


def plain_labels(labels: Array) -> Array:
    """Return labels that a file can hold: durations as seconds, and other objects as their text."""
    if are_plain(labels):
        return labels
    if labels.dtype.kind == "m":
        return np.asarray(labels / np.timedelta64(1, "s"))
    return np.array([str(each) for each in (labels.astype(str) if labels.dtype.kind == "S" else labels)], object)


def label_key(spelling: str, keep_case: bool = False) -> str:
    """Return the form that a label's spellings share. Libraries write a date or an interval in several ways."""
    if _INTERVAL.fullmatch(spelling):
        spelling = re.sub(r"\.0\b", "", spelling)
    if moment := _MOMENT.fullmatch(spelling):
        spelling = f"{moment[1]} {moment[2]}".removesuffix(" 00:00:00")
    return normalize(spelling, keep_case)
