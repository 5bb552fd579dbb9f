"""Finding a model's columns in a new file, by name or by position."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import glassnet
from tests.commands import QUICK


@pytest.mark.parametrize(("place", "given"), [(0, "1"), (2, "3"), (4, "last"), (4, "-1")])
def test_no_header_with_the_target_anywhere(run, place, given):
    frame = pd.read_csv("penguins.csv").dropna()
    X = frame[["island", "bill_length_mm", "bill_depth_mm", "flipper_length_mm"]]
    whole = pd.concat([X.iloc[:, :place], frame["species"], X.iloc[:, place:]], axis=1)
    whole.to_csv("whole.data", header=False, index=False)
    X.to_csv("inputs.data", header=False, index=False)
    X.to_csv("named.csv", index=False)
    assert run(f"train whole.data --target {given} --out m --json {QUICK}").json()["rows"] == len(X)
    expected = glassnet.load("m").predict(X.to_numpy()).tolist()
    assert np.mean(expected == frame["species"]) > 0.9
    for data in ("whole.data", "inputs.data", "named.csv"):
        assert [row[0] for row in run(f"predict m {data}").rows()[1:]] == expected
    assert run("evaluate m whole.data --json").json()["rows"] == len(X)
    assert "with the target" in run("evaluate m inputs.data").err
    assert "positions go from 1 to 5" in run("train whole.data --target 0").err


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,a,b,c\n7,39.1,18.7,181\n", "--keep id"),
        (",a,b,c\n0,39.1,18.7,181\n", ""),
        ("7,39.1,18.7,181\n", "--keep 1"),
        ("39.1,18.7,181,7\n", "--keep last"),
        ("?,39.1,18.7,181\n", ""),
        ("39.1,18.7,181,\n", ""),
        ("Adelie,39.1,18.7,\n", ""),
        ("39.1,18.7,\n", ""),
    ],
)
def test_a_column_more_or_less_shifts_no_input(run, text, options):
    pd.read_csv("penguins.csv").dropna().iloc[:, [0, 2, 3, 4]].to_csv("whole.data", header=False, index=False)
    run(f"train whole.data --target 1 --out m {QUICK}")
    Path("new.csv").write_text(text)
    Path("plain.csv").write_text(f"a,b,c\n39.1,18.7,{'181' * ('181' in text)}\n")
    [_, row], [_, expected] = run(f"predict m new.csv {options}").rows(), run("predict m plain.csv").rows()
    assert row[-4:] == expected
    Path("new.csv").write_text("7,39.1,18.7,181\n")
    assert "got 4 columns" in run("predict m new.csv").err


def test_a_row_of_known_words_is_no_header_and_a_position_is_no_name(run):
    Path("cars.data").write_text(
        "".join(f"{a},{b},{n % 5 + 1},{a == b}\n" for n, a in enumerate(["low", "last"] * 9) for b in ("low", "big"))
    )
    assert run(f"train cars.data --target last --kind 3=category --json {QUICK}").json()["rows"] == 36
    Path("new.data").write_text("low,low,2\n")
    assert len(run("predict cars.glassnet new.data").rows()) == 2


def test_the_models_kinds_hold_whatever_the_new_file_looks_like(run):
    rows = "".join(
        f"{code},{size},{code == '1.10'}\n" for code in ("1.1", "1.10", "x") for size in ("5%", "40%", "60%")
    )
    Path("train.csv").write_text("code,share,y\n" + rows * 9)
    run("train train.csv --target y --out m --effort fast")
    Path("new.csv").write_text("share,code\n40,1.10\n40,1.1\n")
    assert [row[0] for row in run("predict m new.csv").rows()[1:]] == ["True", "False"]
    Path("new.csv").write_text("share,code\n0.4,1.10\n")
    assert "had percentages in training" in run("predict m new.csv").err
