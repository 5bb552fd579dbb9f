"""Giving targets the threshold that a user asks for, as a probability or as the cost of a miss."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, TypeAlias

from glassnet.data.targets import ClassTarget, TargetSummary
from glassnet.data.threshold import Threshold
from glassnet.errors import GlassnetError, listed
from glassnet.options import as_typed

GivenThreshold: TypeAlias = float | Mapping[Any, float]  # a probability, alone or by the label that it is of
_MOST_COST = 1e9


def with_threshold(targets: Sequence[ClassTarget], given: GivenThreshold) -> list[ClassTarget]:
    """Return the targets with this threshold. With no label it is on the class that theirs was on, or the second."""
    positive = None
    probability: object = given
    if isinstance(given, Mapping):
        positive, probability = _class_and_number("threshold", given, targets)
    if not (isinstance(probability, Real) and 0 <= float(probability) <= 1):
        raise GlassnetError(f"{as_typed('threshold')} must be a probability, from 0 to 1, not {probability!r}")

    changed = []
    for target in targets:
        _refuse_many_classes("threshold", target)
        threshold = target.threshold or Threshold(1, 0.5)
        if positive is not None and positive != threshold.positive:
            threshold = Threshold(positive, 0.5)  # with no cost, since a false alarm is now the other mistake
        threshold = replace(threshold, probability=float(probability))
        changed.append(replace(target, threshold=threshold) if len(target.labels) == 2 else target)
    return changed


def threshold_for_cost(
    targets: Sequence[TargetSummary], miss_cost: Mapping[Any, float] | None, class_weight: object
) -> Threshold | None:
    """Check the option `miss_cost`, and return the threshold that it gives."""
    if miss_cost is None:
        return None
    option = as_typed("miss_cost")
    if class_weight is not None:
        raise GlassnetError(
            f"{option} needs true probabilities, which {as_typed('class_weight')} would shift; give {option} alone"
        )
    positive, cost = _class_and_number("miss_cost", miss_cost, targets)
    if not (isinstance(cost, Real) and 1 / _MOST_COST <= float(cost) <= _MOST_COST):
        raise GlassnetError(f"{option} is how many false alarms one miss is worth, such as 4, and cannot be {cost!r}")
    return Threshold.for_cost(positive, float(cost))


def threshold_by_label(targets: Sequence[TargetSummary]) -> dict[Any, float] | None:
    """Return a lone target's threshold as a user would give it, or None if it has none."""
    target, *others = targets
    if others or not isinstance(target, ClassTarget) or target.threshold is None:
        return None
    return {target.labels.tolist()[target.threshold.positive]: target.threshold.probability}


def decision_rule(targets: Sequence[TargetSummary]) -> str:
    """Return a sentence on a lone target's threshold, or "" if it has none."""
    target, *others = targets
    if others or not isinstance(target, ClassTarget) or target.threshold is None:
        return ""
    threshold = target.threshold
    label = listed([target.labels[threshold.positive]])
    rule = f"It predicts {label} where its probability is at least {threshold.probability:.4g}."
    if threshold.miss_cost:
        rule += f" Missing one costs {threshold.miss_cost:.4g} false alarm{'' if threshold.miss_cost == 1 else 's'}."
    return rule


def _class_and_number(name: str, given: Mapping[Any, Any], targets: Sequence[TargetSummary]) -> tuple[int, object]:
    """Return the position of the one class that an option names, and the value that it gives that class."""
    target, *others = targets
    if others:
        raise GlassnetError(f"a label in {as_typed(name)} is for a model of one target, and this has {len(targets)}")
    if not isinstance(target, ClassTarget):
        raise GlassnetError(f"{as_typed(name)} is for a target with two classes, and {target.name!r} is numeric")
    _refuse_many_classes(name, target)
    if len(given) != 1:
        raise GlassnetError(f"{as_typed(name)} must name just one of the classes {listed(target.labels)}")
    [(label, number)] = given.items()
    return target.position_of(label), number


def _refuse_many_classes(name: str, target: ClassTarget) -> None:
    if len(target.labels) > 2:
        raise GlassnetError(
            f"{as_typed(name)} decides between two classes, and {target.name!r} has {len(target.labels):,}"
        )
