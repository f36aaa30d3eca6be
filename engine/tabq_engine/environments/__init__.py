"""What a learner steps."""
