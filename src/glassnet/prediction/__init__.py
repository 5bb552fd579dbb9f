"""Forward passes for prediction. A table model's three agree but for rounding, since all are in float64.

ensemble      chooses a table model's pass by the number of rows
forward       the plain pass, in NumPy
one_row       a single row, from its plain values
compiled      many rows, in Numba
kernels       its loops
lookup        what those two share: the first layers as one table, of which a row of data reads a few rows
entries       which rows those are, in plain Python that Numba can also compile
"""
