"""What `train` learns from: a table in memory or, for a large one and on a cluster, a table in shards."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from glassnet.cli.files import FileOptions, name_of
from glassnet.cli.printing import notify
from glassnet.cli.roles import Roles
from glassnet.cli.sources import Source
from glassnet.errors import needing_extra
from glassnet.tables import targets
from glassnet.tables.cells import Cells
from glassnet.tables.conventions import Conventions
from glassnet.tables.dataset import Dataset, left_out
from glassnet.tables.kinds import Reading
from glassnet.tables.sampling import Survey, one_by_one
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
        if not self.survey or (ready.table.stride == 1 and len(ready) < FEWEST_SHARDED):
            study = Study(ready, readings, splits, recipe, seed)
        else:
            read = _PartReader(self.roles, self.conventions, readings, [each.summary(None) for each in ready.answers])
            whole = ShardedTable.deal(self.survey, ready, readings, read, recipe, self.venue)
            study = ShardedStudy(ready, readings, splits, recipe, seed, whole=whole)
        if self.survey and self.survey.rows > study.rows:
            notify(left_out(self.survey.rows - study.rows, self.roles.targets))
        return study


def venue_for(scheduler: str | None, jobs: int | None, lifetime: ExitStack) -> Venue:
    if scheduler is None:
        return Disk(lifetime, shows_progress=True)
    with needing_extra("dask", "training on a cluster", "dask", "distributed"):
        from glassnet.training.shards.cluster import Cluster, connected
    # They log with tracebacks what then reaches the user as an error.
    for name in ("distributed", "distributed.client", "asyncio", "tornado"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    client = lifetime.enter_context(connected(scheduler))
    if not client.nthreads():
        notify(f"{scheduler} has no workers yet. The work will wait for one.")
    return Cluster(client, jobs, shows_progress=True)


def load(path: Path, file: FileOptions, roles: Roles, task: str | None, venue: Venue, lifetime: ExitStack) -> Material:
    table, mapper = file.open(path, lifetime, roles.names), venue.map
    if isinstance(table, Cells) and not isinstance(venue, Disk):
        if table.rows >= FEWEST_SHARDED:
            table, mapper = table.in_parts(), one_by_one
        else:
            notify(f"A table of under {FEWEST_SHARDED:,} rows is trained on here, and not on the cluster.")
    source = Source.of(name_of(path), table, roles.targets, mapper)
    roles = roles.found_in(source.cells)
    sample, data, task_notice = roles.read(source, task)
    if source.survey and data.table.stride > 1:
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
