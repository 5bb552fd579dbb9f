"""What an unfinished run holds and leaves: its model's name, a checkpoint, and its best model so far."""

import contextlib
import glob
import hashlib
import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from glassnet import __version__
from glassnet.errors import GlassnetError, Interrupted, warn
from glassnet.evaluation.splits import Split
from glassnet.options import as_typed
from glassnet.pipeline.outputs import save_model
from glassnet.pipeline.signals import ignoring_stop_signals
from glassnet.serialization.destinations import is_device, numbered
from glassnet.serialization.model_file import MODEL, ModelFile
from glassnet.training.tabular.data import TrainingData

if TYPE_CHECKING:
    from glassnet.training.tabular.checkpointer import Checkpoint, Checkpointer

logger = logging.getLogger("glassnet")

_QUICK_BYTES = 100_000_000  # of weights; a larger checkpoint would hold up Ctrl-C, so the last one must do


def fingerprint(params: dict[str, Any], data: TrainingData[Any], splits: list[Split]) -> str:
    """Return a hash of all that decides a run's results. It names the checkpoint."""
    digest = hashlib.sha256(repr((__version__, params)).encode(errors="replace") + data.digest())
    for split in splits:
        digest.update(split.test.tobytes())
    return digest.hexdigest()


def reserve_default_path(default: Path, fingerprint: str, lifetime: contextlib.ExitStack) -> Path:
    """Reserve and return the name that this same run had when it was stopped, or else a free one."""
    for path in _paths_with_checkpoint(default, fingerprint):
        if _reserve_if(path, lambda path: not _is_finished(path), lifetime):
            return path
    return next(path for path in numbered(default) if _reserve_if(path, lambda path: not path.exists(), lifetime))


def reserve_given_path(path: Path, lifetime: contextlib.ExitStack) -> Path:
    """Reserve and return a name that the user gave."""
    if not is_device(path) and not _reserve_if(path, lambda _: True, lifetime):
        raise GlassnetError(f"another run is training {path}; wait for it, or give {as_typed('out')} another name")
    return path


def _paths_with_checkpoint(default: Path, fingerprint: str) -> list[Path]:
    """Return those of the `numbered` names that have a checkpoint of this run."""
    pattern = _checkpoint_path(Path(f"{glob.escape(default.stem)}*{default.suffix}"), fingerprint)
    paths = [each.with_suffix("").with_suffix("") for each in default.parent.glob(pattern.name)]
    return sorted(path for path in paths if re.fullmatch(r"(-\d+)?", path.stem.removeprefix(default.stem)))


def _reserve_if(path: Path, is_free: Callable[[Path], bool], lifetime: contextlib.ExitStack) -> bool:
    """Keep other runs from a name until `lifetime` closes, if it is free and none has it. Return whether it was so.

    The lock is the operating system's, so a run that is killed holds no name.
    """
    from filelock import FileLock, Timeout

    if not is_free(path):
        return False
    real = path.resolve()
    lock_path = real.with_name(f".{real.name}.lock")
    try:
        lifetime.enter_context(FileLock(lock_path, blocking=False))
    except Timeout:
        return False
    except OSError as error:  # such as a network drive with no locks, which is no reason to give up the run
        logger.warning(f"Could not keep other runs from {path}: {error.strerror}.")
    lifetime.callback(_remove_lock_file, lock_path)
    return is_free(path)  # another run may have finished just before the lock was taken


def _remove_lock_file(path: Path) -> None:
    with contextlib.suppress(OSError):  # Windows removes no open file, and there the lock's release does it
        path.unlink()


@contextlib.contextmanager
def checkpointing(
    out: Path | None, fingerprint: str, resume: bool, best_so_far: Callable[[], ModelFile | None]
) -> Iterator["Checkpointer | None"]:
    """Keep a checkpoint beside `out` while the block trains and saves. After Ctrl-C, save the best model so far too."""
    if out is None or is_device(out):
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
        with ignoring_stop_signals():
            contents = best_so_far()
            if contents is None:
                raise
            kept = _interrupted_path(out)
            save_model(replace(contents, model=replace(contents.model, is_interrupted=True)), kept)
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
    other = next(out.parent.glob(f"{glob.escape(out.name)}.*.checkpoint"), None)
    if other:
        raise GlassnetError(
            f"{other} is from a run with other data, options or number of workers, or another glassnet; repeat that"
            f" run, or leave out {as_typed('resume')} to start afresh"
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
