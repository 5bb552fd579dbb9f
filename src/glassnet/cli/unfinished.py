"""Where `train` puts its model, and what it leaves when it does not finish: a checkpoint, and the best model so far."""

import contextlib
import glob
from collections.abc import Callable, Iterator
from itertools import takewhile
from pathlib import Path

from glassnet.cli.files import STANDARD, check_destination, numbered
from glassnet.cli.printing import notify
from glassnet.cli.signals import undisturbed
from glassnet.errors import GlassnetError, Interrupted
from glassnet.formats import checkpoint, model_file
from glassnet.formats.model_file import MODEL, ModelFile
from glassnet.training.tabular.fitting import Fitted
from glassnet.training.tabular.journal import Journal, Waves
from glassnet.training.tabular.study import Study

_QUICK_BYTES = 100_000_000  # of weights; a larger checkpoint would hold up Ctrl-C, so the last one must do


def check_out(out: Path | None, inputs: list[Path]) -> None:
    if out == STANDARD:
        raise GlassnetError("a model is a file; give --out a name")
    check_destination(out or _free_name(inputs[0]), *inputs)
    if out and out.suffix != ".glassnet" and out.is_file() and out.stat().st_size and not MODEL.is_at(out):
        raise GlassnetError(f"{out} exists and is not a model; give --out another name")


def default_out(data: Path, fingerprint: str) -> Path:
    """The name that this same run had when it was stopped, or else a free one."""
    taken = takewhile(lambda name: name != _free_name(data), _names_for(data))
    ours = (name for name in taken if _checkpoint_of(name, fingerprint).exists() and not _is_finished(name))
    return next(ours, _free_name(data))


def _names_for(data: Path) -> Iterator[Path]:
    stem = (
        "model" if data == STANDARD else Path((data.resolve() if data.is_dir() else data).name.removesuffix(".gz")).stem
    )
    return numbered(Path(f"{stem}.glassnet"))


def _free_name(data: Path) -> Path:
    return next(name for name in _names_for(data) if not name.exists())


def _checkpoint_of(out: Path, fingerprint: str) -> Path:
    """Each run has its own, so that none replaces another's."""
    return out.with_name(f"{out.name}.{fingerprint[:8]}.checkpoint")


@contextlib.contextmanager
def safeguarded(study: Study, out: Path, resumes: bool, contents: Callable[[Fitted], ModelFile]) -> Iterator[None]:
    """Around running a study and saving its model."""
    if out.exists() and not out.is_file():  # nothing belongs beside a pipe or a device
        yield
        return
    path = _checkpoint_of(out, study.fingerprint)

    def save(waves: Waves) -> None:
        try:
            checkpoint.write(waves, study.fingerprint, path)
        except OSError as error:  # which is no reason to give up the run
            notify(f"Could not write {path}: {error.strerror}.")

    earlier = _earlier_waves(study, out, resumes)
    study.journal = journal = Journal(dict(earlier), save)
    try:
        yield
    except KeyboardInterrupt:
        with undisturbed():
            if not (fitted := study.best_so_far()):
                raise
            kept = _place_for_interrupted(out)
            model_file.write(contents(fitted), kept)
            if journal.weight_bytes < _QUICK_BYTES:
                save(journal.waves)
        more = ". Add --resume to the command to go on" if path.exists() else ""
        raise Interrupted(f"interrupted; the best model so far is in {kept}{more}") from None
    except OSError:
        if journal.waves:
            save(journal.waves)
        if path.exists():
            notify("No model was replaced. Mend what follows, and add --resume to the command to go on.")
        raise
    path.unlink(missing_ok=True)
    if earlier:
        _place_for_interrupted(out).unlink(missing_ok=True)


def _earlier_waves(study: Study, out: Path, resumes: bool) -> Waves:
    """A run's own checkpoint is used even unasked, since the result is the same."""
    if (path := _checkpoint_of(out, study.fingerprint)).exists():
        notify(f"Resuming from {path}.")
        return checkpoint.read(path, study.fingerprint)
    if resumes and (other := next(out.parent.glob(f"{glob.escape(out.name)}.*.checkpoint"), None)):
        raise GlassnetError(
            f"{other} is from a run with other data, other options or another glassnet; repeat that command, or leave"
            " out --resume to start afresh"
        )
    if resumes:
        notify("This run has no checkpoint, so it starts afresh.")
    return {}


def _place_for_interrupted(out: Path) -> Path:
    spares = numbered(out.with_stem(f"{out.stem}-interrupted"))
    return next(each for each in spares if not _is_finished(each)) if _is_finished(out) else out


def _is_finished(path: Path) -> bool:
    """Or is anything else but an interrupted model."""
    try:
        return path.exists() and not (path.is_file() and MODEL.read(path)[0].get("interrupted") is True)
    except (GlassnetError, OSError):
        return True
