"""The lessons also run in a browser, whose Python has only NumPy and Jinja2."""

import subprocess
import sys

import pytest

_PROGRAM = """
import pathlib, sys

before = set(sys.modules)
import glassnet.lessons

folder = pathlib.Path(glassnet.lessons.__file__).parent
for path in folder.rglob("[!_]*.py"):
    name = ".".join(path.relative_to(folder).with_suffix("").parts)
    if name.startswith(tuple(sys.argv[1:])):
        __import__(f"glassnet.lessons.{name}")
imported = {name: sys.modules[name] for name in sys.modules.keys() - before}
packages = {name.partition(".")[0] for name, module in imported.items() if hasattr(module, "__file__")}
print(*packages - sys.stdlib_module_names)
"""


@pytest.mark.parametrize(
    ("modules", "expected"),
    [
        ([""], {"glassnet", "numpy", "jinja2", "markupsafe"}),
        (["solution", "trace", "perceptron_trace", "parsing"], {"glassnet", "numpy"}),
    ],
    ids=["all", "solution"],
)
def test_the_lessons_import_only_what_a_browser_has(modules, expected):
    run = subprocess.run([sys.executable, "-c", _PROGRAM, *modules], capture_output=True, text=True, check=True)
    assert set(run.stdout.split()) == expected
