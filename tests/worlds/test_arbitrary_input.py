"""Whatever comes in, the answer is a sound world or a refusal of one line."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tabq_engine.errors import Error
from tabq_proto.v1.worlds_pb2 import Symbol, WorldSpec
from tabq_server.worlds.presets import PRESETS
from worlds.checks import built

quick = settings(derandomize=True, database=None, deadline=None, max_examples=150)

names = st.sampled_from(["0", "1", "a", "A", "0,0", "(1, 1)"])
numbers = st.sampled_from([0, 0.5, 1]) | st.floats()
oddities = st.sampled_from(["", '"', "1/0", "nan%", "1e999", "1,500", "-1", "\n"]) | st.text(
    max_size=4
)
places = st.lists(names, max_size=2)
options = st.fixed_dictionaries({}, optional={"start": places, "goal": places, "endings": places})
symbols = st.fixed_dictionaries(
    {"kind": st.sampled_from(["", "start", "goal", "wall", "pit", "cliff"])},
    optional={"reward": numbers, "ending": st.booleans()},
)
grid_options = st.fixed_dictionaries(
    {},
    optional={
        "slip": numbers,
        "step_reward": numbers,
        "wind": st.lists(st.integers(-(2**31), 2**31 - 1), min_size=3, max_size=3),
        "legend": st.dictionaries(
            st.sampled_from("~.H^]") | st.characters(codec="utf-8"),
            symbols.map(lambda fields: Symbol(**fields)),
            max_size=2,
        ),
    },
)
maps = st.lists(st.text("S..G#HC", min_size=3, max_size=3), min_size=1, max_size=4).map("\n".join)


@st.composite
def tables(draw):
    titles = ["state", "action", "next_state", "reward"]
    titles += draw(st.lists(st.sampled_from(["p", "done", "other"]), unique=True))
    row = st.lists(st.sampled_from(["0", "1", "1"]), min_size=len(titles), max_size=len(titles))
    rows = draw(st.lists(row, min_size=1, max_size=5))
    if draw(st.booleans()):
        rows[-1][draw(st.integers(0, len(titles) - 1))] = draw(oddities)
    return "\n".join(map(draw(st.sampled_from(",;\t ")).join, [titles, *rows]))


def assert_world_or_refusal(**fields):
    try:
        lines = built(WorldSpec(**fields)).notes
    except Error as refusal:
        lines = [str(refusal)]
    assert all(len(line.splitlines()) == 1 for line in lines)


@quick
@given(st.text(), st.sampled_from(["grid", "table", "preset"]))
def test_any_text(text, source):
    assert_world_or_refusal(**{source: text})


@quick
@given(st.binary(), st.sampled_from(["", "a.csv", "a.lay"]))
def test_any_bytes(content, name):
    assert_world_or_refusal(file=content, file_name=name)


@quick
@given(maps, options, grid_options)
def test_any_map(text, options, grid_options):
    assert_world_or_refusal(grid=text, **options, **grid_options)


@quick
@given(st.sampled_from(list(PRESETS)), options, grid_options)
def test_any_options_on_a_preset(name, options, grid_options):
    assert_world_or_refusal(preset=name, **options, **grid_options)


@quick
@given(tables(), options)
def test_any_table(text, options):
    assert_world_or_refusal(table=text, **options)
