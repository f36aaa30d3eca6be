"""Numbers, tables and maps as text, for a terminal or a notebook."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

ARROWS = {"UP": "↑", "DOWN": "↓", "RIGHT": "→", "LEFT": "←"}
_MOST_ROWS, _MOST_STEPS = 40, 40


def shown(value: object) -> str:
    """One line, with nothing in it that a terminal would act on."""
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value + 0.0:.6g}"
    if isinstance(value, tuple):
        return f"({','.join(map(shown, value))})"
    text = str(value)
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def assignments(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{shown(name)}={shown(value)}" for name, value in values.items())


def table(
    header: Sequence[object], rows: Iterable[Sequence[object]], total: int | None = None
) -> str:
    """Columns of numbers are set to the right. Give `total` where only the first rows are shown."""
    body = list(rows)
    cells = [list(map(shown, row)) for row in (header, *body)]
    columns = []
    for place, texts in enumerate(zip(*cells, strict=True)):
        numeric = any(type(row[place]) in (int, float) for row in body)
        width = max(map(len, texts))
        columns.append([text.rjust(width) if numeric else text.ljust(width) for text in texts])
    lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    if total is not None and total > len(body):
        lines.append(f"... and {total - len(body):,} more")
    return "\n".join(lines)


def first_rows(rows: Sequence[Any]) -> Sequence[Any]:
    return rows[:_MOST_ROWS]


def route(states: Sequence[object]) -> str:
    if len(states) > _MOST_STEPS:
        half = _MOST_STEPS // 2
        states = [*states[:half], f"... {len(states) - _MOST_STEPS:,} more ...", *states[-half:]]
    return " → ".join(map(shown, states))


def scores(result: Any) -> str:
    """A run's or an evaluation's scores in one line."""
    margin = "" if result.margin is None else f" ± {result.margin:.3g} (sampled)"
    parts = [
        f"total reward {shown(result.total_reward)}{margin}{' (estimated)' * result.estimated}"
    ]
    if result.success_rate is not None:
        parts.append(f"success rate {result.success_rate:.2%}".replace(".00%", "%"))
    named = ("mean steps", result.mean_steps), ("value", result.value), ("gap", result.gap)
    return ", ".join([*parts, *(f"{name} {shown(v)}" for name, v in named if v is not None)])
