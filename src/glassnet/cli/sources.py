"""A table as a command has it: all of its cells or, if it is large, a sample and the means to go through the rest."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from glassnet import limits
from glassnet.cli.printing import notify
from glassnet.errors import GlassnetError
from glassnet.progress import tracked
from glassnet.tables.cells import Cells
from glassnet.tables.conventions import Conventions
from glassnet.tables.dataset import Dataset
from glassnet.tables.notices import Notices
from glassnet.tables.sampling import Mapper, Parts, Survey, one_by_one, read_again, survey
from glassnet.tables.table import Column, Notify, Table, unheard
from glassnet.tables.targets import gap_spellings
from glassnet.tables.text import is_missing_value

if TYPE_CHECKING:
    from glassnet.model import Model
    from glassnet.training.tabular.scoring import Trial

_OUTPUTS_AT_ONCE, _MOST_WASTED = 5_000_000, 0.25


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    cells: Cells
    survey: Survey[Cells] | None = None  # if those are only its sample

    @classmethod
    def of(
        cls, name: str, table: Cells | Parts[Cells], targets: Sequence[str] = (), mapper: Mapper | None = None
    ) -> "Source":
        """The sample has every label of the `targets`."""
        if isinstance(table, Cells):
            return cls(name, table)
        each_part = mapper or partial(one_by_one, shows_progress=True)

        def surveyed(gaps: dict[str, set[str]], hear: Notify) -> Survey[Cells]:
            return survey(table, partial(_targets_of, targets, gaps) if targets else None, hear, each_part)

        found = surveyed({}, notify)
        if gaps := _common_gaps(found.drawn, targets):
            found = surveyed(gaps, unheard)
        if not found.rows:
            raise GlassnetError(f"{name} has no rows of data")
        return cls(name, found.sample, found)

    @property
    def notify(self) -> Notify:
        """For notices about `cells`. Those of a sample wait for the parts, which have the true counts."""
        return unheard if self.survey else notify

    def parts(self, sample: Table, label: str, most_rows: int) -> Iterator[Cells]:
        """Each is read by the conventions of the table that was made of `cells`."""
        conventions, whole = Conventions.of(sample), [(self.cells, range(self.cells.rows))]
        for part, span in tracked(self.survey.pieces if self.survey else whole, label):
            cells = replace(read_again(part, span), conventions=conventions)
            for rows in np.array_split(np.arange(len(span)), math.ceil(len(span) / most_rows)):
                yield cells if len(rows) == len(span) else cells.take(rows)

    def trial(self, model: "Model", data: Dataset, read: Callable[[Cells, Notify], Dataset]) -> "Trial":
        """On all of its rows. `data` is what `read` made of `cells`."""
        from glassnet.training.tabular.scoring import joined_trial, try_model

        trial, notices = try_model(model, data, self.notify), Notices()
        if not self.survey:
            return trial
        pieces = self.parts(data.table, "Scoring", rows_at_once(model))
        parts = [try_model(model, read(cells, notices), notices).bare() for cells in pieces]
        notices.give_to(notify)
        return joined_trial(model, parts, trial.data)


def rows_at_once(model: "Model") -> int:
    return max(1, _OUTPUTS_AT_ONCE // model.networks[0].sizes[-1])


def _targets_of(given: Sequence[str], gaps: dict[str, set[str]], cells: Cells) -> Table:
    """Labels keep their spelling, but for the `gaps`. What has too many values to be labels is read as numbers."""
    cells = cells.only(list(dict.fromkeys(map(cells.name_of, given))))
    pairs = zip(cells.names, cells.columns, strict=True)
    table = cells.table([name for name, column in pairs if column.n_unique() <= 2 * limits.CLASSES.most])

    def blanked(column: Column) -> Column:
        marks = gaps.get(column.name, ())
        return replace(
            column, spellings=column.spellings and ["" if each in marks else each for each in column.spellings]
        )

    return replace(table, columns=list(map(blanked, table.columns)))


def _common_gaps(sample: Cells, given: Sequence[str]) -> dict[str, set[str]]:
    """How the targets write a gap, if the sample has wasted many rows on those. No part can tell that by itself."""
    if not (given and sample.rows):
        return {}
    targets = _targets_of(given, {}, sample)
    if not any(is_missing_value(each) for column in targets.columns for each in column.spellings or []):
        return {}
    table, gaps, is_gap = sample.table(targets.names), {}, np.zeros(sample.rows, bool)
    for column in map(table.column, targets.names):
        gaps[column.name], (spellings, codes) = gap_spellings(column, table), column.text()
        is_gap |= np.array([each in gaps[column.name] for each in spellings])[codes]
    return gaps if is_gap.mean() > _MOST_WASTED else {}
