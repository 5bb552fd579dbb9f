"""The whole job behind `glassnet train`: score on unseen rows first, then fit on every row."""

from collections.abc import Callable
from itertools import count

from glassnet.engines.contract import Engine
from glassnet.tables.kinds import Reading
from glassnet.tables.table import Table
from glassnet.tables.targets import Answers
from glassnet.training import scoring, tabular
from glassnet.training.recipe import Recipe


def score_then_fit(
    table: Table,
    readings: list[Reading],
    answers: Answers,
    recipe: Recipe,
    engine: Engine,
    seed: int,
    progress: Callable[[float], None],
) -> tuple[scoring.Scores | None, tabular.Fitted]:
    """There are no scores when rows are too few. The last fit is the one that an estimator makes with this seed."""
    splits, fits_started = scoring.scoring_splits(answers, seed), count()

    def fit(rows: Table, their_answers: Answers) -> tabular.Fitted:
        done = next(fits_started)
        return tabular.fit(
            rows,
            readings,
            their_answers,
            recipe,
            engine,
            seed,
            lambda share: progress((done + share) / (len(splits) + 1)),
        )

    scores = scoring.score_unseen(table, answers, splits, lambda *seen: fit(*seen).model) if splits else None
    return scores, fit(table, answers)
