"""Worlds given as observed steps: `reading` orders them, and `building` makes the world."""
