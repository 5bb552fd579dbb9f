"""The fits of one run of `train`, which share its time limit, its checkpoint and its progress bar."""

from collections.abc import Callable
from functools import partial
from itertools import count
from time import monotonic
from typing import TYPE_CHECKING, Any

from glassnet.data.threshold import Threshold
from glassnet.engines.contract import Engine
from glassnet.errors import GlassnetError
from glassnet.evaluation.metrics import FoldPredictions, Scores
from glassnet.model import Model
from glassnet.pipeline.validation import Test, is_more_cautious, scores_for
from glassnet.serialization.model_file import ModelFile
from glassnet.training.history import History
from glassnet.training.tabular.config import TabularConfig
from glassnet.training.tabular.data import TrainingData
from glassnet.training.tabular.fit import TabularFit

if TYPE_CHECKING:
    from glassnet.training.tabular.checkpointer import Checkpointer

_SCORING_SHARE = 0.8  # of a scoring fit's time, which must leave some to predict


class Fits:
    """The fit whose model is kept, and then those that score it. An interrupted run has spent its time on the first."""

    def __init__(
        self,
        data: TrainingData[Any],
        tests: list[Test],
        refits: bool,
        params: dict[str, Any],
        config: TabularConfig,
        engine: Engine,
        deadline: float,
        threshold: Threshold | None,
    ) -> None:
        """Unless it `refits`, the model that is kept does without the first test's one holdout."""
        self.model_data = data if refits else data.without(tests[0].holdouts[0])
        self.notices: list[str] = []
        self.is_cut_short = False
        self.history_for_new_groups: History | None = None
        self._data = data
        self._tests = tests
        self._refits = refits
        self._params = params
        self._config = config
        self._engine = engine
        self._deadline = deadline
        self._threshold = threshold
        self._n_fits = sum(len(test.holdouts) for test in tests) + (1 if refits else 0)
        self._model_fit: TabularFit | None = None
        self._contents: ModelFile | None = None

    def fit_model(self, checkpointer: "Checkpointer | None", progress: Callable[[float], None]) -> ModelFile:
        """Return the model that is kept."""
        self._model_fit = self._new_fit(self.model_data, 0, checkpointer)
        model, history = self._model_fit.run(self._engine, partial(self._show_progress, progress, 0))
        self._contents = self._model_file(model, history)
        if self._model_fit.for_new_groups:
            _, self.history_for_new_groups = self._model_fit.for_new_groups
        self.notices += self._model_fit.notices
        self.is_cut_short = self._model_fit.is_cut_short
        self._model_fit = None  # which frees its inputs
        return self._contents

    def score(
        self, model: Model, checkpointer: "Checkpointer | None", progress: Callable[[float], None]
    ) -> list[Scores]:
        """Predict each holdout with a fit that has not seen it. That is the `model` itself, if it has not."""
        main, *others = self._tests
        if not main.holdouts:
            raise GlassnetError(f"{len(self._data.sample)} rows are too few, or too alike, to test on any")
        numbers = count(1)

        def predict(data: TrainingData[Any], holdout: Any) -> FoldPredictions:
            number = next(numbers)
            fit = self._new_fit(data.without(holdout), number, checkpointer)
            fitted, _ = fit.run(self._engine, partial(self._show_progress, progress, number))
            del fit  # which frees its inputs
            return data.predict(fitted.with_threshold(self._threshold), holdout)

        if self._refits:
            folds = [predict(main.data, holdout) for holdout in main.holdouts]
        else:
            folds = [self._data.predict(model, main.holdouts[0])]
        all_scores = [scores_for(main, folds, self._data.encoder)]
        for test in others:
            try:
                folds = [predict(test.data, holdout) for holdout in test.holdouts]
            except GlassnetError as error:  # such as one class alone in the earlier rows
                self.notices.append(f"No scores for {test.new_rows}: {error}.")
                continue
            scores = scores_for(test, folds, self._data.encoder)
            leads = test.date_column and is_more_cautious(scores, all_scores[0])
            all_scores.insert(0 if leads else len(all_scores), scores)
        return all_scores

    def _new_fit(self, data: TrainingData[Any], number: int, checkpointer: "Checkpointer | None") -> TabularFit:
        """Return a fit that has an equal share of the time that is left."""
        now = monotonic()
        seconds = (self._deadline - now) / (self._n_fits - number)
        if number:
            seconds *= _SCORING_SHARE
        seed = self._params["random_state"]
        class_weight = self._params.get("class_weight")
        return TabularFit(data, self._config, seed, class_weight, now + seconds, checkpointer, number)

    def _show_progress(self, progress: Callable[[float], None], number: int, share: float) -> None:
        progress((number + share) / self._n_fits)

    def best_so_far(self) -> ModelFile | None:
        """Return the model as it stands after an interruption, or None if no epoch had ended."""
        if self._contents is None and self._model_fit and (unfinished := self._model_fit.best_so_far()):
            return self._model_file(*unfinished)
        return self._contents

    def _model_file(self, model: Model, history: History) -> ModelFile:
        estimator = "TabularClassifier" if model.class_counts else "TabularRegressor"
        return ModelFile(model.with_threshold(self._threshold), estimator, self._params, history)
