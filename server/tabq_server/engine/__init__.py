"""Learn, evaluate and solve: arrays in, arrays out."""

# An entry for each compilation under way. It is here so that asking doesn't load numba.
compilations: list[None] = []
