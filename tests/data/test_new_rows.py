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


def write(name, *columns, header=False):
    pd.DataFrame(dict(enumerate(columns))).to_csv(name, header=header, index=False)


def predictions(run, data, options=""):
    return [row[-1] for row in run(f"predict m {data} {options}").rows()[1:]]


DRAWS = {
    "alike": lambda rng: rng.normal(size=(3, 120)).round(3),
    "whole and alike": lambda rng: rng.integers(0, 100, (3, 120)),
    "unlike": lambda rng: (rng.random((3, 120)) * [[1], [100], [10]] + [[0], [500], [40]]).round(2),
}


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_an_id_in_place_of_a_numeric_target_shifts_no_input(run, draw):
    a, b, c = draw(np.random.default_rng(0))
    y = ((a + b + c) / 3).round(3)
    write("train.data", a, b, c, y)
    run(f"train train.data --target last --out m {QUICK}")
    for ids in [1], [1, 2, 3], range(1001, 1007), [57, 12, 90, 33], ["A7", "B2", "C9"]:
        inputs = [each[: len(ids)] for each in (a, b, c)]
        write("plain.data", *inputs)
        write("new.data", ids, *inputs)
        write("named.csv", ids, *inputs, header=["id", "a", "b", "c"])
        assert "may have shifted" in run("predict m new.data --no-header").err
        assert predictions(run, "named.csv") == predictions(run, "plain.data")
    write("inputs.data", a, b, c)
    assert predictions(run, "train.data") == predictions(run, "inputs.data")
    assert run("evaluate m train.data --json").json()["rows"] == 120


def test_an_id_at_the_end_in_place_of_a_first_target(run):
    a, b, c = DRAWS["unlike"](np.random.default_rng(0))
    write("train.data", (a + c).round(2), a, b, c)
    run(f"train train.data --target 1 --out m {QUICK}")
    write("plain.data", a[:5], b[:5], c[:5])
    write("new.data", a[:5], b[:5], c[:5], [3, 8, 5, 1, 4])
    assert "may have shifted" in run("predict m new.data").err
    assert predictions(run, "new.data", "--keep last") == predictions(run, "plain.data")


def test_columns_in_another_order_are_refused_but_new_values_are_not(run):
    rows = pd.read_csv("penguins.csv").dropna().drop(columns="species")[::40]
    model = glassnet.load("model.glassnet")
    swapped = rows.iloc[:, [0, 1, 2, 4, 3, 5, 6]]
    shifted = rows.reset_index().iloc[:, :-1]
    for wrong in swapped, shifted, rows.iloc[:, ::-1]:
        wrong.to_csv("new.data", header=False, index=False)
        assert "shifted or in another order" in run("predict model.glassnet new.data").err
        with pytest.raises(glassnet.GlassnetError, match="shifted or in another order"):
            model.predict(wrong.to_numpy())
    rows.assign(year=2030, body_mass_g=9000, island="Anvers").to_csv("new.data", header=False, index=False)
    assert len(run("predict model.glassnet new.data").rows()) == 1 + len(rows)


def test_labels_that_end_in_a_full_stop_are_named(run):
    rows = pd.read_csv("penguins.csv").dropna().iloc[:, [2, 3, 4, 0]]
    rows.to_csv("train.data", header=False, index=False)
    rows.assign(species=rows["species"] + ".").to_csv("test.data", header=False, index=False)
    train = f"train train.data --target last --out m {QUICK}"
    run(train)
    for command in f"{train} --test test.data", "evaluate m test.data", "predict m test.data":
        assert "'column_4' holds 'Adelie.'" in run(command).err


@pytest.mark.parametrize("header", [False, ["shop", "a", "w", "b", "y"]])
def test_new_rows_need_no_column_for_the_groups_or_the_weights(run, header):
    a, b, _ = DRAWS["unlike"](np.random.default_rng(0))
    shops, weights, y = [f"s{n % 20}" for n in range(120)], np.arange(120) % 3 + 11, (a * 9 + 20).round(2)
    write("train.data", shops, a, weights, b, y, header=header)
    run(f"train train.data --target last --group 1 --weight 3 --out m {QUICK}")
    expected = predictions(run, "train.data")
    for columns in (a, b), (shops, a, weights, b):
        write("new.data", *columns)
        assert predictions(run, "new.data") == expected
    if not header:
        write("test.data", a, b, y)
        assert predictions(run, "test.data") == expected
        assert run("evaluate m test.data --json").json()["rows"] == 120
        scored = run(f"train train.data --target last --group 1 --weight 3 --test test.data {QUICK}")
        assert "test.data lacks 'column_3', so its rows weigh the same" in scored.err
        assert glassnet.load("m").predict(np.column_stack([a, b])) == pytest.approx(np.array(expected, float), 1e-4)


def test_a_name_matches_whatever_joins_its_words(run):
    rows = pd.read_csv("penguins.csv").dropna()[::30]
    titled = rows.rename(columns=lambda name: name.replace("_", " ").title())
    titled.to_csv("titled.csv", index=False)
    rows.to_csv("plain.csv", index=False)
    assert run("predict model.glassnet titled.csv").rows() == run("predict model.glassnet plain.csv").rows()
    model = glassnet.load("model.glassnet")
    assert model.predict_proba(titled).tolist() == model.predict_proba(rows).tolist()
    assert run(f"train titled.csv --target body_mass_g --json {QUICK}").json()["target"] == "Body Mass G"
