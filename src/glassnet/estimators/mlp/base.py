"""What `MLPClassifier` and `MLPRegressor` share: fitting, the fitted attributes, prediction and the model file."""

import copy
import operator
import time
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, column_or_1d

from glassnet.core import Array
from glassnet.core.layers import Layer, Parameters
from glassnet.data.targets import ClassTarget
from glassnet.display import progress_bar
from glassnet.errors import GlassnetError, counted, warn
from glassnet.estimators.arguments import sample_weights
from glassnet.estimators.base import loaded_params, saved_params
from glassnet.estimators.matrices import MatrixEstimator, TargetMeans, is_finite_floats, meaning_of_outputs
from glassnet.lessons.problem import ModelInfo, layer_keys
from glassnet.model import Model
from glassnet.prediction.forward import FEWEST_BLOCK_ROWS, block_rows, forward_in_blocks, forward_logits, row_slices
from glassnet.scaling import Scaling
from glassnet.serialization import resume
from glassnet.serialization.model_file import ModelFile
from glassnet.threads import map_in_threads, thread_count
from glassnet.training.devices import check_precision, engine_for
from glassnet.training.history import mlp_history
from glassnet.training.mlp import descent, lbfgs
from glassnet.training.mlp.config import MLPConfig, activations, check_config
from glassnet.training.mlp.context import FitContext
from glassnet.training.mlp.data import MatrixData, Task
from glassnet.training.mlp.standardising import for_scaled_data, loss_unit, makes_dense, scaled
from glassnet.training.mlp.state import TrainingState
from glassnet.training.mlp.wild_rows import without_wild_rows

ATTRIBUTES = """coefs_, intercepts_ : list of ndarray
        Each layer's weights, as [from][to], and its biases, for raw data. They may be assigned to or edited in place.
    loss_, loss_curve_, best_loss_
        The last epoch's training loss, every epoch's, and the least (None when the best epoch is kept).
    validation_loss_curve_, validation_scores_ : list of float or None
        After each epoch: the loss with no penalty, and the accuracy or R².
    best_validation_loss_, best_epoch_, best_validation_score_
        The least validation loss, its epoch (from 1), and the highest score of any epoch.
    growth_ : list of dict or None
        For each size: "hidden_layer_sizes", "first_epoch", its least "error", and "is_kept".
    n_iter_, t_ : int
        The last call's epochs, and the rows seen in all calls.
    n_layers_, n_outputs_, out_activation_, n_features_in_, feature_names_in_
        As in scikit-learn."""

# Ctrl-C leaves the model as it was after an epoch about this long ago. A large network takes long to copy.
_CHECKPOINT_SECONDS = 0.25
_CHECKPOINT_SECONDS_PER_WEIGHT = 2e-7

_LOSS_OF_OUTPUT = {"softmax": "cross_entropy", "sigmoid": "binary_cross_entropy", "exp": "poisson"}


