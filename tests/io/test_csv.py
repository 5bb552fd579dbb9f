"""Delimiters, quotes and ragged lines."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from glassnet import GlassnetError
from tests.tables import cells, read


def test_text_keeps_its_spelling():
    table = read('zip,label,size\n01234,1.10,5" pipe\n20095,1.1,"two\nlines"\n', keep_text=["Label"])
    assert [cells(column) for column in table.columns] == [
        ["01234", "20095"],
        ["1.10", "1.1"],
        ['5" pipe', "two\nlines"],
    ]


def test_ragged_lines_are_settled_by_an_option():
    short, long = "a,b,c\n1,2,3\n4,5\n6,7,8\n", "9,9,9,9\n"
    assert_array_equal(read(short, notices := [], ragged="pad").columns[2].values, [3, np.nan, 8])
    assert_array_equal(read(short + long, notices, ragged="skip").columns[0].values, [1, 6])
    assert notices == [
        "Padded 1 ragged line, the first being line 3.",
        "Skipped 2 ragged lines, the first being line 3.",
    ]
    with pytest.raises(GlassnetError, match="line 5 has 4 cells"):
        read(short + long, ragged="pad")


def test_quotes_that_are_only_text():
    table = read('a\tb\tc\nx\t"\t1\ny\tok\t2\nz\t5"\t3\n', quotes="text")
    assert cells(table.columns[1]) == ['"', "ok", '5"']


WORDS = st.text("abü ,;\t|\"'\n", min_size=1, max_size=6).map(lambda text: f"x{text}x")


@given(st.lists(st.tuples(WORDS, WORDS, st.floats(allow_nan=False)), min_size=1, max_size=8), st.sampled_from(",;\t|"))
def test_what_pythons_csv_writes_reads_back(rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\n").writerows([("a", "b", "c"), *rows])
    table = read(text.getvalue(), notices := [], quotes="enclose")
    assert not notices
    assert list(zip(*map(cells, table.columns[:2]), table.columns[2].numbers(".")[0], strict=True)) == rows
