"""Text as a few numbers: its length, its topics, and a linear model's predictions of the targets."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from glassnet.core import Array
from glassnet.data.dataset import Dataset
from glassnet.io.text import MISSING
from glassnet.preprocessing.base import N_CROSS_FITTING_FOLDS
from glassnet.preprocessing.term_weights import TermWeights
from glassnet.preprocessing.terms import Alphabet, is_unspaced

if TYPE_CHECKING:
    from glassnet.onnx_graph import Value

_FEWEST_READ = 100  # characters of each text
_MOST_READ = 3000
_SHORT = 100  # characters on average. Longer texts have words enough to do without n-grams
_BLOCK_CHARACTERS = 2**19


@dataclass(frozen=True)
class TextVectorizer:
    alphabet: Alphabet = field(default_factory=lambda: Alphabet([], []))
    length: int = _FEWEST_READ  # characters that are read of each text
    with_n_grams: bool = True
    term_weights: TermWeights = field(default_factory=TermWeights)
    n_scores: int = 0  # the first outputs of those; the rest are topics

    @classmethod
    def for_texts(cls, texts: Sequence[str]) -> Self:
        """Return one that suits these cells of a column, and has not yet learned."""
        lengths = [len(text) for text in texts] or [0]
        length = int(np.clip(1.25 * np.quantile(lengths, 0.98), _FEWEST_READ, _MOST_READ))
        beginnings = [text[:length] for text in texts]
        some = "".join(text[:20] for text in beginnings[:: 1 + len(texts) // 100])
        has_no_spaces = sum(map(is_unspaced, some)) > len(some) / 4
        is_short = np.minimum(lengths, length).mean() <= _SHORT
        return cls(Alphabet.of(beginnings), length, bool(is_short or has_no_spaces))

    @property
    def parts(self) -> tuple[str, ...]:
        """The names of its numbers. Unless words have predicted something, there is only the length."""
        if not self.n_scores:
            return ("length",)
        scores = [f"score {number}" for number in range(1, 1 + self.n_scores)]
        topics = [f"topic {number}" for number in range(1, 1 + len(self.term_weights.scales) - self.n_scores)]
        return "length", "words", "rarity", *scores, *topics

    @property
    def is_valid(self) -> bool:
        has_scores = 0 <= self.n_scores <= len(self.term_weights.scales)
        return 0 < self.length <= _MOST_READ and has_scores and self.alphabet.is_valid and self.term_weights.is_valid

    def blocks(self, n_rows: int) -> Iterator[slice]:
        """Yield stretches of rows that are small enough to read at once. There is at least one."""
        step = _BLOCK_CHARACTERS // self.length
        for start in range(0, max(1, n_rows), step):
            yield slice(start, start + step)

    def read(self, texts: Sequence[str]) -> Iterator[Array]:
        """Yield the texts' symbols, a block at a time. A missing value has none."""
        for block in self.blocks(len(texts)):
            yield self.alphabet.read(["" if text in MISSING else text for text in texts[block]], self.length)

    def cross_fit(self, blocks: Iterable[Array], rows: Dataset, folds: Array) -> list[Self]:
        """Return a copy that has learned without each fold, and then their average. Words that predict nothing go."""
        from glassnet.preprocessing import term_regression

        unchanged = [self] * (N_CROSS_FITTING_FOLDS + 1)
        tf_idf = term_regression.tf_idf((len(each), self.alphabet.terms(each, self.with_n_grams)) for each in blocks)
        if not len(tf_idf.hashes):
            return unchanged
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights / rows.weights.max()
        wanted = term_regression.target_matrix(rows.targets)
        by_fold = term_regression.cross_fit_ridge(tf_idf.matrix, wanted, weights / weights.mean(), folds)
        if by_fold is None:
            return unchanged
        topics = term_regression.topics(tf_idf.matrix)
        copies = []
        for coefficients in [*by_fold.swapaxes(0, 1), by_fold.mean(axis=1)]:
            term_weights = tf_idf.term_weights(np.hstack([coefficients, topics]))
            copies.append(replace(self, term_weights=term_weights, n_scores=wanted.shape[1]))
        return copies

    def numbers(self, blocks: Iterable[Array]) -> dict[str, Array]:
        """Return each part's value for the texts that have these symbols."""
        matrix = np.concatenate([self._block_numbers(symbols) for symbols in blocks])
        return dict(zip(self.parts, matrix.T, strict=True))

    def _block_numbers(self, symbols: Array) -> Array:
        length = np.sqrt(np.count_nonzero(symbols, axis=1))
        if not self.n_scores:
            return np.asarray(length[:, None])
        all_terms = self.alphabet.terms(symbols, self.with_n_grams)
        return np.column_stack([length, self.term_weights.apply(all_terms, len(symbols))])

    def to_onnx(self, given: "Value") -> "dict[str, Value]":
        """Return the graph of `numbers`, from (rows, 1) strings."""
        is_filled = given.look_up(sorted(MISSING), [0] * len(MISSING), 1)
        symbols = self.alphabet.read_onnx(given, self.length) * is_filled
        length = symbols("Sign").cast(np.float64)("ReduceSum", [1])("Sqrt")
        if not self.n_scores:
            return {"length": length}
        all_terms = self.alphabet.terms_onnx(symbols, self.with_n_grams)
        matrix = given.graph.joined([length, self.term_weights.to_onnx(all_terms, given.n_rows())])
        return {part: matrix.columns(index, index + 1) for index, part in enumerate(self.parts)}
