"""What the client's calls return."""
