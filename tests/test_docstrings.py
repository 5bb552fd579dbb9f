"""Every public class, function and method says what it does, and has an example that runs."""

import doctest
import inspect
import shutil
from pathlib import Path

import pytest

import glassnet
from glassnet.inspection.attributions import Reasons
from glassnet.inspection.diagnosis import Finding
from glassnet.report.report import Report
from tests.conftest import extra


def public_objects():
    found = {}
    for thing in [*(getattr(glassnet, name) for name in glassnet.__all__), Report, Reasons, Finding]:
        found[thing.__qualname__] = thing
        for name, method in inspect.getmembers(thing, inspect.isfunction) if inspect.isclass(thing) else []:
            is_ours = method.__module__.startswith("glassnet") and not name.startswith("_")
            if is_ours:
                found[method.__qualname__] = method
    return found


@pytest.mark.filterwarnings("ignore::glassnet.DataWarning", "ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("name", "thing"), public_objects().items(), ids=list(public_objects()))
def test_its_example_runs(name, thing, tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[1] / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    if "onnx" in name:
        extra("onnx")
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(thing) or "", {}, name, None, 0)
    assert example.examples, f"{name} has no example"
    assert doctest.DocTestRunner().run(example).failed == 0
