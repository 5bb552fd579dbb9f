"""The perceptron behind scikit-learn's API."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array, check_is_fitted, check_random_state

from glassnet.core import Array
from glassnet.core.activations import Activation
from glassnet.core.layers import Layer, Parameters
from glassnet.core.perceptron import rounded_nets
from glassnet.data.targets import ClassTarget
from glassnet.errors import GlassnetError, counted, listed
from glassnet.estimators.base import loaded_params, saved_params
from glassnet.estimators.matrices import (
    Baseline,
    MatrixEstimator,
    class_positions,
    classes_in,
    declared_classes,
    meaning_of_outputs,
)
from glassnet.lessons.problem import Origin
from glassnet.model import Model, block_rows, perceptron_classes
from glassnet.options import BOOLEAN, NONE, check_option, instance, integer, number
from glassnet.rows import Rows
from glassnet.serialization import model_file
from glassnet.serialization.keys import is_of
from glassnet.training.common_options import SEED
from glassnet.training.history import History, LearningCurve
from glassnet.training.separability import is_separable

if TYPE_CHECKING:
    from glassnet.engines.compiled.perceptron import CompiledPerceptron

_CONSTRAINTS = {
    "eta0": number(ends="()"),
    "max_iter": integer(),
    "fit_intercept": BOOLEAN,
    "shuffle": BOOLEAN,
    "random_state": SEED | instance(np.random.RandomState, "numpy.random.RandomState") | NONE,
}


@dataclass(eq=False, repr=False, kw_only=True)
class Perceptron(ClassifierMixin, MatrixEstimator):  # type: ignore[misc]
    """One neuron and a step. After each row, w ← w + η·(t − a)·x and b ← b + η·(t − a), where step(0) = 1.

    Of two labels, the later in sorted order is 1. With more, each has a neuron against the rest, and the largest net
    wins. Training stops when a check pass finds every row right. If that never happens, `fit` warns, and keeps the
    weights that made the fewest mistakes.

    Parameters
    ----------
    eta0 : float
        The learning rate η.
    max_iter : int
        The most epochs.
    fit_intercept : bool
        Whether the bias learns.
    shuffle : bool
        Take the rows in a new order each epoch, and not as given.
    random_state : int, RandomState or None
        For the shuffles.

    Attributes
    ----------
    coef_, intercept_ : ndarray of shape (neurons, features) and (neurons,)
        One neuron for two classes, and otherwise one for each. They may be assigned to.
    converged_ : bool
        Whether every neuron gets every row of the last call right.
    n_iter_ : int
        The last call's epochs. A check pass is not one.
    updates_ : list of int
        How many times weights moved, in each epoch so far.
    classes_, n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    eta0: float = 1.0
    max_iter: int = 1000
    fit_intercept: bool = True
    shuffle: bool = False
    random_state: int | np.random.RandomState | None = None

    def fit(self, X: Any, y: Any, coef_init: Any = None, intercept_init: Any = None) -> Self:
        """Learn from the given weights and bias, or from zeros."""
        if warning := self._learn(X, y, None, coef_init, intercept_init, is_partial=False):
            warnings.warn(warning, ConvergenceWarning, stacklevel=2)
        return self

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, coef_init: Any = None, intercept_init: Any = None
    ) -> Self:
        """One epoch, which keeps its last weights. The first call needs all the `classes`."""
        self._learn(X, y, classes, coef_init, intercept_init, is_partial=True)
        return self

    def decision_function(self, X: Any) -> Array:
        """Each row's net, or with more than two classes, a net for each."""
        nets = self._nets(X)
        return nets[:, 0] if nets.shape[1] == 1 else nets

    def predict(self, X: Any) -> Array:
        """A label for each row."""
        chosen = perceptron_classes(self._nets(X))
        return np.asarray(self.classes_).take(chosen)

    def _to_model_file(self) -> model_file.ModelFile:
        check_is_fitted(self)
        layer = Layer(*self._weights(), Activation("identity"))
        baseline = getattr(self, "_baseline", None) or Baseline.empty(None, 1, len(self.classes_))
        model = Model(self._encoder(len(layer.weights)), [Parameters([layer])], baseline.targets(self.classes_))
        history = History(loss="mistakes")
        resume = {"baseline_rows": baseline.rows}
        if baseline.rows:
            history.curves.append(LearningCurve(list(self.updates_), [], len(self.updates_)))
            resume |= {"n_iter": self.n_iter_, "converged": self.converged_}
        return model_file.ModelFile(model, "Perceptron", saved_params(self, Perceptron), history, resume)

    @classmethod
    def _from_model_file(cls, contents: model_file.ModelFile) -> Self:
        self, [layer], [target] = (
            cls(**loaded_params(contents)),
            contents.model.networks[0].layers,
            contents.model.targets,
        )
        if not isinstance(target, ClassTarget) or layer.biases is None:
            raise TypeError("a perceptron has classes and biases")
        self._adopt_columns(contents.model)
        self.coef_, self.intercept_, self.classes_ = layer.weights.T.copy(), np.array(layer.biases), target.labels
        self._baseline = Baseline.of([target], contents.resume["baseline_rows"])
        kinds = {"updates": list[int], "n_iter": int, "converged": bool} if self._baseline.rows else {}
        for name, kind in kinds.items():
            value = contents.history.curves[0].loss if name == "updates" else contents.resume[name]
            if not is_of(kind, value):
                raise TypeError(f"{name!r} is malformed")
            setattr(self, f"{name}_", value)
        return self

    def _as_problem(self, X: Any, y: Any) -> tuple[dict[str, Any], Origin]:
        """For `glassnet.explain`."""
        (inputs, y, predicted), (weights, biases) = self._examples(X, y), self._weights()
        classes, neurons = np.asarray(self.classes_), len(biases)
        targets = None if y is None else class_positions(y, classes)[:, None] == np.arange(len(classes))[-neurons:]
        # A weight such as 0.1 + 0.2 is worked as the 0.3 that it stands for.
        weights, biases = (np.char.mod("%.13g", array).astype(float) for array in (weights, biases))
        keys = {"title": "A fitted Perceptron", "inputs": inputs, "targets": targets, "learning_rate": self.eta0}
        keys |= {"layers": [{"weights": weights, "biases": biases, "activation": "step"}]}
        notes = [
            meaning_of_outputs(classes, neurons) + " The model predicts the one with the largest net." * (neurons > 1)
        ]
        return keys | {"train_biases": self.fit_intercept}, Origin(
            [*notes, predicted], self._encoder(len(weights)).given_names
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def _weights(self) -> tuple[Array, Array]:
        """As (inputs, neurons) and (neurons,)."""
        weights = np.ascontiguousarray(np.atleast_2d(self.coef_).T, np.float64)
        return weights, np.atleast_1d(np.asarray(self.intercept_, np.float64))

    def _nets(self, X: Any) -> Array:
        check_is_fitted(self)
        X, (weights, biases) = self._validated(X), self._weights()
        step = block_rows(list(weights.shape)) if isinstance(X, np.ndarray) else X.shape[0]
        return np.vstack([rounded_nets(X[at : at + step], weights, biases) for at in range(0, X.shape[0], step)])

    def _learn(self, X: Any, y: Any, classes: Any, coef: Any, intercept: Any, is_partial: bool) -> str | None:
        """Returns any warning that is due."""
        from glassnet.engines.compiled.perceptron import CompiledPerceptron  # loads Numba

        for name, constraint in _CONSTRAINTS.items():
            check_option(name, getattr(self, name), constraint, type(self).__name__)
        before, goes_on = dict(vars(self)), is_partial and hasattr(self, "coef_")
        try:
            X, labels = self._validated_pair(X, y, reset=not goes_on)
            classes = declared_classes(classes, before.get("classes_")) if is_partial else classes_in(labels)
            if len(classes) < 2:
                raise GlassnetError(f"y has only one class, {listed(classes)}; a perceptron needs two or more")
            positions = class_positions(labels, classes)
            positives = [1] if len(classes) == 2 else list(range(len(classes)))
            if goes_on:
                coef, intercept = (
                    before["coef_"] if coef is None else coef,
                    before["intercept_"] if intercept is None else intercept,
                )
            starts = np.hstack(
                [_given("coef", coef, len(positives), X.shape[1]), _given("intercept", intercept, len(positives), 1)]
            )
            rows, rates = Rows.of(X), (self.eta0, self.eta0 * self.fit_intercept)
            neurons = [
                CompiledPerceptron(rows, positions == positive, start, *rates, keeps_best=not is_partial)
                for positive, start in zip(positives, starts, strict=True)
            ]
            earlier_updates = before.get("updates_", []) if goes_on else []
            updates, unsettled = self._train(neurons, len(earlier_updates), 1 if is_partial else self.max_iter)
            if not all(np.isfinite(neuron.weights).all() for neuron in neurons):
                raise GlassnetError("the perceptron's weights are no longer finite; scale X down, or lower eta0")
        except BaseException:
            self._restore(before)
            raise
        weights = np.array([neuron.weights if is_partial else neuron.pocket for neuron in neurons])
        self.coef_, self.intercept_, self.classes_ = weights[:, :-1].copy(), weights[:, -1].copy(), classes
        earlier_updates += updates
        self.updates_, self.n_iter_, self.converged_ = earlier_updates, len(updates), not unsettled
        baseline = before.get("_baseline") if goes_on else None
        self._baseline = (baseline or Baseline.empty(y, 1, len(classes))).including(positions)
        if is_partial or not unsettled:
            return None
        worst = max(unsettled, key=lambda index: neurons[index].pocket_mistakes)
        return self._not_converged(X, positions, positives[worst], neurons[worst].pocket_mistakes)

    def _train(self, neurons: list["CompiledPerceptron"], earlier: int, epochs: int) -> tuple[list[int], list[int]]:
        """Each epoch's updates, and the neurons that still make mistakes."""
        seed = check_random_state(self.random_state).randint(2**31) if self.shuffle else 0
        updates: list[int] = []
        unsettled = list(range(len(neurons)))
        while unsettled and len(updates) < epochs:
            key = [seed, earlier + len(updates)]
            results = [neurons[n].epoch(np.random.default_rng(key) if self.shuffle else None) for n in unsettled]
            updates.append(sum(count for count, _ in results))
            unsettled = [n for n, (_, is_right) in zip(unsettled, results, strict=True) if not is_right]
        return updates, unsettled

    def _not_converged(self, X: Any, positions: Array, positive: int, mistakes: int) -> str:
        what = "the classes" if len(self.classes_) == 2 else f"class {listed([self.classes_[positive]])} from the rest"
        answer = is_separable(X, positions == positive)
        if answer is False:
            cause = f"no line separates {what}, so it never would; an MLPClassifier can"
        elif answer and self.fit_intercept:
            cause = f"a line does separate {what}, so raise max_iter or standardise X"
        else:
            cause = f"it may be that no line{'' if self.fit_intercept else ' with this bias'} separates {what}"
        kept = f"It keeps its best weights, which put {mistakes:,} of {len(positions):,} rows on the wrong side."
        advice = "" if self.shuffle else " With shuffle=True it may find better."
        return f"The perceptron did not converge in {counted(self.n_iter_, 'epoch')}: {cause}. {kept}{advice}"


def _given(name: str, values: Any, neurons: int, each: int) -> Array:
    """Starting values, with a row for each neuron."""
    if values is None:
        return np.zeros((neurons, each))
    array: Array = check_array(np.atleast_1d(values), ensure_2d=False, dtype=np.float64, input_name=f"{name}_init")
    if array.shape != (neurons, each) and not (array.shape == (neurons * each,) and 1 in (neurons, each)):
        expected = (neurons, each) if name == "coef" else (neurons,)
        raise GlassnetError(f"{name}_init has the shape {array.shape}, but this data needs {expected}")
    return array.reshape(neurons, each)
