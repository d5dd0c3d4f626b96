"""Earlier runs: the archive, and the baseline."""
