"""A run's plots, for the SVG template: the examples with what the network makes of them, and the loss by epoch.

Positions are percentages of a plot's width and height, so that it can have any size while its text keeps its own.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.core.perceptron import THRESHOLDS
from glassnet.core.propagation import ForwardPass, forward
from glassnet.lessons.document import Moment, Section
from glassnet.lessons.output.regions import path, region
from glassnet.lessons.perceptron_trace import check_pass
from glassnet.lessons.problem import Problem
from glassnet.lessons.trace import Trace, network_for_testing, run_forward

_CELLS = 40  # along each side of a network's decision regions
_CURVE_POINTS = 101
_MOST_POINTS = 300
_MOST_MARKED = 8  # of a batch
_MOST_CLASSES = 5  # each has a shape in the template
_MOST_DOTS = 25  # on the loss's line
_LARGEST = 1e100  # beyond which a value is not drawn
# The outputs that mean no and yes, where there are no targets to say so.
_OFF_AND_ON = {"step": (0, 1), "sign": (-1, 1), "sigmoid": (0, 1)}


@dataclass(frozen=True)
class Axis:
    name: str
    index: str  # the name's subscript, if it is a symbol
    low: float
    high: float
    is_whole: bool = False  # whether its ticks are whole numbers

    @classmethod
    def around(cls, name: str, index: str, values: Array) -> "Axis":
        """Return an axis with a margin round the values. Few points get a wide one, to show a line that misses them."""
        low = float(values.min())
        high = float(values.max())
        size = max(abs(low), abs(high))
        if high - low <= 1e-9 * max(size, 1e-9):
            margin = max(1, size)
        else:
            margin = (high - low) * max(0.06, min(0.5, 2 / len(values)))
        return cls(name, index, low - margin, high + margin)

    def widened(self, values: Iterable[float]) -> "Axis":
        """Return the axis with room for these values too, but for those that are further off than its own length."""
        length = self.high - self.low
        near = [value for value in values if self.low - length <= value <= self.high + length]
        low = min([self.low, *(value - length / 8 for value in near)])
        high = max([self.high, *(value + length / 8 for value in near)])
        return replace(self, low=low, high=high)

    def percent(self, values: Array | float) -> Array:
        """Return how far along the axis values lie. Those that are far outside it are brought nearer."""
        shares = (np.asarray(values) - self.low) / (self.high - self.low)
        return np.asarray((100 * np.nan_to_num(shares).clip(-99, 99)).round(1))

    def ticks(self) -> list[tuple[float, str]]:
        """Return the positions and labels of two to four round numbers."""
        rough = (self.high - self.low) / 3.9
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
        if self.is_whole:
            step = max(step, 1)
        values = [step * count for count in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        return [(float(self.percent(value)), _tick_label(value)) for value in values]


def _tick_label(value: float) -> str:
    text = f"{value:.10g}"
    for unit, suffix in (1e3, "k"), (1e6, "M"):
        if unit <= abs(value) < 1e9:
            text = f"{value / unit:.10g}{suffix}"
    return text.replace("-", "−")


@dataclass(frozen=True)
class View:
    """What one set of weights gives, as SVG paths: an area for each class that is shaded, and a line."""

    line: str
    areas: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Marker:
    x: float
    y: float
    kind: int | None  # its class
    example: int | None = None  # its row number


@dataclass(frozen=True)
class Plot:
    description: str
    across: Axis
    up: Axis
    markers: list[Marker]
    views: list[View]  # the first is of the starting weights, and the last of the final ones
    legend: dict[int | None, str] = field(default_factory=dict)  # the name of each kind of marker
    caption: str = ""
    ringed: Sequence[int] = ()  # the examples that are marked, where no script chooses them
    cursors: Sequence[float] = ()  # in the plot of the loss, how far across each view's weights lie


class Plots:
    """The plots that suit a run. There may be none, and then it is false."""

    @np.errstate(all="ignore")  # far from the examples, a network may overflow
    def __init__(self, trace: Trace, sections: Sequence[Section] = ()) -> None:
        """The plot of the examples has a view of the starting weights, of each section's, and of the final ones."""
        self.trace = trace
        problem = trace.problem
        moments = [section.moment for section in sections if section.moment]
        networks = [trace.start]
        for moment in moments:
            networks += [moment.network, moment.updated or moment.network]
        networks.append(trace.end)
        # Parameters are told apart by identity.
        self._networks = list(dict.fromkeys(networks))

        count = len(problem.inputs)
        spread = np.linspace(0, count - 1, min(count, _MOST_POINTS)).round().astype(int).tolist()
        rows = sorted({*spread, *(row for moment in moments for row in self.marked(moment))})
        self.examples = _examples_plot(problem, self._networks, rows)
        self.loss = _loss_plot(trace, self._networks) if trace.steps_run > 1 else None

    def __bool__(self) -> bool:
        return bool(self.examples or self.loss)

    def view_of(self, network: Parameters) -> int:
        """Return the position of some weights' view in the plot of the examples."""
        return self._networks.index(network)

    def of_update(self, moment: Moment | None) -> Plot | None:
        """Return the plot of the examples before and after a moment's update, if it shows any change."""
        if not (self.examples and moment and moment.updated):
            return None
        before = self.examples.views[self.view_of(moment.network)]
        after = self.examples.views[self.view_of(moment.updated)]
        if before == after:
            return None
        return replace(self.examples, views=[before, after], ringed=self.marked(moment))

    @staticmethod
    def marked(moment: Moment) -> list[int]:
        """Return the examples to ring. A large batch's are too many to tell anything."""
        return list(moment.examples) if len(moment.examples) <= _MOST_MARKED else []


