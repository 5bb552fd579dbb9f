"""The whole job behind `glassnet train`: fit on every row, then fit again without some and score on those."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from glassnet import __version__
from glassnet.engines.contract import Engine
from glassnet.errors import GlassnetError
from glassnet.tables.dataset import Dataset
from glassnet.tables.kinds import Reading
from glassnet.training.tabular import fitting, scoring
from glassnet.training.tabular.fitting import Fitted
from glassnet.training.tabular.journal import Journal
from glassnet.training.tabular.recipe import Recipe

_SCORING_SHARE = 0.8  # of a scoring fit's time, which must leave some to predict


@dataclass(eq=False)
class Study:
    data: Dataset
    readings: list[Reading]
    splits: list[scoring.Split]
    recipe: Recipe
    seed: int
    journal: Journal = field(default_factory=Journal)
    _so_far: Callable[[], Fitted | None] = lambda: None

    @cached_property
    def fingerprint(self) -> str:
        """Of all that decides its results."""
        data, digest = self.data, hashlib.sha256(repr((__version__, self.recipe, self.seed, self.readings)).encode())
        for column in data.table.columns:
            digest.update(repr(column.spellings).encode(errors="replace"))
        arrays = [column.values for column in data.table.columns] + [each.values for each in data.answers]
        for array in [*arrays, data.weights, data.groups, data.times, *(split.unseen for split in self.splits)]:
            digest.update(b"none" if array is None else np.ascontiguousarray(array).view(np.uint8).data)
        return digest.hexdigest()

    def run(
        self, engine: Engine, deadline: float, progress: Callable[[float], None]
    ) -> tuple[Fitted, list[scoring.Trial] | GlassnetError]:
        """The fit that an estimator makes with this seed, and the trials that score it, or what prevented them.

        The model comes first, so that an interrupted run has spent its time on that.
        """
        fits = self._fits

        def fit(rows: Any) -> Fitted:
            done, now = self.journal.fit, time.monotonic()
            its_deadline = now + (deadline - now) / (fits - done) * (_SCORING_SHARE if done else 1)
            job = self._job(rows, its_deadline)
            if not done:
                self._so_far = job.so_far
            fitted = job.run(engine, lambda share: progress((done + share) / fits))
            if not done:
                self._so_far = lambda: fitted
            self.journal.fit += 1
            return fitted

        fitted = fit(self._all_rows)
        try:
            return fitted, self._trials(fitted, fit)
        except GlassnetError as error:
            return fitted, error

    @property
    def rows(self) -> int:
        return len(self.data)

    @property
    def fitted_rows(self) -> int:
        return self.rows

    def method(self, usual: str) -> str:
        """How it scores, in words. `usual` describes its splits."""
        return usual

    @property
    def _fits(self) -> int:
        return len(self.splits) + 1

    @property
    def _all_rows(self) -> Any:
        """What the model is fitted on, as `_job` takes it."""
        return self.data

    def _job(self, rows: Any, deadline: float) -> fitting.Fit:
        return fitting.Fit(rows, self.readings, self.recipe, self.seed, deadline, self.journal)

    def _trials(self, fitted: Fitted, fit: Callable[[Any], Fitted]) -> list[scoring.Trial]:
        return scoring.try_unseen(self.data, self.splits, lambda seen: fit(seen).model)

    def best_so_far(self) -> Fitted | None:
        """After an interruption. None if no epoch had ended."""
        fitted = self._so_far()
        return fitted and replace(fitted, model=replace(fitted.model, is_interrupted=True))
