"""Reading and checking the single fields of a request."""

from collections.abc import Collection, Mapping
from typing import Any

from tabq_engine.errors import InvalidInput
from tabq_engine.wording import quoted

_MOST_LABELS = 64


def optional(request: Any, field: str, default: Any = None) -> Any:
    """A field for which zero is a value like any other."""
    return getattr(request, field) if request.HasField(field) else default


def within(field: str, value: int, low: int, high: int) -> int:
    if not low <= value <= high:
        raise InvalidInput(f"{field} must be from {low:,} to {high:,}, not {value}")
    return value


def check_labels(labels: Mapping[str, str]) -> None:
    within("the number of labels", len(labels), 0, _MOST_LABELS)
    for text in (*labels, *labels.values()):
        checked_text("a label", text)


def check_choice(field: str, value: str, choices: Collection[str]) -> None:
    """An empty value is none given."""
    if value and value not in choices:
        raise InvalidInput(f"{field} must be one of {', '.join(choices)}, not {quoted(value)}")


def checked_text(field: str, text: str) -> str:
    if len(text) > 200 or not text.isprintable():
        raise InvalidInput(f"{field} must be one line of at most 200 printable characters")
    return text
