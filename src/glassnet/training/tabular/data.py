"""The rows that a table model learns from, behind one interface whether they are in memory or streamed."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Self, TypeAlias, TypeVar

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset, compute_class_weights, unlabelled_notice
from glassnet.data.missing_codes import MissingValues
from glassnet.data.sampling import Sample
from glassnet.data.schema import InputSchema
from glassnet.data.table import Column
from glassnet.data.targets import TargetSummary
from glassnet.engines.contract import Engine, Loss
from glassnet.errors import GlassnetError, Notify, ignore, listed
from glassnet.evaluation import duplicates, leakage, splits
from glassnet.evaluation.grouping import Grouping
from glassnet.evaluation.metrics import FoldPredictions
from glassnet.evaluation.related_rows import RelatedRows
from glassnet.evaluation.splits import Split
from glassnet.io.partitions import B
from glassnet.model import Model
from glassnet.options import as_typed
from glassnet.preprocessing.base import N_CROSS_FITTING_FOLDS, ColumnEncoder, IgnoredColumn
from glassnet.preprocessing.coded_inputs import missing_code_notices, with_missing_codes
from glassnet.preprocessing.codes import as_category
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.preprocessing.inference import infer_encoders
from glassnet.preprocessing.text import TextCategoryEncoder
from glassnet.training.loop import train_epoch
from glassnet.training.tabular.config import TabularConfig
from glassnet.training.tabular.statistics import DatasetStats

if TYPE_CHECKING:
    from glassnet.training.streaming.backend import Backend
    from glassnet.training.tabular.inputs import NetworkInputs
    from glassnet.training.tabular.members import EnsembleMember

TINY = 50  # rows; with fewer, their order would show in the model
# So that encoding leaves most of a time limit for training.
_CELLS_PER_SECOND = 1_000_000
_FEWEST_SUBSAMPLED = 1000

H = TypeVar("H")  # how a `TrainingData` tells which of its rows are held out for testing
TrainEpoch: TypeAlias = Callable[[Engine, Sequence["EnsembleMember"]], list[Loss]]
ReadPartition: TypeAlias = Callable[[InputSchema, Sequence[TargetSummary], B], Dataset]


@dataclass(frozen=True)
class ValidationPlan(Generic[H]):
    """Which rows the scores come from."""

    holdouts: list[H] = field(default_factory=list)  # one for each fold
    test_share: float | None = None  # of the rows, if a single holdout has a known one
    refits: bool = True  # otherwise there is one holdout, and the model that is scored on it is the one that is kept


class TrainingData(ABC, Generic[H]):
    """A table as a fit sees it: a sample, statistics of all the rows, epochs over them, and holdouts."""

    sample: Dataset  # parsed; all of the rows, if they are in memory
    encoder: TableEncoder  # not yet fitted
    group_column: str | None  # an input that names the sample's groups, so that a model can tell a new one

    @property
    def n_shards(self) -> int:
        """How many parts an epoch must be cut into, or 0 if it may be taken whole."""
        return 0

    @property
    def n_replicas(self) -> int:
        """How many of those parts a member takes at once."""
        return 1

    @property
    @abstractmethod
    def statistics(self) -> DatasetStats: ...

    @cached_property
    def input_hashes(self) -> Array:
        """A hash of each row of the sample."""
        return duplicates.hash_rows(self.sample.table, self.encoder)

    @cached_property
    def grouped_sample(self) -> Dataset:
        """The sample with its duplicates as groups, unless it has groups or times already."""
        if self.sample.has_groups_or_times:
            return self.sample
        found = duplicates.find_duplicates(self.sample, self.encoder, self.input_hashes)
        return replace(self.sample, groups=found.groups)

    @abstractmethod
    def with_class_weights(self, class_weight: Mapping[Any, float] | str) -> tuple[Self, Array]:
        """Return it with each row's weight multiplied by its class's, and those class weights."""

    def reduced(self, seconds: float, random: np.random.Generator) -> tuple[Self, bool]:
        """Return the rows to fit in so many seconds, and whether some had to be left out for that."""
        return self, False

    @abstractmethod
    def cross_fitting_folds(self) -> Array:
        """Return a fold for each row of the sample. Rows that must stay on one side of a split share one."""

    @abstractmethod
    def epochs(
        self, sample: Dataset, validation_rows: list[Array], inputs: "NetworkInputs"
    ) -> AbstractContextManager[TrainEpoch]:
        """Give the function that trains members for an epoch, without the rows that they are validated on.

        `validation_rows` are each fold's rows of `sample`, which has the groups or times that they were chosen by.
        """

    @abstractmethod
    def plan_validation(self, sample_splits: list[Split]) -> ValidationPlan[H]:
        """Extend splits of the sample to all of the rows."""

    @abstractmethod
    def across_groups(self, sample_splits: list[Split]) -> list[H]:
        """Return holdouts for splits that part the sample's groups."""

    @abstractmethod
    def later_rows(self, sample_split: Split, column: str) -> H:
        """Return the holdout for a split of the sample by this column's dates."""

    @abstractmethod
    def without(self, holdout: H) -> Self:
        """Return the rows that a model may learn from if it is to be tested on this holdout."""

    @abstractmethod
    def predict(self, model: Model, holdout: H) -> FoldPredictions: ...

    def for_known_groups(self) -> Self:
        """Return it to be validated on single rows, with the `group_column` as an input."""
        return replace(self, sample=replace(self.sample, groups=None), group_column=None)  # type: ignore[type-var]

    def for_new_groups(self) -> Self:
        """Return it to be validated on whole groups, without the `group_column`."""
        columns = [_for_new_groups(each) if each.name == self.group_column else each for each in self.encoder.columns]
        encoder = replace(self.encoder, columns=columns)
        sample = replace(self.sample, times=None)  # or else no group that began with the others could be left out
        return replace(self, sample=sample, encoder=encoder, group_column=None)  # type: ignore[type-var]

    def digest(self) -> bytes:
        """Return a hash of every value that training reads."""
        data = self.sample
        digest = hashlib.sha256(repr(self.encoder).encode(errors="replace"))
        for column in data.table.columns:
            digest.update(repr(column.spellings).encode(errors="replace"))
        arrays = [column.values for column in data.table.columns] + [each.values for each in data.targets]
        for array in [*arrays, data.weights, data.groups, data.times]:
            digest.update(b"none" if array is None else np.ascontiguousarray(array).view(np.uint8).data)
        return digest.digest()


