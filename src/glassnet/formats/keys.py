"""The model file's keys for each class. They are the format, and stay as they are when a class or a field is renamed."""

from typing import Any, TypeVar

from glassnet.core.activations import Activation
from glassnet.formats import values
from glassnet.intervals import Intervals
from glassnet.tables.encoder import EncodedColumn, Encoder
from glassnet.tables.features import CategoryFeature, NumberFeature
from glassnet.tables.kinds import Reading
from glassnet.tables.targets import Quantity
from glassnet.training.growth import Growth, Stage
from glassnet.training.mlp.course import History, Records, Tally
from glassnet.training.plateau import Plateau

T = TypeVar("T")

# In the order of each class's fields.
KEYS: dict[type, str] = {
    Activation: "name slope",
    CategoryFeature: "part levels spellings shares",
    EncodedColumn: "reading numbers categories",
    Encoder: "columns is_named",
    Growth: "stages kept plateau",
    History: "loss validation_loss validation_score",
    Intervals: "predictions sizes quantiles least",
    NumberFeature: "part median scale clip edges flags_gaps means",
    Plateau: "mark stalls",
    Quantity: "name mean",
    Reading: "name kind reason words_are_gaps unit decimal keeps_case day_first",
    Records: "loss validation_loss validation_score epoch",
    Stage: "hidden_layer_sizes first_epoch error",
    Tally: "epochs epochs_of_call validations rows_seen schedule_start horizon rate_cuts start_loss emphasis_unit"
    " settings subject",
}


def _fields(kind: Any) -> dict[str, str]:
    return dict(zip(KEYS[kind].split(), kind.__dataclass_fields__, strict=True))


def saved(value: Any) -> Any:
    """Return a value under the file's keys."""
    if isinstance(value, list):
        return [saved(each) for each in value]
    if type(value) not in KEYS:
        return value
    return {key: saved(getattr(value, field)) for key, field in _fields(type(value)).items()}


def loaded(kind: type[T], entries: dict[str, Any]) -> T:
    """Return an instance from its entries in a file."""
    fields = _fields(kind)
    return values.record(kind, {fields[key]: value for key, value in entries.items()})
