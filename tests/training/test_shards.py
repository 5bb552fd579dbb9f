"""Shards hold every row once and as the encoder would read it, and no member learns from what it is judged on."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from glassnet.cli.files import FileOptions
from glassnet.cli.material import load
from glassnet.cli.roles import Roles
from glassnet.cli.testing import plan_testing
from glassnet.tables.dataset import Dataset
from glassnet.tables.encoder import Encoder
from glassnet.tables.frames import as_table
from glassnet.tables.kinds import infer_readings
from glassnet.tables.table import Table, unheard
from glassnet.tables.targets import Answers
from glassnet.training.shards import fitting
from glassnet.training.shards.disk import Disk
from glassnet.training.shards.packing import PLACE
from glassnet.training.shards.table import open_to_learning
from glassnet.training.shards.withheld import Withheld
from glassnet.training.tabular.recipe import Recipe
from glassnet.training.tabular.totals import Totals
from numpy.testing import assert_allclose, assert_array_equal

from glassnet.engines.compiled import CompiledEngine
from glassnet.training.tabular.inputs import Inputs, _on_grid
from tests.orders import orders

ROWS = 12_000


@pytest.fixture
def study_of(tmp_path, streamed):
    streamed()

    def study_of(frame, recipe=Recipe((8,), epochs=2, n_members=4), **ties):  # noqa: B008
        frame.write_csv(path := tmp_path / "data.csv")
        material = load(path, FileOptions(), Roles(["late"], {}, **ties), None, Disk(lifetime), lifetime)
        readings = infer_readings(material.data.table, group=ties.get("group"))
        testing = plan_testing(material.data, readings, material.roles, None, 0)
        return material.study(testing.data, readings, testing.splits, recipe, 0)

    with ExitStack() as lifetime:
        yield study_of


def shards_of(study):
    return list(study.whole.shards.map(lambda records: open_to_learning(records, Withheld())))


def test_a_sorted_table_is_dealt_evenly(study_of):
    frame = orders(ROWS).sort("late")
    shards = shards_of(study_of(frame))
    places = [shard[:, PLACE].astype(int) for shard in shards]
    assert (len(shards), sorted(np.concatenate(places))) == (8, list(range(ROWS)))
    assert np.ptp([len(each) for each in places]) <= 1
    assert_allclose(
        [(frame["late"][each] == "yes").mean() for each in places], (frame["late"] == "yes").mean(), atol=0.01
    )


def test_a_shard_is_encoded_as_its_rows_are_in_a_dataframe(study_of):
    rare = pl.when(pl.int_range(ROWS) % 9 == 0).then(pl.format("once {}", pl.int_range(ROWS))).otherwise(pl.lit("Nan"))
    frame = orders(ROWS).with_columns(word=rare, day=pl.when(pl.col("a") < 2).then("day"), id=pl.int_range(ROWS))
    study = study_of(frame)
    encoder, records = Encoder.fit(study.data.table, study.readings, bins=8), shards_of(study)[3]
    unpacked, expected = study.whole.packing.unpack(records), frame[records[:, PLACE].astype(int)]
    [ours], [theirs] = (encoder.encode(each, np.float64, unheard) for each in (unpacked.table, as_table(expected)))
    assert_array_equal(ours.matrix(np.arange(len(ours))), theirs.matrix(np.arange(len(ours))))
    assert unpacked.answers[0].labels[unpacked.answers[0].values].tolist() == expected["late"].to_list()
    assert "nan" in encoder.levels


@pytest.mark.parametrize(
    ("ties", "together"),
    [({}, "row"), ({"group": "buyer"}, "buyer"), ({"group": "shop"}, "shop"), ({"time": "day"}, "day")],
)
def test_nothing_that_is_held_out_is_learned_from(study_of, monkeypatch, ties, together):
    half = orders(ROWS // 2).with_columns(buyer=pl.format("b{}", pl.int_range(ROWS // 2) % 1500))
    frame = pl.concat([half, half if together == "row" else orders(ROWS // 2, 1).with_columns(half["buyer"])])
    keys = np.arange(ROWS) % (ROWS // 2) if together == "row" else frame[together].to_numpy()
    study, fits, run = study_of(frame, **ties), [], fitting.ShardedFit._run
    prepare = fitting._Preparation.__call__

    def running(self, *arguments):
        judged = [set(keys[self._whole.sample.table.places[rows]]) for rows in self._held_out]
        fits.append((set(keys[self._whole.sample.table.places]), judged, [set(), set()]))
        return run(self, *arguments)

    def preparing(self, records):
        prepared, places = prepare(self, records), open_to_learning(records, self.withheld)[:, PLACE].astype(int)
        for learned, rows in zip(fits[-1][2], prepared.rows_by_fold, strict=True):
            learned.update(keys[places[rows]])
        return prepared

    monkeypatch.setattr(fitting.ShardedFit, "_run", running)
    monkeypatch.setattr(fitting._Preparation, "__call__", preparing)
    _, trials = study.run(CompiledEngine(), np.inf, lambda share: None)
    for trial, (sampled, judged, learned) in zip(trials, fits[-len(trials) :], strict=True):
        scored = set(keys[trial.sample.table.places])
        assert len(trial.data) > 2 * len(trial.sample) > 0
        assert not scored & (sampled | learned[0] | learned[1])
        for held_out, seen in zip(judged, learned, strict=True):
            assert held_out
            assert not held_out & seen
            assert len(seen) > 0.5 * len(set(keys))
    assert len(fits) == {"row": 1, "buyer": 1, "shop": 6, "day": 2}[together]
    if "time" in ties:
        assert min(scored) > max(learned[0] | learned[1])
        assert max(fits[0][2][0]) == keys.max()


def test_a_period_takes_in_the_moments_between_the_sampled_ones():
    withheld = Withheld.of_periods(np.array([10.0, 20, 30, 40, 50]), np.array([0, 2, 3]))
    records = np.zeros((8, 4))
    records[:, 2] = 5, 15, 20, 29, 30, 49, 50, 60
    assert withheld.bars(records).tolist() == [True, True, False, False, True, True, False, False]


@pytest.mark.parametrize("size", [1, 1e200])
def test_the_totals_of_parts_merge_into_those_of_the_whole(size):
    random = np.random.default_rng(0)
    amounts, weights, classes = np.sort(random.lognormal(size=300) - 0.2), random.random(300), np.arange(300) // 120
    for answers in Answers("y", amounts * size), Answers("y", classes, np.arange(3)):
        data = Dataset(Table([], 300), [answers, replace(answers, values=answers.values[::-1])], weights)
        merged = Totals.merged([Totals.of(data.take(rows)) for rows in np.split(np.arange(300), [10, 200])])
        assert (merged.rows, merged.mean_weight) == (300, pytest.approx(weights.mean()))
        if answers.classes:
            assert_allclose(merged.class_shares[0], np.bincount(classes, weights) / weights.sum())
        else:
            assert_allclose(merged.means[0] / size, np.average(amounts, weights=weights))
            assert_allclose(merged.deviations[0] / size, np.cov(amounts, aweights=weights, ddof=0) ** 0.5)
            assert merged.has_negatives == [True, True]


@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_decay_that_is_given_goes_by_whole_epochs(study_of, monkeypatch, is_streamed):
    recipe = Recipe((4,), epochs=3, n_members=1, schedule="exponential", schedule_decay=0.5, batch_size=50)
    study, rates, train = study_of(orders(ROWS), recipe), [], CompiledEngine.train
    monkeypatch.setattr(CompiledEngine, "train", lambda *given: rates.append(given[3][0][0]) or train(*given))
    monkeypatch.setattr("glassnet.training.tabular.plan._ROUND_ROWS", 1)
    if is_streamed:
        fitting.ShardedFit(study.whole, recipe, 0).run(CompiledEngine())
    else:
        fitting.Fit(study.data.take(np.arange(1500).repeat(4)), study.readings, recipe, 0).run(CompiledEngine())
    assert_allclose(rates, np.repeat(0.01 * np.exp(-0.5 * np.arange(3)), 8 if is_streamed else 2))


def test_the_decorrelated_inputs_do_not_depend_on_the_order_of_sums():
    random = np.random.default_rng(0)
    table = as_table(random.standard_cauchy((900, 3)) @ random.normal(size=(3, 256)) + random.normal(size=(900, 256)))
    encoder = Encoder.fit(table, infer_readings(table), bins=0)
    inputs = Inputs(encoder, table, 0)
    values, decorrelated = np.hsplit(inputs.whole(has_ramps=True).rows.dense, 2)
    terms = _on_grid(values[:20], 6)[:, :, None] * inputs.whitening
    assert_array_equal(terms.sum(axis=1), terms[:, ::-1].sum(axis=1))
    assert_array_equal(decorrelated[:20], terms.sum(axis=1).astype(np.float32))
    assert_allclose(decorrelated, values @ inputs.whitening, atol=1e-4)
