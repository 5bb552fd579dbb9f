"""Engines run batches. `contract` says what they all do; `reference` and `compiled` do it."""
