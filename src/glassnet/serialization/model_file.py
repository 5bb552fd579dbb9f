"""Writing and reading the model file. docs/model-file.md describes it, and `keys.py` has its classes' keys."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import Activation
from glassnet.core.layers import Layer, Parameters
from glassnet.data.labels import plain_labels
from glassnet.data.targets import ClassTarget, NumericTarget, TargetSummary
from glassnet.data.threshold import Threshold
from glassnet.errors import GlassnetError, Notify, check_choice, ignore
from glassnet.extrapolation import ARRAY_NAMES, Extrapolation
from glassnet.intervals import Intervals
from glassnet.model import Model
from glassnet.preprocessing.crosses import Cross
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.preprocessing.inference import kind_named
from glassnet.preprocessing.matrix import MatrixEncoder
from glassnet.scaling import Scaling
from glassnet.serialization.container import Container
from glassnet.serialization.keys import from_entries, is_of, to_entries
from glassnet.training.history import History

MODEL = Container("glassnet", "model", format=2, cure="restore it from a copy, or make one with `glassnet train`")
_RESUME = "resume."
_NEW_GROUPS = "new_groups"
_EXTRAPOLATION = "extrapolation"
_MOST_LABEL_BYTES = 10**8


@dataclass(frozen=True, eq=False)
class ModelFile:
    """All that is saved."""

    model: Model
    estimator: str  # the class that `glassnet.load` makes
    params: dict[str, Any]
    history: History
    # What continues a run: JSON values such as step counts, and arrays such as Adam's means.
    resume: dict[str, Any] = field(default_factory=dict)
    resume_arrays: dict[str, Array] = field(default_factory=dict)


def write(contents: ModelFile, path: Path) -> None:
    model = contents.model
    try:
        model.check()
    except ValueError as error:  # its attributes may have been set by hand
        raise GlassnetError(f"this model cannot be saved: {error}") from None
    document = {
        "estimator": {"class": contents.estimator, "params": contents.params},
        **_entries(model),
        "targets": [_target_entries(target) for target in model.targets],
        "history": to_entries(contents.history),
        "resume": contents.resume,
        "interrupted": model.is_interrupted,
    }
    resume_tensors = {_RESUME + name: array for name, array in contents.resume_arrays.items()}
    MODEL.write(document, resume_tensors | _tensors(model), path)


def check_exists(path: Path) -> None:
    if not path.exists():
        raise GlassnetError(f"there is no model {str(path)!r}; check its name, or make it with `glassnet train`")


def read(path: Path, notify: Notify = ignore) -> ModelFile:
    """Read a file of this format or an earlier one, and check every part of it."""
    document, tensors = MODEL.read(path)
    with MODEL.parsing(path):
        if document["format"] < MODEL.format:
            from glassnet.serialization.migration import migrate

            document, tensors = migrate(document, tensors)
        estimator = document["estimator"]["class"]
        params = document["estimator"]["params"]
        resume = document["resume"]
        if not (is_of(str, estimator) and is_of(dict, params) and is_of(dict, resume)):
            raise TypeError("its estimator is malformed")
        history = from_entries(History, document["history"])
        if not all(1 <= curve.best_epoch <= len(curve.loss) for curve in history.curves):
            raise ValueError("its best epoch is not in its history")
        arrays = {name.removeprefix(_RESUME): array for name, array in tensors.items() if name.startswith(_RESUME)}
        model = _read_model(document, tensors, [_read_target(entries) for entries in document["targets"]])
        model = replace(model, is_interrupted=document["interrupted"] is True)
        model.check()
    if model.is_interrupted:
        notify(f"{path} is from a run that was interrupted, so it has no scores and may be undertrained.")
    return ModelFile(model, estimator, params, history, resume, arrays)


def _entries(model: Model) -> dict[str, Any]:
    entries: dict[str, Any] = {
        "encoder": _encoder_entries(model.encoder),
        "networks": [[to_entries(layer.activation) for layer in network.layers] for network in model.networks],
    }
    if model.extrapolation:
        entries[_EXTRAPOLATION] = {"columns": model.extrapolation.columns}
    if model.for_new_groups:
        entries[_NEW_GROUPS] = {"column": model.group_column, **_entries(model.for_new_groups)}
    return entries


def _tensors(model: Model) -> dict[str, Array]:
    tensors = {}
    if model.for_new_groups:
        tensors = {f"{_NEW_GROUPS}.{name}": array for name, array in _tensors(model.for_new_groups).items()}
    for number, network in enumerate(model.networks):
        for index, layer in enumerate(network.folded().layers):
            tensors[f"networks.{number}.{index}.weights"] = layer.weights
            if layer.biases is not None:
                tensors[f"networks.{number}.{index}.biases"] = layer.biases
    if model.ensemble_weights is not None:
        tensors["ensemble_weights"] = model.ensemble_weights
    for side, scaling in (("input", getattr(model.encoder, "scaling", None)), ("output", model.output_scaling)):
        if scaling:
            tensors[f"{side}.offset"] = scaling.offset
            tensors[f"{side}.spread"] = scaling.spread
    for number, intervals in enumerate(model.intervals):
        tensors[f"intervals.{number}.predictions"] = intervals.predictions
        tensors[f"intervals.{number}.sizes"] = intervals.sizes
        tensors[f"intervals.{number}.quantiles"] = intervals.quantiles
        tensors[f"intervals.{number}.least"] = intervals.least
    if model.extrapolation:
        tensors |= {f"{_EXTRAPOLATION}.{name}": array for name, array in model.extrapolation.arrays.items()}
    return tensors


def _read_model(document: dict[str, Any], tensors: dict[str, Array], targets: list[TargetSummary]) -> Model:
    networks = []
    for number, activations in enumerate(document["networks"]):
        layers = []
        for index, activation in enumerate(activations):
            weights = tensors[f"networks.{number}.{index}.weights"]
            biases = tensors.get(f"networks.{number}.{index}.biases")
            layers.append(Layer(weights, biases, from_entries(Activation, activation)))
        networks.append(Parameters(layers))
    intervals = [
        Intervals(*(tensors[f"intervals.{number}.{key}"] for key in ("predictions", "sizes", "quantiles", "least")))
        for number in range(len(targets))
        if f"intervals.{number}.sizes" in tensors
    ]
    model = Model(
        _read_encoder(document["encoder"], _read_scaling("input", tensors)),
        networks,
        targets,
        _read_scaling("output", tensors),
        tensors.get("ensemble_weights"),
        intervals,
        extrapolation=_read_extrapolation(document, tensors),
    )
    if _NEW_GROUPS not in document:
        return model
    prefix = f"{_NEW_GROUPS}."
    its_tensors = {name.removeprefix(prefix): array for name, array in tensors.items() if name.startswith(prefix)}
    entries = document[_NEW_GROUPS]
    return replace(model, group_column=entries["column"], for_new_groups=_read_model(entries, its_tensors, targets))


def _read_extrapolation(document: dict[str, Any], tensors: dict[str, Array]) -> Extrapolation | None:
    if _EXTRAPOLATION not in document:
        return None
    columns = document[_EXTRAPOLATION]["columns"]
    if not is_of(list[int], columns):
        raise TypeError("its extrapolation is malformed")
    return Extrapolation(columns, *(tensors[f"{_EXTRAPOLATION}.{name}"] for name in ARRAY_NAMES))


def _read_scaling(side: str, tensors: dict[str, Array]) -> Scaling | None:
    return Scaling(tensors[f"{side}.offset"], tensors[f"{side}.spread"]) if f"{side}.offset" in tensors else None


def _encoder_entries(encoder: TableEncoder | MatrixEncoder) -> dict[str, Any]:
    if isinstance(encoder, MatrixEncoder):
        return {"kind": "matrix", "width": encoder.dense_width, "names": encoder.given_names}
    columns = [{"kind": column.kind} | to_entries(column) for column in encoder.columns]
    return {"kind": "table", "named": encoder.is_named, "columns": columns, "crosses": to_entries(encoder.crosses)}


def _read_encoder(entries: dict[str, Any], scaling: Scaling | None) -> TableEncoder | MatrixEncoder:
    check_choice("kind of encoder", entries["kind"], ("table", "matrix"))
    if entries["kind"] == "matrix":
        if not (is_of(int, entries["width"]) and is_of(list[str] | None, entries["names"])):
            raise TypeError("its columns are malformed")
        return MatrixEncoder(entries["width"], entries["names"], scaling)
    columns = [from_entries(kind_named(each.pop("kind")), each) for each in entries["columns"]]
    crosses = [from_entries(Cross, each) for each in entries.get("crosses", [])]
    return TableEncoder(columns, entries["named"] is True, crosses)


def _target_entries(target: TargetSummary) -> dict[str, Any]:
    if isinstance(target, NumericTarget):
        return {"kind": "numeric", **to_entries(target)}
    labels = plain_labels(target.labels)
    return {
        "kind": "classes",
        "name": target.name,
        "labels": list(labels),
        "dtype": labels.dtype.str,
        "priors": target.priors,
        "missing_values": target.missing_values,
        "threshold": to_entries(target.threshold),
    }


def _read_target(entries: dict[str, Any]) -> TargetSummary:
    kind = entries.pop("kind")
    check_choice("kind of target", kind, ("classes", "numeric"))
    if kind == "numeric":
        return from_entries(NumericTarget, entries)
    name = entries["name"]
    labels = entries["labels"]
    priors = entries["priors"]
    missing_values = entries.get("missing_values", [])
    dtype = np.dtype(entries["dtype"])
    if not (
        is_of(str, name)
        and is_of(list[float], priors)
        and is_of(list[float | str], missing_values)
        and all(0 <= prior <= 1 + 1e-6 for prior in priors)
        and all(isinstance(each, str | int | float) for each in labels)
        and dtype.kind in "biufUO"
        and dtype.itemsize * len(labels) <= _MOST_LABEL_BYTES
        and len(priors) == len(set(labels))
        and np.array(labels, dtype).tolist() == labels
    ):
        raise ValueError("its labels are malformed")
    threshold = from_entries(Threshold, entries["threshold"]) if entries.get("threshold") else None
    return ClassTarget(name, np.array(labels, dtype), priors, missing_values, threshold)
