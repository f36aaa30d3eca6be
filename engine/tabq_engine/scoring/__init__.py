"""What a policy earns."""
