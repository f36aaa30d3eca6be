"""Worlds drawn as text: `reading` finds the symbols, and `building` makes the world."""
