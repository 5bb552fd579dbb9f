"""Results to stdout; notices to stderr."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TextIO

from rich.cells import cell_len

from glassnet.errors import counted, listed
from glassnet.wording import printable, score_rows

if TYPE_CHECKING:
    from glassnet.tables.targets import Answers
    from glassnet.training.tabular.scoring import Scores


_listeners: list[list[str]] = []


@contextmanager
def overheard(notices: list[str]) -> Iterator[None]:
    """Also add this block's notices to a list, for the report."""
    _listeners.append(notices)
    try:
        yield
    finally:
        _listeners.pop()


def notify(notice: str) -> None:
    for notices in _listeners:
        notices.append(notice)
    try:
        print(notice, file=sys.stderr)
    except OSError:  # that nobody is listening is no reason to stop work
        silence(sys.stderr)


def silence(stream: TextIO) -> None:
    """Python would meet a closed pipe again when it flushes on exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def aligned(rows: Sequence[Sequence[str]], numbers: bool = False) -> str:
    """Indented columns."""
    rows = [list(map(printable, row)) for row in rows]
    widths = [min(60, max(map(cell_len, column))) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [
            gap + cell if numbers and index else cell + gap
            for index, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        ]
        lines.append(("  " + "  ".join(cells)).rstrip())
    return "\n".join(lines)


def growth_table(stages: list[dict[str, Any]]) -> str:
    rows = [("neurons", "from epoch", "held-out error", "")]
    for stage in stages:
        sizes = ",".join(map(str, stage["hidden_layer_sizes"]))
        rows.append((sizes, str(stage["first_epoch"]), f"{stage['error']:#.4g}", "kept" * stage["is_kept"]))
    return aligned(rows, numbers=True)


def scores_as_json(scores: Sequence["Scores"], answers: Sequence["Answers"]) -> dict[str, Any]:
    """With several targets, "metrics" and "baseline" hold each one's under its name."""
    names = [each.name for each in answers]

    def part(name: str) -> Any:
        values = [getattr(each, name) for each in scores]
        return None if not values else values[0] if len(names) == 1 else dict(zip(names, values, strict=True))

    target = names[0] if len(names) == 1 else names
    return {"metrics": part("metrics"), "baseline": part("baseline"), "task": answers[0].task, "target": target}


def print_scores(scores: Sequence["Scores"], answers: Sequence["Answers"], source: str) -> None:
    for each, truth in zip(scores, answers, strict=True):
        subject = f" for {listed([truth.name])}" * (len(answers) > 1)
        print(f"Scores{subject} on {counted(each.rows, 'row')}{source}:")
        print(_score_table(each))
    print(f"The baseline always predicts the training rows' {'commonest class' if answers[0].classes else 'mean'}.")


def _score_table(scores: "Scores") -> str:
    ours, baseline = scores.metrics, scores.baseline
    rows = [("", "model", "baseline"), *score_rows(ours, baseline)]
    for label, recall in ours.get("recall", {}).items():
        rows.append((f"recall of {label}", f"{recall:.3f}", f"{baseline['recall'][label]:.3f}"))
    return aligned(rows, numbers=True)
