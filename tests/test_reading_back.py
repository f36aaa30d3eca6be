"""A stored world read back, and the names that it goes by."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import tabq

ROOM = tabq.Grid("S.\nHG")
labels = st.sampled_from(["1", "01", "1.0", "-1", "", "# tabq world", "(0, 1)"]) | st.text(
    " '=q,\"\n\r\t;é#", max_size=3
)
rewards = st.floats(-1e9, 1e9)


def assert_its_export_makes_it_again(client, world, path):
    client.export_world(world, path)
    assert client.get_world(path).id == world.id


@st.composite
def models(draw):
    states, actions = (draw(st.lists(labels, min_size=1, max_size=4, unique=True)) for _ in "sa")
    outcome = st.tuples(st.sampled_from(states), st.floats(0.01, 1), rewards, st.booleans())
    rows = []
    for state in states:
        for action in draw(st.lists(st.sampled_from(actions), min_size=1, unique=True)):
            outcomes = draw(st.lists(outcome, min_size=1, max_size=3))
            total = sum(weight for _, weight, _, _ in outcomes)
            rows += [(state, action, to, w / total, r, done) for to, w, r, done in outcomes]
    starts = st.dictionaries(st.sampled_from(states), st.floats(0.1, 9), min_size=1)
    options = {"start": starts, "goal": st.sampled_from(states)}
    return tabq.Transitions(rows), draw(st.fixed_dictionaries({}, optional=options))


@st.composite
def maps(draw):
    rows = draw(st.lists(st.text("S..G#HC", min_size=3, max_size=3), max_size=3))
    options = {"slip": st.floats(0, 1), "step_reward": rewards, "wind": st.just([0, 1, -1])}
    return tabq.Grid(["S..", *rows]), draw(st.fixed_dictionaries({}, optional=options))


@pytest.mark.parametrize("sources", [models(), maps()], ids=["tables", "maps"])
@given(data=st.data())
def test_any_models_export_makes_the_same_world(client, tmp_path, sources, data):
    source, options = data.draw(sources)
    limit = data.draw(st.sampled_from([{}, {"max_steps": 1000}, {"max_steps": 7}, {"horizon": 2}]))
    try:
        world = client.create_world(source, **options, **limit)
    except tabq.InvalidInput:  # such as a start that is the goal
        assume(False)
    assert_its_export_makes_it_again(client, world, tmp_path / "world.csv")


def test_every_presets_export_makes_the_same_world(client, tmp_path):
    for world in map(client.create_world, [*client.list_presets(), "Taxi-v4"]):
        if world.kind == "model":
            assert_its_export_makes_it_again(client, world, tmp_path / "world.csv")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('UP,"(0,0)",1.0', 'UP,"(0,0)",0.5', "sum to 0.5"),
        ("UP", "OVER", "isn't listed below"),
        ("True,True", "False,False", "has no rows of its own"),
        ("# map,HG", "# map,H", '"# map" isn\'t as tabq wrote it'),
        ("# horizon,0", "# horizon,1", "set its horizon to 0"),
    ],
)
def test_an_edited_export_is_checked(client, tmp_path, old, new, cause):
    path = tmp_path / "room.csv"
    client.export_world(client.create_world(ROOM), path)
    path.write_text(path.read_text("utf-8").replace(old, new, 1), "utf-8")
    with pytest.raises(tabq.InvalidInput, match=cause):
        client.create_world(path)


def test_what_was_understood(client):
    made = client.create_world(ROOM, goal_reward=3.5, legend="~=pit")
    assert client.get_world(made.id).options == {"goal_reward": 3.5, "legend_text": ["~=pit"]}
    states = [(*state[:3], len(state.actions)) for state in client.list_states(made)]
    assert states == [
        ((0, 0), 1, "", 4),
        ((0, 1), 0, "", 4),
        ((1, 0), 0, "ending", 0),
        ((1, 1), 0, "goal", 0),
    ]
    assert ((0, 1), "DOWN", (1, 1), 1, 3.5, True, True) in client.list_transitions(made)


def test_transitions_come_in_pages(client):
    taxi = client.create_world("Taxi-v4")
    assert len(set(client.list_transitions(taxi))) == taxi.transition_count > 2000


def test_a_new_name_is_added(client):
    def store(**name):
        return client.create_world(ROOM, step_reward=-0.125, **name)

    store(name="first")
    second = store(name="second")
    assert 'stored already, as "first"' in second.notes[0]
    assert [one.names for one in client.list_worlds() if one.id == second.id] == [
        ["second", "first"]
    ]
    assert (store(name="first").name, store().names) == ("first", ["first", "second"])


def test_best_says_where_a_moved_names_winner_is(client):
    winner = client.train(client.create_world(ROOM, name="moving", goal_reward=21)).best
    for reward in (22, 23):
        client.create_world(ROOM, name="moving", goal_reward=reward)
        with pytest.raises(
            tabq.NotFound, match=f"winner is run {winner.id}, on world {winner.world}"
        ):
            client.best_run("moving")


def test_an_unknown_keyword_is_named_as_unknown(client):
    for call in (client.evaluate, client.solve, client.best_run, client.create_world):
        with pytest.raises(tabq.InvalidInput, match='"colour" is an unknown keyword'):
            call("cliff", colour=1)


def test_a_list_has_the_runs_that_are_fetched_one_by_one(client):
    ended = client.train("frozenlake", runs=2, seed=10**15 - 1, epsilon=[0.1, 0.2], episodes=5)
    waiting = client.train("cliff", runs=20, steps=10**11, wait=False)
    runs = [*ended.runs, *client.list_runs(experiment=client.cancel_experiment(waiting))]
    assert [repr(vars(run)) for run in runs] == [repr(vars(client.get_run(run))) for run in runs]
    assert client.list_runs(experiment=ended, status="failed") == []
