"""A model as a CSV file that makes the very same world again.

The file is a table of transitions. Below it, after a line that marks them, come the facts that
such a table can't hold: the order of the labels, the starts, the map and the step limit.
"""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, TextIO

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import CONTINUES, ENDS, GOAL, Floats, Ints, Longs, Mdp
from tabq_engine.settings import checked
from tabq_engine.solving.finite_horizon import with_clock
from tabq_engine.turns import in_pieces
from tabq_engine.wording import numbered, quoted
from tabq_proto.spreadsheets import Spreadsheet, number_fields, text_fields, without_guard
from tabq_proto.v1.settings_pb2 import Settings
from tabq_proto.v1.worlds_pb2 import WorldSpec
from tabq_server import limits
from tabq_server.worlds.maps.moves import HEADINGS
from tabq_server.worlds.model_world import ModelWorld
from tabq_server.worlds.outcomes import Outcomes, check_size, merged, to_mdp
from tabq_server.worlds.sizes import check_lines, count_lines
from tabq_server.worlds.tables import fields
from tabq_server.worlds.tables.building import refuse_dead_ends
from tabq_server.worlds.tables.columns import Column, SourceTable, text_column
from tabq_server.worlds.tables.headers import Match, find_header
from tabq_server.worlds.tables.options import check_start
from tabq_server.worlds.tables.roles import bare_title
from tabq_server.worlds.tables.transitions import Transitions, check_rows
from tabq_server.worlds.world import Labels, digest

HEADER = "state", "action", "next_state", "probability", "reward", "done", "goal"
_MARK = "# tabq world"
_MARKED = re.compile(rf'[\r\n]"?{_MARK}"?[,;\t" ]*[\r\n]')
_PLAIN_ADVICE = f'to read it as a plain table, remove the lines from "{_MARK}" down'
_ROWS_AT_ONCE = 20_000
_DONE_AND_GOAL = {CONTINUES: "False,False\r\n", ENDS: "True,False\r\n", GOAL: "True,True\r\n"}
_ROUNDING_ERROR = 1e-12  # a sum this near to 1 is left alone, as rescaling would change the id


class Export(NamedTuple):
    """The text of such a file."""

    text: str
    name: str  # for messages


def is_export(text: str) -> bool:
    return _MARK in text and _MARKED.search(text) is not None


class WorldCsv(NamedTuple):
    """Such a file, to be written. Formatting many rows at once makes that several times quicker."""

    world: ModelWorld

    def write_csv(self, file: TextIO) -> None:
        mdp, labels = self.world.mdp, self.world.labels
        states = np.array(text_fields(labels.states), object)
        actions = np.array(text_fields(labels.actions), object)
        Spreadsheet(HEADER, []).write_csv(file)
        outcomes = range(len(mdp.reward))
        for first in outcomes[::_ROWS_AT_ONCE]:
            some = slice(first, first + _ROWS_AT_ONCE)
            state, action = _pairs_of(mdp, outcomes[some])
            columns = (
                states[state].tolist(),
                actions[action].tolist(),
                states[mdp.next_state[some]].tolist(),
                number_fields(np.stack([mdp.probability[some], mdp.reward[some]], axis=1)),
                map(_DONE_AND_GOAL.__getitem__, mdp.ending[some].tolist()),
            )
            file.write("".join(map(",".join, zip(*columns, strict=True))))
        facts = ((*fact, *[None] * (len(HEADER) - len(fact))) for fact in _facts_of(self.world))
        Spreadsheet(next(facts), facts).write_csv(file)


def transition_rows(world: ModelWorld, outcomes: range) -> Iterator[tuple[Any, ...]]:
    """Some of the world's outcomes, with the fields of HEADER."""
    mdp, labels, some = world.mdp, world.labels, slice(outcomes.start, outcomes.stop)
    state, action = _pairs_of(mdp, outcomes)
    return zip(
        map(labels.state, state.tolist()),
        [labels.actions[index] for index in action.tolist()],
        map(labels.state, mdp.next_state[some].tolist()),
        mdp.probability[some].tolist(),
        mdp.reward[some].tolist(),
        (mdp.ending[some] != CONTINUES).tolist(),
        (mdp.ending[some] == GOAL).tolist(),
        strict=True,
    )


def _pairs_of(mdp: Mdp, outcomes: range) -> tuple[Longs, Longs]:
    """The state and the action that each of some outcomes belongs to."""
    numbers = np.arange(outcomes.start, outcomes.stop, dtype=np.int32)
    return np.divmod(np.searchsorted(mdp.first, numbers, "right") - 1, mdp.n_actions)


