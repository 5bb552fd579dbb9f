"""What every fitted estimator can do with its model: save it, export it, and look inside it."""

import inspect
import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from glassnet.errors import DataWarning, GlassnetError
from glassnet.estimators.inputs import column_for, vectors_for
from glassnet.formats import model_file, onnx
from glassnet.formats.model_file import ModelFile
from glassnet.insight.diagnosis import Finding
from glassnet.insight.examination import Examination, diagnose_unaided
from glassnet.insight.reasons import Reasons, find_reasons
from glassnet.tables.dataset import Dataset
from glassnet.tables.table import Table
from glassnet.tables.targets import answers_for
from glassnet.tables.ties import read_groups
from glassnet.training.tabular.scoring import try_model

if TYPE_CHECKING:
    from glassnet.report.report import Report


def warn(notice: str) -> None:
    package = str(Path(__file__).parents[1])
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_code.co_filename.startswith(package):  # point at the caller's own line
        level, frame = level + 1, frame.f_back
    warnings.warn(notice, DataWarning, stacklevel=level)


class HasModel:
    def _contents(self) -> ModelFile:
        """Raises `NotFittedError` if there are none yet."""
        raise NotImplementedError

    def _as_table(self, X: Any) -> Table:
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, which `glassnet.load` and `glassnet predict` read."""
        model_file.write(self._contents(), Path(path))

    def to_onnx(self, path: str | os.PathLike[str] | None = None) -> Any:
        """The whole model as an `onnx.ModelProto`, which is also written to any `path`. It needs the onnx extra.

        A warning says what the graph leaves to its caller, such as parsing dates.
        """
        return onnx.export(self._contents().model, None if path is None else Path(path), warn)

    def reasons(self, X: Any, target: str | None = None) -> Reasons:
        """How far each column pushed each row's prediction, as in `reasons(X).top(3)`. Of several targets, name one."""
        model, table = self._contents().model, self._as_table(X)
        return find_reasons(model, table, model.outputs(table, warn), model.target_index(target))

    def diagnose(self, X: Any = None, y: Any = None) -> list[Finding]:
        """What went wrong in training, each with its `name`, its `sign` and a `cure`. A healthy run has none.

        Give rows that it was not trained on. With none, it judges by the record of training and by made-up rows.
        """
        if (X is None) != (y is None):
            raise GlassnetError("diagnose takes both X and y, or neither")
        return diagnose_unaided(self._contents()) if X is None else self._examine(X, y).findings

    def report(self, X: Any, y: Any, path: str | os.PathLike[str] | None = None, *, groups: Any = None) -> "Report":
        """Scores, plots and a diagnosis from rows that it was not trained on. A `path` gets them as one HTML page.

        `groups`, a column's name or a value for each row, widens the range where rows err together.
        """
        from glassnet.report.report import Report  # loads matplotlib

        report = Report(
            self._examine(X, y, groups),
            source="that should be new to it",
            recipe=" ".join(repr(self).split()),
        )
        if path is not None:
            report.save(path)
        return report

    def _examine(self, X: Any, y: Any, groups: Any = None) -> Examination:
        contents, table = self._contents(), self._as_table(X)
        targets = contents.model.targets
        columns = [each.column(each.name) for each in vectors_for(targets, y, table.rows)]
        answers = [answers_for(target, column, table, warn) for target, column in zip(targets, columns, strict=True)]
        group = column_for("groups", groups, table)
        trial = try_model(contents.model, Dataset(table, answers, groups=read_groups(group) if group else None), warn)
        return Examination(contents, trial.data, [trial])
