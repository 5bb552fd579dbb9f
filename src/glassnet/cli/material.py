"""What `train` learns from: a table in memory or, for a large one and on a cluster, a table in shards."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from glassnet.cli.files import FileOptions, name_of
from glassnet.cli.printing import notify
from glassnet.cli.roles import Roles
from glassnet.cli.sources import Source
from glassnet.errors import counted, listed, needing_extra
from glassnet.tables import targets
from glassnet.tables.cells import Cells
from glassnet.tables.conventions import Conventions
from glassnet.tables.dataset import Dataset
from glassnet.tables.kinds import Reading
from glassnet.tables.sampling import Survey
from glassnet.tables.table import unheard
from glassnet.tables.targets import Classes, Target
from glassnet.training.shards.disk import Disk
from glassnet.training.shards.study import ShardedStudy
from glassnet.training.shards.table import FEWEST_SHARDED, ShardedTable
from glassnet.training.shards.venue import Venue
from glassnet.training.tabular.recipe import Recipe
from glassnet.training.tabular.scoring import Split
from glassnet.training.tabular.study import Study


@dataclass(frozen=True, eq=False)
class Material:
    roles: Roles  # as found in the file
    data: Dataset  # all of the rows, or the survey's sample
    task_notice: str
    survey: Survey[Cells] | None
    conventions: Conventions
    venue: Venue

    def study(self, ready: Dataset, readings: list[Reading], splits: list[Split], recipe: Recipe, seed: int) -> Study:
        """`ready` is `data`, settled."""
        if not self.survey:
            return Study(ready, readings, splits, recipe, seed)
        read = _PartReader(self.roles, self.conventions, readings, [each.summary(None) for each in ready.answers])
        whole = ShardedTable.deal(self.survey, ready, readings, read, recipe, self.venue)
        if unanswered := self.survey.rows - whole.totals.rows:
            names = "one of " * bool(self.roles.targets[1:]) + listed(self.roles.targets)
            notify(f"Left out {counted(unanswered, 'row')} with no value for {names}.")
        return ShardedStudy(ready, readings, splits, recipe, seed, whole=whole)


def venue_for(scheduler: str | None, jobs: int | None, lifetime: ExitStack) -> Venue:
    if scheduler is None:
        return Disk(lifetime, shows_progress=True)
    with needing_extra("dask", "training on a cluster", "dask", "distributed"):
        from glassnet.training.shards.cluster import Cluster, connected
    client = lifetime.enter_context(connected(scheduler))
    if not client.nthreads():
        notify(f"{scheduler} has no workers yet. The work will wait for one.")
    return Cluster(client, jobs, shows_progress=True)


def load(path: Path, file: FileOptions, roles: Roles, task: str | None, venue: Venue, lifetime: ExitStack) -> Material:
    table, mapper = file.open(path, lifetime, roles.names), venue.map
    if isinstance(table, Cells) and not isinstance(venue, Disk):
        if table.rows >= FEWEST_SHARDED:
            table, mapper = table.in_parts(), Disk(lifetime).map
        else:
            notify(f"A table of under {FEWEST_SHARDED:,} rows is trained on here, and not on the cluster.")
    source = Source.of(name_of(path), table, roles.targets, mapper)
    roles = roles.found_in(source.cells)
    sample, data, task_notice = roles.read(source, task)
    if source.survey and len(data) < source.survey.rows:
        notify(f"Streaming {source.survey.rows:,} rows. The columns are judged by a sample of {len(data):,}.")
    return Material(roles, data, task_notice, source.survey, Conventions.of(sample), venue)


@dataclass(frozen=True, eq=False)
class _PartReader:
    roles: Roles
    conventions: Conventions
    readings: Sequence[Reading]
    targets: Sequence[Target]

    def __call__(self, cells: Cells) -> Dataset:
        roles, kinds = self.roles, {each.name: each.kind for each in self.readings if each.kind != "ignore"}
        names = dict.fromkeys([*kinds, *roles.targets, *filter(None, [roles.group, roles.time])])
        labels = [name for name, kind in kinds.items() if kind == "category"] + [roles.group or ""]
        labels += [each.name for each in self.targets if isinstance(each, Classes)]
        table = replace(cells, conventions=self.conventions).only(list(names)).table(list(filter(None, labels)))
        answers = []
        for target in self.targets:
            answers.append(each := targets.answers_for(target, table.column(target.name), table, unheard))
            if isinstance(target, Classes) and each.classes > len(target.labels):
                raise targets.too_many_classes(target.name)
        return roles.tied(Dataset(table, answers), table)
