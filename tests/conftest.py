import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
# A shell starts its background jobs deaf to Ctrl-C, which some tests send.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def torch():
    if os.environ.get("CI"):  # there, a missing extra is a failure and not a skip
        return __import__("torch")
    return pytest.importorskip("torch")


@pytest.fixture(scope="session")
def penguins_csv():
    return Path(__file__).parents[1] / "examples" / "penguins.csv"
