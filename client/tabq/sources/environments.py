"""Gymnasium environments as tables: exact where `P` tells the whole truth, otherwise sampled."""

import itertools
import math
import random
import warnings
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tabq.labels import label
from tabq.sources.transitions import Row, Transitions
from tabq_engine.errors import InvalidInput, LimitExceeded, NotFound, NotPossible
from tabq_proto.v1.worlds_pb2 import WorldSpec

if TYPE_CHECKING:
    import gymnasium

    Env = gymnasium.Env[Any, Any]  # its observations and actions may be of any type
    Space = gymnasium.Space[Any]

_DEFAULT_SAMPLES = 200_000
_PROBE_STEPS = 10_000
_LONGEST_EPISODE = 1000  # while sampling an environment that has no limit of its own
_MOST_VALUES = 4_000_000
_PASSIVE_WRAPPERS = {  # wrappers that change nothing but the step limit
    "HumanRendering",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RenderCollection",
    "TimeLimit",
}


class Sampling(NamedTuple):
    """The options that the client applies itself; None where the user gave none."""

    samples: int | None = None
    sample_seed: int | None = None


class _Dynamics(NamedTuple):
    """What an environment does, as its `P` says or as it was seen to do."""

    rows: list[Row]
    starts: Mapping[Hashable, float]  # in proportion to their chances
    estimated: bool


def registered_spec(env_id: str, sampling: Sampling) -> WorldSpec:
    """The world of the environment that Gymnasium makes from this id."""
    try:
        import gymnasium
    except ImportError:
        raise NotPossible(
            f"{env_id} needs an extra: pip install '.[gymnasium]' in the clone"
        ) from None
    try:
        with warnings.catch_warnings(action="ignore"):  # they repeat the error
            env = gymnasium.make(env_id)
    except (gymnasium.error.Error, ImportError) as error:
        missing = isinstance(error, gymnasium.error.DependencyNotInstalled | ImportError)
        reason = " ".join(str(error).split())
        raise (NotPossible if missing else NotFound)(f"can't make {env_id}: {reason}") from None
    with env:
        spec = _spec_of(env, sampling)
    spec.name = env_id
    return spec


def environment_spec(env: "Env", sampling: Sampling) -> WorldSpec:
    """Named after its id only if it is the same world as that id makes."""
    spec = _spec_of(env, sampling)
    if env.spec and _looks_registered(env):
        # P can be edited in place. A sampled model is too slow to make twice.
        registered = spec if spec.transitions.estimated else registered_spec(env.spec.id, sampling)
        if registered.transitions == spec.transitions:
            spec.name = env.spec.id
    return spec


def _looks_registered(env: "Env") -> bool:
    from gymnasium import registry

    if env.spec is None or env.spec.id not in registry:
        return False
    entry = registry[env.spec.id]
    # Arguments are compared as text, since they may hold arrays.
    given, registered = _without_rendering(env.spec.kwargs), _without_rendering(entry.kwargs)
    same_limit = _step_limit(env) == entry.max_episode_steps
    return _is_passively_wrapped(env) and same_limit and repr(given) == repr(registered)


def _without_rendering(kwargs: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in kwargs.items() if name != "render_mode"}


def _spec_of(env: "Env", sampling: Sampling) -> WorldSpec:
    states = _values(env.observation_space, "observation")
    actions = _values(env.action_space, "action")
    seed = sampling.sample_seed or 0
    dynamics = None if sampling.samples else _published(env, actions, seed)
    dynamics = dynamics or _sampled(env, actions, sampling.samples or _DEFAULT_SAMPLES, seed)

    if isinstance(states[0], tuple):  # no numbers to keep, and most combinations never occur
        seen = {state for row in dynamics.rows for state in (row.state, row.next_state)}
        states = sorted(seen)  # type: ignore[type-var]
    message = Transitions(dynamics.rows).to_message(states, actions)
    weights = {label(state): weight for state, weight in dynamics.starts.items()}
    total = sum(weights.values())
    message.start_probability.extend(weights.get(state, 0) / total for state in message.states)
    message.estimated = dynamics.estimated
    message.best_endings_are_goals = any(map(_is_toy_text, type(env.unwrapped).__mro__))
    return WorldSpec(transitions=message, max_steps=_step_limit(env))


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
        f"a table needs a Discrete {role} space, or a Tuple of them, not {type(space).__name__}; "
        "wrap the environment to discretise it"
    )


