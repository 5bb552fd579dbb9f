"""Past each limit the refusal comes before the memory is taken, so these run under a cap on it."""

import gzip
import io
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest

from glassnet import limits

CAPPED = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000,) * 2); import glassnet.__main__"
TRAIN = "train data --target y --jobs 1"


def gzip_bomb(path):
    path.write_bytes(gzip.compress(b"1,2\n" * 10**7) * 20)


def huge_file(path):
    with path.open("wb") as file:
        file.truncate(limits.BYTES.most + 1)


def endless_row(path):
    with path.open("wb") as file:
        file.write(b"x,y\n" + b"1,2\n" * 10**6 + b'3,"' + b"a\n" * 2 * 10**7)
        file.truncate(limits.STREAMED_BYTES + 1)


def zip_bomb(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "")
        archive.infolist()[0].file_size = limits.BYTES.most + 1


def stray_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "y", 1
    book.save(path)


def classes(path):
    pl.DataFrame({"x": np.arange(6003) % 7, "y": [f"class {n // 3}" for n in range(6003)]}).write_csv(path)


def categories(path):
    rows = np.arange(3 * limits.CATEGORIES.most + 3)
    pl.DataFrame({"x": rows // 3, "y": rows % 2}).with_columns("v" + pl.col("x").cast(str)).write_csv(path)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
@pytest.mark.parametrize(
    ("write", "command", "limit"),
    [
        (gzip_bomb, TRAIN, limits.COMPRESSION),
        (endless_row, TRAIN, limits.ROW),
        (zip_bomb, TRAIN, limits.BYTES),
        (stray_cell, TRAIN, limits.SHEET_CELLS),
        (lambda path: path.write_text("a," * 10**7 + "y\n"), TRAIN, limits.COLUMNS),
        (
            lambda path: path.write_text(",".join(f"x{n}" for n in range(9000)) + ",y\n" + "\n" * 10**5 + "1"),
            TRAIN,
            limits.CELLS,
        ),
        (classes, TRAIN, limits.CLASSES),
        (categories, TRAIN, limits.CATEGORIES),
        (Path.touch, "train penguins.csv --target sex --hidden 1000000,1000000", limits.PARAMETERS),
        (Path.touch, "train penguins.csv --target sex --members 1000000000", limits.PARAMETERS),
        (Path.touch, "train penguins.csv --target sex --hidden 2,2 --grow-to 1000000", limits.PARAMETERS),
    ],
)
def test_a_refusal_names_the_limit(run, write, command, limit):
    write(Path("data"))
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "POLARS_MAX_THREADS": "2"}  # each thread reserves memory
    arguments = [sys.executable, "-c", CAPPED, *command.split()]
    result = subprocess.run(arguments, capture_output=True, text=True, env=environment, timeout=120)
    assert result.returncode == 1
    assert f"more than {limit.most:,} {limit.unit}" in result.stderr.splitlines()[-1]


def test_a_large_foreign_file_is_refused_unread(run, monkeypatch):
    huge_file(Path("huge"))
    reads, opened = [], Path.open

    class Counted(io.BufferedReader):
        def read(self, size=-1):
            reads.append(size)
            return super().read(max(0, size))

    monkeypatch.setattr(Path, "open", lambda path, mode: Counted(opened(path, mode, buffering=0)))
    assert "huge is not a glassnet model" in run("predict huge penguins.csv").err
    assert reads == [64]


def test_the_manual_states_each_limit():
    manual = (Path(__file__).parents[1] / "docs/files.md").read_text("utf-8")
    stated = [f"| {each.most:,} |" in manual for each in vars(limits).values() if isinstance(each, limits.Limit)]
    assert stated == [True] * 9
