"""What can go wrong. Each message is one line that names the cause and the fix."""


class Error(Exception):
    """The base of all that tabq raises."""


class InvalidInput(Error, ValueError):
    """A setting, an option or a file is wrong."""


class NotFound(Error, LookupError):
    """No such world, experiment, run or snapshot."""


class NotPossible(Error):
    """The request is sound but can't be answered, as with the Q-table of a queued run."""


class LimitExceeded(Error):
    """The request is past one of the server's limits, or its disk is full."""


class Unauthenticated(Error):
    """The token is missing or wrong."""


class Unavailable(Error):
    """The server or its database can't be reached, or didn't answer in time."""
