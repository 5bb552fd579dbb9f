"""Interruptions, kills and full disks lose nothing."""

import errno
import os
from pathlib import Path

import pandas as pd
import pytest

import glassnet
from glassnet.engines.compiled import CompiledEngine
from glassnet.training.tabular import fit
from glassnet.training.tabular.data import InMemoryData
from tests.commands import KILLED, QUICK, STREAMED, in_a_process

TRAIN = "--target species --out model.glassnet"


@pytest.mark.parametrize(
    ("options", "shares"),
    [
        ("--target sex --members 4", [0.02, 0.12, 0.5]),  # with early stopping, and in two groups
        (f"--target body_mass_g {QUICK} --optimiser nesterov --group island", [0.1, 0.95]),
        (f"--target species {QUICK} --test penguins.csv", [0.5]),
    ],
)
def test_resuming_gives_the_unbroken_runs_model_and_scores(run, stop_at, monkeypatch, options, shares):
    monkeypatch.setattr(fit, "_WEIGHTS_AT_ONCE", 1)
    command, calls = f"train penguins.csv --out m.glassnet --json {options}", stop_at(None)
    scores, model, epochs = run(command).json(), Path("m.glassnet").read_bytes(), len(calls)
    for share in shares:
        Path("m.glassnet").unlink()
        stop_at(epoch := int(share * epochs) + 1)
        assert run(command).status == 130
        stop_at(2)
        assert run(f"{command} --resume").status == 130
        calls = stop_at(None)
        assert run(f"{command} --resume").json() == scores
        assert (Path("m.glassnet").read_bytes(), len(calls)) == (model, epochs - epoch)
        assert not list(Path().glob("*.checkpoint"))


@pytest.mark.parametrize(("data", "options"), [("penguins.csv", "--grow-to 8 --epochs 6"), ("few.csv", "--epochs 30")])
def test_resuming_with_growth_and_with_no_validation_rows(run, stop_at, data, options):
    pd.read_csv("penguins.csv").dropna()[::40].to_csv("few.csv", index=False)
    command = f"train {data} --target sex --members 2 {options}"
    run(f"{command} --out whole")
    for epoch in (9, 25):
        stop_at(epoch)
        assert run(command).status == 130
        stop_at(None)
        saved = run(f"{command} --resume --json").json()["model"]
        assert Path(saved).read_bytes() == Path("whole").read_bytes()


def test_ctrl_c_keeps_the_best_model_so_far_and_marks_it(run, stop_at):
    stop_at(15)
    result = run("train penguins.csv --target species --out new.glassnet")
    assert (result.status, result.out) == (130, "")
    assert "the best model so far is in new.glassnet. Add --resume" in result.err
    scored = run("evaluate new.glassnet penguins.csv --json")
    assert scored.json()["metrics"]["accuracy"] > 0.95
    assert "was interrupted" in scored.err
    with pytest.warns(glassnet.DataWarning, match="was interrupted"):
        glassnet.load("new.glassnet").save("again.glassnet")
    assert "was interrupted" in run("predict again.glassnet penguins.csv").err


def test_an_interrupted_model_never_replaces_a_finished_one(run, stop_at):
    before, command = Path("model.glassnet").read_bytes(), f"train penguins.csv {TRAIN} {QUICK}"
    stop_at(5)
    assert "is in model-interrupted.glassnet" in run(command).err
    assert Path("model.glassnet").read_bytes() == before
    stop_at(None)
    assert run(f"{command} --resume").status == 0
    assert sorted(path.name for path in Path().iterdir()) == ["model.glassnet", "penguins.csv"]
    Path("model-interrupted.glassnet").write_bytes(before)
    stop_at(5)
    assert "is in model-interrupted-2.glassnet" in run(command).err
    assert Path("model-interrupted.glassnet").read_bytes() == before


