"""Subgroups' scores as cells of text, for the terminal, a notebook and the report."""

from typing import Any, NamedTuple

from glassnet.display import aligned, amount, format_metric, metric_titles, printable
from glassnet.evaluation.metrics import TargetPredictions
from glassnet.inspection.subgroups import Subgroup


class Cell(NamedTuple):
    value: str
    interval: str = ""


class SubgroupTable(NamedTuple):
    heading: str
    titles: list[str]  # of the cells
    rows: list[tuple[str, list[Cell]]]
    note: str

    def __str__(self) -> str:
        lines = [["", *self.titles]]
        for value, cells in self.rows:
            lines.append([value, *(cell.value for cell in cells)])
            lines.append(["", *(cell.interval for cell in cells)])
        return f"{printable(self.heading)}:\n{aligned(lines, numbers=True)}"


def subgroup_table(heading: str, subgroups: list[Subgroup], target: int, whole: TargetPredictions) -> SubgroupTable:
    """Return one target's main metrics and its calibration. `whole` is its predictions for all of the subgroups."""
    label = None
    if whole.targets.labels is not None and whole.positive is not None:
        label = str(whole.targets.labels[whole.positive])
    keys = [key for key in _main_metrics(whole) if any(key in each.intervals[target] for each in subgroups)]
    titles = ["rows", *(metric_titles(label)[key] for key in keys)]
    note = "Under each score is its 95% confidence interval."
    calibration = next(filter(None, (each.calibration[target] for each in subgroups)), None)
    if calibration:
        titles += ["predicted", "actual"]
        note += f" A calibrated model's predicted {calibration['of']} lies in the interval of the actual one."

    rows = []
    for subgroup in subgroups:
        cells = [Cell(f"{subgroup.n_rows:,}")]
        for key in keys:
            score = format_metric(key, subgroup.metrics[target], label)
            cells.append(Cell(score, _interval(key, subgroup.intervals[target].get(key), label)))
        if calibration:
            cells += _calibration_cells(subgroup.calibration[target])
        rows.append((subgroup.value, cells))
    return SubgroupTable(heading, titles, rows, note)


def _main_metrics(whole: TargetPredictions) -> list[str]:
    if not whole.targets.n_classes:
        return list(dict.fromkeys([whole.targets.loss.metric.key, "mae", "coverage"]))
    if whole.positive is None:
        return ["accuracy", "log_loss"]
    return ["auc", "recall", "precision"] if whole.leading_label else ["accuracy", "auc", "recall"]


def _interval(key: str, ends: Any, label: str | None) -> str:
    if isinstance(ends, dict):
        ends = ends.get(label)
    return " to ".join(format_metric(key, {key: end}) for end in ends or [])


def _calibration_cells(calibration: dict[str, Any] | None) -> list[Cell]:
    if calibration is None:
        return [Cell("n/a"), Cell("n/a")]
    show = amount if calibration["of"] == "mean" else "{:.3f}".format
    interval = " to ".join(map(show, calibration["interval"] or []))
    return [Cell(show(calibration["predicted"])), Cell(show(calibration["actual"]), interval)]
