import dataclasses
import errno
import hashlib
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import glassnet
from glassnet import GlassnetError, TabularClassifier, TabularRegressor
from glassnet.data.from_frame import as_table
from glassnet.serialization import container, keys, model_file

KEPT = Path(__file__).parent / "format-1"


@pytest.fixture(scope="module")
def frame(penguins_csv):
    frame = pd.read_csv(penguins_csv).dropna(subset="body_mass_g")
    hours = pd.to_timedelta(np.random.default_rng(0).permutation(len(frame)) * 7, "h")
    return frame.assign(seen=pd.Timestamp("2020-01-01") + hours, tagged=frame["year"] > 2007)


@pytest.fixture
def saved(frame, tmp_path):
    TabularClassifier(8, epochs=2, random_state=0).fit(frame.iloc[:, 1:], frame["species"]).save(
        tmp_path / "m.glassnet"
    )
    return tmp_path / "m.glassnet"


def opened(path):
    with safetensors.safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["glassnet"]), safetensors.numpy.load(path.read_bytes())


def signed(document, tensors):
    """A file with the checksum that docs/model-file.md defines."""
    data = safetensors.numpy.save(tensors, {"glassnet": json.dumps(document | {"sha256": "0" * 64})})
    return data.replace(b"0" * 64, hashlib.sha256(data).hexdigest().encode(), 1)


@pytest.mark.parametrize(("kind", "target"), [(TabularClassifier, "species"), (TabularRegressor, "body_mass_g")])
def test_a_loaded_model_is_the_saved_one(kind, target, frame, tmp_path):
    X, params = frame.drop(columns=target), {"epochs": np.int64(3), "column_kinds": {"year": "category"}}
    fitted = kind((9, 5), ("leaky_relu", "tanh"), leaky_slope=0.2, random_state=0, **params).fit(X, frame[target])
    fitted.save(tmp_path / "first")
    loaded = glassnet.load(str(tmp_path / "first"))
    method = "predict_proba" if kind is TabularClassifier else "predict"
    assert_array_equal(getattr(loaded, method)(X), getattr(fitted, method)(X))
    assert (type(loaded), loaded.get_params(), loaded.history_) == (kind, fitted.get_params(), fitted.history_)
    loaded.save(tmp_path / "second")
    assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()


FLOATS = st.floats(-1e150, 1e150) | st.sampled_from([np.nan, np.inf, -np.inf, 1e300])
CELLS = [FLOATS, st.integers(-5, 5), st.text(max_size=3), st.booleans(), st.datetimes(), st.just(1)]
COLUMNS = st.one_of(st.lists(st.none() | cells, min_size=16, max_size=16) for cells in CELLS)
LABELS = st.one_of(
    st.lists(cells, min_size=2, max_size=3, unique=True)
    for cells in (st.text(min_size=1, max_size=4), st.integers(-(2**63), 2**63 - 1), st.booleans())
)


@pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
@settings(max_examples=40)
@given(st.dictionaries(st.text(max_size=4), COLUMNS, min_size=1, max_size=3), st.none() | LABELS)
def test_any_table_and_labels_come_back_from_a_file(tmp_path_factory, X, labels):
    X = X | {"always used": np.arange(16) / 3}
    kinds = {name: "category" for name, cells in X.items() if any(isinstance(cell, str) for cell in cells)}
    kind, y = (TabularClassifier, (labels * 8)[:16]) if labels else (TabularRegressor, np.arange(16) ** 2)
    fitted = kind(3, epochs=2, n_members=2, column_kinds=kinds, random_state=0).fit(X, y)
    fitted.save(path := tmp_path_factory.mktemp("any") / "model")
    loaded = glassnet.load(path)
    assert_array_equal(loaded.predict(X), fitted.predict(X), strict=True)
    assert_array_equal(*(each.model_.outputs(as_table(X), print) for each in (loaded, fitted)))
    assert loaded.columns_ == fitted.columns_


