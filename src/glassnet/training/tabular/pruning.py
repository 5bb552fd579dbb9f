"""Pruning a trained ensemble: which members `merging.py` may replace, on which rows, and whether the result is kept.

An error here is the share by which the ensemble's log loss or RMSE is expected to rise.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from glassnet.core import Array
from glassnet.core.activations import Activation
from glassnet.core.layers import Parameters
from glassnet.data.dataset import Dataset
from glassnet.model import Model
from glassnet.prediction.forward import forward_logits
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.rows import Rows
from glassnet.threads import one_blas_thread
from glassnet.training.tabular.config import TabularConfig
from glassnet.training.tabular.members import MemberSnapshot
from glassnet.training.tabular.merging import Pass, merge
from glassnet.training.tabular.slopes import TrainingRows, find_clocks, set_clock
from glassnet.training.tabular.target_transform import TargetTransform

FEWEST_ROWS = 2000  # with fewer, too few are left to check the result
MOST_OUTPUTS = 16  # more need nearly all of the neurons
_ROW_SHARE = 1 / 3  # so that it takes a steady share of the fit's time
_FEWEST_USED, _MOST_USED = 3000, 6000  # rows
_SMOOTH_STEP = 2  # smooth members need few neurons, and so only every second row
_CHECK_EVERY = 4  # rows
_LATEST_EVERY = 3  # rows
_ALTERED_ROWS = 0.25  # for each fitted row
_ALTERED_CELLS = 0.15  # of an altered row
_ALTERED_WEIGHT = 0.25
_LEAST_CURVATURE = 0.1  # of the mean, so that a sure prediction stays sure
_MOST_ERROR = 0.0015  # for one architecture, on rows that its network was not fitted to
_TINY = 1e-30


def pruned(
    model: Model, members: Sequence[MemberSnapshot], rows: TrainingRows, targets: TargetTransform, config: TabularConfig
) -> Model:
    """Return the model with fewer and smaller networks, as far as that leaves its predictions nearly as they are."""
    is_suited = len(rows.data) >= FEWEST_ROWS and targets.n_outputs <= MOST_OUTPUTS and len(members[0].validation_rows)
    if not (is_suited and _is_left_open(config)):
        return model
    assert isinstance(model.encoder, TableEncoder)
    assert model.ensemble_weights is not None
    noise = _noise(members, targets) if targets.scaling else None
    sample = _sample(model.encoder, rows)
    by_activation: dict[Activation, list[int]] = {}
    for index, network in enumerate(model.networks):
        by_activation.setdefault(network.layers[0].activation, []).append(index)
    kept = []
    with one_blas_thread():  # or the last bits would depend on the threads
        for activation, indices in by_activation.items():
            step = 1 if activation.name == "relu" else _SMOOTH_STEP
            pruner = _Pruner(*sample, step, targets.output, noise)
            kept += pruner.prune([model.networks[index] for index in indices], model.ensemble_weights[indices])
    networks, weights = zip(*kept, strict=True)
    return replace(model, networks=list(networks), ensemble_weights=np.array(weights))


def _is_left_open(config: TabularConfig) -> bool:
    """Return whether the networks were left to us. Whoever chose them may want to see them, dead neurons and all."""
    chosen = config.hidden_layer_sizes, config.grow_to, config.n_members, config.activation
    tuned = config.learning_rate, config.weight_decay
    return all(each is None for each in (*chosen, *tuned)) and config.solver == "adamw" and config.effort != "fast"


@dataclass(frozen=True, eq=False)
class _Pruner:
    fitted: Rows
    row_weights: Array  # of those
    checked: Rows
    step: int  # between the fitted rows that are used
    output: Activation
    noise: Array | None  # of each numeric target

    def prune(self, networks: Sequence[Parameters], weights: Array) -> list[tuple[Parameters, float]]:
        """Return networks of one architecture with their ensemble weights: as one if they can be, or each alone."""
        passes = [Pass.of(each, (self.fitted @ each.weights[0])[:: self.step]) for each in networks]
        total = float(weights.sum())
        merged = self._merged(networks, passes, weights / total, total)
        if merged or len(networks) == 1:
            return [(merged or networks[0], total)]
        kept = []
        for network, its_pass, weight in zip(networks, passes, weights.tolist(), strict=True):
            alone = self._merged([network], [its_pass], np.ones(1), total)  # as if their errors were all alike
            kept.append((alone or network, weight))
        return kept

    def _merged(
        self, networks: Sequence[Parameters], passes: Sequence[Pass], shares: Array, ensemble_weight: float
    ) -> Parameters | None:
        """Return one network for their average, or None if it is no smaller or has too much error."""
        outputs = np.average([self._outputs(each.logits.T) for each in passes], axis=0, weights=shares)
        noise = self.noise
        if noise is None:
            # The surer a classifier, the more of its loss is from rare mistakes, which its training rows do not show.
            noise = self._entropy(outputs) ** 2 / (self._entropy(outputs.mean(axis=0, keepdims=True)) + _TINY)
        importance = ensemble_weight**2 / (2 * noise + _TINY)
        curvatures = self._curvatures(outputs).mean(axis=1)
        row_weights = (
            self.row_weights[:: self.step] * self.step * (curvatures + _LEAST_CURVATURE * curvatures.mean() + _TINY)
        )
        total = row_weights.sum()
        logits = self._logits(outputs).T.astype(np.float32)
        merged = merge(passes, shares, logits, (row_weights / total).astype(np.float32), importance * total)

        before = np.average([self._outputs(forward_logits(each, self.checked)) for each in networks], 0, shares)
        after = self._outputs(forward_logits(merged, self.checked))
        # This is the symmetric Kullback-Leibler divergence, for each kind of output.
        divergences = (after - before) * (self._logits(after) - self._logits(before))
        is_smaller = _count_weights([merged]) < _count_weights(networks)
        return merged if is_smaller and divergences.mean(axis=0) @ importance <= _MOST_ERROR else None

    def _outputs(self, logits: Array) -> Array:
        return self.output(logits.astype(float))

    def _logits(self, outputs: Array) -> Array:
        if self.output.name == "identity":
            return outputs
        logs = np.log(outputs.clip(_TINY))
        if self.output.name == "sigmoid":
            return np.asarray(logs - np.log((1 - outputs).clip(_TINY)))
        return np.asarray(logs - logs.mean(axis=1, keepdims=True) if self.output.name == "softmax" else logs)

    def _curvatures(self, outputs: Array) -> Array:
        """Return the loss's second derivative by each logit."""
        if self.output.name == "identity":
            return np.ones_like(outputs)
        return outputs if self.output.name == "exp" else outputs * (1 - outputs)

    def _entropy(self, probabilities: Array) -> Array:
        """Return for each output the log loss of its target, as calibrated probabilities expect it."""
        others = [1 - probabilities] if self.output.name == "sigmoid" else []
        terms = sum(-(each * np.log(each.clip(_TINY))).mean(axis=0) for each in [probabilities, *others])
        return np.asarray(terms if others else np.full(probabilities.shape[1], np.sum(terms)))


