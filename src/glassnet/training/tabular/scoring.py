"""Honest scores: from rows that played no part in the fit, beside a guess that needs no model.

scikit-learn has these measures, but takes longer to import than a small table takes to train.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from glassnet.core import Array
from glassnet.errors import GlassnetError
from glassnet.model import Model
from glassnet.tables.dataset import Dataset
from glassnet.tables.table import Notify, Table, unheard
from glassnet.tables.targets import Answers, Classes, Target
from glassnet.training.tabular.folds import deal

FOLDS = 5
# A fifth of fewer rows than this gives too noisy a score, so every fifth takes a turn.
CROSS_VALIDATE_BELOW = 2000
_MANY_GROUPS = 100  # or of fewer groups than this
# Below this, a score would say more about the split than about the model.
FEWEST_TO_SCORE = 10
LEAST_PROBABILITY = 1e-15
_PERIODS = 10


@dataclass(frozen=True)
class Scores:
    """A score is None where the rows do not define it, such as AUC with one class."""

    rows: int
    metrics: dict[str, Any]
    baseline: dict[str, Any]  # always the training rows' class shares, or their mean


class Split(NamedTuple):
    seen: Array
    unseen: Array


def scoring_splits(data: Dataset, copies: Array | None, seed: int) -> list[Split]:
    """One for each scoring fit. `copies` has a number for each row, which its copies share."""
    if len(data) < FEWEST_TO_SCORE:
        return []
    tied = data if data.has_ties else replace(data, groups=copies)
    folds = deal(tied, FOLDS, np.random.default_rng([seed, 1]))
    splits = [Split(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]
    if data.times is not None:
        if len(splits) < 2:
            raise GlassnetError("every group begins at the same time, so none is new and later; use --time or --group")
        latest = splits[-1].unseen
        splits = [Split(np.flatnonzero(data.times < data.times[latest].min()), latest)]
    elif len(data) >= CROSS_VALIDATE_BELOW and _is_fair_sample(tied, splits[0].unseen):
        splits = splits[:1]
    if copies is not None:  # which may lie in different groups or periods
        splits = [Split(seen[~np.isin(copies[seen], copies[unseen])], unseen) for seen, unseen in splits]
    return [split for split in splits if len(split.seen)]


def _is_fair_sample(data: Dataset, rows: Array) -> bool:
    has_many_groups = data.groups is None or len(np.unique(data.groups)) >= _MANY_GROUPS
    return has_many_groups and 0.75 < FOLDS * len(rows) / len(data) < 1.25


class Trial(NamedTuple):
    """A model, and its outputs for some rows that have answers."""

    model: Model
    data: Dataset
    outputs: Array
    sample: Dataset | None = None  # of those rows, where they are too many for `data` to keep their inputs

    def bare(self) -> "Scored":
        return Scored(self.data.answers, self.outputs, self.data.groups, self.data.times)


class Scored(NamedTuple):
    """What scores need of a trial."""

    answers: list[Answers]
    outputs: Array
    groups: Array | None
    times: Array | None


class Pooled(NamedTuple):
    """One target's rows in all the trials. A class that a model never saw has a probability of 0."""

    answers: Answers
    outputs: Array
    guesses: Array
    groups: Array | None


def require_splits(data: Dataset, splits: list[Split]) -> None:
    if not splits:
        raise GlassnetError(f"{len(data)} rows are too few, or too alike, to hold any out")


def try_unseen(data: Dataset, splits: list[Split], fit: Callable[[Dataset], Model]) -> list[Trial]:
    """Fit on each split's seen rows, and predict the others."""
    require_splits(data, splits)
    return [try_model(fit(data.take(seen)), data.take(unseen), unheard) for seen, unseen in splits]


def try_model(model: Model, data: Dataset, notify: Notify) -> Trial:
    outputs, rows = model.outputs(data.table, notify), data.answered_rows(notify)
    return Trial(model, data.take(rows), outputs[rows])


