"""A study's journal as a file. Unlike a model file, it is only for the release that wrote it."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from glassnet.core import Array
from glassnet.core.activations import Activation
from glassnet.core.layers import Layer, Parameters
from glassnet.errors import GlassnetError
from glassnet.formats.container import Container
from glassnet.training.tabular.journal import Waves
from glassnet.training.tabular.members import State, Trained, Wave
from glassnet.training.tabular.plan import Style

CHECKPOINT = Container("glassnet-checkpoint", "checkpoint", format=1, cure="delete it to start afresh")


def write(waves: Waves, study_fingerprint: str, path: Path) -> None:
    tensors: dict[str, Array] = {}

    def stored(array: Array) -> str:
        tensors[name := str(len(tensors))] = array
        return name

    def tree(parameters: Parameters) -> list[str]:
        return [stored(array) for array in parameters.arrays()]

    def member(trained: Trained) -> dict[str, Any]:
        arrays = {name: stored(getattr(trained, name)) for name in ("used", "judged", "nets")}
        network = {"activations": [asdict(layer.activation) for layer in trained.network.layers]}
        return arrays | network | {"tree": tree(trained.network), "style": trained.style, "history": trained.history}

    described = [
        {
            "place": place,
            "is_done": wave.is_done,
            "trained": list(map(member, wave.trained)),
            "states": [[list(map(tree, each.trees)), each.steps, each.is_finished] for each in wave.states],
        }
        for place, wave in waves.items()
    ]
    CHECKPOINT.write({"fingerprint": study_fingerprint, "waves": described}, tensors, path)


def read(path: Path, study_fingerprint: str) -> Waves:
    document, tensors = CHECKPOINT.read(path)
    if document.get("fingerprint") != study_fingerprint:
        raise GlassnetError(f"{path} is another run's; {CHECKPOINT.cure}")

    def tree(names: list[str], member: dict[str, Any]) -> Parameters:
        *arrays, input_scale = (tensors[name] for name in names)
        layers = zip(arrays[::2], arrays[1::2], member["activations"], strict=True)
        return Parameters([Layer(weights, biases, Activation(**each)) for weights, biases, each in layers], input_scale)

    def trained(member: dict[str, Any]) -> Trained:
        used, judged, nets = (tensors[member[name]] for name in ("used", "judged", "nets"))
        return Trained(Style(*member["style"]), used, tree(member["tree"], member), judged, nets, member["history"])

    def wave(described: dict[str, Any]) -> Wave:
        states = [
            State([tree(names, member) for names in trees], steps, is_finished)
            for (trees, steps, is_finished), member in zip(described["states"], described["trained"], strict=False)
        ]
        return Wave(list(map(trained, described["trained"])), states, described["is_done"])

    with CHECKPOINT.whole(path):
        return {tuple(each["place"]): wave(each) for each in document["waves"]}
