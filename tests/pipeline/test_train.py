"""`glassnet.train`, from Python."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

import glassnet
from glassnet import DataWarning, GlassnetError
from tests.orders import orders

QUICK = {"hidden_layer_sizes": 16, "epochs": 10, "n_members": 2}
FLAGS = "--hidden 16 --epochs 10 --members 2"

pytestmark = pytest.mark.filterwarnings("ignore:Left out .* rows with no value", "ignore:Rows are dated")


@pytest.mark.filterwarnings("ignore:.*groups or periods are too few")
def test_it_is_the_command(run):
    printed = run(f"train penguins.csv --target sex --group island --seed 3 --out command --json {FLAGS}").json()
    result = glassnet.train("penguins.csv", "sex", group="island", seed=3, out="python", **QUICK)
    assert Path("python").read_bytes() == Path("command").read_bytes()
    assert (result.metrics, result.baseline) == (printed["metrics"], printed["baseline"])
    assert (result.method, result.n_test_rows) == tuple(printed["scoring"].values())
    assert (result.n_rows, result.columns, result.model_path) == (333, printed["columns"], Path("python"))
    assert result.model.get_params() == glassnet.load("command").get_params()


def test_it_writes_and_prints_nothing_unless_asked(run, capsys):
    before = sorted(Path().iterdir())
    capsys.readouterr()
    result = glassnet.train("penguins.csv", "species", **QUICK)
    assert (sorted(Path().iterdir()), result.model_path, tuple(capsys.readouterr())) == (before, None, ("", ""))
    result = glassnet.train("penguins.csv", "species", out=True, report=True, predictions="p.parquet", **QUICK)
    assert (result.model_path, result.report_path) == (Path("penguins.glassnet"), Path("penguins.html"))
    assert pl.read_parquet("p.parquet").equals(result.predictions)


@pytest.mark.parametrize(
    "read",
    [
        pd.read_csv,
        lambda path: pd.read_csv(path, dtype_backend="pyarrow").set_index(np.arange(344)[::-1]),
        lambda path: pl.read_csv(path, null_values="NA"),
        lambda path: pl.scan_csv(path, null_values="NA"),
    ],
)
@pytest.mark.parametrize("target", ["sex", "body_mass_g"])
def test_a_dataframe_gives_what_its_file_does(penguins_csv, read, target):
    expected, result = (glassnet.train(data, target, **QUICK) for data in (penguins_csv, read(penguins_csv)))
    assert (result.metrics, result.columns) == (expected.metrics, expected.columns)
    assert result.predictions.equals(expected.predictions)


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize("rows", [600, 12_000])
def test_predictions_have_their_rows_numbers_and_give_the_metrics(tmp_path, streamed, rows, is_streamed):
    frame = orders(rows).drop("cost")
    frame = frame.with_columns(frame["late"].scatter(range(0, rows, 7), None))
    frame.write_csv(tmp_path / "orders.csv")
    if is_streamed:
        streamed()
    result = glassnet.train(tmp_path / "orders.csv", "late", **QUICK)
    found = result.predictions
    assert found.columns == ["row", "fold", "actual", "prediction", "probability_no", "probability_yes"]
    assert (found["row"].is_sorted(), found["row"].is_unique().all(), len(found)) == (True, True, result.n_test_rows)
    assert found["actual"].to_list() == frame["late"].gather(found["row"]).to_list()
    assert (len(found) == result.n_rows, found["fold"].n_unique()) == ((True, 5) if rows < 2000 else (False, 1))
    assert result.metrics["accuracy"] == pytest.approx((found["actual"] == found["prediction"]).mean())
    assert result.metrics["log_loss"] == pytest.approx(metrics.log_loss(found["actual"], found[:, 4:]))


def test_predictions_are_out_of_fold():
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.normal(size=(300, 30))).with_columns(y=random.normal(size=300))
    result = glassnet.train(frame, "y", epochs=200, n_members=2)
    assert abs(np.corrcoef(result.predictions["prediction"], frame["y"])[0, 1]) < 0.2
    assert np.corrcoef(result.model.predict(frame), frame["y"])[0, 1] > 0.3


def test_several_targets(penguins_csv):
    result = glassnet.train(penguins_csv, ["bill_depth_mm", "body_mass_g"], **QUICK)
    assert list(result.metrics) == result.target == ["bill_depth_mm", "body_mass_g"]
    errors = result.predictions["actual_body_mass_g"] - result.predictions["prediction_body_mass_g"]
    assert result.metrics["body_mass_g"]["mae"] == pytest.approx(errors.abs().mean())


@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_weight_column_weights_training_and_scores_and_is_no_input(tmp_path, streamed, is_streamed):
    random, rows = np.random.default_rng(0), 12_000
    x, is_heavy = random.random(rows), np.arange(rows) % 2
    frame = pl.DataFrame({"x": x, "w": (1 + 8 * is_heavy) * (np.arange(rows) % 50 > 1), "y": x + is_heavy})
    frame.write_csv(tmp_path / "data.csv")
    if is_streamed:
        streamed()
    result = glassnet.train(tmp_path / "data.csv", "y", weight="w", **QUICK)
    assert (result.columns["w"], result.n_rows) == ("left out: it holds the sample weights", 11_520)
    assert np.mean(result.model.predict(frame.select("x")) - x) == pytest.approx(0.9, abs=0.03)
    found = result.predictions
    expected = metrics.r2_score(found["actual"], found["prediction"], sample_weight=frame["w"].gather(found["row"]))
    assert result.metrics["r2"] == pytest.approx(expected)
    assert abs(result.baseline["r2"]) < 0.02


def test_weights_are_the_estimators(run):
    frame = pd.read_csv("penguins.csv").assign(w=np.arange(344) % 4)
    frame.to_csv("weighted.csv", index=False)
    run(f"train weighted.csv --target species --weight w --class-weight balanced --out m --no-report {FLAGS}")
    X = frame.drop(columns=["species", "w"])
    estimator = glassnet.TabularClassifier(class_weight="balanced", random_state=0, **QUICK)
    assert_array_equal(
        glassnet.load("m").predict_proba(X), estimator.fit(X, frame["species"], frame["w"]).predict_proba(X)
    )
    assert glassnet.load("m").class_weight == "balanced"


@pytest.mark.parametrize("is_streamed", [False, True])
def test_balanced_classes_raise_the_rare_ones_recall_and_leave_the_baseline(tmp_path, streamed, is_streamed):
    random = np.random.default_rng(0)
    x = random.normal(size=12_000)
    pl.DataFrame({"x": x, "y": x + random.normal(size=len(x)) > 2.3}).write_csv(tmp_path / "data.csv")
    if is_streamed:
        streamed()
    plain, balanced = (glassnet.train(tmp_path / "data.csv", "y", class_weight=w, **QUICK) for w in (None, "balanced"))
    assert balanced.metrics["recall"]["true"] > 0.7 > 0.4 > plain.metrics["recall"]["true"]
    assert balanced.baseline == plain.baseline
    assert glassnet.evaluate(balanced.model, tmp_path / "data.csv").baseline["accuracy"] > 0.9


def test_the_commands_predictions_are_pythons_and_safe_in_a_spreadsheet(run):
    pd.read_csv("penguins.csv").replace("male", "=male").to_csv("odd.csv", index=False)
    assert "formula" in run(f"train odd.csv --target sex --no-report --predictions oof.csv {FLAGS}").err
    written, expected = pl.read_csv("oof.csv"), glassnet.train("odd.csv", "sex", **QUICK).predictions
    assert (written["row"].to_list(), set(written["actual"])) == (expected["row"].to_list(), {"'=male", "female"})
    assert_allclose(written[:, 4:], expected[:, 4:])


def test_a_test_table_may_be_a_dataframe(penguins_csv):
    frame = pd.read_csv(penguins_csv).drop(columns="year").dropna()
    result = glassnet.train(frame[::2], "species", test=frame[1:200:2], **QUICK)
    assert result.metrics == glassnet.evaluate(result.model, frame[1:200:2]).metrics
    assert result.predictions["prediction"].to_list() == result.model.predict(frame[1:200:2]).tolist()


@pytest.mark.parametrize(
    ("labels", "convert"),
    [
        ([0, 1], lambda columns: columns),
        ([0, 1], pl.DataFrame),
        ([0, 1], lambda columns: pd.DataFrame(columns).astype({"y": "Int64"})),
        ([0.5, 1.0], pd.DataFrame),
        ([False, True], pd.DataFrame),
        ([False, True], pl.DataFrame),
        (["0", "1"], pd.DataFrame),
        (["0", "1"], lambda columns: pd.DataFrame(columns).astype({"y": "category"})),
        (["NA", "nan"], pl.DataFrame),
    ],
)
@pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
def test_a_dataframes_labels_keep_their_type_beside_a_missing_one(labels, convert):
    frame = convert({"x": np.random.default_rng(0).random(41), "y": [*labels * 20, None]})
    result = glassnet.train(frame, "y", **QUICK)
    assert (repr(result.model.classes_.tolist()), result.n_rows) == (repr(labels), 40)
    assert glassnet.evaluate(result.model, frame).n_test_rows == 40


def test_a_number_is_no_position_where_columns_are_named_by_numbers():
    frame = pd.DataFrame(np.random.default_rng(0).random((30, 3)), columns=[0, 1, 3])
    assert glassnet.train(frame, 3, **QUICK).target == "3"
    with pytest.raises(GlassnetError, match="no column '2'"):
        glassnet.train(frame, 2)


@pytest.mark.parametrize(("unit", "shown"), [("D", "2024-02-10"), ("h", "2024-01-02T16:00:00")])
def test_the_method_names_the_first_test_time(unit, shown):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"t": pd.date_range("2024", periods=50, freq=unit), "y": random.random(50)})
    assert glassnet.train(frame, "y", time="t", **QUICK).method == f"'t' from {shown}"
    with pytest.raises(GlassnetError, match="'t' holds dates"):
        glassnet.train(frame, "t")


def test_it_checkpoints_and_resumes(run, stop_at):
    whole = glassnet.train("penguins.csv", "species", out="whole", **QUICK)
    stop_at(15)
    with pytest.raises(KeyboardInterrupt, match=r"best model so far is in m\. Add resume=True"):
        glassnet.train("penguins.csv", "species", out="m", **QUICK)
    epochs = stop_at(None)
    resumed = glassnet.train("penguins.csv", "species", out="m", resume=True, **QUICK)
    assert (Path("m").read_bytes(), resumed.metrics, len(epochs)) == (Path("whole").read_bytes(), whole.metrics, 46)


def test_notices_point_at_the_caller_in_pythons_terms_and_are_kept():
    frame = orders(300).drop("cost").with_row_index("id")
    with pytest.warns(DataWarning) as caught:
        result = glassnet.train(frame, "late", **QUICK)
    assert result.notices == [str(each.message) for each in caught]
    assert {each.filename for each in caught} == {__file__}
    assert [words in " ".join(result.notices) for words in ("column_kinds", "--")] == [True, False]


def test_too_few_rows_give_a_model_and_no_scores():
    with pytest.warns(DataWarning, match="No scores: 4 rows"):
        result = glassnet.train({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0, 1, 1, 0]}, "y")
    assert (result.metrics, result.baseline, result.predictions, "no scores" in repr(result)) == (
        None,
        None,
        None,
        True,
    )
    assert result.model.predict({"a": [0, 1], "b": [1, 1]}).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"hidden": 16}, TypeError, "did you mean 'hidden_layer_sizes'"),
        ({"random_state": 1}, TypeError, "did you mean 'seed'"),
        ({"groups": "island"}, TypeError, "did you mean 'group'"),
        ({"efort": "fast"}, TypeError, "did you mean 'effort'"),
        ({"sample_weight": "year"}, TypeError, "did you mean 'weight'"),
        ({"cv": 3}, TypeError, r"help\(glassnet.train\) lists"),
        ({"test": 0.2}, GlassnetError, "test must be one table"),
        ({"predictions": True}, GlassnetError, "'predictions' parameter of train must be a path"),
        ({"dropout": 2}, GlassnetError, "'dropout' parameter of train must be"),
        ({"decimal": ","}, GlassnetError, "'decimal' parameter of train must be"),
        ({"task": "clasification"}, GlassnetError, "did you mean 'classification'"),
        ({"seed": None}, GlassnetError, "'seed' parameter"),
        ({"weight": np.ones(344)}, GlassnetError, "weight must name a column"),
        ({"target": []}, GlassnetError, "target must name"),
        ({"resume": True}, GlassnetError, "give out a path"),
        ({"class_weight": {"Adeli": 2}}, GlassnetError, "but the classes are"),
    ],
)
def test_mistakes_are_named(penguins_csv, options, kind, message):
    with pytest.raises(kind, match=message):
        glassnet.train(penguins_csv, **{"target": "species"} | options)


@pytest.mark.parametrize("door", ["train", "fit"])
def test_progress(penguins_csv, capsys, door):
    frame = pd.read_csv(penguins_csv)
    for progress in (False, "auto", True):
        if door == "train":
            glassnet.train(frame, "species", progress=progress, **QUICK)
        else:
            glassnet.TabularClassifier(progress=progress, **QUICK).fit(frame.iloc[:, 1:], frame["species"])
        assert ("100%" in capsys.readouterr().err) == (progress is True)


def test_a_large_file_needs_neither_dask_nor_scikit_learn(tmp_path):
    orders(3000).write_csv(tmp_path / "orders.csv")
    code = (
        "import sys, glassnet, glassnet.limits; glassnet.limits.STREAMED_BYTES = 0\n"
        "glassnet.train(sys.argv[1], 'late', epochs=1, n_members=1)\n"
        "print([name in sys.modules for name in ('glassnet.training.streaming.sharded_data', 'dask', 'sklearn')])"
    )
    printed = subprocess.run([sys.executable, "-c", code, tmp_path / "orders.csv"], capture_output=True, text=True)
    assert printed.stdout == "[True, False, False]\n"
