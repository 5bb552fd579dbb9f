import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def shops():
    """A table, and an amount that depends on three of its four columns."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(1000, 3)), columns=["a", "b", "noise"])
    X["shop"] = random.choice(["P", "Q"], 1000)
    return X, 2 * X["a"] + np.abs(X["b"]) + 3 * (X["shop"] == "P") + random.normal(size=1000)
