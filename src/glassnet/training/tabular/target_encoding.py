"""Giving a table's encoder the feature crosses that pay.

A search finds what single columns miss, but the networks may learn that anyway, and then statistics only do harm.
So one network is trained briefly with the crosses and one without, and their validation rows decide. The
fast effort mostly does without that trial, which would take as long as its training.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.data.table import Column
from glassnet.errors import ignore
from glassnet.model import sigmoid_count, wanted_outputs
from glassnet.preprocessing.base import N_CROSS_FITTING_FOLDS, Extracted
from glassnet.preprocessing.category import CategoryEncoder
from glassnet.preprocessing.crosses import Cross, CrossRows
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.threads import one_blas_thread
from glassnet.training.devices import engine_for
from glassnet.training.loop import descend
from glassnet.training.tabular.config import ARCHITECTURES, ResolvedConfig, TabularConfig
from glassnet.training.tabular.cross_search import CrossSearch, Part
from glassnet.training.tabular.data import TrainingData
from glassnet.training.tabular.inputs import FEWEST_FOR_SELECTION, NetworkInputs
from glassnet.training.tabular.members import EnsembleMember
from glassnet.training.tabular.statistics import DatasetStats
from glassnet.training.tabular.target_transform import TargetTransform

FEWEST_ROWS = 500
MOST_OUTPUTS = 10
FEWEST_REPLACED = 100  # categories
MOST_ROWS_PER_REPLACED = 50  # on average; with more, a category's own weights learn more than its mean says
_FEWEST_TRUSTED = 2500  # rows
_MOST_SEARCHED = 50_000  # rows
_MOST_PILOT_ROWS = 20_000
_PILOT_STEPS = 400
_PILOT_LAYERS = 64, 64
_LEAST_PILOT_GAIN = 0.01  # of the error
_LEAST_TOTAL_GAIN = 0.002  # of an untrained network's; longer training would make up less
_LEAST_PILOT_Z = 1.5
_ROWS_PER_SECOND = 5000  # of a time limit, which must leave nearly all of it for training
_MOST_DEVIATIONS = 5  # of a target from its mean


def with_crosses(
    encoder: TableEncoder,
    extracted: list[Extracted],
    folds: Array | None,
    data: TrainingData[Any],
    config: ResolvedConfig,
) -> tuple[TableEncoder, list[Extracted], Array | None]:
    """Return a fitted encoder, what it extracts from the sample, and the cross-fitting folds, with any crosses."""
    sample = data.sample
    if not _may_have_crosses(sample, config):
        return encoder, extracted, folds
    rows = _cross_rows(sample, data.cross_fitting_folds() if folds is None else folds)
    keyed, keyed_extracted = _with_wide_categories_as_keys(encoder, extracted, sample, rows.is_original)
    with one_blas_thread():
        crosses = _search(keyed, keyed_extracted, rows, config.effort.most_crosses)
    if not crosses:
        return encoder, extracted, folds

    parts = keyed.part_values(keyed_extracted)
    # The noise that hides single rows must not be repeatable without them.
    random = np.random.default_rng(list(hashlib.sha256(rows.targets.tobytes()).digest()))
    keyed = replace(keyed, crosses=[cross.fit(parts, rows, random) for cross in crosses])
    # Few rows, or a few heavy ones, may mislead the search.
    if not config.effort.has_trials and len(sample) >= _FEWEST_TRUSTED and sample.weights is None:
        return keyed, keyed_extracted, rows.folds
    pilot = Pilot(sample, rows.folds, config)
    errors, errors_with_crosses = pilot.errors([(encoder, extracted), (keyed, keyed_extracted)])
    gains = errors - errors_with_crosses
    is_smaller = keyed.sparse_width < encoder.sparse_width
    if pilot.is_clear(gains, errors) or (is_smaller and not pilot.is_clear(-gains, errors)):
        return keyed, keyed_extracted, rows.folds
    return encoder, extracted, folds


def _may_have_crosses(sample: Dataset, config: ResolvedConfig) -> bool:
    if sample.groups is not None and sample.times is not None:  # no folds could keep both apart
        return False
    most_rows = _ROWS_PER_SECOND * (config.given.time_limit or math.inf)
    n_outputs = sum(sigmoid_count(each.n_classes) if each.n_classes else 1 for each in sample.targets)
    return FEWEST_ROWS <= len(sample) <= most_rows and n_outputs <= MOST_OUTPUTS


def _cross_rows(sample: Dataset, folds: Array) -> CrossRows:
    weights = np.ones(len(sample)) if sample.weights is None else sample.weights / sample.weights.max()
    weights /= weights.mean()
    is_original = np.zeros(len(sample), bool)
    is_original[np.unique(sample.table.positions, return_index=True)[1]] = True
    visible = 1 - np.eye(N_CROSS_FITTING_FOLDS)
    if sample.times is not None:  # the folds are periods; each knows only earlier ones, as the rows to predict will
        visible = np.tri(N_CROSS_FITTING_FOLDS, k=-1)
    return CrossRows(_standardised_targets(sample, weights), weights, is_original, folds, visible)


def _standardised_targets(sample: Dataset, weights: Array) -> Array:
    """Return (rows, outputs): each numeric target, or an indicator of each class from the commonest down."""
    columns = []
    for each in sample.targets:
        if each.n_classes:
            indicators = wanted_outputs(each.values, each.n_classes, sigmoid_count(each.n_classes))
            columns += sorted(indicators.T, key=lambda indicator: -indicator.sum())
        else:
            columns.append(each.values / (np.abs(each.values).max() or 1))  # so that no square overflows
    targets = np.column_stack(columns).astype(np.float64)
    targets -= np.average(targets, axis=0, weights=weights)
    targets /= np.sqrt(np.average(targets**2, axis=0, weights=weights)).clip(1e-300)
    targets = targets.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
    return np.asarray(targets - np.average(targets, axis=0, weights=weights))


def _with_wide_categories_as_keys(
    encoder: TableEncoder, extracted: list[Extracted], sample: Dataset, is_original: Array
) -> tuple[TableEncoder, list[Extracted]]:
    """Replace the one-hot inputs of columns with many small categories. Their crosses then know the rare ones too."""
    if sample.table.is_sample:  # one-hot inputs learn from all of a streamed table, and crosses only from these rows
        return encoder, extracted
    by_name = {column.name: each for column, each in zip(encoder.used, extracted, strict=True)}
    columns = []
    for column, parsed in zip(encoder.columns, sample.table.columns, strict=True):
        if isinstance(column, CategoryEncoder) and _has_many_small_categories(column, parsed):
            column = column.as_key(parsed.take(np.flatnonzero(is_original)))
            values, _ = by_name[column.name]
            by_name[column.name] = values, [column.positions(parsed, ignore)]
        columns.append(column)
    return replace(encoder, columns=columns), list(by_name.values())


def _has_many_small_categories(encoder: CategoryEncoder, parsed: Column) -> bool:
    fewest = max(FEWEST_REPLACED, len(parsed.values) / MOST_ROWS_PER_REPLACED)
    if len(parsed.text()[0]) < fewest or encoder.vocabulary is not encoder.one_hot[0]:  # the latter has ranks
        return False
    return len(np.unique(encoder.categories(parsed)[1])) >= fewest


def _search(encoder: TableEncoder, extracted: list[Extracted], rows: CrossRows, most_crosses: int) -> list[Cross]:
    some = _some_rows(len(rows.folds), _MOST_SEARCHED)
    takes_numbers = len(encoder.numeric_features) < FEWEST_FOR_SELECTION
    parts = []
    for column, (all_values, all_positions) in zip(encoder.used, extracted, strict=True):
        if takes_numbers and not column.uses_targets:
            for number, values in zip(column.numeric, all_values, strict=True):
                is_moment = column.is_temporal and number.part == "seconds"
                parts.append(Part.of_number(column.name, number, values[some], is_moment))
        for category, positions in zip(column.one_hot, all_positions, strict=True):
            parts.append(Part.of_category(column.name, category.part, positions[some], bool(column.one_hot_inputs)))
    fewer = CrossRows(rows.targets[some], rows.weights[some], rows.is_original[some], rows.folds[some], rows.visible)
    return CrossSearch(parts, fewer).run(most_crosses)


def _some_rows(n_rows: int, most: int) -> Array:
    return np.sort(np.random.default_rng(0).permutation(n_rows)[:most])


class Pilot:
    """A small network's short training on some of the rows. The last fold validates it."""

    def __init__(self, sample: Dataset, folds: Array, config: ResolvedConfig) -> None:
        self._rows = _some_rows(len(sample), _MOST_PILOT_ROWS)
        rows = sample.without_inputs().take(self._rows)
        self._targets = TargetTransform(rows, DatasetStats.of(rows))
        self._folds = folds[self._rows]
        self._is_validated = self._folds == self._folds.max()
        self._n_bins = config.n_bins
        self._engine = engine_for("cpu", config.given.n_jobs)
        self._config = ResolvedConfig(TabularConfig(_PILOT_LAYERS), len(rows), config.n_numeric, config.n_outputs)
        epochs = math.ceil(_PILOT_STEPS * self._config.batch_size / len(rows))
        self._config = replace(self._config, given=replace(self._config.given, epochs=epochs))

    def errors(self, encodings: Sequence[tuple[TableEncoder, Sequence[Extracted]]]) -> list[Array]:
        """Return each validation row's weighted error at the best epoch, for each encoder and what it extracted."""
        members = [self._member(encoder, extracted) for encoder, extracted in encodings]
        rows = np.flatnonzero(self._is_validated)

        def validate(_: object) -> None:
            all_logits = self._engine.forward([member.run.member for member in members], [rows] * len(members))
            for member, logits in zip(members, all_logits, strict=True):
                member.record_validation(member.run.member.parameters, logits)

        descend(self._engine, [member.run for member in members], self._config.rounds, [validate])
        return [self._row_errors(member.best_logits, rows) for member in members]

    def _row_errors(self, logits: Array, rows: Array) -> Array:
        targets = self._targets
        if targets.loss.is_squared:
            return np.asarray(np.square(targets.residuals(logits, rows)).sum(axis=1))
        losses = targets.loss.row_losses(targets.wanted(rows), targets.numeric_outputs(logits))
        return np.asarray(losses.sum(axis=1) * targets.weights[rows])

    def _member(self, encoder: TableEncoder, extracted: Sequence[Extracted]) -> EnsembleMember:
        some = [([each[self._rows] for each in a], [each[self._rows] for each in b]) for a, b in extracted]
        rows = NetworkInputs(encoder, some, len(self._rows), self._n_bins, self._folds).rows
        return EnsembleMember(
            0,
            0,
            ARCHITECTURES[0],
            config=self._config,
            targets=self._targets,
            rows=rows,
            selected_inputs=np.arange(rows.dense.shape[1]),
            training_rows=np.flatnonzero(~self._is_validated),
            validation_rows=np.flatnonzero(self._is_validated),
            random=np.random.default_rng(0),
        )

    def is_clear(self, gains: Array, errors: Array) -> bool:
        """Return whether these gains on the validation rows' errors are large enough to matter, and beyond chance."""
        rows = np.flatnonzero(self._is_validated)
        untrained = self._row_errors(np.zeros((len(rows), self._targets.n_outputs)), rows)
        matters = gains.mean() > max(_LEAST_PILOT_GAIN * errors.mean(), _LEAST_TOTAL_GAIN * untrained.mean())
        return bool(matters and gains.mean() > _LEAST_PILOT_Z * gains.std() / math.sqrt(len(gains)))
