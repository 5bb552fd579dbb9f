"""`glassnet.evaluate`, from Python."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

import glassnet
from glassnet import DataWarning, GlassnetError


def test_it_is_the_command_for_a_model_or_its_file_and_a_table_or_its_file(run):
    printed, model = run("evaluate model.glassnet penguins.csv --json").json(), glassnet.load("model.glassnet")
    for given in ("model.glassnet", model):
        for data in ("penguins.csv", pd.read_csv("penguins.csv")):
            result = glassnet.evaluate(given, data)
            assert (result.metrics, result.baseline) == (printed["metrics"], printed["baseline"])
    assert result.model is model
    assert result.predictions["prediction"].to_list() == model.predict(data).tolist()
    assert "accuracy" in result.report().verdict


def test_a_weight_counts_as_so_many_rows(run):
    frame = pd.read_csv("penguins.csv").assign(w=np.arange(344) % 3, bill_length_mm=44)
    frame.to_csv("weighted.csv", index=False)
    weighted = run("evaluate model.glassnet weighted.csv --weight w --json").json()["metrics"]
    repeated = glassnet.evaluate("model.glassnet", frame.loc[frame.index.repeat(frame["w"])]).metrics
    assert weighted.pop("recall") == pytest.approx(repeated.pop("recall"))
    assert weighted == pytest.approx(repeated)
    assert weighted["accuracy"] < 0.95


@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_new_label_and_a_missing_one_keep_the_rows_numbers(tmp_path, streamed, is_streamed):
    x = np.random.default_rng(0).random(3000)
    frame = pd.DataFrame({"x": x, "y": (x > 0.5).astype(int)})
    model = glassnet.TabularClassifier(effort="fast", epochs=2).fit(frame[["x"]], frame["y"])
    assert glassnet.evaluate(model, frame).predictions["actual"].to_list() == frame["y"].tolist()
    frame.assign(y=[None, *frame["y"][1:-1], "other"]).to_csv(tmp_path / "new.csv", index=False)
    if is_streamed:
        streamed(characters=10_000)
    with pytest.warns(DataWarning):
        found = glassnet.evaluate(model, tmp_path / "new.csv").predictions
    assert found["row"].to_list() == list(range(1, 3000))
    assert found["actual"].to_list() == [*map(str, frame["y"][1:-1]), "other"]


def test_mistakes_are_named(penguins_csv):
    with pytest.raises(GlassnetError, match="or its path, not a Logistic"):
        glassnet.evaluate(LogisticRegression(), penguins_csv)
    with pytest.raises(NotFittedError):
        glassnet.evaluate(glassnet.TabularClassifier(), penguins_csv)
