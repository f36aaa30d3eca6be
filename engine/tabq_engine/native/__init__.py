"""Compiling and caching, vector code and random numbers."""
