"""Where compiled code is kept when the package's own folder may not be written."""

import runpy
import tempfile
from pathlib import Path

import numba
import pytest

from glassnet.engines.compiled.jit import entry_point


@pytest.mark.parametrize("obstacle", ["permissions", "a file"])
def test_the_users_own_folder_is_next_and_each_is_tried_once(tmp_path, monkeypatch, forbid_writing, obstacle):
    source = tmp_path / "kernels.py"
    source.write_text("def double(x):\n    return 2 * x\n")
    own = tmp_path / "__pycache__"
    if obstacle == "a file":
        own.touch()
    else:
        own.mkdir()
        forbid_writing(own)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user"))
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: pytest.fail("which may never return on Windows"))
    double = entry_point(runpy.run_path(str(source))["double"])
    assert double(2) == 4
    folder = Path(double.stats.cache_path)
    assert folder != own
    assert {path.suffix for path in folder.iterdir()} == {".nbi", ".nbc"}