def _facts_of(world: ModelWorld) -> Iterator[tuple[object, ...]]:
    mdp, labels = world.mdp, world.labels
    yield (_MARK,)
    yield "# max_steps", mdp.max_steps
    yield "# horizon", world.horizon
    yield "# limit_is_given", world.limit_is_given
    yield "# has_goals", mdp.has_goals
    yield "# estimated", world.estimated
    yield "# suggested", json.dumps(world.suggested)
    for state in np.flatnonzero(mdp.start).tolist():
        yield "# start", labels.state(state), float(mdp.start[state])
    for key, texts in (("action", labels.actions), ("map", labels.grid), ("state", labels.names)):
        yield from ((f"# {key}", text) for text in texts)


def export_world(export: Export, spec: WorldSpec) -> ModelWorld:
    """The world in such a file, which is checked like any other, as it may have been edited."""
    for field, _ in spec.ListFields():
        if field.name not in ("name", "file", "file_name", "table"):
            raise InvalidInput(
                f"{export.name} is a whole world, so it takes no {field.name}; {_PLAIN_ADVICE}"
            )
    table, below = _split(export)
    facts = _Facts(export.name, below)
    labels = facts.labels()
    check_size(len(labels.names), len(labels.actions))
    rows = _transitions(table, labels)
    notes = check_rows(rows)
    assert rows.probability is not None

    is_goal = fields.flags(table, table.columns[6])
    ends = fields.flags(table, table.columns[5]) | is_goal
    possible = rows.probability > 0
    acting = rows.among(rows.state[possible])
    refuse_dead_ends(rows, possible & ~ends & ~acting[rows.next_state], acting)
    start = facts.start(labels)
    check_start(rows, start, acting, ~acting)

    ending = np.select([is_goal, ends], [GOAL, ENDS], CONTINUES).astype(np.uint8)
    given = Outcomes(rows.pairs(), rows.next_state, rows.probability, rows.reward, ending)
    outcomes, horizon = given.take(possible), facts.count("horizon", least=0)
    # Every step lists the same outcomes, although the last ends them all and so makes some equal.
    outcomes = outcomes.take(outcomes.pair.argsort(kind="stable")) if horizon else merged(outcomes)
    totals = np.bincount(outcomes.pair, outcomes.probability)[outcomes.pair]
    totals[abs(totals - 1) < _ROUNDING_ERROR] = 1
    outcomes = outcomes._replace(probability=outcomes.probability / totals)
    has_goals = facts.flag("has_goals") or bool(is_goal.any())
    mdp = to_mdp(outcomes, len(labels.actions), start, has_goals)
    mdp = mdp._replace(max_steps=facts.count("max_steps", least=1))
    if abs(start.sum() - 1) < _ROUNDING_ERROR:
        mdp = mdp._replace(start=start)

    world = ModelWorld(
        labels, mdp, facts.flag("estimated"), suggested=facts.suggested(), notes=notes
    )
    if horizon and not _has_clock(mdp, horizon):
        raise InvalidInput(f"{export.name} differs from one step to the next; set its horizon to 0")
    return replace(world, horizon=horizon, limit_is_given=facts.flag("limit_is_given"))


def _split(export: Export) -> tuple[SourceTable, list[list[str]]]:
    """The table, with its labels to the letter, and the rows below the mark."""
    text, name = export
    limits.TRANSITIONS.check(count_lines(text) - limits.STATES.most)
    check_lines(text)
    header = find_header(text, lambda titles: Match(_is_header(titles)))
    if not _is_header(header.titles):
        raise InvalidInput(f"{name} lacks the header {','.join(HEADER)}; {_PLAIN_ADVICE}")
    reader = csv.reader(in_pieces(io.StringIO(text, newline="")), delimiter=header.delimiter)
    rows, lines = [], []
    try:
        for row in reader:
            if row[:1] == [_MARK] and not "".join(row[1:]).strip():
                break
            if "".join(row).strip() and reader.line_num > header.line:
                rows.append((row + [""] * len(HEADER))[: len(HEADER)])
                lines.append(reader.line_num)
        below = [row[: len(HEADER)] for row in reader if any(row)]
    except csv.Error:
        raise InvalidInput(f"{name}, line {reader.line_num}: is a quote left open?") from None
    if not rows:
        raise InvalidInput(f"{name} has no rows under its header; add them")

    def locate(found: Longs) -> str:
        return f"{name}, {numbered('line', [lines[row] for row in found])}"

    columns: list[Column] = [
        text_column(title, (row[place] for row in rows)) for place, title in enumerate(HEADER)
    ]
    return SourceTable(name, columns, locate, header.grouping_marks()), below


