"""Where a report goes, and writing it."""

import shlex
from collections.abc import Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

from glassnet.cli.files import check_destination, numbered
from glassnet.cli.printing import notify
from glassnet.errors import GlassnetError

if TYPE_CHECKING:
    from glassnet.insight.examination import Examination

ARGUMENTS: ContextVar[Sequence[str]] = ContextVar("arguments", default=())  # of the command that is running
_MARK = b'<meta name="generator" content="glassnet report">'


def check_report(path: Path, *others: Path) -> None:
    """`others` are the files that the command reads or writes."""
    if any(path.resolve() == each.resolve() for each in others):
        raise GlassnetError(f"{path} is also an input or the model; give --report another name")
    check_destination(path, *others, option="--report")
    if path.is_file() and path.suffix.lower() not in (".html", ".htm") and not _may_be_replaced(path):
        raise GlassnetError(f"{path} exists and is not a report; give --report another name")


def report_beside(model: Path) -> Path | None:
    """It replaces only an earlier report."""
    if model.exists() and not model.is_file():
        return None
    names = numbered(
        model.with_suffix(".html") if model.suffix == ".glassnet" else model.with_name(f"{model.name}.html")
    )
    return next(name for name in names if _may_be_replaced(name))


def _may_be_replaced(path: Path) -> bool:
    if not path.is_file():
        return not path.exists()
    with path.open("rb") as file:
        return _MARK in file.read(200)


def write_report(path: Path, examination: "Examination", source: str, notices: Sequence[str]) -> None:
    from glassnet.report.report import Report

    report = Report(examination, source, shlex.join(["glassnet", *ARGUMENTS.get()]), notices)
    for finding in report.findings:
        notify(str(finding))
    report.save(path)
    notify(f"Wrote the report to {path}.")
