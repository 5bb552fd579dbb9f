"""What a recipe comes to on a table of some size. docs/accuracy.md has the measurements behind these numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from glassnet.core.activations import Activation, one_per_layer
from glassnet.core.initialisers import initialise
from glassnet.core.layers import Parameters
from glassnet.core.updates import UpdateRule
from glassnet.tables.encoder import PARTS
from glassnet.tables.kinds import Reading
from glassnet.training.growth import count_sizes
from glassnet.training.tabular.recipe import EFFORTS, USUAL_DECAY, Recipe


class Style(NamedTuple):
    """Members come in two styles, since what finds a threshold blurs a smooth boundary."""

    name: str
    is_sharp: bool  # reads the ramps and, of very many columns, only those that tell something alone
    activation: str
    most_layers: int
    init: str


STYLES = Style("sharp", True, "relu", 2, "xavier_uniform"), Style("smooth", False, "silu", 3, "he")

MOST_BINS, ROWS_PER_BIN = 32, 10
WIDTHS = (50_000, 256), (8000, 128), (2500, 96), (0, 64)  # from this many rows, or a quarter as many outputs
_DEEP = 8000  # rows, from which a style may have more than two layers
PATIENCE = 0.25  # of the planned epochs
_MOST_INPUTS, _MOST_CELLS = 1200, 200_000_000  # that ramps may bring a row to, and the table
_MOST_FOR_BINS = 1_000_000  # rows; shards take no more memory for being many
# Beyond this many rows, fewer members learn for fewer epochs, from larger batches.
_LARGE = 20_000
_MOST_HELD_OUT, _ROUND_ROWS = 10_000, 40_000


def count_numbers(readings: Sequence[Reading]) -> int:
    return sum(len(PARTS[each.kind][0]) for each in readings)


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    rows: int
    numbers: int  # columns, or parts of dates
    outputs: int
    shards: int = 0  # that the rows lie in, unless they are in memory

    @property
    def bins(self) -> int:
        rows = min(self.rows, _MOST_FOR_BINS) if self.shards else self.rows
        room = min(_MOST_INPUTS, _MOST_CELLS // rows) // max(1, self.numbers) - 2
        return max(0, min(MOST_BINS, room, self.rows // ROWS_PER_BIN))

    @property
    def members(self) -> int:
        usual = EFFORTS[self.recipe.effort].members
        return self.recipe.n_members or max(2, 2 * round(usual / 2 * min(1, _LARGE / self.rows) ** 0.5))

    @property
    def folds(self) -> int:
        """A member holds out one."""
        return max(5, min(EFFORTS[self.recipe.effort].folds, self.rows // 10), self.rows // _MOST_HELD_OUT)

    @property
    def batch_size(self) -> int:
        given = self.recipe.batch_size
        if given is None:
            most = 32 * round(5 * max(1, self.rows / _LARGE) ** 0.3)
            return min(most, self.rows, max(8, math.ceil(self.rows / 10)))
        return self.rows if isinstance(given, str) else min(self.rows, int(given))

    @property
    def epochs(self) -> int:
        fewest_steps = min(600, 200 + 2 * self.rows)
        epochs = max(48 * min(1, _LARGE / self.rows) ** 0.4, fewest_steps * self.batch_size / self.rows)
        return self.recipe.epochs or math.ceil(epochs * EFFORTS[self.recipe.effort].length)

    @property
    def rule(self) -> UpdateRule:
        """Many rows hold the weights in check themselves, and their many steps would decay the network too far."""
        return self.recipe.rule(USUAL_DECAY * min(1, _LARGE / self.rows) ** 0.4)

    @property
    def rounds_per_epoch(self) -> int:
        """A large table's epoch is cut into rounds, which the loop counts as its epochs, to be judged more often."""
        return self.shards or max(1, self.rows // max(_ROUND_ROWS, 50 * self.batch_size))

    @property
    def rounds(self) -> int:
        return self.epochs * self.rounds_per_epoch

    @property
    def most_rounds(self) -> int:
        return self.rounds * count_sizes(self.recipe.hidden, self.recipe.grow_to)

    @property
    def patience(self) -> float:
        """In rounds. Epochs that the user asked for are all run."""
        return math.inf if self.recipe.epochs or self.recipe.grow_to else PATIENCE * self.rounds

    def hidden(self, style: Style) -> list[int]:
        recipe = self.recipe
        if recipe.hidden_layer_sizes is not None or recipe.grow_to:
            return recipe.hidden
        size = self.rows * EFFORTS[recipe.effort].room
        width = next(width for rows, width in WIDTHS if size >= rows or 4 * self.outputs >= width)
        return [width] * (recipe.layers or (style.most_layers if size >= _DEEP else 2))

    def most_parameters(self, inputs: int) -> int:
        def count(style: Style) -> int:
            hidden = [max(size, self.recipe.grow_to or 0) for size in self.hidden(style)]
            return sum((int(before) + 1) * int(after) for before, after in pairwise([inputs, *hidden, self.outputs]))

        return (self.members + 1) // 2 * count(STYLES[0]) + self.members // 2 * count(STYLES[1])

    def network(
        self, sizes: Sequence[int], style: Style, output: Activation, random: np.random.Generator
    ) -> Parameters:
        recipe = self.recipe
        names = style.activation if recipe.activation is None else recipe.activation
        activations = [*one_per_layer(names, len(sizes) - 2, recipe.leaky_slope), output]
        parameters = initialise(sizes, activations, recipe.init or style.init, random)
        if recipe.init is None:
            parameters.layers[-1].weights[...] = 0  # start from no opinion
        parameters.input_scale = np.ones(sizes[0])
        return parameters.map(lambda array: array.astype(np.float32))