def test_format_1_keeps_ensemble_weights_intervals_and_the_mark_of_an_interruption():
    rows = pd.read_csv(KEPT / "blended.csv")
    with pytest.warns(glassnet.DataWarning, match="interrupted"):
        loaded = glassnet.load(KEPT / "blended.glassnet")
    outputs = np.column_stack([loaded.predict(rows), loaded.predict_interval(rows, 0.8)])
    assert_allclose(outputs, rows[["prediction", "lower", "upper"]], rtol=1e-9)


@pytest.mark.filterwarnings("ignore::glassnet.DataWarning")  # the rows have wild values and unknown categories
@pytest.mark.parametrize("name", ["classifier", "regressor"])
def test_format_1_still_opens(name):
    """Never make these files again: they stand for the files that users have."""
    rows = pd.read_csv(KEPT / "rows.csv", dtype=str)
    loaded = glassnet.load(KEPT / f"{name}.glassnet")
    outputs = loaded.predict_proba(rows)[:, 0] if name == "classifier" else loaded.predict(rows)
    assert_allclose(outputs, rows[f"{name}_output"].astype(float), rtol=1e-9)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ["mlp-classifier", "mlp-regressor", "perceptron"])
def test_format_1_still_predicts_and_resumes(name):
    """Nor these."""
    rows, loaded = pd.read_csv(KEPT / "matrix.csv"), glassnet.load(KEPT / f"{name}.glassnet")
    X, y = rows[["a", "b"]], rows["amount" if name == "mlp-regressor" else "label"]
    output = getattr(
        loaded, {"mlp-classifier": "predict_proba", "perceptron": "decision_function"}.get(name, "predict")
    )
    assert_allclose(output(X).reshape(len(X), -1)[:, 0], rows[name], rtol=1e-9)
    (loaded.partial_fit if name == "perceptron" else loaded.fit)(X, y)
    assert_allclose(output(X).reshape(len(X), -1)[:, 0], rows[f"{name} resumed"], rtol=1e-7)


def test_values_that_json_would_change_come_back_as_they_were():
    given = {"a": [np.inf, -np.inf, {1: 2, "1": 3, False: 4}], "b": {"$float": "x"}, "c": {"$pairs": []}}
    given |= {"d": [0.5, np.inf, -np.inf], "e": [1e308, 1e308], "f": ["x", None, 1, True]}
    assert container.loads(text := container.dumps(given)) == given
    assert json.loads(text, parse_constant=pytest.fail)


def test_the_checksum_is_as_documented(saved):
    document, tensors = opened(saved)
    document["estimator"]["params"]["epochs"] = 77
    saved.write_bytes(signed(document, tensors))
    assert glassnet.load(saved).epochs == 77


def test_a_parameter_from_the_future_asks_for_an_upgrade(saved):
    document, tensors = opened(saved)
    document["estimator"]["params"]["unheard_of"] = 1
    saved.write_bytes(signed(document, tensors))
    with pytest.raises(GlassnetError, match="upgrade glassnet"):
        glassnet.load(saved)


def test_the_file_does_not_grow_with_the_rows(tmp_path):
    def size(rows):
        X = pd.DataFrame({"x": np.random.default_rng(0).random(rows), "name": [f"secret {n}" for n in range(rows)]})
        with pytest.warns(glassnet.DataWarning):
            TabularRegressor(8, epochs=1, n_members=1).fit(X, X["x"]).save(tmp_path / "m")
        assert b"secret" not in (tmp_path / "m").read_bytes()
        return (tmp_path / "m").stat().st_size

    assert size(40_000) < 1.05 * size(10_000)


