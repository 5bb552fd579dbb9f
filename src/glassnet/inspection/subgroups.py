"""Scores and calibration, with confidence intervals, for the test rows that share a column's value."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.data.cell_text import commonest_text
from glassnet.data.table import Column, Table
from glassnet.evaluation.metrics import TargetPredictions
from glassnet.evaluation.splits import FEWEST_TO_SCORE
from glassnet.inspection.metric_intervals import calibration, metric_intervals
from glassnet.preprocessing.base import ColumnEncoder
from glassnet.preprocessing.category import CategoryEncoder
from glassnet.preprocessing.inference import infer_encoder

_MOST_SUBGROUPS = 20
_N_BINS = 5
_MISSING = "(missing)"
_OTHERS = "(others)"


class Subgroup(NamedTuple):
    value: str  # of the column, or a range of them
    n_rows: int
    # For each target:
    metrics: list[dict[str, Any]]
    intervals: list[dict[str, Any]]
    calibration: list[dict[str, Any] | None]


def encoder_for(column: Column, table: Table, known: ColumnEncoder | None) -> ColumnEncoder:
    """Return what reads a column of subgroups: the model's own encoder, or else one for its kind."""
    encoder = known if known and known.is_used else infer_encoder(column, table)
    if not encoder.is_used or encoder.is_text:
        return CategoryEncoder.for_column(column, table, "")
    if encoder is known or encoder.is_categorical:
        return encoder
    return encoder.as_asked(column, table)  # which reads a word among numbers or dates as missing


def score_subgroups(encoder: ColumnEncoder, table: Table, all_predictions: list[TargetPredictions]) -> list[Subgroup]:
    """Score each subgroup. The table has their one column, with a row for each prediction."""
    subgroups = []
    for value, rows in _split(encoder, table):
        metrics, intervals, calibrations = zip(*(_score(each, rows) for each in all_predictions), strict=True)
        subgroups.append(Subgroup(value, len(rows), list(metrics), list(intervals), list(calibrations)))
    return subgroups


def _score(whole: TargetPredictions, rows: Array) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any] | None]:
    """Return one target's metrics, intervals and calibration in these rows."""
    own = whole.take(rows)
    if len(rows) < FEWEST_TO_SCORE:  # whose scores could give a row's own values away
        return dict.fromkeys(own.metrics()), {}, None
    if own.groups is not None and not np.ptp(own.groups):  # within one group, it is the rows that vary
        own = replace(own, groups=None)
    return own.metrics(), metric_intervals(own), calibration(own, whole.positive)


def _split(encoder: ColumnEncoder, table: Table) -> list[tuple[str, Array]]:
    """Return each subgroup's name and rows. Those too small to score are joined."""
    [column] = table.columns
    codes, names = _codes(encoder, encoder.parse(column, table))
    sizes = np.bincount(codes + 1)[1:]
    kept = np.argsort(-sizes, kind="stable")[:_MOST_SUBGROUPS]
    kept = kept[sizes[kept] >= FEWEST_TO_SCORE]
    if not encoder.is_categorical or column.order:
        kept.sort()

    subgroups = []
    for code in kept:
        rows = np.flatnonzero(codes == code)
        subgroups.append((names[code] if names else commonest_text(column, rows), rows))
    if (codes < 0).sum() >= FEWEST_TO_SCORE:
        subgroups.append((_MISSING, np.flatnonzero(codes < 0)))
        kept = np.append(kept, -1)
    others = np.flatnonzero(~np.isin(codes, kept))
    return [*subgroups, (_OTHERS, others)] if len(others) else subgroups


def _codes(encoder: ColumnEncoder, parsed: Column) -> tuple[Array, list[str]]:
    """Return each row's subgroup, or −1 for a missing value, and the subgroups' names if they are ranges."""
    if isinstance(encoder, CategoryEncoder):
        categories, codes = encoder.categories(parsed)
        ranks = {category: rank for rank, category in enumerate(encoder.normalized(parsed.order))}
        by_category = [ranks.get(each, len(ranks) + code) if each else -1 for code, each in enumerate(categories)]
        return np.array(by_category)[codes], []

    values = parsed.dates(None)[0] if parsed.is_datetime else encoder.sort_keys(parsed)
    is_present = values == values
    codes = np.full(len(values), -1)
    codes[is_present], names = _periods(values[is_present]) if parsed.is_datetime else _ranges(values[is_present])
    return codes, names


def _periods(moments: Array) -> tuple[Array, list[str]]:
    """Return the days, months or years, whichever are first few enough, or else ranges of years."""
    for unit in "DMY":
        periods, codes = np.unique(moments.astype(f"datetime64[{unit}]"), return_inverse=True)
        if len(periods) <= _MOST_SUBGROUPS:
            return codes, [str(each) for each in periods]
    return _ranges(periods.astype(float)[codes] + 1970)


def _ranges(values: Array) -> tuple[Array, list[str]]:
    """Return a code for each of a few distinct numbers, or else for each range that has about a fifth of the rows."""
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) <= _MOST_SUBGROUPS:
        return codes, []
    quantiles = np.quantile(values, np.arange(1, _N_BINS) / _N_BINS)
    # A value that many rows have, such as 0, gets a range to itself.
    edges = np.unique(distinct[distinct.searchsorted(quantiles, "right").clip(max=len(distinct) - 1)])
    gaps = np.diff(edges, prepend=distinct[0])
    edges = np.unique([_round_edge(edge, gap) for edge, gap in zip(edges.tolist(), gaps.tolist(), strict=True)])
    texts = [str(edge).removesuffix(".0") for edge in edges]
    middle = [f"{low} to under {high}" for low, high in pairwise(texts)]
    return edges.searchsorted(values, "right"), [f"under {texts[0]}", *middle, f"{texts[-1]} or more"]


def _round_edge(edge: float, gap: float) -> float:
    """Return it to two digits of the gap below it, so that it reads easily and is no row's own value."""
    return round(edge, 1 - math.floor(math.log10(gap))) + 0  # and never -0
