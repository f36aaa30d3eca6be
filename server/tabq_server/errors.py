"""What the service refuses, and why. Each message is one line that names the cause and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class Refusal(Exception):
    """A failure that the user can act on, as opposed to a bug."""


class InvalidInput(Refusal):
    """The request is wrong in itself."""


class NotFound(Refusal):
    """The request names something that isn't stored."""


class NotPossible(Refusal):
    """The request is sound, but what it names is in no state to answer it."""


class LimitExceeded(Refusal):
    """The request is past a stated limit."""


class Unavailable(Refusal):
    """The database, the cluster or a port can't be used at present."""


class Unauthenticated(Refusal):
    """The token is missing or wrong."""


class Forbidden(Refusal):
    """The request comes from another site's page."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """The nearest choice as the end of a message, or nothing if none is near."""
    nearest = get_close_matches(word[:200], list(choices), n=1)
    return f'; did you mean "{nearest[0]}"?' if nearest else ""