def joined_trial(model: Model, parts: list[Scored], sample: Dataset) -> Trial:
    answers, by_part, *ties = zip(*parts, strict=True)
    groups, times = (None if each[0] is None else np.concatenate(each) for each in ties)
    joined, outputs = [Answers.joined(each) for each in zip(*answers, strict=True)], np.concatenate(by_part)
    return Trial(model, Dataset(Table([], len(outputs)), joined, groups=groups, times=times), outputs, sample)


def pool(trials: list[Trial]) -> list[Pooled]:
    groups = [trial.data.groups for trial in trials if trial.data.groups is not None]
    if not groups and (times := trials[0].data.times) is not None:  # rows that are near in time err together too
        groups = [np.searchsorted(np.sort(times), times) * _PERIODS // len(times)]
    pooled = []
    for index, first in enumerate(trials[0].data.answers):
        answers = replace(first, values=np.concatenate([trial.data.answers[index].values for trial in trials]))
        outputs = np.concatenate([trial.model.by_target(trial.outputs)[index] for trial in trials])
        guesses = np.concatenate([guess(trial.model.targets[index], len(trial.data)) for trial in trials])
        if answers.classes:
            outputs, guesses = (
                np.pad(each, [(0, 0), (0, answers.classes - each.shape[1])]) for each in (outputs, guesses)
            )
        pooled.append(Pooled(answers, outputs, guesses, np.concatenate(groups) if groups else None))
    return pooled


def score_trials(trials: list[Trial]) -> list[Scores]:
    """All their predictions together, for each target."""
    scores, model = [score(*each[:3]) for each in pool(trials)], trials[0].model
    if model.class_counts and not model.gives_probabilities:
        scores[0].metrics.update(log_loss=None, auc=None)
    return scores


def guess(target: Target, rows: int) -> Array:
    return np.tile(target.shares, (rows, 1)) if isinstance(target, Classes) else np.full(rows, target.mean)


def score(answers: Answers, outputs: Array, guesses: Array) -> Scores:
    if answers.labels is None:
        ours, baseline = (_regression(answers.values, each) for each in (outputs, guesses))
    else:
        ours, baseline = (_classification(answers.values, each, answers.labels) for each in (outputs, guesses))
        if baseline["auc"] is not None:
            baseline["auc"] = 0.5  # of any constant guess; pooling the folds' slightly different guesses would blur it
    return Scores(len(answers.values), ours, baseline)


def _regression(truth: Array, predictions: Array) -> dict[str, Any]:
    size = float(np.abs([truth, predictions]).max()) or 1.0  # so that squares neither overflow nor vanish
    truth, errors = truth / size, truth / size - predictions / size
    return {
        "rmse": float(np.sqrt(np.mean(errors**2))) * size,
        "mae": float(np.abs(errors).mean()) * size,
        "r2": float(1 - np.mean(errors**2) / truth.var()) if np.ptp(truth) else None,
    }


def area_under_roc(is_positive: Array, scores: Array) -> float:
    """How often a positive row outscores another, with a tie as half."""
    others = np.sort(scores[~is_positive])
    beaten = sum(np.searchsorted(others, scores[is_positive], side) for side in ("left", "right"))
    return float(np.mean(beaten) / 2 / len(others))


def _classification(truth: Array, probabilities: Array, labels: Array) -> dict[str, Any]:
    is_right, present = probabilities.argmax(axis=1) == truth, np.unique(truth)
    areas = [area_under_roc(truth == each, probabilities[:, each]) for each in present if len(present) > 1]
    return {
        "accuracy": float(is_right.mean()),
        "log_loss": float(-np.log(probabilities[np.arange(len(truth)), truth].clip(LEAST_PROBABILITY)).mean()),
        "auc": float(np.mean(areas)) if areas else None,  # each class against the rest, averaged
        "recall": {str(labels[each]): float(is_right[truth == each].mean()) for each in present},
    }
