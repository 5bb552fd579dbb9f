"""Encodings, gzip and pipes."""

import gzip
import io
import tempfile
from pathlib import Path

from tests.commands import QUICK
from tests.tables import PLAIN, contents, read


def test_another_encoding_can_be_named():
    assert read("имя,b\nИван,1\n".encode("cp1251"), encoding="cp1251").names == ["имя", "b"]


def test_a_pipe_is_kept_in_a_file_that_is_then_removed(tmp_path, streamed, monkeypatch):
    *whole, _ = contents(io.BytesIO(PLAIN.encode()))
    streamed(characters=1000)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    *in_partitions, count = contents(io.BytesIO(gzip.compress(PLAIN.encode())))
    assert (in_partitions, count > 3, list(tmp_path.iterdir())) == (whole, True, [])


def test_standard_input(run, monkeypatch):
    def piped(command):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(Path("penguins.csv").read_bytes()))))
        return run(command.format("-"))

    assert piped(f"train {{}} --target sex --json {QUICK}").json()["model"] == "model-2.glassnet"
    for command in ("predict model.glassnet {}", "evaluate model.glassnet {} --json", "columns {} --json"):
        assert piped(command).out == run(command.format("penguins.csv")).out != ""
