"""What an experiment trains and what it found: defaults, sweeps, statistics and verdicts."""
