"""A `Document` in each format. `typesetting` writes the formulas for all of them, and `data` a trace as JSON."""
