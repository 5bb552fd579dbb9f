"""The model file: safetensors, with one JSON document in its metadata. docs/model-file.md describes it."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from glassnet.core import Array
from glassnet.core.activations import Activation
from glassnet.core.layers import Layer, Parameters
from glassnet.errors import GlassnetError
from glassnet.formats.atomic import replacing
from glassnet.model import Model
from glassnet.tables.encoder import PARTS, EncodedColumn, Encoder
from glassnet.tables.features import CategoryFeature, NumberFeature
from glassnet.tables.kinds import Reading
from glassnet.tables.targets import Classes, Quantity, Target

FORMAT = 1
_KEY = "glassnet"
_RESUME = "resume."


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
    tensors = {_RESUME + name: array for name, array in contents.resume_arrays.items()}
    for number, network in enumerate(model.networks):
        for index, layer in enumerate(network.layers):
            tensors[f"networks.{number}.{index}.weights"] = layer.weights
            if layer.biases is not None:
                tensors[f"networks.{number}.{index}.biases"] = layer.biases
    # safetensors would silently scramble any other order.
    tensors = {name: np.asarray(array, order="C") for name, array in tensors.items()}
    described = {
        "format": FORMAT,
        "estimator": {"class": contents.estimator, "params": contents.params},
        "encoder": {"kind": "table", **asdict(model.encoder)},
        "networks": [[asdict(layer.activation) for layer in network.layers] for network in model.networks],
        "target": _describe_target(model.target),
        "history": contents.history,
        "resume": contents.resume,
    }
    document = json.loads(json.dumps(described, default=_plain))  # as a reader will see it
    document["sha256"] = _digest(document, tensors)
    data = safetensors.numpy.save(tensors, {_KEY: json.dumps(document, separators=(",", ":"))})
    with replacing(path) as file:
        file.write(data)


def is_model(path: Path) -> bool:
    """A glance at the file's start, with no check of the rest."""
    with path.open("rb") as file:
        return f'{{"{_KEY}":'.encode() in file.read(64)


def read(path: Path) -> ModelFile:
    path.open("rb").close()  # safetensors words a missing file or a folder less clearly
    try:
        with safetensors.safe_open(path, "numpy") as file:
            document = json.loads((file.metadata() or {})[_KEY])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        version, recorded = int(document["format"]), document.pop("sha256", None)
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
        raise GlassnetError(f"{path} is not a glassnet model, or is cut short; `glassnet train` makes one") from None
    if version > FORMAT:
        raise GlassnetError(f"{path} has format {version}, and this glassnet reads up to {FORMAT}; upgrade glassnet")
    if recorded != _digest(document, tensors):
        raise GlassnetError(f"{path} is damaged: its checksum does not match; restore it from a copy, or train again")
    try:
        return ModelFile(
            _model(document, tensors),
            document["estimator"]["class"],
            document["estimator"]["params"],
            document["history"],
            document["resume"],
            {name.removeprefix(_RESUME): array for name, array in tensors.items() if name.startswith(_RESUME)},
        )
    except (LookupError, TypeError, ValueError) as error:
        raise GlassnetError(f"{path} does not describe a whole model ({error}); train again") from None


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind in "biufU":
        return value.tolist()
    raise GlassnetError(f"a model file holds text, numbers and booleans, not {value!r}; convert it and fit again")


def _digest(document: dict[str, Any], tensors: dict[str, Array]) -> str:
    layout = {name: [array.dtype.name, array.shape] for name, array in tensors.items()}
    digest = hashlib.sha256(json.dumps([document, layout], sort_keys=True, separators=(",", ":")).encode())
    for name in sorted(tensors):
        digest.update(tensors[name].astype(tensors[name].dtype.newbyteorder("<"), copy=False).tobytes())
    return digest.hexdigest()


def _describe_target(target: Target) -> dict[str, Any]:
    if isinstance(target, Quantity):
        return {"kind": "quantity", **asdict(target)}
    labels = {"labels": list(target.labels), "dtype": target.labels.dtype.str}
    return {"kind": "classes", "name": target.name, **labels, "shares": target.shares}


def _model(document: dict[str, Any], tensors: dict[str, Array]) -> Model:
    columns = [
        EncodedColumn(
            Reading(**column["reading"]),
            [NumberFeature(**feature) for feature in column["numbers"]],
            [CategoryFeature(**feature) for feature in column["categories"]],
        )
        for column in document["encoder"]["columns"]
    ]
    networks = []
    for number, activations in enumerate(document["networks"]):
        names = (f"networks.{number}.{index}" for index in range(len(activations)))
        layers = [
            Layer(tensors[f"{name}.weights"], tensors.get(f"{name}.biases"), Activation(**activation))
            for name, activation in zip(names, activations, strict=True)
        ]
        networks.append(Parameters(layers))
    described = document["target"]
    target: Target
    if described["kind"] == "classes":
        target = Classes(described["name"], np.array(described["labels"], described["dtype"]), described["shares"])
    else:
        target = Quantity(described["name"], float(described["mean"]), float(described["scale"]))
    model = Model(Encoder(columns, document["encoder"]["is_named"]), networks, target)
    _check_parts_fit(model)
    return model


def _check_parts_fit(model: Model) -> None:
    for column in model.encoder.columns:
        number_parts, category_parts = PARTS[column.reading.kind]
        if any(each.part not in number_parts or len(each.means) != each.width for each in column.numbers) or any(
            each.part not in category_parts for each in column.categories
        ):
            raise ValueError(f"column {column.reading.name!r} has features that do not fit it")
    inputs = model.encoder.dense_width + model.encoder.sparse_width
    outputs = len(model.target.labels) if isinstance(model.target, Classes) else 1
    for network in model.networks:
        network.check_shapes()
    if {(network.sizes[0], network.sizes[-1]) for network in model.networks} != {(inputs, outputs)}:
        raise ValueError("its networks do not fit its encoder and its target")
