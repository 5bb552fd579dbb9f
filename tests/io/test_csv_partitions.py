"""A file that is read in partitions gives what it gives when it is read whole."""

import gzip

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from glassnet import GlassnetError, limits
from tests.tables import PLAIN, PLAIN_ROWS, as_command, contents

SUMS = f"{sum(n % 7 + 0.5 for n in range(600)) * 50},,{sum(n * 37 % 101 for n in range(600)) * 50}"


def with_line(line, at=400):
    return "\n".join(["mass,town,count", *PLAIN_ROWS[:at], line, *PLAIN_ROWS[at:]]) + "\n"


def assert_same_in_partitions(path, content, monkeypatch, characters=1000, **options):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    *whole, _ = contents(path, **options)
    with monkeypatch.context() as patch:
        patch.setattr(limits, "STREAMED_BYTES", 0)
        patch.setattr("glassnet.io.csv_partitions.PARTITION_CHARACTERS", characters)
        patch.setattr("glassnet.io.files._DETECTION_BYTES", 1000)
        *in_partitions, count = contents(path, **options)
    assert in_partitions == whole
    return count


@pytest.mark.parametrize(
    ("content", "options"),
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
        (
            "Towns,\nmass;town;count,\n"
            + PLAIN.partition("\n")[2].replace(",", ";").replace(".", ",").replace("0,5;Town 0;0", "1;Town 0;0,"),
            {},
        ),
        (PLAIN + "Total,,30000\n", {}),
        (PLAIN + "\n".join(PLAIN_ROWS * 49) + f"\n{SUMS}\n", {}),
        (PLAIN.replace(".5,", "x,") + "Total,All,30000\n", {}),
        (PLAIN + "99999,Town 3,7\n", {}),
    ],
    ids=lambda each: "",
)
def test_text_as_people_save_it(tmp_path, monkeypatch, content, options):
    assert assert_same_in_partitions(tmp_path / "data", content, monkeypatch, **options) > 3


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('a ,"\né', max_size=6), min_size=1, max_size=9), st.integers(300, 500))
def test_no_cut_falls_inside_a_cell(tmp_path, monkeypatch, words, characters):
    frame = pl.DataFrame({"n": [n % 9 + 0.5 for n in range(300)], "word": (words * 300)[:300], "last": "x"})
    assert (
        assert_same_in_partitions(tmp_path / "data", frame.write_csv(), monkeypatch, characters, quotes="enclose") > 3
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_line("1,2"), "data: line 402 has 2 cells, but line 1 has 3"),
        (with_line('1,"Town,2'), "data: a quote that opens after line 401 is never closed"),
        (PLAIN.replace("\n", ",\n") + "1,Town 1,2,3\n", "column 4 has no name and begins empty"),
        (
            PLAIN.replace("Town 3", "Zürich").encode() * 3 + "1,Málaga,2\n".encode("cp1252"),
            "name its encoding, as in --encoding",
        ),
    ],
    ids=lambda each: "",
)
@as_command()
def test_a_late_mistake_is_named(tmp_path, streamed, monkeypatch, content, message):
    (path := tmp_path / "data").write_bytes(content.encode() if isinstance(content, str) else content)
    streamed(characters=1000)
    monkeypatch.setattr("glassnet.io.files._DETECTION_BYTES", 1000)
    with pytest.raises(GlassnetError, match=message):
        contents(path)
