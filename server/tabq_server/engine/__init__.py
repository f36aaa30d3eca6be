"""Learn, evaluate and solve: arrays in, arrays out."""
