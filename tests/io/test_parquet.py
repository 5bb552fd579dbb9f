"""Folders of Parquet files."""

import os

import numpy as np
import pandas as pd
import polars as pl
import pytest

from glassnet import GlassnetError
from tests.tables import contents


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
    assert notices == ["Skipped 1 file of another format than Parquet: 'README.md'."]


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


@pytest.mark.skipif(os.name == "nt", reason="making a link needs a privilege")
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


def test_a_fixed_offset_that_polars_cannot_read_is_named(tmp_path, capfd):
    pd.DataFrame({"t": pd.to_datetime(["2024-03-31 12:00+05:30"])}).to_parquet(path := tmp_path / "times")
    with pytest.raises(GlassnetError, match=r"fixed offset \+05:30.*named time zone"):
        contents(path)
    assert capfd.readouterr().err == ""
