"""The compiled pass and the pass for one row are held to the encoder's matrix and NumPy."""

import pickle
import subprocess
import sys
import warnings
from dataclasses import replace
from datetime import date, datetime
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from glassnet import DataWarning, GlassnetError, TabularClassifier, TabularRegressor
from glassnet.core.activations import Activation
from glassnet.core.layers import Layer, Parameters
from glassnet.data.from_frame import as_table, only_row
from glassnet.errors import ignore
from glassnet.prediction import ensemble
from glassnet.preprocessing.crosses import Key
from tests.preprocessing import encoding

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")


def rows(n_rows, seed, reach=1.0):
    """Return columns of every kind. With more `reach`, they leave the training range and have new categories."""
    random = np.random.default_rng(seed)
    days = random.integers(0, 2000 * reach, n_rows)
    frame = pd.DataFrame(
        {
            "east": random.uniform(-reach, reach, n_rows),
            "north": random.uniform(-reach, reach, n_rows),
            "size": random.lognormal(0, reach, n_rows),
            "count": random.poisson(2 * reach, n_rows),
            "is_new": random.random(n_rows) < 0.3,
            "colour": random.choice(["red", "Green", "blue", None, "pink"][: 3 + int(reach)], n_rows),
            "shop": [f"shop{each}" for each in random.integers(0, 300 * reach, n_rows)],
            "grade": pd.Categorical(random.choice(list("abc"), n_rows), list("abc"), ordered=True),
            "when": pd.Timestamp("2015-01-01") + pd.to_timedelta(days * 86400 + random.integers(0, 86400, n_rows), "s"),
            "same": 1.0,
        }
    )
    frame.loc[random.random(n_rows) < 0.1, "size"] = np.nan
    if reach > 1:
        frame.loc[random.random(n_rows) < 0.1, ["north", "when"]] = np.nan
        frame.loc[:3, "east"] = [np.inf, -1e300, 1e-300, 0.0]
    return frame


def values_of(frame):
    squares = np.sin(14 * frame["east"]) * np.sin(14 * frame["north"]) > 0
    is_christmas = (frame["when"].dt.month == 12) & (frame["when"].dt.day == 25)
    return 4 * squares + 2 * frame["east"] + frame["size"].isna() + frame["is_new"] + 40 * is_christmas


