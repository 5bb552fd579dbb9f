import importlib
import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
# A shell starts its background jobs deaf to Ctrl-C, which some tests send.
signal.signal(signal.SIGINT, signal.default_int_handler)


def extra(name):
    """In CI, a missing extra is a failure and not a skip."""
    return importlib.import_module(name) if os.environ.get("CI") else pytest.importorskip(name)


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
            "tables.text_parts.PART_CHARACTERS": characters,
            "tables.parquet.PART_CELLS": characters // 6,
            "tables.sampling.FEWEST_SAMPLED": 1,
            "tables.sampling.MOST_SAMPLED": sampled,
            "training.shards.table.FEWEST_SHARD_ROWS": 1000,
            "training.shards.study.FEWEST_TO_SPARE": 5000,
            "training.shards.study._FEWEST_TIES": 500,
        }
        for name, size in sizes.items():
            monkeypatch.setattr(f"glassnet.{name}", size)

    return shrink
