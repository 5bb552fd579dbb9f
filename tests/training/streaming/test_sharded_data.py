"""Shards hold every row once and as the encoder would read it, and no member learns from its validation rows."""

import warnings
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet
from glassnet.data.from_frame import as_table
from glassnet.engines.compiled import CompiledEngine
from glassnet.errors import ignore
from glassnet.training.streaming.records import ROW_NUMBER, SPLIT_KEY, without_padding
from glassnet.training.streaming.sharded_data import ShardedData, ShardEncoder
from glassnet.training.tabular.inputs import NetworkInputs
from tests.orders import orders

ROWS = 12_000


QUICK = {"hidden_layer_sizes": 8, "epochs": 2, "n_members": 4, "time": False}


@pytest.fixture
def train_streamed(tmp_path, streamed, monkeypatch):
    """Trains on a streamed file. Returns the result, and each fit's data, validation rows and records."""
    streamed()
    fits, epochs = [], ShardedData.epochs

    def watched(data, sample, validation_rows, inputs):
        fits.append(SimpleNamespace(data=data, validation_rows=validation_rows, inputs=inputs))
        fits[-1].shards = list(data.shards.map(without_padding))
        return epochs(data, sample, validation_rows, inputs)

    def train(frame, **options):
        frame.write_csv(tmp_path / "data.csv")
        with warnings.catch_warnings(action="ignore", category=glassnet.DataWarning):
            return glassnet.train(tmp_path / "data.csv", "late", **QUICK | options), fits

    monkeypatch.setattr(ShardedData, "epochs", watched)
    return train


def test_a_sorted_table_is_shuffled_evenly(train_streamed):
    frame = orders(ROWS).sort("late")
    _, [fit] = train_streamed(frame)
    rows = [shard[:, ROW_NUMBER].astype(int) for shard in fit.shards]
    assert (len(rows), sorted(np.concatenate(rows))) == (8, list(range(ROWS)))
    assert np.ptp([len(each) for each in rows]) <= 1
    assert_allclose(
        [(frame["late"][each] == "yes").mean() for each in rows], (frame["late"] == "yes").mean(), atol=0.01
    )


def test_a_shard_is_encoded_as_its_rows_are_in_a_dataframe(train_streamed):
    rare = pl.when(pl.int_range(ROWS) % 9 == 0).then(pl.format("once {}", pl.int_range(ROWS))).otherwise(pl.lit("Nan"))
    frame = orders(ROWS).with_columns(word=rare, day=pl.when(pl.col("a") < 2).then("day"), id=pl.int_range(ROWS))
    _, [fit] = train_streamed(frame)
    records, encoder = fit.shards[3], fit.inputs.encoder
    records = records[fit.data.holdout.allows_training(records)]
    expected = frame[records[:, ROW_NUMBER].astype(int)]
    extracted = encoder.extract(as_table(expected), ignore)
    folds = (records[:, SPLIT_KEY] % 5).astype(int)
    theirs = NetworkInputs(encoder, extracted, len(records), fit.inputs.n_bins, folds, fit.inputs.whitening).rows
    ours = ShardEncoder(fit.data, [], fit.inputs)(records).examples
    assert_array_equal(ours.rows.matrix(np.arange(len(records))), theirs.matrix(np.arange(len(records))))
    assert fit.data.sample.targets[0].labels[ours.targets].tolist() == expected["late"].to_list()
    assert "nan" in encoder.known_categories


@pytest.mark.parametrize(
    ("roles", "together"),
    [({}, "row"), ({"group": "buyer"}, "buyer"), ({"group": "shop"}, "shop"), ({"time": "day"}, "day")],
)
def test_no_validation_or_test_row_is_learned_from(train_streamed, monkeypatch, roles, together):
    half = orders(ROWS // 2).with_columns(buyer=pl.format("b{}", pl.int_range(ROWS // 2) % 1500))
    frame = pl.concat([half, half if together == "row" else orders(ROWS // 2, 1).with_columns(half["buyer"])])
    keys = np.arange(ROWS) % (ROWS // 2) if together == "row" else frame[together].to_numpy()
    learned_by_fit, encode = {}, ShardEncoder.__call__

    def encoding(self, records):
        shard = encode(self, records)
        row_numbers = records[self.holdout.allows_training(records), ROW_NUMBER].astype(int)
        for learned, rows in zip(learned_by_fit.setdefault(self, [set(), set()]), shard.training_rows, strict=True):
            learned.update(keys[row_numbers[rows]])
        return shard

    monkeypatch.setattr(ShardEncoder, "__call__", encoding)
    result, fits = train_streamed(frame, **roles)
    assert len(fits) == {"row": 1, "buyer": 1, "shop": 6, "day": 2}[together]
    folds, all_learned = result.predictions.partition_by("fold", as_dict=True), list(learned_by_fit.values())
    for fold, (fit, learned) in enumerate(list(zip(fits, all_learned, strict=True))[-len(folds) :]):
        tested, sampled = set(keys[folds[(fold,)]["row"]]), keys[fit.data.sample.table.row_numbers]
        assert len(folds[(fold,)]) > 2 * len(result._folds[fold].sample) > 0
        assert not tested & (set(sampled) | learned[0] | learned[1])
        for rows, seen in zip(fit.validation_rows, learned, strict=True):
            assert len(rows)
            assert not set(sampled[rows]) & seen
            assert len(seen) > 0.5 * len(set(keys))
    if "time" in roles:
        assert min(tested) > max(learned[0] | learned[1])
        assert max(all_learned[0][0]) == keys.max()


@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_decay_that_is_given_goes_by_whole_epochs(train_streamed, monkeypatch, is_streamed):
    options = {"epochs": 3, "n_members": 1, "schedule": "exponential", "schedule_decay": 0.5, "batch_size": 50}
    rates, train = [], CompiledEngine.train
    monkeypatch.setattr(CompiledEngine, "train", lambda *given: rates.append(given[3][0][0]) or train(*given))
    monkeypatch.setattr("glassnet.training.tabular.config._ROUND_ROWS", 1)
    monkeypatch.setattr("glassnet.training.tabular.target_encoding.MOST_OUTPUTS", 0)  # so no pilot is trained
    if is_streamed:
        train_streamed(orders(ROWS), **options)
    else:
        frame = orders(6000)
        glassnet.TabularClassifier(4, **options).fit(frame.select("a", "b"), frame["late"])
    assert_allclose(rates, np.repeat(0.01 * np.exp(-0.5 * np.arange(3)), 8 if is_streamed else 2))
