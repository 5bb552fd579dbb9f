"""Fitting the lines that go on past the training range, from what the trained networks do inside it.

A column's slope at each end is that of its partial dependence, as far as that is straight there. In a dated table, the
columns that rise with time are its clocks. They stop at their ends together, and one of them carries the trend.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.data.regression_loss import weighted_quantile
from glassnet.extrapolation import Extrapolation
from glassnet.io.durations import DAY
from glassnet.model import Model
from glassnet.preprocessing.base import ColumnEncoder, Extracted, trimmed_range
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.preprocessing.features import LARGEST, without_wild
from glassnet.threads import one_blas_thread
from glassnet.training.tabular.trend import forecast_slope, without_season

_MEASURED_PARTS = "value", "seconds"  # and not a day of the year, a rank or a statistic of the target
_FEWEST_VALUES = 4
_MOST_COLUMNS = 200  # with more, no one of them matters enough to pay for the time
_WINDOWS = np.array([1 / 8, 1 / 4, 1 / 2])  # of the range, over which the slope at an end is measured
_FEWEST_ROWS, _MOST_ROWS = 4, 24  # for a partial dependence
_LEAST_DEVIATION = 0.1  # of the slope, since no line is sure to go on
_OUTERMOST = 2  # rows at each end, whose errors are checked
_ROWS_FOR_NOISE = 256
_MOST_FALL = 0.9  # of a predicted count, over one length of the range
_MOST_DATED_ROWS = 8000
_PERIODS = 32
_BLOCK_ROWS = 1024
_CLOCK_CORRELATION = 0.95


class Number(NamedTuple):
    """One numeric feature's values in training."""

    column: int  # its position among the encoder's columns
    used: int  # and among the used ones
    part: int
    values: Array
    ends: list[float]  # a little beyond the lowest and the highest, unless those are wild
    inner_ends: Array  # short of the few most extreme

    @property
    def length(self) -> float:
        return float(self.inner_ends[1] - self.inner_ends[0])


class TrainingRows(NamedTuple):
    """Rows as the networks were trained on them, so that no statistic of the targets shows a row's own."""

    data: Dataset
    extracted: Sequence[Extracted]
    folds: Array | None  # for cross-fitting

    def some(self, most: int) -> "TrainingRows":
        return self.take(_spread_rows(len(self.data), most))

    def take(self, rows: Array) -> "TrainingRows":
        extracted = [([a[rows] for a in values], [a[rows] for a in positions]) for values, positions in self.extracted]
        folds = None if self.folds is None else self.folds[rows]
        return TrainingRows(self.data.without_inputs().take(rows), extracted, folds)


class Line(NamedTuple):
    """What `Extrapolation` has for one end of one column, by target."""

    slopes: Array
    growths: Array
    deviations: Array


