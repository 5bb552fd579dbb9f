"""Where results may be written, and what an unfinished run leaves: a checkpoint and its best model so far."""

import contextlib
import glob
import logging
import signal
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from glassnet.errors import GlassnetError, Interrupted, warn
from glassnet.options import as_typed
from glassnet.serialization import model_file
from glassnet.serialization.destinations import STANDARD, check_destination, first_free, numbered
from glassnet.serialization.model_file import MODEL, ModelFile

if TYPE_CHECKING:
    from glassnet.training.tabular.checkpointer import Checkpoint, Checkpointer

logger = logging.getLogger("glassnet")

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_REPORT_MARK = b'<meta name="generator" content="glassnet report">'
_QUICK_BYTES = 100_000_000  # of weights; a larger checkpoint would hold up Ctrl-C, so the last one must do


def default_model_path(data: Path | None) -> Path:
    """Return the data's name with .glassnet, in the current folder."""
    if data is None or data == STANDARD:
        return Path("model.glassnet")
    name = data.resolve().name if data.is_dir() else data.name
    return Path(f"{Path(name.removesuffix('.gz')).stem}.glassnet")


def choose_model_path(default: Path, fingerprint: str) -> Path:
    """Return the name that this same run had when it was stopped, or else a free one."""
    for path in takewhile(Path.exists, numbered(default)):
        if _checkpoint_path(path, fingerprint).exists() and not _is_finished(path):
            return path
    return first_free(default)


def report_beside(model: Path) -> Path | None:
    """Return a name for a model's report, which replaces nothing but an earlier report."""
    if model.exists() and not model.is_file():
        return None
    default = model.with_suffix(".html") if model.suffix == ".glassnet" else model.with_name(f"{model.name}.html")
    return next(path for path in numbered(default) if not path.exists() or _is_report(path))


def check_model_path(out: Path, inputs: list[Path]) -> None:
    if out == STANDARD:
        raise GlassnetError(f"a model is a file; give {as_typed('out')} a name")
    check_destination(out, inputs)
    if out.suffix != ".glassnet" and out.is_file() and out.stat().st_size and not MODEL.is_at(out):
        raise GlassnetError(f"{out} exists and is not a model; give {as_typed('out')} another name")


def check_report_path(path: Path, others: list[Path]) -> None:
    """`others` are the files that the run reads or writes."""
    _check_is_not_among(path, others, "report")
    check_destination(path, others, "report")
    if path.is_file() and path.suffix.lower() not in (".html", ".htm") and not _is_report(path):
        raise GlassnetError(f"{path} exists and is not a report; give {as_typed('report')} another name")


def check_predictions_path(path: Path, others: list[Path], option: str) -> None:
    name = as_typed(option)
    check_destination(path, others, option)
    _check_is_not_among(path, others, option)
    if path.is_file() and MODEL.is_at(path):
        raise GlassnetError(f"{path} is a model; give {name} another name")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".gz", ".json", ".glassnet", ".html"):
        raise GlassnetError(f"predictions are not written as {path.suffix}; end {name} in .csv, .tsv or .parquet")


def _check_is_not_among(path: Path, others: list[Path], option: str) -> None:
    if path == STANDARD:
        raise GlassnetError(f"give {as_typed(option)} a file name")
    is_device = path.exists() and not path.is_file()
    if not is_device and any(path.resolve() == each.resolve() for each in others):
        raise GlassnetError(f"{path} is also an input or another output; give {as_typed(option)} another name")


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _REPORT_MARK in file.read(200)


@contextlib.contextmanager
def checkpointing(
    out: Path | None, fingerprint: str, resume: bool, best_so_far: Callable[[], ModelFile | None]
) -> Iterator["Checkpointer | None"]:
    """Keep a checkpoint beside `out` while the block trains and saves. After Ctrl-C, save the best model so far too."""
    if out is None or (out.exists() and not out.is_file()):  # nothing belongs beside a pipe or a device
        yield None
        return

    from glassnet.serialization import checkpoint as checkpoint_file
    from glassnet.training.tabular.checkpointer import Checkpointer

    path = _checkpoint_path(out, fingerprint)
    is_resumed = path.exists()  # even unasked, since the result is the same
    if is_resumed:
        logger.info(f"Resuming from {path}.")
    elif resume:
        _refuse_other_checkpoints(out)
        warn("This run has no checkpoint, so it starts afresh.")

    def save(checkpoint: "Checkpoint") -> None:
        try:
            checkpoint_file.write(checkpoint, fingerprint, path)
        except OSError as error:  # which is no reason to give up the run
            logger.warning(f"Could not write {path}: {error.strerror}.")

    checkpointer = Checkpointer(checkpoint_file.read(path, fingerprint) if is_resumed else {}, save)
    try:
        yield checkpointer
    except KeyboardInterrupt:
        with _ignoring_stop_signals():
            contents = best_so_far()
            if contents is None:
                raise
            kept = _interrupted_path(out)
            model_file.write(replace(contents, model=replace(contents.model, is_interrupted=True)), kept)
            if checkpointer.weight_bytes < _QUICK_BYTES:
                checkpointer.save()
        advice = f". Add {as_typed('resume', True)} to go on" if path.exists() else ""
        raise Interrupted(f"interrupted; the best model so far is in {kept}{advice}") from None
    except OSError:
        checkpointer.save()
        if path.exists():
            logger.warning(f"No model was replaced. Mend what follows, and add {as_typed('resume', True)} to go on.")
        raise
    path.unlink(missing_ok=True)
    if is_resumed:
        _interrupted_path(out).unlink(missing_ok=True)


def _checkpoint_path(out: Path, fingerprint: str) -> Path:
    """Each run has its own, so that none replaces another's."""
    return out.with_name(f"{out.name}.{fingerprint[:8]}.checkpoint")


def _refuse_other_checkpoints(out: Path) -> None:
    for other in out.parent.glob(f"{glob.escape(out.name)}.*.checkpoint"):
        raise GlassnetError(
            f"{other} is from a run with other data, other options or another glassnet; repeat that run, or leave out"
            f" {as_typed('resume')} to start afresh"
        )


def _interrupted_path(out: Path) -> Path:
    """Return where an interrupted model goes: never over a finished one."""
    if not _is_finished(out):
        return out
    return next(path for path in numbered(out.with_stem(f"{out.stem}-interrupted")) if not _is_finished(path))


def _is_finished(path: Path) -> bool:
    """Return whether anything is there but an interrupted model."""
    if not path.is_file():
        return path.exists()
    try:
        document, _ = MODEL.read(path)
    except (GlassnetError, OSError):
        return True
    return document.get("interrupted") is not True


@contextlib.contextmanager
def _ignoring_stop_signals() -> Iterator[None]:
    """People press Ctrl-C twice."""
    signals = _STOP_SIGNALS if threading.current_thread() is threading.main_thread() else []
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in signals}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
