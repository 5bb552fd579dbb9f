import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from glassnet.inspection.curves import course_of
from numpy.testing import assert_allclose, assert_array_equal

import glassnet
from glassnet.serialization import model_file
from tests.commands import GLASSNET, QUICK


def test_train_says_what_it_did(run):
    status, out, err = run("train penguins.csv --target species --out new.glassnet")
    assert status == 0
    assert "Task: classification of 'species' into 3 classes" in err
    assert all(name in err for name in pd.read_csv("penguins.csv"))
    scores = {line[:22].strip(): line[22:].split() for line in out.splitlines()[2:-1]}
    assert list(scores) == [
        "accuracy",
        "log loss",
        "AUC",
        *(f"recall of {s}" for s in ("Adelie", "Chinstrap", "Gentoo")),
    ]
    assert float(scores["accuracy"][0]) > 0.97
    assert scores["accuracy"][1] == f"{152 / 344:.3f}"


def test_regression_counts_rows_with_no_target(run):
    result = run("train penguins.csv --target body_mass_g --json")
    report = result.json()
    assert "Left out 2 rows" in result.err
    assert (report["task"], report["rows"], list(report["metrics"])) == ("regression", 342, ["rmse", "mae", "r2"])
    assert report["metrics"]["r2"] > 0.8
    assert report["baseline"]["rmse"] == pytest.approx(pd.read_csv("penguins.csv")["body_mass_g"].std(), rel=0.01)


def test_the_task_can_be_overridden(run):
    assert run(f"train penguins.csv --target year --json {QUICK}").json()["task"] == "classification"
    assert run(f"train penguins.csv --target year --task regression --json {QUICK}").json()["task"] == "regression"


@pytest.mark.parametrize(("rows", "method"), [(400, "5-fold cross-validation"), (2000, "a held-out fifth")])
def test_random_labels_score_at_chance_though_the_file_is_sorted(run, rows, method):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 20))).add_prefix("x")
    frame.assign(y=np.arange(rows) >= rows // 2).to_csv("noise.csv")  # with pandas's unnamed row numbers
    report = run("train noise.csv --target y --json --members 2").json()
    assert report["scoring"]["method"] == method
    assert report["metrics"]["accuracy"] == pytest.approx(0.5, abs=0.075)  # three standard errors
    assert report["metrics"]["log_loss"] > 0.68


def test_copies_of_rows_do_not_flatter_the_score(run):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 6))).add_prefix("x")
    pd.concat([noise] * 3, ignore_index=True).to_csv("copies.csv")
    assert run("train copies.csv --target x0 --json --effort fast").json()["metrics"]["r2"] < 0.05


def test_the_saved_model_is_pythons_on_all_rows(run):
    frame = pd.read_csv("penguins.csv")
    fitted = glassnet.TabularClassifier(random_state=0).fit(frame.drop(columns="species"), frame["species"])
    header, *rows = run("predict model.glassnet penguins.csv").rows()
    assert header == ["prediction", "probability_Adelie", "probability_Chinstrap", "probability_Gentoo"]
    assert [row[0] for row in rows] == fitted.predict(frame).tolist()
    assert_allclose(np.array(rows)[:, 1:].astype(float), fitted.predict_proba(frame), rtol=1e-12)
    assert glassnet.load("model.glassnet").get_params() == fitted.get_params()
    course = course_of(model_file.read(Path("model.glassnet")))  # which the diagnosis goes by
    assert (course.prunes, course.is_adaptive) == (True, True)


def test_parquet_gives_the_same_model_and_predictions(run):
    pl.read_csv("penguins.csv", null_values="NA").write_parquet("penguins.parquet")
    for kind in ("csv", "parquet"):
        run(f"train penguins.{kind} --target sex --out {kind}.glassnet {QUICK}")
    assert Path("csv.glassnet").read_bytes() == Path("parquet.glassnet").read_bytes()
    assert run("predict csv.glassnet penguins.parquet --out out.csv").out == ""
    assert Path("out.csv").read_text() == run("predict csv.glassnet penguins.csv").out
    run("predict csv.glassnet penguins.csv --out out.parquet")
    assert pl.read_parquet("out.parquet").equals(pl.read_csv("out.csv"))


