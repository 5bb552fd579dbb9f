"""Training a group of ensemble members side by side: each to its best epoch or, with growth, all to their best size."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from glassnet.core import Array
from glassnet.core.dropout import rates_by_layer
from glassnet.core.layers import Parameters
from glassnet.core.updates import OptimiserState
from glassnet.engines.contract import Engine, Loss, Member
from glassnet.rows import Rows
from glassnet.training.callbacks import DivergenceCheck, TimeLimit
from glassnet.training.growth import Growth, grow
from glassnet.training.history import LearningCurve
from glassnet.training.loop import Callback, Epoch, Run, descend
from glassnet.training.tabular.config import Architecture, ResolvedConfig
from glassnet.training.tabular.data import TrainEpoch
from glassnet.training.tabular.target_transform import TargetTransform

AVERAGED_SHARE = 0.25  # of the epochs so far: about how far back the average of the weights reaches
_AVERAGED_AT_ONCE = 1024  # rows of weights; with many categories, whole temporary copies would take most of the time
_ROWS_PER_CATEGORY = 10  # with fewer, a table has many categories
_FITTED_ERROR = 0.01  # a Brier score, or a share of the targets' variance


@dataclass(frozen=True, eq=False)
class MemberSnapshot:
    """A member between two epochs or at its end: enough to go into an ensemble, and to go on from."""

    network: Parameters  # at its best epoch
    selected_inputs: Array
    validation_rows: Array
    validation_logits: Array  # at that epoch
    curve: LearningCurve
    is_final: bool  # its whole group has finished training
    # Unless it is final or growing: its latest weights, the optimiser's two means, and its averaged weights.
    state: list[Parameters] = field(default_factory=list)
    steps: int = 0
    has_stopped: bool = False


class EnsembleMember:
    """One network in training, with its validation rows and its best epoch so far."""

    def __init__(
        self,
        number: int,
        fold: int,
        architecture: Architecture,
        config: ResolvedConfig,
        targets: TargetTransform,
        rows: Rows,
        selected_inputs: Array,
        training_rows: Array,
        validation_rows: Array,
        random: np.random.Generator,
    ) -> None:
        """`rows` has only the `selected_inputs`."""
        self.number = number
        self.fold = fold
        self.architecture = architecture
        self.selected_inputs = selected_inputs
        self.validation_rows = validation_rows
        self._config = config
        self._targets = targets
        self._random = random
        self.run = self._new_run(rows, training_rows)
        # Such a network first memorises them, and does better again later, as their weights decay.
        self._has_many_categories = bool(rows.sparse and _ROWS_PER_CATEGORY * rows.sparse.width > config.n_rows)
        self.validation_errors: list[float] = []
        self.forget_best()

    def _new_run(self, rows: Rows, training_rows: Array) -> Run:
        config = self._config
        targets = self._targets
        hidden = config.hidden_layers(self.architecture)
        network = self._new_network([rows.width, *hidden, targets.n_outputs])
        member = Member(
            network,
            OptimiserState.at_rest(network),
            replace(targets.examples(rows), has_bins=self.architecture.is_sharp),
            targets.objective,
            config.update_rule,
            config.batch_size,
            rates_by_layer(config.dropout_for(targets.loss), len(hidden)),
            seed=int(self._random.integers(2**32)),
            is_lazy=True,
        )
        # A decay that the user gives is by the whole epoch.
        rounds_at_a_rate = 1 if config.given.schedule_decay is None else config.rounds_per_epoch
        if config.n_shards:  # each of which has its own rows and order, so these are not shuffled
            return Run(member, training_rows, config.schedule, lambda rows: rows, epochs_at_a_rate=rounds_at_a_rate)
        orders = _rounds_of(training_rows, config.rounds_per_epoch, self._random)
        first_rows = training_rows[:: config.rounds_per_epoch]
        return Run(member, first_rows, config.schedule, lambda _: next(orders), epochs_at_a_rate=rounds_at_a_rate)

    def _new_network(self, sizes: Sequence[int]) -> Parameters:
        return self._config.new_network(sizes, self.architecture, self._targets.output, self._random)

    def forget_best(self) -> None:
        self.average: Parameters | None = None  # of its recent weights, which is what is validated and kept
        self.best_epoch = 0  # from 1
        self.best_network: Parameters | None = None
        self.best_logits = np.empty((0, 0))

    def update_average(self) -> Parameters:
        """Take the latest weights into the average, which smooths away the steps' noise (Izmailov et al., 2018)."""
        latest = self.run.member.parameters
        reach = AVERAGED_SHARE / self._config.n_replicas**0.5  # their mean has less noise already
        share = 1 / (1 + reach * (self.run.epoch - self.run.schedule_start - 1))
        self.average = self.average or latest.map(np.copy)
        for mean, array in zip(self.average.arrays(), latest.arrays(), strict=True):
            for start in range(0, len(mean), _AVERAGED_AT_ONCE):
                rows = slice(start, start + _AVERAGED_AT_ONCE)
                mean[rows] += share * (array[rows] - mean[rows])
        return self.average

    def record_validation(self, network: Parameters, logits: Array) -> None:
        """Keep the network if its error is the least so far, and stop early if none has been for too long."""
        errors = self.validation_errors
        errors.append(self._targets.validation_error(logits, self.validation_rows))
        if not self.best_epoch or errors[-1] < errors[self.best_epoch - 1]:
            self.best_epoch = len(errors)
            self.best_network = network.map(np.copy)
            self.best_logits = logits
        is_noisy = self._targets.is_mostly_noise(errors[self.best_epoch - 1]) and not self._has_many_categories
        if len(errors) - self.best_epoch >= (self._config.noisy_patience if is_noisy else self._config.patience):
            self.run.is_finished = True

    def training_error(self, engine: Engine) -> float:
        """Return the latest weights' error on the training rows, as `validation_error` measures it."""
        [logits] = engine.forward([self.run.member], [self.run.rows])
        return self._targets.validation_error(logits, self.run.rows)

    def grow(self, sizes: Sequence[int]) -> None:
        """Go on with these sizes of the layers after the inputs."""
        self.forget_best()
        grow(self.run, self._new_network([self.run.member.examples.rows.width, *sizes]))

    def snapshot(self, is_final: bool) -> MemberSnapshot:
        run = self.run
        latest = run.member.parameters
        losses = [loss.total for loss in run.losses]
        curve = LearningCurve(losses, list(self.validation_errors), self.best_epoch or run.epoch)
        curve.architecture = self.architecture.name
        network = self.best_network or latest.map(np.copy)
        snapshot = MemberSnapshot(
            network, self.selected_inputs, self.validation_rows, self.best_logits, curve, is_final
        )
        if is_final or self._config.given.grow_to:  # growth starts again
            return snapshot
        optimiser = run.member.state
        state = [each.map(np.copy) for each in (latest, optimiser.velocity, optimiser.squares, self.average or latest)]
        return replace(snapshot, state=state, steps=optimiser.steps, has_stopped=run.is_finished)

    def restore(self, snapshot: MemberSnapshot) -> None:
        run = self.run
        latest, velocity, squares, self.average = (each.map(np.copy) for each in snapshot.state)
        run.member.parameters = latest
        run.member.state = OptimiserState(velocity, squares, snapshot.steps)
        run.is_finished = snapshot.has_stopped
        run.losses = [Loss(total, 0.0) for total in snapshot.curve.loss]
        run.epoch = len(run.losses)
        for _ in range(run.epoch):  # no order is stored
            run.rows = run.shuffle(run.rows)
        self.validation_errors = list(snapshot.curve.validation_loss)
        if self.validation_errors:
            self.best_epoch = snapshot.curve.best_epoch
            self.best_network = snapshot.network
            self.best_logits = snapshot.validation_logits


