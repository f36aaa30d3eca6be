"""What can go wrong. Each message is one line that names the cause and the fix."""

from typing import NamedTuple

from tabq_engine.wording import escaped


class Error(Exception):
    """The base of all that tabq raises: a failure that the user can act on, as opposed to a bug."""

    def __init__(self, message: str) -> None:
        super().__init__(escaped(message))  # whoever's text it quotes, and however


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
    """The server, its database or its cluster can't be reached, or didn't answer in time."""


class Forbidden(Error):
    """The request comes from another site's page."""


class Limit(NamedTuple):
    """The most of something that a caller allows, and what to call it in a message."""

    most: int
    unit: str

    def check(self, amount: float, advice: str = "") -> None:
        """Raise LimitExceeded if the amount is past the limit."""
        if amount > self.most:
            raise self.exceeded(advice, amount)

    def exceeded(self, advice: str = "", amount: float | None = None) -> LimitExceeded:
        """The error that names this limit, the amount if it is known, and what to do."""
        asked = "this" if amount is None else f"{amount:,.0f}"
        message = f"{asked} is past the limit of {self.most:,} {self.unit}"
        return LimitExceeded(f"{message}; {advice}" if advice else message)
