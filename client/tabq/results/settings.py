"""What the server says of each setting."""

from dataclasses import dataclass
from typing import Self

from tabq_proto.dicts import to_dict
from tabq_proto.v1 import service_pb2


@dataclass(frozen=True, kw_only=True)
class Condition:
    """Holds where any of some settings has one of some choices.

    Attributes:
        settings: The settings' names.
        choices: The choices.
    """

    settings: list[str]
    choices: list[str]


@dataclass(frozen=True, kw_only=True)
class Setting:
    """One of the settings that `Client.train` takes.

    Attributes:
        name: Its keyword.
        description: What it means.
        accepts: The values that it takes, in words, such as "a number from 0 to 1".
        choices: The names that it takes. Empty for numbers and flags.
        is_flag: Whether it is True or False.
        applies: Where it applies, or None if it always does.
    """

    name: str
    description: str
    accepts: str
    choices: list[str]
    is_flag: bool
    applies: Condition | None = None

    @classmethod
    def from_message(cls, message: service_pb2.Setting) -> Self:
        """Convert the service's message."""
        fields = to_dict(message)
        if "applies" in fields:
            fields["applies"] = Condition(**fields["applies"])
        return cls(**fields)
