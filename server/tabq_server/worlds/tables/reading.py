"""A table of transitions read from CSV or TSV text."""

from difflib import get_close_matches

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Ints
from tabq_engine.wording import listed, quoted
from tabq_server.worlds.outcomes import check_size
from tabq_server.worlds.tables import fields as cells
from tabq_server.worlds.tables.columns import NUMERIC_ROLES, Column, read_sheet
from tabq_server.worlds.tables.headers import bare
from tabq_server.worlds.tables.transitions import Table

_WEIGHTS = ("probability", "count", "n", "weight", "frequency", "freq", "percent", "odds")
_BOOKKEEPING = {"", "unnamed0", "index", "id", "episode", "step", "t", "time", "truncated"}


def read_table(text: str, name: str) -> Table:
    sheet = read_sheet(text, name)
    column = sheet.columns
    states, (state, next_state) = cells.labels(sheet, [column["state"], column["next_state"]])
    actions, (action,) = cells.labels(sheet, [column["action"]])
    check_size(len(states), len(actions))
    numeric = [role for role in NUMERIC_ROLES if role in column]
    values = dict(zip(numeric, cells.numbers(sheet, [column[r] for r in numeric]), strict=True))

    unused = [other for other in sheet.others if any(map(str.strip, other.texts))]
    for other in unused if "probability" not in column else []:
        if _may_be_probability(other, state * np.int32(len(actions)) + action):
            raise InvalidInput(
                f"{name} has no probability column, but {quoted(other.title)} might be one; "
                "rename it to probability, or remove it if the rows are a log of observed steps"
            )
    notes = [f"ignored columns: {listed([quoted(c.title) for c in unused])}"] if unused else []
    if "probability" not in column:  # in a log, no sum would show up a mistyped cell
        notes += _odd_one_out(states, "state") + _odd_one_out(actions, "action")
    return Table(
        states=states,
        actions=actions,
        state=state,
        action=action,
        next_state=next_state,
        probability=values.get("probability"),
        reward=values["reward"] if "reward" in values else -values["cost"],
        done=cells.flags(sheet, column["done"]) if "done" in column else None,
        locate=sheet.locate,
        notes=notes,
    )


def _odd_one_out(names: list[str], noun: str) -> list[str]:
    words = [name for name in names if name.strip("-.0123456789")]
    if len(words) == 1 and len(names) > 2:
        return [f"{quoted(words[0])} is the only {noun} that is not a number"]
    return []


def _may_be_probability(column: Column, pairs: Ints) -> bool:
    title = bare(column.title)
    if title in _BOOKKEEPING:
        return False
    if "prob" in title or get_close_matches(title, _WEIGHTS, cutoff=0.8):
        return True
    try:
        values = np.array([cells.number(text.strip() or "0") for text in column.texts])
    except (ValueError, ZeroDivisionError):
        return False
    percentages = np.bincount(pairs, values[column.cells])[pairs]
    return bool(((values >= 0) & (values <= 1)).all() or (abs(percentages - 100) < 1).all())
