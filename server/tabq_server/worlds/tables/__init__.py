"""Worlds given as rows of transitions: `reading` finds them, and `building` makes the world."""
