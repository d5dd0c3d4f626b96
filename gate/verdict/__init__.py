"""From judgements to a verdict: means, statistics and the comparison with a baseline."""
