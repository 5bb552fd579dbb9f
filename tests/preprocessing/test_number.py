"""A column of numbers has one currency or unit."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from glassnet import GlassnetError, TabularRegressor
from glassnet.data.from_frame import as_table
from tests.preprocessing.encoding import extracted, fitted
from tests.tables import cells, read

AMOUNTS = np.random.default_rng(0).integers(45, 110, 400)


def written(form):
    return [form.format(each) for each in AMOUNTS]


@pytest.mark.parametrize("form", ["{},-", "{},--", "{},– €", "€ {},-", "{}.-", "Fr. {}.–", "{}:-", "{},- Kč"])
def test_a_dash_for_the_cents_is_no_minus(form):
    assert_array_equal(extracted(fitted(written(form)), written(form)), [AMOUNTS])


def test_a_dash_for_the_cents_shows_the_decimal_mark():
    prices = ["1.200,-", "12,-", "3.750", "-4,-"]
    assert_array_equal(extracted(fitted(prices), prices), [[1200, 12, 3750, -4]])


@pytest.mark.parametrize("grades", [["1", "1-", "2"], ["1+", "1", "1-", "2+", "2", "2-", "3"], [*"123456789", "10-"]])
def test_grades_are_categories(grades):
    assert fitted(grades * 9).one_hot[0].categories == sorted(grades)


def test_a_bare_dash_beside_cents_is_unclear():
    with pytest.raises(GlassnetError, match="may be a price with no cents, or negative"):
        fitted(written("{}-") + written("{},50"))


def test_a_ledgers_minus_follows_the_number():
    encoder = fitted(["120.50", "3-", "1,200.00-", "75"])
    assert_array_equal(extracted(encoder, ["3-", "12.50-"]), [[-3, -12.5]])
    with pytest.raises(GlassnetError, match="'2-' in row 1"):
        extracted(fitted([1, 2, 3]), ["2-"])


@pytest.mark.parametrize(
    "forms",
    [
        ("{} JPY", "{} EUR"),
        ("${}", "¥{}"),
        ("USD {}", "{} €"),
        ("{} SEK", "{} NOK"),
        ("${}", "C${}"),
        ("${} USD", "${} CAD"),
        ("{} euros", "{} dollars"),
        ("{} kr", "{} zł"),
        ("${}", "{}%"),
        ("{} kg", "{} lb"),
        ("{} kg", "${}"),
        ("{}°C", "{}°F"),
        ("{} RON", "{} BGN"),
        ("₱{}", "${}"),
        ("{}円", "{}元"),
        ("{} mg", "{} mcg"),
        ("{}.5 V", "{}.5 mV"),
        ("${}/hr", "${}/yr"),
    ],
)
def test_two_currencies_or_units_are_an_error(forms):
    one, other = map(written, forms)
    for training in (one + other, one + other[:9]):
        with pytest.raises(GlassnetError, match="column 'c'"):
            fitted(training)
    for kind in (None, "number"):
        with pytest.raises(GlassnetError, match="column 'c'"):
            extracted(fitted(one, kind=kind), other[:1])


def test_one_currency_has_several_spellings_or_none():
    encoder = fitted(written("${}") + written("{} USD"))
    assert_array_equal(extracted(encoder, ["US$5", "$6", "7"]), [[5, 6, 7]])
    with pytest.raises(GlassnetError, match=r"is in \$, but has values in CAD"):
        extracted(encoder, ["5 CAD"])


def test_percentages_and_fractions_are_not_mixed():
    with pytest.raises(GlassnetError, match="had fractions in training"):
        extracted(fitted(AMOUNTS / 100), ["40%"])
    with pytest.raises(GlassnetError, match="beside fractions"):
        fitted([*written("{}%"), "0.4"])


@pytest.mark.parametrize("form", ["{} kg", "{}", "{}.5", "${}"])
@pytest.mark.parametrize("n_notes", [5, 6, 20, 300])
def test_notes_among_measurements_are_an_error(form, n_notes):
    notes = [f"not weighed ({chr(97 + n % 26)}{chr(97 + n // 26)})" for n in range(n_notes)]
    weights = written(form) * 7 + (notes * 60)[:300]
    with pytest.raises(GlassnetError, match="holds numbers, but has something else in 300 rows"):
        fitted(weights)
    assert_array_equal(np.isnan(extracted(fitted(weights, kind="number"), weights[2799:2801])), [[False, True]])


def test_codes_among_whole_numbers_are_no_notes():
    assert fitted(written("{}") + written("{}a")[:80]).kind == "category"
    assert fitted([f"{row}{seat}" for row in range(1, 30) for seat in "AGLMT"] * 3).kind == "category"


def test_infinity_is_a_missing_value():
    runtime = pytest.importorskip("onnxruntime")
    missing = np.where(np.arange(400) % 7, AMOUNTS, np.nan)
    infinite = np.where(np.isnan(missing), np.inf * (AMOUNTS - 70.5), missing)
    assert fitted(infinite) == fitted(missing)
    model = TabularRegressor(n_members=2, epochs=3, random_state=0, n_jobs=1).fit({"c": infinite}, AMOUNTS / 2)
    session = runtime.InferenceSession(model.to_onnx().SerializeToString())
    assert_allclose(session.run(["prediction"], {"c": infinite})[0].ravel(), model.predict({"c": missing}), rtol=1e-5)


@pytest.mark.parametrize("first", [1234567890123456789, 9934567890123456789, 10**22])
@pytest.mark.parametrize("gap", [[], [None]])
def test_long_codes_stay_apart(first, gap):
    codes = [first, first + 1, first + 2, *gap]
    tables = [
        read("c,x\n" + "".join(f"{code or ''},1\n" for code in codes)),
        as_table({"c": codes}),
        as_table({"c": [code or np.nan for code in codes]}),
        as_table(pd.DataFrame({"c": codes}, dtype=object)),
        as_table(pl.DataFrame({"c": codes}, schema={"c": pl.Int128}).cast(pl.Decimal(30, 0))),
    ]
    for table in tables:
        assert cells(table.columns[0])[:3] == [str(code) for code in codes[:3]]


def test_numbers_too_large_to_scale_are_refused():
    with pytest.raises(GlassnetError, match="divide it by a power of ten"):
        fitted(AMOUNTS * 1e306)


@pytest.mark.parametrize(
    ("form", "factor"), [("${}k", 1e3), ("${}M", 1e6), ("$ {} million", 1e6), ("{}bn USD", 1e9), ("${}", 1)]
)
def test_an_amount_may_have_a_multiplier(form, factor):
    encoder = fitted(written("${}k") + written("${}"))
    assert_array_equal(extracted(encoder, written(form)), [AMOUNTS * factor])


def test_a_currency_may_come_with_a_unit():
    encoder = fitted(written("${}/hr"))
    assert_array_equal(extracted(encoder, written("${}/hr")), [AMOUNTS])
    with pytest.raises(GlassnetError, match="has values in €"):
        extracted(encoder, written("€{}/hr"))


def test_thousands_beside_plain_numbers_are_an_error():
    with pytest.raises(GlassnetError, match="mixes the units 'k', 'none'"):
        fitted(written("{}k") + written("{}"))
    assert fitted([*written("{}k"), "0"]).unit == "k"


def test_flats_are_no_measurements():
    assert fitted(written("{}A") + written("{}B")).kind == "category"


def test_measurements_with_notes_in_half_of_the_rows_are_an_error():
    with pytest.raises(GlassnetError, match="such as 'refused'"):
        fitted(written("{}.5") + ["refused", "away"] * 200)
