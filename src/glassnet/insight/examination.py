"""All that is found out about one model from some rows, each part when it is first asked for."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from glassnet.formats.model_file import ModelFile
from glassnet.insight import diagnosis, influence
from glassnet.insight.curves import Course, course_of
from glassnet.insight.health import StackHealth, health
from glassnet.insight.probe import Probe, sample_for
from glassnet.model import Model
from glassnet.rows import Rows, SparseRows
from glassnet.tables.dataset import Dataset
from glassnet.tables.encoder import Encoder
from glassnet.tables.features import LARGEST
from glassnet.training.tabular.scoring import FEWEST_TO_SCORE, Pooled, Trial, pool

_ROWS, _EFFECT_ROWS, _MADE_UP_ROWS = 1000, 150, 300


@dataclass(eq=False)
class Examination:
    contents: ModelFile
    data: Dataset  # rows with answers, which the model may have been trained on
    trials: list[Trial]  # of it or of models like it, on rows that they had not seen; there may be none
    _effects: dict[str, influence.Effect | None] = field(default_factory=dict)

    @property
    def model(self) -> Model:
        return self.contents.model

    @cached_property
    def pooled(self) -> list[Pooled]:
        return pool(self.trials) if self.trials else []

    @property
    def has_rows_to_judge(self) -> bool:
        return sum(len(trial.data) for trial in self.trials) >= FEWEST_TO_SCORE

    def misses_extremes(self, target: int) -> bool:
        """Whether a quantity varies far more in the rows that were not scored."""
        whole, scored = (
            each.values.clip(-LARGEST, LARGEST) for each in (self.data.answers[target], self.pooled[target].answers)
        )
        return not self.model.class_counts and bool(whole.var() > 3 * scored.var()) and self.data.times is None

    @cached_property
    def sample(self) -> Dataset:
        return sample_for(self.model, self.data, _ROWS)

    @cached_property
    def probe(self) -> Probe:
        return Probe(self.model, self.sample.table)

    @cached_property
    def course(self) -> Course:
        variance = np.mean([each.values.clip(-LARGEST, LARGEST).var() for each in self.sample.answers])
        return course_of(self.contents, float(variance))

    @cached_property
    def stacks(self) -> list[StackHealth]:
        return health(self.model, self.probe.rows, self.sample.answers)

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


def diagnose_unaided(contents: ModelFile) -> list[diagnosis.Finding]:
    """With no data: from the record of training, and from made-up rows."""
    stacks = health(contents.model, _made_up_rows(contents.model), None)
    return diagnosis.diagnose(diagnosis.Evidence(course_of(contents), stacks, _MADE_UP_ROWS))


def _made_up_rows(model: Model) -> Rows:
    """Standard normal inputs or, for a table, each column drawn by itself from what training noted of it."""
    random, encoder = np.random.default_rng(0), model.encoder
    if not isinstance(encoder, Encoder):
        return Rows(random.normal(size=(_MADE_UP_ROWS, encoder.dense_width)))
    dense, at = np.zeros((_MADE_UP_ROWS, encoder.dense_width)), 0
    for feature in (each for column in encoder.columns for each in column.numbers):
        feature.write(random.choice(feature.edges, _MADE_UP_ROWS), dense[:, at : at + feature.width])
        at += feature.width
    widths = np.array([each.width for column in encoder.columns for each in column.categories if each.width], int)
    active = np.cumsum(widths) - widths + random.integers(widths, size=(_MADE_UP_ROWS, len(widths)))
    return Rows(dense, SparseRows.one_hot(active, encoder.sparse_width, dense.dtype) if len(widths) else None)
