"""What the tests of Dask share. Importing it skips a test file where Dask is not installed."""

from tests.conftest import extra
from tests.orders import orders

dask, dd, da, distributed = map(extra, ["dask", "dask.dataframe", "dask.array", "distributed"])
QUICK = {"hidden_layer_sizes": (16,), "epochs": 2, "n_members": 2, "random_state": 0}
INPUTS = ["a", "b", "shop", "day"]
TABLE, NEW = orders(12_000).to_pandas(), orders(20_000, seed=1).to_pandas()


def partitioned(frame, count=5):
    return dd.from_pandas(frame.reset_index(drop=True), npartitions=count)
