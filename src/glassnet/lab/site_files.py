"""What a static site holds: the page, Pyodide, the Python that it runs, and their licences."""

import io
import re
import sys
import sysconfig
import tarfile
import zipfile
from importlib import metadata, resources
from pathlib import Path
from typing import TypeAlias

from glassnet.lab.page_files import CONTENT_SECURITY_POLICY, page_files
from glassnet.lab.runtime import NUMPY, PYODIDE

Files: TypeAlias = dict[str, bytes]  # by their paths

_PYODIDE_FILES = "pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip", "pyodide-lock.json"
_INSTALLED = "chardet", "glassnet", "jinja2", "markupsafe"
# Every student's browser downloads and unpacks what matches one of these.
_NEEDED = (
    r"numpy/(?!f2py/|.*tests/).*\.(py|so)",
    r"glassnet/([^/]+|(core|io|lessons|serialization)/.*|lab/(?!page/).*)",
    r"(chardet|jinja2|markupsafe)/.*",
)
_LICENCE = re.compile(r"[^/]+\.dist-info/licen.*", re.IGNORECASE)
# Compiled for this computer. chardet and MarkupSafe have the same in plain Python.
_COMPILED = ".pyc", ".so", ".pyd"
_OWN_FILE_LINK = re.compile(r'\b(src|href)="([^"]+)"')

# The second tag tells python.js that there is no server.
_HEAD = f"""<meta http-equiv="Content-Security-Policy" content="{CONTENT_SECURITY_POLICY}">
<meta name="python" content="pyodide">
"""
_NOTICE = """This site runs glassnet in the browser, with the software that is named below. None of it is modified.

Pyodide (pyodide* and python_stdlib.zip) is under the Mozilla Public License 2.0: https://mozilla.org/MPL/2.0/
Its source, with that of the libraries in it, is at https://github.com/pyodide/pyodide under the tag of its version.
It is built with Emscripten (MIT): https://github.com/emscripten-core/emscripten/blob/main/LICENSE
It holds CPython, copyright the Python Software Foundation: https://docs.python.org/3.14/license.html

packages.zip holds the packages whose licences follow.
"""


def site_files(runtime: Files) -> Files:
    """Return every file but index.html."""
    files = {name: path.read_bytes() for name, path in page_files().items() if name != "index.html"}
    with tarfile.open(fileobj=io.BytesIO(runtime[PYODIDE])) as archive:
        for name in _PYODIDE_FILES:
            member = archive.extractfile(f"package/{name}")
            assert member is not None
            files[name.replace(".mjs", ".js")] = member.read()  # many hosts give .mjs a type that browsers refuse
    with zipfile.ZipFile(io.BytesIO(runtime[NUMPY])) as wheel:
        numpy = {name: wheel.read(name) for name in wheel.namelist()}
    packages = dict(numpy)
    for package in _INSTALLED:
        packages |= _source(package)
    needed = re.compile("|".join(_NEEDED))
    files["packages.zip"] = _zipped({name: data for name, data in packages.items() if needed.fullmatch(name)})
    files["licences.txt"] = _licences(numpy)
    return files


def index_page(files: Files, folder: str) -> str:
    """Return index.html, for when the other files are in this folder."""

    def relink(link: re.Match[str]) -> str:
        attribute, name = link.groups()
        return f'{attribute}="{folder}/{name}"' if name in files else link[0]

    page = page_files()["index.html"].read_text("utf-8")
    page = page.replace("<title>", _HEAD + "<title>", 1)
    return _OWN_FILE_LINK.sub(relink, page)


def _source(package: str) -> Files:
    """Return an installed package's files, less those that are compiled."""
    folder = Path(str(resources.files(package)))
    paths = [path for path in folder.rglob("*") if path.is_file() and path.suffix not in _COMPILED]
    return {path.relative_to(folder.parent).as_posix(): path.read_bytes() for path in paths}


def _licences(numpy: Files) -> bytes:
    """Return a notice, and then the licences as they came with each package."""
    licences = {name: text for name, text in numpy.items() if _LICENCE.fullmatch(name)}
    for package in _INSTALLED:
        for file in metadata.files(package) or []:
            if _LICENCE.fullmatch(str(file)):
                licences[str(file)] = file.read_binary()
    # Pyodide comes without CPython's licence, so it is this Python's. Windows keeps it in the second place.
    for folder in sysconfig.get_path("stdlib"), sys.base_prefix:
        path = Path(folder, "LICENSE.txt")
        if path.is_file():
            licences["CPython"] = path.read_bytes()
            break
    sections = [f"==== {name} ====\n\n".encode() + text for name, text in sorted(licences.items()) if text]
    return b"\n\n".join([_NOTICE.encode(), *sections])


def _zipped(files: Files) -> bytes:
    """Return an archive with no dates in it, so that the same files give the same bytes."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in sorted(files.items()):
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()
