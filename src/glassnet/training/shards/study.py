"""`glassnet train` on a table in shards."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from glassnet.tables.dataset import Dataset
from glassnet.training.shards.fitting import ShardedFit
from glassnet.training.shards.packing import TIE
from glassnet.training.shards.table import ShardedTable
from glassnet.training.shards.withheld import Withheld
from glassnet.training.tabular.fitting import Fit, Fitted
from glassnet.training.tabular.scoring import FOLDS, Split, Trial, require_splits
from glassnet.training.tabular.study import Study

SPARED_SHARE, MOST_SCORED, MOST_SCORED_OUTPUTS = 0.05, 500_000, 10_000_000
FEWEST_TO_SPARE, _FEWEST_TIES = 200_000, 4000  # rows of the table; distinct rows, or groups, of its sample


@dataclass(eq=False, kw_only=True)
class ShardedStudy(Study):
    """Its `data` and `splits` are the sample's."""

    whole: ShardedTable

    @cached_property
    def spared(self) -> Withheld | None:
        """Rows that the model can do without. It is then scored itself, which saves a second fit.

        Not so with times, since the latest rows matter most.
        """
        if not self._has_many_ties or self.rows < FEWEST_TO_SPARE:
            return None
        spared = Withheld(share=min(SPARED_SHARE, self._most_scored / self.rows))
        return spared if spared.scores(self.whole.records).any() and _keeps_every_class(self.whole, spared) else None

    @cached_property
    def _has_many_ties(self) -> bool:
        """Whether any share of them is a fair share of the rows, and may be scored."""
        has_many = len(np.unique(self.whole.records[:, TIE])) >= _FEWEST_TIES
        return has_many and len(self.splits) == 1 and not self.whole.packing.is_timed

    @property
    def _most_scored(self) -> int:
        return min(MOST_SCORED, MOST_SCORED_OUTPUTS // sum(each.classes or 1 for each in self.data.answers))

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(super().fingerprint.encode() + self.whole.digest).hexdigest()

    @property
    def rows(self) -> int:
        return self.whole.totals.rows

    @property
    def _fits(self) -> int:
        return 1 if self.spared else super()._fits

    @property
    def fitted_rows(self) -> int:
        return self._all_rows.totals.rows

    def method(self, usual: str) -> str:
        if share := self.spared and self.spared.share:
            return usual.replace("fifth", f"{100 * share:.2g}%")
        return usual if self._has_many_ties or self.data.table.stride == 1 else usual.replace("fifth", "part")

    @cached_property
    def _all_rows(self) -> ShardedTable:
        return self.whole.without(self.spared) if self.spared else self.whole

    def _job(self, rows: Any, deadline: float) -> Fit:
        return ShardedFit(rows, self.recipe, self.seed, deadline, self.journal)

    def _trials(self, fitted: Fitted, fit: Callable[[Any], Fitted]) -> list[Trial]:
        whole, most = self.whole, self._most_scored // max(1, len(self.splits))
        if self.spared:
            return [whole.trial(fitted.model, self.spared, self.rows)]
        require_splits(self.data, self.splits)
        unseen = [_unseen(whole, self.data, split) for split in self.splits]
        if self._has_many_ties and self.data.table.stride > 1:  # a fifth of the table, and not only of the sample
            unseen = [Withheld(share=1 / FOLDS)]
        return [whole.trial(fit(whole.without(each)).model, each, most) for each in unseen]


def _keeps_every_class(whole: ShardedTable, spared: Withheld) -> bool:
    is_kept = ~spared.bars(whole.records)
    labelled = [each.values for each in whole.sample.answers if each.classes]
    return all(len(np.unique(values[is_kept])) == len(np.unique(values)) for values in labelled)


def _unseen(whole: ShardedTable, sample: Dataset, split: Split) -> Withheld:
    ties = np.unique(whole.records[split.unseen, TIE])
    if sample.times is None:
        return Withheld(ties=ties)
    return Withheld(ties=None if sample.groups is None else ties, turns=sample.times[split.unseen].min(keepdims=True))
