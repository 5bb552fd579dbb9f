"""A trained model: from a table to outputs, and from those to labels and intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from glassnet.core import Array
from glassnet.core.layers import Parameters
from glassnet.data.decisions import GivenThreshold, with_threshold
from glassnet.data.regression_loss import RegressionLoss
from glassnet.data.table import Column, Table
from glassnet.data.targets import ClassTarget, NumericTarget, TargetSummary
from glassnet.data.threshold import Threshold, chosen_classes
from glassnet.errors import GlassnetError, Notify, check_choice, check_range, ignore, listed
from glassnet.extrapolation import Extrapolation, changes
from glassnet.intervals import Intervals
from glassnet.prediction.ensemble import Ensemble
from glassnet.prediction.forward import (
    block_rows,
    class_probabilities,
    forward_in_blocks,
    in_float64,
    logits_from_product,
    perceptron_classes,
    perceptron_logits,
)
from glassnet.preprocessing.encoder import TableEncoder
from glassnet.preprocessing.matrix import MatrixEncoder
from glassnet.scaling import Scaling

Rowwise = TypeVar("Rowwise", Array, list[Array])


@dataclass(frozen=True, eq=False)
class Model:
    """An encoder, an ensemble of networks, and the targets that they predict.

    One target of classes has softmax or sigmoid outputs, or a perceptron's bare logits; two classes may share one
    output. Several targets are all numeric, with an output each, or all classes, with `sigmoid_count` outputs each.
    """

    encoder: TableEncoder | MatrixEncoder
    networks: list[Parameters]  # with no input scale; their outputs are averaged
    targets: list[TargetSummary]
    output_scaling: Scaling | None = None
    ensemble_weights: Array | None = None  # of the networks in that average, if unequal
    intervals: list[Intervals] = field(default_factory=list)  # one for each target, or none
    is_interrupted: bool = False  # its training was stopped, and this was the best so far
    # Where a category, such as a patient's ID, names groups of related rows, these networks have learned known ones.
    # They would be too sure of a new one, which goes to a model that was validated on whole groups without that column.
    group_column: str | None = None
    for_new_groups: "Model | None" = None
    extrapolation: Extrapolation | None = None  # what is added to numeric predictions past the training range

    @property
    def gives_probabilities(self) -> bool:
        return self.networks[0].layers[-1].activation.name in ("softmax", "sigmoid")

    @cached_property
    def class_counts(self) -> list[int]:
        """How many classes each target has. It is empty for regression."""
        return [len(target.labels) for target in self._class_targets]

    @property
    def loss(self) -> RegressionLoss:
        """What numeric targets are scored by. They all have the same."""
        target = self.targets[0]
        return target.loss if isinstance(target, NumericTarget) else RegressionLoss()

    @property
    def _class_targets(self) -> list[ClassTarget]:
        return [target for target in self.targets if isinstance(target, ClassTarget)]

    @property
    def _numeric_targets(self) -> list[NumericTarget]:
        return [target for target in self.targets if isinstance(target, NumericTarget)]

    @cached_property
    def output_range(self) -> tuple[Array, Array]:
        """The least and the most that may be predicted for each numeric target."""
        numeric = self._numeric_targets
        return np.array([each.least_prediction for each in numeric]), np.array([each.upper for each in numeric])

    def outputs(self, table: Table, notify: Notify, n_jobs: int | None = None) -> Array:
        """Return probabilities as (rows, classes), or values in the target's own units as (rows,).

        Several targets get a column for each output. A perceptron gives 1 to the class that it picks.
        """
        return self.by_group(table, lambda each: each._own_outputs(table, notify if each is self else ignore, n_jobs))

    def is_new_group(self, table: Table) -> Array:
        """Return which rows are for the model `for_new_groups`."""
        if self.group_column is None:
            return np.zeros(table.n_rows, bool)
        schema = self.encoder.schema
        column = schema.match(table, ignore)[schema.used.index(self.group_column)]
        encoder = self.encoder.columns[self.encoder.names.index(self.group_column)]
        _, [positions] = encoder.extract(column, table, ignore)
        return np.isin(positions, self.positions_of_new_groups)

    @cached_property
    def positions_of_new_groups(self) -> list[int]:
        """What the group column's one-hot feature gives an unknown category, and a missing one."""
        encoder = self.encoder.columns[self.encoder.names.index(str(self.group_column))]
        blank = Table([Column.from_text(encoder.name, [""])], 1)
        _, [[of_missing]] = encoder.extract(blank.columns[0], blank, ignore)
        return sorted({-1, int(of_missing)})

    def by_group(self, table: Table, compute: Callable[["Model"], Rowwise]) -> Rowwise:
        """Return arrays that have a row for each of the table's, each from the model that is for that row."""
        own = compute(self)
        if self.for_new_groups is None or not (is_new := self.is_new_group(table)).any():
            return own
        other = compute(self.for_new_groups)

        def merged(known: Array, new: Array) -> Array:
            return np.where(is_new, new.T, known.T).T

        return list(map(merged, own, other)) if isinstance(own, list) else merged(own, np.asarray(other))

    def _own_outputs(self, table: Table, notify: Notify, n_jobs: int | None) -> Array:
        if isinstance(self.encoder, MatrixEncoder):
            return self._matrix_outputs(table, notify)
        extracted = self.encoder.extract(table, notify)
        mean = self._ensemble.outputs(extracted, table.n_rows, self._mean_output, n_jobs)
        if not self.extrapolation:
            return self._from_mean(mean)
        parts = [*self.encoder.part_values(extracted).values()]
        return self._from_mean(mean, self.extrapolation.total_terms([parts[each] for each in self._extrapolated_parts]))

    def row_outputs(self, cells: dict[Any, Any], notify: Notify) -> Array | None:
        """Return a table model's `outputs` for one row's cells by name, or None if it must be read as a table."""
        notices: list[str] = []
        parts = self._ensemble.row_reader.read(cells, notices)
        if parts is None:
            return None
        if self.for_new_groups and parts[self._group_part] in self.positions_of_new_groups:
            outputs = self.for_new_groups.row_outputs(cells, ignore)
        else:
            mean = self._mean_output(self._ensemble.one_row_pass.logits(parts))
            values = [parts[each] for each in self._extrapolated_parts]
            outputs = self._from_mean(mean, self.extrapolation.row_terms(values) if self.extrapolation else None)
        if outputs is not None:
            for notice in notices:
                notify(notice)
        return outputs

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what prediction has worked out and kept."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def _ensemble(self) -> Ensemble:
        assert isinstance(self.encoder, TableEncoder)
        return Ensemble(self.encoder, self.networks)

    @cached_property
    def _extrapolated_parts(self) -> list[int]:
        """The positions among a row's parts of the numbers that the `extrapolation` reads."""
        columns = [self.encoder.columns[index] for index in self.extrapolation.columns] if self.extrapolation else []
        return [self._position_of_part(column.name, column.numeric[0].part) for column in columns]

    @cached_property
    def _group_part(self) -> int:
        column = self.encoder.columns[self.encoder.names.index(str(self.group_column))]
        return self._position_of_part(column.name, column.one_hot[0].part)

    def _position_of_part(self, column: str, part: str) -> int:
        assert isinstance(self.encoder, TableEncoder)
        return self.encoder.part_keys.index((column, part))

    def _matrix_outputs(self, table: Table, notify: Notify) -> Array:
        networks = in_float64(self.networks)
        step = block_rows([self.encoder.dense_width, *networks[0].sizes[1:]])
        blocks = self.encoder.encode(table, np.float64, notify, step)
        if self.gives_probabilities or not self.class_counts:
            return self._from_mean(forward_in_blocks(networks, blocks, self._mean_output))

        layer = networks[0].layers[-1]
        biases = np.zeros(1) if layer.biases is None else layer.biases
        logits = perceptron_logits((rows.dense for rows in blocks), layer.weights, biases)
        return np.asarray(perceptron_classes(logits)[:, None] == np.arange(self.class_counts[0]), float)

    def outputs_from(self, products: Sequence[Array]) -> Array:
        """Return `outputs` from each network's product of the inputs and its first weights. It writes over those.

        If it has an `extrapolation`, the sum of that one's terms comes last.
        """
        terms = None
        if self.extrapolation:
            *products, terms = products
        pairs = zip(self.networks, products, strict=True)
        mean = self._mean_output([logits_from_product(network, product) for network, product in pairs])
        return self._from_mean(mean, terms)

    def extrapolated_values(self, table: Table) -> list[Array]:
        """Return the numbers that its `extrapolation` reads, one array for each of that one's columns."""
        schema = self.encoder.schema
        by_name = dict(zip(schema.used, schema.match(table, ignore), strict=True))
        encoders = [self.encoder.columns[index] for index in self.extrapolation.columns] if self.extrapolation else []
        return [each.extract(by_name[each.name], table, ignore)[0][0] for each in encoders]

    def in_float64(self) -> "Model":
        return replace(self, networks=in_float64(self.networks))

    def target_index(self, name: str | None) -> int:
        """Return a target's position. A model's only target need not be named."""
        names = [target.name for target in self.targets]
        if name is None:
            if len(names) > 1:
                raise GlassnetError(f"this model has several targets; give one of {listed(names)} as the target")
            return 0
        check_choice("target", name, names)
        return names.index(name)

    def by_target(self, outputs: Array) -> list[Array]:
        """Return what `outputs` would be for each target alone."""
        if len(self.targets) == 1:
            return [outputs]
        if not self.class_counts:
            return list(outputs.T)
        probabilities = []
        start = 0
        for n_classes in self.class_counts:
            stop = start + sigmoid_count(n_classes)
            part = outputs[:, start:stop].clip(1e-300)
            if n_classes == 2:
                probabilities.append(np.hstack([1 - part, part]))
            else:
                probabilities.append(part / part.sum(axis=1, keepdims=True))
            start = stop
        return probabilities

    def with_threshold(self, given: GivenThreshold | Threshold | None) -> "Model":
        """Return the model with this threshold in place of its own, or as it is if none is given."""
        if given is None:
            return self
        if not self.gives_probabilities:
            raise GlassnetError("a threshold is on the probabilities of two classes, and this model gives none")
        if isinstance(given, Threshold):
            targets = [replace(target, threshold=given) for target in self._class_targets]
        else:
            targets = with_threshold(self._class_targets, given)
        for_new_groups = self.for_new_groups and self.for_new_groups.with_threshold(given)
        return replace(self, targets=[*targets], for_new_groups=for_new_groups)

    def choices(self, outputs: Array) -> list[Array]:
        """Return each target's predicted classes, by position."""
        pairs = zip(self.by_target(outputs), self._class_targets, strict=True)
        return [chosen_classes(part, target.threshold) for part, target in pairs]

    def decide(self, outputs: Array) -> Array:
        """Return the predicted labels, or a regression's values as they are. Several targets get a column each."""
        if not self.class_counts:
            return outputs
        labels = [target.labels for target in self._class_targets]
        choices = self.choices(outputs)
        columns = [each.take(positions) for each, positions in zip(labels, choices, strict=True)]
        if len(columns) == 1:
            return columns[0]
        is_mixed = len({each.dtype.kind for each in labels}) > 1
        return np.stack(columns, axis=1, dtype=object if is_mixed else None)

    def bounds(self, outputs: Array, table: Table | None, coverage: float) -> list[Array]:
        """Return each target's prediction intervals, as (rows, 2). They hold about this share of the true values.

        They are wider where the `table`, which gave these outputs, is past the training range.
        """
        if self.class_counts:
            raise GlassnetError("an interval is for a model that predicts numbers; this one gives classes")
        if not self.intervals:
            raise GlassnetError("this model has no intervals; they need a table model with enough rows for validation")
        check_range("an interval's coverage, such as 0.9,", coverage, low=0.01, below=1)
        deviations = np.zeros((len(outputs), len(self.targets)))
        if self.extrapolation and table is not None:
            all_values = self.extrapolated_values(table)
            deviations = self.extrapolation.total_deviations(all_values, outputs.reshape(deviations.shape))
        by_target = zip(self.intervals, self.by_target(outputs), deviations.T, self._numeric_targets, strict=True)
        are_means = self.loss.quantile is None
        return [
            each.around(part, coverage, are_means, more).clip(target.lower, target.upper)
            for each, part, more, target in by_target
        ]

    def check(self) -> None:
        """Raise ValueError if its parts do not fit together."""
        if isinstance(self.encoder, TableEncoder):
            self.encoder.check()
        for network in self.networks:
            network.check_shapes()
        for array in self._arrays():
            if array.dtype not in (np.float32, np.float64) or not np.isfinite(array).all():
                raise ValueError("its weights and scalings must be finite, in float32 or float64")

        n_inputs = {network.sizes[0] for network in self.networks}
        output_layers = {(network.sizes[-1], network.layers[-1].activation.name) for network in self.networks}
        fits_encoder = n_inputs == {self.encoder.dense_width + self.encoder.sparse_width}
        fits_targets = len(output_layers) == 1 and output_layers <= self._allowed_output_layers()
        if not (fits_encoder and fits_targets):
            raise ValueError("its networks do not fit its encoder and its targets")

        n_targets = len(self.targets)
        n_numeric = n_targets - len(self.class_counts)
        if self.output_scaling and (self.class_counts or not self.output_scaling.fits(n_targets)):
            raise ValueError("its output scaling does not fit its targets")
        if n_numeric not in (0, n_targets) or len(self.intervals) not in (0, n_numeric):
            raise ValueError("its targets are of mixed kinds, or its intervals do not fit them")
        if not np.less(*self.output_range).all():
            raise ValueError("each target's lower bound must be below its upper one")
        weights = self.ensemble_weights
        if weights is not None and not (weights.shape == (len(self.networks),) and (weights > 0).all()):
            raise ValueError("it must have one ensemble weight, above 0, for each network")
        for target in self._class_targets:
            decides_between_two = self.gives_probabilities and len(target.labels) == 2
            if target.threshold and not (decides_between_two and target.threshold.is_valid):
                raise ValueError("its threshold must be a probability of one of two classes")
        self._check_extrapolation()
        self._check_model_for_new_groups()

    def _check_extrapolation(self) -> None:
        if self.extrapolation is None:
            return
        columns = self.encoder.columns if isinstance(self.encoder, TableEncoder) else []
        numeric = {index for index, column in enumerate(columns) if column.numeric}
        fits_columns = bool(self.extrapolation.columns) and set(self.extrapolation.columns) <= numeric
        if self.class_counts or not (fits_columns and self.extrapolation.fits(len(self.targets))):
            raise ValueError("its extrapolation does not fit its columns and its targets")

    def _check_model_for_new_groups(self) -> None:
        other = self.for_new_groups
        if other is None and self.group_column is None:
            return
        if other is None or other.for_new_groups or self.group_column not in self.encoder.schema.categorical:
            raise ValueError("its model for new groups must go with a categorical column")
        other.check()
        used = {(each.name, each.kind) for each in self.encoder.columns}
        used.add((str(self.group_column), "text"))  # whose words may speak for a new group
        reads_the_same = all((each.name, each.kind) in used for each in other.encoder.columns if each.is_used)
        if not (reads_the_same and other.encoder.names == self.encoder.names):
            raise ValueError("its model for new groups has other columns")

    def _arrays(self) -> list[Array]:
        arrays = [array for network in self.networks for array in network.arrays()]
        for scaling in (self.output_scaling, getattr(self.encoder, "scaling", None)):
            if scaling:
                arrays += [scaling.offset, scaling.spread]
        for intervals in self.intervals:
            arrays += [intervals.predictions, intervals.sizes, intervals.quantiles]
        if self.ensemble_weights is not None:
            arrays.append(self.ensemble_weights)
        if self.extrapolation:
            arrays += self.extrapolation.arrays.values()
        return arrays

    def _allowed_output_layers(self) -> set[tuple[int, str]]:
        """Return each number of outputs, with its activation, that these targets may have."""
        n_targets = len(self.targets)
        if not isinstance(self.targets[0], ClassTarget):
            return {(n_targets, "identity"), (n_targets, "exp")}
        if n_targets > 1:
            return {(sum(map(sigmoid_count, self.class_counts)), "sigmoid")}
        [n_classes] = self.class_counts
        n_outputs = n_classes if n_classes > 2 else 1
        return {(n_classes, "softmax"), (n_outputs, "sigmoid"), (n_outputs, "identity")}

    def _mean_output(self, all_logits: Array | list[Array]) -> Array:
        """Return the weighted average of the networks' outputs, from their logits as (networks, rows, outputs)."""
        weights, total = self._weights_and_total
        return np.asarray(np.add.reduce(self._activate(np.asarray(all_logits)) * weights) / total)

    @cached_property
    def _weights_and_total(self) -> tuple[Array, float]:
        weights = np.ones(len(self.networks)) if self.ensemble_weights is None else self.ensemble_weights
        return weights[:, None, None], sum(weights.tolist())

    def _from_mean(self, mean: Array, terms: Array | None = None) -> Array:
        """Return `outputs` from the networks' mean output, and the sum of any extrapolation's terms."""
        if isinstance(self.targets[0], ClassTarget):
            return mean
        values = self.output_scaling.undo(mean) if self.output_scaling else mean
        if terms is not None:
            values = values + changes(terms, values)
        least, most = self.output_range
        values = np.minimum(np.maximum(values, least), most)  # sooner than `clip`, for one row
        return values if len(self.targets) > 1 else values[:, 0]

    def _activate(self, logits: Array) -> Array:
        target = self.targets[0]
        activation = self.networks[0].layers[-1].activation
        if not isinstance(target, ClassTarget) or len(self.targets) > 1:
            with np.errstate(over="ignore"):  # an exponential's, which the target's bounds take back
                return activation(logits)
        if self.gives_probabilities:
            return class_probabilities(logits, activation.name, len(target.labels))
        return np.asarray(perceptron_classes(logits)[..., None] == np.arange(len(target.labels)), float)


def sigmoid_count(n_classes: int) -> int:
    """Return how many outputs a target has beside others: a sigmoid for each class, but two share one."""
    return 1 if n_classes == 2 else n_classes


def wanted_outputs(positions: Array, n_classes: int, n_outputs: int) -> Array:
    """Return classes as one-hot rows, less the first class's column where two share one output."""
    return np.asarray(positions[:, None] == np.arange(n_classes - n_outputs, n_classes))
