"""What can be chosen on the Train page. The page's menus, its links and the presets all hold these as text."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from glassnet.errors import GlassnetError, check_choice
from glassnet.lab.datasets import DATASETS, MOST_POINTS, Dataset, make_dataset
from glassnet.lessons.fields import Fields

MOST_LAYERS = 8
MOST_NEURONS = 12


@dataclass(frozen=True)
class Menu:
    """One of the page's menus. Where its choices are numbers, a link may give another."""

    group: str
    label: str
    default: str
    choices: Mapping[str, str]  # each value's label
    can_differ: bool = False  # between two runs side by side


def _numbers(values: str) -> dict[str, str]:
    return {value: value for value in values.split()}


_ACTIVATIONS = {"sigmoid": "Sigmoid", "tanh": "Tanh", "relu": "ReLU", "leaky_relu": "Leaky ReLU", "identity": "Linear"}
_LOSSES = {"cross_entropy": "Cross-entropy", "half_sse": "Squared error"}
_INITIALISATIONS = {"xavier_normal": "Xavier", "he": "He", "uniform": "From −1 to 1", "large": "From −5 to 5"}
_SCHEDULES = {"constant": "None", "time": "Time-based", "exponential": "Exponential"}
_RATES = _numbers("0.001 0.003 0.01 0.03 0.1 0.3 0.5 1 3 10 30")
_BATCHES = _numbers("1 2 5 10 25 50") | {"full": "All points"}
# A number with no unit is of updates a second.
_SPEEDS = {"1": "1 update/s", "4": "4 updates/s", "15": "15 updates/s"}
_SPEEDS |= {f"{epochs}-epochs": f"{epochs} epochs/s" for epochs in (3, 15, 60)} | {"fastest": "Fastest"}

MENUS = {
    "data": Menu("data", "Points", "circles", DATASETS),
    "count": Menu("data", "How many", "250", _numbers("10 20 40 100 250 500")),
    "noise": Menu("data", "Noise", "0.1", _numbers("0 0.1 0.3 0.5 0.8")),
    "model": Menu("network", "Model", "network", {"perceptron": "Perceptron", "network": "Layers"}),
    "activation": Menu("network", "Activation", "tanh", _ACTIVATIONS, True),
    "init": Menu("network", "First weights", "xavier_normal", _INITIALISATIONS | {"zeros": "Zeros"}, True),
    "loss": Menu("training", "Loss", "cross_entropy", _LOSSES, True),
    "rate": Menu("training", "Rate η", "0.1", _RATES, True),
    "schedule": Menu("training", "Decay", "constant", _SCHEDULES, True),
    "decay": Menu("training", "Decay d", "0.01", _numbers("0.0001 0.001 0.003 0.01 0.03 0.1"), True),
    "momentum": Menu("training", "Momentum μ", "0", _numbers("0 0.5 0.8 0.9 0.99"), True),
    "batch": Menu("training", "Batch", "10", _BATCHES, True),
    "reduction": Menu("training", "Changes are", "mean", {"mean": "Averaged", "sum": "Summed"}, True),
    "dropout": Menu("training", "Dropout p", "0", _numbers("0 0.1 0.2 0.3 0.5"), True),
    "speed": Menu("playback", "Speed", "15-epochs", _SPEEDS),
}
# With `compare`, a second run has `other` for that setting. `points` and `names` stand in for those of `data`.
DEFAULTS: dict[str, Any] = {name: menu.default for name, menu in MENUS.items()}
DEFAULTS |= {"hidden": "4,4", "seed": "1", "compare": "", "other": "", "points": None, "names": None}
_NOT_FOR_A_PERCEPTRON = ("activation", "loss", "schedule", "decay", "momentum", "batch", "reduction", "dropout")


