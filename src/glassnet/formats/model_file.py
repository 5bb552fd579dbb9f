"""The model file: safetensors, with one JSON document in its metadata. docs/model-file.md describes it."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from glassnet import __version__
from glassnet.core import Array
from glassnet.core.activations import Activation
from glassnet.core.layers import Layer, Parameters
from glassnet.errors import GlassnetError, check_choice
from glassnet.formats import values
from glassnet.formats.atomic import replacing
from glassnet.intervals import Intervals
from glassnet.model import Model
from glassnet.scaling import Scaling
from glassnet.tables.encoder import PARTS, EncodedColumn, Encoder
from glassnet.tables.features import CategoryFeature, NumberFeature
from glassnet.tables.kinds import Reading
from glassnet.tables.matrix import MatrixEncoder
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
        tensors |= {f"intervals.{number}.{name}": array for name, array in asdict(intervals).items()}
    # safetensors would silently scramble any other order.
    tensors = {name: np.asarray(array, order="C") for name, array in tensors.items()}
    described = {
        "sha256": _UNSIGNED,
        "format": FORMAT,
        "written_by": f"glassnet {__version__}",
        "estimator": {"class": contents.estimator, "params": contents.params},
        "encoder": _describe_encoder(model.encoder),
        "networks": [[asdict(layer.activation) for layer in network.layers] for network in model.networks],
        "targets": [_describe_target(target) for target in model.targets],
        "history": contents.history,
        "resume": contents.resume,
    }
    document = values.dumps(described)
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
        document = values.loads(json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"][_KEY])
        version, recorded = int(document["format"]), str(document["sha256"])
        tensors = safetensors.numpy.load(data)
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
        raise GlassnetError(f"{path} is not a glassnet model, or is cut short; `glassnet train` makes one") from None
    if version > FORMAT:
        raise GlassnetError(f"{path} has format {version}, and this glassnet reads up to {FORMAT}; upgrade glassnet")
    if recorded != hashlib.sha256(data.replace(recorded.encode(), _UNSIGNED.encode(), 1)).hexdigest():
        raise GlassnetError(f"{path} is damaged: its checksum does not match; restore it from a copy, or train again")
    with whole(path):
        return ModelFile(
            _model(document, tensors),
            document["estimator"]["class"],
            document["estimator"]["params"],
            document["history"],
            document["resume"],
            {name.removeprefix(_RESUME): array for name, array in tensors.items() if name.startswith(_RESUME)},
        )


@contextmanager
def whole(path: Path) -> Iterator[None]:
    """Around code that takes a file's contents apart, and so finds out if they are not as they should be."""
    try:
        yield
    except (LookupError, TypeError, ValueError) as error:
        raise GlassnetError(f"{path} does not describe a whole model ({error}); train again") from None


def _describe_encoder(encoder: Encoder | MatrixEncoder) -> dict[str, Any]:
    if isinstance(encoder, MatrixEncoder):
        return {"kind": "matrix", "width": encoder.dense_width, "names": encoder.given_names}
    return {"kind": "table", **asdict(encoder)}


def _describe_target(target: Target) -> dict[str, Any]:
    if isinstance(target, Quantity):
        return {"kind": "quantity", **asdict(target)}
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
    model = Model(encoder, networks, targets, _scaling("output", tensors), tensors.get("networks.shares"), intervals)
    model.check()
    return model


def _scaling(side: str, tensors: dict[str, Array]) -> Scaling | None:
    return Scaling(tensors[f"{side}.offset"], tensors[f"{side}.spread"]) if f"{side}.offset" in tensors else None


def _encoder(described: dict[str, Any], scaling: Scaling | None) -> Encoder | MatrixEncoder:
    check_choice("kind of encoder", described["kind"], ("table", "matrix"))
    if described["kind"] == "matrix":
        return MatrixEncoder(described["width"], described["names"], scaling)
    columns = [
        EncodedColumn(
            Reading(**column["reading"]),
            [NumberFeature(**feature) for feature in column["numbers"]],
            [CategoryFeature(**feature) for feature in column["categories"]],
        )
        for column in described["columns"]
    ]
    for column in columns:
        number_parts, category_parts = PARTS[column.reading.kind]
        if any(each.part not in number_parts or len(each.means) != each.width for each in column.numbers) or any(
            each.part not in category_parts for each in column.categories
        ):
            raise ValueError(f"column {column.reading.name!r} has features that do not fit it")
    return Encoder(columns, described["is_named"])


def _target(described: dict[str, Any]) -> Target:
    check_choice("kind of target", described["kind"], ("classes", "quantity"))
    if described["kind"] == "classes":
        return Classes(described["name"], np.array(described["labels"], described["dtype"]), described["shares"])
    return Quantity(described["name"], float(described["mean"]))
