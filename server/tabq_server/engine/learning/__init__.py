"""The compiled learners: one episode loop, composed from a rule and a way to explore."""
