"""Finding a trained model's inputs and targets among the columns of a new file, which may have no header."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from glassnet.data.absent_keys import with_absent_keys
from glassnet.data.dataset import Dataset
from glassnet.data.from_file import to_table
from glassnet.data.positions import Layout, LayoutFinder
from glassnet.data.schema import InputSchema
from glassnet.data.table import Table
from glassnet.data.targets import ClassTarget, TargetSummary, read_known_targets
from glassnet.errors import GlassnetError, Notify, listed, prefixing_errors
from glassnet.io.raw_table import RawTable
from glassnet.io.text import find_names
from glassnet.options import as_typed


@dataclass(frozen=True)
class NewRowReader:
    schema: InputSchema
    targets: Sequence[TargetSummary]
    extra: Sequence[str] = ()  # columns that the user has said are no inputs, such as an ID to keep
    template: Table | None = None  # of the file's sample, if it is read in partitions
    # The sample is read first, and shows where the columns are in every later block.
    layouts: dict[tuple[str, ...], Layout | None] = field(default_factory=dict, repr=False)

    def inputs(self, raw: RawTable, notify: Notify, only_used: bool = False) -> Table:
        """Return the columns to predict from. With `only_used`, those that the model does not read may be zeros."""
        raw = self._completed(raw, [], notify)
        layout = self._layout(raw, [], needs_targets=False)
        target_names = [layout[target.name] for target in self.targets if layout and target.name in layout]
        if target_names:
            notify(f"Ignored {listed(target_names)}, where training had its target.")
        if only_used and self._matches_names(raw):
            return to_table(raw, self.schema.categorical, self.template, self._unused(raw))
        inputs, _ = self._tables(raw, layout, [], keep_text=[])
        return inputs

    def dataset(
        self, raw: RawTable, notify: Notify, source: str, target: str | None = None, needed: Sequence[str] | None = None
    ) -> Dataset:
        """Return the inputs with their targets. `target` names the column, if it is not the one that training had.

        Given the other columns that are `needed`, such as the weights, the rest of a partition's may be zeros.
        """
        own_names = [each.name for each in self.targets]
        found: Sequence[str | None]
        if target:
            found = [raw.find_name(target)]
        else:
            found = find_names([*own_names, *self.schema.names], raw.names if raw.has_header else [])[: len(own_names)]
        with prefixing_errors(source):
            raw = self._completed(raw, [*filter(None, found), *(needed or [])], notify)
            layout = self._layout(raw, [name for name in found if name], needs_targets=None in found)
        if layout and None in found:
            found = [layout.get(name) for name in own_names]
        for known, name in zip(self.targets, found, strict=True):
            if name is None:
                cure = f", or name it with {as_typed('target')}" if len(found) == 1 else ""
                raise GlassnetError(f"{source} has no column {known.name!r} with the target; add it{cure}")

        names = [name for name in found if name is not None]
        keep_text = names if isinstance(self.targets[0], ClassTarget) else []
        # In a whole table, any column may show how the target's missing values are written.
        if needed is not None and self.template and self._matches_names(raw):
            unused = self._unused(raw).difference(names, needed)
            inputs = whole = to_table(raw, [*keep_text, *self.schema.categorical], self.template, unused)
        else:
            inputs, whole = self._tables(raw, layout, names, keep_text)
        with prefixing_errors(source):
            pairs = zip(self.targets, names, strict=True)
            targets = [read_known_targets(known, whole.column(name), whole, notify) for known, name in pairs]
        return Dataset(inputs, targets)

    def _completed(self, raw: RawTable, other_names: list[str], notify: Notify) -> RawTable:
        """Return JSON records with the keys that they leave out, and any other table as it is."""
        if not raw.is_json:
            return raw
        target_names = [target.name for target in self.targets]
        return with_absent_keys(raw, self.schema, [*target_names, *self.extra, *other_names], notify)

    def _matches_names(self, raw: RawTable) -> bool:
        return self.schema.matches_names(raw.names if raw.has_header else None)

    def _unused(self, raw: RawTable) -> set[str]:
        """Return the columns that the model does not read, of a table that goes by names."""
        found = dict(zip(self.schema.names, find_names(self.schema.names, raw.names), strict=True))
        return set(raw.names).difference(found[name] for name in self.schema.used)

    def _layout(self, raw: RawTable, target_names: list[str], needs_targets: bool) -> Layout | None:
        """Return where the model's columns are by position, or None if they go by name or are too many or too few.

        `target_names` are the file's targets, if those are already known.
        """
        if self._matches_names(raw):
            return None
        key = tuple(raw.names)
        if key not in self.layouts:
            finder = LayoutFinder(raw, self.schema, [] if target_names else self.targets, target_names)
            self.layouts[key] = finder.find(self.extra, needs_targets)
        return self.layouts[key]

    def _tables(
        self, raw: RawTable, layout: Layout | None, target_names: list[str], keep_text: list[str]
    ) -> tuple[Table, Table]:
        """Return a table of the columns to predict from, and one of all the columns."""
        schema = self.schema
        if layout is None:
            whole = to_table(raw, [*keep_text, *schema.categorical], self.template)
            if self._matches_names(raw):
                return whole, whole
            return whole.without(*map(whole.column, target_names)), whole  # which the schema will refuse

        raw = raw.padded(len({*raw.names, *layout.values()}))
        categorical = [layout[name] for name in schema.categorical if name in layout]
        whole = to_table(raw, [*keep_text, *categorical], self.template)
        names = schema.names if layout.keys() >= set(schema.names) else schema.without_roles
        columns = whole.find(layout[name] for name in names)
        inputs = [column for column in columns if column]
        if not (schema.is_named or raw.has_header):  # column_3 must be the same column as in training
            inputs = [replace(column, name=name) for name, column in zip(names, inputs, strict=True)]
        return replace(whole, columns=inputs), whole
