import csv
import io
import json
import shlex
import shutil
import sys
from typing import NamedTuple

import pytest

from glassnet import cli

QUICK = "--hidden 16 --epochs 10 --members 2 --no-report"
GLASSNET = [sys.executable, "-m", "glassnet"]


class Result(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    def rows(self):
        assert self.status == 0, self.err
        return list(csv.reader(io.StringIO(self.out)))


@pytest.fixture(scope="session")
def trained(tmp_path_factory, penguins_csv):
    path = tmp_path_factory.mktemp("model") / "model.glassnet"
    assert cli.run(["train", str(penguins_csv), "--target", "species", "--out", str(path)]) == 0
    return path


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, penguins_csv, trained):
    """Runs a command in a folder that has penguins.csv and model.glassnet."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(penguins_csv, ".")
    shutil.copy(trained, ".")

    def run(command):
        capsys.readouterr()
        return Result(cli.run(shlex.split(command)), *capsys.readouterr())

    return run
