"""Which cells are one category, and which categories get an input. A saved model and its graph must agree."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet
from glassnet import TabularClassifier, TabularRegressor
from tests.conftest import extra

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
QUICK = {"effort": "fast", "n_jobs": 1}
ONE_EPOCH = {"epochs": 1, "n_members": 1, "n_jobs": 1}


def fitted(cells, y, **options):
    return TabularRegressor(random_state=0, **QUICK, **options).fit(pd.DataFrame({"c": cells}), y)


def predictions(model, cells):
    """Return the predictions for some text, which the model's file and its graph must give too."""
    expected = model.predict({"c": cells})
    model.save("saved.glassnet")
    assert_array_equal(glassnet.load("saved.glassnet").predict({"c": cells}), expected)
    session = extra("onnxruntime").InferenceSession(model.to_onnx().SerializeToString())
    assert_allclose(session.run(None, {"c": np.array(cells, object)})[0], expected, atol=1e-5 * np.abs(expected).max())
    return expected


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_tiny_table_learns_from_categories_that_it_does_not_store():
    model = fitted(["Small", "Large", "Small", "Large"], [1, 5, 1, 5])
    assert_allclose(predictions(model, ["Small", "LARGE", "small"]), [1, 5, 1], atol=0.1)
    assert model.predict({"c": [" sMall "]}) == model.predict({"c": ["Small"]})
    assert model.model_.encoder.columns[0].vocabulary.categories == [None, None]
    with pytest.warns(glassnet.DataWarning) as caught:
        model.to_onnx()
    assert any("needs ONNX Runtime" in str(each.message) for each in caught)


def test_a_rare_spelling_is_known_to_the_graph_and_a_clean_table_needs_no_hash():
    model = fitted(["McAdam", "york"] * 40 + ["mc  adam", "YoRK "], [1, 5] * 41)
    assert_allclose(predictions(model, ["McAdam", "YoRK "]), [1, 5], atol=0.1)
    assert model.model_.encoder.columns[0].vocabulary.spellings == ["McAdam"]
    clean = fitted(["McAdam", "york"] * 40, [1, 5] * 40)
    assert [each.domain for each in clean.to_onnx().opset_import] == ["", "ai.onnx.ml"]


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize("word", ["NA", "N/A", "null", "None"])
def test_a_word_beside_empty_cells_is_a_category(streamed, word, is_streamed):
    rows = pl.DataFrame({"c": ["west", word, None] * 1000, "y": np.tile([1.5, 5, 9], 1000)})
    rows.write_csv("data.csv")
    if is_streamed:
        streamed(5000)
    model = glassnet.train("data.csv", "y", **QUICK).model
    assert_allclose(predictions(model, ["west", word, ""]), [1.5, 5, 9], atol=0.1)
    assert_allclose([model.predict({"c": [each]})[0] for each in (word, None, "?")], [5, 9, 9], atol=0.1)


def test_read_table_keeps_the_region_beside_empty_cells_and_missing_numbers(tmp_path):
    (tmp_path / "data.csv").write_text("region,x\nEU,1.5\nNA,NA\n,2.5\n")
    assert glassnet.read_table("data.csv").rows() == [("EU", 1.5), ("NA", None), (None, 2.5)]


def test_missing_values_written_as_r_does_change_nothing():
    y = [1, 5, 9] * 30
    clean = fitted(["red", "blue", None] * 30, y)
    assert_array_equal(
        fitted(["red", "blue", "NA"] * 30, y).predict({"c": ["red", "", "NA"]}), predictions(clean, ["red", "NA", ""])
    )


def test_an_empty_cell_is_not_north_america():
    model = fitted(["EU", "NA", "APAC"] * 30, [1, 9, 2] * 30)
    with pytest.warns(glassnet.DataWarning, match=r"rarely or never: '\(empty\)'"):
        region, empty = predictions(model, ["NA", ""])
    assert empty < 7 < region


@pytest.mark.parametrize("n_repeats", [1, 40])
@pytest.mark.parametrize("values", [[False, True], [0, 1], [0.0, 1.0], ["FALSE", "TRUE"]])
def test_booleans_match_however_they_are_written(values, n_repeats):
    model = fitted(pd.Categorical(values * n_repeats), [1, 5] * n_repeats)
    assert_allclose(predictions(model, ["0", "1", "False", "TRUE", "0.0", "1.0"]), [1, 5] * 3, atol=0.2)
    for cells in ([False, True], [0, 1], [0.0, 1.0], pd.Categorical([False, True])):
        assert_allclose(model.predict(pd.DataFrame({"c": cells})), [1, 5], atol=0.2)


