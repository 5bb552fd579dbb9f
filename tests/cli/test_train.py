import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import glassnet
from glassnet.serialization import model_file
from tests.commands import GLASSNET, QUICK, SMALL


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
    assert (report["task"], report["rows"]) == ("regression", 342)
    assert list(report["metrics"]) == ["rmse", "mae", "r2", "coverage"]
    assert report["metrics"]["r2"] > 0.8
    assert report["baseline"]["rmse"] == pytest.approx(pd.read_csv("penguins.csv")["body_mass_g"].std(), rel=0.01)


def test_the_task_can_be_overridden(run):
    assert run(f"train penguins.csv --target year --json {QUICK}").json()["task"] == "classification"
    assert run(f"train penguins.csv --target year --task regression --json {QUICK}").json()["task"] == "regression"


def test_the_saved_model_is_pythons_on_all_rows(run):
    frame = pd.read_csv("penguins.csv")
    fitted = glassnet.TabularClassifier(random_state=0).fit(frame.drop(columns="species"), frame["species"])
    header, *rows = run("predict model.glassnet penguins.csv").rows()
    assert header == ["prediction", "probability_Adelie", "probability_Chinstrap", "probability_Gentoo"]
    assert [row[0] for row in rows] == fitted.predict(frame).tolist()
    assert_allclose(np.array(rows)[:, 1:].astype(float), fitted.predict_proba(frame), rtol=1e-12)
    assert glassnet.load("model.glassnet").get_params() == fitted.get_params()
    assert model_file.read(Path("model.glassnet")).history.solver == "adamw"  # which the diagnosis goes by


def test_parquet_gives_the_same_model_and_predictions(run):
    pl.read_csv("penguins.csv", null_values="NA").write_parquet("penguins.parquet")
    for kind in ("csv", "parquet"):
        run(f"train penguins.{kind} --target sex --out {kind}.glassnet {QUICK}")
    assert Path("csv.glassnet").read_bytes() == Path("parquet.glassnet").read_bytes()
    assert run("predict csv.glassnet penguins.parquet --out out.csv").out == ""
    assert Path("out.csv").read_text() == run("predict csv.glassnet penguins.csv").out
    run("predict csv.glassnet penguins.csv --out out.parquet")
    assert pl.read_parquet("out.parquet").equals(pl.read_csv("out.csv"))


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


def test_growth_is_shown_and_saved(run):
    result = run("train penguins.csv --target species --out grown --grow-to 8 --epochs 10 --members 2 --json")
    stages, loaded = result.json()["growth"], glassnet.load("grown")
    assert [(stage["hidden_layer_sizes"], stage["first_epoch"]) for stage in stages] == [([2], 1), ([4], 11), ([8], 21)]
    assert (loaded.history_[0]["growth"], loaded.grow_to, len(loaded.history_[0]["loss"])) == (stages, 8, 30)
    assert [each["hidden_layer_sizes"] for each in stages if each["is_kept"]] == [loaded.model_.networks[0].sizes[1:2]]
    assert "from epoch" in result.err


def test_another_process_makes_the_same_file(run):
    run(f"train penguins.csv --target species --out here {QUICK}")
    subprocess.run(
        [*GLASSNET, *f"train penguins.csv --target species --out there --jobs 1 {QUICK}".split()], check=True
    )
    assert Path("here").read_bytes() == Path("there").read_bytes()


def test_train_writes_a_report_of_its_own_scores(run):
    results = run(command := f"train penguins.csv --target sex --out m.glassnet --json {SMALL}").json()
    page = Path(results["report"]).read_text("utf-8")
    assert results["report"] == "m.html"
    assert f"“sex” with {results['metrics']['accuracy']:.1%} accuracy." in page
    assert f"<code>glassnet {command}</code>" in page
    assert "333 test rows (5-fold cross-validation)" in page
    assert run(command).json()["report"] == "m.html"
    assert Path("m.html").read_text("utf-8") == page
    assert run(f"train penguins.csv --target sex --out n.glassnet --json --no-report {SMALL}").json()["report"] is None
    assert not Path("n.html").exists()


@pytest.mark.parametrize(
    "text", ["a,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n", "a,y\n" + "x,1.5\nz,1.5\n" * 9, "a,b,y\n" + "1,,3\n2,5,4.5\n3,,9\n"]
)
def test_tiny_and_flat_tables_have_one_too(run, text):
    Path("tiny.csv").write_text(text)
    assert run(f"train tiny.csv --target y {'--task regression' * ('.' in text)}").status == 0
    assert "nan" not in Path("tiny.html").read_text("utf-8").replace("dominant", "")
