"""What every fitted estimator can do with its model: save it, export it, and look inside it."""

import inspect
import os
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator

from glassnet.data.dataset import Dataset, read_groups
from glassnet.data.table import Table
from glassnet.data.targets import read_known_targets
from glassnet.errors import GlassnetError, warn
from glassnet.estimators.arguments import column_argument, target_vectors_for
from glassnet.evaluation import row_hashes
from glassnet.evaluation.drift import find_drift
from glassnet.evaluation.metrics import FoldPredictions
from glassnet.inspection.attributions import find_reasons
from glassnet.inspection.diagnosis import Finding
from glassnet.inspection.inspector import Inspector, diagnose_without_data
from glassnet.inspection.reasons import Reasons
from glassnet.serialization import model_file, onnx
from glassnet.serialization.destinations import as_path, check_report_destination
from glassnet.serialization.model_file import ModelFile

if TYPE_CHECKING:
    from glassnet.report.report import Report


class GlassnetEstimator(BaseEstimator):  # type: ignore[misc]
    def _to_model_file(self) -> ModelFile:
        """Return all that is saved. Raise `NotFittedError` if it is not fitted."""
        raise NotImplementedError

    def _as_table(self, X: Any) -> Table:
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `glassnet.load` and `glassnet predict` read.

        Examples
        --------
        >>> import glassnet
        >>> glassnet.TabularClassifier().fit([["cat"], ["dog"]], ["miaow", "woof"]).save("pets.glassnet")
        """
        model_file.write(self._to_model_file(), as_path(path))

    def to_onnx(self, path: str | os.PathLike[str] | None = None) -> Any:
        """Export the whole model as an `onnx.ModelProto`, and write it to any `path`. It needs the onnx extra.

        A warning says what the graph leaves to its caller, such as parsing dates.

        Examples
        --------
        >>> import glassnet
        >>> model = glassnet.TabularRegressor().fit({"hours": [1.5, 2.5, 4.0]}, [30, 50, 80])
        >>> [each.name for each in model.to_onnx("pay.onnx").graph.input]
        ['hours']
        """
        return onnx.export(self._to_model_file().model, None if path is None else as_path(path), warn)

    def reasons(self, X: Any, target: str | None = None, *, label: Any = None) -> Reasons:
        """Return feature attributions: how far each column pushed each row's prediction. Of several targets, name one.

        They are for the probability of `label`. By default that is, of two classes, the one that the threshold is on,
        or else `classes_[1]`; and of more, each row's predicted class.

        Examples
        --------
        >>> import glassnet
        >>> rows = glassnet.read_table("examples/penguins.csv").drop_nulls()
        >>> model = glassnet.TabularClassifier(effort="fast", random_state=0).fit(rows.drop("species"), rows["species"])
        >>> list(model.reasons(rows[:1]).top(1)[0])
        ['bill_length_mm']
        """
        model = self._to_model_file().model
        table = self._as_table(X)
        n_jobs = getattr(self, "n_jobs", None)
        return find_reasons(model, table, model.outputs(table, warn, n_jobs), model.target_index(target), label, n_jobs)

    def diagnose(self, X: Any = None, y: Any = None) -> list[Finding]:
        """Return what went wrong in training, each with its `name`, its `sign` and a `cure`. A healthy run has none.

        Give it test rows, which it was not trained on. With none, it goes by the history and by made-up rows.

        Examples
        --------
        >>> import glassnet
        >>> rows = glassnet.read_table("examples/penguins.csv").drop_nulls()
        >>> X, y = rows.drop("species"), rows["species"]
        >>> model = glassnet.TabularClassifier(learning_rate=1e-6, random_state=0).fit(X[::2], y[::2])
        >>> [finding.name for finding in model.diagnose(X[1::2], y[1::2])]
        ['rate too low']
        """
        if (X is None) != (y is None):
            raise GlassnetError("diagnose takes both X and y, or neither")
        contents = self._to_model_file()
        if X is None:
            return diagnose_without_data(contents.model, contents.history)
        predictions = self._predict_test_rows(contents, X, y)
        return Inspector(contents.model, contents.history, predictions.data, [predictions]).findings

    def report(self, X: Any, y: Any, path: str | os.PathLike[str] | None = None, *, groups: Any = None) -> "Report":
        """Return scores, plots and a diagnosis from test rows, and write them to any `path` as one HTML page.

        Rows that the model was trained on are an error.
        `groups`, a column's name or a value for each row, widens the confidence interval where rows err together.

        Examples
        --------
        >>> import glassnet
        >>> rows = glassnet.read_table("examples/penguins.csv").drop_nulls()
        >>> X, y = rows.drop("species"), rows["species"]
        >>> model = glassnet.TabularClassifier(effort="fast", random_state=0).fit(X[::2], y[::2])
        >>> "confusion" in model.report(X[1::2], y[1::2], "species.html").plots()
        True
        """
        from glassnet.report.report import Report  # loads matplotlib

        if path is not None:
            check_report_destination(as_path(path), [], "path")
        contents = self._to_model_file()
        predictions = self._predict_test_rows(contents, X, y, groups)
        history = contents.history
        share = row_hashes.trained_share(
            contents.model.encoder, history.n_distinct, history.row_hashes, predictions.data
        )
        if share >= row_hashes.MANY_TRAINED:
            raise GlassnetError(
                "the model was trained on many of these rows, so their scores would flatter it; give other rows, or"
                " use glassnet.train(...).report(), which cross-validates"
            )
        notices = [row_hashes.SOME_TRAINED_NOTICE] if share >= row_hashes.SOME_TRAINED else []
        inspector = Inspector(contents.model, history, predictions.data, [predictions])
        drift = find_drift(contents.model, history.n_rows, predictions.data)
        report = Report(inspector, "given by the caller", " ".join(repr(self).split()), notices, drift=drift)
        if path is not None:
            report.save(path)
        return report

    def _predict_test_rows(self, contents: ModelFile, X: Any, y: Any, groups: Any = None) -> FoldPredictions:
        table = self._as_table(X)
        known = contents.model.targets
        vectors = target_vectors_for(known, y, table.n_rows)
        targets = [
            read_known_targets(target, vector.as_column(), table, warn)
            for target, vector in zip(known, vectors, strict=True)
        ]
        group = column_argument("groups", groups, table)
        data = Dataset(table, targets, groups=read_groups(group, table) if group else None)
        return FoldPredictions.of(contents.model, data, warn)


def saved_params(estimator: Any, kind: type) -> dict[str, Any]:
    """Return the parameters of `kind`, of which the estimator may be a subclass. A file holds no code or generator."""
    params = {}
    for name in sorted(inspect.signature(kind).parameters):
        value = getattr(estimator, name)
        params[name] = None if callable(value) or isinstance(value, np.random.RandomState) else value
    return params


def loaded_params(contents: ModelFile) -> dict[str, Any]:
    """Return a file's parameters, with tuples where JSON has lists."""
    return {name: tuple(value) if isinstance(value, list) else value for name, value in contents.params.items()}
