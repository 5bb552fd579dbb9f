import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import glassnet
from tests.commands import QUICK

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning", "ignore::sklearn.exceptions.ConvergenceWarning")
ROOT = Path(__file__).parents[2]
CHURN = ROOT / "examples" / "churn.csv"


def test_the_file_has_what_train_printed(run):
    trained = run(f"train {CHURN} --target churn --miss-cost yes=4 --out m {QUICK} --json").json()
    facts = run("info m --json").json()
    assert facts["metrics"] == {key: pytest.approx(score, rel=1e-9) for key, score in trained["metrics"].items()}
    assert facts["baseline"]["cost"] == pytest.approx(trained["baseline"]["cost"])
    assert facts["scoring"] == {"for": "", "method": "5-fold cross-validation", "rows": 1900}
    assert (facts["rows"], facts["classes"]) == (1900, ["no", "yes"])
    assert facts["threshold"] == {"label": "yes", "probability": 0.2, "miss_cost": 4}
    assert list(facts["columns"]) == [name for name in trained["columns"] if name != "customer"]
    assert facts == glassnet.info("m") == glassnet.info(glassnet.load("m"))

    text = run("info m").out
    assert "fitted with 1,900 rows" in text
    assert "at least 0.2" in text
    assert f"{trained['metrics']['auc']:.3f}" in text
    assert "support_calls" in text
    assert "customer" not in text


def test_the_bytes_depend_on_the_data_and_the_seed_alone(run):
    rows = pd.read_csv(CHURN)
    test = rows[1::2].copy()
    test.iloc[0, -1] = "a secret"
    rows[::2].to_csv("a.csv", index=False)
    test.to_csv("private-name.csv", index=False)
    shutil.copy("private-name.csv", "other.csv")
    run(f"train a.csv --target churn --test private-name.csv --out one {QUICK} --jobs 1")
    run(f"train a.csv --target churn --test other.csv --out two {QUICK} --jobs 2 --by region")
    glassnet.load("one").save("three")
    assert Path("one").read_bytes() == Path("two").read_bytes()
    assert glassnet.info("three") == glassnet.info("one")
    assert b"secret" not in Path("one").read_bytes()
    assert glassnet.info("one")["scoring"]["method"] == "a test table"


def test_fitting_again_drops_the_scores(penguins_csv):
    model = glassnet.train(penguins_csv, "species", effort="fast").model
    assert glassnet.info(model)["metrics"]["accuracy"] > 0.9
    rows = pd.read_csv(penguins_csv)[::2]
    facts = glassnet.info(model.fit(rows.drop(columns="species"), rows["species"]))
    assert (facts["rows"], facts["metrics"], facts["scoring"], facts["threshold"]) == (172, None, None, None)


def test_several_targets_and_several_kinds_of_new_rows(run, table):
    table.head(2500).drop("late").write_csv("data.csv")
    trained = run(f"train data.csv --target cost --target a --out m {QUICK} --json").json()
    facts = run("info m --json").json()
    assert facts["metrics"]["a"]["rmse"] == pytest.approx(trained["metrics"]["a"]["rmse"])
    assert [each["for"] for each in facts["other_scores"]] == [each["for"] for each in trained["other_scores"]]
    assert run("info m").out.count("RMSE") == 4


@pytest.mark.parametrize("estimator", [glassnet.MLPClassifier(), glassnet.MLPRegressor(), glassnet.Perceptron()])
def test_a_model_of_an_array(run, estimator):
    X = np.random.default_rng(0).normal(size=(50, 2))
    estimator.fit(X, (X[:, 0] > 0) * 1).save("m")
    assert run("info m --json").json()["rows"] == 50
    assert "no scores" in run("info m").out
    assert "by their positions" in run("info m").out


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("tests/serialization/format-1/*.glassnet")), ids=lambda each: each.stem
)
def test_a_file_of_format_1_says_what_it_has(run, path):
    facts = run(f"info {path} --json").json()
    assert (facts["metrics"], facts["threshold"]) == (None, None)
    assert all(name in run(f"info {path}").out for name in facts["columns"])
