"""Where everything lies in a network's drawing."""

import math
from dataclasses import dataclass, replace
from typing import Any

from glassnet.core.perceptron import Number
from glassnet.lessons.document import Drawing, DrawnLayer
from glassnet.lessons.notation import Term
from glassnet.lessons.output.typesetting import Typesetter

RADIUS = 46
_ROW_HEIGHT = 205
_COLUMN_WIDTH = 350
_MARGIN = 92
_HEADING_HEIGHT = 30
_LABEL_WIDTH = 150
_LABEL_HEIGHT = 31
# With more weights than this between two layers, only those in use are labelled.
_MOST_LABELS = 9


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


class Picture:
    """The positions of a drawing's neurons, edges and labels, for the SVG template."""

    radius = RADIUS

    def __init__(self, drawing: Drawing, digits: int) -> None:
        self.drawing = drawing
        self.digits = digits
        most_rows = max(_rows(column) for column in drawing.columns)
        self.width = 2 * _MARGIN + _COLUMN_WIDTH * (len(drawing.columns) - 1)
        self.height = round(_HEADING_HEIGHT + _ROW_HEIGHT * most_rows)
        self.places: dict[int, Point] = {}  # by the neuron's number
        self.columns: list[tuple[DrawnLayer, Point]] = []  # each with the place for "and 12 more"
        self.edges: list[dict[str, Any]] = []
        for index, column in enumerate(drawing.columns):
            x = _MARGIN + _COLUMN_WIDTH * index
            top = _HEADING_HEIGHT + _ROW_HEIGHT * (most_rows - _rows(column)) / 2 + _ROW_HEIGHT * 0.43
            for row, (number, _) in enumerate(column.neurons):
                self.places[number] = Point(x, round(top + _ROW_HEIGHT * row))
            foot = Point(x, round(top + _ROW_HEIGHT * (_rows(column) - 0.65)))
            self.columns.append((column, foot))
            if index > 0:
                self.edges += self._edges_between(drawing.columns[index - 1], column)

    def number(self, term: Term) -> str:
        return label_text(term, self.digits)

    def _edges_between(self, left: DrawnLayer, right: DrawnLayer) -> list[dict[str, Any]]:
        """Return the edges between two layers, with each label as clear of the earlier ones as it can be."""
        shares = _label_shares(len(left.neurons), len(right.neurons))
        is_crowded = len(left.neurons) * len(right.neurons) > _MOST_LABELS
        taken: list[Point] = []
        edges = []
        for end_number, _ in right.neurons:
            for start_number, _ in left.neurons:
                start = self.places[start_number]
                end = self.places[end_number]
                label = _clearest([start.towards(end, share) for share in shares], taken)
                if not is_crowded:
                    taken.append(label)
                term = self.drawing.weights[start_number, end_number]
                edge = {"term": term, "start": start, "end": end, "label": label, "is_crowded": is_crowded}
                edges.append(edge | edge_style(term.value))
        return edges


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

    def clearance(spot: Point) -> float:
        nearest = min((spot.clearance(other) for other in taken), default=1)
        return min(nearest, 1)

    return max(spots, key=clearance)