def with_extrapolation(model: Model, rows: TrainingRows) -> tuple[Model, int | None]:
    """Return the model with its numbers' ends and lines, and the column that carries any trend.

    A model of classes gets no lines; its clocks stop, and that is all.
    """
    encoder = model.encoder
    assert isinstance(encoder, TableEncoder)
    data, extracted, _ = rows
    dated_rows = _spread_rows(len(data), _MOST_DATED_ROWS)
    clocks = find_clocks(encoder, rows)
    scaling = model.output_scaling
    if not scaling:
        return replace(model, encoder=_with_ends(encoder, clocks)), None

    measures = _find_measures(encoder, extracted, {clock.column for clock in clocks})
    with one_blas_thread():  # or the last bits would depend on the threads
        n_rows = np.clip(len(data) // (8 * len(measures) + 1), _FEWEST_ROWS, _MOST_ROWS)
        lines = []
        if measures:
            lines = _fit_lines(model, rows.some(int(n_rows)), measures)
            lines = _doubted(lines, _misses_at_ends(model, rows, measures))
        numbers = list(measures)
        carriers = [clock for clock in clocks if _is_measure(encoder.columns[clock.column], clock.part)]
        if carriers:
            carrier = max(carriers, key=lambda clock: len(np.unique(clock.values[dated_rows])))
            lines.append(_fit_trend(model, rows.some(_MOST_DATED_ROWS), clocks, carrier))
            numbers.append(carrier)

    model = replace(model, encoder=_with_ends(encoder, [*measures, *clocks]))
    if not (numbers and np.isfinite(lines).all()):
        return model, None
    ends = np.array([each.ends for each in numbers])
    lengths = np.array([each.length for each in numbers])
    slopes, growths, deviations = (each.copy() for each in np.moveaxis(np.array(lines), 2, 0))
    extrapolation = Extrapolation([each.column for each in numbers], ends, lengths, slopes, growths, deviations)
    return replace(model, extrapolation=extrapolation), numbers[-1].column if carriers else None


def _spread_rows(n_rows: int, most: int) -> Array:
    """Return up to so many rows. Every n-th could keep in step with a season."""
    return np.sort(np.random.default_rng(0).choice(n_rows, min(n_rows, most), replace=False))


def _is_measure(column: ColumnEncoder, part: int) -> bool:
    return part == 0 and column.numeric[0].part in _MEASURED_PARTS and not column.is_categorical


def _number(encoder: TableEncoder, extracted: Sequence[Extracted], used: int, part: int) -> Number | None:
    """Return a feature with its range, if it has one."""
    values = extracted[used][0][part]
    present = values[np.abs(values) < LARGEST]
    if not len(present):
        return None
    inner_ends = trimmed_range(present)
    length = inner_ends[1] - inner_ends[0]
    if length < 1 / LARGEST:
        return None
    step = 10.0 ** (math.floor(math.log10(length)) - 2)  # so that an end is no row's exact value
    lowest, highest = without_wild(np.sort(present))[[0, -1]]
    ends = [float(np.floor(lowest / step) * step), float(np.ceil(highest / step) * step)]
    return Number(encoder.names.index(encoder.used[used].name), used, part, values, ends, inner_ends)


def _find_measures(encoder: TableEncoder, extracted: Sequence[Extracted], clock_columns: set[int]) -> list[Number]:
    """Return the numbers that get a line of their own."""
    candidates = [used for used, column in enumerate(encoder.used) if column.numeric and _is_measure(column, 0)]
    if len(candidates) > _MOST_COLUMNS:
        return []
    measures = []
    for used in candidates:
        number = _number(encoder, extracted, used, 0)
        if number is None or number.column in clock_columns:
            continue
        if len(np.unique(number.values[~np.isnan(number.values)])) >= _FEWEST_VALUES:
            measures.append(number)
    return measures


def _latest_dates(encoder: TableEncoder, extracted: Sequence[Extracted]) -> Array | None:
    """Return the values of the date column that has the latest median: an order's date, before a date of birth."""
    dates = [values[0] for column, (values, _) in zip(encoder.used, extracted, strict=True) if column.is_temporal]
    return max((each for each in dates if np.isnan(each).mean() < 0.5), key=np.nanmedian, default=None)


def find_clocks(encoder: TableEncoder, rows: TrainingRows) -> list[Number]:
    """Return the numbers that rise with time, such as the date itself and a year beside it."""
    data, extracted, _ = rows
    times = _latest_dates(encoder, extracted) if data.times is None else data.times
    if times is None:
        return []
    some = _spread_rows(len(data), _MOST_DATED_ROWS)
    clocks = []
    for used, (all_values, _) in enumerate(extracted):
        for part, values in enumerate(all_values):
            if _rises_with(values[some], times[some]) and (number := _number(encoder, extracted, used, part)):
                clocks.append(number)
    return clocks


def _rises_with(values: Array, times: Array) -> bool:
    is_present = ~np.isnan(values) & ~np.isnan(times)
    if is_present.mean() < 0.5:
        return False
    in_order = values[is_present][np.lexsort([values[is_present], times[is_present]])]
    if in_order.min() == in_order.max():
        return False
    if (in_order == np.maximum.accumulate(in_order)).mean() > 0.99:
        return True
    ranks = np.searchsorted(np.sort(in_order), in_order)
    return bool(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1] > _CLOCK_CORRELATION)


def _with_ends(encoder: TableEncoder, numbers: Sequence[Number]) -> TableEncoder:
    columns = list(encoder.columns)
    for number in numbers:
        features = list(columns[number.column].numeric)
        features[number.part] = replace(features[number.part], ends=number.ends)
        columns[number.column] = replace(columns[number.column], numeric=features)
    return replace(encoder, columns=columns)


