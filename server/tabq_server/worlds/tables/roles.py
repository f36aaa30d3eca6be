"""What each column of a table holds, judged by its title."""

import re

from tabq_engine.errors import InvalidInput
from tabq_engine.wording import listed, quoted
from tabq_server.worlds.tables.headers import Match

NUMERIC_ROLES = ("probability", "reward", "cost")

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
}
_ROLES = {
    spelling: role
    for role, others in _SPELLINGS.items()
    for spelling in (role.replace("_", ""), *others.split())
}
_REQUIRED = (("state",), ("action",), ("next_state",), ("reward", "cost"))
_UNIT = re.compile(r"(?<=\w)\s*[(\[].*[)\]]\s*$")


def match_roles(titles: list[str]) -> Match:
    """How well these titles would do as the header of a table of transitions."""
    roles = {role for title in titles if (role := _role(title))}
    return Match(is_complete=not _missing(roles), known_titles=len(roles))


def assign_roles(titles: list[str], where: str) -> dict[str, int]:
    """The position of the column that plays each role. `where` names the header, for messages."""
    roles = {position: role for position, title in enumerate(titles) if (role := _role(title))}
    advice = "name the columns state, action, next_state, probability and reward"
    if len(set(roles.values())) < 2:
        raise InvalidInput(f"{where}: there is no header with known names; {advice}")
    if missing := _missing(set(roles.values())):
        found = listed([quoted(title) for title in titles])
        raise InvalidInput(
            f"{where}: there is no {' or '.join(missing)} column among {found}; {advice}"
        )
    first: dict[str, int] = {}
    for position, role in roles.items():
        job = "reward" if role == "cost" else role
        if first.setdefault(job, position) != position:
            raise InvalidInput(
                f"{where}: both {quoted(titles[first[job]])} and {quoted(titles[position])} "
                f"could be the {job} column; rename or remove one"
            )
    return {role: position for position, role in roles.items()}


def bare_title(title: str) -> str:
    """A column's title without its case, punctuation or unit: "Reward ($)" as "reward"."""
    without_unit = _UNIT.sub("", title[:100])
    one_prime = re.sub("[’′]", "'", without_unit)
    return re.sub(r"[^\w']|_", "", one_prime).casefold()


def _role(title: str) -> str | None:
    name = bare_title(title)
    singular = re.sub("ies$", "y", name).removesuffix("s") if len(name) > 3 else name
    return _ROLES.get(name) or _ROLES.get(singular)


def _missing(roles: set[str]) -> list[str]:
    return [choices[0] for choices in _REQUIRED if roles.isdisjoint(choices)]
