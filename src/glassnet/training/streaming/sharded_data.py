"""A streamed table as training data: its shards, with the sample that stands for them."""

import hashlib
import math
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset, compute_class_weights
from glassnet.data.sampling import Sample, read_again, table_changed
from glassnet.data.table import Column, Table
from glassnet.errors import ignore
from glassnet.evaluation.duplicates import combine_hashes
from glassnet.evaluation.grouping import Grouping
from glassnet.evaluation.metrics import FoldPredictions, Part, usual_bounds
from glassnet.evaluation.related_rows import RelatedRows
from glassnet.evaluation.running_metrics import most_tested
from glassnet.evaluation.splits import N_FOLDS, Split
from glassnet.io.partitions import B, Partition
from glassnet.model import Model
from glassnet.preprocessing.base import N_CROSS_FITTING_FOLDS, ColumnEncoder, Extracted
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.training.streaming.backend import Backend, Shards
from glassnet.training.streaming.categories import find_categories
from glassnet.training.streaming.records import (
    ROW_NUMBER,
    SPLIT_KEY,
    TIME,
    WEIGHT,
    RecordLayout,
    RowFilter,
    without_padding,
)
from glassnet.training.streaming.sharding import Sharding, plan_sharding
from glassnet.training.streaming.tasks import EncodedShard
from glassnet.training.tabular.config import TabularConfig
from glassnet.training.tabular.data import ReadPartition, TrainEpoch, TrainingData, ValidationPlan
from glassnet.training.tabular.inputs import NetworkInputs
from glassnet.training.tabular.statistics import DatasetStats
from glassnet.training.tabular.target_transform import TargetTransform

FEWEST_FOR_ONE_FIT = 200_000  # rows, from which the model can do without its test rows, and so be scored itself
ONE_FIT_TEST_SHARE = 0.05
FEWEST_SPLIT_KEYS = 4000  # distinct rows or groups in the sample, from which any share of them is a fair share
_MOSTLY_DISTINCT = 0.9


