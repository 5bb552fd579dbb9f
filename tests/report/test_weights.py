"""With sample weights or class weights, the report agrees with the metrics and says what was weighted."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn import calibration, metrics

import glassnet

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
QUICK = {"n_members": 2, "epochs": 10, "hidden_layer_sizes": 16}


def table(n_rows=1500):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(n_rows, 3)), columns=list("abc"))
    rows["amount"] = 2 * rows["a"] + rows["b"] + random.logistic(size=n_rows)
    rows["w"] = np.where(rows["amount"].between(0, 2), 9, random.integers(3, size=n_rows))
    return rows


def with_classes(rows, share):
    is_positive = rows["amount"] > rows["amount"].quantile(1 - share)
    return rows.drop(columns="amount").assign(y=np.where(is_positive, "yes", "no"))


def drawn(report, name):
    return report.plot(name, Figure().subplots())


def cells(report, heading):
    """Return the text of the table row that has this heading."""
    row = re.search(rf"<tr><th>(?:<bdi>)?{heading}<.*", report.html())[0]
    return re.sub("<.*?>", " ", row.partition("</th>")[2]).split()


@pytest.fixture(scope="module")
def weighted():
    """A report, with its test rows' actual classes, predicted classes, probabilities and weights."""
    rows = with_classes(table(), 0.35)
    result = glassnet.train(rows, "y", weight="w", **QUICK)
    found = result.predictions.to_pandas()
    weights = rows["w"].to_numpy()[found["row"]]
    return result.report(), found["actual"], found["prediction"], found["probability_yes"], weights


def test_the_verdict_is_weighted_and_says_so(weighted):
    report, actual, predicted, _, weights = weighted
    accuracy = metrics.accuracy_score(actual, predicted, sample_weight=weights)
    assert abs(accuracy - metrics.accuracy_score(actual, predicted)) > 0.02
    assert report.verdict.startswith(f"It predicts “y” with {accuracy:.1%} accuracy.")
    assert f"gets {np.average(actual == 'no', weights=weights):.1%}" in report.verdict
    assert report.verdict.endswith("Rows count by their sample weights.")
    assert f"effective sample size of {weights.sum() ** 2 / (weights**2).sum():,.0f}." in report.html()


def test_precision_and_recall_are_weighted(weighted):
    report, actual, predicted, _, weights = weighted
    scores = metrics.precision_recall_fscore_support(actual, predicted, average=None, sample_weight=weights)
    for name, precision, recall, _, weight in zip(["no", "yes"], *scores, strict=True):
        shares = [f"{each:.1%}" for each in (weight / weights.sum(), precision, recall)]
        assert cells(report, name) == [f"{(actual == name).sum():,}", *shares]


def test_the_confusion_matrix_is_weighted(weighted):
    report, actual, predicted, _, weights = weighted
    theirs = metrics.confusion_matrix(actual, predicted, sample_weight=weights / weights.mean())
    assert [each.get_text() for each in drawn(report, "confusion").texts] == [f"{each:,.0f}" for each in theirs.flat]


def test_the_roc_curve_is_weighted(weighted):
    report, actual, _, probabilities, weights = weighted
    ax = drawn(report, "roc")
    x, y = ax.lines[1].get_data()
    false_rates, true_rates, _ = metrics.roc_curve(actual == "yes", probabilities, sample_weight=weights)
    assert_allclose(y[1:], np.interp(x[1:], false_rates, true_rates), atol=1e-9)
    area = metrics.roc_auc_score(actual, probabilities, sample_weight=weights)
    assert ax.get_legend().texts[0].get_text().endswith(f"AUC {area:.3f}")


def test_the_calibration_curve_is_that_of_rows_written_out(weighted):
    report, actual, _, probabilities, weights = weighted
    written_out = actual.repeat(weights) == "yes", probabilities.repeat(weights)
    y, x = calibration.calibration_curve(*written_out, n_bins=10, strategy="uniform")
    points = drawn(report, "calibration").lines[1].get_xydata()[:-1]  # the last takes in a bin of too few rows
    assert len(points) > 5
    assert_allclose(points, np.column_stack([x, y])[: len(points)])


