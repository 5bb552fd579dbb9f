"""Writing the static site: what it holds, what it leaves alone, and what it says when it cannot."""

import errno
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from glassnet import cli
from glassnet.lab import export
from glassnet.lab.runtime import NUMPY, PYODIDE


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def lab(tmp_path, monkeypatch, capsys):
    """Runs `glassnet lab` in an empty folder, and returns its status and its notices."""
    monkeypatch.chdir(tmp_path)

    def lab(*arguments):
        return cli.run(["lab", *map(str, arguments)]), capsys.readouterr().err

    return lab


@pytest.fixture
def write(lab, monkeypatch):
    """Exports into site/ a small stand-in for one version of the files."""
    monkeypatch.setattr(export, "read_runtime", lambda folder: {})

    def write(version):
        monkeypatch.setattr(export, "site_files", lambda runtime: {"main.js": f"// {version}".encode()})
        return lab("--out", "site", "--runtime", ".")

    return write


def test_exporting_again_gives_the_same_bytes(lab, runtime, exported):
    shutil.copytree(exported, "site")
    assert lab("--out", "site", "--runtime", runtime)[0] == 0
    assert contents(Path("site")) == contents(exported)


def test_it_has_the_licences_and_nothing_compiled_for_this_computer(exported):
    [folder] = exported.glob("lab-*")
    licences = (folder / "licences.txt").read_text("utf-8")
    assert "Mozilla Public License 2.0" in licences
    assert "PYTHON SOFTWARE FOUNDATION LICENSE" in licences
    headings = re.findall(r"^==== ([a-z]+)", licences.lower(), re.MULTILINE)
    assert set(headings) == {"cpython", "numpy", "jinja", "markupsafe", "chardet", "glassnet"}
    with zipfile.ZipFile(folder / "packages.zip") as packages:
        compiled = [name for name in packages.namelist() if name.endswith((".so", ".pyd", ".pyc"))]
    assert all("wasm32" in name for name in compiled)


def test_a_new_version_has_new_addresses_and_replaces_only_the_old_one(write):
    Path("site/lab-0123456789ab").mkdir(parents=True)
    Path("site/lab-0123456789ab/notes.txt").write_text("mine")
    Path("site/CNAME").write_text("mine")
    own = contents(Path("site"))
    scripts = []
    for version in 1, 2:
        assert write(version)[0] == 0
        script = re.search(r'src="(.*main\.js)"', Path("site/index.html").read_text("utf-8"))[1]
        now = contents(Path("site"))
        assert now[script] == f"// {version}".encode()
        assert now.items() >= own.items()
        assert now.keys() - own.keys() == {"index.html", script, script.partition("/")[0]}
        scripts.append(script)
    assert scripts[0] != scripts[1]


@pytest.mark.parametrize("name", ["index.html", "lab-*/main.js"])
def test_a_file_that_the_user_changed_is_not_written_over(write, name):
    write(1)
    [path] = Path("site").glob(name)
    path.write_bytes(b"mine" + path.read_bytes())
    before = contents(Path("site"))
    status, message = write(1)
    assert (status, "move it, or give --out another folder" in message) == (1, True)
    assert contents(Path("site")) == before


def test_an_old_version_that_the_user_added_to_is_kept(write):
    write(1)
    [old] = Path("site").glob("lab-*")
    (old / "notes.txt").write_text("mine")
    assert "so it is kept" in write(2)[1]
    assert (old / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("has_earlier", [False, True])
@pytest.mark.parametrize("step", ["pathlib.Path.write_bytes", "os.fsync"])
def test_a_full_disk_leaves_all_as_it_was(write, monkeypatch, has_earlier, step):
    def fail(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    if has_earlier:
        write(1)
    before = contents(Path())
    monkeypatch.setattr(step, fail)
    status, message = write(2)
    assert (status, "No space left" in message) == (1, True)
    assert contents(Path()) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"--out {PYODIDE}", "is a file"),
        ("--out a/b", "there is no folder 'a'"),
        ("--out site --runtime nowhere", f"there is no {PYODIDE} in nowhere; .*npm pack.*pip download.*--runtime"),
        ("--out site --runtime .", "is damaged"),
        ("--out site", "needs npm.*npm pack.*pip download.*--runtime"),
        ("--runtime .", "name its folder with --out"),
        ("--out site --port 9000", "leave out --port"),
    ],
)
def test_refusals_write_nothing(lab, monkeypatch, arguments, message):
    monkeypatch.setenv("PATH", "")
    Path(PYODIDE).write_text("cut short")
    status, printed = lab(*arguments.split())
    assert status == 1
    assert re.search(f"^error: .*{message}", printed, re.MULTILINE)
    assert list(contents(Path())) == [PYODIDE]


def test_a_failed_download_gives_its_reason_and_the_other_way(lab, monkeypatch):
    def run(command, **options):
        status = int("pip" in command)
        return subprocess.CompletedProcess(command, status, "", "WARNING: Retrying\nERROR: No matching distribution\n")

    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(subprocess, "run", run)
    status, printed = lab("--out", "site")
    assert (status, contents(Path())) == (1, {})
    assert f"pip could not get {NUMPY} (ERROR: No matching distribution)" in printed
    assert "--runtime" in printed