TRAINING = rows(6000, 0)
NEW = rows(200, 1, reach=2.0)
VALUES = values_of(TRAINING)
CASES = {
    "numbers": (TabularRegressor(), VALUES),
    "counts": (TabularRegressor(loss="poisson", epochs=3), (VALUES + 3).round()),
    "two classes": (TabularClassifier(epochs=3, n_members=3), VALUES > 2),
    "many classes": (TabularClassifier(epochs=2, n_members=2), VALUES.rank() // 550),
    "several targets": (TabularClassifier(epochs=2, n_members=2), np.column_stack([VALUES > 1, VALUES > 3])),
    "odd layers": (TabularRegressor([70, 5, 9], ["tanh", "leaky_relu", "sigmoid"], epochs=2, n_members=2), VALUES),
}


@pytest.fixture(scope="module", params=CASES)
def fitted(request):
    estimator, y = CASES[request.param]
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return estimator.set_params(random_state=0, n_jobs=1).fit(TRAINING, y)


def plain_outputs(fitted_model, frame):
    notices = []
    return fitted_model.outputs(as_table(frame), notices.append), notices


def test_the_cases_have_all_that_the_quick_paths_repeat():
    estimator, y = CASES["numbers"]
    fitted_model = estimator.set_params(random_state=0, epochs=10).fit(TRAINING, y).model_
    assert any(cross.n_grids > 1 for cross in fitted_model.encoder.crosses)
    assert fitted_model.extrapolation
    assert fitted_model.encoder.columns[-2].holidays


def test_the_compiled_pass_gives_the_plain_outputs(fitted, monkeypatch):
    expected, expected_notices = plain_outputs(fitted.model_, NEW)
    monkeypatch.setattr(ensemble, "FEWEST_COMPILED_ROWS", 1)
    outputs, notices = plain_outputs(fitted.model_, NEW)
    assert_allclose(outputs, expected, rtol=1e-11, atol=1e-13)
    assert notices == expected_notices


def test_a_compiled_row_does_not_depend_on_its_neighbours_or_the_threads(fitted):
    order = np.random.default_rng(0).integers(len(NEW), size=ensemble.FEWEST_COMPILED_ROWS + 7)
    table = as_table(NEW.iloc[order])
    outputs = fitted.model_.outputs(table, ignore, n_jobs=1)
    _, firsts, codes = np.unique(order, return_index=True, return_inverse=True)
    assert_array_equal(outputs, outputs[firsts][codes])
    assert_array_equal(outputs, fitted.model_.outputs(table, ignore, n_jobs=3))


def test_one_row_gives_the_plain_outputs_and_notices(fitted):
    n_quick = 0
    for cells in NEW[:80].to_dict("records"):
        expected, expected_notices = plain_outputs(fitted.model_, [cells])
        notices = []
        outputs = fitted.model_.row_outputs(cells, notices.append)
        if outputs is not None:
            n_quick += 1
            assert_allclose(outputs, expected, rtol=1e-11, atol=1e-13)
            assert notices == expected_notices
    assert n_quick > 40


def test_a_row_may_come_in_any_container(fitted):
    expected = fitted.predict(TRAINING[:2])[:1]
    [cells] = TRAINING[:1].to_dict("records")
    as_columns = {name: [cell] for name, cell in cells.items()}
    in_other_case = {name.upper(): cell for name, cell in cells.items()}
    for row in cells, [cells], as_columns, in_other_case, TRAINING[:1], pl.DataFrame([cells]), [list(cells.values())]:
        assert_allclose(fitted.predict(row).astype(float), expected.astype(float), rtol=1e-11)


@pytest.mark.parametrize(
    "cell",
    [
        "2016-02-29",
        "2017-12-25 23:59",
        "2018-01-01T00:00:59",
        date(2016, 12, 31),
        datetime(2017, 3, 5, 6, 7, 8, 999_999),
        pd.Timestamp("2019-12-25 01:02:03.5"),
    ],
)
def test_a_plain_date_is_read_as_in_a_table(fitted, cell):
    encoder = fitted.model_.encoder.columns[-2]
    table = as_table({"when": [cell]})
    values, positions = encoder.extract(table.columns[0], table, ignore)
    assert encoder.extract_cell(cell) == np.concatenate(values + positions).tolist()


@pytest.mark.parametrize(
    "cell",
    [
        "2015-12-31T23:59:59.999Z",
        "2016-01-01 00:30+05:30",
        "2016-02-28T20:00:00-11:00",
        pd.Timestamp("2016-07-01 22:15", tz="America/New_York"),
    ],
)
def test_a_time_with_a_zone_is_read_as_in_a_table(cell):
    encoder = encoding.fitted(TRAINING["when"].dt.tz_localize("UTC"))
    assert encoder.extract_cell(cell) == encoding.extracted(encoder, [cell])[:, 0].tolist()
    assert encoder.extract_cell("2016-01-01 00:30") is None  # which gets a notice
    assert encoding.fitted(TRAINING["when"]).extract_cell(cell) is None  # and this an error


@pytest.mark.parametrize(("name", "cell"), [("when", "2017-02-30"), ("size", "large"), ("count", "3 kg")])
def test_a_bad_cell_of_one_row_is_refused(fitted, name, cell):
    [cells] = TRAINING[:1].to_dict("records")
    with pytest.raises(GlassnetError, match=f"column '{name}' holds .* such as '{cell}' in row 1"):
        fitted.predict(cells | {name: cell})


def test_a_row_that_lacks_a_column_is_refused(fitted):
    [cells] = TRAINING[:1].drop(columns="shop").to_dict("records")
    with pytest.raises(GlassnetError, match="lacks 1 column that the model needs: 'shop'"):
        fitted.predict(cells)


def test_a_remembered_cell_gives_its_notice_again(fitted):
    [cells] = TRAINING[:1].to_dict("records")
    for _ in range(2):
        with pytest.warns(DataWarning, match="rarely or never: 'mauve'"):
            fitted.predict(cells | {"colour": "mauve"})


def test_what_prediction_works_out_is_not_pickled(fitted):
    size = len(pickle.dumps(replace(fitted.model_)))
    expected = fitted.predict(TRAINING[:1])
    assert len(pickle.dumps(fitted.model_)) < 1.1 * size
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(TRAINING[:1]), expected)


def test_a_row_with_no_names_goes_by_position():
    X = np.random.default_rng(0).normal(size=(100, 3)).astype(np.float32)
    estimator = TabularRegressor(effort="fast", random_state=0).fit(X, X[:, 0])
    assert only_row(X[:1], ["a", "b", "c"], is_named=False) == dict(zip("abc", X[0].tolist(), strict=True))
    assert_allclose(estimator.predict(X[:1]), estimator.predict(X)[:1], rtol=1e-11)
    with pytest.raises(GlassnetError, match="X has 2 features"):
        estimator.predict(X[:1, :2])


def test_a_missing_value_code_in_one_row_is_missing():
    x = np.random.default_rng(0).normal(size=200).round(1) * 100
    x[:30] = -99
    estimator = TabularRegressor(effort="fast", missing_values=[-99], random_state=0).fit({"x": x}, np.abs(x) ** 0.5)
    assert_array_equal(estimator.predict({"x": -99}), estimator.predict({"x": None}))


