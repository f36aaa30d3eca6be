"""Whatever a log holds, the answer is a sound world with finite scores, or a refusal."""

import math

from hypothesis import given, settings
from hypothesis import strategies as st

from tabq_engine.errors import Error
from worlds.checks import saved

FIELDS = {
    "state": ["a", "b", "c"],
    "action": ["x", "x", "x", "y", "y", ""],
    "reward": ["0", "0", "1", "-2.5", "1e100", ""],
    "next_state": ["a", "b", "c", "end", ""],
    "episode": ["1", "2", "3"],
    "step": ["0", "1", "2", "3", "4"],
    "done": ["0", "0", "1"],
    "truncated": ["0", "0", "1"],
}
options = st.fixed_dictionaries(
    {},
    optional={
        "caution": st.sampled_from([0, 3]),
        "max_steps": st.sampled_from([1, 5]),
        "goal": st.just(["c"]),
        "start": st.just(["b"]),
    },
)


@st.composite
def logs(draw):
    titles = [*list(FIELDS)[:3], *(title for title in list(FIELDS)[3:] if draw(st.booleans()))]
    has_blanks = draw(st.booleans())
    choices = [[text for text in FIELDS[title] if text or has_blanks] for title in titles]
    rows = draw(st.lists(st.tuples(*map(st.sampled_from, choices)), min_size=1, max_size=25))
    return "\n".join(map(",".join, [titles, *rows]))


@settings(max_examples=200)
@given(logs(), options)
def test_any_log(text, options):
    try:
        world = saved(text, **options)
    except Error as refusal:
        assert len(str(refusal).splitlines()) == 1
        return
    log = world.environment
    score = log.estimate(log.solution(world.suggested["discount"]).policy)
    assert math.isfinite(score.total_reward + (score.margin or 0) + (score.gain_margin or 0))
    assert math.isfinite(world.describe()["logged_reward"])
