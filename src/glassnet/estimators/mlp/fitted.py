"""A fitted MLP: the attributes that scikit-learn gives, prediction through them, and the model file."""

import operator
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from glassnet.core import Array
from glassnet.core.layers import Layer, Parameters
from glassnet.data.targets import ClassTarget
from glassnet.errors import GlassnetError, counted
from glassnet.estimators.base import loaded_params, saved_params
from glassnet.estimators.blocks import for_each_block
from glassnet.estimators.matrices import Baseline, MatrixEstimator, is_finite_floats
from glassnet.model import FEWEST_BLOCK_ROWS, Model, block_rows, forward_logits
from glassnet.scaling import Scaling
from glassnet.serialization import model_file, resume
from glassnet.training.devices import thread_count
from glassnet.training.history import LearningCurve, mlp_history
from glassnet.training.mlp.course import Course
from glassnet.training.mlp.settings import Settings, activations
from glassnet.training.mlp.standardising import for_raw_data, for_scaled_data, scaled


class FittedMLP(MatrixEstimator, Settings):
    """`coefs_` and `intercepts_` are plain attributes that the user may change, or set on a new model."""

    _public_class: ClassVar[type]
    _course: Course | None = None
    _baseline: Baseline | None = None

    def _to_model_file(self) -> model_file.ModelFile:
        check_is_fitted(self)
        network, course = self._network(), self._course
        input_scaling, output_scaling = self._scalings
        baseline = self._baseline or self._empty_baseline(None, network.sizes[-1])
        targets = baseline.targets(getattr(self, "classes_", None))
        model = Model(self._encoder(network.sizes[0], input_scaling), [network], targets, output_scaling)
        if course and self._assigned():
            (course := course.copy()).go_on_from(network)
        values, arrays = resume.describe(course) if course else ({}, {})
        values |= {"baseline_rows": baseline.rows, "sparse_labels": getattr(self, "_has_sparse_labels", False)}
        params, curves = saved_params(self, self._public_class), []
        if course:
            losses = course.history
            best_epoch = (course.best and course.records.epoch) or len(losses.loss)
            curves.append(LearningCurve(losses.loss, losses.validation_loss, best_epoch, losses.validation_score))
        priors = [target.priors for target in targets if isinstance(target, ClassTarget)]
        history = mlp_history(params, priors, output_scaling.spread if output_scaling else None, curves)
        return model_file.ModelFile(model, self._public_class.__name__, params, history, values, arrays)

    @classmethod
    def _from_model_file(cls, contents: model_file.ModelFile) -> Self:
        self, model = cls(**loaded_params(contents)), contents.model
        if any(biases is None for biases in model.networks[0].biases):
            raise TypeError("an MLP has biases")
        self._adopt_columns(model)
        self._adopt_targets(contents)
        self._baseline = Baseline.of(model.targets, contents.resume["baseline_rows"])
        if contents.history.curves:
            self._publish(resume.restore(contents))
        else:
            self._publish_weights(model.networks[0])
        return self

    def _adopt_targets(self, contents: model_file.ModelFile) -> None:
        pass

    def _empty_baseline(self, y: Any, outputs: int) -> Baseline:
        return Baseline.empty(y, outputs, outputs)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coefs_")

    def _publish(self, course: Course) -> None:
        """Take a course that nothing will change any more, and set the fitted attributes from it."""
        tally, records, history, unit = course.tally, course.records, course.history, course.loss_unit
        self._course = course
        self._publish_weights(raw := for_raw_data(course.network, *course.scalings))
        self._published = raw.map(np.copy) if any(course.scalings) else course.network
        if any(course.scalings):
            self._shortcut = _Shortcut(self, course.network, [*self._published.weights, *self._published.biases])
        else:
            self._shortcut = _Shortcut(self, raw, [])
        self.n_iter_, self.t_, self.loss_curve_ = tally.epochs_of_call, tally.rows_seen, history.loss
        self.loss_ = history.loss[-1]
        self.best_loss_ = None if course.best else records.loss * unit
        self.validation_scores_ = history.validation_score or None
        self.validation_loss_curve_ = history.validation_loss or None
        self.best_epoch_ = records.epoch
        self.best_validation_score_ = records.validation_score if records.epoch else None
        self.best_validation_loss_ = records.validation_loss * unit if records.epoch else None
        self.growth_ = course.growth.describe(unit) if course.growth else None

    def _publish_weights(self, raw: Parameters) -> None:
        self.coefs_: list[Array] = raw.weights
        self.intercepts_: list[Any] = raw.biases
        self.n_layers_, self.n_outputs_ = len(raw.sizes), raw.sizes[-1]
        self.out_activation_ = raw.layers[-1].activation.name.replace("sigmoid", "logistic")

    @property
    def _output(self) -> str:
        """The last activation. Weights that were set by hand may come without it."""
        return getattr(self, "out_activation_", None) or self._usual_output()

    def _usual_output(self) -> str:
        raise NotImplementedError

    @property
    def _scalings(self) -> tuple[Scaling | None, Scaling | None]:
        return self._course.scalings if self._course else (None, None)

    def _raw_network(self) -> Parameters:
        """`coefs_` and `intercepts_` as they now stand, with the activations that the parameters now name."""
        weights, biases = ([np.asarray(array) for array in arrays] for arrays in (self.coefs_, self.intercepts_))
        if len(weights) != len(biases):
            raise GlassnetError(f"coefs_ has {counted(len(weights), 'layer')}, but intercepts_ has {len(biases)}")
        dtype = np.float32 if all(array.dtype == np.float32 for array in weights) else np.float64
        functions = activations(self, len(weights) - 1, self._output)
        network = Parameters(
            [
                Layer(each.astype(dtype, copy=False), its_biases.astype(dtype, copy=False).reshape(-1), function)
                for each, its_biases, function in zip(weights, biases, functions, strict=True)
            ]
        )
        network.check_shapes()
        return network

    def _assigned(self, raw: Parameters | None = None) -> Parameters | None:
        """A copy of the weights for raw data, if the user has set or changed them."""
        raw = raw or self._raw_network()
        if self._course and len(raw.layers) == len(self._published.layers):
            pairs = zip(raw.arrays(), self._published.arrays(), strict=True)
            if all(now.dtype == then.dtype and np.array_equal(now, then) for now, then in pairs):
                return None
        return raw.map(np.copy)

    def _network(self) -> Parameters:
        """The weights for the scaled data."""
        if self._course and self._shortcut.holds(self):
            return self._shortcut.network
        raw = self._raw_network()
        if not (self._course and any(self._scalings)):
            return raw
        if self._assigned(raw):
            return for_scaled_data(raw, *self._scalings)
        pairs = zip(self._course.network.layers, raw.layers, strict=True)
        return Parameters([Layer(inner.weights, inner.biases, layer.activation) for inner, layer in pairs])

    def _nets(self, X: Any) -> Array:
        """The last layer's, in the targets' own units."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        X, network = self._validated(X, may_defer=True), self._network()
        input_scaling, output_scaling = self._scalings
        first = network.layers[0].weights
        if X.shape[1] != len(first):
            raise GlassnetError(f"X has {X.shape[1]} features, but coefs_[0] has {len(first)} rows")
        dtype = first.dtype if X.dtype == first.dtype else np.dtype(np.float64)
        if dtype != first.dtype:
            network = network.map(lambda array: array.astype(dtype))
        if X.shape[0] <= FEWEST_BLOCK_ROWS:
            nets = forward_logits(network, scaled(self._finite(X), input_scaling, dtype))
        else:
            stays_sparse = sparse.issparse(X) and not (input_scaling and input_scaling.offset.any())
            step = block_rows(network.sizes[stays_sparse or not input_scaling :])  # of the arrays that are made
            nets = np.empty((X.shape[0], network.sizes[-1]), dtype)

            def work(rows: slice) -> None:
                block = scaled(self._finite(X[rows]) if input_scaling else X[rows], input_scaling, dtype)
                with np.errstate(invalid="ignore"):
                    product = block @ network.layers[0].weights
                # A NaN or an infinity shows in the product too, which for wide rows is quicker to look through.
                if not (input_scaling or (product.shape[1] < X.shape[1] and is_finite_floats(product))):
                    self._finite(block)
                nets[rows] = forward_logits(network, block, product)

            for_each_block(work, len(nets), step, thread_count(self.n_jobs))
        return output_scaling.undo(nets).astype(dtype, copy=False) if output_scaling else nets


class _Shortcut:
    """The network that a fit left, and a quick test that the attributes still describe it.

    Putting it together from them again would take longer than predicting a row.
    """

    def __init__(self, model: FittedMLP, network: Parameters, copies: list[Any]) -> None:
        """Unless `network` is made of the attributes' own arrays, `copies` of those show a change in place."""
        self.network, self._copies = network, copies
        self._arrays, self._settings = [*model.coefs_, *model.intercepts_], self._settings_of(model)
        if [layer.activation for layer in network.layers] != activations(model, len(network.layers) - 1, model._output):
            self._arrays = []  # a callback has changed the parameters, so it never holds

    @staticmethod
    def _settings_of(model: FittedMLP) -> tuple[Any, ...]:
        names = model.activation
        return names if isinstance(names, str) else list(names), model.leaky_slope, model.out_activation_

    def holds(self, model: FittedMLP) -> bool:
        arrays = [*model.coefs_, *model.intercepts_]
        if len(arrays) != len(self._arrays) or not all(map(operator.is_, arrays, self._arrays)):
            return False
        is_unchanged = all((now == then).all() for now, then in zip(arrays, self._copies, strict=False))
        return is_unchanged and self._settings_of(model) == self._settings
