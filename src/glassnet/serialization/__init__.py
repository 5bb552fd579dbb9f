"""Models, checkpoints and predictions as files."""