def _examples_plot(problem: Problem, networks: list[Parameters], rows: list[int]) -> Plot | None:
    """Return the plot of the examples at these rows, if there is one input and one output, or two inputs."""
    if problem.sizes[0] > 2 or np.abs(problem.inputs).max() > _LARGEST:
        return None
    if len(problem.inputs) == 1 and problem.epochs <= 1 and not problem.is_perceptron:
        return None  # one point and one step show too little to be worth the room
    in_floats = [network_for_testing(problem, network).map(lambda array: array.astype(float)) for network in networks]
    if problem.sizes[0] == 2:
        return _regions_plot(problem, in_floats, rows)
    if problem.sizes[-1] == 1:
        return _curve_plot(problem, in_floats, rows)
    return None


def _curve_plot(problem: Problem, networks: list[Parameters], rows: list[int]) -> Plot | None:
    """Plot the output against the one input. Examples with no targets lie on the curve."""
    inputs = problem.inputs.astype(float)
    across = Axis.around("x", "1", inputs[:, 0])
    grid = np.linspace(across.low, across.high, _CURVE_POINTS)
    curves = [forward(network, grid[:, None]).outputs[-1][:, 0] for network in networks]
    if problem.targets is None:
        heights = forward(networks[-1], inputs).outputs[-1][:, 0]
    else:
        heights = problem.targets[:, 0].astype(float)
    in_view = np.concatenate([heights, curves[0], curves[-1]])
    if not np.abs(in_view).max() <= _LARGEST:
        return None
    up = Axis.around("output", "", in_view)
    views = [View(_line(across, up, grid, curve)) for curve in curves]
    markers = _markers(across, up, inputs[:, 0], heights, rows)
    legend: dict[int | None, str] = {None: "example" if problem.targets is None else "target"}
    return Plot(
        "The network's output for each input", across, up, markers, views, legend, _sample_caption(problem, rows)
    )


def _regions_plot(problem: Problem, networks: list[Parameters], rows: list[int]) -> Plot | None:
    """Plot the examples, and the class that each point of the plane is given, if the outputs stand for classes."""
    labels = _class_labels(problem)
    if not labels:
        return None
    inputs = problem.inputs.astype(float)
    across = Axis.around("x", "1", inputs[:, 0])
    up = Axis.around("x", "2", inputs[:, 1])
    points = _CELLS + 1
    if problem.is_perceptron:
        points = 2
        # An update often takes the line well past the examples.
        nearest = np.concatenate([_nearest_on_lines(network, inputs.mean(axis=0)) for network in networks])
        across = across.widened(nearest[:, 0].tolist())
        up = up.widened(nearest[:, 1].tolist())
    grid = np.meshgrid(np.linspace(across.low, across.high, points), np.linspace(up.high, up.low, points))
    grid_rows = np.stack(grid, axis=-1).reshape(-1, 2)
    views = [_regions_view(problem, forward(network, grid_rows), labels, points) for network in networks]
    markers = _markers(across, up, inputs[:, 0], inputs[:, 1], rows, _classes(problem))
    legend: dict[int | None, str] = {kind: f"class {label}".replace("-", "−") for kind, label in enumerate(labels)}
    description = "The examples, and the class that is given to each point"
    return Plot(description, across, up, markers, views, legend, _sample_caption(problem, rows))


def _nearest_on_lines(perceptrons: Parameters, point: Array) -> Array:
    """Return the nearest point on each neuron's line, which is not finite if its weights are 0."""
    [weights] = perceptrons.weights
    nets = forward(perceptrons, point[None]).nets[0]
    return np.asarray(point - (weights * nets / (weights**2).sum(axis=0)).T)