def test_there_is_room_for_the_state_that_resumes_a_run(saved):
    state, moments = (
        {"steps": 12, "generator": np.random.default_rng(0).bit_generator.state},
        np.arange(6.0).reshape(2, 3).T,
    )
    model_file.write(dataclasses.replace(model_file.read(saved), resume=state, resume_arrays={"m": moments}), saved)
    assert model_file.read(saved).resume == state
    assert_array_equal(model_file.read(saved).resume_arrays["m"], moments)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:-1], "not a glassnet model, or is cut short"),
        (lambda data: b"", "not a glassnet model"),
        (lambda data: b"a,b\n1,2\n" * 9, "not a glassnet model"),
        (lambda data: safetensors.numpy.save({"w": np.ones(1)}), "not a glassnet model"),
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
        (lambda data: data.replace(b"Adelie", b"Adelia"), "checksum"),
        (lambda data: data.replace(b'format\\":2', b'format\\":3'), "format 3.*upgrade"),
    ],
)
def test_a_spoilt_file_is_refused_by_name(saved, spoil, message):
    saved.write_bytes(spoil(saved.read_bytes()))
    with pytest.raises(GlassnetError, match=rf"m\.glassnet .*{message}"):
        glassnet.load(saved)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda document, tensors: tensors.pop("networks.0.1.weights"),
        lambda document, tensors: tensors.update({"networks.0.0.biases": np.ones(3)}),
        lambda document, tensors: document["targets"][0]["labels"].pop(),
        lambda document, tensors: document["encoder"]["columns"][2]["numeric"][0]["means"].pop(),
        lambda document, tensors: document["encoder"]["columns"][2]["numeric"][0]["quantiles"].reverse(),
        lambda document, tensors: document["encoder"]["columns"][2]["numeric"][0].update(median="1"),
        lambda document, tensors: document["encoder"]["columns"][2].update(name="island"),
        lambda document, tensors: document["targets"][0].update(dtype="<U500000000"),
        lambda document, tensors: document["targets"][0].update(dtype="<U1"),
        lambda document, tensors: document["estimator"].update(params=[]),
        lambda document, tensors: document["history"]["curves"][0].update(best_epoch=99),
        lambda document, tensors: tensors["networks.0.0.weights"].fill(np.nan),
        lambda document, tensors: tensors.update({"networks.0.0.biases": np.ones(8, np.int8)}),
        lambda document, tensors: document["networks"].clear(),
        lambda document, tensors: tensors.update({"ensemble_weights": np.ones(99)}),
        lambda document, tensors: tensors.update({"ensemble_weights": tensors["ensemble_weights"] * np.nan}),
        lambda document, tensors: tensors.update({"intervals.0.sizes": np.ones(1)}),
        lambda document, tensors: document["networks"][0][-1].update(name="identity"),
        lambda document, tensors: document["encoder"].update(kind="other"),
    ],
)
def test_parts_that_do_not_fit_are_refused_even_with_a_good_checksum(saved, spoil):
    document, tensors = opened(saved)
    spoil(document, tensors)
    saved.write_bytes(signed(document, tensors))
    with pytest.raises(GlassnetError, match="does not describe a whole model"):
        glassnet.load(saved)


def test_a_failed_save_leaves_the_earlier_file(saved, monkeypatch):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    before, loaded = saved.read_bytes(), glassnet.load(saved).set_params(epochs=9)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*m\.glassnet"):
        loaded.save(saved)
    assert (saved.read_bytes(), list(saved.parent.iterdir())) == (before, [saved])


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        (list[float], [0.5, 1, 2.5], True),
        (list[float], [0.5, True, 2.5], False),
        (list[int], [-(2**63), 1, 2], False),
        (list[str | None], ["a", None, "b"], True),
        (list[str | None], ["a", 1, None], False),
        (list[list[int]], [["a"], [1]], False),
    ],
)
def test_every_item_of_a_list_must_have_its_type(kind, value, expected):
    assert keys.is_of(kind, value) is expected


def test_a_document_too_long_for_the_header_goes_in_a_tensor(saved, frame, monkeypatch):
    model = glassnet.load(saved)
    monkeypatch.setattr(container, "MOST_IN_METADATA", 1000)
    model.save(saved)
    assert len(safetensors.safe_open(saved, "numpy").metadata()["glassnet"]) < 200
    assert_array_equal(glassnet.load(saved).predict_proba(frame), model.predict_proba(frame))


def test_over_100_mb_of_text_is_saved(tmp_path):
    document = {"text": '"' * 51_000_000}
    model_file.MODEL.write(document, {}, tmp_path / "m")
    found, tensors = model_file.MODEL.read(tmp_path / "m")
    assert (found["text"] == document["text"], tensors) == (True, {})
