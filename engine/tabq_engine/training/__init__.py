"""Whole runs: when they pause, how they are judged, and what they report."""
