"""Learning from a log of observed steps: a cautious model to learn on, and an honest score."""
