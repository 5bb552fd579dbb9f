"""Files as people have them, from end to end."""

import gzip
import io
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import glassnet
from tests.commands import QUICK


@pytest.fixture
def birds(run):
    frame = pd.read_csv("penguins.csv")[::3].replace("Dream", "Rêve")
    frame["seen"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(len(frame)) % 30 * 5, "D")
    frame.to_csv("clean.csv", index=False)
    return frame


def untidy(frame, path):
    frame = frame.rename(columns=lambda name: f" {name.upper()} ")
    spoil = [str.lower, str.upper, " {} ".format, lambda text: unicodedata.normalize("NFD", text)]
    frame[" ISLAND "] = [spoil[row % 4](island) for row, island in enumerate(frame[" ISLAND "])]
    frame.iloc[::9, 0] = frame.iloc[::9, 0].str.lower()
    frame.to_csv(path, index=False, na_rep="?", date_format="%d %b %Y")


def german(frame, path):
    grams = frame["body_mass_g"].map("{:,.0f} €".format, na_action="ignore").str.replace(",", ".")
    text = frame.assign(body_mass_g=grams).to_csv(sep=";", decimal=",", index=False, date_format="%d.%m.%Y")
    Path(path).write_bytes(f"Vögel\n\n{text}Summe;;1;2;3;4\n".replace(";4\n", ";4;;;\n").encode("cp1252"))


WRITERS = {
    "excel": lambda frame, path: frame.to_excel(path, startrow=2, startcol=1, engine="openpyxl"),
    "parquet": lambda frame, path: pl.read_csv("clean.csv", try_parse_dates=True).write_parquet(path),
    "gzipped tabs": lambda frame, path: frame.to_csv(path, sep="\t", compression="gzip"),
    "utf-16": lambda frame, path: frame.to_csv(path, sep="|", encoding="utf-16", date_format="%m/%d/%Y"),
    "no header": lambda frame, path: frame.to_csv(path, header=False, index=False),
    "untidy": untidy,
    "german": german,
}


@pytest.mark.parametrize("rows", [None, 16])
@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_the_same_model_and_the_same_predictions(run, birds, write, rows):
    birds = birds if rows is None else birds[1::7][:rows]
    birds.to_csv("clean.csv", index=False)
    write(birds, Path("theirs.xlsx"))  # the name does not matter
    target = "1" if write is WRITERS["no header"] else "species"
    clean, theirs = (
        run(f"train {data} --target {target} --out {data}.glassnet --json {QUICK}").json()
        for data in ("clean.csv", "theirs.xlsx")
    )
    assert theirs["metrics"] == clean["metrics"]
    expected = run("predict clean.csv.glassnet clean.csv").rows()
    assert len(expected) == 1 + len(birds)
    assert run("predict theirs.xlsx.glassnet clean.csv").rows() == expected
    assert run("predict theirs.xlsx.glassnet theirs.xlsx").rows() == expected
    assert run(f"evaluate clean.csv.glassnet theirs.xlsx --target {target} --json").json()["rows"] == len(birds)


def test_standard_input(run, monkeypatch):
    def piped(command):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(Path("penguins.csv").read_bytes()))))
        return run(command.format("-"))

    assert piped(f"train {{}} --target sex --json {QUICK}").json()["model"] == "model-2.glassnet"
    for command in ("predict model.glassnet {}", "evaluate model.glassnet {} --json", "columns {} --json"):
        assert piped(command).out == run(command.format("penguins.csv")).out != ""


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
    assert "with the answers" in run("evaluate m inputs.data").err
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


def test_a_name_that_polars_takes_for_a_pattern(run):
    frame = pd.read_csv("penguins.csv").rename(columns={"sex": "^s$", "island": "*", "species": "^.*$"})
    frame.to_csv("odd.csv", index=False)
    run(f"train odd.csv --target 1 {QUICK}")
    run("predict odd.glassnet odd.csv --keep * --keep ^s$ --out out.parquet")
    assert pl.scan_parquet("out.parquet").collect_schema().names()[:3] == ["*", "^s$", "prediction"]
    assert run("predict odd.glassnet odd.csv --keep * --keep ^s$").rows()[1][:2] == ["Torgersen", "male"]
    assert run("columns out.parquet --json").json()["columns"][0]["levels"] == 3