def test_an_rmse_and_its_plots_are_weighted():
    result = glassnet.train(table(), "amount", weight="w", **QUICK)
    report = result.report()
    assert f"an RMSE of {result.metrics['rmse']:#.4g}." in report.verdict
    assert f"gets {result.baseline['rmse']:#.4g}," in report.verdict
    mesh = drawn(report, "predicted").collections[0]
    edges = mesh.get_coordinates()[0, :, 0]
    mean = np.average((edges[1:] + edges[:-1]) / 2, weights=mesh.get_array().filled(0).sum(axis=0))
    assert mean == pytest.approx(np.average(table()["amount"], weights=table()["w"]), abs=0.05)


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_the_weights_unit_does_not_matter(unit):
    rows = table(400)
    model = glassnet.train(rows.drop(columns="w"), "amount", **QUICK).model
    plain, scaled = (glassnet.evaluate(model, rows.assign(w=rows["w"] * each), weight="w") for each in (1, unit))
    assert scaled.report().verdict == plain.report().verdict
    assert scaled.report().importance() == pytest.approx(plain.report().importance())
    assert "nan" not in scaled.report().html().replace("dominant", "")


def test_a_streamed_table_is_weighted_too(tmp_path, streamed):
    streamed()
    with_classes(table(6000), 0.2).to_csv(tmp_path / "rows.csv", index=False)
    trained = glassnet.train(tmp_path / "rows.csv", "y", weight="w", class_weight="balanced", **QUICK)
    for result in (trained, glassnet.evaluate(trained.model, tmp_path / "rows.csv", weight="w")):
        balanced_accuracy = np.mean(list(result.metrics["recall"].values()))
        assert f"{balanced_accuracy:.1%} balanced accuracy" in result.report().html()
        assert "effective sample size" in result.report().html()


def test_balanced_classes_are_judged_by_balanced_accuracy():
    result = glassnet.train(with_classes(table(3000), 0.03).drop(columns="w"), "y", class_weight="balanced", **QUICK)
    report = result.report()
    score = metrics.balanced_accuracy_score(result.predictions["actual"], result.predictions["prediction"])
    assert result.metrics["accuracy"] < result.baseline["accuracy"]
    assert report.verdict.startswith(f"It predicts “y” with {score:.1%} balanced accuracy.")
    assert report.verdict.endswith("gets 50.0%, so the model is clearly better.")
    assert cells(report, "balanced accuracy") == [f"{score:.3f}", "0.500"]
    assert cells(report, "accuracy") == [f"{result.metrics['accuracy']:.3f}", "0.970"]
    page = report.html()
    assert "Training weighted the classes (0.515 for “no”, 16.7 for “yes”)" in page
    assert "expected to lie off the diagonal" in page
    assert "sample weights" not in page


def test_other_class_weights_are_judged_by_those_weights():
    rows = with_classes(table(), 0.1).drop(columns="w")
    result = glassnet.train(rows, "y", class_weight={"no": 1, "yes": 20}, **QUICK)
    actual, predicted = result.predictions["actual"], result.predictions["prediction"]
    score = metrics.accuracy_score(actual, predicted, sample_weight=np.where(actual == "yes", 20, 1))
    assert result.report().verdict.startswith(f"It predicts “y” with {score:.1%} class-weighted accuracy.")
    assert f"gets {2 / 2.9:.1%}," in result.report().verdict


@pytest.mark.parametrize("class_weight", ["balanced", {"no": 1, "yes": 5, "odd": 0}], ids=["balanced", "dict"])
@pytest.mark.parametrize("classes", [["new", "odd"], ["odd"], ["no"], ["new", "odd", "yes"]], ids="-".join)
def test_test_rows_may_have_other_classes(class_weight, classes):
    rows = with_classes(table(300), 0.2).drop(columns="w")
    rows.loc[:20, "y"] = "odd"
    model = glassnet.TabularClassifier(class_weight=class_weight, random_state=0, **QUICK).fit(
        rows[list("abc")], rows.y
    )
    assert "nan" not in repr(model.report(rows[list("abc")] + 0.01, np.resize(classes, 300)))
