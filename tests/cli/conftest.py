import csv
import io
import json
import shlex
import shutil
import sys
from typing import NamedTuple

import numpy as np
import pytest

from glassnet import cli
from glassnet.engines.compiled import CompiledEngine
from glassnet.training.tabular import journal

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


@pytest.fixture
def stop_at(monkeypatch):
    """Makes Ctrl-C land inside an epoch, after the weights have moved. Returns the list of epochs that are run."""
    monkeypatch.setattr(journal, "SECONDS_BETWEEN_NOTES", 0)
    monkeypatch.setattr(journal, "_MOST_OVERHEAD", np.inf)
    train = CompiledEngine.train

    def stop_at(epoch):
        calls = []

        def stopping(*arguments):
            calls.append(train(*arguments))
            if len(calls) == epoch:
                raise KeyboardInterrupt
            return calls[-1]

        monkeypatch.setattr(CompiledEngine, "train", stopping)
        return calls

    return stop_at
