"""Which values of a numeric target are outliers."""

import numpy as np
import pytest

from glassnet.data.from_frame import as_table
from glassnet.data.outliers import find_outliers

RANDOM = np.random.default_rng


def outlier_rows(values, weights=None, **inputs):
    noise = RANDOM(9).normal(size=len(values))
    found = find_outliers(values, weights, as_table({"id": np.arange(len(values)), "noise": noise, **inputs}))
    return [] if found is None else np.flatnonzero(found.is_outlier).tolist()


@pytest.mark.parametrize(
    ("n_rows", "wild"),
    [
        (2000, [1e6]),
        (2000, [-1e6]),
        (2000, [200]),
        (2000, [1e6, -1e5, 2e4, 1e300]),
        (2000, [2e4] * 15),
        (15, [1e6]),
        (40, [2e4, 3e4]),
    ],
)
def test_mistakes_are_found_even_in_the_first_rows(n_rows, wild):
    values = RANDOM(0).normal(20, 5, n_rows)
    values[: len(wild)] = wild
    assert outlier_rows(values) == list(range(len(wild)))


@pytest.mark.parametrize(
    "draw",
    [
        lambda random, n: random.lognormal(0, 2, n),
        lambda random, n: 1 + random.pareto(1.2, n),
        lambda random, n: (random.random(n) < 0.07) * random.lognormal(7, 1.7, n),
        lambda random, n: random.negative_binomial(0.1, 0.2, n).astype(float),
    ],
    ids=["lognormal", "Pareto", "claim amounts", "claim counts"],
)
@pytest.mark.parametrize("n_rows", [200, 2000])
def test_a_heavy_tail_seldom_loses_a_row(draw, n_rows):
    assert sum(bool(outlier_rows(draw(RANDOM(seed), n_rows))) for seed in range(200)) <= 3


def test_large_values_that_an_input_explains_are_kept():
    x = RANDOM(0).normal(20, 5, 2000)
    is_top = x > np.sort(x)[-6]
    values = np.where(is_top, 1000, 1) * RANDOM(1).normal(20, 2, 2000)
    assert len(outlier_rows(values)) == 5
    assert outlier_rows(values, x=x) == outlier_rows(values, plan=np.where(is_top, "enterprise", "basic")) == []
    values[7] = 1e9
    assert outlier_rows(values, x=x) == [7]
    x[7] = 1e4
    assert outlier_rows(values, x=x) == []


def test_a_row_that_stands_for_many_is_no_outlier():
    values = RANDOM(0).normal(20, 5, 100)
    values[3] = 1e4
    assert outlier_rows(values, np.ones(100)) == [3]
    assert outlier_rows(values, np.where(values > 100, 50.0, 1)) == []
