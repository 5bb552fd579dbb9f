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


def widths(n_columns, weights=None):
    random = np.random.default_rng(0)
    table = as_table({f"c{n}": [f"k{code}" for code in random.permutation(CODES)] for n in range(n_columns)})
    data, encoder = parse_columns(Dataset(table, [Targets("y", random.normal(size=len(CODES)))]), None, {})
    context = EncoderContext(0, weights=weights)
    fitted = with_bounded_categories(encoder, data.table, context).fit(data.table, context)
    return [column.vocabulary.width for column in fitted.columns]


@pytest.mark.parametrize(("n_columns", "width"), [(1, 2510), (2, 510), (6, 10)])
def test_the_rarest_categories_go_until_there_is_an_input_for_three_rows(n_columns, width):
    assert widths(n_columns) == [width] * n_columns


def test_rows_that_stand_for_many_afford_more_inputs():
    assert widths(2, np.full(len(CODES), 10.0)) == [2510, 2510]
