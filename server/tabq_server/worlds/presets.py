"""The built-in worlds, each with the settings that its source uses."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from tabq_engine.errors import InvalidInput
from tabq_engine.simulators.control import GYMNASIUM_IDS
from tabq_engine.turns import in_pieces
from tabq_proto.v1.worlds_pb2 import Transitions, WorldSpec
from tabq_server import limits
from tabq_server.worlds.blackjack import blackjack
from tabq_server.worlds.simulator_world import built_in_spec

Suggestions = dict[str, float | str]  # settings, by name


class Jump(NamedTuple):
    """A state from which every action leads to the same place."""

    source: int
    target: int
    reward: float


class ExtraRules(NamedTuple):
    """Rules of a grid that no option can state."""

    edge_reward: float | None = None  # for a move off the edge, in place of the step reward
    jumps: tuple[Jump, ...] = ()


class Preset(NamedTuple):
    description: str
    spec: Callable[[], WorldSpec]
    suggested: Suggestions
    extra_rules: ExtraRules = ExtraRules()


def _grid(*rows: str, **options: object) -> Callable[[], WorldSpec]:
    return lambda: WorldSpec(grid="\n".join(rows), **options)  # type: ignore[arg-type]


def _transitions(
    states: Iterable[int],
    actions: Iterable[int | str],
    rows: list[tuple[int, int, int, float, float]],
) -> Transitions:
    state, action, next_state, probability, reward = zip(*rows, strict=True)
    return Transitions(
        states=map(str, states),
        actions=map(str, actions),
        state=state,
        action=action,
        next_state=next_state,
        probability=probability,
        reward=reward,
    )


def _gambler() -> WorldSpec:
    heads, target = 0.4, 100
    rows = [
        (capital, stake - 1, result, chance, float(result == target))
        for capital in range(1, target)
        for stake in range(1, min(capital, target - capital) + 1)
        for result, chance in ((capital + stake, heads), (capital - stake, 1 - heads))
    ]
    transitions = _transitions(range(target + 1), range(1, target // 2 + 1), rows)
    return WorldSpec(transitions=transitions, start=["50"], goal=[str(target)], endings=["0"])


def _forest(ages: int = 3) -> WorldSpec:
    if ages < 2:
        raise InvalidInput(f"a forest's size is its number of ages, at least 2, not {ages}")
    limits.STATES.check(ages)
    wait, cut = 0, 1
    fire, oldest = 0.1, ages - 1
    rows = []
    for age in in_pieces(range(oldest + 1)):
        wildlife = 4.0 if age == oldest else 0.0
        timber = 2.0 if age == oldest else float(age > 0)
        rows += [
            (age, wait, min(age + 1, oldest), 1 - fire, wildlife),
            (age, wait, 0, fire, wildlife),
            (age, cut, 0, 1.0, timber),
        ]
    return WorldSpec(transitions=_transitions(range(oldest + 1), ["wait", "cut"], rows))


def _settings(
    learning_rate: float, discount: float, episodes: int, epsilon: float = 0.1
) -> Suggestions:
    return {
        "learning_rate": learning_rate,
        "discount": discount,
        "episodes": episodes,
        "epsilon": epsilon,
        "initial_q": 0.0,
    }


_TUTORIAL = _settings(0.2, discount=0.9, episodes=100, epsilon=0.2) | {"initial_q": "random"}
_ICE = {"slip": 2 / 3, "step_reward": 0, "goal_reward": 1, "pit_reward": 0}

PRESETS = {
    "tutorial": Preset(
        "The 3x3 grid of Svirnevsky's Introduction to Q-learning",
        _grid("S..", "..#", "..G", wall_reward=-10, max_steps=1000),
        _TUTORIAL,
    ),
    "tutorial-near": Preset(
        "The tutorial's grid with a nearer goal, where a table can settle on a worse path",
        _grid("S..", "..#", "G..", wall_reward=-10, max_steps=1000),
        _TUTORIAL,
    ),
    "cliff": Preset(
        "Cliff walking: the shortest path runs along the edge (Sutton & Barto)",
        _grid(*["." * 12] * 3, "SCCCCCCCCCCG", goal_reward=-1),
        _settings(0.5, discount=1.0, episodes=500),
    ),
    "windy": Preset(
        "The windy gridworld: the middle columns push upward (Sutton & Barto)",
        _grid(
            *["." * 10] * 3,
            "S......G..",
            *["." * 10] * 3,
            wind=[0, 0, 0, 1, 1, 1, 2, 2, 1, 0],
            goal_reward=-1,
        ),
        _settings(0.5, discount=1.0, episodes=170),
    ),
    "dyna-maze": Preset(
        "The Dyna maze: only the goal pays, so planning helps (Sutton & Barto)",
        _grid(
            ".......#G",
            "..#....#.",
            "S.#....#.",
            "..#......",
            ".....#...",
            ".........",
            step_reward=0,
            goal_reward=1,
            max_steps=20_000,  # the book has no limit, and a first episode often passes 1,000
        ),
        _settings(0.1, discount=0.95, episodes=50),
    ),
    "gridworld": Preset(
        "A 5x5 grid with two paying jumps and no ending (Sutton & Barto, figure 3.5)",
        _grid("S....", *["....."] * 4, step_reward=0),
        {"discount": 0.9},
        ExtraRules(edge_reward=-1, jumps=(Jump(1, 21, reward=10), Jump(3, 13, reward=5))),
    ),
    "gambler": Preset(
        "The gambler's problem: stake on an unfair coin to reach 100 (Sutton & Barto)",
        _gambler,
        {"discount": 1.0},
    ),
    "russell-norvig": Preset(
        "The slippery 4x3 world with a goal beside a pit (Russell & Norvig)",
        _grid("...G", ".#.H", "S...", slip=0.2, step_reward=-0.04, goal_reward=1, pit_reward=-1),
        {"discount": 1.0},
    ),
    "forest": Preset(
        "Forest management: wait and risk a fire, or cut; takes a size (the MDP toolbox)",
        _forest,
        {"discount": 0.9},
    ),
    "frozenlake": Preset(
        "The slippery 4x4 lake with holes, as a map; for Gymnasium's own, use FrozenLake-v1",
        _grid("S...", ".H.H", "...H", "H..G", max_steps=100, **_ICE),
        {"discount": 0.99},
    ),
    "frozenlake-8x8": Preset(
        "The slippery 8x8 lake with holes, as a map; for Gymnasium's own, use FrozenLake8x8-v1",
        _grid(
            "S.......",
            "........",
            "...H....",
            ".....H..",
            "...H....",
            ".HH...H.",
            ".H..H.H.",
            "...H...G",
            max_steps=200,
            **_ICE,
        ),
        {"discount": 0.99},
    ),
    "blackjack": Preset(
        "Blackjack as an exact model (Sutton & Barto), with the states of Blackjack-v1",
        blackjack,
        {"discount": 1.0},
    ),
    "cartpole": Preset(
        "A simulator: keep a pole upright on a cart (CartPole-v1)",
        partial(built_in_spec, "cartpole"),
        {"algorithm": "q_learning", "bins": 12, "steps": 12_000_000},
    ),
    "mountain-car": Preset(
        "A simulator: rock a weak car up a hill (MountainCar-v0)",
        partial(built_in_spec, "mountain-car"),
        {"bins": 100, "steps": 12_000_000},
    ),
    "pendulum": Preset(
        "A simulator: swing a rod up and hold it there, with five torques (Pendulum-v1)",
        partial(built_in_spec, "pendulum"),
        {"algorithm": "q_learning", "bins": 50, "steps": 30_000_000, "decay_visits": 30.0},
    ),
    "acrobot": Preset(
        "A simulator: swing two links above a bar (Acrobot-v1)",
        partial(built_in_spec, "acrobot"),
        {
            "algorithm": "sarsa_lambda",
            "trace_decay": 0.6,
            "bins": 24,
            "steps": 60_000_000,
            "epsilon": 0.02,
            "decay_visits": 5.0,
            "initial_q": -30.0,
        },
    ),
}
SIZED_PRESETS = {"forest": _forest}


def preset_name(name: str) -> str | None:
    """The preset that a name stands for. Some go by the ids of Gymnasium's environments too."""
    return name if name in PRESETS else GYMNASIUM_IDS.get(name)
