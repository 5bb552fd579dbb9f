import importlib.metadata
import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from packaging.version import Version

from glassnet import cli
from glassnet.engines.compiled import CompiledEngine
from glassnet.training.tabular import checkpointer
from tests.commands import Output, words_of
from tests.orders import ROWS, orders

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
# A shell starts its background jobs deaf to Ctrl-C, which some tests send.
signal.signal(signal.SIGINT, signal.default_int_handler)


def extra(name):
    """In CI, a missing extra is a failure and not a skip."""
    return importlib.import_module(name) if os.environ.get("CI") else pytest.importorskip(name)


def is_older(package, version):
    return Version(importlib.metadata.version(package)) < Version(version)


def needs_scikit_learn(version):
    """Mark a test that compares with something that an older scikit-learn lacks, or gets wrong."""
    return pytest.mark.skipif(is_older("scikit-learn", version), reason=f"compares with scikit-learn {version}")


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on PATH")


@pytest.fixture(scope="session")
def torch():
    return extra("torch")


@pytest.fixture(scope="session")
def pdflatex():
    return program("pdflatex")


@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium-browser", "google-chrome")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with extra("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=["--disable-gpu", *quiet])


@pytest.fixture(scope="session")
def penguins_csv():
    return Path(__file__).parents[1] / "examples" / "penguins.csv"


@pytest.fixture
def streamed(monkeypatch):
    """Call it, and tables of some thousand rows are read as those of millions are."""

    def shrink(characters=30_000, sampled=2500):
        sizes = {
            "limits.STREAMED_BYTES": 0,
            "limits.STREAMED_CELLS": 0,
            "io.csv_partitions.PARTITION_CHARACTERS": characters,
            "io.parquet.PARTITION_CELLS": characters // 6,
            "data.sampling.FEWEST_SAMPLED": 1,
            "data.sampling.MOST_SAMPLED": sampled,
            "training.streaming.sharding.FEWEST_SHARD_ROWS": 1000,
            "training.streaming.sharded_data.FEWEST_FOR_ONE_FIT": 5000,
            "training.streaming.sharded_data.FEWEST_SPLIT_KEYS": 500,
        }
        for name, size in sizes.items():
            monkeypatch.setattr(f"glassnet.{name}", size)

    return shrink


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
        return Output(cli.run(words_of(command)), *capsys.readouterr())

    return run


@pytest.fixture
def forbid_writing():
    """Call it on a folder. It skips the test if this user, such as root, can write there all the same."""
    folders = []

    def forbid(folder):
        folders.append(folder)
        if os.name == "nt":  # to everyone
            subprocess.run(["icacls", folder, "/deny", "*S-1-1-0:(WD,AD)"], capture_output=True)
        else:
            folder.chmod(0o555)
        try:
            (folder / "probe").touch()
        except PermissionError:
            return
        pytest.skip("this user may write anywhere")

    yield forbid
    for folder in folders:
        if os.name == "nt":
            subprocess.run(["icacls", folder, "/remove:d", "*S-1-1-0"], capture_output=True)
        else:
            folder.chmod(0o755)


@pytest.fixture
def stop_at(monkeypatch):
    """Makes Ctrl-C land inside an epoch, after the weights have moved. Returns the list of epochs that are run."""
    monkeypatch.setattr(checkpointer, "SECONDS_BETWEEN_SNAPSHOTS", 0)
    monkeypatch.setattr(checkpointer, "MOST_OVERHEAD", np.inf)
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


@pytest.fixture
def table(run):
    """A table to stream, with more rows like it in new.csv."""
    orders(20_000, seed=1).write_csv("new.csv")
    return orders(ROWS)
