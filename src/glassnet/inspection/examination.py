"""All that is found out about one model from some rows, each part when it is first asked for."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from glassnet.data.dataset import Dataset
from glassnet.evaluation.metrics import (
    FoldPredictions,
    TargetPredictions,
    pool_folds,
)
from glassnet.evaluation.splits import FEWEST_TO_SCORE
from glassnet.inspection import diagnosis, influence
from glassnet.inspection.health import StackHealth, health
from glassnet.inspection.probe import Probe, sample_for
from glassnet.model import Model
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.preprocessing.features import LARGEST
from glassnet.rows import Rows, SparseRows
from glassnet.training.history import History

_ROWS, _EFFECT_ROWS, _MADE_UP_ROWS = 1000, 150, 300


@dataclass(eq=False)
class Examination:
    model: Model
    history: History
    data: Dataset  # rows with answers, which the model may have been trained on
    trials: list[FoldPredictions]  # of it or of models like it, on rows that they had not seen; there may be none
    _effects: dict[str, influence.Effect | None] = field(default_factory=dict)

    @cached_property
    def pooled(self) -> list[TargetPredictions]:
        return pool_folds(self.trials) if self.trials else []

    @property
    def has_rows_to_judge(self) -> bool:
        return sum(len(trial.data) for trial in self.trials) >= FEWEST_TO_SCORE

    def misses_extremes(self, target: int) -> bool:
        """Whether a quantity varies far more in the rows that were not scored."""
        whole, scored = (
            each.values.clip(-LARGEST, LARGEST) for each in (self.data.targets[target], self.pooled[target].targets)
        )
        return not self.model.class_counts and bool(whole.var() > 3 * scored.var()) and self.data.times is None

    @cached_property
    def sample(self) -> Dataset:
        return sample_for(self.model, self.data, _ROWS)

    @cached_property
    def probe(self) -> Probe:
        return Probe(self.model, self.sample.table)

    @cached_property
    def course(self) -> History:
        variance = np.mean([each.values.clip(-LARGEST, LARGEST).var() for each in self.sample.targets])
        history = kept_members(self.history)
        if history.baseline_loss is None and history.loss == "squared_error" and not self.model.class_counts:
            history.baseline_loss = float(variance) / 2 or None
        return history

    @cached_property
    def stacks(self) -> list[StackHealth]:
        return health(self.model, self.probe.rows, self.sample.targets)

    @cached_property
    def importance(self) -> list[dict[str, float]]:
        return influence.importance(self.trials) if self.has_rows_to_judge else [{}] * len(self.model.targets)

    @cached_property
    def surface(self) -> influence.Surface | None:
        return influence.surface(self.probe)

    @cached_property
    def _effect_probes(self) -> tuple[Probe, Probe]:
        return Probe(self.model, sample_for(self.model, self.data, _EFFECT_ROWS).table), Probe(
            self.model, self.data.table
        )

    def effect(self, name: str) -> influence.Effect | None:
        if name not in self._effects:
            self._effects[name] = influence.effect(*self._effect_probes, name)
        return self._effects[name]

    @cached_property
    def findings(self) -> list[diagnosis.Finding]:
        outputs = self.model.by_target(self.probe.model.outputs_from([each.copy() for each in self.probe.products]))
        errors = diagnosis.beaten_by_neighbours(self.probe.rows, self.sample, outputs)
        unseen = diagnosis.relative_loss(self.pooled, self.model.gives_probabilities)
        return diagnosis.diagnose(diagnosis.Evidence(self.course, self.stacks, len(self.sample), unseen, errors))


def kept_members(history: History) -> History:
    return replace(history, curves=[curve for curve in history.curves if curve.ensemble_weight])


def diagnose_unaided(model: Model, history: History) -> list[diagnosis.Finding]:
    """With no data: from the record of training, and from made-up rows."""
    stacks = health(model, _made_up_rows(model), None)
    return diagnosis.diagnose(diagnosis.Evidence(kept_members(history), stacks, _MADE_UP_ROWS))


def _made_up_rows(model: Model) -> Rows:
    """Standard normal inputs or, for a table, each column drawn by itself from what training noted of it."""
    random, encoder = np.random.default_rng(0), model.encoder
    if not isinstance(encoder, TableEncoder):
        return Rows(random.normal(size=(_MADE_UP_ROWS, encoder.dense_width)))
    dense, at = np.zeros((_MADE_UP_ROWS, encoder.dense_width)), 0
    for feature in encoder.numeric_features:
        feature.write(random.choice(feature.quantiles, _MADE_UP_ROWS), dense[:, at : at + feature.width])
        at += feature.width
    widths = np.array([each.width for each in encoder.one_hot_features if each.width], int)
    active = np.cumsum(widths) - widths + random.integers(widths, size=(_MADE_UP_ROWS, len(widths)))
    return Rows(dense, SparseRows.one_hot(active, encoder.sparse_width, dense.dtype) if len(widths) else None)
