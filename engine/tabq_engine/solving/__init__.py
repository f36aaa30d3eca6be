"""The optimum of a finite model."""
