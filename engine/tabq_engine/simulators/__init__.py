"""Environments that can only be stepped: the built-in ones, and those that a user writes."""