@pytest.mark.parametrize(
    ("before", "option"),
    [
        *[("", each) for each in ("--hidden none", "--hidden 5,4", "--activation tanh", "--dropout 0.5", "--init he")],
        *[("", each) for each in ("--optimiser adam", "--rate 0.1", "--schedule time", "--batch full", "--seed 1")],
        *[("", each) for each in ("--weight-decay 0", "--epochs 3", "--members 2", "--kind year=category")],
        ("--activation leaky_relu", "--leaky-slope 0.5"),
        ("--optimiser sgd", "--momentum 0"),
        ("--schedule exponential", "--decay 0.01"),
    ],
)
def test_each_option_changes_the_model_as_it_does_in_python(run, before, option):
    frame = pd.read_csv("penguins.csv").dropna()[::8]
    frame.to_csv("few.csv", index=False)
    X, outputs = frame.drop(columns="sex"), []
    base = {"--hidden": "6", "--epochs": "2", "--members": "1"}
    for words in (before.split(), f"{before} {option}".split()):
        options = base | dict(zip(words[::2], words[1::2], strict=True))
        assert (
            run("train few.csv --target sex --out m --no-report " + " ".join(map(" ".join, options.items()))).status
            == 0
        )
        outputs.append(glassnet.load("m").predict_proba(X))
    assert not np.allclose(*outputs)
    assert_array_equal(glassnet.load("m").fit(X, frame["sex"]).predict_proba(X), outputs[1])


def test_evaluate_counts_an_unknown_class_as_wrong(run):
    frame = pd.read_csv("penguins.csv").iloc[[0, 1, 2, 4, 200]]
    frame.assign(species=["adelie ", "Adelie", "Emperor", None, "Gentoo"]).to_csv("new.csv", index=False)
    result = run("evaluate model.glassnet new.csv --json")
    assert result.json()["metrics"]["recall"] == {"Adelie": 1, "Gentoo": 1, "Emperor": 0}
    assert (result.json()["metrics"]["accuracy"], result.json()["baseline"]["accuracy"]) == (0.75, 0.5)
    assert "1 row of a class that training never saw" in result.err


def test_an_undefined_score_is_not_a_number(run):
    pd.read_csv("penguins.csv").head(1).rename(columns={"species": "truth"}).to_csv("one.csv", index=False)
    assert run("evaluate model.glassnet one.csv --target truth --json").json()["metrics"]["auc"] is None
    assert "n/a" in run("evaluate model.glassnet one.csv --target truth").out


def test_a_threshold_moves_the_decision_and_not_the_probabilities(run):
    run(f"train penguins.csv --target sex --out m {QUICK}")
    plain = pd.read_csv(io.StringIO(run("predict m penguins.csv").out))
    for option, label in [("0.3", "male"), ("male=0.3", "male"), ("Female=0.3", "female")]:
        result = run(f"predict m penguins.csv --threshold {option}")
        moved = pd.read_csv(io.StringIO(result.out))
        assert f"Predicted '{label}' where" in result.err
        assert_array_equal(moved["prediction"] == label, plain[f"probability_{label}"] >= 0.3)
        assert (moved["prediction"] == label).sum() > (plain["prediction"] == label).sum()
        assert moved.iloc[:, 1:].equals(plain.iloc[:, 1:])
    assert "did you mean 'male'" in run("predict m penguins.csv --threshold mal=0.3").err


