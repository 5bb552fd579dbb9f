"""Quick ways through a table model. They give what the encoder's matrix and NumPy do, but for rounding in float64.

lookup        the first layers as one table, of which a row of data reads a few rows
entries       which rows those are, in plain Python that Numba can also compile
one_row       a single row, from its plain values, in the interpreter
compiled      many rows, in Numba
kernels       its loops
"""
