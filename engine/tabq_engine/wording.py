"""Pieces of messages, kept to one short line whatever the user's text holds."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

_LONGEST_QUOTE = 60
_FAR_OFF = 0.05  # as a share of the values' scale
_MOST_LISTED = 5
NO_USE_IN_A_SIMULATOR = (
    "discount and find_mistakes weren't used, since a simulator has no value, gap or known optimum"
)


def escaped(text: str) -> str:
    """One line, with nothing in it that a terminal would act on."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def quoted(text: str) -> str:
    shown = escaped(text[:_LONGEST_QUOTE])
    return f'"{shown}..."' if len(text) > _LONGEST_QUOTE else f'"{shown}"'


def at_step(state: str, step: int) -> str:
    """A state's label in a world with a horizon: "(low,3)" for "low", and "(2,5,3)" for "(2,5)"."""
    is_tuple = state.startswith("(") and state.endswith(")") and "," in state
    return f"({state[1:-1] if is_tuple else state},{step})"


def values_off(value_error: float | None) -> str:
    """A warning for a Q-table whose values are far off, or nothing."""
    if value_error is None or value_error <= _FAR_OFF:
        return ""
    return f"Its Q-values are up to {value_error:,.0%} off the optimal ones."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Sequence[str]) -> str:
    shown, hidden = escaped(", ".join(words[:_MOST_LISTED])), len(words) - _MOST_LISTED
    return f"{shown} and {hidden:,} more" if hidden > 0 else shown


def numbered(noun: str, numbers: Sequence[int]) -> str:
    """Rising numbers as "line 7", "lines 7-8" or "lines 7, 9"."""
    if len(numbers) == 1:
        return f"{noun} {numbers[0]}"
    if numbers[-1] - numbers[0] == len(numbers) - 1:
        return f"{noun}s {numbers[0]}-{numbers[-1]}"
    return f"{noun}s {listed([str(number) for number in numbers])}"


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """The nearest choice as the end of a message, or nothing if none is near."""
    from tabq_engine.turns import in_pieces  # it loads NumPy, which `tabq --help` does without

    nearest = get_close_matches(word[:200], in_pieces(choices, 10), n=1)
    return f"; did you mean {quoted(nearest[0])}?" if nearest else ""