def _count_weights(networks: Sequence[Parameters]) -> int:
    return sum(weights.size for network in networks for weights in network.weights)


def _noise(members: Sequence[MemberSnapshot], targets: TargetTransform) -> Array:
    """Return each numeric target's variance about the predictions, as the better members show it on validation rows."""
    losses = []
    for member in members:
        rows = member.validation_rows
        row_losses = targets.loss.row_losses(targets.wanted(rows), targets.numeric_outputs(member.validation_logits))
        losses.append(np.average(row_losses, axis=0, weights=targets.weights[rows]))
    loss = np.quantile(losses, 0.25, axis=0)
    quantile = targets.loss.quantile
    if quantile is None or targets.loss.name == "absolute_error":
        return np.asarray(loss if quantile is None else loss**2)
    return np.asarray((loss / (2 * quantile * (1 - quantile))) ** 2)


def _sample(encoder: TableEncoder, rows: TrainingRows) -> tuple[Rows, Array, Rows]:
    """Return the rows to fit, their weights, and other rows to check by."""
    clocks = find_clocks(encoder, rows)

    def encode(some: TrainingRows) -> Rows:
        for clock in clocks:  # every forecast is made from their ends, where few training rows are
            set_clock(encoder, some, slice(None, None, _LATEST_EVERY), clock, clock.ends[1])
        [encoded] = encoder.assemble(some.extracted, len(some.data), np.float32, folds=some.folds)
        return encoded

    random = np.random.default_rng(0)
    n_used = int(np.clip(_ROW_SHARE * len(rows.data), _FEWEST_USED, _MOST_USED))
    used = _shuffle_telling_rows_first(rows.data, random)[:n_used]
    checked = used[_CHECK_EVERY - 1 :: _CHECK_EVERY]
    fitted = np.setdiff1d(used, checked)
    copied = random.choice(fitted, int(_ALTERED_ROWS * len(fitted)))
    sample = rows.take(np.append(fitted, copied))
    _alter(sample, np.arange(len(fitted), len(sample.data)), rows, random)
    weights = np.repeat([1, _ALTERED_WEIGHT], [len(fitted), len(copied)])
    return encode(sample), weights / weights.sum(), encode(rows.take(checked))


def _shuffle_telling_rows_first(data: Dataset, random: np.random.Generator) -> Array:
    """Return the rows in a random order that favours rare classes, far targets and heavy rows."""
    chances = np.ones(len(data))
    for targets in data.targets:
        values = targets.values
        rarity = 1 / np.bincount(values)[values] if targets.n_classes else np.abs(values - np.median(values))
        chances += rarity / (rarity.mean() or 1) / len(data.targets)
    if data.weights is not None:
        chances *= data.weights
    return np.argsort(-chances / random.exponential(size=len(data)), kind="stable")


def _alter(sample: TrainingRows, rows: Array, whole: TrainingRows, random: np.random.Generator) -> None:
    """Change some cells of these rows to another row's, to a missing or unknown value, or to an end of the range.

    So the fit also covers rows unlike those of training, as in a forecast or a partial dependence.
    """
    share = max(_ALTERED_CELLS, 1 / max(1, len(whole.extracted)))
    for (values, positions), (all_values, all_positions) in zip(sample.extracted, whole.extracted, strict=True):
        altered = rows[random.random(len(rows)) < share]
        donors = random.integers(len(whole.data), size=len(altered))
        missing, lowest, highest = (altered[start::8] for start in range(3))
        for part, source in zip(positions, all_positions, strict=True):
            part[altered] = source[donors]
            part[missing] = -1
        for part, source in zip(values, all_values, strict=True):
            part[altered] = source[donors]
            part[missing] = np.nan
            part[lowest] = np.fmin.reduce(source)
            part[highest] = np.fmax.reduce(source)
