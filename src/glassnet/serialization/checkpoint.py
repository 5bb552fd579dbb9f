"""A checkpoint as a file. Unlike a model file, it is only for the release that wrote it."""

from pathlib import Path
from typing import Any

from glassnet.core import Array
from glassnet.core.activations import Activation
from glassnet.core.layers import Layer, Parameters
from glassnet.errors import GlassnetError
from glassnet.serialization.container import Container
from glassnet.serialization.keys import from_entries, to_entries
from glassnet.training.history import LearningCurve
from glassnet.training.tabular.checkpointer import Checkpoint
from glassnet.training.tabular.members import MemberSnapshot

CHECKPOINT = Container("glassnet-checkpoint", "checkpoint", format=2, cure="delete it to start afresh")
_ARRAYS = "selected_inputs", "validation_rows", "validation_logits"


def write(checkpoint: Checkpoint, fingerprint: str, path: Path) -> None:
    tensors: dict[str, Array] = {}

    def store(array: Array) -> str:
        name = str(len(tensors))
        tensors[name] = array
        return name

    def member_entries(snapshot: MemberSnapshot) -> dict[str, Any]:
        networks = [snapshot.network, *snapshot.state]
        return {
            "networks": [[store(array) for array in network.arrays()] for network in networks],
            "activations": [to_entries(layer.activation) for layer in snapshot.network.layers],
            "arrays": [store(getattr(snapshot, name)) for name in _ARRAYS],
            "curve": to_entries(snapshot.curve),
            "is_final": snapshot.is_final,
            "steps": snapshot.steps,
            "has_stopped": snapshot.has_stopped,
        }

    groups = [{"key": key, "members": list(map(member_entries, group))} for key, group in checkpoint.items()]
    CHECKPOINT.write({"fingerprint": fingerprint, "groups": groups}, tensors, path)


def read(path: Path, fingerprint: str) -> Checkpoint:
    document, tensors = CHECKPOINT.read(path)
    if document.get("fingerprint") != fingerprint:
        raise GlassnetError(f"{path} is another run's; {CHECKPOINT.cure}")

    def read_network(names: list[str], activations: list[Activation]) -> Parameters:
        *arrays, input_scale = (tensors[name] for name in names)
        layers = [Layer(*each) for each in zip(arrays[::2], arrays[1::2], activations, strict=True)]
        return Parameters(layers, input_scale)

    def read_member(entries: dict[str, Any]) -> MemberSnapshot:
        activations = [from_entries(Activation, each) for each in entries["activations"]]
        network, *state = (read_network(names, activations) for names in entries["networks"])
        return MemberSnapshot(
            network,
            curve=from_entries(LearningCurve, entries["curve"]),
            is_final=entries["is_final"],
            state=state,
            steps=entries["steps"],
            has_stopped=entries["has_stopped"],
            **{name: tensors[stored] for name, stored in zip(_ARRAYS, entries["arrays"], strict=True)},
        )

    with CHECKPOINT.parsing(path):
        return {tuple(group["key"]): list(map(read_member, group["members"])) for group in document["groups"]}
