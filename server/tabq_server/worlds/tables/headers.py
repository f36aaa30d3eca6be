"""The header of a CSV or TSV text: where it is, its delimiter, and what each column holds."""

import csv
import re
from typing import NamedTuple

from tabq_engine.errors import InvalidInput
from tabq_engine.wording import listed, quoted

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
_DELIMITERS = ",;\t| "
_TITLE_LINES = 50  # the most that may come before the header
_HEAD = 2**14  # characters searched for the header
_LINE_END = re.compile(r"\r\n|\r|\n")
_UNIT = re.compile(r"(?<=\w)\s*[(\[].*[)\]]\s*$")


class Header(NamedTuple):
    line: int
    delimiter: str
    titles: list[str]

    def roles(self) -> set[str]:
        return {role for title in self.titles if (role := _role(title))}

    def grouping_marks(self) -> str:
        """What may mark thousands. Semicolons come from locales where a point does."""
        return ",." if self.delimiter == ";" else ","


def find_header(text: str) -> Header:
    """The line near the top, and the delimiter, that together name the most known columns."""
    best = Header(1, ",", [])
    for number, line in enumerate(_LINE_END.split(text[:_HEAD])[:_TITLE_LINES], 1):
        line = line.removeprefix("# ")  # as numpy.savetxt writes a header
        for delimiter in _DELIMITERS:
            titles = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            header = Header(number, delimiter, [title.strip() for title in titles])
            if len(header.roles()) > len(best.roles()):
                best = header
        if not _missing(best) and best.delimiter != " ":  # a title may use all the right words
            break
    return best


def places(header: Header, name: str) -> dict[str, int]:
    """Which column plays each role."""
    wanted = "state, action, next_state, probability and reward"
    if len(header.roles()) < 2:
        raise InvalidInput(f"{name} has no header with known names; name the columns {wanted}")
    if missing := _missing(header):
        found = listed([quoted(title) for title in header.titles])
        raise InvalidInput(
            f"{name}, line {header.line}: there is no {' or '.join(missing)} column among {found}; "
            f"name the columns {wanted}"
        )
    roles = {place: role for place, title in enumerate(header.titles) if (role := _role(title))}
    first: dict[str, int] = {}
    for place, role in roles.items():
        job = "reward" if role == "cost" else role
        if first.setdefault(job, place) != place:
            raise InvalidInput(
                f"{name}, line {header.line}: both {quoted(header.titles[first[job]])} and "
                f"{quoted(header.titles[place])} could be the {job} column; rename or remove one"
            )
    return {role: place for place, role in roles.items()}


def bare(title: str) -> str:
    """A column's title without its case, punctuation or unit."""
    return re.sub(r"[^\w']|_", "", re.sub("[’′]", "'", _UNIT.sub("", title[:100]))).casefold()


def _role(title: str) -> str | None:
    name = bare(title)
    singular = re.sub("ies$", "y", name).removesuffix("s") if len(name) > 3 else name
    return _ROLES.get(name) or _ROLES.get(singular)


def _missing(header: Header) -> list[str]:
    roles = header.roles()
    return [choices[0] for choices in _REQUIRED if roles.isdisjoint(choices)]
