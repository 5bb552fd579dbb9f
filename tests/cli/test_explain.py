import os
import subprocess
from pathlib import Path

from tests.commands import GLASSNET


def test_explain(run):
    assert "  backpropagation  " in run("explain").out
    Path("mine.toml").write_text(run("explain backpropagation --format toml").out, "utf-8")
    assert "= 0.1311\n" in run("explain mine.toml --round outputs=3,deltas=4").out
    assert run("explain mine.toml --epochs 3 --format json").json()["epochs_run"] == 3
    assert (run("explain mine.toml --out step.tex").out, Path("step.tex").read_text("utf-8")[:9]) == ("", r"\document")
    for mistake, message in {
        "--out mine.toml --format text": "also an input",
        "--digits 99": "'digits' must be a whole number from 0 to 12",
        "--round output=3": "did you mean 'outputs'",
    }.items():
        status, out, err = run(f"explain mine.toml {mistake}")
        assert (status, out, message in err) == (1, "", True)


def test_explain_writes_its_greek_whatever_the_code_page():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "δ6 = ".encode() in subprocess.check_output([*GLASSNET, "explain", "backpropagation"], env=environment)
