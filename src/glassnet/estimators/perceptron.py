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
from glassnet.data.targets import ClassTarget
from glassnet.errors import GlassnetError, counted, listed
from glassnet.estimators.base import loaded_params, saved_params
from glassnet.estimators.matrices import (
    MatrixEstimator,
    TargetMeans,
    class_positions,
    classes_in,
    declared_classes,
    meaning_of_outputs,
)
from glassnet.lessons.problem import ModelInfo
from glassnet.model import Model, wanted_outputs
from glassnet.options import BOOLEAN, among, document_options, integer, number, option, validate
from glassnet.prediction.forward import block_rows, perceptron_classes, perceptron_logits, row_slices
from glassnet.rows import Rows
from glassnet.serialization.keys import is_of
from glassnet.serialization.model_file import ModelFile
from glassnet.training import common_options
from glassnet.training.history import History, LearningCurve
from glassnet.training.separability import is_separable

if TYPE_CHECKING:
    from glassnet.engines.compiled.perceptron import CompiledPerceptron

# With so few rows, the weights after every update are tried, and their order matters little.
_MOST_TEXTBOOK_ROWS = 300
_LARGEST_WEIGHT = 1e150  # the inputs are about as large, and their products must be finite


@dataclass(eq=False, repr=False)
class Perceptron(ClassifierMixin, MatrixEstimator):  # type: ignore[misc]
    """A linear classifier of one neuron and a step, trained by the perceptron rule.

    After each row, w ← w + η·(t − a)·x and b ← b + η·(t − a), where a = step(w·x + b) and step(0) = 1.

    Of two labels, the later in sorted order is 1. With more, each has a neuron against the rest, and the largest
    w·x + b wins. Training stops when a check pass finds every row right. If that never happens, `fit` warns, and keeps
    the weights that made the fewest mistakes.

    Parameters
    ----------
    {parameters}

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

    Examples
    --------
    >>> import glassnet
    >>> model = glassnet.Perceptron().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1])
    >>> model.coef_.tolist(), model.intercept_.tolist(), model.converged_
    ([[2.0, 1.0]], [-3.0], True)
    """

    eta0: float = option(1.0, number(ends="()"), "The learning rate η.")
    max_iter: int = option(1000, integer(), "The most epochs.")
    fit_intercept: bool = option(True, BOOLEAN, "Whether the bias learns.")
    shuffle: bool | str = option(
        "auto",
        among("auto") | BOOLEAN,
        'Take the rows in a new order each epoch, and not as given. With "auto", `fit` does so for more than two'
        " classes, and for a large table that is sorted by class and does not converge in that order.",
    )
    random_state: int | np.random.RandomState | None = common_options.random_state()

    def fit(self, X: Any, y: Any, coef_init: Any = None, intercept_init: Any = None) -> Self:
        """Train from the given weights and bias, or from zeros.

        Examples
        --------
        >>> import glassnet
        >>> glassnet.Perceptron().fit([[0], [1]], [0, 1], coef_init=[2], intercept_init=-1).updates_
        [0]
        """
        warning = self._fit(X, y, None, coef_init, intercept_init, is_partial=False)
        if warning:
            warnings.warn(warning, ConvergenceWarning, stacklevel=2)
        return self

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, coef_init: Any = None, intercept_init: Any = None
    ) -> Self:
        """Train for one more epoch, and keep its last weights. The first call needs all the `classes`.

        Examples
        --------
        >>> import glassnet
        >>> model = glassnet.Perceptron().partial_fit([[3]], ["off"], classes=["off", "on"])
        >>> model.coef_.tolist(), model.intercept_.tolist()
        ([[-3.0]], [-1.0])
        """
        self._fit(X, y, classes, coef_init, intercept_init, is_partial=True)
        return self

    def decision_function(self, X: Any) -> Array:
        """Return w·x + b for each row or, with more than two classes, a column of that for each class.

        Examples
        --------
        >>> import glassnet
        >>> model = glassnet.Perceptron().fit([[0], [1]], [0, 1], coef_init=[2], intercept_init=-1)
        >>> model.decision_function([[0], [3]]).tolist()
        [-1.0, 5.0]
        """
        logits = self._logits(X)
        return logits[:, 0] if logits.shape[1] == 1 else logits

    def predict(self, X: Any) -> Array:
        """Return a label for each row.

        Examples
        --------
        >>> import glassnet
        >>> glassnet.Perceptron().fit([[0], [1]], ["off", "on"]).predict([[0], [5]]).tolist()
        ['off', 'on']
        """
        positions = perceptron_classes(self._logits(X))
        return np.asarray(self.classes_).take(positions)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def _weights(self) -> tuple[Array, Array]:
        """Return `coef_` as (inputs, neurons), and `intercept_` as (neurons,)."""
        weights = np.ascontiguousarray(np.atleast_2d(self.coef_).T, np.float64)
        return weights, np.atleast_1d(np.asarray(self.intercept_, np.float64))

    def _logits(self, X: Any) -> Array:
        check_is_fitted(self)
        X = self._validated(X)
        weights, biases = self._weights()
        step = block_rows(weights.shape) if isinstance(X, np.ndarray) else X.shape[0]
        return perceptron_logits((X[rows] for rows in row_slices(X.shape[0], step)), weights, biases)

    def _fit(self, X: Any, y: Any, classes: Any, coef: Any, intercept: Any, is_partial: bool) -> str | None:
        """Train, and return any convergence warning. An error leaves the model as it was."""
        validate(self)
        continues = is_partial and hasattr(self, "coef_")
        before = dict(vars(self))
        earlier = before if continues else {}
        all_updates = earlier.get("updates_", [])
        try:
            X, labels = self._validated_pair(X, y, reset=not continues)
            classes = declared_classes(classes, before.get("classes_")) if is_partial else classes_in(labels)
            if len(classes) < 2:
                raise GlassnetError(f"y has only one class, {listed(classes)}; a perceptron needs two or more")
            positions = class_positions(labels, classes)
            positives = [1] if len(classes) == 2 else list(range(len(classes)))  # each neuron's class
            coef = earlier.get("coef_") if coef is None else coef
            intercept = earlier.get("intercept_") if intercept is None else intercept
            for shuffles in self._orders_to_try(positions, len(classes), is_partial):
                neurons = self._new_neurons(X, positions, positives, coef, intercept, keeps_best=not is_partial)
                updates, unconverged = self._train(
                    neurons, shuffles, len(all_updates), 1 if is_partial else self.max_iter
                )
                if not unconverged:
                    break
        except BaseException:
            self._restore(before)
            raise

        weights = np.array([neuron.weights if is_partial else neuron.pocket for neuron in neurons])
        self.coef_ = weights[:, :-1].copy()
        self.intercept_ = weights[:, -1].copy()
        self.classes_ = classes
        self._remember_rows(None if is_partial else X)
        all_updates += updates  # in place, or a long stream would take quadratic time
        self.updates_ = all_updates
        self.n_iter_ = len(updates)
        self.converged_ = not unconverged
        means = earlier.get("_target_means") or TargetMeans.empty(y, 1, len(classes))
        self._target_means = means.including(positions)
        if is_partial or self.converged_:
            return None
        worst = max(unconverged, key=lambda index: neurons[index].pocket_mistakes)
        warning = self._convergence_warning(X, positions, positives[worst], neurons[worst].pocket_mistakes)
        return warning if shuffles else f"{warning} With shuffle=True it may find better."

    def _orders_to_try(self, positions: Array, n_classes: int, is_partial: bool) -> list[bool]:
        """Return whether to shuffle, for each attempt until one converges.

        A long run of one class drags the weights toward that class alone. Two classes still get the textbook's order.
        """
        if self.shuffle != "auto":
            return [bool(self.shuffle)]
        if is_partial:
            return [False]
        if n_classes > 2:
            return [True]
        n_changes = np.count_nonzero(np.diff(positions))
        is_sorted = 10 * n_changes < np.bincount(positions).min()
        return [False, True] if is_sorted and len(positions) > _MOST_TEXTBOOK_ROWS else [False]

    def _new_neurons(
        self, X: Any, positions: Array, positives: list[int], coef: Any, intercept: Any, keeps_best: bool
    ) -> list["CompiledPerceptron"]:
        from glassnet.engines.compiled.perceptron import CompiledPerceptron  # loads Numba

        weights = _initial_values("coef", coef, len(positives), X.shape[1])
        biases = _initial_values("intercept", intercept, len(positives), 1)
        rows = Rows.of(X)
        bias_rate = self.eta0 * self.fit_intercept
        return [
            CompiledPerceptron(rows, positions == positive, start, self.eta0, bias_rate, keeps_best=keeps_best)
            for positive, start in zip(positives, np.hstack([weights, biases]), strict=True)
        ]

    def _train(
        self, neurons: list["CompiledPerceptron"], shuffles: bool, epochs_before: int, max_epochs: int
    ) -> tuple[list[int], list[int]]:
        """Return each epoch's number of updates, and which neurons still make mistakes."""
        seed = 0
        if shuffles:
            is_unasked = self.shuffle == "auto" and self.random_state is None  # the default model is always the same
            seed = check_random_state(0 if is_unasked else self.random_state).randint(2**31)
        updates: list[int] = []
        unconverged = list(range(len(neurons)))
        while unconverged and len(updates) < max_epochs:
            n_updates = 0
            remaining = []
            for index in unconverged:
                random = np.random.default_rng([seed, epochs_before + len(updates)]) if shuffles else None
                count, has_converged = neurons[index].epoch(random)
                n_updates += count
                if not has_converged:
                    remaining.append(index)
            updates.append(n_updates)
            unconverged = remaining
        if not all((np.abs(neuron.weights) < _LARGEST_WEIGHT).all() for neuron in neurons):
            raise GlassnetError("the perceptron's sums are no longer finite; scale X down, or lower eta0")
        return updates, unconverged

    def _convergence_warning(self, X: Any, positions: Array, positive: int, n_mistakes: int) -> str:
        what = "the classes" if len(self.classes_) == 2 else f"class {listed([self.classes_[positive]])} from the rest"
        separable = is_separable(X, positions == positive)
        if separable is False:
            cause = f"no line separates {what}, so it never would; an MLPClassifier can"
        elif not self.fit_intercept:
            cause = f"it may be that no line with this bias separates {what}"
        elif separable:
            cause = f"a line does separate {what}, so raise max_iter or standardise X"
        else:
            cause = f"it may be that no line separates {what}"
        return (
            f"The perceptron did not converge in {counted(self.n_iter_, 'epoch')}: {cause}. It keeps its best weights,"
            f" which put {n_mistakes:,} of {len(positions):,} rows on the wrong side."
        )

    def _to_model_file(self) -> ModelFile:
        check_is_fitted(self)
        weights, biases = self._weights()
        network = Parameters([Layer(weights, biases, Activation("identity"))])
        means = getattr(self, "_target_means", None) or TargetMeans.empty(None, 1, len(self.classes_))
        model = Model(self._encoder(len(weights)), [network], means.summaries(self.classes_))
        history = History(loss="mistakes")
        history.n_rows = means.n_rows
        history.n_distinct, history.row_hashes = self._training_rows
        resume = {"baseline_rows": means.n_rows}
        if means.n_rows:  # and otherwise its weights were set by hand
            history.curves.append(LearningCurve(list(self.updates_), [], len(self.updates_)))
            resume |= {"n_iter": self.n_iter_, "converged": self.converged_}
        return ModelFile(model, "Perceptron", saved_params(self, Perceptron), history, resume)

    @classmethod
    def _from_model_file(cls, contents: ModelFile) -> Self:
        self = cls(**loaded_params(contents))
        [layer] = contents.model.networks[0].layers
        [target] = contents.model.targets
        if not isinstance(target, ClassTarget) or layer.biases is None:
            raise TypeError("a perceptron has classes and biases")
        self._adopt_columns(contents.model)
        self._training_rows = contents.history.n_distinct, contents.history.row_hashes
        self.coef_ = layer.weights.T.copy()
        self.intercept_ = np.array(layer.biases)
        self.classes_ = target.labels
        self._target_means = TargetMeans.of([target], contents.resume["baseline_rows"])
        if self._target_means.n_rows:
            self.updates_ = contents.history.curves[0].loss
            self.n_iter_ = contents.resume["n_iter"]
            self.converged_ = contents.resume["converged"]
            if not (is_of(list[int], self.updates_) and is_of(int, self.n_iter_) and is_of(bool, self.converged_)):
                raise TypeError("its record of training is malformed")
        return self

    def _as_problem(self, X: Any, y: Any) -> tuple[dict[str, Any], ModelInfo]:
        """Return some rows as a problem for `glassnet.explain`."""
        inputs, y, prediction_note = self._rows_to_explain(X, y)
        # A weight such as 0.1 + 0.2 is worked as the 0.3 that it stands for.
        weights, biases = (np.char.mod("%.13g", array).astype(float) for array in self._weights())
        classes = np.asarray(self.classes_)
        n_neurons = len(biases)
        keys = {
            "title": "A fitted Perceptron",
            "inputs": inputs,
            "targets": None if y is None else wanted_outputs(class_positions(y, classes), len(classes), n_neurons),
            "learning_rate": self.eta0,
            "layers": [{"weights": weights, "biases": biases, "activation": "step"}],
            "train_biases": self.fit_intercept,
        }
        meaning = meaning_of_outputs(classes, n_neurons)
        if n_neurons > 1:
            meaning += " The model predicts the one with the largest net."
        return keys, ModelInfo([meaning, prediction_note], self._encoder(len(weights)).given_names)


Perceptron.__doc__ = (Perceptron.__doc__ or "").format(parameters=document_options(Perceptron))


def _initial_values(name: str, values: Any, n_neurons: int, width: int) -> Array:
    """Return `coef_init` or `intercept_init` with a row for each neuron."""
    if values is None:
        return np.zeros((n_neurons, width))
    array: Array = check_array(np.atleast_1d(values), ensure_2d=False, dtype=np.float64, input_name=f"{name}_init")
    is_flattened = array.shape == (n_neurons * width,) and 1 in (n_neurons, width)
    if array.shape != (n_neurons, width) and not is_flattened:
        expected = (n_neurons, width) if name == "coef" else (n_neurons,)
        raise GlassnetError(f"{name}_init has the shape {array.shape}, but this data needs {expected}")
    return array.reshape(n_neurons, width)
