"""An environment as a world: a built-in twin, the model in its `P`, a log of it, or a simulator."""

import itertools
import math
import random
import sys
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from tabq.labels import label
from tabq.simulators.adapters import adapter_for, global_generators_kept, made
from tabq.simulators.describing import describe
from tabq.simulators.probing import PROBE_STEPS
from tabq.simulators.twins import twin_of
from tabq.simulators.wrappers import (
    is_environment,
    is_passively_wrapped,
    step_limit,
    without_drawing,
)
from tabq.sources.dictionaries import entries
from tabq.sources.options import Sampling
from tabq.sources.transitions import Row, Transitions
from tabq_engine.errors import InvalidInput, LimitExceeded
from tabq_engine.simulators.control import GYMNASIUM_IDS, TASKS
from tabq_proto.v1.worlds_pb2 import WorldSpec

if TYPE_CHECKING:
    import gymnasium

    Env = gymnasium.Env[Any, Any]  # its observations and actions may be of any type
    Space = gymnasium.Space[Any]

_LONGEST_EPISODE = 1000  # while sampling an environment that has no limit of its own
_MOST_VALUES = 4_000_000


class _Dynamics(NamedTuple):
    """What an environment does, as its `P` says or as it was seen to do."""

    rows: list[Row]
    starts: Mapping[Hashable, float]  # in proportion to their chances
    estimated: bool


