"""Writing the lab as a static site, among any files of the user's own.

A site is index.html and one folder, which is named by a hash of its contents. So a browser's cache cannot mix two
versions, and a later export can tell what it may remove. index.html ends in its own hash, for the same purpose.
"""

import hashlib
import logging
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

from glassnet.errors import GlassnetError
from glassnet.lab.runtime import download_runtime, read_runtime
from glassnet.lab.site_files import Files, index_page, site_files
from glassnet.limits import temporary_folder
from glassnet.serialization.destinations import draft_in, may_write_in, replacing

logger = logging.getLogger("glassnet")
_FOLDER_NAME = re.compile(r"lab-[0-9a-f]{12}")


def export_site(out: Path, runtime: Path | None) -> None:
    """Write the site into `out`. `runtime` is a folder that has Pyodide and NumPy; without it, they are downloaded."""
    _check_destination(out)
    if runtime is None:
        logger.info("Getting Pyodide with npm, and NumPy with pip.")
        with temporary_folder() as downloads:
            download_runtime(Path(downloads))
            files = site_files(read_runtime(Path(downloads)))
    else:
        files = site_files(read_runtime(runtime))

    folder = out / _folder_name(files)
    _write(files, folder)
    _remove_earlier_exports(folder)
    megabytes = sum(map(len, files.values())) / 1e6
    logger.info(f"Wrote {out / 'index.html'} and {folder} ({megabytes:.0f} MB). Put both on any web host.")
    logger.info("A browser will not run it from a file. To try it, run `python -m http.server -b localhost` there.")


def _check_destination(out: Path) -> None:
    index = out / "index.html"
    if out.exists() and not out.is_dir():
        raise GlassnetError(f"{out} is a file; give --out a folder")
    if not out.parent.is_dir():
        raise GlassnetError(f"there is no folder {str(out.parent)!r}; make it, or give --out another place")
    if not may_write_in(out if out.exists() else out.parent):
        raise GlassnetError(f"you may not write {out}; give --out another place")
    if index.exists():
        page = index.read_text("utf-8", "replace")
        if page != _signed(page.rpartition("<!--")[0]):
            raise GlassnetError(f"{index} is your own, or has your changes; move it, or give --out another folder")


def _write(files: Files, folder: Path) -> None:
    """Write the folder and then index.html. If anything fails, all is left as it was."""
    out = folder.parent
    with ExitStack() as undo:
        if not out.exists():
            out.mkdir()
            undo.callback(out.rmdir)
        if not folder.exists():
            draft = draft_in(out)
            draft.mkdir()
            undo.callback(shutil.rmtree, draft, ignore_errors=True)
            for name, data in files.items():
                (draft / name).write_bytes(data)
            draft.rename(folder)
            undo.callback(shutil.rmtree, folder)
        elif not files.items() <= _contents(folder).items():
            raise GlassnetError(f"{folder} was changed after it was written; move it, or give --out another folder")
        with replacing(out / "index.html") as file:
            file.write(_signed(index_page(files, folder.name)).encode())
        undo.pop_all()


def _remove_earlier_exports(current: Path) -> None:
    for folder in current.parent.iterdir():
        if folder == current or not _FOLDER_NAME.fullmatch(folder.name) or folder.is_symlink() or not folder.is_dir():
            continue
        if _folder_name(_contents(folder)) == folder.name:
            shutil.rmtree(folder)
        else:
            logger.info(f"The site no longer uses {folder}. It was changed after it was written, so it is kept.")


def _contents(folder: Path) -> Files:
    return {path.name: path.read_bytes() if path.is_file() else b"" for path in folder.iterdir()}


def _folder_name(files: Files) -> str:
    listing = [f"{name} {_hash(data)}" for name, data in sorted(files.items())]
    return "lab-" + _hash(repr(listing).encode())


def _signed(page: str) -> str:
    return f"{page}<!-- glassnet lab {_hash(page.encode())} -->\n"


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]
