import re

import numpy as np
import pytest

from glassnet.io import utf8
from glassnet.io.files import decode
from tests.tables import read


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(utf8, "_BLOCK_BYTES", 3)


def texts(characters):
    random = np.random.default_rng(0)
    return ["".join(random.choice(list(characters), length)) for length in random.integers(0, 12, 300)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_gives_what_decoding_does(encoding):
    for text in texts("a€\r\n\ufeff"):
        assert utf8.to_utf8(text.encode(encoding), encoding).decode() == decode(text.encode(encoding), encoding)


def test_a_last_character_that_is_cut_short_is_refused():
    with pytest.raises(UnicodeError):
        utf8.to_utf8("a,€".encode()[:-1], "utf-8")


def test_counting_goes_across_blocks():
    for text in texts(', "'):
        assert utf8.count(memoryview(text.encode()), b', "') == text.count(', "')


def test_outer_spaces_and_leading_zeros_are_found():
    for text in texts("0019,\n \u00a0"):
        cells = text.replace("\n", ",").split(",")
        expected = any(cell != cell.strip() for cell in cells), any(re.match(r"0\d", cell) for cell in cells)
        assert utf8.scan_cell_ends(memoryview(text.encode()), b",", has_quotes=False) == expected


def test_a_header_that_begins_as_zlib_does():
    assert read("x^2,y\n1,2\n").columns[0].values.tolist() == [1]
