"""Rows that give away each other's targets are found from the data, and other tables are left alone."""

import numpy as np
import pandas as pd
import pytest

from glassnet.data.dataset import Dataset
from glassnet.data.from_frame import as_table
from glassnet.data.targets import Targets
from glassnet.evaluation.grouping import group_rows
from glassnet.training.tabular.data import parse_columns

RANDOM = np.random.default_rng(0)
PERSON = RANDOM.permutation(np.arange(300).repeat(5))
ROWS = len(PERSON)
LABELS = RANDOM.integers(2, size=300)[PERSON]


def frame(values, **more):
    return pd.DataFrame(values).add_prefix("x").assign(**more)


def noise(width, size=1.0):
    return size * RANDOM.normal(size=(ROWS, width))


def traits(width):
    return RANDOM.normal(size=(300, width))[PERSON]


def groups_of(X, y):
    targets = Targets("y", y) if y.dtype.kind == "f" else Targets("y", y.astype(np.int32), np.arange(y.max() + 1))
    data = Dataset(as_table(X), [targets])
    return group_rows(data.table, *parse_columns(data, None, {}), finds_groups=True)[0].groups


IDS = [f"p{each}" for each in PERSON]
X0 = noise(3)
RELATED = {
    "copies beside distinct floats": (frame(traits(3), z=RANDOM.random(ROWS)), LABELS),
    "copies with missing values": (frame(np.where(traits(5) > 0.9, np.nan, traits(5)), z=RANDOM.random(ROWS)), LABELS),
    "tiny jitter": (frame(traits(2) + noise(2, 1e-6)), LABELS),
    "jitter beside distinct floats": (frame(traits(4) + noise(4, 1e-4), z=RANDOM.random(ROWS)), traits(1)[:, 0]),
    "much noise in many columns": (frame(traits(20) + noise(20, 0.2)), LABELS),
    "jittered flags": (frame((traits(16) > 0) + noise(16, 1e-6)), LABELS),
    "flags beside a visit number": (frame(traits(16) > 0, visit=RANDOM.integers(5, size=ROWS)), LABELS),
    "many classes": (frame(traits(4) + noise(4, 1e-6)), RANDOM.integers(150, size=300)[PERSON]),
    "a few whole numbers beside a float": (frame((traits(3) * [20, 10, 0.5]).round(), z=RANDOM.random(ROWS)), LABELS),
    "traits beside columns of noise": (frame(np.hstack([traits(6) + noise(6, 0.05), noise(4)])), LABELS),
    "jitter, and labels that differ": (frame(traits(4) + noise(4, 1e-6)), LABELS ^ (RANDOM.random(ROWS) < 0.17)),
    "an ID of any name": (frame(noise(3), who=IDS), LABELS),
    "an ID that is a number": (frame(noise(3), who=7 * PERSON + 1000), LABELS),
    "an ID that is no input": (frame(noise(3), who=[f"{each}@example.com" for each in IDS]), LABELS),
    "labels that sometimes differ": (frame(noise(3), who=IDS), LABELS ^ (RANDOM.random(ROWS) < 0.1)),
    "an effect beside a larger one": (frame(X0, who=IDS), 5 * X0[:, 0] + traits(1)[:, 0] + noise(1, 0.7)[:, 0]),
}
CELLS = RANDOM.integers(5, size=(ROWS, 5))
SHOP = PERSON % 30
UNRELATED = {
    "noise": (frame(noise(3)), LABELS),
    "a rough function of one column": (frame(X0[:, :1]), np.sin(9 * X0[:, 0])),
    "an exact function of rounded numbers": (frame(X0.round(2)), X0[:, 0].round(2) ** 2),
    "columns that are nearly one": (frame(X0[:, :1] * [1, 2, 3, 4] + noise(4, 0.01)), X0[:, 0] + X0[:, 1]),
    "cells that repeat by chance": (frame(CELLS, z=RANDOM.random(ROWS)), (CELLS[:, 0] + CELLS[:, 1]) % 2),
    "a few large categories": (frame(X0, shop=[f"s{each}" for each in SHOP]), np.sin(SHOP) + X0[:, 0]),
    "places that set the price": (frame(X0, zip=[f"z{each}" for each in SHOP]), np.sin(SHOP) + noise(1, 0.05)[:, 0]),
    "a few clusters": (frame(RANDOM.normal(size=(12, 5))[PERSON % 12] + noise(5, 0.01)), PERSON % 2),
    "many small classes": (frame(traits(10) + noise(10, 0.02)), PERSON),
    "an ID that tells nothing": (frame(X0, who=IDS), X0[:, 0] + noise(1)[:, 0]),
}


@pytest.mark.parametrize("name", RELATED)
def test_related_rows_share_a_group(name):
    groups = pd.Series(groups_of(*RELATED[name]))
    assert (groups.groupby(PERSON).nunique() == 1).mean() > 0.97
    assert groups.nunique() > 200


@pytest.mark.parametrize(
    ("count", "has_traits", "is_class"), [(50, False, False), (25, False, True), (15, True, False)]
)
def test_a_few_subjects_with_many_rows_each_are_groups(count, has_traits, is_class):
    random = np.random.default_rng(0)
    subject = PERSON % count
    measurements = random.normal(size=(ROWS, 3)) + 2 * has_traits * random.normal(size=(count, 3))[subject]
    y = np.sin(subject) + random.normal(size=ROWS) / 20
    X = frame(measurements, who=[f"s{each}" for each in subject])
    assert len(set(groups_of(X, (y > 0) if is_class else y))) == count


@pytest.mark.parametrize(("n_others", "jitter"), [(1000, 1e-6), (5000, 0.02)])
def test_the_copies_of_a_rare_class_share_a_group(n_others, jitter):
    random = np.random.default_rng(0)
    copies = np.tile(random.normal(size=(30, 8)), (5, 1)) + jitter * random.normal(size=(150, 8))
    X = frame(np.vstack([copies, random.normal(size=(n_others, 8))]))
    groups = groups_of(X, np.arange(len(X)) < 150)[:150].reshape(5, 30)
    assert (groups == groups[0]).mean() > 0.97


@pytest.mark.parametrize("weights", [RANDOM.uniform(0.8, 1.25, 400), RANDOM.integers(1, 900, 400).astype(float)])
@pytest.mark.parametrize("targets", [Targets("y", X0[:400, 0]), Targets("y", PERSON[:400] % 8, np.arange(8))])
def test_a_surveys_weights_are_no_counts(targets, weights):
    data = Dataset(as_table(CELLS[:400, :4].astype(str).astype(object) + "th"), [targets], weights)
    assert len(group_rows(data.table, *parse_columns(data, None, {}), finds_groups=True)[0]) == 400


@pytest.mark.parametrize("name", UNRELATED)
def test_other_tables_get_no_groups(name):
    assert groups_of(*UNRELATED[name]) is None


def test_near_duplicates_go_together_in_a_table_too_large_to_compare_all_pairs(monkeypatch):
    monkeypatch.setattr("glassnet.evaluation.near_duplicates.count_anchors", lambda n_rows: 400)
    groups = pd.Series(groups_of(frame(traits(6) + noise(6, 1e-6)), LABELS))
    assert (groups.groupby(PERSON).nunique() == 1).mean() > 0.99
    assert groups.nunique() > 150