def test_a_checkpoint_is_for_its_own_data_and_options(run, stop_at):
    stop_at(5)
    run(command := f"train penguins.csv {TRAIN} {QUICK}")
    stop_at(None)
    Path("other.csv").write_text(Path("penguins.csv").read_text().replace("39.1", "39.2"))
    for other in (f"{command} --seed 1", f"{command} --dropout 0", command.replace("penguins", "other")):
        assert "other data, options or number of workers" in run(f"{other} --resume").err
    assert run(f"{command} --seed 1").status == 0
    [path] = Path().glob("model.glassnet.*.checkpoint")
    whole = path.read_bytes()
    path.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    assert f"{path} is damaged" in run(f"{command} --resume").err
    path.write_text("notes")
    assert ("delete it to start afresh" in run(command).err, path.read_text()) == (True, "notes")


def test_each_run_finds_its_own_checkpoint_even_unasked(run, stop_at):
    command = f"train penguins.csv --target sex --json {QUICK} --seed"
    for seed in (1, 2):
        stop_at(21)
        run(f"{command} {seed}")
    for options, name in [("2 --resume", "penguins-2.glassnet"), ("1", "penguins.glassnet")]:
        calls = stop_at(None)
        assert (run(f"{command} {options}").json()["model"], len(calls)) == (name, 40)


def test_the_model_is_saved_though_its_scoring_fails(run, monkeypatch):
    def diverge(*arguments):
        raise glassnet.DivergenceError("training diverged")

    monkeypatch.setattr(InMemoryData, "predict", diverge)
    result = run(f"train penguins.csv --target sex --out m --json {QUICK}")
    assert (result.json()["metrics"], "No scores: training diverged" in result.err) == (None, True)
    assert glassnet.load("m").classes_.tolist() == ["female", "male"]


def test_a_run_outlives_a_full_disk(run, monkeypatch):
    def full_disk(descriptor):
        if next(turns):
            raise OSError(errno.ENOSPC, "No space left on device")

    run(f"train penguins.csv --target sex --out whole {QUICK}")
    before, command = (
        Path("model.glassnet").read_bytes(),
        f"train penguins.csv --target sex --out model.glassnet {QUICK}",
    )
    turns = iter([True, False])  # room for a checkpoint appears, but only after the model has failed
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_disk)
        result = run(command)
    assert (result.status, Path("model.glassnet").read_bytes()) == (1, before)
    assert result.err.endswith("cannot use model.glassnet: No space left on device\n")
    monkeypatch.setattr(CompiledEngine, "train", pytest.fail)
    assert run(f"{command} --resume").status == 0
    assert Path("model.glassnet").read_bytes() == Path("whole").read_bytes()


def test_a_killed_run_resumes_from_its_checkpoint(run):
    prelude = """
checkpointer.SECONDS_BETWEEN_SNAPSHOTS = checkpointer.SECONDS_BETWEEN_SAVES = 0
checkpointer.MOST_OVERHEAD = float("inf")
saves = iter(range(15))
os.fsync = lambda descriptor: next(saves) < 14 or os.kill(os.getpid(), 9)
"""
    command = f"train penguins.csv --target sex {QUICK} --out"
    assert in_a_process(prelude, f"{command} killed").returncode == KILLED
    assert "Resuming from killed." in run(f"{command} killed --resume").err
    run(f"{command} whole")
    assert Path("killed").read_bytes() == Path("whole").read_bytes()


@pytest.mark.parametrize("options", ["--target late --time day", "--target late --target shop --jobs 1"])
def test_resuming_gives_the_unbroken_runs_model(run, table, streamed, stop_at, options):
    table.write_csv("data.csv")
    streamed()
    command, calls = f"train data.csv {options} --json {STREAMED}", stop_at(None)
    scores, model = run(command).json(), Path("m.glassnet").read_bytes()
    Path("m.glassnet").unlink()
    stop_at(13)
    assert run(command).status == 130
    rest = stop_at(None)
    assert (run(f"{command} --resume").json(), Path("m.glassnet").read_bytes()) == (scores, model)
    assert len(rest) == len(calls) - 12


def test_a_checkpoint_is_not_used_for_a_file_that_differs_outside_the_sample(run, table, streamed, stop_at):
    table.write_csv("data.csv")
    streamed()
    stop_at(13)
    run(command := f"train data.csv --target late {STREAMED}")
    table.with_columns(table["a"].scatter(7001, -table["a"][7001])).write_csv("data.csv")
    assert "from a run with other data" in run(f"{command} --resume").err
