"""The guard against counting, as a log, a table that has probabilities under another title."""

from difflib import get_close_matches

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Floats, Longs
from tabq_engine.turns import in_pieces
from tabq_engine.wording import quoted
from tabq_server.worlds.tables import fields
from tabq_server.worlds.tables.columns import Column, NumberColumn, SourceTable
from tabq_server.worlds.tables.roles import Named, bare_title

_WEIGHTS = ("probability", "count", "n", "weight", "frequency", "freq", "percent", "odds")
_BOOKKEEPING = {"", "unnamed0", "index", "id", "episode", "step", "t", "time", "truncated"}


def refuse_possible_weights(
    table: SourceTable, by_role: dict[str, Column], ignored: list[Column], named: Named
) -> None:
    if not ignored or by_role.keys() & {"probability", "episode"} or "probability" in named:
        return
    state, action = by_role["state"].as_text(), by_role["action"].as_text()
    _, pairs = np.unique(state.codes.astype(np.int64) << 32 | action.codes, return_inverse=True)
    for column in in_pieces(ignored, 1):
        if _may_be_weights(column, pairs):
            raise InvalidInput(
                f"{table.name} has no probability column, but {quoted(column.title)} might be one; "
                "rename it to probability, or remove it if the rows are a log of observed steps"
            )


def _may_be_weights(column: Column, pairs: Longs) -> bool:
    title = bare_title(column.title)
    if title in _BOOKKEEPING:
        return False
    if "prob" in title or get_close_matches(title, _WEIGHTS, cutoff=0.8):
        return True
    try:
        values = _numbers_or_zero(column)
    except (ValueError, ZeroDivisionError):
        return False
    are_fractions = ((values >= 0) & (values <= 1)).all()
    totals = np.bincount(pairs, values)[pairs]
    are_percentages = (abs(totals - 100) < 1).all()
    return bool(are_fractions or are_percentages)


def _numbers_or_zero(column: Column) -> Floats:
    if isinstance(column, NumberColumn):
        return np.nan_to_num(column.values)
    return np.array([fields.number(text.strip() or "0") for text in column.texts])[column.codes]
