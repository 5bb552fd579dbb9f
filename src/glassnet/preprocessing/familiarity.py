"""How unlike training's a column's values are. It tells whether columns with no names are in their places."""

from collections.abc import Mapping

import numpy as np

from glassnet.data.table import Column, Table
from glassnet.errors import GlassnetError, ignore
from glassnet.preprocessing.base import ColumnEncoder

_MARGIN = 0.25  # of the training range, on each side of it


def unfamiliar_share(encoders: Mapping[str, ColumnEncoder], name: str, column: Column, table: Table) -> float:
    """Return the share of a column's rows that the encoder of this name cannot read, or has seen nothing like."""
    encoder = encoders[name]
    try:
        if not (encoder.numeric or encoder.one_hot):  # it is not yet fitted
            encoder.parse(column, table)
            return 0.0
        values, positions = encoder.extract(column, table, ignore)
    except GlassnetError:
        return 1.0
    if encoder.is_categorical:
        share_too_rare = 1 - sum(encoder.one_hot[0].frequencies or [1])  # which training did not keep either
        return max(0.0, float(np.mean(positions[0] < 0)) - share_too_rare)
    if encoder.is_temporal or not values:  # new rows are often later ones
        return 0.0
    quantiles = encoder.numeric[0].quantiles
    margin = _MARGIN * (quantiles[-1] - quantiles[0])
    return float(np.mean((values[0] < quantiles[0] - margin) | (values[0] > quantiles[-1] + margin)))
