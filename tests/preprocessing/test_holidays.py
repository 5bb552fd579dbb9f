"""The calendar's rules against dateutil and pandas, and what is learned of them."""

import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter
from numpy.testing import assert_array_equal
from pandas.tseries import holiday as known

from glassnet import TabularClassifier, TabularRegressor, load
from glassnet.preprocessing import holidays
from tests.serialization.test_onnx import assert_agrees

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")
RULES = {
    "Nov 4th Thu": known.USThanksgivingDay,
    "May last Mon": known.USMemorialDay,
    "Easter -2": known.GoodFriday,
    "Nov 4th Thu +1": known.Holiday("", month=11, day=1, offset=[known.USThanksgivingDay.offset, pd.offsets.Day()]),
    "Dec 25": known.Holiday("", month=12, day=25),
    "Jul 4 or nearest weekday": known.Holiday("", month=7, day=4, observance=known.nearest_workday),
    "Jan 1 or next weekday": known.Holiday("", month=1, day=1, observance=known.next_monday),
}
DATES = pd.date_range("2010-01-01", "2021-12-31")
IS_OFF = DATES.isin(np.concatenate([rule.dates(DATES[0], DATES[-1]) for rule in RULES.values()]))


def days_of(dates):
    return np.array(dates, "datetime64[D]").astype(int)


def test_easter_is_dateutils():
    assert_array_equal(holidays.easter(holidays.YEARS), days_of([easter(int(year)) for year in holidays.YEARS]))


@pytest.mark.parametrize("name", RULES)
def test_a_rule_has_the_days_that_pandas_gives(name):
    dates = pd.date_range("1972-01-01", "2060-12-31")
    ours = dates[holidays.holiday_positions([name], days_of(dates)) == 0]
    assert_array_equal(days_of(ours), days_of(RULES[name].dates(dates[0], dates[-1])))


def test_days_of_every_month():
    positions = holidays.holiday_positions(["day 15", "last day"], days_of(DATES))
    assert_array_equal(positions, np.select([DATES.day == 15, DATES.is_month_end], [0, 1], -1))


def test_the_rules_are_found_beside_a_trend_and_weekends():
    noise = np.random.default_rng(0).normal(size=len(DATES))
    sales = np.arange(len(DATES)) / 100 + 9 * (DATES.day_of_week > 4) - 8 * IS_OFF + noise
    found = holidays.find_holidays(days_of(DATES).astype(float), [sales], None)
    assert set(found[: len(RULES)]) == set(RULES)
    assert len(found) <= len(RULES) + 2


def test_noise_a_rare_class_and_one_wild_day_make_no_holiday():
    random = np.random.default_rng(0)
    noise = random.normal(size=len(DATES))
    series = [noise, 1.0 * (random.random(len(DATES)) < 0.02), noise + 1000 * (DATES == "2015-12-25")]
    assert holidays.find_holidays(days_of(DATES).astype(float), series, None) == []


def test_holidays_are_predicted_in_later_years_also_when_saved_or_exported(tmp_path):
    rows = pd.DataFrame({"day": DATES})
    sales = 20 - 8 * IS_OFF + np.random.default_rng(0).normal(size=len(DATES))
    is_late = DATES.year > 2018
    model = TabularRegressor(n_members=2, random_state=0).fit(rows[~is_late], sales[~is_late], times="day")
    predictions = model.predict(rows[is_late])
    assert np.abs(predictions - (20 - 8 * IS_OFF[is_late])).max() < 3
    assert "holidays, such as" in model.columns_["day"]
    model.save(tmp_path / "sales.glassnet")
    assert_array_equal(load(tmp_path / "sales.glassnet").predict(rows[is_late]), predictions)
    assert_agrees(model, rows[is_late].mask(rows["day"] == "2020-03-03"))


def test_classes_have_holidays_too():
    days = DATES[:1500].repeat(6)
    is_late = np.random.default_rng(0).random(len(days)) < np.where((days.month == 12) & (days.day == 25), 0, 0.85)
    model = TabularClassifier(n_members=1, epochs=1, random_state=0).fit({"day": days}, is_late)
    assert model.model_.encoder.columns[0].holidays[0] == "Dec 25"
