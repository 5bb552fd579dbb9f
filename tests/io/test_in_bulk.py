"""Many spellings at once are read as each is alone."""

from itertools import product

import numpy as np
import pytest

from glassnet.io.dates import ParsedDates
from glassnet.io.numbers import ParsedNumbers


def spelt(*parts):
    return ["".join(each) for each in product(*parts)]


@pytest.mark.parametrize("odd", [[], ["\ud800"]])
def test_numbers(monkeypatch, odd):
    digits = "0 7 007 1.5 1,5 1.234 1,234 1,234.56 1.234,56 12,34,567 1'234 .5 5. 1e3 1,5E-3 1.2.3 12k 4:30 ４２ NA x"
    spellings = odd + spelt(
        ["", " ", "-", "+", "−", "$", "-$", "$-", "-$-", "+$", "€ ", "- $", "US$", "(", "Rs."],
        [*digits.split(), "1 234,5", "1\u202f234", "9" * 70, ""],
        ["", " ", "%", " €", "\u00a0€", "  €", "-", ",-", ")", " kg", "\n"],
    )
    expected = ParsedNumbers.read(spellings)
    monkeypatch.setattr("glassnet.io.numbers.FEWEST_IN_BULK", 1)
    numbers = ParsedNumbers.read(spellings)
    np.testing.assert_array_equal([numbers.point, numbers.comma], [expected.point, expected.comma])


@pytest.mark.parametrize("odd", [[], ["\ud800"]])
def test_dates(monkeypatch, odd):
    clocks = "0:00 00:59 9:05 12:30 13:00:59 23:59:60 24:00 123:00 1:5 7:08:09.5 7:08:09,123456789 7:08.5 7:08:"
    spellings = odd + spelt(
        ["1969-12-31", "03/04/24", "31.3.2024", "Tue, 5 Mar 2024", "2024-02-30", "31 Mar", "2024Q1", "NA"],
        [" ", "T", ",  ", ""],
        [*clocks.split(), ""],
        ["", " AM", "pm", " \u202fPM", "\u202fPM", "Z", " EST", "-05:30", " +0100", " PM UTC", " late"],
    )
    expected = ParsedDates.read(spellings)
    monkeypatch.setattr("glassnet.io.dates.FEWEST_IN_BULK", 1)
    dates = ParsedDates.read(spellings)
    for field in "by_day", "by_month", "by_year", "needs_order", "offsets":
        np.testing.assert_array_equal(getattr(dates, field), getattr(expected, field), strict=True)
