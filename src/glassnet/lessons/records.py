"""What `Network` hands back: the values of a pass or a step, by layer, which print as a table."""

from dataclasses import dataclass, fields

import numpy as np

from glassnet.core import Array


@dataclass(eq=False, repr=False)
class Forward:
    """Each list has an entry for each layer after the inputs: (examples, neurons), or (neurons,) for one example."""

    nets: list[Array]
    outputs: list[Array]  # after dropout, if there was a mask

    @property
    def output(self) -> Array:
        """The last layer's outputs."""
        return self.outputs[-1]

    def __repr__(self) -> str:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        lines = [f"{name} {value:.6g}" for name, value in values.items() if not isinstance(value, list)]
        for index in range(len(self.nets)):
            lines.append(f"layer {index + 1}")
            for name, by_layer in values.items():
                if isinstance(by_layer, list) and by_layer[index] is not None:
                    label = f"  {name:<17}"
                    shown = by_layer[index] + 0.0  # turns −0 into 0
                    lines.append(label + np.array2string(shown, precision=4, suppress_small=True, prefix=label))
        return "\n".join(lines)


@dataclass(eq=False, repr=False)
class Backward(Forward):
    loss: float
    deltas: list[Array]  # −∂loss/∂net, for each example's own loss
    weight_gradients: list[Array]  # ∂loss/∂w, as [from][to]
    bias_gradients: list[Array | None]


@dataclass(eq=False, repr=False)
class Step(Backward):
    """The nets, outputs, loss and deltas are from before the update; the weights and biases from after it."""

    weight_changes: list[Array]
    bias_changes: list[Array | None]
    weights: list[Array]
    biases: list[Array | None]
