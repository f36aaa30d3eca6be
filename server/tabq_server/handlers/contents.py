"""The calls that read a world back: its states, its transitions, and both as a file."""

from collections.abc import Sequence
from itertools import compress
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import cached
from numpy.typing import NDArray

from tabq_engine.errors import NotFound, NotPossible
from tabq_engine.mdp import CONTINUES, ENDS, GOAL
from tabq_engine.turns import give_way, in_pieces
from tabq_engine.wording import quoted
from tabq_proto.spreadsheets import Csv
from tabq_proto.v1 import service_pb2 as calls
from tabq_proto.v1.worlds_pb2 import Transition
from tabq_server import limits
from tabq_server.handlers.backend import Backend
from tabq_server.handlers.csv_parts import csv_parts
from tabq_server.handlers.paging import ListRequest, Page
from tabq_server.worlds import exports
from tabq_server.worlds.model_world import ModelWorld

ENDING_NAMES = {CONTINUES: "", ENDS: "ending", GOAL: "goal"}


def list_states(backend: Backend, request: calls.ListStatesRequest) -> calls.ListStatesResponse:
    """ListStates: a page of the states that match, in the order of a Q-table's rows."""
    world = _finite_world(backend, request.world)
    mdp, labels, endings = world.mdp, world.labels, _endings(world)
    matching: Sequence[int] = range(mdp.n_states)
    if request.endings_only:
        matching = np.flatnonzero(endings != CONTINUES).tolist()
    if request.search:
        matching = _named_like(request.search, matching, labels.states)
    places, token = _page_of(request, len(matching))
    response = calls.ListStatesResponse(next_page_token=token, total_size=len(matching))
    action_lengths, characters = np.array(list(map(len, labels.actions))), 0
    for state in matching[places.start : places.stop]:
        give_way()
        firsts = mdp.first[state * mdp.n_actions : (state + 1) * mdp.n_actions + 1]
        characters += int(action_lengths[np.diff(firsts) > 0].sum())
        limits.ANSWER_NAMES.check(characters, "give a lower page_size")
        response.states.add(
            label=labels.state(state),
            start_probability=mdp.start[state],
            ending=ENDING_NAMES[endings[state]],
            actions=compress(labels.actions, np.diff(firsts).tolist()),
        )
    return response


def _named_like(search: str, states: Sequence[int], labels: list[str]) -> list[int]:
    """The shortest labels come first, and so does an exact match."""
    wanted = search.casefold()
    found = (state for state in in_pieces(states) if wanted in labels[state].casefold())
    return sorted(found, key=lambda state: (len(labels[state]), labels[state] != search))


def list_transitions(
    backend: Backend, request: calls.ListTransitionsRequest
) -> calls.ListTransitionsResponse:
    """ListTransitions: a page of a world's outcomes, or of one state's, by state and action."""
    world = _finite_world(backend, request.world)
    matching = range(len(world.mdp.reward))
    if request.HasField("state"):
        matching = _outcomes_from(world, request.state)
    places, token = _page_of(request, len(matching))
    transitions = [
        Transition(**dict(zip(exports.HEADER, row, strict=True)))
        for row in exports.transition_rows(world, matching[places.start : places.stop])
    ]
    return calls.ListTransitionsResponse(
        transitions=transitions, next_page_token=token, total_size=len(matching)
    )


def _outcomes_from(world: ModelWorld, label: str) -> range:
    try:
        state = world.labels.states.index(label)
    except ValueError:
        raise NotFound(f"there is no state {quoted(label)}; list the world's states") from None
    first_of_state = world.mdp.first[:: world.mdp.n_actions]
    return range(first_of_state[state], first_of_state[state + 1])


def world_csv(
    backend: Backend, request: calls.ListTransitionsRequest | calls.ExportWorldRequest
) -> Csv:
    """The file that makes the same world again."""
    world = _finite_world(backend, request.world)
    if world.kind != "model":
        raise NotPossible(
            "a log's steps aren't stored, so no file can make it again; keep the log itself, "
            "or list the transitions of its cautious model"
        )
    return exports.WorldCsv(world)


def export_world(
    backend: Backend, request: calls.ExportWorldRequest
) -> list[calls.ExportWorldResponse]:
    """ExportWorld: that file, in chunks."""
    parts = csv_parts(world_csv(backend, request))
    return [calls.ExportWorldResponse(parts=[part]) for part in parts]


def _finite_world(backend: Backend, id_or_name: str) -> ModelWorld:
    world = backend.load_named(id_or_name)
    if not isinstance(world, ModelWorld):
        raise NotPossible("a simulator has no list of states or transitions; see a run's Q-table")
    return world


def _page_of(request: ListRequest, count: int) -> tuple[range, str]:
    page = Page(request, key_format="I")
    first = min(page.after[0] + 1, count) if page.after else 0
    numbers, token = page.cut(range(first, count)[: page.limit], lambda number: (number,))
    return range(first, first + len(numbers)), token


@cached(WeakKeyDictionary(), key=lambda world: world)
def _endings(world: ModelWorld) -> NDArray[np.uint8]:
    """For each state, how an episode can end in it. It is kept, as every page needs it."""
    mdp, endings = world.mdp, np.zeros(world.mdp.n_states, np.uint8)
    cells = np.frombuffer("".join(world.labels.grid).encode(), np.uint8)  # also those out of reach
    for code, symbol in ((ENDS, "H"), (GOAL, "G")):
        endings[mdp.next_state[mdp.ending == code]] = code
        endings[np.flatnonzero(cells == ord(symbol))] = code
    return endings
