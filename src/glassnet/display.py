"""How scores, users' text, tables and progress are shown, in a terminal, a notebook or the report."""

import html
import sys
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import Any, TypeVar

T = TypeVar("T")

_METRIC_NAMES = {
    "accuracy": "accuracy",
    "log_loss": "log loss",
    "auc": "AUC",
    "pinball_loss": "pinball loss",
    "share_below": "share at or below",
    "poisson_deviance": "Poisson deviance",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "coverage": "coverage of 90% intervals",
}
_LEADING_WITH_A_CLASS = {
    "cost": "cost per row, in false alarms",
    "average_precision": "average precision of {}",
    "recall": "recall of {}",
    "precision": "precision of {}",
    "auc": "AUC",
    "log_loss": "log loss",
    "accuracy": "accuracy",
}
_IN_TARGET_UNITS = "pinball_loss", "poisson_deviance", "rmse", "mae"
_JOINERS = "\u200c\u200d"  # which Persian, Indic scripts and emoji need
_WIDEST_COLUMN = 60
_SECONDS_BETWEEN_UPDATES = 0.2  # Jupyter drops output that comes too fast


def printable(text: str) -> str:
    """Escape control characters, so that they are shown and not obeyed."""
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or c in _JOINERS or unicodedata.category(c) == "Zs" else repr(c)[1:-1] for c in text
    )


def amount(number: float) -> str:
    """Format a number in a target's own units, which may be large or small."""
    if 1000 <= abs(number) < 1e15:
        return f"{number:,.0f}"
    return f"{number:z#.4g}".removesuffix(".")


def metric_rows(
    metrics: dict[str, Any], baseline: dict[str, Any], leading_label: str | None = None
) -> list[tuple[str, str, str]]:
    """Return each metric's name, the model's score and the baseline's, as text.

    With a `leading_label`, that class's metrics come first, and the accuracy last.
    """
    titles = metric_titles(leading_label if "precision" in metrics else None)
    return [
        (title, format_metric(key, metrics, leading_label), format_metric(key, baseline, leading_label))
        for key, title in titles.items()
        if key in metrics
    ]


def metric_titles(label: str | None) -> dict[str, str]:
    """Return the metrics' names by their keys: those of one class, if it is given."""
    if label is None:
        return _METRIC_NAMES
    return {key: title.format(label) for key, title in _LEADING_WITH_A_CLASS.items()}


def format_metric(key: str, metrics: dict[str, Any], label: str | None = None) -> str:
    """Return one of the metrics as text. Of one that each class has, it is the label's."""
    score = metrics.get(key)
    if isinstance(score, dict):
        score = score.get(label)
    if score is None:
        return "n/a"
    return amount(score) if key in _IN_TARGET_UNITS else f"{score:z.3f}"


def aligned(rows: Sequence[Sequence[str]], numbers: bool = False) -> str:
    """Lay text out in indented columns. With `numbers`, all but the first are aligned to the right."""
    from rich.cells import cell_len

    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [min(_WIDEST_COLUMN, max(map(cell_len, column))) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        line = ""
        for index, (cell, width) in enumerate(zip(row, widths, strict=True)):
            padding = " " * (width - cell_len(cell))
            line += f"  {padding}{cell}" if numbers and index else f"  {cell}{padding}"
        lines.append(line.rstrip())
    return "\n".join(lines)


@contextmanager
def progress_bar(progress: bool | str, label: str = "Training") -> Iterator[Callable[..., None]]:
    """Yield a function that takes the share that is done, and perhaps a new label, and draws them on stderr.

    If `progress` is "auto", only a terminal or a notebook gets the bar, and it is removed at the end.
    """
    is_auto = progress == "auto"
    if progress and _is_in_notebook():
        with _notebook_bar(label, is_transient=is_auto) as draw:
            yield draw
        return
    if not progress or (is_auto and not (sys.stderr and sys.stderr.isatty())):
        yield lambda share, label=None: None
        return

    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=is_auto, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=1)
        yield lambda share, label=None: bar.update(task, completed=share, description=label)
        bar.update(task, completed=1)


def _is_in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


@contextmanager
def _notebook_bar(label: str, is_transient: bool) -> Iterator[Callable[..., None]]:
    """Rich's bar would need ipywidgets there."""
    from IPython.display import display

    def bar(percent: int, text: str) -> dict[str, str]:
        page = f'{html.escape(text)} <progress value="{percent}" max="100"></progress> {percent}%'
        return {"text/html": page, "text/plain": f"{text} {percent}%"}

    handle = display(bar(0, label), raw=True, display_id=True)
    shown_at = monotonic()

    def draw(share: float, new_label: str | None = None) -> None:
        nonlocal label, shown_at
        label = new_label or label
        if monotonic() - shown_at > _SECONDS_BETWEEN_UPDATES:
            handle.update(bar(int(100 * share), label), raw=True)
            shown_at = monotonic()

    yield draw
    handle.update({"text/plain": ""} if is_transient else bar(100, label), raw=True)


def tracked(steps: Sequence[T], label: str, progress: bool | str) -> Iterator[T]:
    """Yield the steps, under a progress bar."""
    with progress_bar(progress, label) as draw:
        for done, step in enumerate(steps):
            draw(done / len(steps))
            yield step
