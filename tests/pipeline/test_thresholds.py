"""A threshold from the cost of a miss, and the scores and plots that go with it, against scikit-learn's."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.base import clone

import glassnet
from glassnet import GlassnetError, Perceptron, TabularClassifier
from tests.commands import QUICK, STREAMED

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning", "ignore::sklearn.exceptions.ConvergenceWarning")
CHURN = Path(__file__).parents[2] / "examples" / "churn.csv"


@pytest.fixture(scope="module", params=[("yes", False), ("gone", True)], ids=["second class", "first, weighted"])
def scored(request):
    """A result, its rare label, and its test rows' outcomes, probabilities and weights."""
    label, is_weighted = request.param
    rows = pd.read_csv(CHURN).replace({"churn": {"yes": label}})
    rows["w"] = np.random.default_rng(0).exponential(size=len(rows)) if is_weighted else 1.0
    result = glassnet.train(rows, "churn", miss_cost={label: 4}, weight="w", effort="fast")
    found = result.predictions.to_pandas()
    return result, label, found["actual"] == label, found[f"probability_{label}"], rows["w"].to_numpy()


def test_the_scores_are_scikit_learns_at_the_threshold(scored):
    result, label, actual, probabilities, weights = scored
    flagged = probabilities >= 0.2
    assert_array_equal(result.predictions["prediction"] == label, flagged)
    weighted = {"sample_weight": weights}
    (_, false_alarms), (misses, _) = metrics.confusion_matrix(actual, flagged, normalize="all", **weighted)
    ours = {key: score[label] if isinstance(score, dict) else score for key, score in result.metrics.items()}
    assert ours == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(actual, flagged, **weighted),
            "log_loss": metrics.log_loss(actual, probabilities, **weighted),
            "auc": metrics.roc_auc_score(actual, probabilities, **weighted),
            "recall": metrics.recall_score(actual, flagged, **weighted),
            "precision": metrics.precision_score(actual, flagged, **weighted),
            "average_precision": metrics.average_precision_score(actual, probabilities, **weighted),
            "cost": false_alarms + 4 * misses,
        }
    )
    assert result.baseline["average_precision"][label] == pytest.approx(np.average(actual, weights=weights))
    assert result.metrics["cost"] < 0.6 * result.baseline["cost"]


def test_no_other_threshold_costs_much_less(scored):
    result, _, actual, probabilities, weights = scored
    false_rates, true_rates, _ = metrics.roc_curve(actual, probabilities, sample_weight=weights)
    share = np.average(actual, weights=weights)
    least = ((1 - share) * false_rates + 4 * share * (1 - true_rates)).min()
    assert least <= result.metrics["cost"] + 1e-12 < 1.08 * least


def test_the_reports_curves_and_thresholds_are_scikit_learns(scored):
    result, label, actual, probabilities, weights = scored
    report = result.report()
    precisions, recalls, _ = metrics.precision_recall_curve(actual, probabilities, sample_weight=weights)
    _, curve, dot = report.plot("precision_recall", Figure().subplots()).lines
    for recall, precision in curve.get_xydata()[1:]:
        assert precision == pytest.approx(precisions[recalls >= recall - 1e-12][-1])
    assert_allclose(dot.get_xydata(), [[result.metrics["recall"][label], result.metrics["precision"][label]]])

    order = np.argsort(-probabilities.to_numpy())
    passed, caught = (np.cumsum(each[order]) / each.sum() for each in (weights, weights * actual.to_numpy()))
    x, y = report.plot("gains", Figure().subplots()).lines[2].get_data()
    assert_allclose(y[10:], np.interp(x[10:], passed, caught), atol=1e-6)

    table = re.search(r'class="numbers thresholds">(.*?)</table>', report.html(), re.DOTALL)[1]
    rows = [re.sub("<.*?>", " ", row).split() for row in table.strip().splitlines()[1:]]
    assert 4 <= len(rows) <= 8
    assert re.search(r'class="own"><th>0.2</th><td>4<', table)
    for threshold, _, flagged, recall, precision, cost in rows:
        chosen = probabilities >= float(threshold)
        assert flagged == f"{np.average(chosen, weights=weights):.1%}"
        assert recall == f"{metrics.recall_score(actual, chosen, sample_weight=weights):.1%}"
        assert precision == f"{metrics.precision_score(actual, chosen, sample_weight=weights):.1%}"
        assert cost == f"{np.average((chosen != actual) * np.where(actual, 4, 1), weights=weights):.3f}"


def test_a_rare_class_is_not_judged_by_accuracy():
    result = glassnet.train(CHURN, "churn", effort="fast")
    verdict = result.report().verdict
    assert f"is “yes” with an average precision of {result.metrics['average_precision']['yes']:.1%}." in verdict
    assert "accuracy" not in verdict
    assert "clearly better" in verdict
    assert "miss_cost={'yes': 4}" in verdict
    assert str(result).splitlines()[2].startswith("  average precision of yes")


def test_the_report_says_how_to_use_a_threshold_on_the_class_that_sorts_first(run):
    pd.read_csv(CHURN).replace({"churn": {"yes": "gone"}}).to_csv("data.csv", index=False)
    run("train data.csv --target churn --effort fast --out m --report r.html")
    page = Path("r.html").read_text("utf-8")
    assert "best if a miss costs" in page
    option = re.search(r"<code>(--threshold .*?)</code>", page)[1]
    assert "It predicts 'gone' where" in run(f"evaluate m data.csv {option}").out


