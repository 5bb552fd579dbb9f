"""The two files that let a browser run Python: Pyodide, from npm, and NumPy for Pyodide, from pip."""

import hashlib
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from glassnet.errors import GlassnetError

PYODIDE = "pyodide-314.0.8.tgz"
NUMPY = "numpy-2.6.0-cp314-cp314-pyemscripten_2026_0_wasm32.whl"
_SHA256 = {
    PYODIDE: "9a52704e0ae5b07aaacb8e4fed9f1658e8024694a078695ea45ac79dee4cefcb",
    NUMPY: "25d2d483a1f15de63ea4a840f2ba0995bcf6e752a51394d67d3460632022a7fc",
}
# Each writes its file into the current folder.
_COMMANDS = {
    PYODIDE: "npm pack pyodide@314.0.8",
    NUMPY: "pip download --only-binary :all: --platform pyemscripten_2026_0_wasm32 --python-version 3.14 numpy==2.6.0",
}
_CURE = (
    f"on any computer that can, run `{_COMMANDS[PYODIDE]}` and `{_COMMANDS[NUMPY]}` in one folder, and name that"
    " folder with --runtime"
)


def download_runtime(folder: Path) -> None:
    """Put both files in a folder."""
    programs = {"npm": _find("npm"), "pip": _find("pip")}
    for name, command in _COMMANDS.items():
        program, *arguments = command.split()
        done = subprocess.run(
            [*programs[program], *arguments], cwd=folder, capture_output=True, text=True, errors="replace"
        )
        if done.returncode:
            errors = [line for line in done.stderr.splitlines() if "error" in line.lower()]
            reason = errors[0].strip() if errors else f"exit status {done.returncode}"
            raise GlassnetError(f"{program} could not get {name} ({reason}); check the network, or {_CURE}")


def _find(program: str) -> list[str]:
    """Return the command that runs npm or pip."""
    if program == "pip" and find_spec("pip"):  # an environment that uv made has none of its own
        return [sys.executable, "-m", "pip"]
    path = shutil.which(program)
    if path is None:
        source = ", which comes with Node.js" if program == "npm" else ""
        raise GlassnetError(f"getting the site's runtime needs {program}{source}; install it, or {_CURE}")
    return [path]


def read_runtime(folder: Path) -> dict[str, bytes]:
    """Return both files by name. Their checksums are checked, since every student's browser will run them."""
    files = {}
    for name, checksum in _SHA256.items():
        path = folder / name
        if not path.is_file():
            raise GlassnetError(f"there is no {name} in {folder}; {_CURE}")
        files[name] = path.read_bytes()
        if hashlib.sha256(files[name]).hexdigest() != checksum:
            raise GlassnetError(f"{path} is damaged or was changed; get it again with `{_COMMANDS[name]}`")
    return files
