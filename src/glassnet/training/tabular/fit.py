"""Fitting a table model: an encoder, then a pair of ensemble members for each validation fold, then their average."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from glassnet import limits
from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.engines.contract import Engine
from glassnet.errors import GlassnetError, counted
from glassnet.evaluation import duplicates, splits
from glassnet.evaluation.row_hashes import some_row_hashes
from glassnet.model import Model
from glassnet.options import as_typed
from glassnet.preprocessing.base import EncoderContext
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.preprocessing.matrix import MatrixEncoder
from glassnet.preprocessing.rare_categories import with_bounded_categories
from glassnet.rows import Rows
from glassnet.training.callbacks import TimeLimit
from glassnet.training.history import History, log_loss_range
from glassnet.training.tabular import ensemble
from glassnet.training.tabular.backtest import Backtest, EarlierModel, with_recent_rows_heavier
from glassnet.training.tabular.config import ARCHITECTURES, ResolvedConfig, TabularConfig
from glassnet.training.tabular.data import TINY, InMemoryData, TrainEpoch, TrainingData
from glassnet.training.tabular.inputs import NetworkInputs
from glassnet.training.tabular.members import EnsembleMember, MemberSnapshot, train_group
from glassnet.training.tabular.pruning import pruned
from glassnet.training.tabular.slopes import TrainingRows, with_extrapolation
from glassnet.training.tabular.target_encoding import with_crosses
from glassnet.training.tabular.target_transform import TargetTransform

if TYPE_CHECKING:
    from glassnet.training.tabular.checkpointer import Checkpointer

FEWEST_FOR_VALIDATION = 15  # rows; with fewer, each is worth more for learning than for choosing an epoch
_BACKTEST_SHARE = 0.3  # of the time that is left
_BACKTEST_NUMBERS = 1000  # apart, in a checkpoint, which is more than the fits of any run
_WEIGHTS_AT_ONCE = 10_000_000  # of members in training, each of which takes a dozen copies


class TabularFit:
    """One fit. Making it fits the encoder and encodes the rows, and `run` trains the ensemble.

    If an input names the data's groups, the ensemble is for known groups, and there is a second fit for new ones.
    """

    def __init__(
        self,
        data: TrainingData[Any],
        config: TabularConfig,
        seed: int,
        class_weight: Mapping[Any, float] | str | None = None,
        deadline: float = math.inf,
        checkpointer: "Checkpointer | None" = None,
        number: int = 0,
    ) -> None:
        """`deadline` is by `time.monotonic`. `number` tells apart the fits that share a checkpointer."""
        self._deadline = deadline
        self._checkpointer = checkpointer
        self._number = number
        self._seed = seed
        self._random = np.random.default_rng(seed)
        self._backtest: Backtest | None = None
        self._trend_column: int | None = None
        self._notices: list[str] = []
        self._cuts: list[str] = []  # what was done to keep the time limit

        self._group_column = data.group_column
        self._fit_for_new_groups: TabularFit | None = None
        self.for_new_groups: tuple[Model, History] | None = None  # what that gave
        if data.group_column:
            halfway = (time.monotonic() + deadline) / 2
            arguments = data.for_new_groups(), config, seed, class_weight, halfway, checkpointer
            self._fit_for_new_groups = TabularFit(*arguments, -1 - number)
            data = data.for_known_groups()
        self._target_summaries = data.statistics.targets  # for the baseline, which class weights must not weaken
        has_sample_weights = data.sample.weights is not None
        self._class_weights: list[float] | None = None
        if class_weight is not None:
            check_class_weight(class_weight, data.sample)
            data, factors = data.with_class_weights(class_weight)
            self._class_weights = factors.tolist()
        n_rows = len(data.sample)
        data, is_subsampled = data.reduced(deadline - time.monotonic(), self._random)
        if is_subsampled:
            self._cuts.append(f"{len(data.sample):,} of {n_rows:,} rows")
        self._data = data

        sample = data.sample
        statistics = data.statistics
        self._row_hashes = some_row_hashes(data.input_hashes) if data.encoder.used else (0, [])
        self._targets = TargetTransform(sample, statistics)
        folds = data.cross_fitting_folds() if data.encoder.uses_targets else None
        encoder = data.encoder.learn(sample, folds)
        sizes = statistics.n_rows, encoder.n_numeric_parts, self._targets.n_outputs, data.n_shards
        is_undated_regression = bool(statistics.numeric_targets) and sample.times is None
        self._config = ResolvedConfig(config, *sizes, is_undated_regression, data.n_replicas)

        originals, rows = _without_copies(sample)
        context = EncoderContext(
            self._config.n_bins,
            sample.times is not None,
            statistics.category_counts,
            None if folds is None else folds[rows],
            self._sample_weights(originals) if has_sample_weights else None,
            statistics.category_weights,
        )
        encoder = with_bounded_categories(encoder, originals.table, originals.targets, context)
        encoder = encoder.fit(originals.table, context)
        limits.PARAMETERS.check(self._config.most_parameters(encoder.dense_width + encoder.sparse_width), "the model")
        extracted = encoder.extract_training_rows(sample.table, folds)
        encoder, extracted, folds = with_crosses(encoder, extracted, folds, data, self._config)
        self._n_inputs = encoder.dense_width + encoder.sparse_width
        self._inputs = NetworkInputs(encoder, extracted, len(sample), context.n_bins, folds)
        self._training_rows = TrainingRows(sample, extracted, folds)
        self._sample, self._validation_rows = self._choose_validation_rows(sample)

    @property
    def notices(self) -> list[str]:
        if not self._cuts:
            return self._notices
        return [*self._notices, f"To keep the time limit, training used {', '.join(self._cuts)}."]

    @property
    def is_cut_short(self) -> bool:
        return bool(self._cuts)

    def _sample_weights(self, sample: Dataset) -> Array | None:
        """Return the rows' weights without their classes', which are no counts."""
        if sample.weights is None or self._class_weights is None:
            return sample.weights
        return np.asarray(sample.weights / np.array(self._class_weights)[sample.targets[0].values])

    def _choose_validation_rows(self, sample: Dataset) -> tuple[Dataset, list[Array]]:
        """Return the sample with the groups or times that were kept whole, and each fold's validation rows."""
        grouped = self._data.grouped_sample
        validation_rows = self._validation_folds(grouped)
        if grouped.has_groups_or_times and not len(validation_rows[0]):
            grouped = replace(sample, groups=None, times=None)
            validation_rows = self._validation_folds(grouped)
            if sample.has_groups_or_times and len(validation_rows[0]):
                self._notices.append(
                    "The groups or periods are too few or too uneven to validate on whole ones, so the networks are"
                    " validated on single rows. Probabilities and intervals may be too sure for new ones."
                )
        return grouped, validation_rows

    def _validation_folds(self, data: Dataset) -> list[Array]:
        """Return the validation rows for each pair of members."""
        fewest = FEWEST_FOR_VALIDATION
        if len(data) < TINY and duplicates.is_truth_table(data, self._data.encoder):
            fewest = TINY
        n_pairs = math.ceil(self._config.n_members / len(ARCHITECTURES))
        n_folds = replace(self._config, n_rows=len(data)).n_folds  # of a sample, a fold must be a larger share
        return splits.validation_folds(data, n_pairs, n_folds, fewest, self._random)

    def run(self, engine: Engine, progress: Callable[[float], None] = lambda share: None) -> tuple[Model, History]:
        """Train the ensemble. `progress` gets the share that is done."""
        first_share = 0.0
        if self._fit_for_new_groups:  # first, since it can stand alone if the run is stopped
            first_share = 0.5
            self.for_new_groups = self._fit_for_new_groups.run(engine, lambda share: progress(first_share * share))
            self._notices += self._fit_for_new_groups._notices
        if self._data.sample.times is not None:
            self._run_backtests(engine)
        with self._data.epochs(self._sample, self._validation_rows, self._inputs) as train_epoch:
            members = self._train_members(
                engine, train_epoch, lambda share: progress(first_share + (1 - first_share) * share)
            )
        if self._fit_for_new_groups:
            self._cuts = self._cuts or self._fit_for_new_groups._cuts
        return self._assemble(members, prunes=not self.is_cut_short)

    def _run_backtests(self, engine: Engine) -> None:
        """Predict the latest rows from the others, and weigh recent rows more if that does better."""
        n_members = len(ARCHITECTURES) if self._config.n_members > 2 * len(ARCHITECTURES) else 1
        config = replace(self._config.given, n_members=n_members, effort="fast")

        def fit_earlier(rows: Dataset) -> Iterator[EarlierModel]:
            now = time.monotonic()
            deadline = now + _BACKTEST_SHARE * (self._deadline - now)
            data = InMemoryData(rows, self._data.encoder)
            fit = TabularFit(data, config, self._seed, None, deadline, self._checkpointer, self._number)
            yield fit._train_for_backtest(engine, favours_recent_rows=False)
            # A shard keeps the weights that it was stored with.
            if self._config.effort.has_trials and not (self._data.n_shards or fit.is_cut_short):
                yield fit._train_for_backtest(engine, favours_recent_rows=True)
            if fit.is_cut_short:
                self._cuts.append("a shorter backtest")

        self._backtest = Backtest.best(self._data.sample, fit_earlier)
        if self._backtest and self._backtest.favours_recent_rows:
            self._favour_recent_rows()

    def _train_for_backtest(self, engine: Engine, favours_recent_rows: bool) -> EarlierModel:
        self._random = np.random.default_rng(self._seed)  # so that two backtests differ only in their rows' weights
        self._number += _BACKTEST_NUMBERS
        if favours_recent_rows:
            self._favour_recent_rows()
        with self._data.epochs(self._sample, self._validation_rows, self._inputs) as train_epoch:
            model, _ = self._assemble(self._train_members(engine, train_epoch, lambda share: None))
        return EarlierModel(model, self._trend_column, favours_recent_rows)

    def _favour_recent_rows(self) -> None:
        self._targets = TargetTransform(with_recent_rows_heavier(self._data.sample), self._data.statistics)

    def best_so_far(self) -> tuple[Model, History] | None:
        """Return a model of the members that are finished or, failing those, of the first ones' best epochs."""
        if self._fit_for_new_groups and not self.for_new_groups:
            return self._fit_for_new_groups.best_so_far()
        checkpoint = self._checkpointer.checkpoint if self._checkpointer else {}
        snapshots = [each for (number, _), group in checkpoint.items() if number == self._number for each in group]
        members = [each for each in snapshots if each.is_final] or snapshots
        return self._assemble(members) if members else self.for_new_groups

    def _train_members(
        self, engine: Engine, train_epoch: TrainEpoch, progress: Callable[[float], None]
    ) -> list[MemberSnapshot]:
        """Train group after group. Against the clock, a few whole members are better than many unfinished ones."""
        config = self._config
        checkpointer = self._checkpointer
        untrained = self._new_members()
        trained: list[MemberSnapshot] = []

        def after_epoch(key: tuple[int, int], group: list[EnsembleMember], share: float) -> None:
            if checkpointer:
                checkpointer.after_epoch(key, group)
            progress((len(trained) + share * len(group)) / config.n_members)

        while len(trained) < config.n_members:
            time_limit = TimeLimit(self._deadline)
            group = list(islice(untrained, self._group_size()))
            key = self._number, len(trained)
            snapshots = checkpointer.checkpoint.get(key, []) if checkpointer else []
            if not (snapshots and snapshots[0].is_final):
                callback = partial(after_epoch, key, group)
                snapshots = train_group(group, config, engine, train_epoch, time_limit, callback, snapshots)
            if time_limit.has_run_out:
                break
            if checkpointer:
                checkpointer.keep(key, snapshots)
            trained += snapshots
            if not time_limit.has_time_for_another():
                break

        members = trained or snapshots
        if len(members) < config.n_members:
            self._cuts.append(f"{len(members)} of {counted(config.n_members, 'network')}")
        if not trained:
            rounds = max(len(each.curve.loss) for each in members)
            self._cuts.append(f"{rounds / config.most_rounds:.0%} of the epochs")
        return members

    def _group_size(self) -> int:
        """Return how many members train side by side."""
        config = self._config
        if config.given.grow_to:
            return config.n_members
        if self._deadline < math.inf:
            return len(ARCHITECTURES)
        pair_weights = 2 * self._n_inputs * max([*config.hidden_layers(ARCHITECTURES[0]), config.n_outputs])
        return len(ARCHITECTURES) * max(1, _WEIGHTS_AT_ONCE // pair_weights)

    def _new_members(self) -> Iterator[EnsembleMember]:
        """Yield a member of each architecture for one fold after another."""
        inputs = self._inputs
        sample = self._sample
        shared: dict[bool, Rows] = {}  # by whether they have the bins
        for number, random in enumerate(self._random.spawn(self._config.n_members)):
            fold, index = divmod(number, len(ARCHITECTURES))
            architecture = ARCHITECTURES[index]
            is_sharp = architecture.is_sharp
            training_rows = np.delete(np.arange(len(sample)), self._validation_rows[fold])
            if is_sharp and inputs.needs_feature_selection(self._config.n_rows):
                selected = inputs.select_informative(training_rows, self._targets)
                rows = inputs.rows.only(selected)
            else:
                selected = inputs.select(with_bins=is_sharp)
                if is_sharp not in shared:
                    shared[is_sharp] = inputs.rows.only(selected)
                rows = shared[is_sharp]
            validation_rows = splits.with_every_class(sample, self._validation_rows[fold])
            yield EnsembleMember(
                number,
                fold,
                architecture,
                config=self._config,
                targets=self._targets,
                rows=rows,
                selected_inputs=selected,
                training_rows=training_rows,
                validation_rows=validation_rows,
                random=random,
            )

    def _assemble(self, members: list[MemberSnapshot], prunes: bool = False) -> tuple[Model, History]:
        members = [
            replace(each, network=self._inputs.fold_into(each.network, each.selected_inputs)) for each in members
        ]
        weights, intervals = ensemble.combine(members, self._targets)
        networks = [member.network for member, weight in zip(members, weights, strict=True) if weight]
        kept_weights = np.array([weight for weight in weights if weight])
        encoder = self._inputs.encoder
        scaling = self._targets.scaling
        model = Model(encoder, networks, self._target_summaries, scaling, kept_weights, intervals)
        if prunes:
            model = pruned(model, members, self._training_rows, self._targets, self._config.given)
        model, self._trend_column = with_extrapolation(model, self._training_rows)
        if self._backtest:
            model = self._backtest.calibrate(model, self._trend_column)
        model = replace(model, encoder=_without_folds(model.encoder))
        if self.for_new_groups:
            model = replace(model, group_column=self._group_column, for_new_groups=self.for_new_groups[0])

        history = History(
            [replace(member.curve, ensemble_weight=weight) for member, weight in zip(members, weights, strict=True)],
            loss=self._targets.loss.name,
            validation_metric="relative_squared_error" if self._targets.loss.is_squared else "relative_loss",
            baseline_loss=self._targets.baseline_loss,
            class_weights=self._class_weights,
            solver=self._config.given.solver,
            learning_rate=self._config.schedule.rate,
            learning_rate_option="learning_rate",
            is_calibrated=True,
        )
        history.n_rows = self._data.statistics.n_rows
        history.n_distinct, history.row_hashes = self._row_hashes
        if not scaling:
            history.loss = "log_loss"
            history.validation_metric = "brier_score"
            smoothing = self._targets.objective.label_smoothing
            history.least_loss, history.baseline_loss = log_loss_range(self._data.statistics.priors, smoothing)
        return model, history


def _without_folds(encoder: TableEncoder | MatrixEncoder) -> TableEncoder:
    """Return the encoder without its cross-fitted copies, which only training rows need."""
    assert isinstance(encoder, TableEncoder)
    columns = [replace(column, without_fold=[]) for column in encoder.columns]
    return replace(encoder, columns=columns, crosses=[replace(cross, without_fold=None) for cross in encoder.crosses])


def _without_copies(data: Dataset) -> tuple[Dataset, Array]:
    """Return each row that was written out once, with its whole weight, and which rows those are.

    The encoder must not take one row's copies for many people who share a value.
    """
    if data.weights is not None:
        _, rows, codes = np.unique(data.table.positions, return_index=True, return_inverse=True)
        if len(rows) < len(data):
            return replace(data.take(rows), weights=np.bincount(codes, data.weights)), rows
    return data, np.arange(len(data))


def check_class_weight(class_weight: Mapping[Any, float] | str | None, data: Dataset) -> None:
    """Refuse class weights unless there is one target, of classes."""
    if class_weight is None:
        return
    if data.task != "classification":
        raise GlassnetError(f"{as_typed('class_weight')} is for classification, and this is regression")
    if len(data.targets) > 1:
        raise GlassnetError(f"{as_typed('class_weight')} needs one target; for several, weight the rows instead")
