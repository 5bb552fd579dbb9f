import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics

import glassnet
from glassnet import GlassnetError
from tests.commands import QUICK, STREAMED
from tests.orders import orders

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
ROWS = orders(1500).to_pandas()
ROWS["site"] = np.random.default_rng(1).choice(["North", "<b>$South$", None], len(ROWS), p=[0.6, 0.3, 0.1])
FAST = {"effort": "fast", "time": False}


def members(frame, subgroup):
    return frame[frame["site"].fillna("(missing)") == subgroup["value"]]


@pytest.fixture(scope="module")
def model():
    return glassnet.train(ROWS.drop(columns=["cost", "site"]), "late", **FAST).model


def test_each_subgroups_scores_are_scikit_learns():
    rows = ROWS.drop(columns="cost").assign(w=np.random.default_rng(0).exponential(size=len(ROWS)))
    result = glassnet.train(rows, "late", by="site", weight="w", miss_cost={"yes": 3}, **FAST)
    found = result.predictions.to_pandas().join(rows[["site", "w"]], on="row")
    assert [each["value"] for each in result.subgroups] == ["North", "<b>$South$", "(missing)"]
    assert "site" in glassnet.info(result.model)["columns"]
    for subgroup in result.subgroups:
        own = members(found, subgroup)
        actual = own["actual"] == "yes"
        probabilities = own["probability_yes"]
        weighted = {"sample_weight": own["w"]}
        scores = subgroup["metrics"]
        assert subgroup["rows"] == len(own)
        assert scores["auc"] == pytest.approx(metrics.roc_auc_score(actual, probabilities, **weighted))
        assert scores["recall"]["yes"] == pytest.approx(metrics.recall_score(actual, probabilities >= 0.25, **weighted))
        assert subgroup["calibration"]["predicted"] == pytest.approx(np.average(probabilities, weights=own["w"]))
        assert subgroup["calibration"]["actual"] == pytest.approx(np.average(actual, weights=own["w"]))
        low, high = subgroup["intervals"]["auc"]
        assert low < scores["auc"] < high
        for shown in str(result), result._repr_html_(), result.report().html():
            assert f"{low:.3f} to {high:.3f}" in shown
    assert "<b>$" not in result._repr_html_() + result.report().html()


def test_a_regression_that_is_biased_for_one_subgroup_shows_it():
    rows = ROWS.drop(columns="late")
    rows["cost"] += 40 * (rows["site"] == "North")
    result = glassnet.train(rows, "cost", by="site", column_kinds={"site": "ignore"}, **FAST)
    found = result.predictions.to_pandas().join(rows["site"], on="row")
    north, south, _ = result.subgroups
    own = members(found, north)
    assert north["metrics"]["rmse"] == pytest.approx(metrics.root_mean_squared_error(own["actual"], own["prediction"]))
    assert north["calibration"]["predicted"] < north["calibration"]["interval"][0]
    assert south["calibration"]["predicted"] > south["calibration"]["interval"][1]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (np.arange(1500) % 3 * 5, {"0": 500, "5": 500, "10": 500}),
        ([True] * 1000 + [False] * 500, {"false": 500, "true": 1000}),
        (
            ["Leeds"] * 900 + [" LEEDS"] * 90 + ["York"] * 501 + ["Secret"] * 9,
            {"Leeds": 990, "York": 501, "(others)": 9},
        ),
        ([f"id {number}" for number in range(1500)], {"(others)": 1500}),
        (
            ["unknown"] * 100 + ["0"] * 1200 + list(map(str, range(100, 300))),
            {"under 100": 1200, "100 or more": 200, "(missing)": 100},
        ),
        (["2024-03-31"] * 1499 + ["soon"], {"2024-03-31": 1499, "(others)": 1}),
        (
            [1.0] * 1300 + list(1 + np.arange(1, 201) * 2.0**-52),
            {"under 1.0000000000000002": 1300, "1.0000000000000002 or more": 200},
        ),
        (["007", "07"] * 750, {"007": 750, "07": 750}),
        (pd.Categorical(["S", "M", "L", "L", "L"] * 300, ["S", "M", "L"], True), {"S": 300, "M": 300, "L": 900}),
        (["03/31/2024"] * 700 + ["04/02/2024"] * 800, {"2024-03-31": 700, "2024-04-02": 800}),
        (pd.date_range("2024-01-01", periods=1500, freq="h"), {"2024-01": 744, "2024-02": 696, "2024-03": 60}),
        ([0] * 1300 + list(range(100, 300)), {"under 100": 1300, "100 or more": 200}),
        (
            [f"${number:,}" for number in range(0, 15_000, 10)],
            {"under 3000": 300, "3000 to under 6000": 300, "6000 to under 9000": 300, "9000 to under 12000": 300}
            | {"12000 or more": 300},
        ),
    ],
)
def test_how_a_column_is_cut_into_subgroups(model, cells, expected):
    result = glassnet.evaluate(model, ROWS.assign(key=cells), by="key")
    assert [(each["value"].lower(), each["rows"]) for each in result.subgroups] == [
        (value.lower(), count) for value, count in expected.items()
    ]