def _rounds_of(rows: Array, rounds_per_epoch: int, random: np.random.Generator) -> Iterator[Array]:
    """Yield each round's rows, so that an epoch takes every row once."""
    while True:
        yield from np.array_split(random.permutation(rows), rounds_per_epoch)


def train_group(
    members: Sequence[EnsembleMember],
    config: ResolvedConfig,
    engine: Engine,
    train_epoch: TrainEpoch,
    time_limit: TimeLimit,
    after_epoch: Callable[[float], None],
    earlier: Sequence[MemberSnapshot] = (),
) -> list[MemberSnapshot]:
    """Train members to their end, going on from any `earlier` snapshots. `after_epoch` gets the share that is done."""
    by_run = {member.run: member for member in members}

    def epoch(engine: Engine, runs: Sequence[Run]) -> list[Loss]:
        return train_epoch(engine, [by_run[run] for run in runs])

    checks = [DivergenceCheck(engine, member.run) for member in members]
    callbacks: list[Callback] = [check.check_round if config.n_shards else check.check_epoch for check in checks]
    if all(len(member.validation_rows) for member in members):
        callbacks.append(lambda runs: _validate(engine, [by_run[run] for run in runs]))
    callbacks.append(lambda runs: after_epoch(runs[0].epoch / config.most_rounds))
    callbacks.append(time_limit)
    if config.given.grow_to:
        return _train_and_grow(members, config, engine, epoch, callbacks, time_limit)

    if earlier:
        for member, snapshot in zip(members, earlier, strict=True):
            member.restore(snapshot)
    rounds_left = config.rounds - max(run.epoch for run in by_run)
    descend(engine, list(by_run), rounds_left, callbacks, epoch)
    return [member.snapshot(is_final=True) for member in members]


