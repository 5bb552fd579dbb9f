"""The keys that each class has in a model file. They are the format, and stay when a class or a field is renamed.

Changing one needs a new format number and a step in `migration.py`. A kind of column adds its own, as `file_keys`.
A key that a file lacks takes its field's default, so a new field's default must keep what format 1 did.
"""

import base64
from functools import cache
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from glassnet.core.activations import Activation
from glassnet.data.regression_loss import RegressionLoss
from glassnet.data.targets import NumericTarget
from glassnet.data.threshold import Threshold
from glassnet.preprocessing.base import ColumnEncoder
from glassnet.preprocessing.crosses import Cross, Key
from glassnet.preprocessing.features import NumericFeature, OneHotFeature
from glassnet.preprocessing.term_weights import TermWeights
from glassnet.preprocessing.terms import Alphabet
from glassnet.preprocessing.text_vectorizer import TextVectorizer
from glassnet.preprocessing.vocabulary import Vocabulary
from glassnet.training.history import History, LearningCurve, SavedScores

T = TypeVar("T")


def _keys(*same: str, **renamed: str) -> dict[str, str]:
    """Map each key to its field: first those that have the same name, then key=field."""
    return {key: key for key in same} | renamed


KEYS: dict[type, dict[str, str]] = {
    Activation: _keys("name", "slope"),
    NumericTarget: _keys("name", "mean", "lower", "upper", "missing_values", "unit", "loss", "at_quantile"),
    RegressionLoss: _keys("name", "quantile"),
    Threshold: _keys("positive", "probability", "miss_cost"),
    ColumnEncoder: _keys("name", "reason", "numeric", "one_hot"),
    NumericFeature: _keys(
        "part", "median", "scale", "clip", "quantiles", "means", "ends", missing_indicator="has_missing_indicator"
    ),
    Vocabulary: _keys("categories", "spellings", "hashes", "hash_positions"),
    OneHotFeature: _keys("part", "categories", "frequencies", "spellings", "hashes", "hash_positions"),
    TextVectorizer: _keys("alphabet", "length", "term_weights", n_grams="with_n_grams", scores="n_scores"),
    Alphabet: _keys("letters", "signs"),
    TermWeights: _keys("hashes", "weights", "scales"),
    Cross: _keys("keys", "smoothing", "hashes", "statistics", "numeric", grids="n_grids"),
    Key: _keys("column", "part", "step", "ends"),
    History: _keys(
        "curves",
        "loss",
        "validation_metric",
        "least_loss",
        "baseline_loss",
        "class_weights",
        "solver",
        "learning_rate",
        "learning_rate_option",
        "n_rows",
        "n_distinct",
        "row_hashes",
        "scores",
        calibrated="is_calibrated",
    ),
    SavedScores: _keys("new_rows", "method", "metrics", rows="n_rows", baseline="baseline_metrics"),
    LearningCurve: _keys(
        "loss", "validation_loss", "best_epoch", "validation_score", "architecture", "ensemble_weight", "growth"
    ),
}

# The parts of an MLP's training state. They go by name, so that reading any other model need not import their classes.
RESUME_KEYS = {
    "counters": _keys(
        "epochs",
        "epochs_of_call",
        "validations",
        "rows_seen",
        "schedule_start",
        "horizon",
        "rate_cuts",
        "start_loss",
        "mean_class_weight",
        "watched_options",
        "loss_fingerprint",
    ),
    "best_scores": _keys("loss", "validation_loss", "validation_score", "epoch"),
    "plateau": _keys("mark", "stalls"),
    "stage": _keys("hidden_layer_sizes", "first_epoch", "error"),
}


def _keys_of(kind: Any) -> dict[str, str] | None:
    if isinstance(kind, type) and issubclass(kind, ColumnEncoder):
        return KEYS[ColumnEncoder] | kind.file_keys
    return KEYS.get(kind)


def to_entries(value: Any, keys: dict[str, str] | None = None) -> Any:
    """Return a value as the file has it. An instance of a class in `KEYS`, or one given `keys`, becomes a dict."""
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, list) and value and _keys_of(type(value[0])):
        return [to_entries(each) for each in value]
    keys = keys or _keys_of(type(value))
    if keys is None:
        return value
    return {key: to_entries(getattr(value, field)) for key, field in keys.items()}


def from_entries(kind: type[T], entries: dict[str, Any], keys: dict[str, str] | None = None) -> T:
    """Return an instance from its dict in a file. Raise TypeError or KeyError if that is malformed."""
    keys = keys or _keys_of(kind)
    assert keys is not None
    fields = {}
    for key, value in entries.items():
        field_type = _field_types(kind)[keys[key]]  # type: ignore[arg-type]
        if _keys_of(field_type):
            value = from_entries(field_type, value)
        elif field_type is bytes:
            value = base64.b64decode(value, validate=True)
        elif get_origin(field_type) is list and _keys_of(item_type := get_args(field_type)[0]):
            value = [from_entries(item_type, each) for each in value]
        if not is_of(field_type, value):
            raise TypeError(f"{key!r} has a value of the wrong type")
        fields[keys[key]] = value
    return kind(**fields)


_field_types = cache(get_type_hints)


def is_of(kind: Any, value: Any) -> bool:
    """Return whether a value from JSON has the type of an annotation, such as `list[float] | None`."""
    if kind in (int, float):
        return abs(value) < 2**63 if type(value) is int else type(value) is kind
    origin = get_origin(kind)
    if origin is UnionType:
        return any(is_of(each, value) for each in get_args(kind))
    if origin is list:
        [item] = get_args(kind)
        return isinstance(value, list) and all(is_of(item, each) for each in _telling_items(value))
    return isinstance(value, origin or kind)


def _telling_items(values: list[Any]) -> list[Any]:
    """Return items that pass `is_of` only if all do: one of each plain type, and the largest integer."""
    by_type = dict(zip(map(type, values), values, strict=True))
    if list in by_type:
        return values
    if int in by_type:
        by_type[int] = max(abs(each) for each in values if type(each) is int)
    return list(by_type.values())
