"""The whole job behind `glassnet train`: score on unseen rows first, then fit on every row."""

import time
from collections.abc import Callable
from itertools import count

from glassnet.engines.contract import Engine
from glassnet.tables.dataset import Dataset
from glassnet.tables.kinds import Reading
from glassnet.training.tabular import fitting, scoring
from glassnet.training.tabular.recipe import Recipe
from glassnet.training.tabular.repeats import with_copies_grouped


def score_then_fit(
    data: Dataset,
    readings: list[Reading],
    recipe: Recipe,
    engine: Engine,
    seed: int,
    deadline: float,
    progress: Callable[[float], None],
) -> tuple[list[scoring.Scores], fitting.Fitted]:
    """Each target's scores, unless rows are too few. The last fit is the one that an estimator makes with this seed."""
    splits, fits_started = scoring.scoring_splits(with_copies_grouped(data, readings), seed), count()

    def fit(rows: Dataset) -> fitting.Fitted:
        done, fits, now = next(fits_started), len(splits) + 1, time.monotonic()
        # A scoring fit must leave time to predict.
        its_deadline = now + (deadline - now) / (fits - done) * (0.8 if done < len(splits) else 1)
        return fitting.fit(
            rows, readings, recipe, engine, seed, its_deadline, lambda share: progress((done + share) / fits)
        )

    scores = scoring.score_unseen(data, splits, lambda seen: fit(seen).model) if splits else []
    return scores, fit(data)