def _is_header(titles: list[str]) -> bool:
    return list(map(bare_title, titles[: len(HEADER)])) == list(map(bare_title, HEADER))


def _transitions(table: SourceTable, labels: Labels) -> Transitions:
    state, action, next_state, probability, reward, *_ = table.columns
    chances, rewards = fields.numbers(table, [probability, reward])
    return Transitions(
        states=labels.states,
        actions=labels.actions,
        state=_indices(table, state, labels.states),
        action=_indices(table, action, labels.actions),
        next_state=_indices(table, next_state, labels.states),
        probability=chances,
        reward=rewards,
        done=None,
        locate=table.locate,
    )


def _indices(table: SourceTable, column: Column, labels: list[str]) -> Ints:
    column, index = column.as_text(), {label: place for place, label in enumerate(labels)}
    found = [index.get(without_guard(text), index.get(text.strip(), -1)) for text in column.texts]
    if -1 in found:
        problem = f'which isn\'t listed below "{_MARK}"; add it there'
        raise fields.bad_field(table, [column], found.index(-1), problem)
    return np.array(found, np.int32)[column.codes]


def _has_clock(mdp: Mdp, horizon: int) -> bool:
    """Whether it is its first step's model, once for each step, as solving by steps assumes."""
    n_states, extra = divmod(mdp.n_states, horizon + 1)
    first = mdp.first[: n_states * mdp.n_actions + 1]
    if extra or first[-1] * horizon != len(mdp.reward):
        return False
    step = slice(0, first[-1])
    one_step = mdp._replace(
        n_states=n_states,
        first=first,
        next_state=mdp.next_state[step] % np.int32(n_states),
        probability=mdp.probability[step],
        reward=mdp.reward[step],
        ending=mdp.ending[step],
        start=mdp.start[:n_states],
    )
    return digest(with_clock(one_step, horizon), None) == digest(mdp, None)


class _Facts:
    """The rows below the mark, each with its key first."""

    def __init__(self, name: str, rows: list[list[str]]) -> None:
        self._name = name
        self._rows: dict[str, list[list[str]]] = defaultdict(list)
        for key, *rest in in_pieces(rows):
            self._rows[key.removeprefix("# ")].append([*map(without_guard, rest), "", ""])

    def labels(self) -> Labels:
        labels = Labels(self._texts("action"), self._texts("state"), self._texts("map"))
        for key, texts in (("action", labels.actions), ("state", labels.names)):
            if len(set(texts)) < len(texts):
                raise self._faulty(key)
        if labels.grid:
            is_even = len(set(map(len, labels.grid))) == 1
            is_drawn = re.fullmatch("[.SG#HC]+", "".join(labels.grid))
            if not (is_even and is_drawn) or labels.names or labels.actions != list(HEADINGS):
                raise self._faulty("map")
            limits.STATES.check(sum(map(len, labels.grid)))
        return labels

    def start(self, labels: Labels) -> Floats:
        index = {label: state for state, label in enumerate(labels.states)}
        weights = np.zeros(len(index))
        with suppress(KeyError, ValueError, ArithmeticError):
            for label, chance, *_ in self._rows["start"]:
                weights[index[label]] = fields.number(chance, "," if "," in chance else ".")
            if ((weights >= 0) & (weights <= 1)).all() and weights.any():
                return abs(weights)
        raise self._faulty("start")

    def flag(self, key: str) -> bool:
        column = text_column(key, self._texts(key)[:1] or [""])
        table = SourceTable(self._name, [column], lambda _: self._name)
        return bool(fields.flags(table, column)[0])

    def count(self, key: str, least: int) -> int:
        with suppress(ValueError):
            [number] = map(int, self._texts(key))
            if least <= number <= limits.MAX_STEPS.most:
                return number
        raise self._faulty(key)

    def suggested(self) -> dict[str, Any]:
        with suppress(ValueError, RecursionError):
            [settings] = map(json.loads, self._texts("suggested"))
            known = Settings.DESCRIPTOR.fields_by_name
            if isinstance(settings, dict) and all(name in known for name in settings):
                for name, value in settings.items():
                    checked(name, value)
                return settings
        raise self._faulty("suggested")

    def _texts(self, key: str) -> list[str]:
        return [row[0] for row in self._rows[key]]

    def _faulty(self, key: str) -> InvalidInput:
        return InvalidInput(
            f"{self._name}: {quoted('# ' + key)} isn't as tabq wrote it; {_PLAIN_ADVICE}"
        )
