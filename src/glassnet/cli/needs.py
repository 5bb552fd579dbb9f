"""Finding a trained model's inputs, and its answers, among a new file's columns."""

from collections.abc import Sequence
from dataclasses import dataclass

from glassnet.errors import GlassnetError, listed
from glassnet.tables.cells import Cells
from glassnet.tables.dataset import Dataset
from glassnet.tables.kinds import is_named_as_id
from glassnet.tables.table import Notify, Table, find_names, numbered_name
from glassnet.tables.targets import Classes, Target, answers_for
from glassnet.tables.text import is_missing_value, key

_CHECKED_ROWS = 200


@dataclass(frozen=True)
class Needs:
    kinds: dict[str, str]  # of the model's columns, in order
    is_named: bool
    targets: Sequence[Target]

    @property
    def header_names(self) -> list[str]:
        return [*self.kinds, *(target.name for target in self.targets)] if self.is_named else []

    def inputs(self, cells: Cells, notify: Notify, carried: Sequence[str] = ()) -> Table:
        cells, answers = self._with_answers(cells, carried)
        spare = [name for name in answers if name is not None]
        if spare and not (self.is_named and cells.has_header):
            notify(f"Passed over {listed(spare)}, where training had its target.")
        return self._tables(cells, spare, carried, keep_text=[])[0]

    def dataset(self, cells: Cells, notify: Notify, source: str, target: str | None = None) -> Dataset:
        """`target` is the column with the answers, if it is not the one that training had."""
        cells, found = (cells, [cells.name_of(target)]) if target else self._with_answers(cells, ())
        names = [name for name in found if name is not None]
        if absent := [learned.name for learned, name in zip(self.targets, found, strict=True) if name is None]:
            cure = ", or name it with --target" * (len(found) == 1)
            raise GlassnetError(f"{source} has no column {absent[0]!r} with the answers; add it{cure}")
        inputs, whole = self._tables(cells, names, (), keep_text=names if isinstance(self.targets[0], Classes) else [])
        pairs = zip(self.targets, map(whole.column, names), strict=True)
        try:
            return Dataset(inputs, [answers_for(learned, column, whole, notify) for learned, column in pairs])
        except GlassnetError as error:
            raise GlassnetError(f"{source}: {error}") from None

    def _with_answers(self, cells: Cells, carried: Sequence[str]) -> tuple[Cells, list[str | None]]:
        """Each target's column, if any: by name or, after training with no header, in the place that it had there."""
        names, width = [target.name for target in self.targets], len(self.kinds) + len(self.targets)
        places = {numbered_name(at + 1): at for at in range(0 if self.is_named else width)}
        if all(name in places for name in names) and len((wide := cells.padded(width)).names) == width:
            found = [wide.names[places[name]] for name in names]
            if self._are_answers(wide, found, carried, is_padded=wide is not cells):
                return wide, [*found]
        by_name = find_names([*names, *self.kinds], cells.names if cells.has_header else [])
        return cells, by_name[: len(names)]

    def _are_answers(self, cells: Cells, found: list[str], carried: Sequence[str], is_padded: bool) -> bool:
        """A column too many may be the target, or an ID. To mistake one for the other would shift every input."""
        others = [name for name in cells.names if name not in found]
        used = [name for name, kind in zip(others, self.kinds.values(), strict=True) if kind != "ignore"]
        if any(map(is_named_as_id, [*used, *found])):
            return False
        for target, name in zip(self.targets, found, strict=True):
            if isinstance(target, Classes):
                spellings = [str(cell) for cell in cells.as_written(name).head(_CHECKED_ROWS) if cell is not None]
                labels = {key(str(label)) for label in target.labels}
                known = [key(each) in labels for each in spellings if not is_missing_value(each)]
                if 2 * sum(known) < len(known):
                    return False
            elif is_padded or set(carried) & {*used, *found}:
                raise GlassnetError(
                    f"{name!r} may be the target, or the columns may have shifted; give the file a header that has"
                    " an 'id' for any extra column, or only the model's columns"
                )
        return True

    def _tables(
        self, cells: Cells, spare: list[str], carried: Sequence[str], keep_text: list[str]
    ) -> tuple[Table, Table]:
        """The columns to predict from, and all of them."""
        categories = [name for name, kind in self.kinds.items() if kind == "category"]
        if self.is_named and cells.has_header:
            whole = cells.table([*keep_text, *categories])
            return whole, whole
        cells = cells.padded(len(self.kinds) + len(spare))
        inputs = [name for name in cells.names if name not in spare]
        if len(inputs) > len(self.kinds):
            inputs = [name for name in inputs if name not in carried and not is_named_as_id(name)]
        keep_text = keep_text + [
            new for new, kind in zip(inputs, self.kinds.values(), strict=False) if kind == "category"
        ]
        whole = cells.table(keep_text)
        return whole.without(*map(whole.column, set(cells.names) - set(inputs))), whole
