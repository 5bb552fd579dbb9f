"""No output replaces another kind of file."""

import errno
import os
import subprocess
from pathlib import Path

import pytest

import glassnet
from glassnet.pipeline import outputs
from glassnet.report.report import Report
from tests.commands import GLASSNET, KILLED, QUICK, SMALL, in_a_process, posix_only

TRAIN = "--target species --out model.glassnet"


@pytest.mark.parametrize(
    ("prelude", "status"),
    [
        ("os.fsync = lambda descriptor: os.kill(os.getpid(), 9)", KILLED),
        pytest.param("resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))", 1, marks=posix_only),
    ],
)
def test_a_kill_or_a_refused_write_during_a_save_leaves_the_earlier_model(run, prelude, status):
    before = Path("model.glassnet").read_bytes()
    assert in_a_process(prelude, f"train penguins.csv {TRAIN} {QUICK}").returncode == status
    assert Path("model.glassnet").read_bytes() == before


def test_standard_input_is_an_input_too(run):
    before = Path("penguins.csv").read_bytes()
    with Path("penguins.csv").open() as file:
        result = in_a_process("", "predict model.glassnet - --out penguins.csv", stdin=file)
    assert (b"also an input" in result.stderr, Path("penguins.csv").read_bytes()) == (True, before)


def test_with_no_out_an_earlier_model_is_kept(run):
    names = [run(f"train penguins.csv --target sex --json {QUICK}").json()["model"] for _ in range(2)]
    assert names == ["penguins.glassnet", "penguins-2.glassnet"]


def test_a_report_replaces_no_other_file(run):
    Path("m.html").write_text("mine")
    assert run(f"train penguins.csv --target sex --out m.glassnet --json {SMALL}").json()["report"] == "m-report.html"
    assert Path("m.html").read_text() == "mine"
    for command, message in {
        "evaluate m.glassnet penguins.csv --report penguins.csv": "also an input",
        "evaluate m.glassnet penguins.csv --report model.glassnet": "not a report",
        "train penguins.csv --target sex --out x --report x": "another output",
        "export m.glassnet --out penguins.csv": "end --out in .onnx",
    }.items():
        assert message in run(command).err


def test_ctrl_c_in_the_report_leaves_the_finished_model_and_its_scores(run, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(Report, "html", interrupt)
    status, out, err = run(f"train penguins.csv --target sex --out m {SMALL}")
    assert (status, "accuracy" in out, "m is finished" in err) == (130, True, True)
    assert not glassnet.load("m").model_.is_interrupted


@pytest.mark.parametrize("name", ["penguins.csv", "model.glassnet"])
def test_a_report_from_python_replaces_no_other_file(run, name):
    before = Path(name).read_bytes()
    result = glassnet.evaluate("model.glassnet", "penguins.csv")
    rows = glassnet.read_table("penguins.csv")
    with pytest.raises(glassnet.GlassnetError, match="is not a report"):
        result.report(name)
    with pytest.raises(glassnet.GlassnetError, match="is not a report"):
        result.model.report(rows, rows["species"], name)
    assert Path(name).read_bytes() == before
    with pytest.raises(glassnet.GlassnetError, match="there is no folder"):
        result.report("absent/report.html")


@pytest.mark.parametrize("name", ["p.csv", "p.tsv", "p.parquet"])
def test_predictions_replace_only_earlier_ones(run, name):
    command = f"train penguins.csv --target sex --predictions {name} {QUICK}"
    assert [run(command).status for _ in range(2)] == [0, 0]
    run(f"predict model.glassnet penguins.csv --out {name}")
    for content in Path(name).read_bytes(), b"notes":
        Path(name).write_bytes(content)
        assert "holds no out-of-fold predictions" in run(command).err
        assert Path(name).read_bytes() == content


@pytest.mark.parametrize("options", ["", "--seed 1"])
def test_two_runs_at_once_give_two_models_and_two_reports(run, monkeypatch, options):
    command = f"train penguins.csv --target sex {SMALL}"
    save_model = outputs.save_model

    def after_another_run(*arguments):
        monkeypatch.setattr(outputs, "save_model", save_model)
        assert in_a_process_anywhere(f"{command} {options}").returncode == 0
        assert b"another run is training" in in_a_process_anywhere(f"{command} --out penguins.glassnet").stderr
        save_model(*arguments)

    monkeypatch.setattr(outputs, "save_model", after_another_run)
    assert run(command).status == 0
    made = {path.name for path in Path().iterdir()} - {"model.glassnet", "penguins.csv"}
    assert made == {"penguins.glassnet", "penguins.html", "penguins-2.glassnet", "penguins-2.html"}


def in_a_process_anywhere(command):
    return subprocess.run([*GLASSNET, *command.split()], capture_output=True)


@pytest.mark.parametrize(
    ("options", "names"), [("", ["m.html"]), ("--report r.html --predictions p.csv", ["r.html", "p.csv"])]
)
def test_a_kill_after_the_model_leaves_no_earlier_report_and_frees_the_name(run, options, names):
    command = f"train penguins.csv --out m.glassnet {SMALL} {options} --target"
    run(f"{command} sex")
    assert all(Path(name).exists() for name in names)
    prelude = """
from glassnet.pipeline import outputs
save_model = outputs.save_model
outputs.save_model = lambda *arguments: (save_model(*arguments), os.kill(os.getpid(), 9))
"""
    assert in_a_process(prelude, f"{command} island").returncode == KILLED
    assert glassnet.load("m.glassnet").model_.targets[0].name == "island"
    assert not any(Path(name).exists() for name in names)
    assert run(f"{command} island").status == 0


def test_an_earlier_report_goes_with_its_model_and_not_before(run, monkeypatch):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    run(f"train penguins.csv --target sex --out m.glassnet {SMALL}")
    command = f"train penguins.csv --target island --out m.glassnet {QUICK}"
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_disk)
        assert (run(command).status, Path("m.html").exists()) == (1, True)
    assert "Removed m.html" in run(command).err
    assert not Path("m.html").exists()


def test_a_tilde_is_the_home_folder(run, monkeypatch, tmp_path):
    (home := tmp_path / "home").mkdir()
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(home))
    Path("penguins.csv").rename(home / "birds.csv")
    for command in (
        f"train ~/birds.csv --target sex --out ~/m --report ~/r.html --predictions ~/p.csv {SMALL}",
        "predict ~/m ~/birds.csv --out ~/new.csv",
        "evaluate ~/m ~/birds.csv --report ~/e.html",
        "export ~/m --out ~/m.onnx",
        "explain backpropagation --out ~/steps.html",
    ):
        assert run(command).status == 0
    glassnet.load("~/m").save("~/copy")
    assert len(list(home.iterdir())) == 9
    assert "also an input" in run("predict ~/m ~/birds.csv --out home/birds.csv").err
    (home / "birds.csv").rename("~$birds.csv")
    assert len(glassnet.read_table("~$birds.csv")) == 344