def test_intervals_are_pythons(run):
    pd.read_csv("penguins.csv").dropna().to_csv("penguins.csv", index=False)
    run("train penguins.csv --target body_mass_g --out m --effort fast")
    predicted = pd.read_csv(io.StringIO(run("predict m penguins.csv --interval 0.8").out))
    loaded = glassnet.load("m")
    assert (list(predicted), loaded.effort) == (["prediction", "lower", "upper"], "fast")
    assert_allclose(predicted[["lower", "upper"]], loaded.predict_interval(pd.read_csv("penguins.csv"), 0.8))
    assert "such as 0.9" in run("predict m penguins.csv --interval 90").err


def test_several_targets(run):
    pd.read_csv("penguins.csv").replace("male", "=male").to_csv("two.csv", index=False)
    trained = run("train two.csv --target species --target sex --out m --json --effort fast")
    assert "Left out 11 rows with no value for 'sex'" in trained.err
    for report in (trained.json(), run("evaluate m two.csv --json").json()):
        assert (report["target"], report["rows"]) == (["species", "sex"], 333)
        assert report["metrics"]["species"]["accuracy"] > report["metrics"]["sex"]["accuracy"] > 0.85
    assert "Scores for 'sex' on 333 rows" in run("evaluate m two.csv").out
    header, first, *_ = run("predict m two.csv").rows()
    assert header[:3] == ["prediction_species", "prediction_sex", "probability_species_Adelie"]
    assert (first[:2], sum(map(float, first[2:]))) == (["Adelie", "'=male"], pytest.approx(2))


def test_labels_stay_text_in_a_spreadsheet_and_a_terminal(run):
    Path("odd.csv").write_text('x,y\n0.5,=1+1\n1.5,-2\n2.5,"a,""b"""\n3.5,007\n4.5,a\u202eb\n', "utf-8")
    assert "No scores: 5 rows are too few" in run("train odd.csv --target y --members 1").err
    result = run("predict odd.glassnet odd.csv")
    assert [row[0] for row in result.rows()[1:5]] == ["'=1+1", "-2", 'a,"b"', "007"]
    assert "formula" in result.err
    assert "recall of a\\u202eb" in run("evaluate odd.glassnet odd.csv").out


def test_with_no_out_an_earlier_model_is_kept(run):
    names = [run(f"train penguins.csv --target sex --json {QUICK}").json()["model"] for _ in range(2)]
    assert names == ["penguins.glassnet", "penguins-2.glassnet"]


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
        (f"train penguins.csv {TRAIN} --epochs 0", "at least 1"),
        (f"train penguins.csv {TRAIN} --kind year", "zip=category"),
        ("train penguins.csv --target species --out penguins.csv", "also an input"),
        ("train penguins.csv --target species --out nowhere/m", "no folder 'nowhere'"),
        ("train penguins.csv --target species --out adelie.csv", "exists and is not a model"),
        (f"train penguins.csv {TRAIN} --kind species=category", "is the target"),
        (f"train penguins.csv {TRAIN} --target body_mass_g", "some look like classes and some like numbers"),
        (f"train penguins.csv {TRAIN} --time-limit -1", "time limit"),
        ("predict model.glassnet penguins.csv --threshold 0.5 --out header.csv", "two classes"),
        ("predict model.glassnet penguins.csv --threshold 30", "give a probability"),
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


def test_explain(run):
    assert "  backpropagation  " in run("explain").out
    Path("mine.toml").write_text(run("explain backpropagation --format toml").out, "utf-8")
    assert "= 0.1311\n" in run("explain mine.toml --round outputs=3,deltas=4").out
    assert run("explain mine.toml --epochs 3 --format json").json()["epochs_run"] == 3
    assert (run("explain mine.toml --out step.tex").out, Path("step.tex").read_text("utf-8")[:9]) == ("", r"\document")
    for mistake, message in {
        "--out mine.toml --format text": "also an input",
        "--digits 99": "'digits' must be a whole number from 0 to 12",
        "--round output=3": "did you mean 'outputs'",
    }.items():
        status, out, err = run(f"explain mine.toml {mistake}")
        assert (status, out, message in err) == (1, "", True)


