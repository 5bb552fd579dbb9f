"""Finding a trained model's inputs and targets among the columns of a new file, which may have no header."""

from collections.abc import Sequence
from dataclasses import dataclass

from glassnet.data.dataset import Dataset
from glassnet.data.from_file import to_table
from glassnet.data.schema import InputSchema
from glassnet.data.table import Table
from glassnet.data.targets import ClassTarget, TargetSummary, read_known_targets
from glassnet.errors import GlassnetError, Notify, listed, prefixing_errors
from glassnet.io.raw_table import RawTable
from glassnet.io.text import find_names, is_id_name, is_missing_value, normalize, numbered_name
from glassnet.options import as_typed

_CHECKED_ROWS = 200


@dataclass(frozen=True)
class NewRowReader:
    schema: InputSchema
    targets: Sequence[TargetSummary]
    extra: Sequence[str] = ()  # columns that the user has said are no inputs, such as an ID to keep
    template: Table | None = None  # of the file's sample, if it is read in partitions

    def inputs(self, raw: RawTable, notify: Notify) -> Table:
        """Return the columns to predict from."""
        raw, found = self._find_targets(raw)
        target_names = [name for name in found if name is not None]
        if target_names and not (self.schema.is_named and raw.has_header):
            notify(f"Ignored {listed(target_names)}, where training had its target.")
        inputs, _ = self._tables(raw, target_names, keep_text=[])
        return inputs

    def dataset(self, raw: RawTable, notify: Notify, source: str, target: str | None = None) -> Dataset:
        """Return the inputs with their targets. `target` names the column, if it is not the one that training had."""
        found: Sequence[str | None]
        if target:
            found = [raw.find_name(target)]
        else:
            raw, found = self._find_targets(raw)
        for known, name in zip(self.targets, found, strict=True):
            if name is None:
                cure = f", or name it with {as_typed('target')}" if len(found) == 1 else ""
                raise GlassnetError(f"{source} has no column {known.name!r} with the target; add it{cure}")

        names = [name for name in found if name is not None]
        inputs, whole = self._tables(raw, names, keep_text=names if isinstance(self.targets[0], ClassTarget) else [])
        with prefixing_errors(source):
            pairs = zip(self.targets, names, strict=True)
            targets = [read_known_targets(known, whole.column(name), whole, notify) for known, name in pairs]
        return Dataset(inputs, targets)

    def _find_targets(self, raw: RawTable) -> tuple[RawTable, Sequence[str | None]]:
        """Find each target's column, if any: by name or, after training with no header, at its position there."""
        names = [target.name for target in self.targets]
        if not self.schema.is_named:
            width = len(self.schema.names) + len(self.targets)
            positions = {numbered_name(index + 1): index for index in range(width)}
            padded = raw.padded(width)
            if positions.keys() >= set(names) and len(padded.names) == width:
                found = [padded.names[positions[name]] for name in names]
                if self._are_targets(padded, found, is_padded=padded is not raw):
                    return padded, found
        by_name = find_names([*names, *self.schema.names], raw.names if raw.has_header else [])
        return raw, by_name[: len(names)]

    def _are_targets(self, raw: RawTable, found: list[str], is_padded: bool) -> bool:
        """Return whether the extra columns are the targets. To mistake an ID for one would shift every input."""
        others = [name for name in raw.names if name not in found]
        own_used = set(self.schema.used)
        used = {name for name, own in zip(others, self.schema.names, strict=True) if own in own_used}
        if any(map(is_id_name, [*used, *found])):
            return False
        for target, name in zip(self.targets, found, strict=True):
            if isinstance(target, ClassTarget):
                labels = {normalize(str(label)) for label in target.labels}
                cells = [str(cell) for cell in raw.as_written(name).head(_CHECKED_ROWS) if cell is not None]
                is_known = [normalize(cell) in labels for cell in cells if not is_missing_value(cell)]
                if 2 * sum(is_known) < len(is_known):
                    return False
            elif is_padded or set(self.extra) & {*used, *found}:
                raise GlassnetError(
                    f"{name!r} may be the target, or the columns may have shifted; give the file a header that has"
                    " an 'id' for any extra column, or only the model's columns"
                )
        return True

    def _tables(self, raw: RawTable, target_names: list[str], keep_text: list[str]) -> tuple[Table, Table]:
        """Return a table of the columns to predict from, and one of all the columns."""
        schema = self.schema
        if schema.is_named and raw.has_header:
            whole = to_table(raw, [*keep_text, *schema.categorical], self.template)
            return whole, whole
        raw = raw.padded(len(schema.names) + len(target_names))
        inputs = [name for name in raw.names if name not in target_names]
        if len(inputs) > len(schema.names):
            inputs = [name for name in inputs if name not in self.extra and not is_id_name(name)]
        categorical = set(schema.categorical)
        keep_text = keep_text + [name for name, own in zip(inputs, schema.names, strict=False) if own in categorical]
        whole = to_table(raw, keep_text, self.template)
        return whole.without(*map(whole.column, set(raw.names) - set(inputs))), whole
