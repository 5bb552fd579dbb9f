"""Rows ranked by their probability of one class: how many of it are caught, down to each threshold."""

from dataclasses import dataclass

import numpy as np

from glassnet.core import Array


@dataclass(frozen=True, eq=False)
class Ranking:
    """The weight of the rows that reach each threshold, from the highest threshold to the lowest."""

    thresholds: Array
    true_positives: Array
    false_positives: Array

    @classmethod
    def of(cls, is_positive: Array, scores: Array, weights: Array | None = None) -> "Ranking":
        """Rank some rows. Each distinct score is a threshold."""
        order = np.argsort(scores)[::-1]
        scores = scores[order]
        is_positive = is_positive[order]
        weights = np.ones(len(order)) if weights is None else weights[order]
        is_last_of_tie = np.append(scores[1:] != scores[:-1], True)
        true_positives = np.cumsum(weights * is_positive)
        false_positives = np.cumsum(weights * ~is_positive)
        return cls(scores[is_last_of_tie], true_positives[is_last_of_tie], false_positives[is_last_of_tie])

    @property
    def precision(self) -> Array:
        return np.asarray(self.true_positives / (self.true_positives + self.false_positives))

    @property
    def recall(self) -> Array:
        return np.asarray(self.true_positives / self.true_positives[-1])

    @property
    def flagged(self) -> Array:
        """The share of all the rows that reach each threshold."""
        totals = self.true_positives + self.false_positives
        return np.asarray(totals / totals[-1])

    def last_reaching(self, threshold: float) -> int | None:
        """Return the position of the lowest of its thresholds that is at least this one, or None if none is."""
        count = int(np.count_nonzero(self.thresholds >= threshold))
        return count - 1 if count else None

    def caught_in_top(self, shares: Array | float) -> Array:
        """Return the recall in these shares of the rows, from the top. Rows that tie are taken evenly."""
        return np.asarray(np.interp(shares, np.append(0, self.flagged), np.append(0, self.recall)))

    @property
    def average_precision(self) -> float:
        """The mean of the precisions at which the positive rows are caught."""
        return float(np.diff(self.recall, prepend=0) @ self.precision)