@dataclass(frozen=True, eq=False)
class Settings:
    """One run's settings, checked."""

    dataset: Dataset
    is_perceptron: bool
    hidden: list[int]
    activation: str
    init: str
    seed: int
    loss: str  # as `core` names it
    rate: float
    schedule: str
    decay: float
    momentum: float
    batch: int
    reduction: str
    dropout: float

    @property
    def sizes(self) -> list[int]:
        """The number of neurons in each layer, inputs first."""
        return [self.dataset.inputs.shape[1], *self.hidden, self.dataset.targets.shape[1]]

    @property
    def activations(self) -> list[str]:
        """The activation of each layer after the inputs. A perceptron's step is applied to its net afterwards."""
        if self.is_perceptron or self.dataset.is_curve:
            last = "identity"
        elif self.sizes[-1] == 1:
            last = "sigmoid"
        else:
            last = "softmax"
        return [self.activation] * len(self.hidden) + [last]


def settings_of_runs(chosen: Mapping[str, Any]) -> list[Settings]:
    """Return the settings of the run, or of the two that are compared if their setting makes a difference."""
    chosen = DEFAULTS | dict(chosen)
    runs = [_parse(chosen)]
    if chosen["compare"]:
        comparable = [name for name, menu in MENUS.items() if menu.can_differ]
        check_choice("setting to compare", chosen["compare"], comparable)
        if not chosen["other"]:
            raise GlassnetError(f"'compare' needs 'other', which is the second run's {chosen['compare']}")
        if chosen["compare"] not in unused_settings(chosen, runs[0].dataset):
            runs.append(_parse(chosen | {chosen["compare"]: chosen["other"]}))
    return runs


def unused_settings(chosen: Mapping[str, Any], dataset: Dataset) -> list[str]:
    """Return the settings that make no difference, given the others."""
    chosen = DEFAULTS | dict(chosen)
    unused = []
    if not dataset.is_generated:
        unused += ["count", "noise"]
    if chosen["model"] == "perceptron":
        return [*unused, "hidden", *_NOT_FOR_A_PERCEPTRON]
    if dataset.is_curve:
        unused.append("loss")
    if chosen["schedule"] == "constant" and chosen["compare"] != "schedule":
        unused.append("decay")
    if not chosen["hidden"]:
        unused += ["activation", "dropout"]
    return unused


def _parse(chosen: Mapping[str, Any]) -> Settings:
    fields = Fields(chosen, DEFAULTS)

    def choice(name: str) -> str:
        check_choice(name, chosen[name], MENUS[name].choices)
        return str(chosen[name])

    choice("speed")
    count = fields.integer("count", 0, low=1, high=MOST_POINTS // 2)
    dataset = make_dataset(choice("data"), count, fields.number("noise", 0, below=2), chosen["points"], chosen["names"])
    is_perceptron = choice("model") == "perceptron"
    if is_perceptron and len(dataset.classes) != 2:
        raise GlassnetError("a perceptron only tells two classes apart; for these points, choose the model Layers")

    loss = choice("loss")
    if dataset.is_curve:
        loss = "half_sse"
    elif loss == "cross_entropy" and len(dataset.classes) == 2:
        loss = "binary_cross_entropy"

    batch = MOST_POINTS
    if chosen["batch"] != "full":
        batch = fields.integer("batch", 0, low=1, other=", or full")
    hidden = _parse_hidden(fields)
    return Settings(
        dataset=dataset,
        is_perceptron=is_perceptron,
        hidden=[] if is_perceptron else hidden,
        activation=choice("activation"),
        init=choice("init"),
        seed=fields.integer("seed", 0, low=0, high=2**32),
        loss=loss,
        rate=fields.number("rate", 0, below=1000),
        schedule=choice("schedule"),
        decay=fields.number("decay", 0, below=10),
        momentum=fields.number("momentum", 0, below=1),
        batch=1 if is_perceptron else batch,
        reduction=choice("reduction"),
        dropout=fields.number("dropout", 0, below=1),
    )


def _parse_hidden(fields: Fields) -> list[int]:
    text = fields.text("hidden", "")
    sizes = [size.strip() for size in text.split(",")] if text else []
    allowed = {str(size) for size in range(1, MOST_NEURONS + 1)}
    if len(sizes) > MOST_LAYERS or not allowed.issuperset(sizes):
        raise fields.unexpected("hidden", f"up to {MOST_LAYERS} sizes from 1 to {MOST_NEURONS}, such as 4,4")
    return [int(size) for size in sizes]
