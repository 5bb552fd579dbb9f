"""A column of durations has one unit."""

import datetime
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet
from glassnet import GlassnetError
from tests.commands import QUICK
from tests.preprocessing.encoding import assert_read_alike, extracted, fitted
from tests.tables import column, read, workbook

SECONDS = np.random.default_rng(0).integers(600, 900_000, 80)
DURATIONS = pd.Series(pd.to_timedelta(SECONDS, "s"))
FORMS = {
    "dataframe": DURATIONS,
    "pandas's text": DURATIONS.astype(str),
    "Python's": [datetime.timedelta(seconds=int(each)) for each in SECONDS],
    "ISO 8601": [each.isoformat() for each in DURATIONS],
    "words": [f"{each // 3600}h {each // 60 % 60}m {each % 60}s" for each in SECONDS],
    "workbook": read(workbook(sheet=[["c"], *([each.to_pytimedelta()] for each in DURATIONS)])),
}


@pytest.mark.parametrize(
    ("spelling", "seconds"),
    [
        *[(text, 5400) for text in ("1:30:00", "PT1H30M", "PT1.5H", "1h30m", "1 hour and 30 minutes", "1:30 AM")],
        *[(text, 91_800) for text in ("1 day, 1:30:00", "1 days 01:30:00", "1.01:30:00", "25:30:00", "P1DT1H30M")],
        *[(text, -3600) for text in ("-1 days +23:00:00", "-1 day, 23:00:00", "-1:00:00", "-PT1H")],
        ("1:23.5", 83.5),
        ("12:05 am", 300),
        ("2 PM", 50_400),
    ],
)
def test_spellings(spelling, seconds):
    assert column([spelling, "0:00:01"]).numbers(None)[0].tolist() == [seconds, 1]


@pytest.mark.parametrize("training", FORMS.values(), ids=FORMS)
def test_durations_are_seconds_in_any_form(training):
    encoder = fitted(training)
    for cells in FORMS.values():
        assert_allclose(extracted(encoder, cells), [SECONDS])


@pytest.mark.parametrize(
    ("training", "alone", "seconds"),
    [
        (["59:30", "1:00:30"], "59:30", 3570),
        (["3:10", "12:00", "19:45", "1:30:00", "2:05:00"], "3:10", 190),
        (["14:30", "9:15", "14:30:15"], "9:15", 33_300),
        (["0:45:00", "1:10:00"], "59:30", 3570),
        (["0:45:00", "1:10:00"], "1:05", 3900),
        ([datetime.time(0, 5), datetime.time(23, 30)], "14:30", 52_200),
    ],
)
def test_one_colon_is_read_as_in_training(training, alone, seconds):
    assert_allclose(extracted(fitted(training), [alone]), [[seconds]])


def test_one_colon_that_could_be_either_is_refused():
    with pytest.raises(GlassnetError, match="write them like 0:59:30"):
        extracted(fitted(["0:00:20", "6:00:00"]), ["3:10"])


def test_training_with_one_colon_throughout():
    assert_read_alike(fitted(["08:15", "17:30"]), [datetime.time(14, 30)], [14.5])
    assert_read_alike(fitted(["08:15", "17:30"]), ["2:30 PM"], ["14:30"])
    assert_allclose(extracted(fitted(["40:15", "58:30"]), ["59:30", "1:00:30"]), [[59.5, 60.5]])


@pytest.mark.parametrize(("training", "cells"), [(DURATIONS, SECONDS / 86_400), (["08:15", "17:30"], [0.6])])
def test_numbers_with_no_unit_are_refused(training, cells):
    with pytest.raises(GlassnetError, match="numbers with no unit"):
        extracted(fitted(training), cells)


def test_a_model_of_plain_numbers_refuses_durations():
    for cells in FORMS.values():
        with pytest.raises(GlassnetError, match="column 'c'"):
            extracted(fitted(SECONDS / 60), cells)


def test_a_model_of_format_1_reads_them_as_it_did():
    encoder = replace(fitted(SECONDS / 60), symbol=None)
    assert_allclose(extracted(encoder, DURATIONS), [SECONDS])
    assert_allclose(extracted(encoder, FORMS["workbook"]), [SECONDS / 3600])


def test_numbers_in_a_unit_of_time():
    days = [f"{n} days" for n in range(2, 30)]
    assert_allclose(extracted(fitted(days), pd.to_timedelta([36], "h")), [[1.5]])
    assert_allclose(extracted(fitted(days), ["1 day", "2 weeks"]), [[1, 14]])
    assert_allclose(extracted(fitted(DURATIONS), days[:1]), [[2 * 86_400]])
    assert_allclose(extracted(fitted(["1 day", *days]), ["36h"]), [[1.5 * 86_400]])


def test_words_among_durations():
    cells = [*DURATIONS.astype(str), "DNF"]
    with pytest.raises(GlassnetError, match="'DNF' in row 81"):
        fitted(cells)
    for kind in ("duration", "number"):
        assert_array_equal(extracted(fitted(cells, kind=kind), cells[-2:]), [[SECONDS[-1], np.nan]])
    assert fitted(["1 day", "1 week", "never"] * 9).kind == "category"
    assert fitted(["1d", "1w", "1m", "3m"] * 9).kind == "category"


@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_saved_model_reads_any_file_alike(run, monkeypatch, is_streamed):
    frame = pd.DataFrame({"c": DURATIONS, "y": np.log(SECONDS)})
    frame.to_parquet("a.parquet")
    frame.to_csv("a.csv", index=False)
    with open("a.xlsx", "wb") as file:  # noqa: PTH123
        file.write(workbook(sheet=[["c"], *([each.to_pytimedelta()] for each in DURATIONS)]))
    if is_streamed:
        monkeypatch.setattr("glassnet.limits.STREAMED_CELLS", 0)
    run(f"train a.parquet --target y --out m {QUICK}")
    assert run("predict m a.csv").rows() == run("predict m a.xlsx").rows() == run("predict m a.parquet").rows()
    model = glassnet.load("m")
    assert_array_equal(model.predict(glassnet.read_table("a.xlsx")), model.predict(frame))
