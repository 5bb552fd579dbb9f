"""From a table to the matrix that a network reads. Each kind of column is one class; `base.py` says how to add one."""
