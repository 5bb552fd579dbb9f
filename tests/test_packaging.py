"""What the package declares is what it uses, and it says so when its compiler has changed."""

import ast
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from glassnet.engines.compiled.versions import SUPPORTED_NUMBA

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def test_every_import_is_declared():
    imported = set()
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {each.name.partition(".")[0] for each in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    declared = {re.match(r"[\w-]+", each)[0].replace("-", "_") for each in PROJECT["dependencies"]}
    declared = declared - {"scikit_learn", "tzdata"} | {"sklearn", "glassnet"}
    of_extras = {"onnx", "dask", "distributed", "torch", "triton"}
    only_if_present = {"IPython", "pyarrow"}
    assert imported - set(sys.stdlib_module_names) == declared | of_extras | only_if_present
    assert SUPPORTED_NUMBA in PROJECT["dependencies"]


@pytest.mark.parametrize(
    "change",
    [
        "import numba.core.codegen; del numba.core.codegen.get_host_cpu_features",
        "import numba.core.cpu; del numba.core.cpu._options_mixin._nrt",
        "import llvmlite.ir; del llvmlite.ir.IRBuilder.load_atomic",
    ],
    ids=["an import", "an option", "an instruction"],
)
def test_a_numba_whose_private_parts_have_moved_is_named(change, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    code = f"{change}\nimport glassnet\nglassnet.MLPClassifier().fit([[0], [1]], [0, 1])"
    errors = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert re.search(r"GlassnetError: the engine cannot be compiled with numba [\d.]+ and llvmlite", errors)
    assert errors.rstrip().endswith(f'run `pip install "{SUPPORTED_NUMBA}"`')
