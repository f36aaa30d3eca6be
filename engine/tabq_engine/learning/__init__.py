"""One loop, composed from an environment, a learner and a way to explore."""
