"""Every kind of column in one table, under each way to score it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import glassnet

pytestmark = pytest.mark.filterwarnings("ignore::glassnet.DataWarning")


def sales(n_rows):
    random = np.random.default_rng(0)
    words = random.choice(
        ["quiet", "busy", "rainy", "sunny", "market", "day", "street", "fair", "closed", "road"], (n_rows, 5)
    )
    customer = random.integers(n_rows // 6, size=n_rows)
    amount = 50 + 8 * (words == "fair").any(axis=1) + 2 * np.sin(customer) + random.normal(size=n_rows)
    return pd.DataFrame(
        {
            "day": pd.Timestamp("2021-01-01") + pd.to_timedelta(np.arange(n_rows) * 1000 // n_rows, "D"),
            "note": [" ".join(each) for each in words],
            "title": [f"the {each[0]} {each[1]} {each[2]}" for each in words[random.integers(150, size=n_rows)]],
            "customer_id": 7 * customer,
            "shop": random.choice(["north", "south", "east"], n_rows),
            "wait": pd.to_timedelta(random.integers(900, size=n_rows), "s"),
            "w": random.uniform(1, 2, n_rows),
            "amount": amount,
        }
    )


@pytest.mark.parametrize(
    ("options", "is_streamed"),
    [
        ({}, False),
        ({"time": "day", "weight": "w", "loss": "quantile", "quantile": 0.8}, False),
        ({"time": "day", "task": "classification"}, False),
        ({"group": "shop"}, False),
        ({"time": "day"}, True),
    ],
)
def test_text_is_learned_beside_every_other_kind(run, streamed, options, is_streamed):
    frame = sales(6000 if is_streamed else 900)
    if "task" in options:
        frame["amount"] = frame["amount"] > 54
    frame.to_csv("sales.csv", index=False)
    if is_streamed:
        streamed()
    result = glassnet.train("sales.csv", "amount", out="m", hidden_layer_sizes=16, epochs=15, n_members=2, **options)
    error = "log_loss" if "task" in options else "mae"
    assert result.metrics[error] < 0.7 * result.baseline[error]
    assert next(iter(result.report().importance())) == "note"
    assert_array_equal(glassnet.load("m").predict(frame[:5]), result.model.predict(frame[:5]))
    assert result.model.to_onnx().graph.input
