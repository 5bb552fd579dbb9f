"""Which columns matter, and how the prediction moves with one or two of them."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from glassnet.core import Array
from glassnet.insight.probe import Probe, sample_for
from glassnet.insight.verdict import row_losses
from glassnet.tables.encoder import Encoder, settled_column
from glassnet.tables.kinds import Reading, read_levels
from glassnet.tables.table import Column, Table, unheard
from glassnet.training.tabular.scoring import Trial

MOST_SHUFFLED = 40  # columns
_ROWS, _MOST_TURNS = 1500, 5
_POINTS, _MOST_LEVELS, _FEWEST_OF_A_LEVEL, _GRID = 25, 8, 3, 70


def importance(trials: list[Trial]) -> list[dict[str, float]]:
    """For each target: by how much the error grows when a column is shuffled among held-out rows, largest first.

    The error is the log loss, the RMSE, or a perceptron's share of mistakes (Breiman, 2001).
    """
    all_rows, random = sum(len(trial.data) for trial in trials), np.random.default_rng(0)
    samples = [
        sample_for(each.model, each.sample or each.data, math.ceil(_ROWS * len(each.data) / all_rows))
        for each in trials
    ]
    probes = [Probe(trial.model, sample.table) for trial, sample in zip(trials, samples, strict=True)]
    model, turns = trials[0].model, int(np.clip(_ROWS // all_rows, 1, _MOST_TURNS))
    weights = np.sum([probe.weight_by_column() for probe in probes], axis=0)
    tested = sorted({index for probe in probes for index in probe.used}, key=lambda index: -weights[index])
    truths = [[each.take(np.tile(np.arange(len(sample)), turns)) for each in sample.answers] for sample in samples]

    def errors(index: int) -> Array:
        losses = []
        for probe, truth in zip(probes, truths, strict=True):
            if index in probe.columns:
                orders = np.array([random.permutation(probe.table.rows) for _ in range(turns)])
                outputs = probe.outputs_shuffled(index, orders)
            else:
                outputs = probe.model.outputs_from([np.tile(each, (turns, 1)) for each in probe.products])
            pairs = zip(truth, model.by_target(outputs), strict=True)
            losses.append([row_losses(answers, part, model.gives_probabilities) for answers, part in pairs])
        means = np.concatenate(losses, axis=1).mean(axis=1)
        return np.asarray(means if model.class_counts else np.sqrt(means))

    usual = errors(-1)  # with no column shuffled
    growth = {probes[0].names[index]: errors(index) - usual for index in tested[:MOST_SHUFFLED]}
    by_target = [{name: float(each[target]) for name, each in growth.items()} for target in range(len(usual))]
    return [dict(sorted(each.items(), key=lambda pair: -pair[1])) for each in by_target]


@dataclass(frozen=True, eq=False)
class Effect:
    """The mean output when every row is given each value of one column in turn: its partial dependence."""

    name: str
    values: Array  # numbers, dates or levels
    outputs: list[Array]  # for each target, (values,) or (values, classes)


def effect(probe: Probe, all_rows: Probe, name: str) -> Effect | None:
    """The values come from `all_rows`. None if those show none to try."""
    index = probe.names.index(name)
    values = _typical_values(all_rows, index) if index in probe.columns else np.empty(0)
    if len(values) < 2:
        return None
    column = (
        Column.of_text(name, values)
        if values.dtype.kind == "O"
        else Column(name, values, unit=_reading(probe, index).unit)
    )
    by_target = probe.model.by_target(probe.outputs_with(index, column))
    return Effect(
        name, values, [each.reshape(len(values), len(probe.rows), *each.shape[1:]).mean(1) for each in by_target]
    )


def _reading(probe: Probe, index: int) -> Reading:
    encoder = probe.model.encoder
    return encoder.columns[index].reading if isinstance(encoder, Encoder) else Reading(probe.names[index], "number")


def _values(probe: Probe, index: int) -> Array:
    return settled_column(probe.columns[index], _reading(probe, index), probe.table).values


def _typical_values(probe: Probe, index: int) -> Array:
    """An even spread, or values that several rows share, so that none is a single row's."""
    reading, column = _reading(probe, index), probe.columns[index]
    if reading.kind == "category":
        (levels, codes), (spellings, places) = read_levels(column, reading.keeps_case), column.text()
        common = [
            code for code, count in Counter(codes.tolist()).most_common(_MOST_LEVELS) if count >= _FEWEST_OF_A_LEVEL
        ]
        return np.array(
            [spellings[places[(codes == code).argmax()]] if levels[code] else "" for code in common], object
        )
    values = _values(probe, index)
    present = values[np.isfinite(values)]
    if reading.kind == "date":
        low, high = _ends(present.astype(np.int64)) if len(present) else (0, 0)
        step = max(1, int(high - low) // _POINTS)
        step -= step % next(unit for unit in (7 * 86400, 86400, 1) if step >= unit)  # or weekdays would make it jagged
        return np.arange(int(low), int(high) + 1, step).astype("datetime64[s]")
    distinct, counts = np.unique(present, return_counts=True)
    if len(distinct) <= _MOST_LEVELS and (counts >= _FEWEST_OF_A_LEVEL).all():
        return distinct.astype(float)
    low, high = _ends(present)
    return np.unique(np.linspace(low, high, _POINTS))


def _ends(values: Array) -> Array:
    """Short of the few most extreme, which may be mistakes."""
    tail = np.clip(2.5 / len(values), 0.003, 0.05)
    return np.asarray(np.quantile(values, [tail, 1 - tail]))


@dataclass(frozen=True, eq=False)
class Surface:
    """The outputs over the plane of a model's two inputs."""

    names: list[str]
    axes: list[Array]
    outputs: list[Array]  # for each target, (y, x) or (y, x, classes)
    points: list[Array]  # the rows' values, for counting


def surface(probe: Probe) -> Surface | None:
    """None unless the model reads just two columns, of numbers."""
    if len(probe.used) != 2 or any(_reading(probe, index).kind != "number" for index in probe.used):
        return None
    points, axes = [_values(probe, index).astype(float) for index in probe.used], []
    for values in points:
        low, high = np.quantile(values[np.isfinite(values)], [0.005, 0.995]) if np.isfinite(values).any() else (0, 0)
        margin = (high - low) / 8 or max(1, abs(high))
        axes.append(np.linspace(low - margin, high + margin, _GRID))
    grids = dict(zip(probe.used, (each.ravel() for each in np.meshgrid(*axes)), strict=True))
    columns = [
        Column(name, grids.get(index, np.zeros(_GRID**2)), unit=_reading(probe, index).unit)
        for index, name in enumerate(probe.names)
    ]
    table = Table(columns, _GRID**2, probe.model.encoder.is_named)
    by_target = probe.model.by_target(probe.model.outputs(table, unheard))
    outputs = [each.reshape(_GRID, _GRID, *each.shape[1:]) for each in by_target]
    return Surface([probe.names[index] for index in probe.used], axes, outputs, points)
