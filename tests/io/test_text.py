"""Which spellings name one column."""

import pytest

from glassnet.io.text import find_names


@pytest.mark.parametrize(
    ("wanted", "names", "found"),
    [
        (["order_date"], ["Order Date"], ["Order Date"]),
        (["Order Date", "x1"], ["X 1", "order.date"], ["order.date", "X 1"]),
        (["order_date"], ["OrderDate", "date"], ["OrderDate"]),
        (["order_date"], ["ORDER_DATE", "Order Date"], ["ORDER_DATE"]),
        (["order_date"], ["Order Date", "order-date"], [None]),
        (["order_date", "order-date"], ["Order Date"], [None, None]),
        (["order_date", "Order Date"], ["Order Date"], [None, "Order Date"]),
        (["x_1_2", "-1", "1.5", "price $", "growth %"], ["x_12", "1", "15", "price €", "growth"], [None] * 5),
    ],
)
def test_find_names(wanted, names, found):
    assert find_names(wanted, names) == found
