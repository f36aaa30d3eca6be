"""What either side says when an optional package is missing."""

from tabq_engine.errors import NotPossible


def needs_extra(subject: str, extra: str) -> NotPossible:
    """The error to raise. Its command has double quotes, which cmd.exe takes as other shells do."""
    return NotPossible(f'{subject} needs an extra: pip install ".[{extra}]" in the clone')