def test_a_long_postcode_is_the_short_one():
    cells = ["98126", "98052", "98115"] * 40 + ["98126-2920", "98052-1111", "98115-0042"]
    model = fitted(cells, [9, 1, 5] * 41)
    assert model.columns_["c"] == "category, postcodes, 3 categories"
    assert_allclose(predictions(model, ["98126", "98126-2920", "98052"]), [9, 9, 1], atol=0.1)
    assert_array_equal(model.predict({"c": ["98115-7777"]}), model.predict({"c": [98115]}))


@pytest.mark.parametrize("convert", [int, str, lambda code: code + 2**63])
def test_long_codes_are_categories(convert):
    codes = [convert(1234567890123456789 + each) for each in range(3)]
    pd.DataFrame({"c": codes * 30, "y": [9.5, 1, 5] * 30}).to_csv("data.csv", index=False)
    for model in (fitted(codes * 30, [9.5, 1, 5] * 30), glassnet.train("data.csv", "y", **QUICK).model):
        assert_allclose(model.predict(pd.DataFrame({"c": codes})), [9.5, 1, 5], atol=0.1)


def test_times_in_nanoseconds_are_not():
    times = (1_700_000_000 + np.arange(40) ** 2) * 10**9
    assert not fitted(times.repeat(3), np.arange(120) / 2).columns_["c"].startswith("category")


def width(model):
    return model.model_.encoder.sparse_width


@pytest.mark.parametrize("scale", [1, 0.001])
@pytest.mark.parametrize("is_streamed", [False, True])
def test_weights_count_as_rows(streamed, scale, is_streamed):
    cells = ["a", "b"] * 3000 + ["heavy", "heavy", "light", "light", "three", "three", "three"]
    weights = np.array([1] * 6000 + [500, 500, 1, 1, 1, 1, 1]) * scale
    pl.DataFrame({"c": cells, "w": weights, "y": np.arange(len(cells)) / 2}).write_csv("data.csv")
    if is_streamed:
        streamed(sampled=1000)
    test = pl.DataFrame({"c": ["a", "b"], "y": [0.5, 1]})
    vocabulary = (
        glassnet.train("data.csv", "y", weight="w", test=test, **ONE_EPOCH).model.model_.encoder.used[0].vocabulary
    )
    assert vocabulary.categories == ["a", "b", None, "three"]
    assert vocabulary.position("heavy") == 2


@pytest.mark.parametrize("sample_weight", [None, np.ones(82)])
def test_class_weights_are_no_counts(sample_weight):
    model = TabularClassifier(class_weight={1: 500}, **ONE_EPOCH)
    assert width(model.fit({"c": ["a", "b"] * 40 + ["c", "d"]}, [0, 1] * 40 + [1, 1], sample_weight)) == 2


def test_shops_with_one_weighted_row_each_are_categories_and_people_in_a_survey_are_not():
    def fit(n_rows, weights):
        X = {"c": [f"name {each}" for each in range(n_rows)], "x": np.arange(n_rows) / 7}
        return TabularRegressor(**ONE_EPOCH).fit(X, np.arange(n_rows), weights)

    assert width(fit(25, np.arange(25) + 40)) == 25
    assert width(fit(25, np.full(25, 0.04))) == 0
    assert width(fit(500, np.arange(500) + 1000)) == 0


GRADES = ["poor", "fair", "good", "very good", "premium", "ideal"]


@pytest.mark.parametrize("n_top", [0, 2])
@pytest.mark.parametrize("source", ["pandas", "streamed"])
def test_a_rare_or_unseen_grade_follows_its_neighbours(streamed, source, n_top):
    ranks = np.array([0, 1, 3, 4] * 750 + [5] * n_top)
    y = 10 * ranks + np.random.default_rng(0).normal(size=len(ranks))
    if source == "pandas":
        model = fitted(pd.Categorical.from_codes(ranks, GRADES, ordered=True), y)
    else:
        pl.DataFrame({"c": pl.Series([GRADES[each] for each in ranks], dtype=pl.Enum(GRADES)), "y": y}).write_parquet(
            "d.parquet"
        )
        streamed(3000)
        model = glassnet.train("d.parquet", "y", **QUICK).model
    predicted = predictions(model, [*GRADES, "IDEAL", "", "other"])
    assert (np.diff(predicted[:6]) > 0).all()
    assert predicted[6] == predicted[5] > 39
    assert model.model_.encoder.columns[0].grades.categories == ["", "poor", "fair", None, "very good", "premium", None]


def test_an_ordered_categorical_may_have_any_effects_and_missing_values():
    effects = np.array([3, 9, 1, 7, 2, 8, 20])
    ranks = np.array([0, 1, 2, 3, 4, 5, -1] * 40)
    model = fitted(pd.Categorical.from_codes(ranks, GRADES, ordered=True), effects[ranks])
    assert_allclose(predictions(model, [*GRADES, ""]), effects, atol=0.3)


def test_text_has_no_order_to_ask_for():
    with pytest.raises(glassnet.GlassnetError, match="column 'c' has no order"):
        fitted(GRADES, range(6), column_kinds={"c": "ordinal"})
