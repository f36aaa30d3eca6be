import subprocess
import sys

import pytest

from tabq_engine.errors import NotFound
from tabq_proto.v1.settings_pb2 import Settings
from tabq_server.worlds.presets import PRESETS
from worlds.checks import optimal_q, optimal_value, outcomes, refusal, world_of


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("tutorial", 4.58),
        ("tutorial-near", 8),
        ("cliff", -13),
        ("windy", -15),
        ("dyna-maze", 0.95**13),
        ("gambler", 0.4),
        ("russell-norvig", 0.745308),
        ("forest", 26.244),
        ("frozenlake", 0.542026),
        ("frozenlake-8x8", 0.414640),
    ],
)
def test_a_preset_has_its_books_value_at_its_books_discount(name, value):
    world = world_of(name)
    assert optimal_value(world, world.suggested["discount"]) == pytest.approx(value, abs=1e-6)


def test_the_tutorials_optimal_rows():
    q = optimal_q(world_of("tutorial"), 0.9)
    assert q[0] == pytest.approx([3.122, 4.58, 4.58, 3.122])
    assert q[4] == pytest.approx([4.58, 8, -2.8, 4.58])


def test_the_gridworlds_top_row():
    world = world_of("gridworld")
    assert optimal_q(world, 0.9)[:5].max(axis=1).round(1).tolist() == [22, 24.4, 22, 19.4, 17.5]
    assert outcomes(world, "(0,0)", "UP") == [("(0,0)", 1, -1, 0)]
    assert len(world.labels.grid) == 5


def test_the_gamblers_values_and_tie():
    q = optimal_q(world_of("gambler"), 1)
    assert q[[25, 75, 99]].max(axis=1) == pytest.approx([0.16, 0.64, 0.964333], abs=1e-6)
    assert q[51, [0, 48]] == pytest.approx([q[51].max()] * 2)


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_suggests_real_settings_and_warns_of_nothing(name):
    world = world_of(name)
    assert world.suggested.keys() <= set(Settings.DESCRIPTOR.fields_by_name)
    assert world.notes == []


def test_options_replace_a_presets_own():
    slippery = world_of("tutorial", slip=0.2)
    assert len(outcomes(slippery, "(1,1)", "UP")) == 3
    assert slippery.suggested == world_of("tutorial").suggested
    assert len(outcomes(world_of("frozenlake", slip=0), "(0,0)", "DOWN")) == 1
    assert optimal_value(world_of("windy", wind=[0] * 10), 1) == -7
    assert optimal_value(world_of("gambler", start=25), 1) == pytest.approx(0.16)
    assert world_of("tutorial", goal=(2, 0)).id == world_of("tutorial-near").id


def test_refusals():
    assert 'did you mean "tutorial"' in refusal(world_of, "tutoral", kind=NotFound)
    assert "slip applies only to maps" in refusal(world_of, "forest", slip=0.1)


def test_naming_a_preset_loads_nothing_heavy():
    code = (
        "import sys, tabq.sources, tabq_server.worlds.presets; tabq.sources.to_spec('tutorial');"
        "print({'numba', 'scipy', 'pandas', 'gymnasium'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
