"""The options that mean the same in the table estimators, the MLPs and the perceptron."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from glassnet.options import BOOLEAN, Constraint, among, instance, integer, number, one_or_more, option

CLASS_WEIGHT = among("balanced") | instance(Mapping, "dict")
MISS_COST = instance(Mapping, "dict")
SEED = integer(0)
RANDOM_STATE_SEED = integer(0, 2**32)  # for `RandomState`, which scikit-learn uses


def class_weight() -> Any:
    return option(
        None,
        CLASS_WEIGHT,
        'A factor on each class\'s loss: a dict by label, or "balanced" to give every class the same total. It'
        " multiplies any sample weights, and the probabilities are then those of the weighted rows.",
    )


def dropout(default: float | None, more_help: str = "") -> Any:
    return option(
        default,
        one_or_more(number(0, 1)),
        "The share of hidden neurons switched off at each step: one for all layers, or one for each." + more_help,
    )


def leaky_slope() -> Any:
    return option(0.01, number(0, 1), "The gradient of leaky_relu below zero.")


def progress() -> Any:
    return option(False, BOOLEAN | among("auto"), 'Show a progress bar; with "auto", only in a terminal or notebook.')


def random_state(seed: Constraint = RANDOM_STATE_SEED) -> Any:
    constraint = seed | instance(np.random.RandomState, "numpy.random.RandomState")
    return option(None, constraint, "Set it to get the same model each time.")


def schedule_decay() -> Any:
    return option(
        None, number(), "d in the time and exponential schedules. Default: enough to end near a hundredth of the rate."
    )