def test_the_raw_penguins_train_as_they_are(run, penguins_csv):
    report = run(f"train {penguins_csv.with_stem('penguins_raw')} --target Species --json --effort fast").json()
    assert report["metrics"]["accuracy"] > 0.96
    left_out = [name for name, done in report["columns"].items() if done.startswith("left out")]
    assert left_out == ["Sample Number", "Region", "Stage"]
    assert report["columns"]["Date Egg"] == "date"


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


def test_carried_columns_keep_their_spelling_and_are_safe(run):
    frame = pd.read_csv("penguins.csv")[:8]
    ids = ["007", "1.10", "=1+1", "-5", "-1,234.50", "@x", "", "NA"]
    frame.assign(**{"+id": ids}).to_csv("new.csv", index=False)
    result = run("predict model.glassnet new.csv --keep +ID --keep 2")
    header, *rows = result.rows()
    assert header[:3] == ["'+id", "island", "prediction"]
    assert [row[0] for row in rows] == ["007", "1.10", "'=1+1", "-5", "-1,234.50", "'@x", "", "NA"]
    assert "Put ' before '+id', '=1+1', '@x'" in result.err
    assert [row[2:] for row in rows] == run("predict model.glassnet new.csv").rows()[1:]
    run("predict model.glassnet new.csv --keep +id --out out.parquet")
    assert pl.read_parquet("out.parquet")["+id"].fill_null("").to_list() == ids


def test_carried_columns_from_parquet(run):
    frame = pl.read_csv("penguins.csv", null_values="NA")[:2]
    extra = {"big": [2**62 + 1, None], "kind": pl.Series(["=a", "b"], dtype=pl.Categorical), "list": [[1], [2, 3]]}
    frame.hstack(pl.DataFrame(extra)).write_parquet("new.parquet")
    rows = run("predict model.glassnet new.parquet --keep big --keep kind --keep list").rows()
    assert [row[:3] for row in rows[1:]] == [[str(2**62 + 1), "'=a", "[1]"], ["", "b", "[2, 3]"]]


def test_columns_shows_each_reading_and_every_doubt(run):
    rows = (f"{n};{n % 3}.750;0{n % 9 + 1}/04/2024;{'ab'[n % 2]};{n},5\n" for n in range(30))
    Path("doubts.csv").write_text("Title\nid;mass;day;kind;size\n" + "".join(rows).replace(";7,5", ";soon"))
    result = run("columns doubts.csv")
    assert (result.status, result.out.count("unclear")) == (1, 2)
    assert all(option in result.out for option in ("--dates day-first", "--kind"))
    report = run("columns doubts.csv --dates day-first --kind size=number --target kind --json").json()
    assert (report["rows"], report["separator"], report["header"]) == (30, ";", "line 2")
    assert [(each["kind"], each.get("range"), each.get("gaps")) for each in report["columns"]] == [
        ("ignore", None, None),
        ("number", ["0.75", "2.75"], 0),
        ("date", ["2024-04-01", "2024-04-09"], 0),
        ("target", None, None),
        ("number", ["0.5", "29.5"], 1),
    ]


def test_a_file_sorted_by_class_with_an_id(run):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"id": np.arange(600), "x": random.normal(size=600), "y": np.arange(600) // 300})
    frame.to_csv("sorted.csv", index=False)
    report = run(f"train sorted.csv --target y --json {QUICK}").json()
    assert (report["columns"]["id"], report["metrics"]["accuracy"] < 0.6) == ("left out: it numbers the rows", True)


def test_a_column_that_gives_the_target_away_is_pointed_out(run):
    frame = pd.read_csv("penguins.csv").dropna()
    frame.assign(code=frame["species"].str[0], kg=frame["body_mass_g"] / 1000).to_csv("leaky.csv", index=False)
    assert "'code' gives 'species' away" in run(f"train leaky.csv --target species {QUICK}").err
    assert "'kg' gives 'body_mass_g' away" in run("columns leaky.csv --target body_mass_g").err
    for target in frame:
        assert "away" not in run(f"columns penguins.csv --target {target}").err


def test_python_and_the_command_agree_on_a_workbook(run, birds):
    birds = birds.dropna()
    birds.to_excel("birds.xlsx", index=False)
    run("train birds.xlsx --target species --out m --effort fast")
    fitted = glassnet.TabularClassifier(effort="fast", random_state=0).fit(birds.iloc[:, 1:], birds["species"])
    assert_array_equal(glassnet.load("m").predict_proba(birds), fitted.predict_proba(birds))
