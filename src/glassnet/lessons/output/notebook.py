"""A `Network`'s picture in a notebook."""

import numpy as np

from glassnet.core.layers import Parameters
from glassnet.errors import counted
from glassnet.lessons.document import Block, Document, Section, note
from glassnet.lessons.output.html import as_fragment
from glassnet.lessons.output.picture import Picture
from glassnet.lessons.problem import Problem, ProblemLayer
from glassnet.lessons.solution.statement import parameter_notes
from glassnet.lessons.solution.symbols import Symbols, first_few

_LAYERS_SHOWN = 6


def network_html(network: Parameters, caption: str) -> str | None:
    """Return the drawing, and the weights that it has no room to label. Weights that are not finite have no drawing."""
    if not all(np.isfinite(array).all() for array in network.arrays()):
        return None
    shown = Parameters([network.layers[index] for index in first_few(len(network.layers), _LAYERS_SHOWN)])
    layers = [ProblemLayer(layer.weights, layer.biases, layer.activation.name) for layer in shown.layers]
    symbols = Symbols(Problem(np.zeros((1, network.sizes[0])), None, layers))
    drawing = symbols.drawing(shown)
    blocks: list[Block] = [drawing]
    if any(edge["is_crowded"] for edge in Picture(drawing, 4).edges):
        blocks += parameter_notes(symbols, shown)
    if len(layers) < len(network.layers):
        blocks.append(note(f"The last {counted(len(network.layers) - len(layers), 'layer')} are left out."))
    return as_fragment(Document("", caption, [Section("", "", blocks)]))