def _class_labels(problem: Problem) -> Sequence[int]:
    """Return a single output's two targets, or the positions of one-hot outputs, or nothing if they are not classes."""
    outputs = problem.sizes[-1]
    activation = problem.layers[-1].activation
    targets = problem.targets
    if outputs > _MOST_CLASSES:
        return ()
    if outputs > 1:
        if targets is None:
            return range(outputs) if activation == "softmax" else ()
        is_one_hot = np.isin(targets, (-1, 0, 1)).all() and ((targets == 1).sum(axis=1) == 1).all()
        return range(outputs) if is_one_hot else ()

    given = set() if targets is None else set(targets.ravel())
    for labels in (0, 1), (-1, 1):
        suits_output = labels == _OFF_AND_ON.get(activation) and given <= set(labels)
        if given == set(labels) or suits_output:
            return labels
    return ()


def _classes(problem: Problem) -> Array | None:
    """Return each example's class, counted from 0."""
    if problem.targets is None:
        return None
    if problem.sizes[-1] == 1:
        return np.asarray(problem.targets[:, 0] == 1, int)
    return np.asarray(problem.targets.argmax(axis=1))


def _regions_view(problem: Problem, values: ForwardPass, labels: Sequence[int], points: int) -> View:
    """Return each class's region, from a pass over a grid with this many points along a side."""
    # A step's own output would not say how near the boundary is.
    has_threshold = problem.layers[-1].activation in THRESHOLDS
    scores = values.nets[-1] if has_threshold else values.outputs[-1]
    scores = np.nan_to_num(scores).clip(-_LARGEST, _LARGEST).reshape(points, points, -1)
    if scores.shape[-1] == 1:
        margins = {1: scores[..., 0] - (0 if has_threshold else sum(labels) / 2)}
    elif problem.is_perceptron:  # each neuron has its own line, and several may fire at once
        return View("".join(region(scores[..., kind])[1] for kind in labels))
    else:
        margins = {kind: scores[..., kind] - np.delete(scores, kind, axis=-1).max(axis=-1) for kind in labels[1:]}

    areas = {0: "M0 0H100V100H0z"}  # under the others
    boundaries = []
    for kind, margin in margins.items():
        areas[kind], boundary = region(margin)
        boundaries.append(boundary)
    return View("".join(boundaries), areas)


def _loss_plot(trace: Trace, networks: list[Parameters]) -> Plot:
    """Plot the loss on all the examples after each epoch of the history, or how many a perceptron gets wrong."""
    problem = trace.problem

    @cache  # a perceptron that cycles has the same weights many times
    def loss(network: Parameters) -> float:
        if problem.is_perceptron:
            return check_pass(problem, network).wrong
        losses = run_forward(problem, network_for_testing(problem, network), trace.final.examples).losses
        assert losses is not None
        return float(losses.mean() if problem.reduction == "mean" else losses.sum())

    epochs = np.array(list(trace.history), float)
    losses = np.array([loss(network) for network in trace.history.values()])
    highest = losses[losses <= _LARGEST].max(initial=0)
    name = "examples wrong" if problem.is_perceptron else "loss"
    across = Axis("epoch", "", 0, trace.epochs_run, is_whole=True)
    up = Axis(name, "", 0, 1.1 * highest if highest > 1 / _LARGEST else 1, is_whole=problem.is_perceptron)
    dotted = range(len(epochs)) if len(epochs) <= _MOST_DOTS else ()
    markers = [Marker(marker.x, marker.y, None) for marker in _markers(across, up, epochs, losses, dotted)]
    views = [View(_line(across, up, epochs, losses))]
    steps_taken = {step.after: number for number, step in enumerate(trace.steps, start=1)}
    steps_taken |= {trace.start: 0, trace.end: trace.steps_run}
    cursors = [float(across.percent(steps_taken[network] / problem.steps_per_epoch)) for network in networks]
    return Plot(f"The {name} after each epoch", across, up, markers, views, cursors=cursors)


def _line(across: Axis, up: Axis, xs: Array, ys: Array) -> str:
    return path(zip(across.percent(xs).tolist(), (100 - up.percent(ys)).tolist(), strict=True))


def _markers(
    across: Axis, up: Axis, xs: Array, ys: Array, rows: Iterable[int], classes: Array | None = None
) -> list[Marker]:
    lefts = across.percent(xs)
    tops = (100 - up.percent(ys)).round(1)
    return [Marker(lefts[row], tops[row], None if classes is None else int(classes[row]), row) for row in rows]


def _sample_caption(problem: Problem, rows: list[int]) -> str:
    if len(rows) == len(problem.inputs):
        return ""
    return f"{len(rows):,} of {len(problem.inputs):,} examples"
