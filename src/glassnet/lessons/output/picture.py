"""Where everything lies in a network's drawing."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, ClassVar

from glassnet.core.perceptron import Number
from glassnet.lessons.document import Drawing, DrawnLayer
from glassnet.lessons.notation import Term
from glassnet.lessons.output.typesetting import Typesetter

RADIUS = 46
_ROW_HEIGHT = 194
_ROW_HEIGHT_WITHOUT_VALUES = 140
_INPUT_ROW_HEIGHT = 128
_HEIGHT_PER_LABEL = 96
_MOST_HEIGHT_FOR_LABELS = 580
_SHORT_HEIGHT = 400
_COLUMN_WIDTH = 350
_MARGIN = 92
_HEADING_HEIGHT = 30
_LABEL_WIDTH = _COLUMN_WIDTH / 2
_LABEL_HEIGHT = 31
# With more weights than this between two layers, only those in use are labelled.
_MOST_LABELS = 9
_ROUNDS = 3  # of placing the labels


def label_text(term: Term, digits: int) -> str:
    """Return a value to at most the four places that the drawing has room for."""
    return Typesetter(min(digits, 4)).number(replace(term, places=min(term.places, 4)))


def edge_style(weight: Number) -> dict[str, Any]:
    """Return an edge's colour, which shows the weight's sign, and its width, which shows its size."""
    sign = "minus" if weight < 0 else "plus"
    width = 1.2 + 6 * math.tanh(abs(weight) / 1.5)
    return {"sign": sign, "width": round(width, 1)}


@dataclass(frozen=True)
class Point:
    x: float
    y: float

    def towards(self, other: "Point", share: float) -> "Point":
        """Return the point that is this share of the way to another."""
        return Point(round(self.x + share * (other.x - self.x), 1), round(self.y + share * (other.y - self.y), 1))

    def clearance(self, other: "Point") -> float:
        """Return the distance in label sizes. At 1 or more, labels at the two points do not touch."""
        return max(abs(self.x - other.x) / _LABEL_WIDTH, abs(self.y - other.y) / _LABEL_HEIGHT)


@dataclass(frozen=True)
class Panel:
    """Two neighbouring layers, and the edges between them.

    A drawing is a row of panels that overlap by a layer. So it can wrap like text, and need not shrink.
    """

    left: float
    columns: list[tuple[DrawnLayer, Point]]
    edges: list[dict[str, Any]]
    width = 2 * _MARGIN + _COLUMN_WIDTH


class Picture:
    """The positions of a drawing's neurons, edges and labels, for the SVG template."""

    radius = RADIUS
    overlap = 2 * _MARGIN  # of one panel and the next
    label_offsets: ClassVar = {"b": -64, "z": 63, "d": 91}  # of a neuron's bias, net and delta, down from its centre

    def __init__(self, drawing: Drawing, digits: int, has_values: bool = True) -> None:
        """`has_values` leaves room under each neuron for its net and its delta."""
        self.drawing = drawing
        self.digits = digits
        self._has_values = has_values
        self.width = 2 * _MARGIN + _COLUMN_WIDTH * (len(drawing.columns) - 1)
        self.height = _HEADING_HEIGHT + self._least_height()
        self.places: dict[int, Point] = {}  # by the neuron's number
        columns = [self._place_column(index, column) for index, column in enumerate(drawing.columns)]
        self.panels = [
            Panel(_COLUMN_WIDTH * index, [left, right], self._edges_between(left[0], right[0]))
            for index, (left, right) in enumerate(pairwise(columns))
        ]
        self.edges = [edge for panel in self.panels for edge in panel.edges]

    @property
    def is_tall(self) -> bool:
        """Whether it needs the whole height of a slide."""
        return self.height > _SHORT_HEIGHT or len(self.panels) > 2

    def number(self, term: Term) -> str:
        return label_text(term, self.digits)

    def _least_height(self) -> int:
        """Return the height that the neurons need, or the weights' labels if those need more."""
        inputs, *layers = self.drawing.columns
        row_height = _ROW_HEIGHT if self._has_values else _ROW_HEIGHT_WITHOUT_VALUES
        heights = [_INPUT_ROW_HEIGHT * _rows(inputs)]
        heights += [row_height * _rows(layer) for layer in layers]
        for left, right in pairwise(self.drawing.columns):
            labels = len(left.neurons) * len(right.neurons)
            heights.append(min(_HEIGHT_PER_LABEL * labels, _MOST_HEIGHT_FOR_LABELS))
        return round(max(heights))

    def _place_column(self, index: int, column: DrawnLayer) -> tuple[DrawnLayer, Point]:
        """Spread a layer's neurons down the picture. Return the layer, and the place for "and 12 more"."""
        room = self.height - _HEADING_HEIGHT
        spacing = min(_ROW_HEIGHT, room / _rows(column))
        # Upwards to make room for the net and the delta, or else downwards for the bias.
        shift = -14 if self._has_values else 12
        x = _MARGIN + _COLUMN_WIDTH * index
        top = _HEADING_HEIGHT + (room - spacing * _rows(column)) / 2
        for row, (number, _) in enumerate(column.neurons):
            self.places[number] = Point(x, round(top + spacing * (row + 0.5) + shift))
        return column, Point(x, round(top + spacing * (_rows(column) - 0.15)))

    def _edges_between(self, left: DrawnLayer, right: DrawnLayer) -> list[dict[str, Any]]:
        """Return the edges between two layers."""
        is_crowded = len(left.neurons) * len(right.neurons) > _MOST_LABELS
        edges = []
        for (start, end), label in self._weight_labels(left, right, is_crowded).items():
            term = self.drawing.weights[start, end]
            edge = {"term": term, "start": self.places[start], "end": self.places[end], "label": label}
            edges.append(edge | {"is_crowded": is_crowded} | edge_style(term.value))
        return edges

    def _weight_labels(self, left: DrawnLayer, right: DrawnLayer, is_crowded: bool) -> dict[tuple[int, int], Point]:
        """Place each weight's label as clear of the others as it can be. The keys are its neurons' numbers."""
        shares = _label_shares(len(left.neurons), len(right.neurons))
        fixed = self._neuron_labels(left) + self._neuron_labels(right)
        pairs = [(start, end) for end, _ in right.neurons for start, _ in left.neurons]
        labels: dict[tuple[int, int], Point] = {}
        # A later round lets a label make way for those that were placed after it.
        for start, end in pairs * _ROUNDS:
            if is_crowded:  # only one neuron's weights are shown at a time
                rivals = [(start - 1, end), (start + 1, end), (start, end - 1), (start, end + 1)]
            else:
                rivals = [pair for pair in pairs if pair != (start, end)]
            taken = fixed + [labels[pair] for pair in rivals if pair in labels]
            spots = [self.places[start].towards(self.places[end], share) for share in shares]
            labels[start, end] = _clearest(spots, taken)
        return labels

    def _neuron_labels(self, column: DrawnLayer) -> list[Point]:
        """Return where the biases, nets and deltas of a layer's neurons are written."""
        labels = []
        for number, _ in column.neurons:
            kinds = ["b"] if number in self.drawing.biases else []
            if self._has_values and column is not self.drawing.columns[0]:
                kinds += ["z", "d"]
            place = self.places[number]
            labels += [Point(place.x, place.y + self.label_offsets[kind]) for kind in kinds]
        return labels


def _rows(column: DrawnLayer) -> float:
    """Return a layer's height in rows, with room to say how many neurons are left out."""
    return len(column.neurons) + (0.4 if column.left_out else 0)


def _label_shares(sources: int, ends: int) -> list[float]:
    """Return how far along its edge a label may go, best first."""
    # Labels go towards the side with more neurons, where the lines have fanned out.
    if sources == 1 or ends == 1:
        best = 0.5
    elif sources >= ends:
        best = 0.36
    else:
        best = 0.64
    shares = [fiftieths / 50 for fiftieths in range(17, 34)]
    return sorted(shares, key=lambda share: abs(share - best))


def _clearest(spots: list[Point], taken: list[Point]) -> Point:
    """Return the first spot that touches no other label, or else the one that overlaps least."""
    top = min(spot.y for spot in spots) - _LABEL_HEIGHT
    bottom = max(spot.y for spot in spots) + _LABEL_HEIGHT
    near = [other for other in taken if top < other.y < bottom]

    def clearance(spot: Point) -> float:
        nearest = min((spot.clearance(other) for other in near), default=1)
        return min(nearest, 1)

    return max(spots, key=clearance)
