import numpy as np
import pytest

from glassnet.data.dataset import Dataset
from glassnet.data.from_frame import as_table
from glassnet.data.targets import Targets
from glassnet.preprocessing.base import EncoderContext
from glassnet.preprocessing.rare_categories import with_bounded_categories
from glassnet.training.tabular.data import parse_columns

# Of 9,000 rows, 1,000 are in ten categories of 100, 2,000 in 500 of four, and the others in 2,000 of three.
CODES = np.arange(2510).repeat([100] * 10 + [4] * 500 + [3] * 2000)


def widths(n_columns, weights=None, targets_for=None):
    """`targets_for` is given each row's effect of its category in the last column, and its noise."""
    random = np.random.default_rng(0)
    columns = [random.permutation(CODES) for _ in range(n_columns)]
    table = as_table({f"c{n}": [f"k{code}" for code in codes] for n, codes in enumerate(columns)})
    noise = random.normal(size=len(CODES))
    effects = random.normal(size=CODES.max() + 1)[columns[-1]]
    targets = targets_for(effects, noise) if targets_for else Targets("y", noise)
    data, encoder = parse_columns(Dataset(table, [targets]), None, {})
    context = EncoderContext(0, weights=weights)
    fitted = with_bounded_categories(encoder, data.table, data.targets, context).fit(data.table, context)
    return [column.vocabulary.width for column in fitted.columns]


@pytest.mark.parametrize(("n_columns", "width"), [(1, 2510), (2, 510), (6, 10)])
def test_the_rarest_categories_go_until_there_is_an_input_for_three_rows(n_columns, width):
    assert widths(n_columns) == [width] * n_columns


def test_rows_that_stand_for_many_afford_more_inputs():
    assert widths(2, np.full(len(CODES), 10.0)) == [2510, 2510]


@pytest.mark.parametrize(
    "targets_for",
    [
        lambda effects, noise: Targets("y", np.exp(5 * effects + 10 * noise)),
        lambda effects, noise: Targets("y", np.where(noise > 0, 1, 2 * (effects > 0)), np.array(["a", "b", "c"])),
    ],
    ids=["number", "class"],
)
def test_rare_categories_that_tell_of_the_target_stay(targets_for):
    assert widths(6, targets_for=targets_for) == [2510] * 6


def test_common_categories_that_tell_of_the_target_do_not_keep_the_rare_ones():
    def targets_for(effects, noise):
        _, codes, sizes = np.unique(effects, return_inverse=True, return_counts=True)
        return Targets("y", noise + 5 * effects * (sizes[codes] == 100))

    assert widths(2, targets_for=targets_for)[1] == 510
