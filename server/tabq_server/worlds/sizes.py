"""The limits on a world's texts, which its answers repeat and its readers go through."""

from collections.abc import Sequence

from tabq_engine.errors import Limit
from tabq_engine.turns import give_way
from tabq_engine.wording import escaped, quoted
from tabq_server import limits
from tabq_server.worlds.world import Labels


def check_names(labels: Labels) -> None:
    """Refuse states or actions whose names are too long, alone or together."""
    _check_each_and_all(labels.actions, limits.ACTION_NAMES)
    _check_each_and_all(labels.names, limits.STATE_NAMES)


def _check_each_and_all(names: Sequence[str], together: Limit) -> None:
    longest = max(names, key=len, default="")
    limits.NAME_LENGTH.check(len(longest), f"shorten {quoted(longest)}")
    together.check(sum(map(len, names)), "use shorter names, or numbers")


def shown_file_name(name: str) -> str:
    """A file's name as messages and notes give it."""
    limits.NAME_LENGTH.check(len(name), f"shorten {quoted(name)}")
    return escaped(" ".join(name.split()))


def check_lines(text: str) -> None:
    """Refuse a table with a line so long that its fields alone would fill the memory."""
    begin, most = 0, limits.LINE_LENGTH.most
    while begin + most < len(text):
        give_way()
        last_break = max(text.rfind(mark, begin, begin + most + 1) for mark in "\r\n")
        if last_break < 0:
            raise limits.LINE_LENGTH.exceeded("put each row on a line of its own")
        begin = last_break + 1


def count_lines(text: str) -> int:
    """However they end."""
    returns = text.count("\r") - text.count("\r\n") if "\r" in text else 0
    return text.count("\n") + returns + 1
