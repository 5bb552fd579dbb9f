"""Where everything lies in a network's drawing."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from glassnet.core.perceptron import Number
from glassnet.lessons.document import Drawing
from glassnet.lessons.notation import Term
from glassnet.lessons.output.typesetting import Typesetter

RADIUS = 46
_ROW, _COLUMN, _MARGIN, _HEADING = 205, 350, 92, 30
_LABEL_WIDTH, _LABEL_HEIGHT = 150, 31
# With more weights than this between two layers, only those in use are labelled.
_MOST_LABELS = 9


def label_text(term: Term, digits: int) -> str:
    """There is room for four places. The working beside it has them all."""
    return Typesetter(min(digits, 4)).number(replace(term, places=min(term.places, 4)))


def edge_style(weight: Number) -> dict[str, Any]:
    """Colour gives the sign, and width the size."""
    return {"sign": "minus" if weight < 0 else "plus", "width": round(1.2 + 6 * math.tanh(abs(weight) / 1.5), 1)}


@dataclass(frozen=True)
class Point:
    x: float
    y: float

    def towards(self, other: "Point", share: float) -> "Point":
        return Point(round(self.x + share * (other.x - self.x), 1), round(self.y + share * (other.y - self.y), 1))

    def room_beside(self, other: "Point") -> float:
        """At 1 or more, labels at the two points do not touch."""
        return max(abs(self.x - other.x) / _LABEL_WIDTH, abs(self.y - other.y) / _LABEL_HEIGHT)


class Picture:
    radius = RADIUS

    def __init__(self, drawing: Drawing, digits: int) -> None:
        self.drawing, self.number = drawing, partial(label_text, digits=digits)
        rows = [len(column.neurons) + 0.4 * bool(column.left_out) for column in drawing.columns]
        self.width = 2 * _MARGIN + _COLUMN * (len(rows) - 1)
        self.height = round(_HEADING + _ROW * max(rows))
        self.places: dict[int, Point] = {}
        self.columns, self.edges = [], []
        for index, (column, count) in enumerate(zip(drawing.columns, rows, strict=True)):
            x, top = _MARGIN + _COLUMN * index, _HEADING + _ROW * (max(rows) - count) / 2 + _ROW * 0.43
            for row, (number, _) in enumerate(column.neurons):
                self.places[number] = Point(x, round(top + _ROW * row))
            self.columns.append((column, Point(x, round(top + _ROW * (count - 0.65)))))
            ends = {number for number, _ in column.neurons}
            self.edges += self._edges({pair: term for pair, term in drawing.weights.items() if pair[1] in ends})

    def _edges(self, weights: dict[tuple[int, int], Term]) -> list[dict[str, Any]]:
        pairs = [(self.places[start], self.places[end]) for start, end in weights]
        sources, ends = (len(set(side)) for side in zip(*weights, strict=True)) if weights else (0, 0)
        # Labels go towards the side with more neurons, where the lines have fanned out.
        best = 0.5 if sources == 1 or ends == 1 else 0.36 if sources >= ends else 0.64
        shares = sorted((share / 50 for share in range(17, 34)), key=lambda share: abs(share - best))
        is_crowded, labels = len(weights) > _MOST_LABELS, list[Point]()
        for start, end in pairs:
            spots = [start.towards(end, share) for share in shares]
            taken = [] if is_crowded else labels
            labels.append(max(spots, key=lambda spot: min([1, *(spot.room_beside(other) for other in taken)])))
        return [
            {"term": term, "start": start, "end": end, "label": label, "is_crowded": is_crowded}
            | edge_style(term.value)
            for term, (start, end), label in zip(weights.values(), pairs, labels, strict=True)
        ]
