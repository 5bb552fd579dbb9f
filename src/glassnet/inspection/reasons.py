"""The reasons for some predictions: each column's contribution and its value, and ways to rank them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from glassnet.core import Array
from glassnet.data.cell_text import cell_texts
from glassnet.data.table import Column
from glassnet.display import printable
from glassnet.errors import check_count, counted, listed

if TYPE_CHECKING:
    import polars as pl

_MOST_PRINTED = 5  # rows
_PRINTED_REASONS = 3


@dataclass(frozen=True, eq=False, repr=False)
class Reasons:
    """Feature attributions: how far each column pushed each predicted value, or a class's probability.

    As with SHAP values, a row's contributions add up to its output less a base value.

    Attributes
    ----------
    columns : list of str
    contributions : ndarray of shape (n_rows, n_columns)
    neutral : ndarray of shape (n_rows,)
        The base value: the output for a row whose inputs are all at their training means.
    output : ndarray of shape (n_rows,)
    label : label or None
        The class that is explained in every row. It is None for numbers, and where each row's predicted class is.

    Examples
    --------
    >>> import glassnet, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> reasons = glassnet.TabularRegressor(effort="fast").fit(X, 3 * X[:, 0] - X[:, 1]).reasons(X[:5])
    >>> np.allclose(reasons.neutral + reasons.contributions.sum(axis=1), reasons.output)
    True
    """

    columns: list[str]
    contributions: Array
    neutral: Array
    output: Array
    label: Any
    _cells: dict[str, Column]  # of the columns that the model reads

    def ranked(self, count: int) -> tuple[Array, Array]:
        """Return the indices and the contributions of the columns that pushed most, either way, as (rows, count).

        Examples
        --------
        >>> import glassnet, numpy as np
        >>> X = np.random.default_rng(0).normal(size=(200, 2))
        >>> model = glassnet.TabularRegressor(effort="fast", random_state=0).fit(X, 3 * X[:, 0] - X[:, 1])
        >>> indices, contributions = model.reasons([[1, 1], [0, 1]]).ranked(1)
        >>> indices.tolist()
        [[0], [1]]
        """
        check_count("the number of reasons", count)
        indices = np.argsort(-np.abs(self.contributions), axis=1, kind="stable")[:, :count]
        return indices, np.take_along_axis(self.contributions, indices, axis=1)

    def top(self, count: int = 3) -> list[dict[str, float]]:
        """Return, for each row, the columns that pushed most and their contributions, largest first.

        Examples
        --------
        >>> import glassnet, numpy as np
        >>> X = np.random.default_rng(0).normal(size=(200, 2))
        >>> model = glassnet.TabularRegressor(effort="fast", random_state=0).fit(X, 3 * X[:, 0] - X[:, 1])
        >>> [row] = model.reasons([[1, 1]]).top(2)
        >>> {name: round(contribution) for name, contribution in row.items()}
        {'x0': 3, 'x1': -1}
        """
        all_indices, all_contributions = self.ranked(count)
        rows = []
        for indices, contributions in zip(all_indices.tolist(), all_contributions.tolist(), strict=True):
            pairs = zip(indices, contributions, strict=True)
            rows.append({self.columns[index]: contribution for index, contribution in pairs if contribution})
        return rows

    def frame(self, count: int = 3) -> "pl.DataFrame":
        """Return a Polars dataframe with "reason_1", "reason_1_value" and "reason_1_effect", and so on, largest first.

        A value is text, or null if the cell is empty. All three are null where no more columns had an effect.

        Examples
        --------
        >>> import glassnet
        >>> model = glassnet.TabularClassifier(random_state=0).fit({"sky": ["grey", "blue"]}, ["wet", "dry"])
        >>> model.reasons({"sky": ["blue"]}).frame(1).row(0)[:2]
        ('sky', 'blue')
        """
        import polars as pl

        all_indices, all_effects = self.ranked(count)
        series = []
        for rank, (indices, effects) in enumerate(zip(all_indices.T, all_effects.T, strict=True), 1):
            name = f"reason_{rank}"
            has_no_effect = pl.Series(effects == 0)
            values = pl.Series(f"{name}_value", self._values(indices).tolist(), pl.String).replace("", None)
            own = [pl.Series(name, self.columns).gather(indices), values, pl.Series(f"{name}_effect", effects)]
            series += [each.set(has_no_effect, None) for each in own]
        return pl.DataFrame(series)

    def _values(self, indices: Array) -> Array:
        """Return the text of each row's cell in the column that it has an index for."""
        values = np.full(len(indices), "", object)
        for index in np.unique(indices):
            if column := self._cells.get(self.columns[index]):
                rows = np.flatnonzero(indices == index)
                values[rows] = cell_texts(column, rows)
        return values

    def __repr__(self) -> str:
        subject = "" if self.label is None else f", toward {listed([self.label])}"
        lines = [f"Reasons for {counted(len(self.output), 'row')}{subject}:"]
        for row, contributions in enumerate(self.top(_PRINTED_REASONS)[:_MOST_PRINTED]):
            phrases = []
            for name, contribution in contributions.items():
                [value] = cell_texts(self._cells[name], np.array([row]))
                cell = f"{name} = {value}" if value else f"{name} is missing"
                phrases.append(f"{cell} ({contribution:+.3g})")
            lines.append(printable(", ".join(phrases)))
        if len(self.output) > _MOST_PRINTED:
            lines.append("…")
        return "\n".join(lines)