def _check_count(count: int, role: str) -> None:
    if count > _MOST_VALUES:
        raise LimitExceeded(f"{count:,} is past the limit of {_MOST_VALUES:,} {role}s")


def _wrappers(env: "Env") -> Iterator["Env"]:
    from gymnasium import Wrapper

    while isinstance(env, Wrapper):
        yield env
        env = env.env


def _step_limit(env: "Env") -> int | None:
    limits = (vars(wrapper).get("_max_episode_steps") for wrapper in _wrappers(env))
    return min(filter(None, limits), default=None)


def _is_passively_wrapped(env: "Env") -> bool:
    return all(
        kind.__module__.startswith("gymnasium.") and kind.__name__ in _PASSIVE_WRAPPERS
        for kind in map(type, _wrappers(env))
    )


def _is_toy_text(kind: type) -> bool:
    return kind.__module__.startswith("gymnasium.envs.toy_text.")


def _is_plain_toy_text(env: "Env") -> bool:
    return _is_passively_wrapped(env) and _is_toy_text(type(env.unwrapped))


def _published_starts(env: "Env") -> dict[Hashable, float]:
    return dict(_entries(getattr(env.unwrapped, "initial_state_distrib", ())))


def _published(env: "Env", actions: list[Hashable], seed: int) -> _Dynamics | None:
    """The model in `P`, unless the environment may do anything that `P` doesn't say."""
    core = env.unwrapped
    if not _is_passively_wrapped(env) or getattr(core, "fickle_passenger", False):
        return None
    try:
        rows = [
            Row(state, action, _as_state(next_state), float(chance), float(reward), bool(done))
            for state, choices in _entries(getattr(core, "P", None))
            for action, outcomes in _entries(choices)
            for chance, next_state, reward, done in outcomes
        ]
    except (TypeError, ValueError):
        return None
    starts = _published_starts(env)
    if _is_plain_toy_text(env):
        return _Dynamics(rows, starts, estimated=False)

    # Anyone's own step() may have parted from its P, so watch it for a while.
    seen = _sampled(env, actions, _PROBE_STEPS, seed)
    if not _could_produce(rows, seen.rows):
        return None
    resets = Counter(_as_state(env.reset()[0]) for _ in range(_PROBE_STEPS))
    if _fits(resets, starts):
        return _Dynamics(rows, starts, estimated=False)
    return _Dynamics(rows, resets, estimated=len(resets) > 1)


def _entries(container: Any) -> Iterable[tuple[Hashable, Any]]:
    """Keys and values, whether an environment holds them in a dictionary, a list or an array."""
    return container.items() if isinstance(container, Mapping) else enumerate(container)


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
    shuffler = random.Random(seed)
    untried: dict[Hashable, list[Hashable]] = defaultdict(list)
    wants_arrays = isinstance(env.action_space.sample(), np.ndarray)
    rows: list[Row] = []
    starts: Counter[Hashable] = Counter()
    while len(rows) < samples:
        state = _as_state(env.reset(seed=None if rows else seed)[0])
        starts[state] += 1
        for _ in range(min(_step_limit(env) or _LONGEST_EPISODE, samples - len(rows))):
            if not untried[state]:
                untried[state] = shuffler.sample(actions, len(actions))
            action = untried[state].pop()
            observation, reward, done, truncated, _ = env.step(
                np.array(action) if wants_arrays else action
            )
            next_state = _as_state(observation)
            rows.append(Row(state, action, next_state, None, float(reward), bool(done)))
            state = next_state
            if done or truncated:
                break
    known_starts = _published_starts(env) if _is_plain_toy_text(env) else {}
    return _Dynamics(rows, known_starts or starts, estimated=True)


def _as_state(observation: Any) -> Hashable:
    if isinstance(observation, tuple | list) or np.ndim(observation):
        return tuple(map(_as_state, observation))
    return int(observation)
