"""Where `train` puts its model, and what it leaves when it does not finish: a checkpoint, and the best model so far."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

from glassnet.cli.files import STANDARD, check_destination
from glassnet.cli.printing import notify
from glassnet.errors import GlassnetError, Interrupted
from glassnet.formats import checkpoint, model_file
from glassnet.formats.checkpoint import CHECKPOINT
from glassnet.formats.model_file import MODEL, ModelFile
from glassnet.training.tabular.fitting import Fitted
from glassnet.training.tabular.journal import Journal, Waves
from glassnet.training.tabular.study import Study


def choose_destination(out: Path | None, inputs: list[Path], resumes: bool) -> Path:
    if out == STANDARD:
        raise GlassnetError("a model is a file; give --out a name")
    if out is None:
        stem = "model" if inputs[0] == STANDARD else Path(inputs[0].name.removesuffix(".gz")).stem
        names = _numbered(Path(f"{stem}.glassnet"))
        out = next(name for name in names if (resumes if _checkpoint_of(name).exists() else not name.exists()))
    check_destination(out, *inputs)
    if out.suffix != ".glassnet" and out.is_file() and out.stat().st_size and not MODEL.is_at(out):
        raise GlassnetError(f"{out} exists and is not a model; give --out another name")
    if (path := _checkpoint_of(out)).exists() and not (path.is_file() and CHECKPOINT.is_at(path)):
        raise GlassnetError(f"{path} is in the way of this run's checkpoint; move it, or give --out another name")
    return out


def _checkpoint_of(out: Path) -> Path:
    return out.with_name(f"{out.name}.checkpoint")


def _numbered(path: Path) -> Iterator[Path]:
    return (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in count(1))


@contextlib.contextmanager
def safeguarded(study: Study, out: Path, resumes: bool, contents: Callable[[Fitted], ModelFile]) -> Iterator[None]:
    """Around running a study and saving its model."""
    if out.exists() and not out.is_file():  # nothing belongs beside a pipe or a device
        yield
        return
    path, fingerprint, waves = _checkpoint_of(out), checkpoint.fingerprint(study), Waves()
    if resumes and path.exists():
        waves = checkpoint.read(path, fingerprint)
        notify(f"Resuming from {path}.")
    elif resumes or path.exists():
        notify(f"There is no {path}, so this starts afresh." if resumes else f"Starting afresh; --resume uses {path}.")

    def save(waves: Waves) -> bool:
        try:
            checkpoint.write(waves, fingerprint, path)
        except OSError as error:  # which is no reason to give up the run
            notify(f"Could not write {path}: {error.strerror}.")
            return False
        return True

    study.journal = Journal(waves, save)
    try:
        yield
    except KeyboardInterrupt:
        with _undisturbed():
            if not (fitted := study.best_so_far()):
                raise
            kept = next(each for each in _places_for_interrupted(out) if not each.exists() or _is_interrupted(each))
            model_file.write(contents(fitted), kept)
            more = ". Add --resume to the command to go on" * save(study.journal.waves)
        raise Interrupted(f"interrupted; the best model so far is in {kept}{more}") from None
    except OSError:
        if study.journal.waves and save(study.journal.waves):
            notify("The run is in its checkpoint. Mend what follows, and add --resume to the command.")
        raise
    path.unlink(missing_ok=True)
    if resumes and _is_interrupted(spare := _spare_of(out)):
        spare.unlink()


def _spare_of(out: Path) -> Path:
    return out.with_stem(f"{out.stem}-interrupted")


def _places_for_interrupted(out: Path) -> Iterator[Path]:
    yield out
    yield from _numbered(_spare_of(out))


def _is_interrupted(path: Path) -> bool:
    try:
        return path.is_file() and MODEL.read(path)[0].get("interrupted") is True
    except (GlassnetError, OSError):
        return False


@contextlib.contextmanager
def _undisturbed() -> Iterator[None]:
    """People press Ctrl-C twice."""
    numbers = [signal.SIGINT, signal.SIGTERM] if threading.current_thread() is threading.main_thread() else []
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