@dataclass(frozen=True, eq=False)
class InMemoryData(TrainingData[Split]):
    sample: Dataset
    encoder: TableEncoder
    group_column: str | None = None

    @cached_property
    def statistics(self) -> DatasetStats:
        return DatasetStats.of(self.sample)

    def with_class_weights(self, class_weight: Mapping[Any, float] | str) -> tuple[Self, Array]:
        [targets] = self.sample.targets
        assert targets.labels is not None
        totals = np.bincount(targets.values, self.sample.weights, targets.n_classes)
        factors = compute_class_weights(class_weight, targets.labels, totals)
        return replace(self, sample=self.sample.with_class_weights(factors).for_training(ignore)), factors

    def reduced(self, seconds: float, random: np.random.Generator) -> tuple[Self, bool]:
        data = self.sample
        affordable = max(_FEWEST_SUBSAMPLED, _CELLS_PER_SECOND * seconds / (len(self.encoder.used) + 1))
        if len(data) > affordable:
            return replace(self, sample=splits.subsample(data, affordable, random)), True
        if len(data) < TINY and not data.has_groups_or_times:
            return replace(self, sample=duplicates.merge_duplicates(data, self.encoder)), False
        return self, False

    def cross_fitting_folds(self) -> Array:
        return splits.assign_folds(self.grouped_sample, N_CROSS_FITTING_FOLDS, np.random.default_rng(0))

    def epochs(
        self, sample: Dataset, validation_rows: list[Array], inputs: "NetworkInputs"
    ) -> AbstractContextManager[TrainEpoch]:
        return nullcontext(lambda engine, members: train_epoch(engine, [member.run for member in members]))

    def plan_validation(self, sample_splits: list[Split]) -> ValidationPlan[Split]:
        return ValidationPlan(sample_splits, test_share=1 / splits.N_FOLDS)

    def across_groups(self, sample_splits: list[Split]) -> list[Split]:
        return sample_splits

    def later_rows(self, sample_split: Split, column: str) -> Split:
        return sample_split

    def without(self, holdout: Split) -> Self:
        return replace(self, sample=self.sample.take(holdout.train))

    def predict(self, model: Model, holdout: Split) -> FoldPredictions:
        return FoldPredictions.of(model, self.sample.take(holdout.test), ignore)


def _for_new_groups(column: ColumnEncoder) -> ColumnEncoder:
    """Return what is left of the column that names the groups: its words, if it is text."""
    if isinstance(column, TextCategoryEncoder):
        return column.without_categories()
    return IgnoredColumn(column.name, "it names the groups")


