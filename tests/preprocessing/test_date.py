"""A column of dates has one time zone and one spelling."""

from dataclasses import replace
from datetime import timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet
from glassnet import GlassnetError, TabularRegressor
from tests.commands import QUICK
from tests.conftest import is_older
from tests.preprocessing.encoding import assert_read_alike, extracted, fitted, table_of
from tests.tables import as_command, read

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
INSTANTS = pd.Series(pd.date_range("2023-01-01", periods=700, freq="13h", tz="UTC"))
NEW_YORK = INSTANTS.dt.tz_convert("America/New_York")
DAYS = pd.Series(pd.date_range("2021-02-01", periods=300))
SERIALS = (DAYS - pd.Timestamp("1899-12-30")).dt.days
UNIX = (INSTANTS - pd.Timestamp(0, tz="UTC")) // pd.Timedelta(seconds=1)
ZONED_FORMS = {
    "UTC": INSTANTS,
    "New York": NEW_YORK,
    "dateutil": INSTANTS.dt.tz_convert("dateutil/Europe/Paris"),
    "fixed offset": INSTANTS.dt.tz_convert(timezone(timedelta(hours=5, minutes=30))),
    "text with offsets": NEW_YORK.astype(str),
    "text from Santiago": INSTANTS.dt.tz_convert("America/Santiago").astype(str),
    "text with Z": INSTANTS.dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
    "text from two places": NEW_YORK.astype(str).where(INSTANTS.index % 2 == 0, INSTANTS.astype(str)),
    "objects": [each.to_pydatetime() for each in NEW_YORK],
    "seconds": UNIX,
    "milliseconds as text": (UNIX * 1000).astype(str),
    "nanoseconds": UNIX * 10**9,
}
if is_older("pandas", "3"):  # which itself fails on that zone
    del ZONED_FORMS["dateutil"]


@pytest.mark.parametrize("training", ZONED_FORMS.values(), ids=ZONED_FORMS)
def test_the_same_instants_are_read_alike(training):
    encoder = fitted(training)
    for cells in ZONED_FORMS.values():
        assert_read_alike(encoder, cells, training)


@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Adelaide", "Asia/Tokyo", "Asia/Kathmandu"])
@pytest.mark.parametrize("dtype", [None, str])
def test_the_model_reads_the_clock_of_its_zone(zone, dtype):
    local = INSTANTS.dt.tz_convert(zone)
    training = local.astype(dtype or local.dtype)
    on_the_clock = local.dt.tz_localize(None)
    assert_array_equal(extracted(fitted(training), INSTANTS), extracted(fitted(on_the_clock), on_the_clock))


def test_times_with_no_zone_are_on_the_models_clock():
    encoder = fitted(NEW_YORK)
    on_the_clock = NEW_YORK.dt.tz_localize(None)
    for cells in (on_the_clock, on_the_clock.astype(str)):
        assert_array_equal(extracted(encoder, cells, (notices := []).append), extracted(encoder, NEW_YORK))
        assert notices == ["Column 'c' has no time zone, so it is read in America/New_York, as in training."]


def test_a_model_with_no_zone_refuses_times_that_have_one():
    encoder = fitted(NEW_YORK.dt.tz_localize(None))
    for cells in (INSTANTS, NEW_YORK.astype(str), UNIX):
        with pytest.raises(GlassnetError, match="had no time zone in training"):
            extracted(encoder, cells)
    assert_read_alike(fitted(DAYS), DAYS.dt.tz_localize("Asia/Tokyo"), DAYS)


def test_a_model_of_format_1_reads_each_time_on_its_own_clock():
    on_the_clock = NEW_YORK.dt.tz_localize(None)
    encoder = replace(fitted(on_the_clock), zone=None)
    assert_read_alike(encoder, NEW_YORK, on_the_clock)
    assert_read_alike(encoder, NEW_YORK.astype(str), on_the_clock)


@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_saved_model_keeps_its_zone_for_any_file(run, monkeypatch, is_streamed):
    frame = pd.DataFrame({"when": NEW_YORK, "y": np.sin(NEW_YORK.dt.hour / 4)})
    in_utc = frame.assign(when=INSTANTS)
    frame.to_csv("local.csv", index=False)
    in_utc.to_parquet("utc.parquet")
    if is_streamed:
        monkeypatch.setattr("glassnet.limits.STREAMED_BYTES", 0)
    run(f"train local.csv --target y --out m {QUICK}")
    assert run("predict m utc.parquet").rows() == run("predict m local.csv").rows()
    model = glassnet.load("m")
    assert model.columns_["when"] == "date, in America/New_York"
    assert_array_equal(model.predict(glassnet.read_table("local.csv")), model.predict(in_utc))


@pytest.mark.parametrize(
    ("cells", "name"),
    [
        (SERIALS, "date"),
        (SERIALS, "t"),
        (SERIALS + 0.25, "OrderDate"),
        (SERIALS.sample(40, random_state=0), "shipped_on"),
        (SERIALS.repeat(3), "x"),
        ((SERIALS + 0.12345).sample(40, random_state=0), "seen"),
        (SERIALS.sample(80, random_state=0).sort_values(), "x"),
        ((UNIX / 86_400 + 25_569).sample(40, random_state=0), "x"),
        (SERIALS - 20_000, "DOB"),
        (UNIX.sample(frac=1, random_state=0), "x"),
        (UNIX - 700_000_000, "x"),
        (UNIX[:5] - 10**9, "timestamp"),
        (UNIX + 0.5, "createdAt"),
        (UNIX.where(UNIX.index % 9 > 0, 0), "last_login_time"),
    ],
)
def test_numbers_that_are_dates(cells, name):
    assert fitted(cells, name).is_temporal


