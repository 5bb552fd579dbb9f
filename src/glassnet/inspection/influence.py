"""Which columns matter, and how the prediction moves with one or two of them."""

import math
from dataclasses import dataclass

import numpy as np

from glassnet.core import Array
from glassnet.data.table import Column, Table
from glassnet.errors import ignore
from glassnet.evaluation.metrics import (
    FoldPredictions,
)
from glassnet.inspection.probe import Probe, sample_for
from glassnet.inspection.verdict import row_losses
from glassnet.preprocessing.number import NumberEncoder

MOST_SHUFFLED = 40  # columns
_ROWS, _MOST_TURNS = 1500, 5
_GRID = 70


def importance(trials: list[FoldPredictions]) -> list[dict[str, float]]:
    """For each target: by how much the error grows when a column is shuffled among held-out rows, largest first.

    The error is the log loss, the RMSE, or a perceptron's share of mistakes (Breiman, 2001).
    """
    all_rows, random = sum(len(trial.data) for trial in trials), np.random.default_rng(0)
    samples = [sample_for(each.model, each.sample, math.ceil(_ROWS * len(each.data) / all_rows)) for each in trials]
    probes = [Probe(trial.model, sample.table) for trial, sample in zip(trials, samples, strict=True)]
    model, turns = trials[0].model, int(np.clip(_ROWS // all_rows, 1, _MOST_TURNS))
    weights = np.sum([probe.weight_by_column() for probe in probes], axis=0)
    tested = sorted({index for probe in probes for index in probe.used}, key=lambda index: -weights[index])
    truths = [[each.take(np.tile(np.arange(len(sample)), turns)) for each in sample.targets] for sample in samples]

    def errors(index: int) -> Array:
        losses = []
        for probe, truth in zip(probes, truths, strict=True):
            if index in probe.columns:
                orders = np.array([random.permutation(probe.table.n_rows) for _ in range(turns)])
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
    encoder = probe.model.encoder.columns[index]
    column = encoder.grid(_parsed(all_rows, index)) if index in probe.columns else None
    if column is None or len(column.values) < 2:
        return None
    values = column.values if column.spellings is None else np.array(column.spellings, object)
    by_target = probe.model.by_target(probe.outputs_with(index, column))
    return Effect(
        name, values, [each.reshape(len(values), len(probe.rows), *each.shape[1:]).mean(1) for each in by_target]
    )


def _parsed(probe: Probe, index: int) -> Column:
    return probe.model.encoder.columns[index].parse(probe.columns[index], probe.table)


@dataclass(frozen=True, eq=False)
class Surface:
    """The outputs over the plane of a model's two inputs."""

    names: list[str]
    axes: list[Array]
    outputs: list[Array]  # for each target, (y, x) or (y, x, classes)
    points: list[Array]  # the rows' values, for counting


def surface(probe: Probe) -> Surface | None:
    """None unless the model reads just two columns, of numbers."""
    if len(probe.used) != 2 or any(
        not isinstance(probe.model.encoder.columns[index], NumberEncoder) for index in probe.used
    ):
        return None
    points, axes = [_parsed(probe, index).values.astype(float) for index in probe.used], []
    for values in points:
        low, high = np.quantile(values[np.isfinite(values)], [0.005, 0.995]) if np.isfinite(values).any() else (0, 0)
        margin = (high - low) / 8 or max(1, abs(high))
        axes.append(np.linspace(low - margin, high + margin, _GRID))
    grids = dict(zip(probe.used, (each.ravel() for each in np.meshgrid(*axes)), strict=True))
    columns = [
        Column(name, grids.get(index, np.zeros(_GRID**2)), unit=getattr(probe.model.encoder.columns[index], "unit", ""))
        for index, name in enumerate(probe.names)
    ]
    table = Table(columns, _GRID**2, probe.model.encoder.is_named)
    by_target = probe.model.by_target(probe.model.outputs(table, ignore))
    outputs = [each.reshape(_GRID, _GRID, *each.shape[1:]) for each in by_target]
    return Surface([probe.names[index] for index in probe.used], axes, outputs, points)
