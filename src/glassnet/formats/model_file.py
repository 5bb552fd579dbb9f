"""The model file. docs/model-file.md describes it."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import Activation
from glassnet.core.layers import Layer, Parameters
from glassnet.errors import GlassnetError, check_choice
from glassnet.formats.container import Container
from glassnet.formats.keys import loaded, saved
from glassnet.formats.values import is_of, record
from glassnet.intervals import Intervals
from glassnet.model import Model
from glassnet.scaling import Scaling
from glassnet.tables.encoder import EncodedColumn, Encoder
from glassnet.tables.features import CategoryFeature, NumberFeature
from glassnet.tables.kinds import Reading
from glassnet.tables.matrix import MatrixEncoder
from glassnet.tables.table import check_names
from glassnet.tables.targets import Classes, Quantity, Target

MODEL = Container("glassnet", "model", format=1, cure="restore it from a copy, or make one with `glassnet train`")
_RESUME = "resume."
_MOST_LABEL_BYTES = 10**8


@dataclass(frozen=True, eq=False)
class ModelFile:
    model: Model
    estimator: str  # the class that `glassnet.load` makes
    params: dict[str, Any]
    history: list[dict[str, Any]]
    # What continues a run: JSON values such as step counts and generator states, and arrays such as Adam's means.
    resume: dict[str, Any] = field(default_factory=dict)
    resume_arrays: dict[str, Array] = field(default_factory=dict)


def write(contents: ModelFile, path: Path) -> None:
    model = contents.model
    try:
        model.check()
    except ValueError as error:  # its attributes may have been set by hand
        raise GlassnetError(f"this model cannot be saved: {error}") from None
    tensors = {_RESUME + name: array for name, array in contents.resume_arrays.items()}
    for number, network in enumerate(model.networks):
        for index, layer in enumerate(network.folded().layers):
            tensors[f"networks.{number}.{index}.weights"] = layer.weights
            if layer.biases is not None:
                tensors[f"networks.{number}.{index}.biases"] = layer.biases
    scalings = {"input": getattr(model.encoder, "scaling", None), "output": model.output_scaling}
    for side, scaling in scalings.items():
        if scaling:
            tensors |= {f"{side}.offset": scaling.offset, f"{side}.spread": scaling.spread}
    if model.shares is not None:
        tensors["networks.shares"] = model.shares
    for number, intervals in enumerate(model.intervals):
        tensors |= {f"intervals.{number}.{name}": array for name, array in saved(intervals).items()}
    described = {
        "estimator": {"class": contents.estimator, "params": contents.params},
        "encoder": _describe_encoder(model.encoder),
        "networks": [[saved(layer.activation) for layer in network.layers] for network in model.networks],
        "targets": [_describe_target(target) for target in model.targets],
        "history": contents.history,
        "resume": contents.resume,
    }
    MODEL.write(described | ({"interrupted": True} if model.is_interrupted else {}), tensors, path)


def read(path: Path) -> ModelFile:
    document, tensors = MODEL.read(path)
    with MODEL.whole(path):
        arrays = {name.removeprefix(_RESUME): array for name, array in tensors.items() if name.startswith(_RESUME)}
        estimator = {"estimator": document["estimator"]["class"], "params": document["estimator"]["params"]}
        run = {"history": document["history"], "resume": document["resume"], "resume_arrays": arrays}
        for member in document["history"] if estimator["estimator"].startswith("Tabular") else []:
            _check_member(member)
        return record(ModelFile, {"model": _model(document, tensors)} | estimator | run)


def _check_member(history: dict[str, Any]) -> None:
    curves = [history["loss"], history["holdout_error"]]
    if not (is_of(list[list[float]], curves) and history["best_epoch"] - 1 in range(len(history["loss"]))):
        raise ValueError("its history is malformed")


def _describe_encoder(encoder: Encoder | MatrixEncoder) -> dict[str, Any]:
    if isinstance(encoder, MatrixEncoder):
        return {"kind": "matrix", "width": encoder.dense_width, "names": encoder.given_names}
    return {"kind": "table", **saved(encoder)}


def _describe_target(target: Target) -> dict[str, Any]:
    if isinstance(target, Quantity):
        return {"kind": "quantity", **saved(target)}
    labels = {"labels": list(target.labels), "dtype": target.labels.dtype.str}
    return {"kind": "classes", "name": target.name, **labels, "shares": target.shares}


def _model(document: dict[str, Any], tensors: dict[str, Array]) -> Model:
    networks = []
    for number, activations in enumerate(document["networks"]):
        names = (f"networks.{number}.{index}" for index in range(len(activations)))
        layers = [
            Layer(tensors[f"{name}.weights"], tensors.get(f"{name}.biases"), Activation(**activation))
            for name, activation in zip(names, activations, strict=True)
        ]
        networks.append(Parameters(layers))
    encoder = _encoder(document["encoder"], _scaling("input", tensors))
    targets = list(map(_target, document["targets"]))
    intervals = [
        Intervals(*(tensors[f"intervals.{number}.{part.name}"] for part in fields(Intervals)))
        for number in range(len(targets))
        if f"intervals.{number}.sizes" in tensors
    ]
    scaling, shares = _scaling("output", tensors), tensors.get("networks.shares")
    model = Model(encoder, networks, targets, scaling, shares, intervals, document.get("interrupted") is True)
    model.check()
    return model


def _scaling(side: str, tensors: dict[str, Array]) -> Scaling | None:
    return Scaling(tensors[f"{side}.offset"], tensors[f"{side}.spread"]) if f"{side}.offset" in tensors else None


def _encoder(described: dict[str, Any], scaling: Scaling | None) -> Encoder | MatrixEncoder:
    check_choice("kind of encoder", described["kind"], ("table", "matrix"))
    if described["kind"] == "matrix":
        return record(
            MatrixEncoder, {"dense_width": described["width"], "given_names": described["names"], "scaling": scaling}
        )
    columns = [
        EncodedColumn(
            loaded(Reading, column["reading"]),
            [loaded(NumberFeature, feature) for feature in column["numbers"]],
            [loaded(CategoryFeature, feature) for feature in column["categories"]],
        )
        for column in described["columns"]
    ]
    check_names([column.reading.name for column in columns])
    for column in columns:
        column.check()
    return record(Encoder, {"columns": columns, "is_named": described["is_named"]})


def _target(described: dict[str, Any]) -> Target:
    check_choice("kind of target", described["kind"], ("classes", "quantity"))
    if described["kind"] == "quantity":
        return record(Quantity, {"name": described["name"], "mean": described["mean"]})
    name, labels, shares, dtype = (
        described["name"],
        described["labels"],
        described["shares"],
        np.dtype(described["dtype"]),
    )
    if not (
        is_of(str, name)
        and is_of(list[float], shares)
        and all(0 <= share <= 1 + 1e-6 for share in shares)
        and all(isinstance(each, str | int | float) for each in labels)
        and dtype.kind in "biufUO"
        and dtype.itemsize * len(labels) <= _MOST_LABEL_BYTES
        and len(shares) == len(set(labels))
        and np.array(labels, dtype).tolist() == labels
    ):
        raise ValueError("its labels are malformed")
    return Classes(name, np.array(labels, dtype), shares)
