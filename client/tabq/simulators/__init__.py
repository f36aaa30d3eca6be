"""A user's own simulators: finding out what they are, and running the engine beside them."""
