"""Policy: which rows, how many epochs, which weights to keep. Engines do the arithmetic."""
