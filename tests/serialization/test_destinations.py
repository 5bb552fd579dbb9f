"""Folders that may not be written, and files that are open elsewhere, show before the work and lose nothing."""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import polars as pl
import pytest

import glassnet
from glassnet.pipeline import fits
from glassnet.serialization import predictions
from glassnet.serialization.destinations import drafting
from tests.commands import SMALL, windows_only

COMMANDS = [
    "train penguins.csv --target sex --out {}/m.glassnet",
    "predict model.glassnet penguins.csv --out {}/p.csv",
    "quiz --sheet {}/exam.html",
    "lab --out {}/site --runtime nowhere",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_folder_that_may_not_be_written(run, forbid_writing, command):
    Path("shut").mkdir()
    forbid_writing(Path("shut").resolve())
    assert run(command.format("shut")).err.startswith("error: you may not write shut")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc, which root too may not write")
@pytest.mark.parametrize("command", COMMANDS)
def test_a_folder_that_takes_no_file_whatever_its_permissions(run, command):
    assert run(command.format("/proc")).err.startswith("error: you may not write /proc")


def test_an_error_about_another_file_keeps_its_name(tmp_path):
    with pytest.raises(FileNotFoundError, match="other"), drafting(tmp_path / "m"):
        (tmp_path / "other").unlink()
    assert not list(tmp_path.iterdir())


@windows_only
@pytest.mark.parametrize("name", ["run 12:30.glassnet", "Aux.glassnet"])
def test_a_name_that_windows_forbids(run, name):
    assert "Windows does not allow" in run(f"train penguins.csv --target sex --out '{name}'").err


@windows_only
def test_a_read_only_model_is_kept_and_no_draft_is_left(run):
    Path("model.glassnet").chmod(0o444)
    with pytest.raises(PermissionError, match=r"model\.glassnet"):
        glassnet.load("model.glassnet").save("model.glassnet")
    assert {path.name for path in Path().iterdir()} == {"model.glassnet", "penguins.csv"}


@windows_only
def test_an_output_that_is_open_is_refused_before_the_data_is_read(run):
    Path("p.csv").write_text("mine")
    with Path("p.csv").open():
        assert "open in another program" in run("predict model.glassnet nowhere.csv --out p.csv").err
    assert Path("p.csv").read_text() == "mine"


@windows_only
def test_predictions_are_kept_if_their_file_is_opened_meanwhile(tmp_path):
    path = tmp_path / "p.csv"
    path.write_text("mine")
    with path.open(), pytest.raises(PermissionError, match=r"the new one is .*p-2\.csv"):
        predictions.write([pl.DataFrame({"a": [1]})], path, pytest.fail)
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"p.csv": "mine", "p-2.csv": "a\n1\n"}


@windows_only
def test_training_can_be_resumed_if_its_predictions_are_opened_meanwhile(run, monkeypatch):
    command = f"train penguins.csv --out m.glassnet --predictions p.csv {SMALL} --target"
    run(f"{command} sex")
    before = {name: Path(name).read_bytes() for name in ("m.glassnet", "m.html", "p.csv")}
    opened = []
    score = fits.Fits.score
    with monkeypatch.context() as patch:
        patch.setattr(fits.Fits, "score", lambda *given: opened.append(Path("p.csv").open()) or score(*given))  # noqa: SIM115
        status, _, err = run(f"{command} island")
    opened[0].close()
    assert (status, "--resume" in err, "p.csv: it is open in another program" in err) == (1, True, True)
    assert {name: Path(name).read_bytes() for name in before} == before
    assert "Resuming" in run(f"{command} island --resume").err


@windows_only
def test_parquet_is_written_though_a_temporary_file_is_still_open(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with ExitStack() as scanner:

        def frames():
            yield pl.DataFrame({"a": [1]})
            scanner.enter_context(next(tmp_path.glob("glassnet-*/*")).open("rb"))

        predictions.write(frames(), tmp_path / "p.parquet", pytest.fail)
    assert pl.read_parquet(tmp_path / "p.parquet").rows() == [(1,)]
