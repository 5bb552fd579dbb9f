"""Engines run batches. `contract` says what they all do; `reference`, `compiled` and `gpu` do it."""