def test_with_a_third_class_the_verdict_is_against_the_truly_most_frequent():
    rows = pd.read_csv(CHURN)
    model = glassnet.train(rows[::2], "churn", miss_cost={"yes": 6}, effort="fast").model
    rows.loc[::51, "churn"] = "moved"
    verdict = glassnet.evaluate(model, rows[1::2]).report().verdict
    assert "which always predicts one class" in verdict
    assert f"most frequent class gets {(rows[1::2]['churn'] == 'no').mean():.1%}, so the model is worse" in verdict


def test_the_precision_axis_fits_a_very_rare_class():
    rows = pd.DataFrame({"x": np.random.default_rng(0).normal(size=4000), "y": np.arange(4000) % 199 == 0})
    model = TabularClassifier(effort="fast", random_state=0).fit(rows[["x"]], rows["x"] > 2.5)
    rows.loc[rows["x"] > 2, "y"] = False  # so that no precision is high by luck
    ax = (
        glassnet.evaluate(model, rows.assign(x=rows["x"] + 0.001), target="y")
        .report()
        .plot("precision_recall", Figure().subplots())
    )
    assert max(ax.lines[1].get_ydata()) < ax.get_ylim()[1] <= 0.2


def test_class_weights_leave_no_threshold_that_a_cost_implies():
    page = glassnet.train(CHURN, "churn", class_weight="balanced", effort="fast").report().html()
    assert "rows flagged" in page
    assert "best if a miss costs" not in page


def test_a_perceptron_cannot_rank_and_is_judged_by_balanced_accuracy():
    X = np.random.default_rng(0).normal(size=(600, 2))
    report = Perceptron().fit(X[::2], X[::2, 0] > 1.3).report(X[1::2], X[1::2, 0] > 1.3)
    assert "balanced accuracy" in report.verdict
    assert "gains" not in report.plots()


def test_the_model_keeps_its_threshold(tmp_path):
    rows = pd.read_csv(CHURN)
    X = rows.drop(columns="churn")
    plain = TabularClassifier(effort="fast", random_state=0).fit(X, rows["churn"])
    clone(plain).set_params(miss_cost={"yes": 9}).fit(X, rows["churn"]).save(tmp_path / "m")
    model = glassnet.load(tmp_path / "m")
    assert (plain.threshold_, model.threshold_, model.miss_cost) == (None, {"yes": 0.1}, {"yes": 9})
    probabilities = model.predict_proba(X)[:, 1]
    assert_array_equal(probabilities, plain.predict_proba(X)[:, 1])
    assert_array_equal(model.predict(X) == "yes", probabilities >= 0.1)
    assert_array_equal([model.predict(row)[0] for row in X[:30].to_dict("records")], model.predict(X[:30]))
    assert_array_equal(model.predict(X, threshold={"no": 0.7}) == "no", 1 - probabilities >= 0.7)


def test_the_commands_follow_it_and_can_score_another(run):
    trained = run(f"train {CHURN} --target churn --miss-cost no=0.25 --out m {QUICK} --json").json()
    assert "cost" in trained["metrics"]
    predicted = pd.read_csv(io.StringIO(run(f"predict m {CHURN}").out))
    actual = pd.read_csv(CHURN)["churn"]
    assert_array_equal(predicted["prediction"] == "no", predicted["probability_no"] >= 0.8)
    for option, label, threshold in [
        ("", "no", 0.8),
        ("--threshold 0.6", "no", 0.6),
        ("--threshold yes=0.3", "yes", 0.3),
    ]:
        scores = run(f"evaluate m {CHURN} --json {option}").json()["metrics"]
        flagged = predicted[f"probability_{label}"] >= threshold
        assert ("cost" in scores) == (label == "no")  # in any other unit, it would pass for a gain or a loss
        assert scores["recall"][label] == pytest.approx(metrics.recall_score(actual == label, flagged))
        assert scores["precision"][label] == pytest.approx(metrics.precision_score(actual == label, flagged))

    for option, label in [("", "no"), ("--reasons-for yes", "yes"), ("--threshold yes=0.3", "yes")]:
        result = run(f"predict m {CHURN} --reasons 8 {option}")
        found = pd.read_csv(io.StringIO(result.out))
        assert f"on the probability of '{label}'" in result.err
        neutral = found[f"probability_{label}"] - found.filter(like="_effect").sum(axis=1)
        assert np.ptp(neutral) < 1e-6


def test_a_streamed_table_is_scored_at_its_threshold(run, table, streamed):
    table.drop("cost").write_csv("data.csv")
    streamed()
    scores = run(f"train data.csv --target late --miss-cost yes=9 {STREAMED} --predictions p.csv --json").json()
    found = pd.read_csv("p.csv")
    recall = metrics.recall_score(found["actual"] == "yes", found["probability_yes"] >= 0.1)
    assert scores["metrics"]["recall"]["yes"] == pytest.approx(recall)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("sex --miss-cost 4", "give a class and the cost"),
        ("sex --miss-cost mal=4", "did you mean 'male'"),
        ("sex --miss-cost male=0", "cannot be 0.0"),
        ("sex --miss-cost male=nan", "cannot be nan"),
        ("sex --miss-cost male=4 --class-weight balanced", "needs true probabilities"),
        ("species --miss-cost Adelie=4", "'species' has 3"),
        ("body_mass_g --miss-cost 3750=4", "is numeric"),
        ("sex --target island --miss-cost male=4", "one target"),
    ],
)
def test_a_bad_cost_is_refused_before_training(run, options, message):
    result = run(f"train penguins.csv --target {options} --out m")
    assert (result.status, Path("m").exists()) == (1, False)
    assert message in result.err


def test_two_labels_are_refused():
    with pytest.raises(GlassnetError, match="just one of the classes"):
        glassnet.train(CHURN, "churn", miss_cost={"yes": 4, "no": 1})
