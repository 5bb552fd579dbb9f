"""Looking at the targets before training trusts them: codes for a missing value, and outliers."""

from dataclasses import replace
from typing import Any

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.data.missing_codes import (
    MissingValues,
    as_option,
    check_column_names,
    code_text,
    codes_notice,
    find_codes,
    listed_codes,
)
from glassnet.data.outliers import find_outliers, name_rows
from glassnet.data.sampling import Sample
from glassnet.data.targets import Targets
from glassnet.errors import GlassnetError, Notify
from glassnet.options import as_typed


def training_rows(
    data: Dataset, source: Sample[Any], missing_values: MissingValues, outliers: str | None, notify: Notify
) -> Dataset:
    """Return the rows to learn from, once codes and outliers are read as missing. `data` is the source's block."""
    check_column_names(missing_values, [*data.table.names, *(each.name for each in data.targets)])
    is_random = source.is_random if source.is_random is not None and source.is_random.any() else None
    weights = data.weights
    if is_random is not None:  # the other rows are there for being rare, and stand only for themselves
        weights = np.where(is_random, source.sampling_ratio, 1.0) * (1 if weights is None else weights)

    checked = []
    for targets in data.targets:
        targets = _without_codes(targets, data, missing_values, notify)
        if targets.labels is None and outliers != "keep":
            targets = _without_outliers(targets, data, weights, outliers == "drop", notify)
        checked.append(targets)
    data = replace(data, targets=checked)
    if data.task == "regression" and is_random is not None and not source.is_whole:
        data = data.take(np.flatnonzero(is_random))
    return data.for_training(source.for_counts(notify))


def _without_codes(targets: Targets, data: Dataset, missing_values: MissingValues, notify: Notify) -> Targets:
    name = targets.name
    listed = listed_codes(missing_values, name)
    codes = listed.numbers
    if codes is None:
        codes, likely = find_codes(targets.numbers, data.row_counts)
        if targets.labels is not None:  # 999 may number a class of its own, such as "other"
            codes = [code for code in codes if code < 0]
        elif likely:
            raise GlassnetError(
                f"{name!r} has {code_text(likely[0])} in {data.table.count_rows(targets.numbers == likely[0])}, which"
                f" may stand for a missing value; say that it does with {as_option(name, likely + codes)}, or that it"
                f" is real with {as_option(name, codes)}"
            )
        if codes:
            notify(codes_notice([name], codes))
        elif targets.labels is None and listed.words is None:
            return replace(targets, missing_values=None)
    return targets.without([*codes, *(listed.words or [])])


def _without_outliers(
    targets: Targets, data: Dataset, weights: Array | None, drops_any: bool, notify: Notify
) -> Targets:
    found = find_outliers(targets.values, weights, data.table)
    if found is None:
        return targets
    example = f"{targets.values[found.is_outlier.argmax()]:g}"
    rows = name_rows(data.table, found.is_outlier)
    subject = f"{targets.name!r} is far beyond its other values in {rows}"
    if not (found.are_few or drops_any):
        raise GlassnetError(
            f"{subject}, the first being {example}; if those are mistakes, leave them out with"
            f" {as_typed('outliers', 'drop')}, or if they are real, set {as_typed('outliers', 'keep')}"
        )
    keep = as_typed("outliers", "keep")
    if found.is_outlier.sum() == 1:
        notify(f"{subject}, which has {example}. That is read as a missing value. If it is real, set {keep}.")
    else:
        notify(f"{subject}, the first being {example}. Those are read as missing values. If they are real, set {keep}.")
    return targets.within(found.usual_range)
