"""What each column of a table holds, judged by its title or said by the columns option."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping

from tabq_engine.errors import InvalidInput
from tabq_engine.turns import give_way, in_pieces
from tabq_engine.wording import did_you_mean, listed, quoted
from tabq_server.worlds.tables.headers import Match

# The user's title for some roles. An empty one says that no column has the role.
Named = Mapping[str, str]

NUMERIC_ROLES = ("probability", "reward", "cost")
_LOG_ROLES = ("episode", "time", "truncated")
_COMBINABLE_ROLES = ("state", "next_state", "action", "episode")
_MOST_COMBINED = 20  # columns in one role

_SPELLINGS = {
    "state": "s s0 st from fromstate statefrom idstatefrom source src sourcestate currentstate "
    "current startstate stateid obs observation",
    "action": "a at act idaction actionid",
    "next_state": "s' state' s2 s1 st1 sp ns sprime stateprime snext nexts next statenext to "
    "tostate stateto idstateto target targetstate dest dst destination successor newstate "
    "endstate nextstateid nextobs nextobservation",
    "probability": "p pr prob proba chance transitionprobability transitionprob transprob",
    "reward": "r rt rt1 rew payoff immediatereward",
    "cost": "",
    "done": "terminal terminated isterminal isdone ending",
    "episode": "episodeid ep trajectory trajectoryid traj",
    "time": "step t timestep stepid stepnumber",
    "truncated": "truncation istruncated",
}
# These count only where no title has one of the spellings above.
_SECOND_CHOICES = {
    "episode": "customer customerid user userid patient patientid account accountid session "
    "sessionid",
    "time": "time timestamp datetime date day week month period",
}
_UNIT = re.compile(r"(?<=\w)\s*[(\[].*[)\]]\s*$")


def _by_spelling(spellings: Mapping[str, str]) -> dict[str, str]:
    return {word: role for role, words in spellings.items() for word in words.split()}


_OWN_NAMES = {role.replace("_", ""): role for role in _SPELLINGS if role != "time"}
_ROLES = _OWN_NAMES | _by_spelling(_SPELLINGS)
_SECOND_ROLES = _by_spelling(_SECOND_CHOICES)


def match_roles(titles: list[str], named: Named) -> Match:
    """How well these titles would do as the header of a table of transitions or a log."""
    roles = _candidates([*titles, *combinations(titles, named)], named).keys()
    return Match(is_complete=not _missing(roles), known_titles=len(roles))


def assign_roles(titles: list[str], named: Named, where: str) -> dict[str, int]:
    """The position of the column that plays each role. `where` names the header, for messages.

    The table is a log unless the result has a probability. The `combinations` of columns are
    numbered as if they followed the last column.
    """
    titles = [*titles, *combinations(titles, named)]
    candidates = _candidates(titles, named)
    _check_named(titles, named, candidates.keys(), where)
    _check_complete(titles, candidates.keys(), where)
    if "next_state" not in candidates:
        candidates.pop("probability", None)  # in a log, that is the chance of the action
    else:  # which makes a log's own roles optional, so a doubtful one is passed over
        for role in _LOG_ROLES:
            if "probability" in candidates or len(candidates.get(role, ())) > 1:
                candidates.pop(role, None)
    if "episode" not in candidates:
        candidates.pop("time", None)

    rivals = candidates | {"reward": candidates.get("reward", []) + candidates.get("cost", [])}
    for role, positions in rivals.items():
        if len(positions) > 1:
            first, second = (quoted(titles[position]) for position in sorted(positions)[:2])
            raise InvalidInput(
                f"{where}: both {first} and {second} could be the {role} column; rename one, "
                "or say which with the columns option"
            )
    return {role: position for role, [position] in candidates.items()}


def combinations(titles: list[str], named: Named) -> dict[str, list[int]]:
    """Each title such as "condition+load" that names several columns, with their positions."""
    found = {}
    for title in filter(None, map(named.get, _COMBINABLE_ROLES)):
        if "+" in title and title not in titles:
            parts = [_titled(part.strip(), titles) for part in title.split("+", _MOST_COMBINED - 1)]
            if all(parts):
                found[title] = [positions[0] for positions in parts]
    return found


def bare_title(title: str) -> str:
    """A column's title without its case, punctuation or unit: "Reward ($)" as "reward"."""
    without_unit = _UNIT.sub("", title[:100])
    one_prime = re.sub("[’′]", "'", without_unit)
    return re.sub(r"[^\w']|_", "", one_prime).casefold()


def _candidates(titles: list[str], named: Named) -> dict[str, list[int]]:
    """For each role that some title suits, the positions of those that suit it best."""
    found = {role: _titled(title, titles) for role, title in named.items() if title}
    taken = {position for positions in found.values() for position in positions}
    settled = set(named)
    if named.get("reward") or named.get("cost"):
        settled |= {"reward", "cost"}
    for spellings in (_ROLES, _SECOND_ROLES):
        suited = defaultdict(list)
        for position, title in enumerate(in_pieces(titles)):
            role = _role(title, spellings)
            if role and role not in settled and position not in taken:
                suited[role].append(position)
        found |= suited
        settled |= suited.keys()
    return {role: positions for role, positions in found.items() if positions}


def _titled(wanted: str, titles: list[str]) -> list[int]:
    give_way()
    if wanted in titles:
        return [position for position, title in enumerate(titles) if title == wanted]
    bare = bare_title(wanted)
    return [position for position, title in enumerate(titles) if bare and bare_title(title) == bare]


def _role(title: str, spellings: Mapping[str, str]) -> str | None:
    name = bare_title(title)
    singular = re.sub("ies$", "y", name).removesuffix("s") if len(name) > 3 else name
    role = spellings.get(singular)
    if role in _LOG_ROLES:  # "days" and "sessions" are amounts
        role = None
    return spellings.get(name) or role


def _check_named(titles: list[str], named: Named, found: Collection[str], where: str) -> None:
    for role, title in sorted(named.items()):
        if role not in _SPELLINGS:
            raise InvalidInput(
                f"columns: {quoted(role)} is not one of {', '.join(_SPELLINGS)}; "
                "give each as ROLE=TITLE, such as episode=customer"
            )
        if title and role not in found:
            raise InvalidInput(f"{where}: for {role}, {_no_such_column(title, titles)}")


def _no_such_column(title: str, titles: list[str]) -> str:
    """Of titles joined by +, this names the first that is missing."""
    parts = map(str.strip, title.split("+"))
    missing = next((part for part in parts if not _titled(part, titles)), title)
    hint = did_you_mean(missing, titles) or f" among {listed(list(map(quoted, titles)))}"
    if "," in missing and _titled(missing.partition(",")[0], titles):
        hint = "; to combine columns, join their titles with +"
    return f"there is no column {quoted(missing)}{hint}"


def _check_complete(titles: list[str], roles: Collection[str], where: str) -> None:
    advice = (
        "name the columns state, action, next_state, probability and reward, or for a log "
        "episode, time, state, action and reward; or say which is which with the columns option"
    )
    if len(roles) < 2:
        raise InvalidInput(f"{where}: there is no header with known names; {advice}")
    if missing := _missing(roles):
        found = listed([quoted(title) for title in titles])
        raise InvalidInput(
            f"{where}: there is no {' or '.join(missing)} column among {found}; {advice}"
        )


def _missing(roles: Collection[str]) -> list[str]:
    required = (("state",), ("action",), ("next_state", "episode"), ("reward", "cost"))
    return [choices[0] for choices in required if set(choices).isdisjoint(roles)]
