"""Learning, scoring and solving: arrays and functions in, arrays out.

The client and the server both import it. It knows no proto, no SQL and no limit of the service,
and importing any part of it doesn't load numba: the first compiled call does.
"""
