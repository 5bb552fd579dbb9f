"""What `train` and `evaluate` return."""

import html
import inspect
import logging
import os
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from glassnet.data.dataset import Dataset
from glassnet.data.decisions import decision_rule
from glassnet.display import aligned, metric_rows, printable
from glassnet.errors import Notify, counted, listed, warn
from glassnet.evaluation.metrics import Scores
from glassnet.options import COMMAND
from glassnet.serialization.destinations import as_path
from glassnet.serialization.model_file import ModelFile
from glassnet.training.history import History

if TYPE_CHECKING:
    from glassnet.estimators import Estimator
    from glassnet.report.report import Report

logger = logging.getLogger("glassnet")

_MOST_SHOWN_CLASSES = 30


class Result:
    """A model with its scores on test rows, from `train` or `evaluate`. Print it, or show it in a notebook.

    Attributes
    ----------
    model : estimator
        Fitted, with `predict`, `save`, `reasons` and the rest.
    metrics : dict or None
        "accuracy", "log_loss", "auc" and "recall" by class; or "rmse", "mae", "r2" and the "coverage" of 90%
        intervals. Two classes add "precision" and "average_precision" by class, and a miss cost the mean "cost". The
        quantile loss adds "pinball_loss" and "share_below", and the Poisson loss "poisson_deviance".
        With several targets, each one's are under its name. It is None if there were too few rows to score.
    baseline : dict or None
        The same metrics for always predicting the training rows' class priors, mean, median or quantile. For later
        rows, it is the better of the recent mean and last season's value.
    other_scores : list of dict
        Where the score depends on what new rows will be, `metrics` is the cautious one, and these are the others: what
        rows each is "for", and its "method", "rows", "metrics" and "baseline".
    predictions : polars.DataFrame or None
        For each test row: its "row" number in the table from 0, its "fold", the "actual" value, the "prediction" and
        each "probability_LABEL". From `train`, these are out of fold: no model predicts a row that it learned from.
        Of a very large table, it has a random sample, with a warning.
    method : str
        How the test rows were chosen, such as "5-fold cross-validation", or the name of the test table.
    task : str
        "classification" or "regression".
    target : str or list of str
    n_rows, n_test_rows : int
        How many rows were usable, and how many of them were scored.
    columns : dict
        What was done with each column, in words.
    growth : list of dict
        With `grow_to`, the sizes that were tried.
    notices : list of str
        Each warning that was given.
    model_path, report_path : Path or None
        Where those were written.

    Examples
    --------
    >>> import glassnet
    >>> result = glassnet.train("examples/penguins.csv", "species", effort="fast")
    >>> result.predictions.columns[:5]
    ['row', 'fold', 'actual', 'prediction', 'probability_Adelie']
    >>> print(result)  # doctest: +ELLIPSIS
    Scores on 344 test rows (5-fold cross-validation):
    ...
    """

    def __init__(
        self,
        contents: ModelFile,
        sample: Dataset,
        scores: list[Scores],
        call: str,
        notices: list[str],
        caveats: list[str],
        has_training_rows: bool = False,
        history_for_new_groups: History | None = None,
    ) -> None:
        """`sample` is rows for the report to look inside the model with, and `caveats` are the notices it shows.

        The first of the `scores` lead.
        """
        leading, *others = scores
        self._contents = contents
        self._sample = sample
        self._scores = scores
        self._folds = leading.folds
        self._has_training_rows = has_training_rows
        self._history_for_new_groups = history_for_new_groups
        self._call = call
        self._caveats = caveats
        self._names = [each.name for each in sample.targets]

        self.method = leading.method
        self.notices = notices
        self.task = sample.task
        self.target = self._names[0] if len(self._names) == 1 else self._names
        self.metrics = self._by_target(leading.whole.metrics)
        self.baseline = self._by_target(leading.whole.baseline_metrics)
        self.other_scores = [self._entries(each) for each in others]
        self.n_test_rows = leading.n_rows
        self.n_rows = self.n_test_rows
        self.columns = contents.model.encoder.describe()
        self.growth = contents.history.curves[0].growth if contents.history.curves else []
        self.model_path: Path | None = None
        self.report_path: Path | None = None

    def _entries(self, scores: Scores) -> dict[str, Any]:
        return {
            "for": scores.new_rows,
            "method": scores.method,
            "rows": scores.n_rows,
            "metrics": self._by_target(scores.whole.metrics),
            "baseline": self._by_target(scores.whole.baseline_metrics),
        }

    def _by_target(self, scores: list[dict[str, Any]]) -> Any:
        if len(scores) > 1:
            return dict(zip(self._names, scores, strict=True))
        return scores[0] if scores else None

    @cached_property
    def model(self) -> "Estimator":
        from glassnet.estimators import from_model_file  # loads scikit-learn, which the commands do without

        return from_model_file(self._contents, self.model_path)

    @cached_property
    def predictions(self) -> pl.DataFrame | None:
        from glassnet.serialization.predictions import fold_frame

        for notice in self._sampling_notices("To save memory, these are the predictions for"):
            warn(notice)
        return fold_frame(self._folds, is_text=False) if self._folds else None

    def report(self, path: str | os.PathLike[str] | None = None) -> "Report":
        """Return the report, with its plots, feature importance and diagnosis, and write it to any `path` as HTML.

        Examples
        --------
        >>> import glassnet
        >>> result = glassnet.train("examples/penguins.csv", "species", effort="fast")
        >>> next(iter(result.report("penguins.html").importance()))
        'bill_length_mm'
        """
        if path is not None:
            self._report.save(path)
            self.report_path = as_path(path)
        return self._report

    @cached_property
    def _report(self) -> "Report":
        from glassnet.inspection.inspector import Inspector
        from glassnet.report.report import Report  # loads matplotlib

        model = self._contents.model
        history = self._contents.history
        # The page looks inside the ensemble whose scores lead.
        are_new_groups = all(fold.model.for_new_groups is None for fold in self._folds)
        if model.for_new_groups and self._history_for_new_groups and are_new_groups:
            model = model.for_new_groups
            history = self._history_for_new_groups
        inspector = Inspector(model, history, self._sample, self._folds, self._scores[0].pooled)
        caveats = [*self._caveats, *self._sampling_notices("This page is of")]
        return Report(inspector, self.method, self._call, caveats, self._scores, self._has_training_rows)

    def _sampling_notices(self, beginning: str) -> list[str]:
        """Return a sentence that begins so, if only a sample of the test rows' predictions was kept."""
        n_kept = sum(len(fold.data) for fold in self._folds)
        if n_kept == self.n_test_rows:
            return []
        return [f"{beginning} a random {n_kept:,} of the {self.n_test_rows:,} test rows."]

    def _tables(self) -> Iterator[tuple[str, list[tuple[str, str, str]]]]:
        """Yield the heading and the rows of each table of scores."""
        for scores in self._scores:
            whole = scores.whole
            for index, (metrics, baseline) in enumerate(zip(whole.metrics, whole.baseline_metrics, strict=True)):
                name = self._names[index]
                leading_label = self._scores[0].pooled[index].leading_label
                rows = metric_rows(metrics, baseline, leading_label)
                if scores is self._scores[0] and leading_label is None:
                    for label, recall in _shown_recalls(metrics.get("recall", {})):
                        rows.append((f"recall of {label}", f"{recall:.3f}", f"{baseline['recall'][label]:.3f}"))
                yield self._heading(name, scores), rows

    def _heading(self, target: str, scores: Scores) -> str:
        subject = f" for {listed([target])}" if len(self._names) > 1 else ""
        rows = counted(scores.n_rows, "test row")
        if self._has_training_rows:
            rows = f"{counted(scores.n_rows, 'row')} that include its training rows, and so are no test"
        heading = f"{subject} on {rows} ({scores.method})"
        return f"For {scores.new_rows}, scores{heading}" if scores.new_rows else f"Scores{heading}"

    def _footnote(self) -> str:
        if not self._folds:
            return f"A model of {listed(self._names)}, with no scores."
        constant = "most frequent class" if self.task == "classification" else self._contents.model.loss.statistic
        weighted = " The rows count by their weights." if self._folds[0].data.weights is not None else ""
        sentences = []
        if rule := decision_rule(self._folds[0].model.targets):
            sentences.append(printable(rule))
            constant = "class shares, and so gives every row one class"
        if not all(scores.folds[0].dated_baselines for scores in self._scores):
            sentences.append(f"The baseline always predicts the training rows' {constant}.")
        for scores in self._scores:
            descriptions = dict.fromkeys(each.description for each in scores.folds[0].dated_baselines)
            if descriptions:
                sentences.append(f"For later rows, the baseline predicts {' or '.join(descriptions)}.")
        return " ".join(sentences) + weighted

    def __repr__(self) -> str:
        lines = []
        for heading, rows in self._tables():
            lines.append(f"{printable(heading)}:")
            lines.append(aligned([("", "model", "baseline"), *rows], numbers=True))
        return "\n".join([*lines, self._footnote()])

    def _repr_html_(self) -> str:
        def text(words: str) -> str:
            # A notebook would typeset what stands between two dollar signs.
            return html.escape(printable(words)).replace("$", "<span>$</span>")

        parts = [f"<p><strong>{self.task.capitalize()} of {text(listed(self._names))}</strong></p>"]
        for heading, score_rows in self._tables():
            parts.append(f"<p>{text(heading)}</p>")
            parts.append("<table><thead><tr><th></th><th>model</th><th>baseline</th></tr></thead><tbody>")
            for name, ours, baseline in score_rows:
                name_cell = f'<th style="text-align:left;font-weight:normal">{text(name)}</th>'
                parts.append(f"<tr>{name_cell}<td><strong>{ours}</strong></td><td>{baseline}</td></tr>")
            parts.append("</tbody></table>")
        parts.append(f"<p>{text(self._footnote())} For plots, call <code>.report()</code>.</p>")
        if self.notices:
            items = "".join(f"<li>{text(notice)}</li>" for notice in self.notices)
            parts.append(
                f"<details><summary>{counted(len(self.notices), 'notice')}</summary><ul>{items}</ul></details>"
            )
        rows = "".join(f"<li><code>{text(name)}</code>: {text(done)}</li>" for name, done in self.columns.items())
        parts.append(f"<details><summary>{counted(len(self.columns), 'column')}</summary><ul>{rows}</ul></details>")
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _shown_recalls(recalls: dict[str, float]) -> list[tuple[str, float]]:
    """Return every class's recall or, of many, the lowest few."""
    if len(recalls) <= _MOST_SHOWN_CLASSES:
        return list(recalls.items())
    return sorted(recalls.items(), key=lambda pair: pair[1])[: _MOST_SHOWN_CLASSES // 3]


def write_report(result: Result, path: Path) -> None:
    for finding in result.report().findings:
        logger.info(str(finding))
    result.report(path)
    logger.info(f"Wrote the report to {path}.")


def write_predictions(result: Result, path: Path) -> None:
    from glassnet.serialization import predictions

    notify = warn_and_keep(result.notices)
    if not result._folds:
        notify(f"With no scores, there are no predictions to write to {path}.")
        return
    predictions.write([predictions.fold_frame(result._folds, predictions.is_text_path(path))], path, notify)
    logger.info(f"Wrote the predictions to {path}.")


def warn_and_keep(*lists: list[str]) -> Notify:
    """Return a function that issues a notice as a warning, and adds it to these lists."""

    def notify(notice: str) -> None:
        for notices in lists:
            notices.append(str(notice))
        warn(notice)

    return notify


def describe_call(function: Callable[..., Result], arguments: Mapping[str, Any]) -> str:
    """Return the command line or the Python call that repeats a run. A dataframe or a model is shown by its name."""
    if command := COMMAND.get():
        return command

    def shown(name: str, value: Any) -> str:
        if isinstance(value, Integral) and not isinstance(value, bool):
            return str(value)
        if isinstance(value, os.PathLike):
            return repr(os.fspath(value))
        is_rows = name in ("data", "test", "model") and not isinstance(value, str)
        return name if is_rows else repr(value)

    words = []
    for name, parameter in inspect.signature(function).parameters.items():
        value = arguments[name]
        if parameter.kind == parameter.VAR_KEYWORD:
            words += [f"{key}={each!r}" for key, each in value.items()]
        elif parameter.default is parameter.empty:
            words.append(shown(name, value))
        elif value is not parameter.default:
            words.append(f"{name}={shown(name, value)}")
    return f"glassnet.{function.__name__}({', '.join(words)})"
