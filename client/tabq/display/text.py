"""Numbers, columns and paths as text, for a terminal or a notebook."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from tabq_engine.wording import escaped

if TYPE_CHECKING:
    from tabq.results.evaluations import Evaluation
    from tabq.results.runs import Run

MOST_ROWS = 40  # that the repr of a result shows
_MOST_STEPS = 40


def shown(value: object) -> str:
    """One line, with nothing in it that a terminal would act on."""
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value + 0.0:.6g}"  # adding zero turns -0 into 0
    if isinstance(value, tuple):
        return f"({','.join(map(shown, value))})"
    return escaped(str(value))


def assignments(values: Mapping[str, object]) -> str:
    """Such as "epsilon=0.1, algorithm=sarsa"."""
    return ", ".join(f"{shown(name)}={shown(value)}" for name, value in values.items())


def notes(sentences: Iterable[str]) -> list[str]:
    """A line for each of a result's notes."""
    return [f"Note: {shown(sentence)}" for sentence in sentences]


def columns(
    header: Sequence[object], rows: Iterable[Sequence[object]], total: int | None = None
) -> str:
    """Rows in aligned columns, numbers to the right. Give `total` if they are only the first."""
    body = list(rows)
    aligned = [_aligned(column) for column in zip(header, *body, strict=True)]
    lines = ["  ".join(row).rstrip() for row in zip(*aligned, strict=True)]
    if total is not None and total > len(body):
        lines.append(f"... and {total - len(body):,} more")
    return "\n".join(lines)


def _aligned(column: Sequence[object]) -> list[str]:
    """A column's title and values, all as wide as the widest."""
    texts = [shown(value) for value in column]
    width = max(map(len, texts))
    is_numeric = any(type(value) in (int, float) for value in column[1:])
    return [text.rjust(width) if is_numeric else text.ljust(width) for text in texts]


def path(states: Sequence[object]) -> str:
    """States joined by arrows. The middle of a long path is left out."""
    if len(states) > _MOST_STEPS:
        half = _MOST_STEPS // 2
        states = [*states[:half], f"... {len(states) - _MOST_STEPS:,} more ...", *states[-half:]]
    return " → ".join(map(shown, states))


def scores(result: Run | Evaluation) -> str:
    """A run's or an evaluation's scores in one line."""
    reward = f"total reward {shown(result.total_reward)}"
    if result.margin is not None:
        reward += f" ± {result.margin:.3g}"
    if result.estimated:
        reward += " (estimated)"
    elif result.margin is not None:
        reward += " (sampled)"
    phrases = [reward]
    if result.success_rate is not None:
        phrases.append(f"success rate {result.success_rate:.2%}".replace(".00%", "%"))
    others = {
        "average reward": result.average_reward,
        "mean steps": result.mean_steps,
        "value": result.value,
        "gap": result.gap,
    }
    phrases += [f"{name} {shown(value)}" for name, value in others.items() if value is not None]
    return ", ".join(phrases)
