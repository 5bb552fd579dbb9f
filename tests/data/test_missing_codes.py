"""Which numbers stand for a missing value."""

import os

import numpy as np
import pytest

from glassnet.data.missing_codes import as_option, find_codes, listed_codes
from tests.tables import as_command

RANDOM = np.random.default_rng(0)
AMOUNTS = RANDOM.uniform(0, 10, 1000)
INCOMES = RANDOM.lognormal(10, 1, 1000)
AGES = RANDOM.integers(18, 70, 1000)
COUNTS = RANDOM.poisson(0.8, 1000)


@pytest.mark.parametrize("n_coded", [20, 400])
@pytest.mark.parametrize(
    ("values", "codes", "is_certain"),
    [
        (AMOUNTS, [-999], True),
        (AMOUNTS, [9999], True),
        (AMOUNTS - 5, [-9999, -99], True),
        (AMOUNTS, [-999.25], True),
        (AGES, [998, 999], True),
        (INCOMES, [-99], True),
        (RANDOM.normal(0, 2000, 1000), [-999], True),
        (AMOUNTS, [-1], False),
        (AGES, [-1], False),
        (AGES, [99], False),
        (RANDOM.integers(1, 6, 1000), [-9, -8], False),
        (INCOMES, [9999], False),
        (AMOUNTS, [-200], False),
        (AGES, [-3.4e38], False),
    ],
)
def test_codes_that_stand_apart(values, codes, is_certain, n_coded):
    found = find_codes(np.append(values, np.repeat(codes, n_coded)))
    assert found == ((codes, []) if is_certain else ([], codes))


def test_minus_one_below_counts_is_a_code():
    assert find_codes(np.append(COUNTS, [-1] * 20)).likely == [-1]


@pytest.mark.parametrize(
    "values",
    [
        RANDOM.integers(0, 100, 5000),
        RANDOM.integers(0, 1000, 5000),
        RANDOM.integers(-1, 20, 1000),
        RANDOM.normal(0, 60, 5000).round(),
        RANDOM.choice([-1, 0, 1], 1000),
        RANDOM.choice([-1, 1], 1000),
        np.append(1000 + AMOUNTS, [0] * 500),
        RANDOM.choice([9, 19, 29, 99, 999], 1000),
        RANDOM.choice([4.99, 9.99, 99.99], 1000),
        np.minimum(RANDOM.normal(80, 15, 1000).round(), 99),
    ],
)
def test_real_values_that_look_like_codes(values):
    assert find_codes(values) == ([], [])


def test_a_row_counts_as_often_as_it_weighs():
    values = np.array([1, 2, 3, 4, 5, 99])
    assert find_codes(values).likely == []
    assert find_codes(values, np.full(6, 30)).likely == [99]


@pytest.mark.parametrize(
    ("option", "numbers", "words"),
    [
        (None, None, None),
        ("none", [], []),
        (-5, [-5], None),
        (["-5", "NA"], [-5], ["NA"]),
        ({"Age": ["none"]}, [], []),
        ({"other": [1]}, None, None),
    ],
)
def test_the_option(option, numbers, words):
    assert listed_codes(option, "age") == (numbers, words)


def test_advice_has_every_code():
    assert as_option("my age", [-1.0, 99.0]) == "missing_values={'my age': [-1, 99]}"
    quote = '"' if os.name == "nt" else "'"
    with as_command():
        assert as_option("my age", [-1.0, 99.0]) == f"--missing-values {quote}my age=-1,my age=99{quote}"