class MLPEstimator(MatrixEstimator, MLPConfig):
    """The base of the two MLPs.

    Training works on a `TrainingState`, whose weights are for the scaled data. `coefs_` and `intercepts_` are a copy
    for raw data. They are plain attributes, and once the user sets or edits them, they take the state's place.
    """

    _public_class: ClassVar[type]  # which a user's subclass is saved as
    _state: TrainingState | None = None
    _target_means: TargetMeans | None = None
    # A network made of the attributes' own arrays, and what its activations came from. See `_raw_network`.
    _view: tuple[Parameters, tuple[Any, ...]] | None = None

    # What depends on the kind of target

    def _fit_targets(self, y: Any, classes: Any, continues: bool, is_partial: bool) -> None:
        """Set the attributes that `_encode_targets` needs."""

    def _load_targets(self, contents: ModelFile) -> None:
        """Set those attributes from a model file."""

    def _encode_targets(self, y: Any, name: str) -> Array:
        """Return `y` as `MatrixData` holds it. `name` is for messages."""
        raise NotImplementedError

    def _task(self, data: MatrixData, is_partial: bool) -> Task:
        raise NotImplementedError

    def _default_output_activation(self) -> str:
        raise NotImplementedError

    def _no_target_means(self, y: Any, n_outputs: int) -> TargetMeans:
        return TargetMeans.empty(y, n_outputs, n_outputs)

    # Fitting

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Train from new weights or, with `warm_start`, continue from the last call.

        `X_val` and `y_val` are a validation set, which is scored after each epoch. Early stopping and growth then use
        it, and train on all of `X`.

        Examples
        --------
        >>> import glassnet
        >>> model = glassnet.MLPRegressor(max_iter=20, learning_rate_init=0.01, random_state=0)
        >>> model = model.fit([[0], [1], [2], [3]], [0, 2, 4, 6], X_val=[[0.5], [2.5]], y_val=[1, 5])
        >>> len(model.loss_curve_), len(model.validation_loss_curve_)
        (20, 20)
        """
        return self._fit((X, y, sample_weight), (X_val, y_val, sample_weight_val), is_partial=False)

    def _fit(
        self, training: tuple[Any, Any, Any], validation: tuple[Any, Any, Any], is_partial: bool, classes: Any = None
    ) -> Self:
        """Train on X, y and the sample weights. An error leaves the model as it was."""
        check_config(self, is_partial)
        continues = hasattr(self, "coefs_") and (is_partial or self.warm_start)
        attributes_before = dict(vars(self))
        checkpoint: list[TrainingState] = []  # the last one, if there is any
        try:
            context = self._prepare(training, validation, classes, continues, is_partial)
            warning = self._solve(context, checkpoint)
        except BaseException as error:
            if checkpoint and isinstance(error, KeyboardInterrupt):
                self._finish(checkpoint[0])
            else:
                self._restore(attributes_before)
                if self._state:
                    self._state.rewind()
            raise
        if not (is_partial or self.warm_start):
            context.state.shuffles.forget()
        self._finish(context.state)
        if warning:
            warnings.warn(warning, ConvergenceWarning, stacklevel=3)
        return self

    def _prepare(
        self,
        training: tuple[Any, Any, Any],
        validation: tuple[Any, Any, Any],
        classes: Any,
        continues: bool,
        is_partial: bool,
    ) -> FitContext:
        """Check the arguments, set the attributes that describe the data, and return the call's context."""
        X, y, weights = self._checked(*training, reset=not continues)
        self._fit_targets(y, classes, continues, is_partial)
        data = MatrixData(X, self._encode_targets(y, "y"), weights)
        if self.scale == "auto":
            has_numeric_targets = not hasattr(self, "classes_") and self.loss != "poisson"
            data = without_wild_rows(data, has_numeric_targets, warn).with_usual_weights()
        self._remember_rows(None if is_partial else X)
        validation_data = self._validation_data(*validation, data)
        task = self._task(data, is_partial)

        earlier = None
        assigned = None
        if continues:
            earlier = self._state
            raw = self._raw_network()
            _check_can_continue(raw, X.shape[1], task.n_outputs)
            if not (earlier and earlier.matches_export(raw)):
                if not all(np.isfinite(array).all() for array in raw.arrays()):
                    raise GlassnetError("coefs_ and intercepts_ must be finite for training to continue from them")
                assigned = raw.map(np.copy)
        config = copy.copy(self) if self.callback else self  # whatever a callback sets waits for the next call
        context = FitContext(config, task, data, validation_data, is_partial, earlier, assigned)

        means = self._target_means if continues and is_partial else None
        if means is None:
            _, named_y, _ = training
            means = self._no_target_means(named_y, task.n_outputs)
        self._target_means = means.including(data.targets)
        return context

    def _checked(self, X: Any, y: Any, weights: Any, reset: bool, suffix: str = "") -> tuple[Any, Any, Array | None]:
        X, y = self._validated_pair(X, y, reset, multi_output=True)
        if y.ndim == 2 and y.shape[1] == 1:
            y = column_or_1d(y, warn=True)
        return X, y, sample_weights(weights, X.shape[0], f"sample_weight{suffix}")

    def _validation_data(self, X: Any, y: Any, weights: Any, training_data: MatrixData) -> MatrixData | None:
        if X is None and y is None and weights is None:
            return None
        if X is None or y is None:
            raise GlassnetError("a validation set needs both X_val and y_val")
        X, y, weights = self._checked(X, y, weights, reset=False, suffix="_val")
        targets = self._encode_targets(y, "y_val")
        if targets.shape[1:] != training_data.targets.shape[1:]:
            raise GlassnetError("y_val must have as many columns as y")
        return MatrixData(X, targets, weights)

    def _solve(self, context: FitContext, checkpoint: list[TrainingState]) -> str | None:
        """Run the solver, with a recent copy of its state kept in `checkpoint`. Return any convergence warning."""
        state = context.state
        callback = self.callback
        n_weights = sum(weights.size for weights in state.latest.weights)
        interval = _CHECKPOINT_SECONDS + _CHECKPOINT_SECONDS_PER_WEIGHT * n_weights
        due = time.monotonic() + interval
        draw: Callable[..., None] | None

        def on_epoch(share_done: float) -> bool:
            nonlocal due
            if draw:
                draw(share_done, _progress_label(state))
            if callback or time.monotonic() > due:
                checkpoint[:] = [state.copy()]
                due = time.monotonic() + interval
            if not callback:
                return False
            self._adopt(checkpoint[0])
            answer = callback(self)
            return answer is True or answer is np.True_  # and not, say, a score that a lambda happens to return

        solve = lbfgs.solve if self.solver == "lbfgs" else descent.solve
        engine = engine_for(self.device, self.n_jobs, precision=self.precision)
        check_precision(self.precision, self.device, warn)
        with progress_bar(self.progress) if self.progress else nullcontext() as draw:
            warning = solve(context, engine, on_epoch)
            if draw:
                draw(1, _progress_label(state))
        return warning

    def _finish(self, state: TrainingState) -> None:
        state.is_under_way = False
        state.rewind()
        self._adopt(state)

    # The fitted attributes

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coefs_")

    def _adopt(self, state: TrainingState) -> None:
        """Set the fitted attributes from a state that nothing will train any further."""
        self._state = state
        self._adopt_weights(state.export())
        best = state.best_scores
        unit = state.loss_unit
        self.n_iter_ = state.counters.epochs_of_call
        self.t_ = state.counters.rows_seen
        self.loss_curve_ = state.curve.loss
        self.loss_ = state.curve.loss[-1]
        self.best_loss_ = None if state.best else best.loss * unit
        self.validation_scores_ = state.curve.validation_score or None
        self.validation_loss_curve_ = state.curve.validation_loss or None
        self.best_epoch_ = best.epoch
        is_validated = best.epoch and state.curve.validation_loss
        self.best_validation_score_ = best.validation_score if is_validated else None
        self.best_validation_loss_ = best.validation_loss * unit if is_validated else None
        self.growth_ = state.growth.describe(unit) if state.growth else None

    def _adopt_weights(self, raw: Parameters) -> None:
        self.coefs_: list[Array] = raw.weights
        self.intercepts_: list[Any] = raw.biases
        self.n_layers_ = len(raw.layers) + 1
        self.n_outputs_ = raw.sizes[-1]
        self.out_activation_ = raw.layers[-1].activation.name.replace("sigmoid", "logistic")
        # A callback may have changed the parameters since these weights' epoch began.
        functions = activations(self, len(raw.layers) - 1, self.out_activation_)
        is_current = functions == [layer.activation for layer in raw.layers]
        self._view = (raw, self._activation_settings()) if is_current else None

    @property
    def _output_activation(self) -> str:
        """`out_activation_`, which weights that were set by hand may lack."""
        return getattr(self, "out_activation_", None) or self._default_output_activation()

    def _activation_settings(self) -> tuple[Any, ...]:
        names = self.activation if isinstance(self.activation, str) else list(self.activation)
        return names, self.leaky_slope, self._output_activation

    @property
    def _scalings(self) -> tuple[Scaling | None, Scaling | None]:
        return self._state.scalings if self._state else (None, None)

    def _raw_network(self) -> Parameters:
        """Return `coefs_` and `intercepts_` as they now stand, with the activations that the parameters now name."""
        if self._view:  # building it again would take longer than predicting a row
            network, settings = self._view
            if settings == self._activation_settings() and _is_made_of(network, self.coefs_, self.intercepts_):
                return network

        all_weights = [np.asarray(array) for array in self.coefs_]
        all_biases = [np.asarray(array).reshape(-1) for array in self.intercepts_]
        if len(all_weights) != len(all_biases):
            n_layers = counted(len(all_weights), "layer")
            raise GlassnetError(f"coefs_ has {n_layers}, but intercepts_ has {len(all_biases)}")
        dtype = np.float32 if all(array.dtype == np.float32 for array in all_weights) else np.float64
        functions = activations(self, len(all_weights) - 1, self._output_activation)
        layers = [
            Layer(weights.astype(dtype, copy=False), biases.astype(dtype, copy=False), activation)
            for weights, biases, activation in zip(all_weights, all_biases, functions, strict=True)
        ]
        network = Parameters(layers)
        network.check_shapes()
        return network

    def _network(self) -> Parameters:
        """Return the network that predicts, which is for the scaled data."""
        raw = self._raw_network()
        state = self._state
        if state is None or not state.is_scaled:
            return raw
        if not state.matches_export(raw):
            return for_scaled_data(raw, *state.scalings)
        # Folding the scaling in and out again would lose precision, so take the state's own weights.
        pairs = zip(state.network.layers, raw.layers, strict=True)
        return Parameters([Layer(own.weights, own.biases, layer.activation) for own, layer in pairs])

    # Prediction

    def _logits(self, X: Any) -> Array:
        """Return the last layer's values before its activation, with any scaling of the targets undone."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        X = self._validated(X, defer_finite_check=True)
        network = self._network()
        input_scaling, output_scaling = self._scalings
        first_weights = network.layers[0].weights
        if X.shape[1] != len(first_weights):
            raise GlassnetError(f"X has {X.shape[1]} features, but coefs_[0] has {len(first_weights)} rows")
        dtype = first_weights.dtype
        if X.dtype != dtype and dtype != np.float64:
            dtype = np.dtype(np.float64)
            network = network.map(lambda array: array.astype(dtype))

        if X.shape[0] <= FEWEST_BLOCK_ROWS:
            self._check_finite(X)
            logits = forward_logits(network, scaled(X, input_scaling, dtype))
        else:
            # A block's inputs take no room of their own unless scaling makes a dense copy of them.
            copies_inputs = input_scaling and (makes_dense(input_scaling) or not sparse.issparse(X))
            step = block_rows(network.sizes if copies_inputs else network.sizes[1:])
            logits = forward_in_blocks(
                [network],
                row_slices(X.shape[0], step),
                combine=operator.itemgetter(0),
                first_product=lambda rows, weights: self._first_product(X[rows], weights),
                map_blocks=partial(map_in_threads, n_threads=thread_count(self.n_jobs)),
            )
        if not output_scaling:
            return logits
        values = output_scaling.undo(logits)
        limits = np.finfo(dtype)
        size = (np.abs(output_scaling.offset) + output_scaling.spread).max()
        can_hold = float(limits.tiny) ** 0.75 < size < float(limits.max) ** 0.75  # which float32 may not
        return values.astype(dtype, copy=False) if can_hold else values

    def _first_product(self, rows: Any, weights: Array) -> Array:
        """Return a block of raw rows, scaled, times the first layer's weights. Refuse any NaN or infinity."""
        input_scaling, _ = self._scalings
        if input_scaling:
            self._check_finite(rows)
        rows = scaled(rows, input_scaling, weights.dtype)
        with np.errstate(invalid="ignore"):
            product: Array = rows @ weights
        # A NaN or an infinity shows in the product too, which for wide rows is quicker to look through.
        if not input_scaling and not (product.shape[1] < rows.shape[1] and is_finite_floats(product)):
            self._check_finite(rows)
        return product

    # The model file, and `glassnet.explain`

    def _to_model_file(self) -> ModelFile:
        check_is_fitted(self)
        network = self._network()
        input_scaling, output_scaling = self._scalings
        means = self._target_means or self._no_target_means(None, network.sizes[-1])
        targets = means.summaries(getattr(self, "classes_", None))
        model = Model(self._encoder(network.sizes[0], input_scaling), [network], targets, output_scaling)

        params = saved_params(self, self._public_class)
        priors = [target.priors for target in targets if isinstance(target, ClassTarget)]
        state = self._state
        if state and state.class_weights:  # which the loss has, and so must its baseline
            totals = np.multiply(priors[0], state.class_weights)
            priors = [(totals / totals.sum()).tolist()]
        history = mlp_history(params, priors, np.sqrt([loss_unit(output_scaling)]) if output_scaling else None)
        history.n_rows = means.n_rows
        history.n_distinct, history.row_hashes = self._training_rows
        values: dict[str, Any] = {}
        arrays: dict[str, Array] = {}
        if state:
            if not state.matches_export(self._raw_network()):
                state = state.copy()
                state.restart_from(network)
            history.curves = [state.final_curve()]
            history.class_weights = state.class_weights
            values, arrays = resume.describe(state)
        values["baseline_rows"] = means.n_rows
        values["sparse_labels"] = getattr(self, "_has_sparse_labels", False)
        return ModelFile(model, self._public_class.__name__, params, history, values, arrays)

    @classmethod
    def _from_model_file(cls, contents: ModelFile) -> Self:
        self = cls(**loaded_params(contents))
        model = contents.model
        if any(biases is None for biases in model.networks[0].biases):
            raise TypeError("an MLP has biases")
        self._adopt_columns(model)
        self._training_rows = contents.history.n_distinct, contents.history.row_hashes
        self._load_targets(contents)
        self._target_means = TargetMeans.of(model.targets, contents.resume["baseline_rows"])
        if contents.history.curves:
            self._adopt(resume.restore(contents))
        else:  # its weights were set by hand
            self._adopt_weights(model.networks[0])
        return self

    def _as_problem(self, X: Any, y: Any) -> tuple[dict[str, Any], ModelInfo]:
        """Return some rows as a problem for `glassnet.explain`. Its network is the one behind any scaling."""
        inputs, y, prediction_note = self._rows_to_explain(X, y)
        network = self._network()
        n_outputs = network.sizes[-1]
        input_scaling, output_scaling = self._scalings
        keys: dict[str, Any] = {
            "title": f"A fitted {type(self).__name__}",
            "layers": layer_keys(network),
            "inputs": scaled(inputs, input_scaling, np.dtype(float)),
            "batch_size": "full",
            "reduction": "mean",
        }
        notes = []
        if hasattr(self, "classes_"):
            notes.append(meaning_of_outputs(np.asarray(self.classes_), n_outputs))
        scalings = {"inputs": input_scaling, "targets": output_scaling}
        sides = " and ".join(side for side, scaling in scalings.items() if scaling)
        if sides:
            notes.append(f"The model standardises its {sides}, and these are its weights for the standardised values.")

        if y is not None:
            targets = self._encode_targets(y, "y")
            if targets.ndim == 1:
                targets = (targets[:, None] == np.arange(len(self.classes_)))[:, -n_outputs:]
            keys["targets"] = scaled(targets, output_scaling, np.dtype(float))
            keys["learning_rate"] = self.learning_rate_init
            keys["loss"] = "half_sse"
            if self.loss != "squared_error":
                keys["loss"] = _LOSS_OF_OUTPUT.get(network.layers[-1].activation.name, "half_sse")
            notes.append(
                "The step shown is plain gradient descent. The model's own steps start from these deltas, and add what"
                " its solver, its penalty and any dropout, smoothing or class weights ask for."
            )
        notes.append(prediction_note)
        names = self._encoder(network.sizes[0]).given_names
        return keys, ModelInfo(notes, names, inputs.astype(float), input_scaling, output_scaling)


