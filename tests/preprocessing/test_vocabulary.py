"""Categories are found as well by their hashes as by their text."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils import murmurhash3_32

from glassnet.preprocessing.vocabulary import KnownWords, Vocabulary, murmur_hash, near_unique


@given(st.text())
def test_the_hash_is_scikit_learns(text):
    assert murmur_hash(text) == murmurhash3_32(text, positive=True)


@given(st.sets(st.sampled_from(["", "00501", "07", "007", "1.50", "2", "02", "x"])))
def test_hiding_changes_no_position(private):
    plain = Vocabulary(["", "00501", "07", "007", "1.50", "2", "02", "x"])
    hidden = plain.hiding(private, {})
    asked = [*plain.written, "501", "7", "1,5", "new"]
    assert [hidden.position(each) for each in asked] == [*range(8), 1, -1, 4, -1]
    assert private.isdisjoint(hidden.categories)


def test_which_categories_may_be_one_persons():
    assert near_unique(["", "a", "b", "c"], np.array([1, 2, 3, 50])) == {"a"}
    names = [f"name {each}" for each in range(30)]
    assert near_unique(["other", *names], np.array([40] + [6] * 30)) == set(names)
    assert near_unique(names[:12], np.full(12, 4)) == set(names[:12])
    assert not near_unique(names[:12], np.full(12, 15))
    assert not near_unique(names, np.array([6] * 10 + [40] * 20))


def test_a_header_can_be_told_from_hidden_categories():
    words = KnownWords([Vocabulary(["", "Aa", "small"]).hiding({"small"}, {})])
    assert [each in words for each in ("aa", "small", "size", "")] == [True, True, False, False]
