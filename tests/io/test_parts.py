"""A file that is read in parts gives what it gives when it is read whole."""

import gzip
import io
import pickle
import tempfile
from contextlib import ExitStack
from itertools import starmap

import numpy as np
import pandas as pd
import polars as pl
import pytest
from glassnet.tables.cells import Cells
from glassnet.tables.files import open_table
from glassnet.tables.hints import Hints
from glassnet.tables.kinds import infer_readings
from glassnet.tables.notices import Notices, Tally
from glassnet.tables.sampling import read_again, survey
from glassnet.tables.table import unheard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import stats

from glassnet import GlassnetError, limits

ROWS = [f"{n % 7}.5,Town {n % 5},{n * 37 % 101}" for n in range(600)]
PLAIN = "mass,town,count\n" + "\n".join(ROWS) + "\n"
SUMS = f"{sum(n % 7 + 0.5 for n in range(600)) * 50},,{sum(n * 37 % 101 for n in range(600)) * 50}"


def with_line(line, at=400):
    return "\n".join(["mass,town,count", *ROWS[:at], line, *ROWS[at:]]) + "\n"


def contents(source, **hints):
    """Its names, its rows, its notices, and the number of its parts."""
    notices = Notices()
    with ExitStack() as lifetime:
        table = open_table(source, "data", Hints(**hints), notices, lifetime)
        parts = [table] if isinstance(table, Cells) else [pickle.loads(pickle.dumps(each)) for each in table.each]
        blocks = [part.read(notices) for part in parts]
    rows = [row for block in blocks for row in zip(*block.columns, strict=True)]
    return blocks[-1].names, rows, sorted(notices), len(parts)


def assert_same_in_parts(path, content, monkeypatch, characters=1000, **hints):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    *whole, _ = contents(path, **hints)
    with monkeypatch.context() as patch:
        patch.setattr(limits, "STREAMED_BYTES", 0)
        patch.setattr("glassnet.tables.text_parts.PART_CHARACTERS", characters)
        patch.setattr("glassnet.decoding._BLOCK_BYTES", 1000)
        *in_parts, count = contents(path, **hints)
    assert in_parts == whole
    return count


@pytest.mark.parametrize(
    ("content", "hints"),
    [
        (PLAIN, {}),
        (PLAIN.rstrip(), {}),
        (PLAIN + "\n" * 3000, {}),
        (PLAIN.replace("\n", "\r\n"), {}),
        (PLAIN.replace("\n", "\r"), {}),
        (PLAIN.replace("Town 3", "Zürich").encode("utf-8-sig"), {}),
        (PLAIN.replace("Town 3", "Zürich").encode("utf-16"), {}),
        (PLAIN.encode("utf-16-be"), {}),
        (with_line("1,Besançon and Málaga,2", 590).encode("cp1252"), {}),
        (with_line("1,東京,2", 590), {}),
        (PLAIN.replace("Town 3", "東京").encode("shift_jis"), {"encoding": "shift_jis"}),
        (gzip.compress(PLAIN.encode()), {}),
        ("sep=;\nSales by town\n\n" + PLAIN.replace(",", ";") + "\nSource: our own books\n", {}),
        (PLAIN.replace("count\n", "count\nkg,,pieces\n"), {}),
        (PLAIN.replace("\n", ",\n"), {}),
        (PLAIN.replace("Town 3", '"two\nlines, and ""more"""'), {}),
        (PLAIN.replace("Town 3", '"two\n\n\nlines"').replace("Town 1", '5" nails'), {}),
        (with_line('1,5" nails,2', 30), {}),
        (PLAIN.replace("Town 3", '"'), {"quotes": "text"}),
        (PLAIN.replace("Town ", "").replace(",", "   "), {}),
        (PLAIN.replace("Town 2,", "Town 2,1\n\n,,\nmass,town,count\n1,Town 2,"), {}),
        (PLAIN.replace("Town 2,", "Town 2\n1,Town 2,"), {"ragged": "pad"}),
        (PLAIN.replace("Town 2,", "Town 2,3,"), {"ragged": "skip"}),
        (PLAIN.partition("\n")[2], {}),
        ("mass\n" + "1.5\n\n\n2.5\n3\n\n4\n" * 400, {}),
        (PLAIN + "Total,,30000\n", {}),
        (PLAIN + "\n".join(ROWS * 49) + f"\n{SUMS}\n", {}),
        (PLAIN + "99999,Town 3,7\n", {}),
    ],
    ids=lambda each: "",
)
def test_text_as_people_save_it(tmp_path, monkeypatch, content, hints):
    assert assert_same_in_parts(tmp_path / "data", content, monkeypatch, **hints) > 3


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('a ,"\né', max_size=6), min_size=1, max_size=9), st.integers(300, 500))
def test_no_cut_falls_inside_a_cell(tmp_path, monkeypatch, words, characters):
    frame = pl.DataFrame({"n": [n % 9 + 0.5 for n in range(300)], "word": (words * 300)[:300], "last": "x"})
    assert assert_same_in_parts(tmp_path / "data", frame.write_csv(), monkeypatch, characters, quotes="enclose") > 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_line("1,2"), "data: line 402 has 2 cells, but line 1 has 3"),
        (with_line('1,"Town,2'), "data: a quote that opens after line 401 is never closed"),
        (PLAIN.replace("\n", ",\n") + "1,Town 1,2,3\n", "column 4 has no name and begins empty"),
        (PLAIN.replace("Town 3", "Zürich").encode() * 3 + "1,Málaga,2\n".encode("cp1252"), "name its --encoding"),
    ],
    ids=lambda each: "",
)
def test_a_late_mistake_is_named(tmp_path, streamed, monkeypatch, content, message):
    (path := tmp_path / "data").write_bytes(content.encode() if isinstance(content, str) else content)
    streamed(characters=1000)
    monkeypatch.setattr("glassnet.decoding._BLOCK_BYTES", 1000)
    with pytest.raises(GlassnetError, match=message):
        contents(path)


