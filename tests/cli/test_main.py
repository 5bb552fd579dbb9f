"""What every command does with bad input, closed pipes, signals and imports."""

import contextlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.commands import GLASSNET, QUICK, in_a_process, posix_only, windows_only

TRAIN = "--target species --out model.glassnet"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"train nowhere.csv {TRAIN}", "no file 'nowhere.csv'"),
        (f"train . {TRAIN}", "is a folder with no Parquet files"),
        ("train penguins.csv --target speces --out model.glassnet", "did you mean 'species'?"),
        ("train penguins.csv", "--target"),
        (f"train adelie.csv {TRAIN}", "only one class"),
        (f"train header.csv {TRAIN}", "no rows"),
        (f"train species.csv {TRAIN}", "no column to learn from"),
        (f"train penguins.csv {TRAIN} --task regression", "regression needs numbers"),
        (f"train penguins.csv {TRAIN} --hidden 3x3", "write it like 64,32"),
        (f"train penguins.csv {TRAIN} --activation rleu", "did you mean 'relu'?"),
        (f"train penguins.csv {TRAIN} --epochs 0", "--epochs must be a whole number of at least 1, not 0"),
        (f"train penguins.csv {TRAIN} --kind year", "zip=category"),
        ("train penguins.csv --target species --out penguins.csv", "also an input"),
        ("train penguins.csv --target species --out nowhere/m", "no folder 'nowhere'"),
        ("train penguins.csv --target species --out adelie.csv", "exists and is not a model"),
        (f"train penguins.csv {TRAIN} --kind species=category", "is the target"),
        (f"train penguins.csv {TRAIN} --target body_mass_g", "some look like classes and some like numbers"),
        (f"train penguins.csv {TRAIN} --time-limit -1", "--time-limit must be"),
        (f"train penguins.csv {TRAIN} --dropout 2", "--dropout must be a number of at least 0 and below 1"),
        (f"train penguins.csv {TRAIN} --weight island", "the weight column 'island' has 'Torgersen' in row 1"),
        (f"train penguins.csv {TRAIN} --weight body_mass_g", "no value in 2 rows with a target, such as row 4"),
        (f"train penguins.csv {TRAIN} --weight species", "is the target; give --weight another"),
        ("train adelie.csv --target year --task regression --class-weight balanced", "is for classification"),
        (f"train penguins.csv {TRAIN} --predictions penguins.csv", "also an input"),
        (f"train penguins.csv {TRAIN} --predictions x.csv --report x.csv", "another output"),
        (f"train penguins.csv {TRAIN} --predictions x.xlsx", "end --predictions in .csv"),
        ("train penguins.csv --target species --predictions model.glassnet", "is a model"),
        ("predict model.glassnet penguins.csv --threshold 0.5 --out header.csv", "two classes"),
        ("predict model.glassnet penguins.csv --threshold 30", "a probability, from 0 to 1"),
        ("predict model.glassnet penguins.csv --interval 0.9", "this one gives classes"),
        ("predict nowhere.glassnet penguins.csv", "no model"),
        ("predict penguins.csv model.glassnet", "penguins.csv is not a glassnet model"),
        ("predict model.glassnet no-sex.csv --out header.csv", "lacks 1 column that the model needs: 'sex'"),
        ("predict model.glassnet penguins.csv --out ./model.glassnet", "also an input"),
        ("evaluate model.glassnet no-species.csv", "no column 'species'"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(run, command, message):
    frame = pd.read_csv("penguins.csv")
    parts = {"adelie": frame[:50], "header": frame[:0], "species": frame[["species"]]}
    for name, part in (parts | {f"no-{name}": frame.drop(columns=name) for name in ("sex", "species")}).items():
        part.to_csv(f"{name}.csv", index=False)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = run(command)
    assert (status != 0, out, err.count("\n")) == (True, "", 1)
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("command", ["--help", "predict model.glassnet penguins.csv --reasons 1", "explain xor"])
def test_quick_commands_load_no_heavy_library(run, command):
    result = subprocess.run([sys.executable, "-X", "importtime", *GLASSNET[1:], *command.split()], capture_output=True)
    loaded = {line.split("|")[-1].strip() for line in result.stderr.decode().splitlines()}
    assert (result.returncode, "cyclopts" in loaded) == (0, True)
    assert not loaded & {"sklearn", "numba", "scipy", "pandas", "matplotlib"}


def test_training_goes_on_when_nobody_reads_its_notices(run):
    command = [*GLASSNET, *f"train penguins.csv --target sex --out m {QUICK}".split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
        assert (process.wait(), Path("m").exists()) == (0, True)


@posix_only
@pytest.mark.parametrize("number", [2, 15])
def test_a_terminal_gets_a_progress_bar_and_a_signal_keeps_both_models(run, number):
    before, (screen, terminal) = Path("model.glassnet").read_bytes(), os.openpty()
    command = [*GLASSNET, *f"train penguins.csv {TRAIN} --epochs 3000".split()]
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        while b"Training" not in shown or not re.search(rb"[1-9]\d?%", shown):
            shown += os.read(screen, 4096)
        process.send_signal(number)
        with contextlib.suppress(OSError):
            while os.read(screen, 4096):
                pass
        assert process.wait(60) == 130
    os.close(screen)
    assert Path("model.glassnet").read_bytes() == before
    assert len(run("predict model-interrupted.glassnet penguins.csv").rows()) == 345


@posix_only
def test_ctrl_c_while_compiling(run):
    command, environment = (
        [*GLASSNET, *f"train penguins.csv {TRAIN}".split()],
        os.environ | {"NUMBA_CACHE_DIR": "cache"},
    )
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        assert any("Compiling" in line for line in process.stderr)
        process.send_signal(2)
        assert (process.stderr.read(), process.wait()) == ("error: interrupted; no file was changed\n", 130)


@pytest.mark.parametrize("arguments", ["predict model.glassnet penguins.csv", "columns penguins.csv", "--help"])
def test_a_closed_pipe_is_no_error(run, arguments):
    command = [*GLASSNET, *arguments.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_redirected_streams_are_utf8_whatever_the_code_page(run):
    Path("towns.csv").write_text("Łódź,b\n1,2\n3,4\n", "utf-8")
    options = {"capture_output": True, "env": os.environ | {"PYTHONIOENCODING": "cp1252"}}
    assert "Łódź".encode() in subprocess.run([*GLASSNET, "columns", "towns.csv"], **options).stdout
    assert "Łódź".encode() in subprocess.run([*GLASSNET, "train", "towns.csv", "--target", "c"], **options).stderr
    quiz = [*GLASSNET, "quiz", "neuron", "--count", "1", "--exam"]
    assert " −1".encode() in subprocess.run(quiz, input="−1\n".encode("utf-8-sig") * 9, **options).stdout


@windows_only
@pytest.mark.parametrize("event", [0, 1, 2], ids=["Ctrl-C", "Ctrl-Break", "closing"])
def test_a_console_event_keeps_the_best_model_so_far(run, event):
    # Windows delivers an event by starting a thread at CtrlRoutine.
    prelude = f"""
import ctypes, itertools, threading
ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)  # a test runner may have turned Ctrl-C off
calls, after_epoch = itertools.count(), checkpointer.Checkpointer.after_epoch
def stopping(*arguments):
    after_epoch(*arguments)
    if next(calls) == 3:
        threading.Thread(target=ctypes.windll.kernel32.CtrlRoutine, args=[{event}], daemon=True).start()
checkpointer.Checkpointer.after_epoch = stopping
"""
    assert in_a_process(prelude, f"train penguins.csv {TRAIN} --epochs 3000").returncode == 130
    assert len(run("predict model-interrupted.glassnet penguins.csv").rows()) == 345