@np.errstate(over="ignore", invalid="ignore")  # the loop reports divergence
def _validate(engine: Engine, members: Sequence[EnsembleMember]) -> None:
    averaged = [replace(member.run.member, parameters=member.update_average()) for member in members]
    all_logits = engine.forward(averaged, [member.validation_rows for member in members])
    for member, average, logits in zip(members, averaged, all_logits, strict=True):
        member.record_validation(average.parameters, logits)


def _train_and_grow(
    members: Sequence[EnsembleMember],
    config: ResolvedConfig,
    engine: Engine,
    epoch: Epoch,
    callbacks: list[Callback],
    time_limit: TimeLimit,
) -> list[MemberSnapshot]:
    """Grow the members together, by their mean error. Return their best epochs at the size that is kept.

    With no validation rows, that is the training error, and they grow until every member fits the rows.
    """
    runs = [member.run for member in members]
    growth = Growth()
    is_validated = all(len(member.validation_rows) for member in members)

    def errors() -> list[float]:
        return [member.validation_errors[-1] if is_validated else member.training_error(engine) for member in members]

    def stop_at_plateau(_: Sequence[Run]) -> None:
        growth.record(sum(errors()) / len(members))
        if growth.has_levelled_off(runs[0]):
            for run in runs:
                run.is_finished = True

    by_size = []
    while True:
        growth.begin(runs[0])
        descend(engine, runs, config.rounds, [*callbacks, stop_at_plateau], epoch)
        by_size.append([member.snapshot(is_final=True) for member in members])
        is_fitted = None if is_validated else max(errors()) < _FITTED_ERROR
        sizes = growth.next_sizes(runs[0], config.given.grow_to or 0, is_fitted)
        if time_limit.has_run_out or not sizes:
            break
        for member in members:
            member.grow(sizes[1:])

    snapshots = []
    for kept, last in zip(by_size[growth.kept], by_size[-1], strict=True):
        curve = replace(last.curve, best_epoch=kept.curve.best_epoch, growth=growth.describe())
        snapshots.append(replace(kept, curve=curve))
    return snapshots