def test_a_pipe_is_kept_in_a_file_that_is_then_removed(tmp_path, streamed, monkeypatch):
    *whole, _ = contents(io.BytesIO(PLAIN.encode()))
    streamed(characters=1000)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    *in_parts, count = contents(io.BytesIO(gzip.compress(PLAIN.encode())))
    assert (in_parts, count > 3, list(tmp_path.iterdir())) == (whole, True, [])


def test_streaming_begins_at_the_fixed_sizes(tmp_path, monkeypatch):
    (tmp_path / "text").write_text(PLAIN)
    pl.read_csv(PLAIN.encode()).write_parquet(tmp_path / "typed")
    for name, limit, size in ("text", "STREAMED_BYTES", len(PLAIN)), ("typed", "STREAMED_CELLS", 1800):
        for most, is_whole in (size, True), (size - 1, False):
            monkeypatch.setattr(limits, limit, most)
            assert isinstance(open_table(tmp_path / name, name, Hints(), unheard, ExitStack()), Cells) == is_whole


def surveyed(path, frame, targets=()):
    frame.write_csv(path)
    parts = open_table(path, "data", Hints(), unheard, ExitStack())
    return survey(parts, lambda cells: cells.only(targets).table(targets), unheard, starmap)


def test_the_sample_is_even_and_knows_its_places(tmp_path, streamed):
    streamed()
    found = surveyed(tmp_path / "data", pl.DataFrame({"n": range(50_000), "x": 0.5}))
    numbers = found.sample.table().column("n").values
    assert (found.rows, numbers.tolist()) == (50_000, found.sample.places.tolist())
    assert 2350 < len(numbers) < 2650
    assert stats.kstest(numbers / 50_000, "uniform").pvalue > 0.01


def test_the_sample_has_every_label_and_a_lone_one_once(tmp_path, streamed):
    streamed()
    labels = pl.Series(["a", "b"] * 25_000).scatter([7, 30_000, 30_001, 49_000, 49_999], ["c", "d", "c", "c", "1.10"])
    found = surveyed(tmp_path / "data", pl.DataFrame({"x": 0.5, "y": labels}), ["y"])
    counts = dict(found.sample.as_written("y").value_counts().rows())
    assert (counts["c"], counts["d"], counts["1.10"]) == (2, 1, 1)
    assert set(found.drawn.as_written("y")) == {"a", "b"}


def test_the_sample_is_of_rows_that_have_a_target(tmp_path, streamed):
    streamed()
    frame = pl.DataFrame({"x": 0.5, "y": [None if n % 20 else n / 7 for n in range(50_000)]})
    found = surveyed(tmp_path / "data", frame, ["y"])
    assert (sum(found.answered), found.drawn.as_written("y").null_count()) == (2500, 0)
    assert found.sample.stride == pytest.approx(1, abs=0.05)
    assert 2400 < found.drawn.rows <= 2500


