"""A number's quantiles are close to the true ones, yet are no row's own value."""

import numpy as np
import pytest

from glassnet.preprocessing.features import NumericFeature


@pytest.mark.parametrize("n_rows", [1, 2, 33, 1001])
@pytest.mark.parametrize("size", [1e-9, 1, 1e12])
def test_quantiles_are_rounded_by_a_twentieth_of_a_bin_at_most(n_rows, size):
    values = np.random.default_rng(0).lognormal(size=n_rows) * size
    feature = NumericFeature.fit("value", values, 8)
    assert not np.isin([feature.median, *feature.quantiles], values).any()
    exact = np.unique(np.quantile(values, np.linspace(0, 1, 9)))
    errors = np.abs(feature.quantiles - exact)
    assert (np.maximum(errors[:-1], errors[1:]) <= np.diff(exact) / 20).all()


def test_a_value_that_many_rows_share_is_kept():
    assert NumericFeature.fit("value", np.array([19.99, 1249.95]).repeat(20), 1).quantiles == [19.99, 1249.95]
