"""Refusing a Dask collection whose rows could part from their targets or their predictions.

With no client, Dask shuffles through a file on disk, and the rows come back in a new order each time. It also shuffles
once for each set of columns that is wanted. Its other methods keep one order. This file imports no Dask.
"""

from typing import Any

from glassnet.errors import GlassnetError

_DISK_SHUFFLE_KEY = "zpartd-"  # how the name of one of its tasks begins
_RENUMBERING = "BlockwiseMerge", "BroadcastJoin", "ResetIndex"


def varying_order_error() -> GlassnetError:
    return GlassnetError(
        "Dask gives merged or shuffled rows a new order each time, so they would be paired with other rows' values;"
        ' start a Dask client, or first call dask.config.set({"dataframe.shuffle.method": "tasks"})'
    )


def order_varies(data: Any) -> bool:
    """Return whether it is a Dask collection that is shuffled on disk."""
    if not hasattr(type(data), "__dask_graph__"):
        return False
    if hasattr(data, "expr"):
        return _has_disk_shuffle(data.expr.lower_completely())
    return any(_DISK_SHUFFLE_KEY in str(key) for key in data.__dask_graph__())


def refuse_varying_order(data: Any) -> None:
    """Refuse to gather such a collection by itself."""
    if order_varies(data):
        raise varying_order_error()


def is_renumbered(frame: Any) -> bool:
    """Return whether a Dask dataframe's index is made after a shuffle on disk, and so identifies no row."""
    for step in frame.expr.lower_completely().walk():
        drops_index = "ignore_index" in step._parameters and step.operand("ignore_index")
        if (drops_index or type(step).__name__ in _RENUMBERING) and _has_disk_shuffle(step):
            return True
    return False


def _has_disk_shuffle(expression: Any) -> bool:
    return any(type(step).__name__ == "DiskShuffle" for step in expression.walk())