def _fit_lines(model: Model, rows: TrainingRows, measures: list[Number]) -> list[list[Line]]:
    """Return each measure's lower and upper line. Only its own term of the first product is worked out again."""
    encoder = model.encoder
    assert isinstance(encoder, TableEncoder)
    n_rows = len(rows.data)
    [encoded] = encoder.assemble(rows.extracted, n_rows, np.float32, folds=rows.folds)
    products = [encoded @ network.layers[0].weights for network in model.networks]
    source_of_input = encoder.source_of_input
    lines = []
    for number in measures:
        feature = encoder.columns[number.column].numeric[0]
        first = int((source_of_input == number.column).argmax())
        own = slice(first, first + feature.width)
        inward = number.inner_ends[:, None] + np.outer([1, -1], _WINDOWS) * number.length
        points = np.column_stack([number.ends, inward])
        inputs = np.empty((points.size, feature.width), np.float32)
        feature.write(points.ravel(), inputs)
        differences = (inputs[:, None] - encoded.dense[:, own]).reshape(-1, feature.width)
        swapped = [
            np.tile(product, (points.size, 1)) + differences @ network.layers[0].weights[own]
            for product, network in zip(products, model.networks, strict=True)
        ]
        curves = model.outputs_from(swapped).reshape(*points.shape, n_rows, -1)
        steps = np.abs(points[:, 1:] - points[:, :1]) / number.length
        both = [_fit_line(curves[end], steps[end], _units(model)) for end in range(2)]
        lines.append([_above_zero(line, curves[end, 0], model) for end, line in enumerate(both)])
    return lines


def _misses_at_ends(model: Model, rows: TrainingRows, measures: list[Number]) -> Array:
    """Return by how much more than noise the networks miss the outermost rows, as (measures, 2, targets).

    They level off in a thin tail, whatever the truth does, and a line that starts there is off by as much.
    """
    outermost = []
    for number in measures:
        low, high = number.ends
        inside = np.flatnonzero((number.values >= low) & (number.values <= high))
        in_order = inside[np.argsort(number.values[inside])]
        outermost += [in_order[:_OUTERMOST], in_order[-_OUTERMOST:]]
    usual = _spread_rows(len(rows.data), _ROWS_FOR_NOISE)
    chosen = rows.take(np.concatenate([usual, *outermost]))
    actual = np.column_stack([each.values for each in chosen.data.targets])
    units = _units(model)
    noise, outer = np.split(actual / units - _predict_at(model, chosen, [], []) / units, [len(usual)])
    misses = outer.reshape(len(measures), 2, _OUTERMOST, -1).mean(axis=2) - noise.mean(axis=0)
    return np.asarray(np.sqrt((misses**2 - 2 * noise.var(axis=0)).clip(0)) * units)


def _doubted(lines: list[list[Line]], misses: Array) -> list[list[Line]]:
    """Return lines whose intervals soon allow for their `_misses_at_ends`."""
    doubted = []
    for both, its_misses in zip(lines, misses, strict=True):
        pairs = zip(both, its_misses, strict=True)
        doubted.append([line._replace(deviations=np.hypot(line.deviations, 2 * miss)) for line, miss in pairs])
    return doubted


def _units(model: Model) -> Array:
    """Return a size for each target, in which no square overflows."""
    assert model.output_scaling
    return np.where(model.output_scaling.spread > 0, model.output_scaling.spread, 1)


def _fit_line(curves: Array, steps: Array, units: Array) -> Line:
    """Return the line for (points, rows, targets) predictions: at an end, and then so many steps inward of it."""
    curves = curves / units
    secants = (curves[0] - curves[1:]) / steps[:, None, None]
    means = secants.mean(axis=1)
    widest = means[-1]
    # Where the narrower windows are much flatter than the widest, the relation is levelling off.
    straightness = np.divide(means, widest, out=np.zeros_like(means), where=widest != 0).min(axis=0)
    slopes = widest * (2 * straightness - 0.5).clip(0, 1)
    constants, growths = _split_slope(slopes, curves[0], curves[-1])
    misses = secants - constants - growths * curves[0]
    deviations = np.hypot(np.sqrt(np.square(misses).mean(axis=(0, 1))), _LEAST_DEVIATION * slopes)
    return Line(constants * units, growths, deviations * units)


def _split_slope(slopes: Array, outer: Array, inner: Array) -> tuple[Array, Array]:
    """Split mean slopes into a constant and a growth, as far as larger predictions changed more from inner to outer."""
    changes = outer - inner
    levels = (outer + inner) / 2
    found = ((levels - levels.mean(axis=0)) * changes).mean(axis=0) * levels.mean(axis=0)
    if_proportional = levels.var(axis=0) * changes.mean(axis=0)
    may_grow = (outer.min(axis=0) >= 0) & (outer.mean(axis=0) > 0) & (if_proportional != 0)
    shares = np.divide(found, if_proportional, out=np.zeros_like(found), where=may_grow).clip(0, 1)
    return (1 - shares) * slopes, shares * slopes / np.where(may_grow, outer.mean(axis=0), 1)


