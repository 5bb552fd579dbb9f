"""The sample that stands for a streamed table."""

from contextlib import ExitStack
from itertools import starmap

import numpy as np
import polars as pl
import pytest
from scipy import stats

from glassnet import GlassnetError
from glassnet.data.from_file import to_table
from glassnet.data.sampling import draw_sample, read_again
from glassnet.errors import ignore
from glassnet.io.read_options import ReadOptions
from glassnet.io.reader import open_table
from glassnet.preprocessing.inference import infer_encoders
from tests.tables import PLAIN, PLAIN_ROWS


def sampled(path, frame, targets=()):
    frame.write_csv(path)
    partitions = open_table(path, "data", ReadOptions(), ignore, ExitStack())
    return draw_sample(partitions, lambda raw: to_table(raw.select(targets), targets), ignore, starmap)


def test_the_sample_is_even_and_knows_its_row_numbers(tmp_path, streamed):
    streamed()
    sample = sampled(tmp_path / "data", pl.DataFrame({"n": range(50_000), "x": 0.5}))
    numbers = to_table(sample.block).column("n").values
    assert (sample.n_rows, numbers.tolist()) == (50_000, sample.block.row_numbers.tolist())
    assert 2350 < len(numbers) < 2650
    assert stats.kstest(numbers / 50_000, "uniform").pvalue > 0.01


def test_the_sample_has_every_label_and_a_lone_one_once(tmp_path, streamed):
    streamed()
    labels = pl.Series(["a", "b"] * 25_000).scatter([7, 30_000, 30_001, 49_000, 49_999], ["c", "d", "c", "c", "1.10"])
    sample = sampled(tmp_path / "data", pl.DataFrame({"x": 0.5, "y": labels}), ["y"])
    counts = dict(sample.block.as_written("y").value_counts().rows())
    assert (counts["c"], counts["d"], counts["1.10"]) == (2, 1, 1)
    assert set(sample.random_rows.as_written("y")) == {"a", "b"}


def test_the_sample_is_of_rows_that_have_a_target(tmp_path, streamed):
    streamed()
    frame = pl.DataFrame({"x": 0.5, "y": [None if n % 20 else n / 7 for n in range(50_000)]})
    sample = sampled(tmp_path / "data", frame, ["y"])
    assert (sum(sample.n_labelled), sample.random_rows.as_written("y").null_count()) == (2500, 0)
    assert sample.sampling_ratio == pytest.approx(1, abs=0.05)
    assert 2400 < sample.random_rows.n_rows <= 2500


def test_a_sample_tells_a_counter_from_a_measurement(tmp_path, streamed):
    streamed(sampled=5000)
    random, n = np.random.default_rng(0), np.arange(50_000)
    columns = {
        "up": n + 7,
        "mixed": random.permutation(n),
        "no.": n % 9000,
        "cents": random.integers(80_000, size=len(n)),
    }
    sample = sampled(tmp_path / "data", pl.DataFrame(columns | {"x": random.random(len(n))}))
    kinds = {each.name: each.kind for each in infer_encoders(sample.marked(to_table(sample.block)))[0]}
    assert kinds == {"up": "ignore", "mixed": "ignore", "no.": "ignore", "cents": "number", "x": "number"}


def test_a_file_that_changes_is_refused(tmp_path, streamed):
    streamed(characters=1000)
    sample = sampled(tmp_path / "data", pl.read_csv(PLAIN.encode()))
    (tmp_path / "data").write_bytes(PLAIN[: -len(PLAIN_ROWS[-1]) - 1].encode())
    with pytest.raises(GlassnetError, match="changed while it was being read"):
        read_again(*sample.partitions[-1])