@pytest.mark.parametrize(
    ("cells", "name"),
    [
        (np.random.default_rng(0).integers(40_000, 48_000, 5000), "salary"),
        (np.sort(np.random.default_rng(0).integers(40_000, 48_000, 500)), "salary"),
        (np.random.default_rng(0).integers(5000, 60_000, 300), "time"),
        (np.random.default_rng(0).integers(10**8, 4 * 10**9, 300), "revenue"),
        (np.random.default_rng(0).uniform(40_000, 48_000, 300).round(2), "x"),
        (SERIALS.repeat(3), "zip"),
        (UNIX.repeat(2), "account_no"),
        (np.random.default_rng(0).integers(12 * 10**11, 18 * 10**11, 30).repeat(9), "product"),
        (np.arange(300) % 31 + 1, "date"),
    ],
)
def test_numbers_that_are_no_dates(cells, name):
    assert fitted(cells, name).kind == "number"


def test_serial_dates_and_written_ones_stand_for_each_other():
    for training in (SERIALS, DAYS):
        for cells in (SERIALS, SERIALS.astype(str), DAYS, DAYS.astype(str)):
            assert_read_alike(fitted(training, "date"), cells, training)


def test_days_since_another_year_are_not_taken_for_a_spreadsheets():
    since_1970 = SERIALS - 25_569
    for training, cells in [(since_1970, DAYS), (DAYS, since_1970)]:
        with pytest.raises(GlassnetError, match="write it as in training"):
            extracted(fitted(training, "date"), cells)


@pytest.mark.parametrize("cells", [SERIALS + 1 / 3, UNIX.where(UNIX.index % 9 > 0, 0), UNIX * 10**9])
def test_a_graph_takes_the_numbers_of_training(cells):
    runtime = pytest.importorskip("onnxruntime")
    X = pd.DataFrame({"date": cells})
    model = TabularRegressor(n_members=2, epochs=3, random_state=0, n_jobs=1).fit(X, np.sin(cells.index))
    session = runtime.InferenceSession(model.to_onnx().SerializeToString())
    [predictions] = session.run(["prediction"], {"date": cells.to_numpy(float)})
    assert_allclose(predictions.ravel(), model.predict(X), atol=1e-5)


YEARS = pd.Series(pd.date_range("2017-01-01", "2024-12-31", freq="11D"))


@pytest.mark.parametrize(
    "dates",
    [
        YEARS,
        YEARS[::25],
        YEARS - pd.DateOffset(years=11),
        YEARS - pd.DateOffset(years=22),
        pd.Series(pd.date_range("2017-01-01", periods=60, freq="MS")),
        pd.Series(pd.date_range("2024-03-01", periods=31)),
    ],
)
@pytest.mark.parametrize("form", ["%y-%m-%d", "%y/%m/%d %H:%M", "%y-%b-%d"])
@as_command()
def test_a_short_year_that_may_be_first_must_be_settled(dates, form):
    text = dates.dt.strftime(form)
    with pytest.raises(GlassnetError, match="--dates year-first"):
        fitted(text)
    encoder = fitted(replace(table_of(text), year_first=True))
    assert_read_alike(encoder, text[:1], dates[:1])
    assert_read_alike(encoder, text, dates)


@pytest.mark.parametrize(
    "dates",
    [
        YEARS,
        pd.Series(pd.date_range("2024-03-10", periods=12)),
        pd.Series(pd.date_range("2017-01-31", periods=60, freq="ME")),
        pd.Series(pd.date_range("2017-01-01", periods=60, freq="BMS")),
    ],
)
def test_a_short_year_that_is_last(dates):
    text = dates.dt.strftime("%d.%m.%y")
    assert_read_alike(fitted(text), text, dates)
    assert_read_alike(fitted(text), ["23.03.27"], ["2027-03-23"])


def test_a_new_row_with_a_short_year_first_is_not_read_day_first():
    with pytest.raises(GlassnetError, match="may have the year or the day first"):
        extracted(fitted(YEARS), ["21-03-09"])
    assert_read_alike(fitted(YEARS), ["19-03-21"], ["2021-03-19"])


def test_the_option_for_a_year_that_is_first():
    assert_read_alike(fitted(YEARS), read("c\n21-03-09\n", dates="year-first"), ["2021-03-09"])


@pytest.mark.parametrize("zone", ["America/New_York", "America/Chicago", "Europe/London", "Europe/Paris"])
@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M %Z", "%Y-%m-%dT%H:%M%z[Some/Place]"])
def test_a_zone_may_be_written_as_a_word(zone, form):
    written = INSTANTS.dt.tz_convert(zone).dt.strftime(form)
    assert_read_alike(fitted(NEW_YORK), written, INSTANTS)
    assert_read_alike(fitted(written), written, INSTANTS)


@pytest.mark.parametrize("form", ["%Y%m%d%H", "%Y%m%d%H%M"])
def test_digits_that_begin_with_a_year_and_a_month_are_no_unix_times(form):
    assert fitted(INSTANTS.dt.strftime(form).astype(int), "date").kind == "number"


@pytest.mark.parametrize("name", ["response_time", "cpuTime", "mileage"])
def test_a_measurement_the_size_of_serial_dates_stays_a_number(name):
    assert fitted(SERIALS, name).kind == "number"


def test_quarters_are_dates():
    quarters = [f"{year}Q{quarter}" for year in range(2000, 2020) for quarter in range(1, 5)]
    model = glassnet.TabularRegressor(effort="fast").fit({"quarter": quarters}, np.arange(80.0), times="quarter")
    assert model.columns_["quarter"].startswith("date")