@dataclass(frozen=True, eq=False)
class ShardedData(TrainingData[RowFilter]):
    sample: Dataset
    encoder: TableEncoder
    sample_records: Array
    layout: RecordLayout
    sharding: Sharding
    shards: Shards
    holdout: RowFilter = field(default_factory=RowFilter)
    class_weights: Array | None = None
    group_column: str | None = None

    @classmethod
    def shuffle(
        cls,
        source: Sample[B],
        sample: Dataset,
        encoder: TableEncoder,
        grouping: Grouping,
        read_partition: ReadPartition[B],
        config: TabularConfig,
        backend: Backend,
    ) -> "ShardedData":
        """Read every partition, and shuffle its rows into shards."""
        schema = encoder.schema
        related = grouping.related
        if related and related.name is not None and related.name not in schema.used:
            schema = replace(schema, used=[*schema.used, related.name])
        read: Callable[[B], Dataset] = partial(
            read_partition, schema, [each.summarize(None) for each in sample.targets]
        )
        categories = find_categories(source, sample, encoder, read, backend.map)
        layout = RecordLayout.for_sample(sample, encoder, categories, grouping.duplicates)
        if related:
            read = partial(_read_with_groups, read, related)
        n_numeric = encoder.learn(sample).n_numeric_parts
        sharding = plan_sharding(sum(source.n_labelled), n_numeric, config, backend.count_workers())
        n_shards = sharding.n_shards
        arguments = []
        shapes = []
        for (partition, row_numbers), n_labelled in zip(source.partitions, source.n_labelled, strict=True):
            if n_labelled:
                arguments.append((partition, row_numbers, n_labelled))
                shapes.append((n_shards, math.ceil(n_labelled / n_shards), layout.n_fields))
        shards = backend.shuffle(partial(_split_partition, read, layout, n_shards), arguments, shapes, sharding)
        return cls(sample, encoder, layout.pack(sample), layout, sharding, shards)

    @property
    def n_shards(self) -> int:
        return self.sharding.n_shards

    @property
    def n_replicas(self) -> int:
        return self.sharding.n_replicas

    @cached_property
    def statistics(self) -> DatasetStats:
        categorical = [column for column in self.layout.columns if column.spellings is not None]
        counts = {each.name: (each.text()[0], np.zeros(len(each.text()[0]))) for each in categorical}
        weights = {name: np.zeros(len(spellings)) for name, (spellings, _) in counts.items()}
        parts = []
        for part, part_counts in self.shards.map(
            partial(_shard_statistics, self.layout, self.holdout, self.class_weights)
        ):
            if part:
                parts.append(part)
            for name, (codes, n_rows, sums) in part_counts.items():
                counts[name][1][codes] += n_rows
                weights[name][codes] += sums
        category_weights = weights if self.layout.has_weights else None
        return replace(DatasetStats.merge(parts), category_counts=counts, category_weights=category_weights)

    def with_class_weights(self, class_weight: Mapping[Any, float] | str) -> tuple[Self, Array]:
        [targets] = self.sample.targets
        assert targets.labels is not None
        factors = compute_class_weights(class_weight, targets.labels, np.array(self.statistics.priors[0]))
        sample = self.sample.with_class_weights(factors).for_training(ignore)
        records = self.sample_records[factors[targets.values] > 0]
        return replace(self, sample=sample, sample_records=records, class_weights=factors), factors

    def cross_fitting_folds(self) -> Array:
        return _cross_fitting_folds(self.sample_records, self.period_starts)

    @property
    def period_starts(self) -> Array | None:
        """When each cross-fitting fold but the first begins, if the folds are periods."""
        if self.sample.times is None or self.sample.groups is not None:
            return None
        shares = np.arange(1, N_CROSS_FITTING_FOLDS) / N_CROSS_FITTING_FOLDS
        return np.asarray(np.quantile(self.sample_records[:, TIME], shares))

    def epochs(
        self, sample: Dataset, validation_rows: list[Array], inputs: NetworkInputs
    ) -> AbstractContextManager[TrainEpoch]:
        folds = [self._validation_filter(sample, rows) for rows in validation_rows]
        return self.shards.training(ShardEncoder(self, folds, inputs))

    def _validation_filter(self, sample: Dataset, rows: Array) -> RowFilter:
        """Return the filter for these rows of the sample, and all rows of the table that must go with them."""
        if sample.groups is None and sample.times is not None:
            return RowFilter.for_periods(sample.times, rows)
        # A row is best known by its values, since a Dask collection may give its rows in another order each time.
        keys = self.sample_records[:, SPLIT_KEY]
        are_single_rows = self.layout.split_by != "group" and len(np.unique(keys)) > _MOSTLY_DISTINCT * len(keys)
        if sample.groups is not None or are_single_rows:
            return RowFilter(split_keys=np.unique(keys[rows]))
        return RowFilter(row_numbers=self.sample_records[rows, ROW_NUMBER])

    def plan_validation(self, sample_splits: list[Split]) -> ValidationPlan[RowFilter]:
        most_tested = self._most_tested
        n_keys = len(np.unique(self.sample_records[:, SPLIT_KEY]))
        # With times, the test rows must be the latest, and the model cannot do without those.
        may_test_any_share = n_keys >= FEWEST_SPLIT_KEYS and len(sample_splits) == 1 and not self.layout.has_times

        if may_test_any_share and self.statistics.n_rows >= FEWEST_FOR_ONE_FIT:
            holdout = RowFilter(share=min(ONE_FIT_TEST_SHARE, most_tested / self.statistics.n_rows))
            if holdout.is_for_testing(self.sample_records).any() and self._keeps_every_class(holdout):
                return ValidationPlan([holdout], holdout.share, refits=False)
        if may_test_any_share and self.sample.table.is_sample:  # a fifth of the table, and not only of the sample
            return ValidationPlan([RowFilter(share=1 / N_FOLDS, most_tested=most_tested)], 1 / N_FOLDS)
        holdouts = [self._test_filter(split, most_tested // len(sample_splits)) for split in sample_splits]
        return ValidationPlan(holdouts, None if self.sample.table.is_sample else 1 / N_FOLDS)

    def _keeps_every_class(self, holdout: RowFilter) -> bool:
        is_kept = holdout.allows_training(self.sample_records)
        classes = [each.values for each in self.sample.targets if each.n_classes]
        return all(len(np.unique(values[is_kept])) == len(np.unique(values)) for values in classes)

    def _test_filter(self, split: Split, most_tested: int) -> RowFilter:
        sample = self.sample
        keys = np.unique(self.sample_records[split.test, SPLIT_KEY])
        if sample.times is None:
            return RowFilter(split_keys=keys, most_tested=most_tested)
        first_time = sample.times[split.test].min(keepdims=True)
        return RowFilter(None, None if sample.groups is None else keys, None, first_time, most_tested)

    def across_groups(self, sample_splits: list[Split]) -> list[RowFilter]:
        return [RowFilter(row_numbers=self.sample_records[split.test, ROW_NUMBER]) for split in sample_splits]

    def later_rows(self, sample_split: Split, column: str) -> RowFilter:
        time_field = self.layout.field_of(column)
        first_time = self.sample_records[sample_split.test, time_field].min()
        boundaries = np.array([first_time, np.inf])  # a missing date sorts after both
        return RowFilter(time_boundaries=boundaries, most_tested=self._most_tested, time_field=time_field)

    @property
    def _most_tested(self) -> int:
        n_outputs = sum(each.n_classes or 1 for each in self.sample.targets)
        return most_tested(n_outputs)

    def without(self, holdout: RowFilter) -> Self:
        rows = np.flatnonzero(holdout.allows_training(self.sample_records))
        return replace(self, sample=self.sample.take(rows), sample_records=self.sample_records[rows], holdout=holdout)

    def predict(self, model: Model, holdout: RowFilter) -> FoldPredictions:
        is_tested = holdout.is_for_testing(self.sample_records)
        share = holdout.most_tested / max(1.0, is_tested.mean() * self.statistics.n_rows)
        parts = self.shards.map(partial(_predict_shard, model, self.layout, holdout, share))
        return FoldPredictions.from_parts(model, list(filter(None, parts)), self.sample.take(np.flatnonzero(is_tested)))

    def digest(self) -> bytes:
        parts = [super().digest(), bytes([self.n_replicas]), *self.shards.map(_digest)]
        return hashlib.sha256(b"".join(parts)).digest()


def _read_with_groups(read: Callable[[B], Dataset], related: RelatedRows, block: B) -> Dataset:
    data = read(block)
    return replace(data, groups=related.groups(data.table))


def _cross_fitting_folds(records: Array, period_starts: Array | None) -> Array:
    if period_starts is not None:
        return np.asarray(period_starts.searchsorted(records[:, TIME]))
    return (records[:, SPLIT_KEY] % N_CROSS_FITTING_FOLDS).astype(np.intp)


def _split_partition(
    read: Callable[[B], Dataset],
    layout: RecordLayout,
    n_shards: int,
    partition: Partition[B],
    row_numbers: range,
    n_labelled: int,
) -> Array:
    """Shuffle a partition's rows evenly among the shards. However the table is sorted, each shard gets its share."""
    records = layout.pack(read(read_again(partition, row_numbers)))
    if len(records) > n_labelled:
        raise table_changed()
    slices = np.full((n_shards, math.ceil(n_labelled / n_shards), layout.n_fields), np.nan)
    order = np.random.default_rng(row_numbers.start).permutation(len(records))
    slices[(row_numbers.start + order) % n_shards, order // n_shards] = records
    return slices


class ShardEncoder:
    """Makes a shard's records into what the members read, as the sample was. It may be sent to another process."""

    def __init__(self, data: ShardedData, folds: list[RowFilter], inputs: NetworkInputs) -> None:
        self.layout = data.layout
        self.holdout = data.holdout
        self._class_weights = data.class_weights
        self._statistics = replace(data.statistics, category_counts=None, category_weights=None)
        self._folds = folds
        self._period_starts = data.period_starts
        self._encoder = inputs.encoder
        self._n_bins = inputs.n_bins
        self._whitening = inputs.whitening
        # What each code of a categorical column stands for is worked out once, and then looked up.
        self._by_code: dict[str, Extracted] = {}
        for encoder, column in self._with_encoders(self.layout.columns):
            if encoder.is_categorical and not encoder.uses_targets:
                every_code = replace(column, values=np.arange(len(column.text()[0])))
                self._by_code[column.name] = encoder.extract(every_code, Table([], len(every_code.values)), ignore)

    def _with_encoders(self, columns: list[Column]) -> list[tuple[ColumnEncoder, Column]]:
        """Pair each encoder with its column. A fit for new groups reads one column fewer than the records have."""
        by_name = {column.name: column for column in columns}
        return [(encoder, by_name[encoder.name]) for encoder in self._encoder.used]

    def __call__(self, records: Array) -> EncodedShard:
        records = records[self.holdout.allows_training(records)]
        data = _training_targets(self.layout, self._class_weights, records)
        folds = _cross_fitting_folds(records, self._period_starts)
        extracted = []
        for encoder, column in self._with_encoders(self.layout.unpack_columns(records)):
            if column.name in self._by_code:
                values, positions = self._by_code[column.name]
                extracted.append(
                    ([each[column.values] for each in values], [each[column.values] for each in positions])
                )
            else:
                extracted.append(encoder.extract_training_rows(column, data.table, folds))
        inputs = NetworkInputs(self._encoder, extracted, len(records), self._n_bins, folds, self._whitening)
        examples = TargetTransform(data, self._statistics).examples(inputs.rows)
        without_bins = inputs.select(with_bins=False)
        training_rows = [np.flatnonzero(fold.allows_training(records)).astype(np.int32) for fold in self._folds]
        return EncodedShard(examples, without_bins, inputs.rows.only(without_bins), training_rows)


def _training_targets(layout: RecordLayout, class_weights: Array | None, records: Array) -> Dataset:
    data = layout.unpack_targets(records)
    return data if class_weights is None else data.with_class_weights(class_weights)


def _shard_statistics(
    layout: RecordLayout, holdout: RowFilter, class_weights: Array | None, records: Array
) -> tuple[DatasetStats | None, dict[str, Any]]:
    """Return the statistics of a shard's training rows, and each categorical column's codes, counts and weights."""
    records = records[holdout.allows_training(records)]
    data = _training_targets(layout, class_weights, records)
    has_weight = len(data) and (data.weights is None or data.weights.any())
    counts = {}
    for column, fields in zip(layout.columns, layout.column_fields(records), strict=True):
        if column.spellings is not None:
            codes = fields.astype(np.int32)
            present, n_rows = np.unique(codes, return_counts=True)
            counts[column.name] = present, n_rows, np.bincount(codes, records[:, WEIGHT])[present]
    return DatasetStats.of(data) if has_weight else None, counts


def _predict_shard(model: Model, layout: RecordLayout, holdout: RowFilter, share: float, records: Array) -> Part | None:
    """Predict this share of a shard's test rows."""
    records = without_padding(records[holdout.is_for_testing(records)])
    lots = combine_hashes(np.zeros(len(records), np.uint64), [records[:, ROW_NUMBER]] * 3) / 2**64
    records = records[lots <= share]
    if not len(records):
        return None
    data = layout.unpack_targets(records)
    everyone = np.arange(len(records))
    used = {column.name: column.take(everyone) for column in layout.unpack_columns(records)}
    blank = np.zeros(len(records), np.int8)
    columns = [used.get(name) or Column(name, blank) for name in model.encoder.names]
    table = replace(data.table, columns=columns, is_named=model.encoder.is_named)
    outputs = model.outputs(table, ignore)
    return data, outputs, usual_bounds(model, table, outputs)


def _digest(records: Array) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(records).data).digest()