def test_a_model_that_reads_no_column_predicts_in_every_way(monkeypatch):
    estimator = TabularRegressor(effort="fast", random_state=0).fit({"x": [1.0, 2.0, 3.0]}, [4.0, 5.0, 6.0])
    encoder = estimator.model_.encoder
    networks = [each.map(np.copy) for each in estimator.model_.networks]
    for network in networks:
        network.layers[0].weights = network.layers[0].weights[:1]
    ignored = TabularRegressor(column_kinds={"x": "ignore"}).fit({"x": [1, 2], "z": [1, 2]}, [1, 2]).model_.encoder
    blind = replace(estimator.model_, encoder=replace(encoder, columns=ignored.columns[:1]), networks=networks)
    blind = replace(blind, extrapolation=None)
    expected, _ = plain_outputs(blind, {"x": [1.0]})
    assert_allclose(blind.row_outputs({"x": 1.0}, ignore), expected)
    monkeypatch.setattr(ensemble, "FEWEST_COMPILED_ROWS", 1)
    assert_allclose(plain_outputs(blind, {"x": [1.0]})[0], expected)


@pytest.fixture(scope="module")
def crossed():
    estimator = TabularRegressor(epochs=1, n_members=1, random_state=0, n_jobs=1)
    return estimator.fit(TRAINING[["east", "north", "grade"]], VALUES).model_


def assert_the_passes_agree(fitted_model, monkeypatch):
    fitted_model.check()
    expected, _ = plain_outputs(fitted_model, TRAINING[:20])
    one_by_one = [fitted_model.row_outputs(cells, ignore)[0] for cells in TRAINING[:20].to_dict("records")]
    assert_allclose(one_by_one, expected, rtol=1e-11)
    monkeypatch.setattr(ensemble, "FEWEST_COMPILED_ROWS", 1)
    assert_allclose(plain_outputs(fitted_model, TRAINING[:20])[0], expected, rtol=1e-11)


@pytest.mark.parametrize("activation", ["relu", "sigmoid", "softmax"])
def test_networks_of_unequal_shapes_predict_in_every_way(crossed, activation, monkeypatch):
    random = np.random.default_rng(0)
    networks = []
    for hidden in [], [1], [3], [65], [9, 130]:
        sizes = [crossed.networks[0].sizes[0], *hidden, 1]
        layers = [Layer(random.normal(size=shape) / 9, None, Activation(activation)) for shape in pairwise(sizes)]
        layers[-1].activation = Activation("identity")
        networks.append(Parameters(layers))
    assert_the_passes_agree(replace(crossed, networks=networks, ensemble_weights=None), monkeypatch)


def with_key(fitted_model, key):
    first, *others = fitted_model.encoder.crosses
    crosses = [replace(first, keys=[key]), *others]
    return replace(fitted_model, encoder=replace(fitted_model.encoder, crosses=crosses))


def test_a_step_of_a_cross_always_fits_an_integer(crossed, monkeypatch):
    assert_the_passes_agree(with_key(crossed, Key("east", "value", 1e-300, [-6e20, -5e20])), monkeypatch)
    with pytest.raises(ValueError, match="a cross of its columns is malformed"):
        with_key(crossed, Key("east", "value", 1.0, [np.nan, 1.0])).check()


def test_a_column_that_has_a_part_twice_is_refused(crossed):
    """The compiled pass would take another part's numbers for its positions."""
    column = crossed.encoder.columns[-1]
    with pytest.raises(ValueError, match="has features that do not fit it"):
        replace(column, one_hot=column.one_hot * 2).check()


def test_known_and_new_groups_get_their_own_models():
    random = np.random.default_rng(0)
    people = np.arange(60).repeat(12)
    frame = pd.DataFrame({"patient": [f"p{each}" for each in people], "dose": random.normal(size=len(people))})
    y = 3 * random.normal(size=60)[people] + frame["dose"]
    estimator = TabularRegressor(effort="fast", random_state=0).fit(frame.assign(age=random.random(60)[people]), y)
    assert estimator.model_.for_new_groups
    cells = [{"patient": patient, "dose": 0.5, "age": 0.5} for patient in ("p3", "stranger", None)]
    one_by_one = [estimator.model_.row_outputs(each, ignore)[0] for each in cells]
    assert_allclose(one_by_one, estimator.predict(cells), rtol=1e-11)


@pytest.mark.parametrize(
    ("n_rows", "environment", "is_compiled"),
    [(1, "0", False), (5000, "0", False), (20_000, "0", True), (20_000, "1", False)],
)
def test_only_a_large_prediction_is_compiled(trained, penguins_csv, monkeypatch, n_rows, environment, is_compiled):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", environment)
    program = f"""
import sys, glassnet
rows = glassnet.read_table({str(penguins_csv)!r}).drop_nulls().sample({n_rows}, with_replacement=True, seed=0)
right = (glassnet.load({str(trained)!r}).predict(rows) == rows["species"].to_numpy()).mean()
print(right > 0.95, "glassnet.prediction.compiled" in sys.modules, "numba" in sys.modules)"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert printed.split() == ["True", str(is_compiled), str(n_rows >= ensemble.FEWEST_COMPILED_ROWS)]
