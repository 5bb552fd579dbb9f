import io
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal

import glassnet
from glassnet.model import Model
from tests.commands import QUICK, SMALL, STREAMED
from tests.orders import ROWS


def test_a_threshold_moves_the_decision_and_not_the_probabilities(run):
    run(f"train penguins.csv --target sex --out m {QUICK}")
    plain = pd.read_csv(io.StringIO(run("predict m penguins.csv").out))
    for option, label in [("0.3", "male"), ("male=0.3", "male"), ("Female=0.3", "female")]:
        result = run(f"predict m penguins.csv --threshold {option}")
        moved = pd.read_csv(io.StringIO(result.out))
        assert f"It predicts '{label}' where" in result.err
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


def test_labels_stay_text_in_a_spreadsheet_and_a_terminal(run):
    Path("odd.csv").write_text('x,y\n0.5,=1+1\n1.5,-2\n2.5,"a,""b"""\n3.5,007\n4.5,a\u202eb\n', "utf-8")
    assert "No scores: 5 rows are too few" in run("train odd.csv --target y --members 1").err
    result = run("predict odd.glassnet odd.csv")
    assert [row[0] for row in result.rows()[1:5]] == ["'=1+1", "-2", 'a,"b"', "007"]
    assert "formula" in result.err
    assert "recall of a\\u202eb" in run("evaluate odd.glassnet odd.csv").out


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


def test_reasons_are_pythons_and_safe_in_a_spreadsheet(run):
    (frame := pd.read_csv("penguins.csv").rename(columns={"bill_length_mm": "=bill"})).to_csv("odd.csv", index=False)
    run(f"train odd.csv --target species --out m --no-report {SMALL}")
    predicted = pd.read_csv(io.StringIO(run("predict m odd.csv --reasons 2").out))
    assert list(predicted)[4:] == [f"reason_{rank}{end}" for rank in (1, 2) for end in ("", "_value", "_effect")]
    assert "'=bill" in set(predicted["reason_1"])
    for row, expected in zip(predicted.iloc[:, 4:].to_numpy(), glassnet.load("m").reasons(frame).top(2), strict=True):
        assert {name.lstrip("'"): push for name, _, push in row.reshape(2, 3)} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("target", "options"),
    [("late", "--keep name --reasons 2 --threshold 0.3"), ("cost", "--interval 0.9 --keep name --out out.parquet")],
)
def test_predictions_and_notices_are_those_of_the_whole_file(run, table, streamed, target, options):
    table.select("a", "b", "shop", "day", target).write_csv("data.csv")
    run(f"train data.csv --target {target} {STREAMED}")
    row = pl.int_range(3000)
    new = table.head(3000).with_columns(
        name=pl.when(row == 2900).then(pl.lit("=1+1")).otherwise(row.cast(str)),
        a=pl.when(row % 1000 == 999).then(900).when(row % 7 > 0).then("a"),
        shop=pl.when(row % 40 == 0).then(pl.lit("new")).otherwise("shop"),
    )
    new.write_csv("new.csv", separator=";", decimal_comma=True)

    def predicted():
        result = run(f"predict m.glassnet new.csv {options}")
        return pl.read_csv(io.StringIO(result.out), infer_schema_length=None) if result.out else pl.read_parquet(
            "out.parquet"
        ), result.err

    expected, notices = predicted()
    streamed(characters=10_000, sampled=300)
    actual, streamed_notices = predicted()
    assert_frame_equal(actual, expected, rel_tol=1e-9)
    assert sorted(streamed_notices.splitlines()) == sorted(notices.splitlines())
    assert "3 values far outside the range seen in training, first in row 1000" in notices


def test_a_part_whose_dates_leave_their_order_open_follows_the_file(run, table, streamed):
    table.drop("cost").write_csv("data.csv")
    run(f"train data.csv --target late {STREAMED}")
    days = np.datetime64("2023-04-01") + np.arange(ROWS) // 400
    table.with_columns(day=days).write_csv("new.csv", date_format="%d/%m/%Y")
    expected = np.array(run("predict m.glassnet new.csv").rows())[1:, 1].astype(float)
    streamed()
    np.testing.assert_allclose(np.array(run("predict m.glassnet new.csv").rows())[1:, 1].astype(float), expected)
    assert (
        run(f"train new.csv --target late --time day --json {STREAMED}")
        .json()["scoring"]["method"]
        .startswith("'day' from")
    )
    assert glassnet.load("m.glassnet").model_.encoder.columns[3].numeric[0].quantiles[-1] == days[-1].astype(
        "M8[s]"
    ).astype(int)


def test_many_outputs_are_made_a_few_rows_at_a_time(run, monkeypatch):
    expected, outputs, sizes = run("predict model.glassnet penguins.csv --keep 1"), Model.outputs, []
    monkeypatch.setattr("glassnet.pipeline.reading.OUTPUTS_AT_ONCE", 300)
    monkeypatch.setattr(Model, "outputs", lambda *given: sizes.append(given[1].n_rows) or outputs(*given))
    actual = run("predict model.glassnet penguins.csv --keep 1")
    assert_frame_equal(*(pl.read_csv(io.StringIO(each.out)) for each in (actual, expected)), rel_tol=1e-9)
    assert sizes == [86] * 4
