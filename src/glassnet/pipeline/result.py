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
from glassnet.display import aligned, printable
from glassnet.errors import Notify, counted, listed, warn
from glassnet.evaluation.drift import Drift
from glassnet.evaluation.metrics import Scores
from glassnet.inspection.subgroup_tables import SubgroupTable, subgroup_table
from glassnet.inspection.subgroups import Subgroup
from glassnet.options import COMMAND
from glassnet.pipeline.score_tables import ScoreTable, by_target, heading_start, score_entries, score_tables, summarize
from glassnet.serialization.destinations import as_path
from glassnet.serialization.model_file import ModelFile
from glassnet.training.history import History

if TYPE_CHECKING:
    from glassnet.estimators import Estimator
    from glassnet.report.report import Report

logger = logging.getLogger("glassnet")

_DRIFTED = "Columns that have drifted from training"
_NO_DRIFT = "No column has clearly drifted from training."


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
    subgroups : list of dict
        With `by`, each subgroup's "column", "value", "rows" and "metrics", the 95% confidence "intervals" of the main
        ones, and its "calibration": what that is "of", the "predicted" and "actual" value, and an "interval" around the
        actual one, which holds a calibrated model's predicted one.
    drift : list of dict or None
        Each "column" that is distributed otherwise than in training, most first: its "distance" from 0 to 1, and its
        "change" in words. It is None unless a table model was scored on a separate table.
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
        subgroups: dict[str, list[Subgroup]],
        drift: list[Drift] | None,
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
        self._subgroups = subgroups
        self._drift = drift
        self._call = call
        self._caveats = caveats
        self._names = [each.name for each in sample.targets]

        self.method = leading.method
        self.notices = notices
        self.task = sample.task
        self.target = self._names[0] if len(self._names) == 1 else self._names
        self.metrics = by_target(self._names, leading.whole.metrics)
        self.baseline = by_target(self._names, leading.whole.baseline_metrics)
        self.other_scores = [score_entries(summarize(each), self._names) for each in others]
        self.subgroups = [
            self._subgroup_entries(column, each) for column, found in self._subgroups.items() for each in found
        ]
        self.drift = None if drift is None else [each._asdict() for each in drift]
        self.n_test_rows = leading.n_rows
        self.n_rows = self.n_test_rows
        self.columns = contents.model.encoder.describe()
        self.growth = contents.history.curves[0].growth if contents.history.curves else []
        self.model_path: Path | None = None
        self.report_path: Path | None = None

    def _subgroup_entries(self, column: str, subgroup: Subgroup) -> dict[str, Any]:
        return {
            "column": column,
            "value": subgroup.value,
            "rows": subgroup.n_rows,
            "metrics": by_target(self._names, subgroup.metrics),
            "intervals": by_target(self._names, subgroup.intervals),
            "calibration": by_target(self._names, subgroup.calibration),
        }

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
        subgroups = list(self._subgroup_tables())
        return Report(
            inspector, self.method, self._call, caveats, self._scores, self._has_training_rows, subgroups, self._drift
        )

    def _sampling_notices(self, beginning: str) -> list[str]:
        """Return a sentence that begins so, if only a sample of the test rows' predictions was kept."""
        n_kept = sum(len(fold.data) for fold in self._folds)
        if n_kept == self.n_test_rows:
            return []
        return [f"{beginning} a random {n_kept:,} of the {self.n_test_rows:,} test rows."]

    def _tables(self) -> Iterator[ScoreTable]:
        labels = [each.leading_label for each in self._scores[0].pooled]
        return score_tables(list(map(summarize, self._scores)), self._names, labels, self._has_training_rows)

    def _subgroup_tables(self) -> Iterator[SubgroupTable]:
        leading = self._scores[0]
        for column, subgroups in self._subgroups.items():
            for index, whole in enumerate(leading.pooled):
                start = heading_start(leading.new_rows, self._names[index], self._names)
                yield subgroup_table(f"{start} by {listed([column])}", subgroups, index, whole)

    def _footnotes(self) -> list[str]:
        if not self._folds:
            return [f"A model of {listed(self._names)}, with no scores."]
        constant = "most frequent class" if self.task == "classification" else self._contents.model.loss.statistic
        sentences = []
        if rule := decision_rule(self._folds[0].model.targets):
            sentences.append(rule)
            constant = "class shares, and so gives every row one class"
        if not all(scores.folds[0].dated_baselines for scores in self._scores):
            sentences.append(f"The baseline always predicts the training rows' {constant}.")
        for scores in self._scores:
            descriptions = dict.fromkeys(each.description for each in scores.folds[0].dated_baselines)
            if descriptions:
                sentences.append(f"For later rows, the baseline predicts {' or '.join(descriptions)}.")
        if self._folds[0].data.weights is not None:
            sentences.append("The rows count by their weights.")
        return sentences

    def __repr__(self) -> str:
        lines = [*map(str, self._tables()), *map(printable, self._footnotes())]
        if subgroup_tables := list(self._subgroup_tables()):
            lines += map(str, subgroup_tables)
            lines += dict.fromkeys(printable(table.note) for table in subgroup_tables)
            lines += self._sampling_notices("The subgroups are of")
        if self._drift:
            lines += [f"{_DRIFTED}:", aligned([(each.column, each.change) for each in self._drift])]
        elif self._drift is not None:
            lines.append(_NO_DRIFT)
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        parts = [f"<p><strong>{self.task.capitalize()} of {_text(listed(self._names))}</strong></p>"]
        for table in self._tables():
            rows = [(name, [f"<strong>{ours}</strong>", baseline]) for name, ours, baseline in table.rows]
            parts.append(_html_table(table.heading, ["model", "baseline"], rows))
        parts.append(f"<p>{_text(' '.join(self._footnotes()))} For plots, call <code>.report()</code>.</p>")
        for heading, titles, subgroups, note in self._subgroup_tables():
            rows = [(name, [f"{a}<br><small>{b}&nbsp;</small>" for a, b in cells]) for name, cells in subgroups]
            parts += [_html_table(heading, titles, rows), f"<p>{_text(note)}</p>"]
        if self._drift:
            parts.append(f"<p>{_DRIFTED}</p>{_html_list({each.column: each.change for each in self._drift})}")
        elif self._drift is not None:
            parts.append(f"<p>{_NO_DRIFT}</p>")
        if self.notices:
            items = "".join(f"<li>{_text(notice)}</li>" for notice in self.notices)
            parts.append(
                f"<details><summary>{counted(len(self.notices), 'notice')}</summary><ul>{items}</ul></details>"
            )
        summary = counted(len(self.columns), "column")
        parts.append(f"<details><summary>{summary}</summary>{_html_list(self.columns)}</details>")
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _text(words: str) -> str:
    # A notebook would typeset what stands between two dollar signs.
    return html.escape(printable(words)).replace("$", "<span>$</span>")


def _html_table(heading: str, titles: list[str], rows: list[tuple[str, list[str]]]) -> str:
    """Each row is a name, and cells that are HTML already."""
    head = "".join(f"<th>{_text(title)}</th>" for title in titles)
    body = ""
    for name, cells in rows:
        name_cell = f'<th style="text-align:left;font-weight:normal">{_text(name)}</th>'
        body += f"<tr>{name_cell}{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
    return f"<p>{_text(heading)}</p><table><thead><tr><th></th>{head}</tr></thead><tbody>{body}</tbody></table>"


def _html_list(by_column: dict[str, str]) -> str:
    items = "".join(f"<li><code>{_text(name)}</code>: {_text(words)}</li>" for name, words in by_column.items())
    return f"<ul>{items}</ul>"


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
