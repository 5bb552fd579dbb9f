"""Which rows are held out, and which are sampled."""

import math
from dataclasses import replace
from functools import reduce
from itertools import cycle, islice

import numpy as np

from glassnet.core import Array
from glassnet.tables.dataset import Dataset
from glassnet.tables.ties import first_times

_LEAST_OF_A_CLASS = 100  # in a sample
_MOST_UNUSED = 0.26  # of the rows, where all members hold out one fold


def deal(data: Dataset, folds: int, random: np.random.Generator) -> Array:
    """A fold for each row, dealt like cards: every fold has its share of each class, or of each size of value.

    A group is one card. With several targets, it goes by the first. Rows that have times are cut into periods instead.
    """
    values, cards = _cards(data)
    if data.times is not None:
        sizes = np.bincount(cards)
        return np.asarray(((np.cumsum(sizes) - sizes / 2) * folds // len(data)).astype(np.intp)[cards])
    order = random.permutation(len(values))
    order = order[np.argsort(values[order], kind="stable")]
    hands = random.permuted(np.tile(np.arange(folds), (math.ceil(len(order) / folds), 1)), axis=1)
    if data.answers[0].classes:  # one sequence throughout, so that a class's rows never share a fold needlessly
        hands[:] = hands[0]
    dealt = np.empty(len(order), np.intp)
    dealt[order] = hands.ravel()[: len(order)]
    return dealt[cards]


def _cards(data: Dataset) -> tuple[Array, Array]:
    """Each card's answer, and each row's card. With times, a card is all the groups that begin at one moment."""
    ties = data.groups if data.times is None else data.times
    if ties is None:
        return data.answers[0].values, np.arange(len(data))
    if data.groups is not None and data.times is not None:
        ties = first_times(data.groups, data.times)
    _, firsts, cards = np.unique(ties, return_index=True, return_inverse=True)
    return data.answers[0].values[firsts], cards


def held_out_rows(data: Dataset, count: int, folds: int, fewest: int, random: np.random.Generator) -> list[Array]:
    """`count` folds, from as many deals as that takes. All are empty if fewer than `fewest` rows could be in one,
    or if groups are so few that some rows would train no member.
    """
    may_leave = _may_leave(data)
    deals = [np.where(may_leave, deal(data, folds, random), -1) for _ in range(0, count, folds)]
    held_out = (np.flatnonzero(dealt == fold) for dealt in deals for fold in range(folds))
    if data.has_ties:  # there may be fewer groups than folds
        held_out = (rows for rows in held_out if len(rows))
    chosen = list(islice(cycle(held_out), count))
    is_usable = may_leave.sum() >= fewest and chosen and all(map(len, chosen))
    if is_usable and data.has_ties:
        never_trained_on = reduce(np.intersect1d, chosen)
        is_usable = len(never_trained_on) <= (_MOST_UNUSED * len(data) if count == 1 else 0)
    return chosen if is_usable else [np.empty(0, np.intp)] * count


def _may_leave(data: Dataset) -> Array:
    """A card stays in training if it is most of the rows, or has the whole of a class."""
    answers, (_, cards) = data.answers[0], _cards(data)
    may_leave = np.bincount(cards) <= len(data) / 2
    if answers.classes:
        lowest, highest = np.full(answers.classes, len(data)), np.full(answers.classes, -1)
        np.minimum.at(lowest, answers.values, cards)
        np.maximum.at(highest, answers.values, cards)
        may_leave[lowest[lowest == highest]] = False
    return np.asarray(may_leave[cards])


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
