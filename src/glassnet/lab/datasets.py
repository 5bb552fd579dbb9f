"""The points to learn: the gates, patterns that are drawn at random, and the user's own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.errors import GlassnetError

MOST_POINTS = 1000
DATASETS = {
    "and": "AND",
    "or": "OR",
    "nand": "NAND",
    "xor": "XOR",
    "clusters": "Two clusters",
    "quadrants": "XOR, scattered",
    "circles": "Circles",
    "spirals": "Spirals",
    "three": "Three classes",
    "curve": "A curve",
    "own": "Your own",
}
_GATES = {"and": (0, 0, 0, 1), "or": (0, 1, 1, 1), "nand": (1, 1, 1, 0), "xor": (0, 1, 1, 0)}
_CORNERS = ((0, 0), (0, 1), (1, 0), (1, 1))
_VALIDATION_POINTS = 100


@dataclass(frozen=True, eq=False)
class Dataset:
    """Points on a square plot. On a curve, x is the input and y the target. Otherwise both are inputs."""

    points: Array  # a row for each: x, y, its class, and 1 if it is for validation
    axes: list[str]
    classes: list[str]  # none for a curve
    limits: tuple[float, float]  # of both axes
    is_generated: bool

    @property
    def is_curve(self) -> bool:
        return not self.classes

    @cached_property
    def inputs(self) -> Array:
        """The training points' inputs."""
        return self.examples(is_validation=False)[0]

    @cached_property
    def targets(self) -> Array:
        """The training points' targets."""
        return self.examples(is_validation=False)[1]

    def examples(self, is_validation: bool) -> tuple[Array, Array]:
        """Return inputs and targets. Two classes have one target of 0 or 1, and three are one-hot."""
        points = self.points[self.points[:, 3] == is_validation]
        if self.is_curve:
            return points[:, :1], points[:, 1:2]
        if len(self.classes) == 2:
            return points[:, :2], points[:, 2:3]
        return points[:, :2], np.eye(3)[points[:, 2].astype(int)]


def make_dataset(name: str, count: int, noise: float, points: Any = None, names: Any = None) -> Dataset:
    """Return one of `DATASETS`, or the user's `points` in its place. `names` are for the axes and then the classes."""
    is_generated = points is None and name in _PATTERNS
    if points is not None:
        rows = _checked_points(points)
    elif name in _GATES:
        rows = np.array([[*corner, label, 0] for corner, label in zip(_CORNERS, _GATES[name], strict=True)], float)
    elif name == "own":
        rows = np.zeros((0, 4))
    else:
        rows = _generate(name, count, noise)

    if name == "curve":
        labels = ["x", "t"]
    elif name == "three" or 2 in rows[:, 2]:
        labels = ["x₁", "x₂", "Class 0", "Class 1", "Class 2"]
    else:
        labels = ["x₁", "x₂", "Class 0", "Class 1"]
    if isinstance(names, list):
        for position, given in enumerate(names[: len(labels)]):
            labels[position] = str(given)
    limits = (-0.5, 1.5) if name in _GATES else (-3.0, 3.0)
    return Dataset(rows, labels[:2], labels[2:], limits, is_generated)


def _checked_points(points: Any) -> Array:
    try:
        rows = np.array(points, float).reshape(len(points), 4)
    except (TypeError, ValueError):
        raise GlassnetError("each point must be four numbers: x, y, its class, and 1 if it is for validation") from None
    if len(rows) > MOST_POINTS:
        raise GlassnetError(f"there is room for {MOST_POINTS:,} points; remove some first")
    is_near = (np.abs(rows[:, :2]) <= 10).all()
    if not (is_near and np.isin(rows[:, 2], (0, 1, 2)).all() and np.isin(rows[:, 3], (0, 1)).all()):
        raise GlassnetError("a point is off the plot, or has a class other than 0, 1 and 2")
    return rows


@lru_cache(maxsize=8)
def _generate(name: str, count: int, noise: float) -> Array:
    """Draw the validation points and `count` more. They have two places, so that a step can be checked by hand."""
    random = np.random.default_rng(0)
    total = count + _VALIDATION_POINTS
    places, labels = _PATTERNS[name](random, total)
    jitter = random.normal(0, noise, places.shape)
    if name == "curve":
        jitter[:, 0] = 0
    places = np.clip(places + jitter, -2.9, 2.9).round(2)
    return np.column_stack([places, labels, np.arange(total) >= count])


def _polar(radius: Array, angle: Array) -> Array:
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def _clusters(random: np.random.Generator, count: int) -> tuple[Array, Array]:
    labels = np.arange(count) % 2
    centres = np.array([[-0.5, -1.2], [1.3, 0.9]])
    offsets = _polar(1.15 * np.sqrt(random.random(count)), random.uniform(0, 2 * np.pi, count))
    return centres[labels] + offsets, labels


def _quadrants(random: np.random.Generator, count: int) -> tuple[Array, Array]:
    corners = np.array(_CORNERS)[np.arange(count) % 4]
    places = (2 * corners - 1) * random.uniform(0.2, 2.6, (count, 2))
    return places, corners[:, 0] != corners[:, 1]


def _circles(random: np.random.Generator, count: int) -> tuple[Array, Array]:
    labels = np.arange(count) % 2
    radius = np.where(labels, 1.2 * np.sqrt(random.random(count)), random.uniform(1.8, 2.6, count))
    return _polar(radius, random.uniform(0, 2 * np.pi, count)), labels


def _arms(random: np.random.Generator, count: int, classes: int, turns: float) -> tuple[Array, Array]:
    """Return a spiral arm for each class."""
    labels = np.arange(count) % classes
    along = random.uniform(0.02, 1, count) ** 0.7
    return _polar(2.7 * along, 2 * np.pi * (turns * along + labels / classes)), labels


def _curve(random: np.random.Generator, count: int) -> tuple[Array, Array]:
    x = random.uniform(-2.8, 2.8, count)
    return np.column_stack([x, 1.6 * np.sin(1.5 * x + 0.8)]), np.zeros(count)


_PATTERNS: dict[str, Callable[[np.random.Generator, int], tuple[Array, Array]]] = {
    "clusters": _clusters,
    "quadrants": _quadrants,
    "circles": _circles,
    "spirals": lambda random, count: _arms(random, count, classes=2, turns=1.4),
    "three": lambda random, count: _arms(random, count, classes=3, turns=0.5),
    "curve": _curve,
}