def test_a_sample_tells_a_counter_from_a_measurement(tmp_path, streamed):
    streamed(sampled=5000)
    random, n = np.random.default_rng(0), np.arange(50_000)
    columns = {
        "up": n + 7,
        "mixed": random.permutation(n),
        "no.": n % 9000,
        "cents": random.integers(80_000, size=len(n)),
    }
    found = surveyed(tmp_path / "data", pl.DataFrame(columns | {"x": random.random(len(n))}))
    kinds = {each.name: each.kind for each in infer_readings(found.sample.table())}
    assert kinds == {"up": "ignore", "mixed": "ignore", "no.": "ignore", "cents": "number", "x": "number"}


def test_a_file_that_changes_is_refused(tmp_path, streamed):
    streamed(characters=1000)
    found = surveyed(tmp_path / "data", pl.read_csv(PLAIN.encode()))
    (tmp_path / "data").write_text(PLAIN[: -len(ROWS[-1]) - 1])
    with pytest.raises(GlassnetError, match="changed while it was being read"):
        read_again(found.parts[-1], found.spans[-1])


def test_notices_add_up():
    notices = Notices()
    for each in "Once.", Tally("Left", 1, "row", " at 5."), "Once.", Tally("Left", 1200, "row", " at 9."):
        notices(pickle.loads(pickle.dumps(each)))
    assert list(notices) == ["Once.", "Left 1,201 rows at 5."]


@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_folder_as_pandas_writes_it(tmp_path, streamed, is_streamed):
    frame = pd.DataFrame({"^x.*$": np.arange(3000) / 2, "year": [2023, 2024] * 1500, "town": ["a/b", None, "ü"] * 1000})
    frame.to_parquet(folder := tmp_path / "a=[b]", partition_cols=["year", "town"])
    for name in "_SUCCESS", ".part.crc", "README.md":
        (folder / name).write_text("not data")
    if is_streamed:
        streamed(characters=5000)
    names, rows, notices, count = contents(folder)
    expected = [(x, str(year), None if pd.isna(town) else town) for x, year, town in frame.itertuples(index=False)]
    assert (names, sorted(rows), count > 3) == (list(frame), expected, is_streamed)
    assert notices == ["Passed over 1 file of another kind than Parquet: 'README.md'."]


def test_files_go_by_their_numbers_and_may_differ_in_types_and_in_order(tmp_path):
    pl.DataFrame({"x": [1], "word": [None]}).write_parquet(tmp_path / "part.2.parquet")
    pl.DataFrame({"word": ["b"], "x": [2.5]}).write_parquet(tmp_path / "part.10.parquet")
    pl.DataFrame().write_parquet(tmp_path / "part.0.parquet")
    assert contents(tmp_path)[:2] == (["x", "word"], [(1.0, None), (2.5, "b")])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: pl.DataFrame({"y": [1]}).write_parquet(folder / "b"), "differ in the columns 'x', 'y'"),
        (lambda folder: pl.DataFrame({"x": [{"a": 1}]}).write_parquet(folder / "b"), "give it one type throughout"),
        (lambda folder: (folder / "b.parquet").touch(), "b.parquet is damaged or cut short"),
        (lambda folder: (folder / "_delta_log").mkdir(), "may hold outdated rows"),
        (lambda folder: (folder / "a").unlink(), "a folder with no Parquet files"),
    ],
)
def test_a_folder_that_is_not_one_table_is_refused(tmp_path, spoil, message):
    pl.DataFrame({"x": [b"1"]}).write_parquet(tmp_path / "a")
    spoil(tmp_path)
    with pytest.raises(GlassnetError, match=message):
        contents(tmp_path)


def test_a_folder_that_is_linked_counts_once(tmp_path):
    for name, value in ("table/year=1", 1), ("elsewhere", 2):
        (tmp_path / name).mkdir(parents=True)
        pl.DataFrame({"x": [value]}).write_parquet(tmp_path / name / "0.parquet")
    (tmp_path / "table/year=2").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "table")
    assert contents(tmp_path / "table")[1] == [(1, "1"), (2, "2")]
    (tmp_path / "table/year=3").symlink_to(tmp_path / "gone")
    with pytest.raises(GlassnetError, match="year=3 is a link that leads nowhere"):
        contents(tmp_path / "table")


@pytest.mark.parametrize("write", [pl.DataFrame.write_csv, pl.DataFrame.write_parquet])
def test_long_text_counts_as_many_cells(tmp_path, streamed, write):
    streamed()
    write(pl.DataFrame({"x": range(300), "note": "a" * 1000}), tmp_path / "data")
    assert open_table(tmp_path / "data", "data", Hints(), unheard, ExitStack()).row_cells == 100
