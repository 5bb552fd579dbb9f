"""Which rows are held out, and which are sampled."""

import math
from dataclasses import replace

import numpy as np

from glassnet.core import Array
from glassnet.tables.dataset import Dataset

_LEAST_OF_A_CLASS = 100  # in a sample


def deal(data: Dataset, folds: int, random: np.random.Generator) -> Array:
    """A fold for each row, dealt like cards: every fold has its share of each class, or of each size of value.

    A group is one card. With several targets, it goes by the first.
    """
    values, cards = _cards(data)
    order = random.permutation(len(values))
    order = order[np.argsort(values[order], kind="stable")]
    hands = random.permuted(np.tile(np.arange(folds), (math.ceil(len(order) / folds), 1)), axis=1)
    if data.answers[0].classes:  # one sequence throughout, so that a class's rows never share a fold needlessly
        hands[:] = hands[0]
    dealt = np.empty(len(order), np.intp)
    dealt[order] = hands.ravel()[: len(order)]
    return dealt[cards]


def _cards(data: Dataset) -> tuple[Array, Array]:
    """Each card's answer, and each row's card."""
    if data.groups is None:
        return data.answers[0].values, np.arange(len(data))
    _, firsts, cards = np.unique(data.groups, return_index=True, return_inverse=True)
    return data.answers[0].values[firsts], cards


def held_out_rows(data: Dataset, count: int, folds: int, fewest: int, random: np.random.Generator) -> list[Array]:
    """`count` folds, from as many deals as that takes. All are empty if fewer than `fewest` cards could be in one.

    A class's only card stays in training.
    """
    values, cards = _cards(data)
    may_leave = np.bincount(values)[values] > 1 if data.answers[0].classes else np.ones(len(values), bool)
    deals = [np.where(may_leave[cards], deal(data, folds, random), -1) for _ in range(0, count, folds)]
    held_out = [np.flatnonzero(deals[index // folds] == index % folds) for index in range(count)]
    return held_out if may_leave.sum() >= fewest and all(map(len, held_out)) else [np.empty(0, np.intp)] * count


def judged_rows(data: Dataset, held_out: Array) -> Array:
    """With no row of a rare class, the best member would be one that never predicts it. So a training row stands in."""
    answers = data.answers[0]
    if not (answers.classes and len(held_out)):
        return held_out
    absent = np.setdiff1d(np.flatnonzero(np.bincount(answers.values)), answers.values[held_out])
    stand_ins = [(answers.values == label).argmax() for label in absent[: max(1, len(held_out) // 10)]]
    return np.append(held_out, np.array(stand_ins, np.intp))


def sample(data: Dataset, rows: float, random: np.random.Generator) -> Dataset:
    """About this many rows. Rare classes keep more than their share, and weigh less for it."""
    answers, chances = data.answers[0], np.full(len(data), rows / len(data))
    if answers.classes:
        chances = (_LEAST_OF_A_CLASS / np.bincount(answers.values)[answers.values]).clip(chances, 1)
    weights = (1 if data.weights is None else data.weights) / chances
    return replace(data, weights=weights).take(np.flatnonzero(random.random(len(data)) < chances))
