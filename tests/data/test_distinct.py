import numpy as np
import pytest

from glassnet.data.distinct import distinct_and_codes

WHOLE = np.random.default_rng(0).integers(-40, 40, 1000) * 3
WITH_MISSING = np.where(WHOLE % 7 == 0, np.nan, WHOLE)
COLUMNS = {
    "integers": WHOLE,
    "with no gaps": WHOLE // 3,
    "narrow": WHOLE.astype(np.int8),
    "far apart": WHOLE * 2**55,
    "fractions": WHOLE / 2,
    "missing": WITH_MISSING,
    "float32": WITH_MISSING.astype(np.float32),
    "infinite": np.append(WHOLE, [np.inf, -np.inf]),
    "huge": np.full(1000, 1e300),
    "empty": np.full(1000, np.nan),
    "dates": WITH_MISSING.astype("datetime64[D]"),
}


@pytest.mark.parametrize("values", COLUMNS.values(), ids=COLUMNS)
def test_it_gives_what_numpy_does(values):
    for ours, expected in zip(distinct_and_codes(values), np.unique(values, return_inverse=True), strict=True):
        np.testing.assert_array_equal(ours, expected, strict=True)
