"""Honest scores: splits, metrics and baselines, duplicates and target leakage. It returns data, which callers word."""