def test_only_the_twenty_largest_categories_are_apart(model):
    subgroups = glassnet.evaluate(model, ROWS, by=["shop", "b"]).subgroups
    shops = {each["value"]: each["rows"] for each in subgroups if each["column"] == "shop"}
    assert list(shops.values())[:20] == ROWS["shop"].value_counts().tolist()[:20]
    assert sum(shops.values()) == 1500
    assert (subgroups[-1]["value"], subgroups[-1]["rows"]) == ("(missing)", 30)


def test_rows_with_no_target_do_not_shift_the_others(model):
    rows = ROWS.assign(late=ROWS["late"].where(ROWS["site"] != "North"))
    assert [each["value"] for each in glassnet.evaluate(model, rows, by="site").subgroups] == [
        "<b>$South$",
        "(missing)",
    ]


def test_a_streamed_table_gives_the_subgroups_of_a_whole_one(run, table, streamed):
    table = table.drop("cost").with_columns(site=pl.format("site {}", pl.int_range(pl.len()) // 3000))
    table.write_csv("data.csv")
    run(f"train data.csv --target late --kind site=ignore --no-time {STREAMED}")
    whole = run("evaluate m.glassnet data.csv --by site --by day --json").json()["subgroups"]
    streamed()
    found = run("evaluate m.glassnet data.csv --by site --by day --json").json()["subgroups"]
    assert [(each["value"], each["rows"]) for each in found] == [(each["value"], each["rows"]) for each in whole]
    assert [each["metrics"]["auc"] for each in found] == pytest.approx([each["metrics"]["auc"] for each in whole])

    trained = run(f"train data.csv --target late --by site --no-time {STREAMED} --predictions p.csv --json").json()
    predictions = pd.read_csv("p.csv")
    accuracies = (predictions["actual"] == predictions["prediction"]).groupby(predictions["row"] // 3000).mean()
    expected = {f"site {number}": accuracy for number, accuracy in accuracies.items()}
    assert {each["value"]: each["metrics"]["accuracy"] for each in trained["subgroups"]} == pytest.approx(expected)


def test_many_classes_several_targets_and_a_test_table(run):
    assert "predicted accuracy lies" in run(f"train penguins.csv --target species --by sex --out m {QUICK}").out
    options = f"--target species --target sex --by island --test penguins.csv --out m {QUICK}"
    [biscoe, *_] = run(f"train penguins.csv {options} --json").json()["subgroups"]
    assert (biscoe["value"], list(biscoe["calibration"])) == ("Biscoe", ["species", "sex"])
    assert "Scores for 'sex' by 'island'" in run(f"train penguins.csv {options}").out


@pytest.mark.parametrize(
    ("by", "message"), [("sit", "did you mean 'site'"), ("late", "is the target"), ([[1]], "must name")]
)
def test_a_bad_column_is_refused(model, by, message):
    with pytest.raises(GlassnetError, match=message):
        glassnet.evaluate(model, ROWS, by=by)
    with pytest.raises(GlassnetError, match=message):
        glassnet.train(ROWS, "late", by=by)


def test_a_lone_rows_target_is_not_given_away():
    rows = ROWS.drop(columns=["late", "site"])
    model = glassnet.train(rows, "cost", **FAST).model
    rows = rows.assign(role=["staff"] * 1499 + ["chief"], cost=[*rows["cost"][:-1], 987_654])
    result = glassnet.evaluate(model, rows, by="role")
    _, others = result.subgroups
    assert (others["rows"], others["metrics"]["mae"], others["calibration"]) == (1, None, None)
    assert str(result).split("(others)")[1].split()[:6] == ["1", *["n/a"] * 5]
    assert "987,654" not in result.report().html().split("<h2>Subgroups")[1].split("</section>")[0]
    assert "(others)" in str(glassnet.evaluate(model, rows[:3], by="role"))


def test_with_a_new_class_calibration_is_of_the_thresholds_accuracy(model):
    rows = ROWS.assign(late=ROWS["late"].where(ROWS.index % 50 > 0, "lost"))
    for subgroup in glassnet.evaluate(model, rows, threshold=0.1, by="site").subgroups:
        assert subgroup["calibration"]["actual"] == pytest.approx(subgroup["metrics"]["accuracy"])


def test_of_two_kinds_of_scores_the_heading_says_which():
    days = pd.date_range("2020-01-01", periods=1200)
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"day": days, "y": random.normal(size=1200).cumsum(), "odd": days.day % 2})
    result = glassnet.train(rows, "y", by="odd", effort="fast")
    assert result.other_scores
    assert "For later rows, scores by 'odd'" in str(result)