def steppable_spec(source: object, sampling: Sampling, options: WorldSpec) -> WorldSpec:
    """The world of a Simulator, an environment, a function that makes either, or a Gymnasium id."""
    if isinstance(source, str) and source in GYMNASIUM_IDS and not sampling.samples:
        return WorldSpec(preset=GYMNASIUM_IDS[source])
    with global_generators_kept():
        made_one = made(source)
        with without_drawing(made_one):
            spec = _built_in_or_finite(made_one, sampling)
        if spec is None:
            spec = WorldSpec(
                simulator=describe(made_one, options.max_steps, len(options.bounds) // 2)
            )
    if isinstance(source, str):
        spec.name = source
        cast("Env", made_one).close()
    elif not spec.preset and (env_id := _id_of(made_one, spec, sampling, options)):
        spec.name = env_id
    return spec


def _built_in_or_finite(env: Any, sampling: Sampling) -> WorldSpec | None:
    if not is_environment(env):
        if sampling.samples:
            raise InvalidInput("samples applies only to Gymnasium environments")
        return None
    if sampling.samples:
        return _model_or_log(env, sampling)
    if preset := twin_of(env):
        limit = step_limit(env)
        is_usual = preset not in TASKS or limit == TASKS[preset].traits.max_steps
        return WorldSpec(preset=preset, max_steps=None if is_usual else limit)
    is_gymnasiums = any(kind.__module__ == "gymnasium.core" for kind in type(env).__mro__)
    return _model_or_log(env, sampling) if is_gymnasiums and hasattr(env.unwrapped, "P") else None


def _id_of(env: Any, spec: WorldSpec, sampling: Sampling, options: WorldSpec) -> str | None:
    """An environment goes by its id only if it is the same world as that id makes."""
    if not (
        hasattr(getattr(env, "spec", None), "id")
        and "gymnasium" in sys.modules
        and _looks_registered(env)
    ):
        return None
    registered = steppable_spec(env.spec.id, sampling, options)  # P can be edited in place
    registered.ClearField("name")
    return env.spec.id if registered == spec else None


def _looks_registered(env: "Env") -> bool:
    from gymnasium import registry

    if env.spec is None or env.spec.id not in registry:
        return False
    entry = registry[env.spec.id]
    # Arguments are compared as text, since they may hold arrays.
    given, registered = _without_rendering(env.spec.kwargs), _without_rendering(entry.kwargs)
    same_limit = step_limit(env) == entry.max_episode_steps
    return is_passively_wrapped(env) and same_limit and repr(given) == repr(registered)


def _without_rendering(kwargs: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in kwargs.items() if name != "render_mode"}


def _model_or_log(env: "Env", sampling: Sampling) -> WorldSpec | None:
    """A log if samples are asked for, and otherwise the model in `P` if that can be trusted."""
    try:
        states = _values(env.observation_space, "observation")
        actions = _values(env.action_space, "action")
    except InvalidInput:
        if sampling.samples:
            raise
        return None
    seed = sampling.sample_seed or 0
    if sampling.samples:
        dynamics = _sampled(env, actions, sampling.samples, seed)
    elif published := _published(env, actions, seed):
        dynamics = published
    else:
        return None

    if isinstance(states[0], tuple):  # no numbers to keep, and most combinations never occur
        seen = {state for row in dynamics.rows for state in (row.state, row.next_state)}
        states = sorted(seen)  # type: ignore[type-var]
    message = Transitions(dynamics.rows).to_message(states, actions)
    weights = {label(state): weight for state, weight in dynamics.starts.items()}
    total = sum(weights.values())
    message.start_probability.extend(weights.get(state, 0) / total for state in message.states)
    message.estimated = dynamics.estimated
    # A lake's goal may be out of reach, and then its holes are the endings that pay most.
    ancestors = type(env.unwrapped).__mro__
    is_lake = any(kind.__name__ == "FrozenLakeEnv" for kind in ancestors)
    goals = np.flatnonzero(vars(env.unwrapped)["desc"] == b"G").tolist() if is_lake else []
    message.best_endings_are_goals = any(map(_is_toy_text, ancestors)) and not is_lake
    goals = goals if set(goals) <= set(states) and is_passively_wrapped(env) else []
    return WorldSpec(transitions=message, max_steps=step_limit(env), goal=map(str, goals))


def _values(space: "Space", role: str) -> list[Hashable]:
    """Every value of a discrete space, or of a tuple of them."""
    from gymnasium import spaces

    if isinstance(space, spaces.Discrete):
        _check_count(int(space.n), role)
        return list(range(space.start, space.start + space.n))
    if isinstance(space, spaces.Tuple | spaces.MultiDiscrete):
        parts = [_values(space[place], role) for place in range(len(space))]
        _check_count(math.prod(map(len, parts)), role)
        return list(itertools.product(*parts))
    raise InvalidInput(
        f"a log needs a Discrete {role} space, or a Tuple of them, not {type(space).__name__}; "
        "leave samples out, to learn in the environment itself"
    )


def _check_count(count: int, role: str) -> None:
    if count > _MOST_VALUES:
        raise LimitExceeded(f"{count:,} is past the limit of {_MOST_VALUES:,} {role}s")


def _is_toy_text(kind: type) -> bool:
    return kind.__module__.startswith("gymnasium.envs.toy_text.")


def _is_plain_toy_text(env: "Env") -> bool:
    return is_passively_wrapped(env) and _is_toy_text(type(env.unwrapped))


def _published_starts(env: "Env") -> dict[Hashable, float]:
    return dict(entries(getattr(env.unwrapped, "initial_state_distrib", ())))


def _published(env: "Env", actions: list[Hashable], seed: int) -> _Dynamics | None:
    """The model in `P`, unless the environment may do anything that `P` doesn't say."""
    core = env.unwrapped
    if not is_passively_wrapped(env) or getattr(core, "fickle_passenger", False):
        return None
    try:
        rows = [
            Row(state, action, _as_state(next_state), float(chance), float(reward), bool(done))
            for state, choices in entries(getattr(core, "P", None))
            for action, outcomes in entries(choices)
            for chance, next_state, reward, done in outcomes
        ]
    except (TypeError, ValueError):
        return None
    starts = _published_starts(env)
    if _is_plain_toy_text(env):
        return _Dynamics(rows, starts, estimated=False)

    # Anyone's own step() may have parted from its P, so watch it for a while.
    seen = _sampled(env, actions, PROBE_STEPS, seed)
    if not _could_produce(rows, seen.rows):
        return None
    adapter = adapter_for(env)
    resets = Counter(_as_state(adapter.reset(None)) for _ in range(PROBE_STEPS))
    if _fits(resets, starts):
        return _Dynamics(rows, starts, estimated=False)
    return _Dynamics(rows, resets, estimated=len(resets) > 1)


def _could_produce(rows: list[Row], steps: list[Row]) -> bool:
    chances: dict[Hashable, dict[Hashable, float]] = defaultdict(lambda: defaultdict(float))
    counts: dict[Hashable, Counter[Hashable]] = defaultdict(Counter)
    for state, action, next_state, chance, reward, done in rows:
        chances[state, action][next_state, reward, done] += chance or 0
    for state, action, next_state, _, reward, done in steps:
        counts[state, action][next_state, reward, done] += 1
    return all(_fits(counts[pair], chances[pair]) for pair in counts)


def _fits(counts: Counter[Hashable], chances: Mapping[Hashable, float]) -> bool:
    """Whether nothing impossible was seen, and no count is far outside its sampling error."""
    draws = counts.total()
    if any(chances.get(value, 0) <= 0 for value in counts):
        return False
    for value, chance in chances.items():
        deviation = math.sqrt(draws * abs(chance * (1 - chance)))
        if abs(counts[value] - draws * chance) > 5 * deviation + 5:
            return False
    return True


def _sampled(env: "Env", actions: list[Hashable], samples: int, seed: int) -> _Dynamics:
    """A log of steps. Each state tries all its actions, in random order, before it repeats one."""
    adapter, shuffler = adapter_for(env), random.Random(seed)
    untried: dict[Hashable, list[int]] = defaultdict(list)
    rows: list[Row] = []
    starts: Counter[Hashable] = Counter()
    while len(rows) < samples:
        state = _as_state(adapter.reset(None if rows else seed))
        starts[state] += 1
        for _ in range(min(step_limit(env) or _LONGEST_EPISODE, samples - len(rows))):
            if not untried[state]:
                untried[state] = shuffler.sample(range(len(actions)), len(actions))
            action = untried[state].pop()
            observation, reward, done, truncated = adapter.step(action)
            next_state = _as_state(observation)
            rows.append(Row(state, actions[action], next_state, None, float(reward), bool(done)))
            state = next_state
            if done or truncated:
                break
    known_starts = _published_starts(env) if _is_plain_toy_text(env) else {}
    return _Dynamics(rows, known_starts or starts, estimated=True)


def _as_state(observation: Any) -> Hashable:
    if isinstance(observation, tuple | list) or np.ndim(observation):
        return tuple(map(_as_state, observation))
    return int(observation)