def has_partial_fit(estimator: MLPEstimator) -> bool:
    if estimator.solver == "lbfgs":
        raise AttributeError("partial_fit is only available for stochastic optimizers. lbfgs is not stochastic.")
    return True


def _is_made_of(network: Parameters, all_weights: list[Array], all_biases: list[Array]) -> bool:
    """Return whether a network holds these very arrays."""
    if not len(network.layers) == len(all_weights) == len(all_biases):
        return False
    for layer, weights, biases in zip(network.layers, all_weights, all_biases, strict=True):
        if layer.weights is not weights or layer.biases is not biases:
            return False
    return True


def _check_can_continue(network: Parameters, n_inputs: int, n_outputs: int) -> None:
    sizes = network.sizes
    if sizes[0] != n_inputs or sizes[-1] != n_outputs:
        raise GlassnetError(
            f"the network has {sizes[0]} inputs and {sizes[-1]} outputs, but this X and y need {n_inputs} and"
            f" {n_outputs}"
        )


def _progress_label(state: TrainingState) -> str:
    label = f"Epoch {state.counters.epochs}: loss {state.curve.loss[-1]:.4g}"
    if state.best_scores.epoch and state.curve.validation_loss:
        label += f", validation {state.curve.validation_loss[-1]:.4g}"
    return label
