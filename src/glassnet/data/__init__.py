"""Rows in memory: a `Table` of columns, and a `Dataset` that adds their targets, weights, groups and times."""
