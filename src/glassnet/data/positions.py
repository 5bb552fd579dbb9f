"""Finding a model's columns by position, in a file that may also have the target, the weights or an ID."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import TypeAlias

import numpy as np

from glassnet.data.from_file import to_table
from glassnet.data.schema import CHECKED_ROWS, InputSchema
from glassnet.data.table import Table
from glassnet.data.targets import ClassTarget, TargetSummary
from glassnet.errors import GlassnetError, counted, listed
from glassnet.io.raw_table import RawTable
from glassnet.io.text import is_id_name, is_missing_value, normalize, numbered_name

Layout: TypeAlias = dict[str, str]  # the file's name for each of the model's columns that it has, targets included

_CLEAR_LEAD = 0.3  # in unfamiliar shares, summed over the columns


class LayoutFinder:
    """Tries each way in which a file's columns could be the model's, and takes the one that fits their values.

    A column too many or too few would shift every input, so it is an error if another way fits as well.
    """

    def __init__(
        self, raw: RawTable, schema: InputSchema, targets: Sequence[TargetSummary], taken: Collection[str] = ()
    ) -> None:
        """The file may have these `targets`, at their places in training. The columns in `taken` are passed over."""
        self._schema = schema
        self._names = [name for name in raw.names if name not in taken]
        width = len(schema.names) + len(targets)
        order = [numbered_name(position) for position in range(1, width + 1)]
        is_order_known = not schema.is_named and all(target.name in order for target in targets)
        self._targets = targets if is_order_known else []
        self._order = order if self._targets else schema.names

        # A last column that is empty in every row looks like a trailing separator.
        rows = raw.take(np.arange(min(raw.n_rows, CHECKED_ROWS)))
        self._rows = rows.padded(min(width + len(taken), len(raw.names) + raw.n_empty_columns))
        self._empty_names = self._rows.names[len(raw.names) :]
        self._as_text = cache(self._read_as_text)

    def find(self, extra: Collection[str], needs_targets: bool) -> Layout | None:
        """Return the layout, or None if the number of columns fits none. The `extra` columns may be no inputs."""
        possible = self._possible_layouts(extra)
        if needs_targets:
            possible = [layout for layout in possible if self._has_targets(layout)]
        layouts = [layout for layout in possible if not self._why_not_targets(layout)]
        if possible and not layouts:
            reason = next(filter(None, map(self._why_not_targets, possible)))
            raise GlassnetError(f"got {counted(len(self._names), 'column')}, so one should be the target, but {reason}")
        if not layouts:
            return None

        best = min(layouts, key=self._unfamiliarity) if len(layouts) > 1 else layouts[0]
        if any(self._lead(best, other) < _CLEAR_LEAD for other in layouts):
            raise self._shift_error()
        self._check_for_unnamed_extra(best, needs_targets)
        self._schema.check_places([best[name] for name in self._schema.used], self._unfamiliar_share)
        return best

    def _possible_layouts(self, extra: Collection[str]) -> list[Layout]:
        """Return the layouts with all of the file's columns, and those without its IDs and `extra` columns."""
        ids = set(filter(is_id_name, self._names))
        others = [name for name in self._names if name not in ids and name not in extra]
        without_extra = list(self._layouts_of(others)) if len(others) < len(self._names) else []
        layouts = list(self._layouts_of(self._names))
        if without_extra:
            needed = {*self._schema.used, *(target.name for target in self._targets)}
            layouts = [each for each in layouts if ids.isdisjoint(each[name] for name in needed & each.keys())]
        return layouts + without_extra

    def _layouts_of(self, names: list[str]) -> Iterator[Layout]:
        """Yield each layout of these columns: with or without the targets, and each of the weights and the groups."""
        optional = [[name] for name in self._schema.with_role]
        if self._targets:
            optional.insert(0, [target.name for target in self._targets])
        padded = names + self._empty_names
        for n_absent in range(len(optional) + 1):
            for absent in combinations(optional[::-1], n_absent):
                absent_names = {name for group in absent for name in group}
                present = [name for name in self._order if name not in absent_names]
                if len(names) <= len(present) <= len(padded):
                    yield dict(zip(present, padded, strict=False))

    def _check_for_unnamed_extra(self, best: Layout, needs_targets: bool) -> None:
        """Refuse a layout if one without the first or last column fits better, or as well where that is like an ID."""
        names = [name for name in self._names if name in best.values()]
        for dropped in names[0], names[-1]:
            for other in self._layouts_of([name for name in names if name != dropped]):
                if self._why_not_targets(other):
                    continue
                lead = self._lead(best, other)
                is_tied = lead < _CLEAR_LEAD and not needs_targets and len(other) < len(best)
                if lead < -_CLEAR_LEAD or (is_tied and self._is_like_id(dropped)):
                    raise self._shift_error()

    def _shift_error(self) -> GlassnetError:
        return GlassnetError(
            f"these {len(self._names)} columns can be matched to the model's in more than one way, so they may have"
            " shifted; keep only the model's inputs, or give the file a header that has 'id' for any extra column"
        )

    def _has_targets(self, layout: Layout) -> bool:
        return any(target.name in layout for target in self._targets)

    def _why_not_targets(self, layout: Layout) -> str:
        """Return why the columns that a layout takes for targets of classes are not, or ""."""
        for target in self._targets:
            if not (isinstance(target, ClassTarget) and target.name in layout):
                continue
            labels = {normalize(str(label)) for label in target.labels}
            cells = self._cells(layout[target.name])
            unknown = [cell for cell in cells if normalize(cell) not in labels]
            if len(unknown) > len(cells) / 2:
                return (
                    f"{layout[target.name]!r} holds {listed(dict.fromkeys(unknown), 3)}, and the model knows the labels"
                    f" {listed(target.labels)}; spell them as in training, or remove any column that is no input"
                )
        return ""

    def _lead(self, layout: Layout, other: Layout) -> float:
        """Return how much better one layout fits than another. It is infinite if they give the same inputs."""
        if all(layout[name] == other[name] for name in self._schema.used):
            return np.inf
        differing = [name for name in self._schema.used if layout[name] != other[name]]
        return self._unfamiliarity(other, differing) - self._unfamiliarity(layout, differing)

    def _unfamiliarity(self, layout: Layout, names: Sequence[str] = ()) -> float:
        """Return the sum of the unfamiliar shares of these of the model's columns, or of all that it uses."""
        checked = self._schema.to_check(names or self._schema.used)
        return sum(self._unfamiliar_share(name, layout[name]) for name in checked)

    def _unfamiliar_share(self, name: str, name_in_file: str) -> float:
        if self._schema.unfamiliar_share is None:
            return 0.0
        table = self._as_text(name_in_file)
        return self._schema.unfamiliar_share(name, table.columns[0], table)

    def _is_like_id(self, name: str) -> bool:
        """Return whether a column has another whole number or word in every row."""
        cells = self._cells(name)
        numbers = self._as_text(name).columns[0].parsed_numbers
        has_fractions = (np.fmax(numbers.point, numbers.comma)[numbers.is_number] % 1).any()
        return len(set(cells)) == self._rows.n_rows and not has_fractions

    def _cells(self, name: str) -> list[str]:
        """Return a column's first cells that are not missing."""
        cells = [str(cell) for cell in self._rows.as_written(name) if cell is not None]
        return [cell for cell in cells if not is_missing_value(cell)]

    def _read_as_text(self, name: str) -> Table:
        return to_table(self._rows.select([name]), keep_text=[name])
