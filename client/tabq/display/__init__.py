"""Results as people see them: text, progress bars and figures."""
