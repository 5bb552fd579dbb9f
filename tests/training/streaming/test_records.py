import numpy as np

from glassnet.training.streaming.records import TIME, RowFilter


def test_a_period_takes_in_the_moments_between_the_sampled_ones():
    periods = RowFilter.for_periods(np.array([10.0, 20, 30, 40, 50]), np.array([0, 2, 3]))
    records = np.zeros((8, 4))
    records[:, TIME] = 5, 15, 20, 29, 30, 49, 50, 60
    assert (~periods.allows_training(records)).tolist() == [True, True, False, False, True, True, False, False]