def _fit_trend(model: Model, rows: TrainingRows, clocks: list[Number], carrier: Number) -> list[Line]:
    """Return the lines before and after the training period. A period's level is what its rows' other columns leave."""
    units = _units(model)
    data = rows.data
    latest = _predict_at(model, rows, clocks, [clock.ends[1] for clock in clocks]) / units
    middle_readings = [clock.inner_ends.mean() for clock in clocks]
    halfway = _predict_at(model, rows.some(_BLOCK_ROWS), clocks, middle_readings) / units
    residuals = np.column_stack([each.values for each in data.targets]) / units - latest
    weights = np.ones(len(data)) if data.weights is None else data.weights / data.weights.max()

    times = (rows.extracted[carrier.used][0][0] - carrier.ends[1]) / carrier.length
    moments, ranks = np.unique(times, return_inverse=True)
    n_moments = np.isfinite(moments).sum()
    n_periods = min(_PERIODS, n_moments)
    periods = [np.flatnonzero(ranks * n_periods // n_moments == period) for period in range(n_periods)]
    middles = np.array([np.median(times[period]) for period in periods])
    if model.loss.quantile is not None:
        # A quantile of the residuals would follow only the rows that changed least, or most. So the networks give each
        # row's change, and the quantile is of what they missed.
        changes = _predict_at(model, rows, [], []) / units - latest
        for period in periods:
            misses = (residuals - changes)[period].T
            residuals[period] = changes[period] + [
                weighted_quantile(each, model.loss.quantile, weights[period]) for each in misses
            ]
    levels = np.array([np.average(residuals[period], axis=0, weights=weights[period]) for period in periods])
    if model.encoder.columns[carrier.column].is_temporal:
        levels = without_season(middles * carrier.length / (365.25 * DAY), levels)

    slopes, deviations = np.array([forecast_slope(middles, each) for each in levels.T]).T
    constants, growths = _split_slope(slopes, latest[_spread_rows(len(data), _BLOCK_ROWS)], halfway)
    deviations = np.hypot(deviations, _LEAST_DEVIATION * slopes)
    zeros = np.zeros_like(slopes)
    after = _above_zero(Line(constants * units, growths, deviations * units), latest * units, model)
    return [Line(zeros, zeros, deviations * units), after]


def _above_zero(line: Line, predictions: Array, model: Model) -> Line:
    """Return a line by which a Poisson model falls only in proportion. `predictions` are (rows, targets) at its end."""
    if model.loss.name != "poisson":
        return line
    means = predictions.mean(axis=0)
    falls = np.divide(line.slopes.clip(max=0), means, out=np.zeros(len(means)), where=means > 0)
    growths = line.growths + falls
    lost = (growths.clip(-_MOST_FALL) - growths) * means
    return Line(line.slopes.clip(0), growths.clip(-_MOST_FALL), np.hypot(line.deviations, lost))


def _predict_at(model: Model, rows: TrainingRows, clocks: list[Number], readings: list[float]) -> Array:
    """Return (rows, targets) predictions with the clocks set to these readings."""
    assert isinstance(model.encoder, TableEncoder)
    n_rows = len(rows.data)
    moved = rows.take(np.arange(n_rows))
    for clock, reading in zip(clocks, readings, strict=True):
        set_clock(model.encoder, moved, slice(None), clock, reading)
    outputs = []
    for block in model.encoder.assemble(moved.extracted, n_rows, np.float32, _BLOCK_ROWS, rows.folds):
        outputs.append(model.outputs_from([block @ network.layers[0].weights for network in model.networks]))
    return np.concatenate(outputs).reshape(n_rows, -1)


def set_clock(encoder: TableEncoder, rows: TrainingRows, which: slice, clock: Number, reading: float) -> None:
    """Set a clock in some of the rows, in place."""
    values, positions = rows.extracted[clock.used]
    values[clock.part][which] = reading
    for feature, its_positions in zip(encoder.used[clock.used].one_hot, positions, strict=True):
        if feature.part == "date":  # a later one is unknown
            its_positions[which] = -1
