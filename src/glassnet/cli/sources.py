"""A table as a command has it: all of its cells or, if it is large, a sample and the means to go through the rest."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from glassnet import limits
from glassnet.cli.printing import notify
from glassnet.errors import GlassnetError
from glassnet.progress import tracked
from glassnet.tables.cells import Cells
from glassnet.tables.conventions import Conventions
from glassnet.tables.dataset import Dataset
from glassnet.tables.notices import Notices
from glassnet.tables.sampling import Mapper, Parts, Survey, read_again, survey
from glassnet.tables.table import Notify, Table, unheard

if TYPE_CHECKING:
    from glassnet.model import Model
    from glassnet.training.tabular.scoring import Trial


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
        found = survey(table, partial(_targets_of, targets) if targets else None, notify, mapper or _one_by_one)
        if not found.rows:
            raise GlassnetError(f"{name} has no rows of data")
        return cls(name, found.sample, found)

    @property
    def notify(self) -> Notify:
        """For notices about `cells`. Those of a sample wait for the parts, which have the true counts."""
        return unheard if self.survey else notify

    def parts(self, sample: Table, label: str) -> Iterator[Cells]:
        """Each is read by the conventions of the table that was made of the sample."""
        assert self.survey
        conventions, pairs = Conventions.of(sample), zip(self.survey.parts, self.survey.spans, strict=True)
        for part, span in tracked([(part, span) for part, span in pairs if span], label):
            yield replace(read_again(part, span), conventions=conventions)

    def trial(self, model: "Model", data: Dataset, read: Callable[[Cells, Notify], Dataset]) -> "Trial":
        """On all of its rows. `data` is what `read` made of `cells`."""
        from glassnet.training.tabular.scoring import joined_trial, try_model

        trial, notices = try_model(model, data, self.notify), Notices()
        if not self.survey:
            return trial
        parts = [try_model(model, read(cells, notices), notices).bare() for cells in self.parts(data.table, "Scoring")]
        notices.give_to(notify)
        return joined_trial(model, parts, trial.data)


def _one_by_one(function: Callable[..., Any], arguments: Sequence[tuple[Any, ...]]) -> Iterator[Any]:
    return (function(*each) for each in tracked(arguments, "Sampling"))


def _targets_of(given: Sequence[str], cells: Cells) -> Table:
    """Labels keep their spelling. What has too many values to be labels is quicker to read as numbers."""
    cells = cells.only(list(dict.fromkeys(map(cells.name_of, given))))
    pairs = zip(cells.names, cells.columns, strict=True)
    return cells.table([name for name, column in pairs if column.n_unique() <= 2 * limits.CLASSES.most])
