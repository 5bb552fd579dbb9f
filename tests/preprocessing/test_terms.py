"""Terms and what is learned from them, against scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge

from glassnet.preprocessing import term_regression
from glassnet.preprocessing.terms import Alphabet, rows_and_hashes

TEXTS = ["Not good, not bad!", "", "NOT  GOOD at all", "good: 10/10", "很好吃", "不好吃 not", "Été été", "a"] * 5


def shared_terms(terms):
    """Return how many terms each pair of texts shares."""
    matrix = sparse.csr_array((np.ones(len(terms)), rows_and_hashes(terms)))
    return (matrix @ matrix.T).toarray()


def test_terms_are_those_of_scikit_learn():
    alphabet = Alphabet.of(TEXTS)
    words, n_grams = alphabet.terms(alphabet.read(TEXTS, 30), with_n_grams=True)
    theirs = CountVectorizer(token_pattern=r"[a-zé\d]+|\S", ngram_range=(1, 2), binary=True).fit_transform(TEXTS)
    assert_array_equal(shared_terms(words), (theirs @ theirs.T).toarray())
    spaced = [f" {text} " if text else "" for text in TEXTS]
    theirs = CountVectorizer(analyzer="char", ngram_range=(2, 4), binary=True).fit_transform(spaced)
    assert_array_equal(shared_terms(n_grams), (theirs @ theirs.T).toarray())


def test_hashes_never_change():
    """Saved models depend on them."""
    alphabet = Alphabet.of([])
    terms = alphabet.terms(alphabet.read(["Ok!"], 10), with_n_grams=True)
    assert [each.tolist() for each in terms] == [
        [382764, 1809801, 3540700],
        [114057, 601580, 874220, 1143887, 1897410, 2843386, 2896979, 3262574, 3607509],
    ]


def test_each_fold_has_a_ridge_regression_of_the_other_rows(monkeypatch):
    monkeypatch.setattr(term_regression, "_PENALTIES", [3])
    monkeypatch.setattr(term_regression, "_TOLERANCE", 1e-12)
    random = np.random.default_rng(0)
    matrix = sparse.random_array((300, 20), density=0.3, format="csr", dtype=np.float32, random_state=random)
    wanted = matrix @ random.normal(size=(20, 5)) + random.normal(size=(300, 5))
    weights = random.random(300)
    folds = np.arange(300) % 5
    coefficients = term_regression.cross_fit_ridge(matrix, wanted, weights, folds)
    for fold in range(5):
        rows = folds != fold
        centred = wanted[rows] - np.average(wanted[rows], axis=0, weights=weights[rows])
        ridge = Ridge(3, fit_intercept=False).fit(matrix.toarray()[rows], centred, weights[rows])
        assert_allclose(coefficients[:, fold], ridge.coef_.T, atol=1e-4)


def test_topics_are_the_leading_singular_vectors():
    matrix = np.random.default_rng(0).normal(size=(600, 40)) * 0.8 ** np.arange(40)
    topics = term_regression.topics(sparse.csr_array(matrix))
    theirs = np.linalg.svd(matrix)[2][: term_regression.N_TOPICS]
    assert np.abs((theirs * topics.T).sum(axis=1)) == pytest.approx(1, abs=0.02)
