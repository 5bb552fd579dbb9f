import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def birds(run):
    frame = pd.read_csv("penguins.csv")[::3].replace("Dream", "Rêve")
    frame["seen"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(len(frame)) % 30 * 5, "D")
    frame.to_csv("clean.csv", index=False)
    return frame
