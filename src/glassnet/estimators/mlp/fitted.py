"""A fitted MLP: the attributes that scikit-learn gives, prediction through them, and the model file."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from glassnet.core import Array
from glassnet.core.layers import Layer, Parameters
from glassnet.errors import GlassnetError, counted
from glassnet.estimators.matrices import Baseline, MatrixEstimator
from glassnet.estimators.saving import loaded_params, saved_params
from glassnet.formats import model_file, resume
from glassnet.model import Model, block_rows, last_nets
from glassnet.scaling import Scaling
from glassnet.training.mlp.course import Course
from glassnet.training.mlp.settings import Settings, activations
from glassnet.training.mlp.standardising import for_raw_data, for_scaled_data, scaled


class FittedMLP(MatrixEstimator, Settings):
    """`coefs_` and `intercepts_` are plain attributes that the user may change, or set on a new model."""

    _public_class: ClassVar[type]
    _course: Course | None = None
    _baseline: Baseline | None = None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, which `glassnet.load` and `glassnet predict` read. Training can go on from it."""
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
        kind, history = self._public_class, [asdict(course.history)] if course else []
        contents = model_file.ModelFile(model, kind.__name__, saved_params(self, kind), history, values, arrays)
        model_file.write(contents, Path(path))

    @classmethod
    def _from_file(cls, contents: model_file.ModelFile) -> Self:
        self, model = cls(**loaded_params(contents)), contents.model
        self._adopt_columns(model)
        self._adopt_targets(contents)
        self._baseline = Baseline.of(model.targets, contents.resume["baseline_rows"])
        if contents.history:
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
        raw = self._raw_network()
        if not (self._course and any(self._scalings)):
            return raw
        if self._assigned(raw):
            return for_scaled_data(raw, *self._scalings)
        pairs = zip(self._course.network.layers, raw.layers, strict=True)
        return Parameters([Layer(inner.weights, inner.biases, layer.activation) for inner, layer in pairs])

    def _nets(self, X: Any) -> Array:
        """The last layer's, in the targets' own units."""
        check_is_fitted(self)
        X, network, (input_scaling, output_scaling) = self._validated(X), self._network(), self._scalings
        if X.shape[1] != network.sizes[0]:
            raise GlassnetError(f"X has {X.shape[1]} features, but coefs_[0] has {network.sizes[0]} rows")
        stays_sparse = sparse.issparse(X) and not (input_scaling and input_scaling.offset.any())
        dtype, step = np.result_type(X.dtype, network.dtype), block_rows(network.sizes[stays_sparse:])
        if dtype != network.dtype:
            network = network.map(lambda array: array.astype(dtype))
        blocks = (X[at : at + step] for at in range(0, X.shape[0], step)) if X.shape[0] > step else [X]
        nets = np.concatenate([last_nets(network, scaled(block, input_scaling, dtype)) for block in blocks])
        return output_scaling.undo(nets).astype(dtype, copy=False) if output_scaling else nets
