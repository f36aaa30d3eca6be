"""The bearer token that a server may ask of its clients."""

from tabq_engine.errors import InvalidInput


def check_token_alphabet(token: str | None) -> None:
    """Refuse a token that an Authorization header couldn't carry."""
    if token and not all("!" <= character <= "~" for character in token):
        raise InvalidInput("the token must be printable ASCII with no spaces")
