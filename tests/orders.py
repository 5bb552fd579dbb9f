"""A made-up table for the tests of large ones."""

import numpy as np
import polars as pl

ROWS = 12_000  # enough to stream


def orders(rows, seed=0):
    """`late` and `cost` follow from the others, with noise. Which `shop` matters how much is the same for any seed."""
    random, effects = np.random.default_rng(seed), np.random.default_rng(0).normal(size=30)
    a, b, shop, day = (
        *random.normal(size=(2, rows)).round(3),
        random.integers(30, size=rows),
        random.integers(700, size=rows),
    )
    nets = 2 * a + 1.5 * a * b + effects[shop]
    return pl.DataFrame(
        {
            "a": a,
            "b": pl.Series(b).scatter(range(0, rows, 50), None),
            "shop": [f"shop {each}" for each in shop],
            "day": np.datetime64("2023-01-01") + day,
            "late": np.where(2 * nets + random.logistic(size=rows) > 0, "yes", "no"),
            "cost": (1000 + 100 * nets + 30 * random.normal(size=rows)).round(2),
        }
    )
