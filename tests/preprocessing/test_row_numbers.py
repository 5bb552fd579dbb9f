"""A row number is left out, and a measurement that is as regular is kept."""

import numpy as np
import pandas as pd
import pytest

from glassnet.data.from_frame import as_table
from glassnet.data.targets import Targets
from glassnet.preprocessing.inference import infer_encoders
from tests.commands import QUICK

N_SEEDS = 20


def is_kept(values, y, name="c", **others):
    table = as_table({name: values, "other": np.random.default_rng(0).normal(size=len(y)), **others})
    labels = np.unique(y) if y.dtype.kind in "bi" else None
    targets = Targets("y", y if labels is None else np.searchsorted(labels, y), labels)
    return infer_encoders(table, targets=[targets])[0][0].is_used


def share_kept(make_targets, n_rows, is_shuffled, name="c", first=1):
    kept = []
    for seed in range(N_SEEDS):
        random = np.random.default_rng(seed)
        y = make_targets(np.linspace(0, 1, n_rows), random)
        order = random.permutation(n_rows) if is_shuffled else np.arange(n_rows)
        kept.append(is_kept(order + first, y[order], name))
    return np.mean(kept)


EFFECTS = {
    "exact line": lambda x, random: 3 * x,
    "exact curve": lambda x, random: np.log(x + 0.01),
    "plateau": lambda x, random: np.minimum(x, 0.6),
    "little noise": lambda x, random: x + random.normal(0, 0.2 / len(x), len(x)),
    "noise": lambda x, random: x + random.normal(0, 0.3, len(x)),
    "peak": lambda x, random: np.sin(3 * x) + random.normal(0, 0.1, len(x)),
}
SORTINGS = {
    "classes": lambda x, random: np.sort(random.integers(0, 3, len(x))),
    "classes in no order": lambda x, random: np.array([2, 0, 1])[np.sort(random.integers(0, 3, len(x)))],
    "rising": lambda x, random: np.sort(random.normal(size=len(x))),
    "falling, with ties": lambda x, random: -np.sort(random.poisson(5, len(x))).astype(float),
}


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize("n_rows", [30, 100, 500])
@pytest.mark.parametrize("effect", EFFECTS.values(), ids=EFFECTS)
def test_a_dose_is_kept(effect, n_rows, is_shuffled):
    assert share_kept(effect, n_rows, is_shuffled, "dose") >= 0.95


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize("n_rows", [30, 100, 500])
@pytest.mark.parametrize("sorting", SORTINGS.values(), ids=SORTINGS)
def test_a_counter_of_a_file_that_was_sorted_by_its_target_is_left_out(sorting, n_rows, is_shuffled):
    assert share_kept(sorting, n_rows, is_shuffled) <= 0.05


@pytest.mark.parametrize(
    "make_targets",
    [
        lambda x, random: random.normal(size=len(x)),
        lambda x, random: random.normal(size=len(x)).cumsum(),
        lambda x, random: random.normal(size=60).repeat(10) + random.normal(0, 0.3, len(x)),
    ],
    ids=["noise", "random walk", "groups"],
)
def test_a_long_counter_that_the_target_does_not_follow_is_left_out(make_targets):
    assert share_kept(make_targets, 600, is_shuffled=False) <= 0.05


@pytest.mark.parametrize("first", [45_000, 1_500_000_000])
def test_a_counter_may_start_at_a_number_like_a_date(first):
    assert share_kept(SORTINGS["classes"], 300, is_shuffled=False, first=first) == 0


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize("name", ["dose", "Dose (mg)", "doseLevel", "price_index"])
def test_a_named_measurement_may_split_the_classes(name, is_shuffled):
    assert share_kept(lambda x, random: x > 0.5, 30, is_shuffled, name) == 1


@pytest.mark.parametrize("name", ["dose_id", "price_no", "level_0", "n"])
def test_other_counters_that_split_the_classes_are_left_out(name):
    assert share_kept(lambda x, random: x > 0.5, 30, False, name) == 0


def test_a_long_counter_is_kept_if_a_class_grows_likelier_along_it():
    assert share_kept(lambda x, random: x + random.normal(0, 0.2, len(x)) > 0.5, 300, is_shuffled=False) >= 0.95


def test_a_price_index_may_start_again():
    values = np.tile(np.arange(1, 31), 5)
    assert is_kept(values, 2.0 * values, "price_index")


def test_a_counter_with_gaps():
    values = np.random.default_rng(0).integers(1, 20, 300).cumsum()
    assert not is_kept(values, np.arange(300) // 100)
    assert is_kept(values, np.sqrt(values))


@pytest.mark.parametrize(("n_rows", "share"), [(60_000, 1), (3000, 0.6)])
def test_a_long_sorted_file_that_may_have_lost_rows(n_rows, share):
    random = np.random.default_rng(0)
    rows = np.flatnonzero(random.random(n_rows) < share)
    assert not is_kept(rows, np.sort(random.normal(size=n_rows))[rows])


def test_a_counter_of_a_file_that_is_sorted_by_an_input_is_left_out():
    species = np.arange(150) // 50
    mass = species + np.random.default_rng(0).normal(size=150)
    assert not is_kept(np.arange(150), mass, species=np.array([*"abc"])[species])


def test_an_index_may_be_a_measurement():
    random = np.random.default_rng(0)
    for values in (random.choice(5000, 300, replace=False), np.arange(100, 130), np.arange(100, 400)):
        assert is_kept(values, values + random.normal(0, 5, len(values)), "price_index")
    assert not is_kept(np.arange(300), np.arange(300) // 100, "sample_index")


def test_training_keeps_a_dose(run):
    random = np.random.default_rng(0)
    dose = np.arange(1, 31)
    frame = pd.DataFrame({"dose": dose, "x": random.normal(size=30), "y": 2 * dose + random.normal(size=30)})
    frame.to_csv("doses.csv", index=False)
    assert run(f"train doses.csv --target y --json {QUICK}").json()["columns"]["dose"] == "number"
