"""Models and predictions as files."""