def test_explain_writes_its_greek_whatever_the_code_page():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "δ6 = ".encode() in subprocess.check_output([*GLASSNET, "explain", "backpropagation"], env=environment)


def test_growth_is_shown_and_saved(run):
    result = run("train penguins.csv --target species --out grown --grow-to 8 --epochs 10 --members 2 --json")
    stages, loaded = result.json()["growth"], glassnet.load("grown")
    assert [(stage["hidden_layer_sizes"], stage["first_epoch"]) for stage in stages] == [([2], 1), ([4], 11), ([8], 21)]
    assert (loaded.history_[0]["growth"], loaded.grow_to, len(loaded.history_[0]["loss"])) == (stages, 8, 30)
    assert [each["hidden_layer_sizes"] for each in stages if each["is_kept"]] == [loaded.model_.networks[0].sizes[1:2]]
    assert "from epoch" in result.err


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("estimator", "target"),
    [
        (glassnet.MLPClassifier(), "species"),
        (glassnet.MLPClassifier(loss="squared_error"), "species"),
        (glassnet.MLPClassifier(), "sex"),
        (glassnet.MLPClassifier(), ["is_male", "is_adelie"]),
        (glassnet.MLPRegressor(), "body_mass_g"),
        (glassnet.MLPRegressor(), ["body_mass_g", "year"]),
        (glassnet.Perceptron(), "sex"),
        (glassnet.Perceptron(), "species"),
    ],
    ids=str,
)
def test_the_commands_use_a_model_that_was_fitted_on_a_matrix(run, estimator, target):
    frame = pd.read_csv("penguins.csv").dropna().eval("is_male = sex == 'male'").eval("is_adelie = species == 'Adelie'")
    frame.to_csv("whole.csv", index=False)
    X, y = frame[["flipper_length_mm", "bill_depth_mm", "bill_length_mm"]], frame[target]
    estimator.set_params(max_iter=20).fit(X, y).save("matrix")
    predicted = pd.read_csv(io.StringIO(run("predict matrix whole.csv").out))
    expected = pd.DataFrame(estimator.predict(X))
    pd.testing.assert_frame_equal(predicted.filter(like="prediction").set_axis(expected.columns, axis=1), expected)
    probabilities = estimator.predict_proba(X) if hasattr(estimator, "predict_proba") else np.empty((len(X), 0))
    assert_allclose(predicted.filter(like="probability"), probabilities)
    assert "has no finite number in row 4" in run("predict matrix penguins.csv").err
    scored = run("evaluate matrix whole.csv --json")
    if isinstance(target, list):
        assert (list(predicted)[1], list(scored.json()["metrics"])) == (f"prediction_{target[1]}", target)
    else:
        metrics = scored.json()["metrics"]
        assert metrics.get("r2", metrics.get("accuracy")) == pytest.approx(estimator.score(X, y))
        assert (metrics.get("log_loss") is not None) == hasattr(estimator, "predict_proba")


@pytest.mark.parametrize("command", ["--help", "predict model.glassnet penguins.csv --reasons 1", "explain xor"])
def test_quick_commands_load_no_heavy_library(run, command):
    result = subprocess.run([sys.executable, "-X", "importtime", *GLASSNET[1:], *command.split()], capture_output=True)
    loaded = {line.split("|")[-1].strip() for line in result.stderr.decode().splitlines()}
    assert (result.returncode, "cyclopts" in loaded) == (0, True)
    assert not loaded & {"sklearn", "numba", "scipy", "pandas", "matplotlib"}


def test_another_process_makes_the_same_file(run):
    run(f"train penguins.csv --target species --out here {QUICK}")
    subprocess.run(
        [*GLASSNET, *f"train penguins.csv --target species --out there --jobs 1 {QUICK}".split()], check=True
    )
    assert Path("here").read_bytes() == Path("there").read_bytes()