def parse_columns(
    dataset: Dataset, kinds: Mapping[str, str] | None, ignored: Mapping[str, str], missing_values: MissingValues = None
) -> tuple[Dataset, TableEncoder]:
    """Decide each column's kind, as `infer_encoders` does. Return the dataset parsed, and its unfitted encoder."""
    columns, parsed = infer_encoders(dataset.table, kinds, ignored, targets=dataset.targets, weights=dataset.weights)
    return with_missing_codes(replace(dataset, table=parsed), TableEncoder(columns, parsed.is_named), missing_values)


def prepare(
    source: Sample[B],
    sample: Dataset,
    encoder: TableEncoder,
    grouping: Grouping,
    read_partition: ReadPartition[B],
    config: TabularConfig,
    backend: "Backend",
    notify: Notify,
) -> TrainingData[Any]:
    """Return a table as training data. `train` and the estimators' `fit` both come through here.

    `sample` and `encoder` are what `parse_columns` and `group_rows` made of the usable rows of the source's block.
    """
    related = grouping.related
    code_notices = missing_code_notices(encoder, config.missing_values)
    for notice in [*_left_out_notices(encoder), *code_notices, *leakage_notices(sample, encoder)]:
        notify(notice)
    if related:
        notify(_related_rows_notice(related))
    group_column = related.name if related and related.is_named_by_input else None
    if related and related.are_codes:
        sample, encoder = _with_category(sample, encoder, related.columns[0].name)

    data: TrainingData[Any]
    if source.is_streamed:
        from glassnet.training.streaming.sharded_data import ShardedData

        data = ShardedData.shuffle(source, sample, encoder, grouping, read_partition, config, backend)
        data = replace(data, group_column=group_column)
    else:
        data = InMemoryData(sample, encoder, group_column)

    if not source.is_whole:  # so the unlabelled rows have not been counted yet
        n_labelled = data.statistics.n_rows if sample.weights is None else sum(source.n_labelled)
        if n_labelled < source.n_rows:
            notify(unlabelled_notice(source.n_rows - n_labelled, [each.name for each in sample.targets]))
    return data


def _with_category(sample: Dataset, encoder: TableEncoder, name: str) -> tuple[Dataset, TableEncoder]:
    """Read a column of whole numbers as a category. As a number that names groups, no single one could be learned."""
    spellings, codes = sample.table.column(name).text()
    column = Column(name, codes, [each.removesuffix(".0") for each in spellings])
    table = replace(sample.table, columns=[column if each.name == name else each for each in sample.table.columns])
    columns = [as_category(column, table) if each.name == name else each for each in encoder.columns]
    return replace(sample, table=table), replace(encoder, columns=columns)


def check_has_inputs(encoder: TableEncoder, name: str) -> None:
    if not encoder.used:
        reasons = "".join(f"; {column.name!r}: {column.reason}" for column in encoder.columns[:3])
        raise GlassnetError(f"{name} has no column to learn from besides the target{reasons}")


def _related_rows_notice(related: RelatedRows) -> str:
    if related.name is not None:
        subject = f"Rows with the same {related.name!r} have"
    else:
        subject = "Many rows are near duplicates of others, and have"
    if related.is_named_by_input:
        return f"{subject} like targets, so the model has a second ensemble, for rows with a new one."
    return f"{subject} like targets, so those are groups, which stay on one side of each split."


def _left_out_notices(encoder: TableEncoder) -> list[str]:
    """Return notices of the columns that are left out though they hold something."""
    notices = []
    left_out: dict[str, list[str]] = {}
    for column in encoder.columns:
        if isinstance(column, IgnoredColumn) and column.is_surprising:
            left_out.setdefault(column.reason, []).append(column.name)
    for reason, names in left_out.items():
        subject = f"columns {listed(names)}" if len(names) > 1 else f"column {listed(names)}"
        cure = f"To keep a column, give it a kind with {as_typed('column_kinds')}."
        notices.append(f"Left out {subject}: {reason}. {cure}")
    return notices


def leakage_notices(sample: Dataset, encoder: TableEncoder) -> list[str]:
    notices = []
    for target, names in leakage.leaking_columns(sample, encoder).items():
        verb = "each predict" if len(names) > 1 else "predicts"
        notices.append(
            f"Possible target leakage: {listed(names, 4)} {verb} {listed([target])} almost exactly. If a column will"
            f" not be known when you predict, leave it out with {as_typed('column_kinds', {names[0]: 'ignore'})}."
        )
    return notices
