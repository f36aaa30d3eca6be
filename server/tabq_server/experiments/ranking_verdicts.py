"""A ranking in words: which rows are beaten, which are tied, and what the means leave out."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from tabq_engine.wording import counted
from tabq_server.experiments.comparisons import fewest_seeds
from tabq_server.experiments.rankings import Group

_MOST_NAMED = 8  # rows, or stretches of them, in one sentence


def ranking_verdict(groups: Sequence[Group]) -> str:
    """`groups` are ranked."""
    with_results = [group for group in groups if len(group.values)]
    if not with_results:
        if any(len(group.succeeded["id"]) for group in groups):
            return "No run has completed an episode."
        return "No run has succeeded."
    if len(groups) == 1:
        return "There is one setting, so nothing to compare."
    if len(with_results) == 1:
        return "Only row 1 has results, so there is nothing to compare."
    return " ".join([*_standings(groups, len(with_results)), *_caveats(groups)])


def _standings(groups: Sequence[Group], compared: int) -> Iterator[str]:
    beats = groups[0].measure.beats
    beaten = _places(groups, lambda group: group.is_beaten)
    upsets = _places(
        groups, lambda group: bool(group.comparison and group.comparison.wins_more_often)
    )
    tied = sorted(set(range(1, compared + 1)) - {*beaten, *upsets})
    if beaten:
        others = "every other row" if len(beaten) == len(groups) - 1 else _rows(beaten)
        yield f"Row 1 {beats} {others} on more seeds than not, at 95% confidence."
    if upsets:
        yield f"Row 1 ranks first, but loses to {_rows(upsets)} on more seeds than it wins."
    if len(tied) > 1:
        yield f"{_rows(tied).capitalize()} can't be told apart from these runs."
        needed = fewest_seeds(compared)
        if any(len(groups[place - 1].ended["id"]) < needed for place in tied):
            yield f"Telling {compared:,} rows apart takes at least {needed} runs of each."


def _caveats(groups: Sequence[Group]) -> Iterator[str]:
    if empty := _places(groups, lambda group: not len(group.values)):
        yield f"There is nothing to compare in {_rows(empty)}."
    if failed := sum(group.failed_count for group in groups):
        yield f"The means leave out {counted(failed, 'failed run')}."
    if groups[0].measure.is_time_to_optimal:
        capped = sum(int((group.succeeded["optimal"] != 1).sum()) for group in groups)
        if capped:
            yield f"The means count {counted(capped, 'run')} that never became optimal at the cap."


def _places(groups: Sequence[Group], holds: Callable[[Group], bool]) -> list[int]:
    return [place for place, group in enumerate(groups, 1) if holds(group)]


def _rows(places: Sequence[int]) -> str:
    """Such as "row 2", or "rows 1, 3 and 5 to 9"."""
    if len(places) == 1:
        return f"row {places[0]}"
    names = []
    for _, neighbours in groupby(enumerate(places), lambda pair: pair[1] - pair[0]):
        stretch = [str(place) for _, place in neighbours]
        names += stretch if len(stretch) < 4 else [f"{stretch[0]} to {stretch[-1]}"]
    if len(names) > _MOST_NAMED:
        return f"{len(places):,} rows"
    *earlier, last = names
    return f"rows {', '.join(earlier)} and {last}" if earlier else f"rows {last}"
