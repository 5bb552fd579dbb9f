"""Scores as dicts and as tables of text, alike for a `Result` and for what a model file has kept."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from glassnet.data.targets import ClassTarget, TargetSummary
from glassnet.display import aligned, metric_rows, printable
from glassnet.errors import counted, listed
from glassnet.evaluation.metrics import Scores
from glassnet.training.history import SavedScores

_MOST_SHOWN_CLASSES = 30
_SAVED_DIGITS = 10  # the last few may depend on the threads, and a file's bytes must not


class ScoreTable(NamedTuple):
    heading: str
    rows: list[tuple[str, str, str]]  # a metric's name, the model's score and the baseline's

    def __str__(self) -> str:
        return f"{printable(self.heading)}:\n{aligned([('', 'model', 'baseline'), *self.rows], numbers=True)}"


def summarize(scores: Scores) -> SavedScores:
    whole = scores.whole
    return SavedScores(scores.new_rows, scores.method, whole.n_rows, whole.metrics, whole.baseline_metrics)


def for_model_file(scores: Scores, targets: Sequence[TargetSummary], is_test_table: bool) -> SavedScores:
    """Return the scores rounded, and with neither a test table's name nor a label that only it has."""
    summary = summarize(scores)
    return replace(
        summary,
        method="a test table" if is_test_table else summary.method,
        metrics=list(map(_as_saved, summary.metrics, targets)),
        baseline_metrics=list(map(_as_saved, summary.baseline_metrics, targets)),
    )


def _as_saved(metrics: dict[str, Any], target: TargetSummary) -> dict[str, Any]:
    labels = set(map(str, target.labels)) if isinstance(target, ClassTarget) else set()

    def saved(score: Any) -> Any:
        if isinstance(score, dict):
            return {label: saved(each) for label, each in score.items() if label in labels}
        return None if score is None else float(f"{score:.{_SAVED_DIGITS}g}")

    return {key: saved(score) for key, score in metrics.items()}


def by_target(names: list[str], values: list[Any]) -> Any:
    """Return a lone target's value, or several under their names, or None if there are none."""
    if len(values) > 1:
        return dict(zip(names, values, strict=True))
    return values[0] if values else None


def score_entries(scores: SavedScores, names: list[str]) -> dict[str, Any]:
    return {
        "for": scores.new_rows,
        "method": scores.method,
        "rows": scores.n_rows,
        "metrics": by_target(names, scores.metrics),
        "baseline": by_target(names, scores.baseline_metrics),
    }


def score_tables(
    all_scores: list[SavedScores], names: list[str], leading_labels: list[str | None], has_training_rows: bool = False
) -> Iterator[ScoreTable]:
    """Yield a table for each kind of new rows and each target."""
    for scores in all_scores:
        by_name = zip(names, leading_labels, scores.metrics, scores.baseline_metrics, strict=False)  # there may be none
        for name, leading_label, metrics, baseline in by_name:
            rows = metric_rows(metrics, baseline, leading_label)
            if scores is all_scores[0] and leading_label is None:
                for label, recall in _shown_recalls(metrics.get("recall", {})):
                    rows.append((f"recall of {label}", f"{recall:.3f}", f"{baseline['recall'][label]:.3f}"))
            start = heading_start(scores.new_rows, name, names)
            yield ScoreTable(f"{start} on {_test_rows(scores, has_training_rows)}", rows)


def heading_start(new_rows: str, name: str, names: list[str]) -> str:
    """Return what some scores are for, as far as there is a choice: the kind of new rows, and one of the targets."""
    start = f"For {new_rows}, scores" if new_rows else "Scores"
    return f"{start} for {listed([name])}" if len(names) > 1 else start


def _test_rows(scores: SavedScores, has_training_rows: bool) -> str:
    rows = counted(scores.n_rows, "test row")
    if has_training_rows:
        rows = f"{counted(scores.n_rows, 'row')} that include its training rows, and so are no test"
    return f"{rows} ({scores.method})"


def _shown_recalls(recalls: dict[str, float]) -> list[tuple[str, float]]:
    """Return every class's recall or, of many, the lowest few."""
    if len(recalls) <= _MOST_SHOWN_CLASSES:
        return list(recalls.items())
    return sorted(recalls.items(), key=lambda pair: pair[1])[: _MOST_SHOWN_CLASSES // 3]
