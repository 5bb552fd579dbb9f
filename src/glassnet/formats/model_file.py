"""The model file: safetensors, with one JSON document in its metadata. docs/model-file.md describes it."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from glassnet import __version__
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

# The fields of the dataclasses in the document are part of the format. Changing one needs a migration here.
FORMAT = 1
_KEY = "glassnet"
_UNSIGNED = "0" * 64  # stands in for the checksum while it is worked out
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
        for index, layer in enumerate(network.folded().layers):
            tensors[f"networks.{number}.{index}.weights"] = layer.weights
            if layer.biases is not None:
                tensors[f"networks.{number}.{index}.biases"] = layer.biases
    # safetensors would silently scramble any other order.
    tensors = {name: np.asarray(array, order="C") for name, array in tensors.items()}
    described = {
        "sha256": _UNSIGNED,
        "format": FORMAT,
        "written_by": f"glassnet {__version__}",
        "estimator": {"class": contents.estimator, "params": contents.params},
        "encoder": {"kind": "table", **asdict(model.encoder)},
        "networks": [[asdict(layer.activation) for layer in network.layers] for network in model.networks],
        "target": _describe_target(model.target),
        "history": contents.history,
        "resume": contents.resume,
    }
    document = json.dumps(described, default=_plain, allow_nan=False, separators=(",", ":"))
    data = safetensors.numpy.save(tensors, {_KEY: document})
    with replacing(path) as file:
        file.write(data.replace(_UNSIGNED.encode(), hashlib.sha256(data).hexdigest().encode(), 1))


def is_model(path: Path) -> bool:
    """A glance at the file's start, with no check of the rest."""
    with path.open("rb") as file:
        return f'{{"{_KEY}":'.encode() in file.read(64)


def read(path: Path) -> ModelFile:
    data = path.read_bytes()
    try:
        # The safetensors library gives the metadata only of a file that it opens itself.
        document = json.loads(json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"][_KEY])
        version, recorded = int(document["format"]), str(document["sha256"])
        tensors = safetensors.numpy.load(data)
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
        raise GlassnetError(f"{path} is not a glassnet model, or is cut short; `glassnet train` makes one") from None
    if version > FORMAT:
        raise GlassnetError(f"{path} has format {version}, and this glassnet reads up to {FORMAT}; upgrade glassnet")
    if recorded != hashlib.sha256(data.replace(recorded.encode(), _UNSIGNED.encode(), 1)).hexdigest():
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
    if isinstance(value, range):
        return list(value)
    raise GlassnetError(f"a model file holds text, numbers and booleans, not {value!r}; convert it and fit again")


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
    if document["encoder"]["kind"] != "table" or described["kind"] not in ("classes", "quantity"):
        raise ValueError("its encoder or its target is of an unknown kind")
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
    outputs = (len(model.target.labels), "softmax") if isinstance(model.target, Classes) else (1, "identity")
    for network in model.networks:
        network.check_shapes()
    ends = {(each.sizes[0], each.sizes[-1], each.layers[-1].activation.name) for each in model.networks}
    if ends != {(inputs, *outputs)}:
        raise ValueError("its networks do not fit its encoder and its target")
